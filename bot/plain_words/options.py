"""Options and leveraged trades in plain words, where the verb is left out or is a trader's own."""

import re

from bot.plain_words.meaning import ANY_DAY, POLITE, Meaning, Situation, names_one, whole
from core.errors import BadInput, Unreadable
from core.option_words import names_an_option, read_option_order
from core.order_words import read_order
from core.requests import Terms
from core.spreads import Wish

_LEAD = rf"{POLITE}(?P<verb>(?:buy|get|open|build|give)(?: me)? |i want (?:to buy )?)?(?:an? )?(?P<words>.+)"


def read_plain_option(text: str, situation: Situation) -> Meaning | None:
    found = whole(_LEAD, text)
    try:
        if not found or not names_an_option(found["words"]):
            return None
        wish, order = read_option_order(found["words"], ANY_DAY)
    except BadInput:
        return None
    # "NVDA calls" is only a topic, and "KO spread" may ask for its bid and offer.
    is_an_order = found["verb"] or (wish.right and wish.is_spread) or wish.expiry or wish.budget
    if not is_an_order or not (wish.right or wish.is_spread):
        return None
    command = "/spread" if wish.is_spread else "/buy"
    if order.subject.lower() in ("", "it", "that") and situation.focus:
        words = re.sub(r"\b(it|that)\b", "", found["words"], flags=re.IGNORECASE)
        return Meaning(f"{command} ${situation.focus} {words}") if found["verb"] else None
    sure = names_one(order.subject, situation, plausible=True)
    return None if sure is None else Meaning(f"{command} {found['words']}", sure)


def read_option_edit(words: str, situation: Situation) -> Meaning | None:
    """New strikes, expiry or budget for the option on the card in view."""
    if not (card := situation.card_in_view) or not card.plan.legs:
        return None
    try:
        wish, order = read_option_order(words, ANY_DAY, has_symbol=False)
    except BadInput:
        return None
    return Meaning(f"/edit #{card.id} {words}") if wish != Wish() and not order.subject else None


def read_long(text: str, situation: Situation) -> Meaning | None:
    """“Long” is an everyday word, so it needs a known symbol and a term."""
    if not (found := whole(rf"{POLITE}(?:go |open an? )?long (?:on )?(.+)", text)):
        return None
    try:
        order = read_order(found[1], leveraged=True)
    except Unreadable:
        return None
    except BadInput:
        return Meaning(f"/buy {found[1]}")
    is_an_order = order.terms != Terms() and names_one(order.subject, situation)
    return Meaning(f"/buy {found[1]}") if is_an_order else None
