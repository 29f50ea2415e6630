"""How long each kind of answer from a live source is kept."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

from core.chains import Chain
from core.clock import Clock, market_day
from core.errors import NoData, Unavailable
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.market import (
    Bar,
    CorporateAction,
    Earnings,
    Fundamentals,
    Funding,
    Headline,
    Listing,
    MarketData,
    Observation,
    Quote,
    Series,
    Timeframe,
)
from core.options import Option
from core.sources import feed_of
from market.derivatives import perpetual_named, subject_of
from market.fred import Fred
from market.memo import Memo
from market.option_quotes import chain_of, has_expired, no_options, quote_in, unexpired
from market.perpetuals import Perpetuals
from market.stored_memo import StoredMemo
from storage.db import Database

_QUOTE_LIFE = timedelta(seconds=10)
_BARS_LIFE = timedelta(minutes=2)
NEWS_LIFE = timedelta(minutes=10)
_EXPIRIES_LIFE = timedelta(minutes=10)
_FRED_LIFE = timedelta(hours=1)
_FUNDAMENTALS_LIFE = timedelta(hours=6)
_EARNINGS_LIFE = timedelta(hours=24)
_IDENTITY_LIFE = timedelta(days=30)


class CachedMarket:
    """A live source, asked as seldom as each kind of answer allows."""

    def __init__(
        self,
        live: MarketData,
        db: Database,
        clock: Clock,
        fred: Fred | None = None,
        perpetuals: Perpetuals | None = None,
    ) -> None:
        self.live, self._clock, self._fred = live, clock, fred
        self._perpetuals = perpetuals or live
        self._small = Memo(clock, capacity=4096)
        self._series = Memo(clock, capacity=64)
        self._chains = Memo(clock, capacity=32)
        self._identities = StoredMemo(db, clock, _IDENTITY_LIFE, outlasts_an_outage=True)
        self._earnings = StoredMemo(db, clock, _EARNINGS_LIFE)
        # Whether `live` gave no answer to the last quote asked of it.
        self.is_failing = False

    @property
    def source(self) -> str:
        return self.live.source

    async def lookup(self, symbol: str) -> Instrument:
        if option := Option.named(symbol):
            return option.instrument
        source = self._perpetuals if perpetual_named(symbol) else self.live
        return await self._identities.get(f"instrument:{symbol}", Instrument, lambda: source.lookup(symbol))

    async def search(self, name: str) -> Sequence[Listing]:
        return await self._small.get(("search", name.casefold()), _FUNDAMENTALS_LIFE, lambda: self.live.search(name))

    async def quote(self, instrument: Instrument) -> Quote:
        key = ("quote", instrument.symbol)
        try:
            if instrument.kind is AssetKind.OPTION:
                # Its chain is what is kept. The quote is noted only for an outage.
                return await self._small.get(key, timedelta(0), lambda: self._option_quote(instrument))
            return await self._small.get(key, _QUOTE_LIFE, lambda: self._live_quote(instrument))
        except Unavailable as error:
            last: Quote | None = self._small.last(key)
            if last is None or isinstance(error, NoData):
                raise
            return replace(last, from_outage=True, source=f"{feed_of(last.source)}, last known price")

    async def bars(self, instrument: Instrument, timeframe: Timeframe, days: int) -> Sequence[Bar]:
        if instrument.kind is AssetKind.OPTION:
            raise NoData(tr("There is no price history for options."))
        key = (instrument.symbol, timeframe, days)
        return await self._series.get(
            key, _BARS_LIFE, lambda: self._prices_of(instrument).bars(instrument, timeframe, days)
        )

    async def path(self, instrument: Instrument, since: datetime) -> Sequence[Bar]:
        if instrument.kind is AssetKind.OPTION:
            return ()
        return await self._series.share(
            (instrument.symbol, since), lambda: self._prices_of(instrument).path(instrument, since)
        )

    async def actions(self, instrument: Instrument, since: datetime) -> Sequence[CorporateAction]:
        if instrument.kind in (AssetKind.OPTION, AssetKind.PERPETUAL):
            return ()
        # Never from memory: a split that is missed for a minute looks like a crash.
        key = ("actions", instrument.symbol, since)
        return await self._small.share(key, lambda: self.live.actions(instrument, since))

    async def sector(self, instrument: Instrument) -> str | None:
        instrument = subject_of(instrument)

        async def fetch() -> str:
            return await self.live.sector(instrument) or ""

        return await self._identities.get(f"sector:{instrument.symbol}", str, fetch) or None

    async def fundamentals(self, instrument: Instrument) -> Fundamentals:
        instrument = subject_of(instrument)
        key = ("fundamentals", instrument.symbol)
        return await self._small.get(key, _FUNDAMENTALS_LIFE, lambda: self.live.fundamentals(instrument))

    async def news(self, instrument: Instrument) -> Sequence[Headline]:
        instrument = subject_of(instrument)
        return await self._small.get(("news", instrument.symbol), NEWS_LIFE, lambda: self.live.news(instrument))

    async def earnings(self, instrument: Instrument) -> Earnings:
        instrument = subject_of(instrument)
        key = f"earnings:{instrument.symbol}"
        found = await self._earnings.get(key, Earnings, lambda: self.live.earnings(instrument))
        today = market_day(self._clock.now())
        return found if found.day and found.day >= today else Earnings(None, source=found.source)

    async def expiries(self, underlying: Instrument) -> Sequence[date]:
        key = ("expiries", underlying.symbol)
        listed = await self._small.get(key, _EXPIRIES_LIFE, lambda: self.live.expiries(underlying))
        return unexpired(underlying, listed, self._clock.now())

    async def chain(self, underlying: Instrument, expiry: date) -> Chain:
        if has_expired(underlying, expiry, self._clock.now()):
            raise no_options(underlying.symbol, expiry)
        key = (underlying.symbol, expiry)
        return await self._chains.get(key, _QUOTE_LIFE, lambda: self.live.chain(underlying, expiry))

    async def funding(self, perpetual: Instrument, since: datetime) -> Sequence[Funding]:
        return await self._perpetuals.funding(perpetual, since)

    async def macro(self, series: Series, days: int) -> Sequence[Observation]:
        """FRED has all four, but a day late, so VIX comes from there only when the prices' source fails."""
        fred = self._fred
        if series is Series.VIX or fred is None:
            try:
                return await self._small.get((series, days), _BARS_LIFE, lambda: self.live.macro(series, days))
            except Unavailable:
                if fred is None:
                    raise
        return await self._small.get((fred.source, series, days), _FRED_LIFE, lambda: fred.macro(series, days))

    def _prices_of(self, instrument: Instrument) -> MarketData | Perpetuals:
        return self._perpetuals if instrument.kind is AssetKind.PERPETUAL else self.live

    async def _live_quote(self, instrument: Instrument) -> Quote:
        if (source := self._prices_of(instrument)) is not self.live:
            return await source.quote(instrument)
        try:
            quote = await source.quote(instrument)
        except Unavailable as error:
            self.is_failing = not isinstance(error, NoData)
            raise
        self.is_failing = False
        return quote

    async def _option_quote(self, instrument: Instrument) -> Quote:
        option = Option.of(instrument)
        chain = await chain_of(self, option)
        try:
            return quote_in(chain, option)
        except NoData:
            # A source with another behind it may have the missing leg there.
            return await self._small.get(("legs", instrument.symbol), _QUOTE_LIFE, lambda: self.live.quote(instrument))
