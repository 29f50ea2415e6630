"""Answers to a message that was not acted on."""

import re

from bot.cards import Button, Card, Text, error_card, in_rows
from core.errors import Ambiguous, Unclear, Unworkable


def choices_card(error: Unclear, name: str, words: str) -> Card:
    """Each button runs the same command with the unclear words replaced."""
    typed = re.compile(rf"(?<![\w.]){re.escape(error.typed)}(?!\w)", re.IGNORECASE)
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
    return Card("error", "", [Text(str(error)), Text("Nothing was sent.", "quiet")], buttons)


def still_halted_card() -> Card:
    return Card("notice", "", [Text("Your /resume came before your halt, so I did not act on it.")])


def too_late_card(said: str, command: str | None = None) -> Card:
    text = f"“{said[:200]}” was sent while I was down, so I did not act on it. No order was sent."
    return Card("notice", "", [Text(text)], [[Button("Do it now", command)] if command else []])


def halt_offer(said: str) -> list[Button]:
    """The agent cannot halt, so whoever may have meant that gets the button."""
    perhaps = re.search(r"\b(halt|pause|freeze|stop (every|all|trad|buy|the (bot|desk)))", said, re.IGNORECASE)
    return [Button("Halt trading", "/halt", "danger")] if perhaps else []


def not_understood_card(said: str, why_no_agent: str) -> Card:
    hint = "For a trade, say it plainly: “buy 10 ko” or “sell half my apple”. For a price: “nvda?”."
    return Card(
        "question",
        "I am not sure what you mean, so I did nothing",
        [Text(hint), Text(why_no_agent, "quiet")],
        [halt_offer(said), [Button("Quote", "/quote"), Button("Positions", "/positions"), Button("Help", "/help")]],
    )


def in_private_card(delivered: bool) -> Card:
    if delivered:
        return Card("private", "", [Text("That is personal, so the answer is in our private chat.")])
    return error_card("That is personal, and I cannot message you. Open a private chat with me, and ask there.")


def key_card(deleted: bool) -> Card:
    message = "I deleted your message" if deleted else "Delete your message"
    return error_card(
        f"That looks like a key or a token, so I did not store it or show it to a model. {message}, but the chat app "
        "has seen it: replace that key with a new one. Keys go in by `pocketdesk setup`, never by chat."
    )
