"""One symbol's finished daily bars, in the form that criteria are checked against."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal

import numpy as np

from core.daily import Floats
from core.instruments import Instrument
from core.market import Bar
from market import indicators
from market.bars import local_day


class History:
    """Columns of floats, since hundreds of these are kept. A value that cannot be had is None."""

    def __init__(self, instrument: Instrument, bars: Sequence[Bar]) -> None:
        self.days = [local_day(instrument, bar.start) for bar in bars]
        self.source = bars[-1].source
        self._high, self._low, self._close, self._volume = (
            indicators.column(bars, name) for name in ("high", "low", "close", "volume")
        )
        self._derived: dict[tuple[object, int], Floats] = {}

    @property
    def last(self) -> int:
        return len(self.days) - 1

    def before(self, day: date) -> int:
        """The index of the last bar before that day; -1 if there is none."""
        return bisect_left(self.days, day) - 1

    def through(self, day: date) -> int:
        """As `before`, with that day's own bar."""
        return bisect_right(self.days, day) - 1

    def allow_for_split(self, day: date, ratio: float) -> None:
        """A source can take days to adjust its earlier bars."""
        after = self.before(day) + 1
        if 0 < after <= self.last:
            jump = math.log(self._close[after - 1] / self._close[after])
            if abs(jump - math.log(ratio)) < abs(jump):
                for prices in (self._high, self._low, self._close):
                    prices[:after] /= ratio
                self._volume[:after] *= ratio
                self._derived.clear()

    def close(self, index: int) -> Decimal | None:
        return _at(self._close, index)

    def volume(self, index: int) -> Decimal | None:
        return _at(self._volume, index)

    def average_volume(self, index: int, days: int) -> Decimal | None:
        return _decimal(self._volume[index + 1 - days : index + 1].mean()) if index + 1 >= days else None

    def average(self, index: int, days: int, exponential: bool) -> Decimal | None:
        return self._indicator(indicators.exponential_average if exponential else indicators.average, days, index)

    def rsi(self, index: int, days: int) -> Decimal | None:
        return self._indicator(indicators.rsi, days, index)

    def extremes(self, first: int, last: int) -> list[Decimal]:
        """The low and the high, with both ends included; nothing if that is no bar."""
        span = slice(max(0, first), max(0, last + 1))
        found = (self._low[span].min(), self._high[span].max()) if len(self._low[span]) else ()
        return [each for each in map(_decimal, found) if each]

    def _indicator(self, formula: Callable[[Floats, int], Floats], days: int, index: int) -> Decimal | None:
        if (formula, days) not in self._derived:
            self._derived[formula, days] = formula(self._close, days)
        return _at(self._derived[formula, days], index)


def _at(series: Floats, index: int) -> Decimal | None:
    return _decimal(series[index]) if 0 <= index < len(series) else None


def _decimal(value: np.float64) -> Decimal | None:
    # Twelve digits drop a float's noise, which would put a flat price on one side of its own average.
    return None if math.isnan(value) else Decimal(f"{value:.12g}")
