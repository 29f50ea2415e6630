"""Yahoo Finance as a live market."""

import asyncio
import math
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
    with_delay,
)
from market import calendar
from market.directory import DIRECTORY
from market.exchanges import listing_abroad
from market.figures import INFO_FIELDS, figures_in
from market.macro import VIX, recent, vix_closes
from market.memo import Memo
from market.series import from_float, local_day, weekly

if TYPE_CHECKING:
    from market.yahoo_client import Chart, YahooClient

T = TypeVar("T")

_KINDS = {"EQUITY": AssetKind.STOCK, "ETF": AssetKind.FUND, "CRYPTOCURRENCY": AssetKind.COIN}
_HUNDREDTHS = {"GBp": "GBP", "ZAc": "ZAR", "ILA": "ILS"}
_MINUTES = {"1m": 1, "5m": 5, "1h": 60}
# Yahoo's named ranges, with the calendar days that each is sure to cover.
_RANGES = (("5d", 4), ("1mo", 27), ("3mo", 88), ("6mo", 180), ("1y", 364), ("2y", 729), ("5y", 1825), ("10y", 3650))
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
        return Instrument(symbol, name, kind, _HUNDREDTHS.get(currency, currency), hours, timezone)

    async def search(self, name: str) -> Sequence[Listing]:
        found = await self._ask(lambda client: client.search(name))
        return [
            Listing(each["symbol"], each.get("longname") or each.get("shortname") or each["symbol"])
            for each in found
            if each.get("quoteType") != "OPTION"
        ]

    async def quote(self, instrument: Instrument) -> Quote:
        chart = await self._latest(instrument.symbol)
        price, stamped = chart.meta["regularMarketPrice"], chart.meta["regularMarketTime"]
        if not price or price <= 0 or stamped is None:
            raise NoData(f"Yahoo Finance has no price for {instrument.symbol}.")
        as_of = stamped.to_pydatetime().astimezone(UTC)
        # The reply's own `chartPreviousClose` is the close before the whole range, not yesterday's.
        today = local_day(instrument, as_of)
        earlier = [row for row in chart.rows if row[0].date() < today]
        follows = earlier and _is_previous_session(instrument, earlier[-1][0].date(), today)
        previous_close = from_float(earlier[-1][4]) / _divisor(chart) if follows else None
        now = self._clock.now()
        source = with_delay(self.source, as_of, calendar.session_at(instrument.calendar, now), now)
        return Quote(Decimal(str(price)) / _divisor(chart), previous_close, as_of, source)

    async def bars(self, instrument: Instrument, timeframe: Timeframe, days: int) -> Sequence[Bar]:
        interval = Timeframe.DAY if timeframe is Timeframe.WEEK else timeframe
        bars = await self._bars(instrument, interval, min(days, _INTRADAY_DAYS.get(interval, days)))
        if not bars:
            raise NoData(f"Yahoo Finance has no {timeframe} bars of {instrument.symbol} for that period.")
        return weekly(instrument, bars) if timeframe is Timeframe.WEEK else bars

    async def path(self, instrument: Instrument, since: datetime) -> Sequence[Bar]:
        days = (self._clock.now() - since).days + 1
        interval = "1m" if days <= _RANGES[0][1] else "5m" if days <= _INTRADAY_DAYS["5m"] else "1d"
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
        period = _range_for((self._clock.now() - since).days + 1)
        chart = await self._ask(lambda client: client.chart(instrument.symbol, period, "1d", adjusted=False))
        found = []
        for moment, *_, dividend, split in chart.rows:
            if split or dividend:
                effective = calendar.session_on(instrument, moment.date()).opens
                found += [CorporateAction("split", effective, Decimal(str(split)))] if split else []
                found += [CorporateAction("dividend", effective, from_float(dividend))] if dividend else []
        return [action for action in found if action.effective > since]

    async def sector(self, instrument: Instrument) -> str | None:
        if instrument.symbol in DIRECTORY:
            return DIRECTORY[instrument.symbol].sector
        return (await self._info(instrument)).get("sector") if instrument.kind is AssetKind.STOCK else None

    async def fundamentals(self, instrument: Instrument) -> Fundamentals:
        info = await self._info(instrument)
        if info.get("financialCurrency", instrument.currency) != instrument.currency:
            # Statements in one currency and a price in another: Yahoo does not convert these.
            info = {k: v for k, v in info.items() if k not in ("freeCashflow", "trailingAnnualDividendYield")}
        elif info.get("currency") in _HUNDREDTHS:
            # Pounds of dividend over a price in pence.
            info = {k: v for k, v in info.items() if k != "trailingAnnualDividendYield"}
        figures = tuple(figures_in(info, INFO_FIELDS, self._clock.now().date()))
        if not figures:
            raise NoData(f"Yahoo Finance has no fundamentals for {instrument.symbol}.")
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
        raise NoData(f"There are no option quotes for {underlying.symbol}.")

    async def chain(self, underlying: Instrument, expiry: date) -> Chain:
        raise NoData(f"There are no option quotes for {underlying.symbol}.")

    async def funding(self, perpetual: Instrument, since: datetime) -> Sequence[Funding]:
        raise NoData(f"There is no record of the funding of {perpetual.symbol}.")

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
            chart = client.chart(instrument.symbol, period or _range_for(days), str(interval), adjusted)
            rows = (row for row in chart.rows if min(row[1:5]) > 0)
            return [_bar(instrument, row, interval, _divisor(chart), source) for row in rows]

        return await self._ask(fetch)

    async def _ask(self, call: Callable[["YahooClient"], T]) -> T:
        def blocking() -> T:
            if self._client is None:
                from market.yahoo_client import YahooClient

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


def _range_for(days: int) -> str:
    return next((name for name, covers in _RANGES if days <= covers), "max")


def _divisor(chart: "Chart") -> int:
    return 100 if chart.meta["currency"] in _HUNDREDTHS else 1


def _is_previous_session(instrument: Instrument, day: date, today: date) -> bool:
    if instrument.calendar is None:
        return (today - day).days <= 4
    return not calendar.sessions_between(instrument.calendar, day + timedelta(1), today - timedelta(1))


def _bar(instrument: Instrument, row: tuple[Any, ...], interval: str, divisor: int, source: str) -> Bar:
    open_, high, low, close = (from_float(price) / divisor for price in row[1:5])
    if interval in _MINUTES:
        start = row[0].to_pydatetime().astimezone(UTC)
        end = start + timedelta(minutes=_MINUTES[interval])
    else:
        session = calendar.session_on(instrument, row[0].date())
        start, end = session.opens, session.closes
    volume = None if math.isnan(row[5]) else int(row[5])
    return Bar(start, end, open_, high, low, close, volume, source)
