"""Cuts a sentence at `and`, `or` and commas, and gives a clause with no subject that of the one before."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from core.criteria import MOVES, RATES, Condition, Measure
from core.criteria.comparisons import COMPARISON, DOWN, NUMBER, UP, spaced
from core.criteria.context import Context
from core.criteria.forms import read_condition
from core.criteria.moves import AVERAGE
from core.errors import BadInput

# Not the one in "at or below 90" or "5% or more".
_BOUND = r"(?:more|less|lower|higher|below|above)(?:$|[,)]| (?:in|from|and|or|for|on)\b)"
_JOINT = re.compile(rf"(?<!\bat),? or (?!{_BOUND})|,? (?:and|&&?|while) |, (?!20\d\d\b)", re.IGNORECASE)
_UP, _DOWN = rf"(?:{UP}|up)", rf"(?:{DOWN}|down)"
_MOVING = re.compile(rf"(?:^| )(?P<verb>{DOWN}|{UP})\b")
# Said of a business, and never of something that has a price of its own.
_OF_A_BUSINESS = ("slow", "shrink", "compress", "declin")
_REPEATS = re.compile(r" (?:for \S+ \S+|twice|\S+ \S+ in a row|on a clos\w+).*|$")


@dataclass(frozen=True)
class Clause:
    # As it was typed, with its spaces; empty for the first.
    joint: str
    words: str

    @property
    def is_a_further_need(self) -> bool:
        return self.joint.strip(", ").lower() not in ("", "or")


def clauses_of(text: str, context: Context) -> list[Clause]:
    """It cuts only outside brackets. What goes on about something that cannot be computed stays one clause."""
    cuts = [
        each for each in _JOINT.finditer(text) if text.count("(", 0, each.start()) <= text.count(")", 0, each.start())
    ]
    ends = [*(each.start() for each in cuts), len(text)]
    found = [Clause("", trimmed(text[: ends[0]]))]
    for cut, end in zip(cuts, ends[1:], strict=True):
        clause, before = Clause(cut[0], trimmed(text[cut.end() : end])), found[-1]
        if (words := _completed(spaced(before.words), clause, context)) is None:
            found[-1] = replace(before, words=before.words + clause.joint + clause.words)
        else:
            found.append(replace(clause, words=words))
    return found


def trimmed(words: str) -> str:
    return re.sub(r"^(?:(?:[-*]|\d\d?[.)]|or|and|if|when) )+", "", words.strip(" ,.!:"), flags=re.IGNORECASE)


def _completed(before: str, clause: Clause, context: Context) -> str | None:
    """None where it is no clause of its own."""
    text, compared = spaced(clause.words), COMPARISON.search(before)
    is_average = bool(re.fullmatch(AVERAGE, text))
    if before.endswith(")") or (clause.joint == ", " and not is_average):
        return clause.words
    for one, other in ((_UP, _DOWN), (_DOWN, _UP)):
        if re.search(rf"\b{one}$", before) and re.match(rf"{other}\b", text) and not clause.is_a_further_need:
            return None
    is_value = is_average or bool(re.fullmatch(rf"\$?{NUMBER} ?[kmb%x]?", text))
    if not (is_value or COMPARISON.match(text) or re.match(rf"(?:{_UP}|{_DOWN}|closes)\b", text)):
        return clause.words
    if (first := _only_condition(before, context)) is None:
        return _after_an_event(before, clause, context)
    if not compared or first.day:
        return clause.words
    if is_value:
        repeats = _REPEATS.search(compared["value"])
        whole = f"{before[: compared.start('value')]}{clause.words}{repeats[0] if repeats else ''}"
        return whole if _only_condition(whole, context) else clause.words
    whole = f"{before[: compared.start()]} {clause.words}".strip()
    second = _only_condition(whole, context)
    return whole if second and _goes_on(first, second, clause, context) else clause.words


def _goes_on(first: Condition, second: Condition, clause: Clause, context: Context) -> bool:
    """Whether `second`, which has borrowed the subject of `first`, is what was meant."""
    if first.measure is Measure.PRICE or first.measure in MOVES:
        # "Closes below 70 or above 90" lends its closes, but not to "drops below 60".
        own, compared = _only_condition(clause.words, context), COMPARISON.match(spaced(clause.words))
        is_bare = bool(compared and not compared["verbs"])
        return is_bare and own is not None and (own.measure, own.threshold) == (second.measure, second.threshold)
    if second.measure is not first.measure or second.side == first.side:
        return False
    if second.measure in RATES and second.threshold >= 1 and "%" not in clause.words:
        return False
    # Outside a range, or inside one. "RSI over 70 or under 80" would always hold, so that 80 is a price.
    return first.holds_for(second.threshold) == clause.is_a_further_need


def _after_an_event(before: str, clause: Clause, context: Context) -> str | None:
    """In "bitcoin crashes or falls below 50k" the level is bitcoin's. "The CEO leaves" has no level."""
    moving, compared = _MOVING.search(before), COMPARISON.search(before)
    has_figure = compared and re.match(r"(?:the |its )?(?:[-$]?\d|[sed]?ma)", compared["value"])
    verb = compared if has_figure else moving
    if not verb or not verb.start() or re.search(r"\b(?:entry|cost|me|my)\b", spaced(clause.words)):
        return clause.words
    whole, has_verb = f"{before[: verb.start()]} {clause.words}", _MOVING.match(spaced(clause.words))
    of_a_business = not has_figure and moving and moving["verb"].startswith(_OF_A_BUSINESS)
    if _only_condition(whole, context) and (has_verb or "%" in whole or not of_a_business):
        return whole
    return clause.words if of_a_business or _only_condition(f"{before[: verb.start()]} below 1", context) else None


def _only_condition(words: str, context: Context) -> Condition | None:
    # Any fault is raised when the clause itself is read.
    with suppress(BadInput):
        if rule := read_condition(words, context):
            return rule[0][0]
    return None
