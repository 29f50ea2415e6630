"""Changes to a card or a stop, and answers to a question that a command asked."""

import re

from bot.plain_words.meaning import ORDINARY, POLITE, Meaning, Situation, is_name, names_one, whole
from bot.plain_words.options import read_option_edit
from core.errors import BadInput, Unreadable
from core.order_words import read_order
from core.requests import Action, SizeKind, Terms
from market.symbols import known_symbol

_EDIT = (
    r"(?P<lead>(?:make|change|set|move|raise|lower|tighten|put|add|use)(?: it| that| the size)?(?: to)? )?"
    r"(?P<words>.+?)(?: it| that)?(?: instead)?"
)


def read_change(text: str, situation: Situation) -> Meaning | None:
    """An edit of the pending card, or a stop move on a position."""
    text = re.sub(r"\b(stop|target)(?: loss)? (?:on|for) (\S+)", r"\2 \1", text, flags=re.IGNORECASE)
    found = whole(POLITE + _EDIT, text)
    if not found:
        return None
    words, lead = found["words"], (found["lead"] or "").lower()
    if new_legs := read_option_edit(words, situation):
        return new_legs
    editing = (situation.awaiting or "").startswith("/edit")
    pending, explicit = situation.pending, lead or editing
    # "Raise it 5%" and "add 10" are changes by an amount, which a level or a size would misread.
    relative = re.match(r"raise|lower|tighten", lead) and not re.search(r"\b(to|at) ", text, re.IGNORECASE)
    if relative or re.search(r"\bmore\b", words) or (lead.startswith("add") and not re.search("stop|target", words)):
        return None
    try:
        order = read_order(words, bool(explicit and pending and pending.plan.action is Action.PROTECT))
    except Unreadable:
        return None
    except BadInput:
        clear = explicit or whole(r"(stop|target|limit|risk)\b.*", words)
        return Meaning(f"/edit #{pending.id} {words}") if pending and situation.card_in_view and clear else None
    terms = order.terms
    if terms == Terms():
        return None
    subject = known_symbol(order.subject) or order.subject.upper() if order.subject else None
    if pending and (subject or situation.focus) == pending.plan.symbol:
        takes_exits = pending.plan.action.is_entry or pending.plan.action is Action.PROTECT
        if not takes_exits and terms == Terms(stop=terms.stop, target=terms.target):
            return Meaning(f"/stoploss {words}" if subject else f"/stoploss ${pending.plan.symbol} {words}")
        bare_number = (
            terms == Terms(size=terms.size)
            and terms.size
            and terms.size.kind is SizeKind.UNITS
            and not re.search("share|units", words)
        )
        return Meaning(f"/edit #{pending.id} {words}") if explicit or not bare_number else None
    if terms.size and not (pending or subject or situation.awaiting) and lead.startswith(("make", "change")):
        # No card has that number, so this only says that there is none, and can reach no other.
        return Meaning(f"/edit #0 {words}", sure=False)
    if terms.size or terms.limit or (situation.awaiting and not editing):
        return None
    if subject is None:
        return Meaning(f"/stoploss ${situation.focus} {words}") if situation.focus in situation.familiar else None
    return Meaning(f"/stoploss {words}") if found["lead"] and names_one(order.subject, situation) else None


def answers(text: str, awaiting: str) -> bool:
    if awaiting.startswith("/remember"):
        return True
    if re.match(r"/(thesis|alert) \$", awaiting):
        return False
    if awaiting.startswith("/settings"):
        return len(text.split()) <= 4 and ORDINARY.isdisjoint(
            set(text.lower().split()) - {"to", "until", "off", "am", "new"}
        )
    try:
        subject = read_order(text, awaiting.startswith("/stoploss")).subject
    except BadInput as error:
        return not isinstance(error, Unreadable)
    return not subject or bool(known_symbol(subject) and len(subject.split()) > 1) or is_name(subject)
