"""Reads an alert: what it is about, its condition, and any plan. `msft dips to 400 get me 5`."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from core.criteria.context import Context
from core.criteria.words import read_rule
from core.errors import BadInput, Unreadable
from core.language import tr
from core.limits import MAX_CRITERION_CHARACTERS
from core.requests import Action
from core.typed_text import tidy
from market.symbols import leading_name

_VERBS = {
    r"buy(?: me)?|get me|grab(?: me)?|pick up|add": Action.BUY,
    r"sell short|short": Action.SHORT,
    r"sell|trim|dump|get (?:me )?out|close(?= (?:it|out|all|my|the)\b|$)": Action.SELL,
    r"cover": Action.COVER,
}
_VERB = "|".join(sorted(_VERBS, key=lambda each: "out" not in each))
_IF = r"(?:if|when|once|as soon as)"
_PLAN_LAST = re.compile(rf"(?P<when>.+?),?(?<! my)(?: then| and)? (?P<verb>{_VERB})\b(?P<order>.*)", re.IGNORECASE)
_PLAN_FIRST = re.compile(rf"(?P<verb>{_VERB})\b(?P<order>.*?),? {_IF} (?P<when>.+)", re.IGNORECASE)
_LONGEST_NAME_WORDS = 4


@dataclass(frozen=True)
class AlertWords:
    # Empty where it names no symbol.
    subject: str
    when: str
    is_computed: bool
    action: Action | None = None
    # The plan's words after its verb.
    order: str = ""


def read_alert(words: str, today: date) -> AlertWords:
    """Only its shape: the condition is read again once its symbol and price are known."""
    text = re.sub(rf"^(?:me )?(?:{_IF} |for |on |about )?", "", tidy(words).rstrip(".!"), flags=re.IGNORECASE)
    if len(text) > 2 * MAX_CRITERION_CHARACTERS:
        raise BadInput(tr("An alert can be {most} characters at most.", most=2 * MAX_CRITERION_CHARACTERS))
    if planned := _PLAN_FIRST.fullmatch(text) or _PLAN_LAST.fullmatch(text):
        subject, when, is_computed = _subject_and_condition(planned["when"], today)
        # "The founders sell their shares" is no plan.
        if is_computed or planned.re is _PLAN_FIRST or " then " in text.lower():
            verb = planned["verb"].lower()
            action = Action.SELL if verb == "close" else next(a for v, a in _VERBS.items() if re.fullmatch(v, verb))
            order = planned["order"].strip() or "half" * (verb == "trim")
            return AlertWords(subject, when, is_computed, action, order)
    return AlertWords(*_subject_and_condition(text, today))


def _subject_and_condition(text: str, today: date) -> tuple[str, str, bool]:
    words, sure = text.split(), leading_name(text)
    counts = [sure] if sure else range(1, min(len(words), _LONGEST_NAME_WORDS + 1))
    splits = [("", text), *((" ".join(words[:count]), " ".join(words[count:])) for count in counts)]
    if last := re.fullmatch(r"(.+?) (?:(?:for|on|of) )?(\S+)", text):
        splits.insert(1 if leading_name(last[2]) else len(splits), (last[2], last[1]))
    for subject, when in splits:
        if not re.search(r"\b(?:or|and)\b", subject) and _is_computed(when, subject, today):
            return re.sub(r"(?i)^(?:the|my) |'s$", "", subject), when, True
    return " ".join(words[: sure or 1]), " ".join(words[sure or 1 :]), False


def _is_computed(when: str, subject: str, today: date) -> bool:
    try:
        return bool(read_rule(when, Context(today, frozenset({subject.lower().lstrip("$") or "it"}), Decimal(1))))
    except BadInput as error:
        # Its form is known, and the error will be shown when it is read again.
        return not isinstance(error, Unreadable)
