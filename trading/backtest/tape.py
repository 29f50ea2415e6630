"""The prices of a test on one line of days, as they stood at any moment of it."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np

from core.clock import NEW_YORK
from core.daily import Daily, Days
from core.instruments import AssetKind, Instrument
from core.market import Bar, Quote, Session
from core.money import exactly


class Bell(IntEnum):
    """A coin's day begins before the stock market's, and ends after it."""

    COINS_OPEN = 0
    STOCKS_OPEN = 1
    STOCKS_CLOSE = 2
    COINS_CLOSE = 3


@dataclass(frozen=True)
class Moment:
    # The day's place in the test.
    step: int
    day: date
    bell: Bell

    @cached_property
    def now(self) -> datetime:
        session = _session(self.day, self.bell in (Bell.COINS_OPEN, Bell.COINS_CLOSE))
        return session.opens if self.bell <= Bell.STOCKS_OPEN else session.closes


class Tape:
    """One instrument's. Prices stay floats until a rule needs one, which is what makes the walk fast."""

    def __init__(self, instrument: Instrument, daily: Daily, days: Days) -> None:
        self.instrument, self.symbol, self.daily = instrument, instrument.symbol, daily
        self.is_coin = instrument.kind is AssetKind.COIN
        self.opens_at, self.closes_at = (
            (Bell.COINS_OPEN, Bell.COINS_CLOSE) if self.is_coin else (Bell.STOCKS_OPEN, Bell.STOCKS_CLOSE)
        )
        rows = np.searchsorted(daily.days, days, side="right") - 1
        # For each step: its latest bar, and whether that is the day's own.
        self.rows: list[int] = rows.tolist()
        self.trades: list[bool] = ((rows >= 0) & (daily.days[rows] == days)).tolist()
        self.open: list[float] = daily.open.tolist()
        self.high: list[float] = daily.high.tolist()
        self.low: list[float] = daily.low.tolist()
        self.close: list[float] = daily.close.tolist()

    def opening(self, at: Moment) -> Bar:
        return Bar.flat(at.now, exactly(self.open[self.rows[at.step]]))

    def bar(self, at: Moment) -> Bar:
        row, session = self.rows[at.step], _session(at.day, self.is_coin)
        open_, high, low, close = (exactly(each[row]) for each in (self.open, self.high, self.low, self.close))
        return Bar(session.opens, session.closes, open_, high, low, close, None)

    def price(self, at: Moment) -> float:
        row = self.row(at)
        return self.open[row] if self.is_open(at) else self.close[row]

    def session(self, at: Moment) -> Session:
        """The one in progress, or else the last."""
        return self.session_of(self.row(at))

    def session_of(self, row: int) -> Session:
        return _session(self.daily.days[row].item(), self.is_coin)

    def quote(self, at: Moment) -> Quote:
        row, session = self.row(at), self.session(at)
        as_of = session.opens if self.is_open(at) else session.closes
        before = exactly(self.close[row - 1]) if row else None
        return Quote(exactly(self.price(at)), before, as_of, "backtest", stands_until=session.closes)

    def row(self, at: Moment) -> int:
        return self.rows[at.step] - (self.trades[at.step] and at.bell < self.opens_at)

    def is_open(self, at: Moment) -> bool:
        return self.trades[at.step] and self.opens_at <= at.bell < self.closes_at


@lru_cache(maxsize=32)
def _session(day: date, of_coins: bool) -> Session:
    """The data says which days had a session, and early closes change no fill, so no calendar is needed."""
    if of_coins:
        midnight = datetime.combine(day, time(), UTC)
        return Session(day, midnight, midnight + timedelta(days=1))
    return Session(day, *(datetime.combine(day, each, NEW_YORK).astimezone(UTC) for each in (time(9, 30), time(16))))
