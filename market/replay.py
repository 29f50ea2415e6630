"""An archive of history, served as a market. Nothing later than the clock can be read through it."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Protocol

from core.chains import Chain
from core.clock import Clock, market_time
from core.daily import Daily
from core.errors import NoData
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.limits import EARNINGS_ANNOUNCED_DAYS, EARNINGS_FORESEEABLE_DAYS
from core.market import (
    Bar,
    CorporateAction,
    Earnings,
    Figure,
    Fundamentals,
    Funding,
    Headline,
    Listing,
    Observation,
    Quote,
    Series,
    Timeframe,
)
from core.options import Option
from market import calendar, macro
from market.bars import five_minutely, hourly, local_day, weekly
from market.derivatives import subject_of
from market.funding import Settled, latest_rate, payments
from market.option_quotes import no_options, option_quote, unexpired

_NEWS_WINDOW = timedelta(days=14)
_HEADLINES = 20


class Archive(Protocol):
    """All of history, past and future alike. Series are oldest first."""

    @property
    def source(self) -> str: ...

    async def lookup(self, symbol: str) -> Instrument: ...

    async def search(self, name: str) -> Sequence[Listing]: ...

    async def sector(self, instrument: Instrument) -> str | None: ...

    async def daily(self, instrument: Instrument) -> Sequence[Bar]: ...

    async def columns(self, instrument: Instrument) -> Daily:
        """The same bars, as arrays."""

    async def intraday(self, instrument: Instrument, day: Bar) -> Sequence[Bar]:
        """The bars within a daily bar; empty where none were kept."""

    async def headlines(self, instrument: Instrument) -> Sequence[Headline]: ...

    async def figures(self, instrument: Instrument) -> Sequence[Figure]: ...

    async def earnings_days(self, instrument: Instrument) -> Sequence[date]: ...

    async def observations(self, series: Series) -> Sequence[Observation]: ...

    async def expiries(self, underlying: Instrument, now: datetime) -> Sequence[date]:
        """Those that were known to be listed by then."""

    async def chain(self, underlying: Instrument, expiry: date, now: datetime, quote: Quote) -> Chain:
        """The last known by then, for one of `expiries`. `quote` is the underlying's."""

    async def funding_rates(self, perpetual: Instrument) -> Sequence[Settled]: ...


class ReplayMarket:
    def __init__(self, archive: Archive, clock: Clock) -> None:
        self._archive, self._clock = archive, clock

    @property
    def source(self) -> str:
        return self._archive.source

    async def lookup(self, symbol: str) -> Instrument:
        return option.instrument if (option := Option.named(symbol)) else await self._archive.lookup(symbol)

    async def search(self, name: str) -> Sequence[Listing]:
        return await self._archive.search(name)

    async def sector(self, instrument: Instrument) -> str | None:
        return await self._archive.sector(subject_of(instrument))

    async def quote(self, instrument: Instrument) -> Quote:
        if instrument.kind is AssetKind.OPTION:
            return await option_quote(self, instrument)
        quote = await self._price(instrument)
        if instrument.kind is AssetKind.PERPETUAL:
            # A fault in the funding must not cost the price, on which exits depend.
            with suppress(NoData):
                rates = await self._archive.funding_rates(instrument)
                return replace(quote, funding=latest_rate(rates, self._clock.now()))
        return quote

    async def _price(self, instrument: Instrument) -> Quote:
        finished, today = await self._days(instrument)
        if today:
            latest = (await self._so_far(instrument, today))[-1]
            previous_close = _close_before(instrument, finished, today)
            return Quote(latest.close, previous_close, latest.end, self.source, stands_until=today.end)
        if not finished:
            raise NoData(
                tr(
                    "The data has no {symbol} price as early as {time}.",
                    symbol=instrument.symbol,
                    time=market_time(self._clock.now()),
                )
            )
        previous_close = _close_before(instrument, finished[-2:-1], finished[-1])
        return Quote(finished[-1].close, previous_close, finished[-1].end, self.source)

    async def bars(self, instrument: Instrument, timeframe: Timeframe, days: int) -> Sequence[Bar]:
        finished, today = await self._days(instrument)
        recent = _ending_after(finished, self._clock.now() - timedelta(days=days))
        bars: Sequence[Bar]
        if timeframe in (Timeframe.DAY, Timeframe.WEEK):
            bars = recent if timeframe is Timeframe.DAY else weekly(instrument, recent)
        else:
            bars = [bar for day in recent for bar in await self._archive.intraday(instrument, day)]
            bars += (await self._so_far(instrument, today))[1:] if today else []
            bars = hourly(instrument, bars) if timeframe is Timeframe.HOUR else five_minutely(bars)
        if not bars:
            raise NoData(
                tr(
                    "The data has no {timeframe} bars of {symbol} for that period.",
                    timeframe=timeframe,
                    symbol=instrument.symbol,
                )
            )
        return bars

    async def path(self, instrument: Instrument, since: datetime) -> Sequence[Bar]:
        finished, today = await self._days(instrument)
        bars: list[Bar] = []
        for day in _ending_after(finished, since):
            intraday = await self._archive.intraday(instrument, day)
            bars += intraday or [day]
        if today:
            bars += await self._so_far(instrument, today)
        return _ending_after(bars, since)

    async def actions(self, instrument: Instrument, since: datetime) -> Sequence[CorporateAction]:
        return ()

    async def fundamentals(self, instrument: Instrument) -> Fundamentals:
        instrument = subject_of(instrument)
        finished, _ = await self._days(instrument)
        # A day's figures are known once that day has closed.
        known_through = local_day(instrument, finished[-1].start) if finished else date.min
        figures = sorted(await self._archive.figures(instrument), key=lambda figure: figure.as_of)
        latest = {figure.name: figure for figure in figures if figure.as_of <= known_through}
        if not latest:
            raise NoData(tr("The data has no fundamentals for {symbol} at this date.", symbol=instrument.symbol))
        return Fundamentals(instrument.currency, tuple(latest.values()), self.source)

    async def news(self, instrument: Instrument) -> Sequence[Headline]:
        now = self._clock.now()
        headlines = await self._archive.headlines(subject_of(instrument))
        return [each for each in reversed(headlines) if now - _NEWS_WINDOW <= each.published_at <= now][:_HEADLINES]

    async def earnings(self, instrument: Instrument) -> Earnings:
        instrument = subject_of(instrument)
        if instrument.kind is not AssetKind.STOCK:
            return Earnings(None)
        today = local_day(instrument, self._clock.now())
        coming = next((day for day in await self._archive.earnings_days(instrument) if day >= today), None)
        if coming is None or (coming - today).days > EARNINGS_FORESEEABLE_DAYS:
            return Earnings(None)
        return Earnings(coming, estimated=(coming - today).days > EARNINGS_ANNOUNCED_DAYS)

    async def expiries(self, underlying: Instrument) -> Sequence[date]:
        now = self._clock.now()
        return unexpired(underlying, await self._archive.expiries(underlying, now), now)

    async def chain(self, underlying: Instrument, expiry: date) -> Chain:
        if expiry not in await self.expiries(underlying):
            raise no_options(underlying.symbol, expiry)
        return await self._archive.chain(underlying, expiry, self._clock.now(), await self._price(underlying))

    async def funding(self, perpetual: Instrument, since: datetime) -> Sequence[Funding]:
        rates = await self._archive.funding_rates(perpetual)
        return await payments(perpetual, rates, since, self._clock.now(), lambda start: self.path(perpetual, start))

    async def macro(self, series: Series, days: int) -> Sequence[Observation]:
        found, now = await self._archive.observations(series), self._clock.now()
        # Only these are looked up in the calendar, whose other years are slow to load.
        first, today = macro.first_day(now, days), macro.first_day(now, 0)
        known = (each for each in found if first <= each.day <= today and macro.known_at(series, each.day) <= now)
        return macro.recent(series, known, now, days, tr("The data"))

    async def _days(self, instrument: Instrument) -> tuple[Sequence[Bar], Bar | None]:
        """The daily bars that have closed, and the one in progress, of which only the open may be shown."""
        if instrument.kind is AssetKind.OPTION:
            return (), None
        daily, now = await self._archive.daily(instrument), self._clock.now()
        count = bisect_right(daily, now, key=lambda bar: bar.end)
        coming = daily[count] if count < len(daily) else None
        in_progress = coming and coming.start <= now and calendar.session_at(instrument.calendar, now).is_open(now)
        return daily[:count], coming if in_progress else None

    async def _so_far(self, instrument: Instrument, today: Bar) -> list[Bar]:
        intraday, now = await self._archive.intraday(instrument, today), self._clock.now()
        return [Bar.flat(today.start, today.open), *(bar for bar in intraday if bar.end <= now)]


def _close_before(instrument: Instrument, earlier: Sequence[Bar], day: Bar) -> Decimal | None:
    # A perpetual's files can be years apart.
    if not earlier or (instrument.kind is AssetKind.PERPETUAL and day.start - earlier[-1].end >= timedelta(days=1)):
        return None
    return earlier[-1].close


def _ending_after(bars: Sequence[Bar], moment: datetime) -> Sequence[Bar]:
    return bars[bisect_right(bars, moment, key=lambda bar: bar.end) :]
