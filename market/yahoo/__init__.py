"""Yahoo Finance as a live market."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, stop_after_delay, wait_exponential

from core.chains import Chain
from core.clock import Clock
from core.errors import NoData, Unavailable, UnknownSymbol
from core.instruments import ALWAYS_OPEN, US_CALENDAR, AssetKind, Instrument
from core.language import tr
from core.market import (
    Bar,
    CorporateAction,
    Earnings,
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
from core.sources import with_delay
from market import calendar
from market.bars import from_float, local_day, weekly
from market.directory import DIRECTORY
from market.exchanges import listing_abroad
from market.figures import INFO_FIELDS, figures_in
from market.macro import VIX, recent, vix_closes
from market.memo import Memo
from market.option_quotes import has_expired, no_options, option_quote, unexpired
from market.yahoo.bars import (
    HUNDREDTHS,
    RANGES,
    bar_from,
    divisor_of,
    has_prices,
    is_previous_session,
    range_for,
    ratio_from,
)
from market.yahoo.chains import chain_from

if TYPE_CHECKING:
    from market.yahoo.client import Chart, YahooClient

T = TypeVar("T")

_KINDS = {"EQUITY": AssetKind.STOCK, "ETF": AssetKind.FUND, "CRYPTOCURRENCY": AssetKind.COIN}
_INTRADAY_DAYS = {"5m": 27, "1h": 364}
_AT_ONCE = 4


class Yahoo:
    source = "Yahoo Finance"

    def __init__(self, cache_folder: Path, clock: Clock, session: object = None, backoff_seconds: float = 1) -> None:
        self._cache_folder, self._clock, self._session = cache_folder, clock, session
        self._backoff_seconds = backoff_seconds
        self._client: YahooClient | None = None
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._memo = Memo(clock, capacity=64)

    async def lookup(self, symbol: str) -> Instrument:
        if option := Option.named(symbol):
            return option.instrument
        try:
            meta = (await self._latest(symbol)).meta
        except NoData:
            raise UnknownSymbol(symbol) from None
        kind = _KINDS.get(meta["instrumentType"], AssetKind.REFERENCE)
        name, timezone = meta["longName"] or meta["shortName"] or symbol, meta["exchangeTimezoneName"]
        if kind is AssetKind.COIN:
            hours: str | None = ALWAYS_OPEN
        elif abroad := listing_abroad(symbol, name):
            hours = abroad.calendar
        else:
            hours = US_CALENDAR if timezone == "America/New_York" and "=" not in symbol else None
        await asyncio.to_thread(calendar.warm_up, hours, self._clock.now())
        currency = meta["currency"] or ""
        return Instrument(symbol, name, kind, HUNDREDTHS.get(currency, currency), hours, timezone)

    async def search(self, name: str) -> Sequence[Listing]:
        found = await self._ask(lambda client: client.search(name))
        return [
            Listing(each["symbol"], each.get("longname") or each.get("shortname") or each["symbol"])
            for each in found
            if each.get("quoteType") != "OPTION"
        ]

    async def quote(self, instrument: Instrument) -> Quote:
        if instrument.kind is AssetKind.OPTION:
            return await option_quote(self, instrument)
        chart = await self._latest(instrument.symbol)
        price, stamped = chart.meta["regularMarketPrice"], chart.meta["regularMarketTime"]
        if not price or price <= 0 or stamped is None:
            raise NoData(tr("Yahoo Finance has no price for {symbol}.", symbol=instrument.symbol))
        as_of = stamped.to_pydatetime().astimezone(UTC)
        # The reply's own `chartPreviousClose` is the close before the whole range, not yesterday's.
        today = local_day(instrument, as_of)
        earlier = [row for row in chart.rows if row[0].date() < today and has_prices(row)]
        follows = earlier and is_previous_session(instrument, earlier[-1][0].date(), today)
        previous_close = from_float(earlier[-1][4]) / divisor_of(chart) if follows else None
        now = self._clock.now()
        source = with_delay(self.source, as_of, calendar.session_at(instrument.calendar, now), now)
        return Quote(Decimal(str(price)) / divisor_of(chart), previous_close, as_of, source)

    async def bars(self, instrument: Instrument, timeframe: Timeframe, days: int) -> Sequence[Bar]:
        interval = Timeframe.DAY if timeframe is Timeframe.WEEK else timeframe
        bars = await self._bars(instrument, interval, min(days, _INTRADAY_DAYS.get(interval, days)))
        if not bars:
            raise NoData(
                tr(
                    "Yahoo Finance has no {timeframe} bars of {symbol} for that period.",
                    timeframe=timeframe,
                    symbol=instrument.symbol,
                )
            )
        return weekly(instrument, bars) if timeframe is Timeframe.WEEK else bars

    async def path(self, instrument: Instrument, since: datetime) -> Sequence[Bar]:
        days = (self._clock.now() - since).days + 1
        interval = "1m" if days <= RANGES[0][1] else "5m" if days <= _INTRADAY_DAYS["5m"] else "1d"
        same_day = local_day(instrument, since) == local_day(instrument, self._clock.now())
        try:
            bars = await self._bars(instrument, interval, days, period="1d" if same_day else None)
        except NoData:
            return ()
        # A bar that began before the order may have made its high or low before it too.
        return [bar for bar in bars if bar.start >= since]

    async def actions(self, instrument: Instrument, since: datetime) -> Sequence[CorporateAction]:
        if instrument.kind is AssetKind.COIN:
            return ()
        period = range_for((self._clock.now() - since).days + 1)
        chart = await self._ask(lambda client: client.chart(instrument.symbol, period, "1d", adjusted=False))
        found = []
        for moment, *_, dividend, split in chart.rows:
            if split or dividend:
                effective = calendar.session_on(instrument, moment.date()).opens
                found += [CorporateAction("split", effective, ratio_from(split))] if split else []
                found += [CorporateAction("dividend", effective, from_float(dividend))] if dividend else []
        return [action for action in found if since < action.effective <= self._clock.now()]

    async def sector(self, instrument: Instrument) -> str | None:
        if instrument.symbol in DIRECTORY:
            return DIRECTORY[instrument.symbol].sector
        return (await self._info(instrument)).get("sector") if instrument.kind is AssetKind.STOCK else None

    async def fundamentals(self, instrument: Instrument) -> Fundamentals:
        info = await self._info(instrument)
        if info.get("financialCurrency", instrument.currency) != instrument.currency:
            # Statements in one currency and a price in another: Yahoo does not convert these.
            info = {k: v for k, v in info.items() if k not in ("freeCashflow", "trailingAnnualDividendYield")}
        elif info.get("currency") in HUNDREDTHS:
            # Pounds of dividend over a price in pence.
            info = {k: v for k, v in info.items() if k != "trailingAnnualDividendYield"}
        figures = tuple(figures_in(info, INFO_FIELDS, self._clock.now().date()))
        if not figures:
            raise NoData(tr("Yahoo Finance has no fundamentals for {symbol}.", symbol=instrument.symbol))
        return Fundamentals(instrument.currency, figures, self.source)

    async def news(self, instrument: Instrument) -> Sequence[Headline]:
        stories = (each.get("content") or {} for each in await self._ask(lambda client: client.news(instrument.symbol)))
        headlines = (
            Headline(
                story["title"],
                (story.get("provider") or {}).get("displayName") or self.source,
                datetime.fromisoformat(story["pubDate"]),
                (story.get("canonicalUrl") or {}).get("url"),
                self.source,
            )
            for story in stories
            if story.get("title") and story.get("pubDate")
        )
        return sorted(headlines, key=lambda each: each.published_at, reverse=True)

    async def earnings(self, instrument: Instrument) -> Earnings:
        if instrument.kind is not AssetKind.STOCK:
            return Earnings(None, source=self.source)
        try:
            events = await self._ask(lambda client: client.calendar(instrument.symbol))
        except NoData:
            return Earnings(None, source=self.source)
        today = local_day(instrument, self._clock.now())
        days = events.get("Earnings Date") or []
        if not days or max(days) < today:
            return Earnings(None, source=self.source)
        # Two dates are a window, and the report may come on any day that is left of it.
        estimated = len(days) > 1 or bool(events.get("Is Earnings Date Estimate"))
        return Earnings(max(min(days), today), estimated, self.source)

    async def expiries(self, underlying: Instrument) -> Sequence[date]:
        if not _has_options(underlying):
            raise no_options(underlying.symbol)
        listed = await self._ask(lambda client: client.expiries(underlying.symbol))
        return unexpired(underlying, listed, self._clock.now())

    async def chain(self, underlying: Instrument, expiry: date) -> Chain:
        if not _has_options(underlying) or has_expired(underlying, expiry, self._clock.now()):
            raise no_options(underlying.symbol, expiry)
        stock, rows = await self._ask(lambda client: client.chain(underlying.symbol, expiry))
        return chain_from(underlying, expiry, stock, rows, self.source, self._clock.now())

    async def funding(self, perpetual: Instrument, since: datetime) -> Sequence[Funding]:
        raise NoData(tr("There is no record of the funding of {symbol}.", symbol=perpetual.symbol))

    async def macro(self, series: Series, days: int) -> Sequence[Observation]:
        """VIX alone. During a session, its last value is the level now."""
        bars = await self.bars(VIX, Timeframe.DAY, days + 1) if series is Series.VIX else ()
        return recent(series, vix_closes(bars, self.source), self._clock.now(), days, self.source)

    async def whole_history(self, instrument: Instrument) -> Sequence[Bar]:
        """Finished daily bars, adjusted for splits and dividends."""
        bars = await self._bars(instrument, "1d", 0, period="max", adjusted=True)
        return [bar for bar in bars if bar.end <= datetime.now(UTC)]

    async def _latest(self, symbol: str) -> "Chart":
        # A look-up is followed at once by a quote, and one reply serves both.
        return await self._memo.get(
            ("latest", symbol),
            timedelta(seconds=2),
            lambda: self._ask(lambda client: client.chart(symbol, "5d", "1d", adjusted=False)),
        )

    async def _info(self, instrument: Instrument) -> dict[str, Any]:
        return await self._ask(lambda client: client.info(instrument.symbol))

    async def _bars(
        self, instrument: Instrument, interval: str, days: int, period: str | None = None, adjusted: bool = False
    ) -> list[Bar]:
        # A replay of the adjusted history is labelled by its archive.
        source = "" if adjusted else self.source + ("" if instrument.is_tradable else ", often 15 min late")

        def fetch(client: "YahooClient") -> list[Bar]:
            chart = client.chart(instrument.symbol, period or range_for(days), str(interval), adjusted)
            rows = filter(has_prices, chart.rows)
            return [bar_from(instrument, row, interval, divisor_of(chart), source) for row in rows]

        return await self._ask(fetch)

    async def _ask(self, call: Callable[["YahooClient"], T]) -> T:
        def blocking() -> T:
            if self._client is None:
                from market.yahoo.client import YahooClient

                self._client = YahooClient(self._cache_folder, self._session)
            return call(self._client)

        async def in_a_thread() -> T:
            async with self._slots:
                return await asyncio.to_thread(blocking)

        return await AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, Unavailable) and not isinstance(error, NoData)),
            stop=stop_after_attempt(3) | stop_after_delay(8),
            wait=wait_exponential(self._backoff_seconds),
            reraise=True,
        )(in_a_thread)


def _has_options(underlying: Instrument) -> bool:
    return underlying.can_split and not underlying.is_foreign
