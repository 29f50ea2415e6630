"""What the parts of a brief are given to look at."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from core.briefs import Point
from core.broker import Position
from core.clock import market_day
from core.dates import day_text
from core.instruments import BENCHMARK, US_CALENDAR, Instrument
from core.language import tr
from core.market import MarketData, Quote, Session
from core.snapshot import Snapshot
from market import calendar
from market.directory import SPY
from storage.db import Database
from trading.snapshots import known
from trading.watching.theses import Theses


@dataclass(frozen=True)
class Look:
    db: Database
    market: MarketData
    snapshot: Snapshot
    theses: Theses
    # On a market holiday, a scheduled brief is about coins alone.
    coins_only: bool = False

    def covers(self, instrument: Instrument) -> bool:
        return not self.coins_only or instrument.is_crypto

    @property
    def held(self) -> list[Position]:
        """The positions that it covers, the largest first."""
        positions = (each for each in self.snapshot.positions.values() if self.covers(each.instrument))
        return sorted(positions, key=lambda each: -abs(self.snapshot.value(each)))

    @property
    def today(self) -> date:
        """In New York."""
        return market_day(self.snapshot.now)

    @property
    def session(self) -> Session:
        """The US session in progress, or else the last."""
        return calendar.session_at(US_CALENDAR, self.snapshot.now)

    def move_text(self, instrument: Instrument, change: str) -> str:
        """With the day that its move belongs to."""
        symbol = instrument.symbol
        if instrument.is_crypto:
            return tr("{symbol} {change} since 00:00 UTC", symbol=symbol, change=change)
        if self.session.day == self.today:
            return tr("{symbol} {change} today", symbol=symbol, change=change)
        return tr("{symbol} {change} on {day}", symbol=symbol, change=change, day=day_text(self.session.day))

    @property
    def closed_note(self) -> str | None:
        if self.session.day == self.today:
            return None
        day = day_text(self.session.day)
        if calendar.next_session(US_CALENDAR, self.snapshot.now).day == self.today:
            return tr("The US market has not opened yet, so stock moves are those of the last session, {day}.", day=day)
        return tr("The US market is closed today, so stock moves are those of the last session, {day}.", day=day)

    async def benchmark(self) -> Quote | None:
        quote = self.snapshot.quotes.get(BENCHMARK) or (await known(self.market.quote, [SPY])).get(BENCHMARK)
        return quote if quote and not quote.is_stale(self.session, self.snapshot.now) else None


Gatherer = Callable[[Look], Awaitable[Sequence[Point]]]


async def gather(look: Look, gatherers: Iterable[Gatherer]) -> tuple[Point, ...]:
    return tuple(point for found in await asyncio.gather(*(each(look) for each in gatherers)) for point in found)
