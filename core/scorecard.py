"""Ideas and verdicts, what the market then did to each, and what they add up to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Literal

from core.instruments import Instrument
from core.money import ZERO, to_cents
from core.research import Rating

# Without an end, an idea with a stop and no target could only ever be counted as a loss.
IDEA_DAYS = 56
VERDICT_DAYS = 28
# How far a price may move in `VERDICT_DAYS` and leave a Hold right.
HOLD_BAND = Decimal("0.05")
_LONGEST_DAYS = 365
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_NAMED_HORIZONS = {"intraday": 0, "day trade": 0, "swing": 14, "long term": 365, "years": 365}
# The lowest confidence of each.
_BANDS = (Decimal("0.8"), Decimal("0.6"), ZERO)


class Fate(StrEnum):
    """What became of an idea's cards. Where they differ, the first of these stands."""

    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    BLOCKED = "blocked"


class Ending(StrEnum):
    OPEN = "open"
    STOP = "stop"
    TARGET = "target"
    TIME = "time"
    UNFILLED = "unfilled"


@dataclass(frozen=True)
class Setup:
    """An idea as it was put: a card, which has a fate, or a verdict, which has a rating."""

    kind: Literal["card", "verdict"]
    source_id: int
    instrument: Instrument
    at: datetime
    direction: int
    # The price that it could have had at once, if there was a fresh one, and that price's own time.
    price: Decimal | None
    priced_at: datetime
    stop: Decimal | None
    target: Decimal | None
    days: int
    # None for an entry at market.
    limit: Decimal | None = None
    # Whether the entry outlasts its first session.
    rests: bool = False
    quantity: Decimal | None = None
    commission_rate: Decimal = ZERO
    fate: Fate | None = None
    rating: Rating | None = None
    confidence: Decimal | None = None

    @property
    def key(self) -> tuple[str, int]:
        return self.kind, self.source_id


@dataclass(frozen=True)
class Outcome:
    """Prices are in the shares of the idea's own day. While it is open, its exit and result are only those so far."""

    ending: Ending = Ending.OPEN
    entry: Decimal | None = None
    exit: Decimal | None = None
    entered_at: datetime | None = None
    ended_at: datetime | None = None
    # As a fraction of the entry, with dividends and after costs.
    result: Decimal | None = None
    benchmark: Decimal | None = None
    checked_at: datetime | None = None
    # Its prices could not be had at the last check.
    unpriced: bool = False


@dataclass(frozen=True)
class Settlement:
    setup: Setup
    outcome: Outcome = Outcome()

    @property
    def result(self) -> Decimal | None:
        """None until it is settled, and for one that never filled."""
        return None if self.outcome.ending is Ending.OPEN else self.outcome.result

    @property
    def gain(self) -> Decimal | None:
        """In dollars, at the card's size."""
        if self.result is None or self.setup.quantity is None or self.outcome.entry is None:
            return None
        return to_cents(self.result * self.setup.quantity * self.outcome.entry)

    @property
    def was_right(self) -> bool | None:
        if self.result is None:
            return None
        if self.setup.rating is Rating.HOLD:
            # A price strays with the square root of time.
            return abs(self.result) <= HOLD_BAND * (Decimal(max(self.setup.days, 1)) / VERDICT_DAYS).sqrt()
        return self.result > 0


@dataclass(frozen=True)
class Score:
    """Of a group. The averages are over those that are settled, and None where there are none."""

    count: int
    settled: int
    open: int
    unfilled: int
    right: int
    result: Decimal | None
    # None unless it is known for every one of them.
    benchmark: Decimal | None
    gain: Decimal | None
    # What the same dollars would have made in the benchmark.
    benchmark_gain: Decimal | None
    confidence: Decimal | None

    @property
    def hit_rate(self) -> Decimal | None:
        return Decimal(self.right) / self.settled if self.settled else None


def score(settlements: Iterable[Settlement]) -> Score:
    group = list(settlements)
    done, endings = [each for each in group if each.result is not None], [each.outcome.ending for each in group]
    beside = _total([_in_the_benchmark(each) for each in done])
    return Score(
        count=len(group),
        settled=len(done),
        open=endings.count(Ending.OPEN),
        unfilled=endings.count(Ending.UNFILLED),
        right=sum(bool(each.was_right) for each in done),
        result=_mean([each.result for each in done]),
        benchmark=_mean([each.outcome.benchmark for each in done]),
        gain=_total([each.gain for each in done]),
        benchmark_gain=None if beside is None else to_cents(beside),
        confidence=_mean([each.setup.confidence for each in done]),
    )


def by_fate(settlements: Sequence[Settlement]) -> dict[Fate, Score]:
    return {fate: score(each for each in settlements if each.setup.fate is fate) for fate in Fate}


def by_rating(settlements: Sequence[Settlement]) -> dict[Rating, Score]:
    return {rating: score(each for each in settlements if each.setup.rating is rating) for rating in Rating}


def by_confidence(settlements: Sequence[Settlement]) -> list[Score]:
    """Settled verdicts in bands, the surest first. An empty band is left out."""
    bands: dict[Decimal, list[Settlement]] = {lowest: [] for lowest in _BANDS}
    for each in settlements:
        if each.result is not None and (confidence := each.setup.confidence) is not None:
            bands[next(lowest for lowest in _BANDS if confidence >= lowest)].append(each)
    return [score(band) for band in bands.values() if band]


def days_for(horizon: str | None) -> int:
    """How long a verdict is given: the far end of the person's horizon, and a year at most."""
    if found := re.search(r"(\d+|a few)\+? (day|week|month|year)", horizon or ""):
        return min(_LONGEST_DAYS, (int(found[1]) if found[1].isdigit() else 3) * _DAYS_IN[found[2]])
    return _NAMED_HORIZONS.get(horizon or "", VERDICT_DAYS)


def _in_the_benchmark(settled: Settlement) -> Decimal | None:
    quantity, entry, change = settled.setup.quantity, settled.outcome.entry, settled.outcome.benchmark
    return None if quantity is None or entry is None or change is None else quantity * entry * change


def _total(values: Sequence[Decimal | None]) -> Decimal | None:
    return None if not values or None in values else sum(filter(None, values), ZERO)


def _mean(values: Sequence[Decimal | None]) -> Decimal | None:
    total = _total(values)
    return None if total is None else total / len(values)
