"""Answers to a message that was not acted on."""

import re

from bot.cards import Button, Card, Text, error_card, in_rows
from core.errors import Ambiguous, Unclear, Unworkable
from core.han import HAN
from core.language import tr

# Chinese puts no spaces between its words.
_IN_A_WORD = rf"[^\W{HAN}]"
_PERHAPS_A_HALT = re.compile(
    r"\b(halt|pause|freeze|stop (every|all|trad|buy|the (bot|desk)))|暂停|冻结|停止|全部?停|别再?(买|交易)",
    re.IGNORECASE,
)


def choices_card(error: Unclear, name: str, words: str) -> Card:
    """Each button runs the same command with the unclear words replaced."""
    typed = re.compile(rf"(?<!\.)(?<!{_IN_A_WORD}){re.escape(error.typed)}(?!{_IN_A_WORD})", re.IGNORECASE)
    choices = [
        Button(each.label, f"/{name} {typed.sub(each.words, words, count=1)}")
        for each in error.choices
        if typed.search(words)
    ]
    if isinstance(error, Ambiguous):
        return Card("question", str(error), buttons=in_rows(choices, 2))
    return error_card(str(error), in_rows(choices, 1))


def unworkable_card(error: Unworkable) -> Card:
    buttons = [[Button(each.label, each.words)] for each in error.choices]
    return Card("error", "", [Text(str(error)), Text(tr("Nothing was sent."), "quiet")], buttons)


def still_halted_card() -> Card:
    return Card("notice", "", [Text(tr("Your /resume came before your halt, so I did not act on it."))])


def too_late_card(said: str, command: str | None = None) -> Card:
    text = tr("“{said}” was sent while I was down, so I did not act on it. No order was sent.", said=said[:200])
    return Card("notice", "", [Text(text)], [[Button(tr("Do it now"), command)] if command else []])


def halt_offer(said: str) -> list[Button]:
    """The agent cannot halt, so whoever may have meant that gets the button."""
    return [Button(tr("Halt trading"), "/halt", "danger")] if _PERHAPS_A_HALT.search(said) else []


def not_understood_card(said: str, why_no_agent: str) -> Card:
    hint = tr("For a trade, say it plainly: “buy 10 ko” or “sell half my apple”. For a price: “nvda?”.")
    return Card(
        "question",
        tr("I am not sure what you mean, so I did nothing"),
        [Text(hint), Text(why_no_agent, "quiet")],
        [
            halt_offer(said),
            [Button(tr("Quote"), "/quote"), Button(tr("Positions"), "/positions"), Button(tr("Help"), "/help")],
        ],
    )


def in_private_card(delivered: bool) -> Card:
    if delivered:
        return Card("private", "", [Text(tr("That is personal, so the answer is in our private chat."))])
    return error_card(tr("That is personal, and I cannot message you. Open a private chat with me, and ask there."))


def key_card(deleted: bool) -> Card:
    if deleted:
        advice = tr("I deleted your message, but the chat app has seen it: replace that key with a new one.")
    else:
        advice = tr("Delete your message, but the chat app has seen it: replace that key with a new one.")
    return error_card(
        tr(
            "That looks like a key or a token, so I did not store it or show it to a model. {advice} "
            "Keys go in by `pocketdesk setup`, never by chat.",
            advice=advice,
        )
    )
