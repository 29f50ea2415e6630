"""Daily figures as arrays, for work over whole histories. NaN is unknown."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from core.market import Bar, Observation

Floats = NDArray[np.float64]
Days = NDArray[np.datetime64]


def days_of(dates: Sequence[date]) -> Days:
    return np.array(dates, dtype="datetime64[D]")


@dataclass(frozen=True, eq=False)
class Dated:
    """One value a day, oldest first."""

    days: Days
    values: Floats

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> "Dated":
        return cls(days_of([each.day for each in observations]), np.array([float(e.value) for e in observations]))

    def on(self, days: Days, within_days: int = 7) -> Floats:
        """The latest value on or before each day, unless it is too old to go by."""
        if not len(self.days):
            return np.full(len(days), np.nan)
        rows = np.searchsorted(self.days, days, side="right") - 1
        return np.where((rows >= 0) & ((days - self.days[rows]).astype(int) <= within_days), self.values[rows], np.nan)

    def a_day_late(self) -> "Dated":
        """Each value under the next weekday, on which it is published."""
        return Dated(np.busday_offset(self.days, 1, roll="backward"), self.values)


NOTHING_DATED = Dated.of(())


@dataclass(frozen=True, eq=False)
class Daily:
    """One instrument's finished bars, oldest first, each under its local day."""

    days: Days
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats

    @classmethod
    def of(cls, timezone: str, bars: Sequence[Bar]) -> "Daily":
        zone = ZoneInfo(timezone)
        rows = [(bar.open, bar.high, bar.low, bar.close, np.nan if bar.volume is None else bar.volume) for bar in bars]
        columns = np.array(rows, dtype=np.float64).reshape(-1, 5).T.copy()
        return cls(days_of([bar.start.astimezone(zone).date() for bar in bars]), *columns)

    def __len__(self) -> int:
        return len(self.days)

    @property
    def closes(self) -> Dated:
        return Dated(self.days, self.close)

    def between(self, first: date, last: date) -> "Daily":
        start, end = np.searchsorted(self.days, days_of([first, last]) + np.arange(2))
        return Daily(*(column[start:end] for column in vars(self).values()))


def earlier(values: Floats, rows: int) -> Floats:
    """What each value was so many rows before."""
    return np.concatenate([np.full(rows, np.nan), values])[: len(values)]
