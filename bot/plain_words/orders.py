"""Orders in plain words."""

import re

from bot.plain_words.meaning import POLITE, Meaning, Situation, names_one, whole
from core.errors import BadInput, Unreadable
from core.option_words import OF_OPTIONS
from core.order_words import read_order
from core.requests import Terms

_PRONOUNS = {"", "it", "that", "this", "them", "those"}
_LET_IT_RIDE = r"(?:,? (?:and )?let the rest (?:ride|run))?"
_VERBS = {"sell short": "short", "short sell": "short", "go short": "short", "buy to cover": "cover"}
_ORDER = rf"{POLITE}({'|'.join(_VERBS)}|buy|sell|close|short|cover)(?: out of| out)?(?: (.+?))?{_LET_IT_RIDE}(?: now)?"
_STOPPED_OUT = r"(?:(?:i )?(?:just )?(?:got |was )?stopped out(?: again)?|wtf|ugh|damn|omg)[,.! ]+"
_BUY_BACK = rf"(?:{_STOPPED_OUT}){{0,4}}{POLITE}buy (?:(.+?) )?back(?: in)?(?:,? (.+?))?(?: now)?"
# What follows "short" and "cover" in ordinary talk, and would pass for a ticker.
_TALK = r"\b(?:costs?|days?|weeks?|months?|hours?|mins?|words?|lines?|points?|things?|topics?|bases|ways?|items?)\b"


def order_in(text: str) -> tuple[str, str] | None:
    """The command and its words, if the text has the shape of an order."""
    if back := whole(_BUY_BACK, text):
        return "buyback", " ".join(filter(None, back.groups()))
    if not (order := whole(_ORDER, text)):
        return None
    verb, words = order[1].lower(), order[2] or ""
    if verb == "sell" and (short := whole(r"(.+) short", words)):
        return "short", short[1]
    return _VERBS.get(verb, verb), words


def read_plain_order(verb: str, words: str, situation: Situation) -> Meaning | None:
    if verb == "buyback":
        return _buy_back(words, situation)
    if verb not in ("short", "cover"):
        return _order(verb, words, situation)
    # These two are everyday words, so a guess is not enough.
    said = words.partition(" because ")[0]
    if (talk := re.search(_TALK, said)) and talk[0].upper() not in situation.familiar and "stop" not in said:
        return None
    if whole(r"(?:a |the )?(?:one|two|this|that|them|those)?", words):
        return None
    meaning = _order(verb, words, situation)
    return meaning if meaning and meaning.sure else None


def _buy_back(words: str, situation: Situation) -> Meaning | None:
    words = re.sub(r"^(?:it|that|them|those)\b ?", "", words, flags=re.IGNORECASE)
    try:
        order = read_order(words)
    except Unreadable:
        return None
    except BadInput:
        return Meaning(f"/buyback {words}")
    if order.subject and not names_one(order.subject, situation, plausible=order.terms != Terms()):
        return None
    return Meaning(f"/buyback {words}".strip())


def _order(verb: str, words: str, situation: Situation) -> Meaning | None:
    if whole(r"(?:of|for|to)\b.*", words):
        # As in "close of nvda".
        return None
    try:
        order = read_order(words)
    except Unreadable:
        return None
    except BadInput:
        # The command will say what is wrong with it.
        return Meaning(f"/{verb} {words}")
    if order.subject.lower() in _PRONOUNS:
        if not order.subject and order.terms != Terms() and not order.terms.size:
            # "Buy target 100" may name a company.
            return None
        named = (
            re.sub(r"\b(it|that|this|them|those)\b", "", words, count=1, flags=re.IGNORECASE)
            if order.subject
            else words
        )
        everything = not order.subject and re.search(r"\b(all|everything)\b", words, re.IGNORECASE)
        if situation.focus and words and not everything:
            return Meaning(f"/{verb} ${situation.focus} {named}")
        return Meaning(f"/{verb} {named}", sure=not words)
    subject = order.subject if verb == "buy" else re.sub(OF_OPTIONS, "", order.subject)
    sure = names_one(subject, situation, plausible=order.terms != Terms())
    return None if sure is None else Meaning(f"/{verb} {words}", sure)
