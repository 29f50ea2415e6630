"""Where a condition stands, and so whether a criterion is met, near it, or really clear of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import takewhile

from core.criteria import MOVES, RATES, Condition, Measure
from core.limits import CLEAR_OF_STOP
from core.money import to_tick

_POINTS = {Measure.RSI: Decimal(5), Measure.EARNINGS: Decimal(20), **dict.fromkeys(RATES, Decimal("0.01"))}
_SHARES = {
    Measure.PRICE: CLEAR_OF_STOP,
    Measure.VIX: Decimal("0.1"),
    Measure.VOLUME: Decimal("0.25"),
    Measure.VOLUME_MULTIPLE: Decimal("0.25"),
}
_OTHER_SHARE = Decimal("0.05")
_DAYS_THAT_ARE_NEAR = 3


def recovery(condition: Condition) -> Decimal:
    """How far back a value must come to have really recovered, so that hovering at the line is one alert."""
    measure, threshold = condition.measure, abs(condition.threshold)
    if measure is Measure.CHANGE and not threshold:
        # A run of down days is over with the first that is not one.
        return threshold
    if measure in (Measure.CHANGE, Measure.FROM_HIGH, Measure.FROM_LOW):
        # Small ones could never come back further.
        return min(CLEAR_OF_STOP, threshold / 2) or CLEAR_OF_STOP
    if measure in MOVES or measure is Measure.STRENGTH:
        return CLEAR_OF_STOP
    return _POINTS.get(measure) or threshold * _SHARES.get(measure, _OTHER_SHARE)


@dataclass(frozen=True)
class Reading:
    condition: Condition
    # Oldest first, and as many as it counts in a row, where there are so many. None at all: it cannot be checked.
    values: tuple[Decimal, ...] = ()
    # The two things that a move is between.
    price: Decimal | None = None
    reference: Decimal | None = None
    day: date | None = None
    # What the figure or the reference is, where that is not plain; or why there is no value.
    remark: str = ""
    # It has no value since there is nothing to count from yet, which is not for want of data.
    is_waiting: bool = False

    @property
    def streak(self) -> int:
        return sum(1 for _ in takewhile(self.condition.holds_for, reversed(self.values)))

    @property
    def holds(self) -> bool | None:
        return self.streak >= self.condition.in_a_row if self.values or self.is_waiting else None

    @property
    def period_start(self) -> date | None:
        """Of a change that is news again in each session, week, month or year."""
        return self.condition.period_start(self.day) if self.day and self.condition.in_a_row == 1 else None

    @property
    def level(self) -> Decimal | None:
        """The price at which it is met, where it is one of prices."""
        if self.condition.measure is Measure.PRICE:
            return self.condition.threshold
        return to_tick(self.reference * (1 + self.condition.threshold)) if self.reference else None

    @property
    def has_recovered(self) -> bool:
        return self.is_waiting or (bool(self.values) and not self.streak and self._room >= recovery(self.condition))

    def is_after(self, day: date | None) -> bool:
        """Whether it belongs to a period that began after that day."""
        return self.period_start is not None and self.period_start > (day or date.min)

    @property
    def is_near(self) -> bool:
        measure = self.condition.measure
        if not self.values or measure is Measure.CHANGE:
            return bool(self.streak)
        if measure in (Measure.DATE, Measure.EARNINGS):
            return self._room <= _DAYS_THAT_ARE_NEAR
        return self._room < recovery(self.condition)

    @property
    def _room(self) -> Decimal:
        return (self.condition.threshold - self.values[-1]) * self.condition.side


@dataclass(frozen=True)
class Verdict:
    """How a goal with a deadline ended. It is never looked at again."""

    is_reached: bool
    day: date


@dataclass(frozen=True)
class DeadlineReading(Reading):
    """Its values are those of the goal, and it holds once that has been missed."""

    verdict: Verdict | None = None
    days_left: int = 0

    @property
    def holds(self) -> bool | None:
        if self.verdict:
            return not self.verdict.is_reached
        return False if self.values or self.is_waiting else None

    @property
    def period_start(self) -> date | None:
        return None

    @property
    def has_recovered(self) -> bool:
        return self.holds is False

    @property
    def is_near(self) -> bool:
        return not self.verdict.is_reached if self.verdict else self.days_left <= _DAYS_THAT_ARE_NEAR


@dataclass(frozen=True)
class Check:
    """The readings of a rule, in its own shape."""

    alternatives: tuple[tuple[Reading, ...], ...]

    @property
    def readings(self) -> Iterator[Reading]:
        return (each for group in self.alternatives for each in group)

    @property
    def is_met(self) -> bool | None:
        """None where what is missing could decide it."""
        groups = [{each.holds for each in group} for group in self.alternatives]
        return True if {True} in groups else False if all(False in each for each in groups) else None

    @property
    def moved_on(self) -> date | None:
        """The day of its newest change that counts afresh in each period."""
        return max((each.day for each in self.readings if each.period_start and each.day), default=None)

    def is_met_afresh(self, since: date | None) -> bool:
        met = (group for group in self.alternatives if all(each.holds for each in group))
        return any(each.is_after(since) for group in met for each in group)

    def has_recovered(self, since: date | None) -> bool:
        return all(
            any(each.has_recovered or (each.is_after(since) and not each.holds) for each in group)
            for group in self.alternatives
        )

    @property
    def is_near(self) -> bool:
        return any(all(each.is_near for each in group) for group in self.alternatives)

    @property
    def why_unknown(self) -> str:
        return " ".join(dict.fromkeys(each.remark for each in self.readings if each.holds is None))
