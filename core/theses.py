"""A thesis: why a person owns something, and what would prove them wrong."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from core.criteria import ABOVE, Condition, Criterion, Measure
from core.criteria.words import require_few
from core.dates import read_day
from core.instruments import Instrument
from core.tripwires import Purpose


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


def joined(kept: Iterable[Criterion], new: Iterable[Criterion]) -> tuple[Criterion, ...]:
    found: dict[object, Criterion] = {}
    for each in (*kept, *new):
        found.setdefault(each.meaning, each)
    require_few(found)
    return tuple(found.values())


def horizon_end(horizon: str | None, today: date) -> date | None:
    """The far end of a range. An open one, such as `5+ years`, has none."""
    return read_day(horizon.rpartition("–")[2], today) if horizon else None
