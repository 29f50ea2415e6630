"""What the parts of a brief are given to look at."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from core.briefs import BENCHMARK, Point
from core.broker import Position
from core.clock import NEW_YORK
from core.dates import day_text
from core.instruments import US_CALENDAR, Instrument
from core.market import MarketData, Quote, Session
from core.snapshot import Snapshot
from market import calendar
from market.directory import DIRECTORY
from storage.db import Database
from trading.snapshots import known
from trading.watching.theses import Theses

SPY: Instrument = DIRECTORY[BENCHMARK].instrument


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
        return self.snapshot.now.astimezone(NEW_YORK).date()

    @property
    def session(self) -> Session:
        """The US session in progress, or else the last."""
        return calendar.session_at(US_CALENDAR, self.snapshot.now)

    def when(self, instrument: Instrument) -> str:
        """The day that its move belongs to."""
        if instrument.is_crypto:
            return "since 00:00 UTC"
        return "today" if self.session.day == self.today else f"on {day_text(self.session.day)}"

    @property
    def closed_note(self) -> str | None:
        if self.session.day == self.today:
            return None
        opens_today = calendar.next_session(US_CALENDAR, self.snapshot.now).day == self.today
        state = "has not opened yet" if opens_today else "is closed today"
        return f"The US market {state}, so stock moves are those of the last session, {day_text(self.session.day)}."

    async def benchmark(self) -> Quote | None:
        quote = self.snapshot.quotes.get(BENCHMARK) or (await known(self.market.quote, [SPY])).get(BENCHMARK)
        return quote if quote and not quote.is_stale(self.session, self.snapshot.now) else None


Gatherer = Callable[[Look], Awaitable[Sequence[Point]]]


async def gather(look: Look, gatherers: Iterable[Gatherer]) -> tuple[Point, ...]:
    return tuple(point for found in await asyncio.gather(*(each(look) for each in gatherers)) for point in found)
