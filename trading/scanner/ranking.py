"""Scores symbols on their finished daily bars, as a backtest does, and ranks them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np

from core.clock import Clock
from core.daily import NOTHING_DATED, Daily, Dated, days_of
from core.dates import date_text
from core.errors import NoData, Unavailable, UnknownSymbol
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.limits import ADMITTED_AT, CLOSE_SETTLES_AFTER, LIVE_FETCHES_A_PASS, MAX_WATCHED
from core.market import MarketData, Timeframe
from core.regime import Regime
from core.sources import sources_of
from market import calendar
from market.directory import SPY
from market.memo import Memo
from market.tables import Malformed
from trading.priority import Priority
from trading.scanner.option_flow import read_flow
from trading.scanner.outlook import Outlook, read_outlook
from trading.strategies import NO_FLOW, Assessment, Inputs, OptionFlow, assess, days_to_earnings

NEAREST = 3
# How many chains one scan reads.
SHORTLIST = 20
_FLOW_LIFE = timedelta(minutes=15)
# Long enough for RSI to have forgotten where its series began.
_DAYS = 420
_AT_ONCE = 4
_FAILURES_IN_A_ROW = 12


@dataclass(frozen=True)
class Scored:
    instrument: Instrument
    assessment: Assessment
    # The close that it goes by, and whose that is.
    day: date
    source: str


@dataclass
class Ranking:
    """It is filled in as the scan goes."""

    asked: int
    outlook: Outlook | None = None
    scored: dict[str, Scored] = field(default_factory=dict)
    # By symbol: why it has no score.
    unread: dict[str, str] = field(default_factory=dict)
    # Best first: all that are admitted, and at least the nearest of the rest.
    listed: list[Scored] = field(default_factory=list)

    @property
    def done(self) -> int:
        return len(self.scored.keys() | self.unread.keys())

    @property
    def admitted(self) -> list[Scored]:
        return [each for each in self.listed if each.assessment.is_admitted]


class Scanner:
    def __init__(self, market: MarketData, clock: Clock, is_live: bool, priority: Priority) -> None:
        self._market, self._clock, self._is_live, self._priority = market, clock, is_live, priority
        self._dailies = Memo(clock, capacity=3 * MAX_WATCHED)
        self._flows = Memo(clock, capacity=MAX_WATCHED)
        self._fetches = asyncio.Semaphore(LIVE_FETCHES_A_PASS)

    async def outlook(self) -> Outlook:
        return await read_outlook(self._market, self._clock.now())

    def last_close(self, instrument: Instrument) -> date:
        """The latest day whose bar is final."""
        moment = self._clock.now() - CLOSE_SETTLES_AFTER * self._is_live
        return calendar.last_closed(instrument.calendar, moment).day

    async def score(self, instrument: Instrument) -> Scored:
        """Raises `Unavailable` without its latest bars."""
        outlook, spy, _ = await asyncio.gather(self.outlook(), self._spy(), self._daily(instrument))
        return await self._score(instrument, outlook, spy, earnings=True, options=True)

    async def rank(self, instruments: Sequence[Instrument], ranking: Ranking, on_progress: Callable[[], None]) -> None:
        """With the regime unknown, nothing can be admitted, so nothing is read."""
        outlook = ranking.outlook = await self.outlook()
        if outlook.regime is Regime.UNKNOWN:
            return
        spy, failures = await self._spy(), list[str]()

        async def read(instrument: Instrument) -> None:
            symbol = instrument.symbol
            if len(failures) >= _FAILURES_IN_A_ROW and not self._has(instrument):
                ranking.unread[symbol] = failures[-1]
                return
            try:
                await self._pace(instrument)
                ranking.scored[symbol] = await self._score(instrument, outlook, spy)
                failures.clear()
            except Malformed as error:
                ranking.unread[symbol] = str(error)
            except (NoData, UnknownSymbol) as error:
                ranking.unread[symbol] = error.why if isinstance(error, _Behind) else tr("no prices")
            except Unavailable as error:
                ranking.unread[symbol] = str(error)
                failures.append(str(error))
            on_progress()

        async def complete(instrument: Instrument) -> None:
            try:
                scored = await self._score(instrument, outlook, spy, earnings=True, options=instrument in shortlist)
            except (Unavailable, UnknownSymbol) as error:
                # A close has come during the scan, and its bar cannot be had.
                ranking.unread[instrument.symbol] = str(error)
                return
            if scored.assessment.consensus is None:
                ranking.unread[instrument.symbol] = tr("too little history for a consensus")
            else:
                ranking.listed.append(scored)

        await _for_each(instruments, read, self._priority)
        # The exotic strategy costs a request a symbol, so it is asked only where it could change the list.
        contenders = _contenders(sorted(ranking.scored.values(), key=_best_first))
        shortlist = [each for each in contenders if each.kind is AssetKind.STOCK][:SHORTLIST]
        await _for_each(contenders, complete, self._priority)
        ranking.listed.sort(key=_best_first)

    async def _score(
        self, instrument: Instrument, outlook: Outlook, spy: Dated, earnings: bool = False, options: bool = False
    ) -> Scored:
        daily, source = await self._daily(instrument)
        reports = []
        if earnings and instrument.kind is AssetKind.STOCK:
            with suppress(Unavailable, UnknownSymbol):
                reports = list(filter(None, [(await self._market.earnings(instrument)).day]))
        to_earnings = days_to_earnings(days_of([outlook.today]), reports) if reports else np.array([np.nan])
        # A fund's puts are mostly hedges, and say little of where it is going.
        flow = await self._flow(instrument) if options and instrument.kind is AssetKind.STOCK else NO_FLOW
        assessment = assess(Inputs(daily, spy.on(daily.days), outlook.climate, to_earnings, flow))
        return Scored(instrument, assessment, daily.days[-1].item(), source)

    async def _flow(self, stock: Instrument) -> OptionFlow:
        day = self.last_close(stock)
        try:
            return await self._flows.get((stock.symbol, day), _FLOW_LIFE, lambda: read_flow(self._market, stock, day))
        except (Unavailable, UnknownSymbol):
            return NO_FLOW

    async def _spy(self) -> Dated:
        try:
            return (await self._daily(SPY))[0].closes
        except (Unavailable, UnknownSymbol):
            return NOTHING_DATED

    async def _daily(self, instrument: Instrument) -> tuple[Daily, str]:
        day = self.last_close(instrument)

        async def fetch() -> tuple[Daily, str]:
            bars = await self._market.bars(instrument, Timeframe.DAY, _DAYS)
            daily = Daily.of(instrument.timezone, bars).between(date.min, day)
            if not len(daily) or daily.days[-1] != np.datetime64(day):
                raise _Behind(instrument.symbol, day)
            return daily, sources_of(bars[-1:], self._market.source)

        return await self._dailies.get((instrument.symbol, day), timedelta(days=5), fetch)

    def _has(self, instrument: Instrument) -> bool:
        return self._dailies.last((instrument.symbol, self.last_close(instrument))) is not None

    async def _pace(self, instrument: Instrument) -> None:
        """A long scan must leave the source some requests for the prices of orders."""
        if self._is_live and not self._has(instrument):
            await self._fetches.acquire()
            asyncio.get_running_loop().call_later(60, self._fetches.release)


class _Behind(NoData):
    def __init__(self, symbol: str, day: date) -> None:
        when = date_text(day)
        self.why = tr("no close for {day}", day=when)
        super().__init__(
            tr("The data has no close for {day} of {symbol}, so it cannot be scored.", day=when, symbol=symbol)
        )


def _best_first(scored: Scored) -> tuple[float, str]:
    """Equal scores go by symbol, as in a backtest."""
    return -(scored.assessment.consensus or 0), scored.instrument.symbol


def _contenders(scored: Sequence[Scored]) -> list[Instrument]:
    """Those that the exotic strategy could leave admitted, or among the nearest."""
    lowest = sorted((each.assessment.span[0] for each in scored), reverse=True)
    bar = min(ADMITTED_AT, lowest[NEAREST - 1]) if len(lowest) >= NEAREST else 0
    return [each.instrument for each in scored if each.assessment.span[1] >= bar]


async def _for_each(
    instruments: Sequence[Instrument], do: Callable[[Instrument], Awaitable[None]], priority: Priority
) -> None:
    queue = iter(instruments)

    async def worker() -> None:
        for instrument in queue:
            await priority.give_way()
            await do(instrument)

    async with asyncio.TaskGroup() as workers:
        for _ in range(_AT_ONCE):
            workers.create_task(worker())
