"""When something recurs: at local times or around the US bells, on some days of the week."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from typing import Literal
from zoneinfo import ZoneInfo

from core.clock import NEW_YORK, market_day
from core.han import closed_up
from core.language import listed, tr, tr_later
from core.market import Session

Bell = Literal["open", "close"]
# The US session of a day, if it has one.
SessionOn = Callable[[date], Session | None]

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WEEKDAYS, EVERY_DAY = (0, 1, 2, 3, 4), (0, 1, 2, 3, 4, 5, 6)
BEFORE_THE_OPEN, AFTER_THE_CLOSE = timedelta(minutes=30), timedelta(minutes=15)

_BELL_WORDS = {"open": "before the open", "close": "after the close"}
# fmt: off
_EACH_WEEK = (
    tr_later("Mondays"), tr_later("Tuesdays"), tr_later("Wednesdays"), tr_later("Thursdays"), tr_later("Fridays"),
    tr_later("Saturdays"), tr_later("Sundays"),
)
# fmt: on
_USUAL_HOURS = (time(9, 30), time(16))
# A local day and New York's are never further apart than this.
_OVERLAP = timedelta(days=2)


@dataclass(frozen=True)
class Schedule:
    # Monday is 0. They are the person's own days for `times`, and New York's for `bells`.
    days: tuple[int, ...]
    times: tuple[time, ...] = ()
    bells: tuple[Bell, ...] = ()

    def __post_init__(self) -> None:
        if not (self.days and self.times) and not (self.bells and set(self.days) & set(WEEKDAYS)):
            raise ValueError("a schedule that never runs")

    def runs_after(self, moment: datetime, zone: ZoneInfo, session_on: SessionOn) -> Iterator[datetime]:
        """In order and without end, holidays included: what a holiday means is up to whatever runs."""
        first, found = moment.astimezone(UTC).date() - _OVERLAP, set[datetime]()
        for day in (first + timedelta(days=n) for n in count()):
            if day.weekday() in self.days:
                found |= {each for each in self._on(day, zone, session_on) if each > moment}
            settled = sorted(each for each in found if each.date() <= day - _OVERLAP)
            yield from settled
            found.difference_update(settled)

    def next_run(self, moment: datetime, zone: ZoneInfo, session_on: SessionOn, on_holidays: bool = True) -> datetime:
        runs = self.runs_after(moment, zone, session_on)
        return next(each for each in runs if on_holidays or not is_holiday(each, session_on))

    def _on(self, day: date, zone: ZoneInfo, session_on: SessionOn) -> Iterator[datetime]:
        # By way of UTC, a time that spring skips falls an hour later, and one that autumn repeats is its first.
        yield from (datetime.combine(day, each, zone).astimezone(UTC) for each in self.times)
        if self.bells and day.weekday() in WEEKDAYS:
            usual = (datetime.combine(day, each, NEW_YORK).astimezone(UTC) for each in _USUAL_HOURS)
            session = session_on(day) or Session(day, *usual)
            for bell in self.bells:
                yield session.opens - BEFORE_THE_OPEN if bell == "open" else session.closes + AFTER_THE_CLOSE

    @property
    def sentence(self) -> str:
        """Such as `weekdays at 08:30`."""
        named = {WEEKDAYS: tr("weekdays"), EVERY_DAY: tr("every day")}.get(self.days)
        bells = {
            "open": tr("{minutes} minutes before the US open", minutes=BEFORE_THE_OPEN.seconds // 60),
            "close": tr("{minutes} minutes after the US close", minutes=AFTER_THE_CLOSE.seconds // 60),
        }
        times = [_with_and([f"{each:%H:%M}" for each in self.times])] if self.times else []
        moments = _with_and([*times, *(bells[each] for each in self.bells)])
        days = named or _with_and([tr(_EACH_WEEK[day]) for day in self.days])
        return closed_up(
            tr("{days} at {moments}", days=days, moments=moments)
            if self.times
            else tr("{days}, {moments}", days=days, moments=moments)
        )

    @property
    def words(self) -> str:
        """What to type to get it again."""
        days = [DAY_NAMES[day][:3].lower() for day in self.days]
        moments = [*(f"{each:%H:%M}" for each in self.times), *(_BELL_WORDS[each] for each in self.bells)]
        return " ".join([*days, *moments])


def is_holiday(moment: datetime, session_on: SessionOn) -> bool:
    """Whether it is then a weekday without a session in New York."""
    day = market_day(moment)
    return day.weekday() in WEEKDAYS and session_on(day) is None


def _with_and(words: Sequence[str]) -> str:
    return tr("{others} and {last}", others=listed(words[:-1]), last=words[-1]) if len(words) > 1 else words[0]
