"""A thesis: why a person owns something, and what would prove them wrong."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal

from core.criteria import ABOVE, Condition, Criterion, Measure
from core.criteria.forms import Context
from core.criteria.words import read_criteria, require_few
from core.dates import read_day
from core.errors import BadInput
from core.horizons import take_horizon
from core.instruments import Instrument
from core.limits import MAX_RATIONALE_CHARACTERS
from core.order_words import tidy_lines
from core.tripwires import Purpose

_OUT_IF = (
    r"(?:(?:but|and) )?(?:(?:i'?m|i am|i'?ll be|i'?d be|i'?ll|i'?d|i) )?"
    r"(?:(?:get )?out|wrong|exit|sell|kill(?: it)?|bail) (?:if|when)\b:?"
)
_HEADINGS = re.compile(
    rf"\b(?P<adding>(?:add|also) )?(?:(?P<kill>kill(?: criteria| criterion)? ?[:=]|{_OUT_IF}|kill\b(?= .*\d))"
    r"|(?P<entry>entry(?: criteria)? ?[:=]|(?:enter|buy|get in) (?:if|when)\b:?)"
    r"|(?P<horizon>horizon\b ?[:=]?)|(?P<rationale>(?:why|reason|rationale) ?[:=]))",
    re.IGNORECASE,
)
_IN_FOR = re.compile(r"^(?:(?:i'?m|i am) in(?: it)? (?:for|because)|because(?: of)?) ", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    """One revision of a thesis."""

    rationale: str = ""
    kill: tuple[Criterion, ...] = ()
    entry: tuple[Criterion, ...] = ()
    horizon: str | None = None
    # The end of the horizon, where it has one.
    review_on: date | None = None
    # 1 or -1 for a debate's verdict, whose criteria make sense for that side alone. 0 follows the position.
    stance: int = 0

    @property
    def criteria(self) -> list[tuple[Purpose, Criterion]]:
        found = [*((Purpose.KILL, each) for each in self.kill), *((Purpose.ENTRY, each) for each in self.entry)]
        if self.review_on:
            ends = Condition(Measure.DATE, ABOVE, or_equal=True, day=self.review_on)
            found.append((Purpose.HORIZON, Criterion(self.horizon or "", ((ends,),))))
        return found


@dataclass(frozen=True)
class Thesis:
    id: int
    person_id: int
    book_id: int
    instrument: Instrument
    revision: int
    case: Case
    opened_at: datetime
    # When the position that it is tied to was opened.
    held_since: datetime | None = None
    closed_at: datetime | None = None


@dataclass(frozen=True)
class Draft:
    """A thesis or a change to one, read back and awaiting Confirm."""

    book_id: int
    instrument: Instrument
    case: Case
    at: datetime
    price: Decimal | None
    # The thesis and revision that it changes.
    replaces: tuple[int, int] | None = None


def has_a_heading(words: str) -> bool:
    return bool(_HEADINGS.search(words))


def starts_with_a_heading(words: str) -> bool:
    return bool(_HEADINGS.match(words))


def read_case(text: str, context: Context, earlier: Case) -> Case:
    """A part that is not given stays as it was, and `add kill:` keeps the criteria that are there."""
    text = tidy_lines(text)
    headings = list(_HEADINGS.finditer(text))
    ends = [*(each.start() for each in headings), len(text)]
    case = _with_rationale(earlier, text[: ends[0]])
    given: set[str] = set()
    for heading, end in zip(headings, ends[1:], strict=True):
        part, words = heading.lastgroup or "", text[heading.end() : end].strip(" ;,.:")
        if part == "rationale":
            case = _with_rationale(case, words)
        elif part == "horizon":
            case = _with_horizon(case, words, context.today)
        elif not words:
            raise BadInput(f"Nothing follows “{heading[0]}”. Try “{part}: 2 closes below sma50”.")
        else:
            new = [] if words.lower() == "none" else read_criteria(words, context)
            kept = getattr(case, part) if heading["adding"] or part in given else ()
            case = replace(case, **{part: joined(kept, new)})  # type: ignore[arg-type]
        given.add(part)
    return case


def joined(kept: Iterable[Criterion], new: Iterable[Criterion]) -> tuple[Criterion, ...]:
    found: dict[object, Criterion] = {}
    for each in (*kept, *new):
        found.setdefault(each.meaning, each)
    require_few(found)
    return tuple(found.values())


def horizon_end(horizon: str | None, today: date) -> date | None:
    """The far end of a range. An open one, such as `5+ years`, has none."""
    return read_day(horizon.rpartition("–")[2], today) if horizon else None


def _with_rationale(case: Case, words: str) -> Case:
    rationale = _IN_FOR.sub("", words.strip(" ;,.:-"))
    if len(rationale) > MAX_RATIONALE_CHARACTERS:
        raise BadInput(f"A thesis's reason can be {MAX_RATIONALE_CHARACTERS:,} characters at most.")
    return replace(case, rationale=rationale or case.rationale)


def _with_horizon(case: Case, words: str, today: date) -> Case:
    if words.lower() == "none":
        return replace(case, horizon=None, review_on=None)
    horizon, rest = take_horizon(words)
    if horizon and not rest.strip():
        return (
            case if horizon == case.horizon else replace(case, horizon=horizon, review_on=horizon_end(horizon, today))
        )
    if (day := read_day(re.sub(r"(?i)^(?:until|till?|to|by) ", "", words), today)) and day > today:
        return replace(case, horizon=f"until {day.day} {day:%b %Y}", review_on=day)
    raise BadInput(f"I cannot read “{words[:40]}” as a horizon; try “6 months”, “2-3 weeks” or a day still to come.")
