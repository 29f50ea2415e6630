"""Alpaca as a live market, with another source behind it for what Alpaca lacks or fails to give."""

import html
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import TypeVar

from core.chains import Chain
from core.clock import Clock
from core.errors import NoData, Unavailable
from core.instruments import AssetKind, Instrument
from core.limits import STALE_AFTER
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
from core.sources import LIVE_WITHIN
from market import calendar
from market.alpaca.bars import Bars
from market.alpaca.chains import Chains
from market.alpaca.feeds import CRYPTO, IEX, SIP, SIP_DELAY, Feeds, Get
from market.alpaca.prices import closing_price, in_effect, last_trade, midpoint
from market.bars import hourly, weekly
from market.directory import DIRECTORY
from market.memo import Memo
from market.option_quotes import option_quote

log = logging.getLogger(__name__)

T = TypeVar("T")

_COVERED = (AssetKind.STOCK, AssetKind.FUND, AssetKind.COIN)
_NEWS_SOURCE = "Alpaca, up to 15 min late"
# Alpaca's own hours start on the clock, so its 9:00 bar holds half an hour of pre-market.
_MINUTES = {Timeframe.FIVE_MINUTES: 5, Timeframe.HOUR: 30}
# No longer than this without a bar, counting weekends, or the symbol has left Alpaca.
_LONGEST_SILENCE = timedelta(days=5)
_HEADLINES, _NEWS_AGE = 15, timedelta(days=30)
# Alpaca dates an action by its processing, which can be months after the ex-date or days before it.
_PROCESSED_BEFORE, _PROCESSED_AFTER = timedelta(days=14), timedelta(days=120)
_COULD_BE_A_SPLIT, _SPLIT_CHECK_LIFE = Decimal("0.08"), timedelta(minutes=2)


class AlpacaMarket:
    """Asks only for what the free plan allows. Each figure names the source that gave it."""

    def __init__(self, get: Get, behind: MarketData, clock: Clock) -> None:
        self._feeds, self.behind, self._clock = Feeds(get), behind, clock
        self._memo = Memo(clock, capacity=256)
        self._bars, self._chains = Bars(self._feeds, clock), Chains(self._feeds, clock, self.quote)

    @property
    def source(self) -> str:
        return f"Alpaca and {self.behind.source}"

    async def lookup(self, symbol: str) -> Instrument:
        if option := Option.named(symbol):
            return option.instrument
        return DIRECTORY[symbol].instrument if symbol in DIRECTORY else await self.behind.lookup(symbol)

    async def search(self, name: str) -> Sequence[Listing]:
        return await self.behind.search(name)

    async def sector(self, instrument: Instrument) -> str | None:
        return await self.behind.sector(instrument)

    async def fundamentals(self, instrument: Instrument) -> Fundamentals:
        return await self.behind.fundamentals(instrument)

    async def earnings(self, instrument: Instrument) -> Earnings:
        return await self.behind.earnings(instrument)

    async def expiries(self, underlying: Instrument) -> Sequence[date]:
        return await self._either(
            underlying, lambda: self._chains.expiries(underlying), lambda: self.behind.expiries(underlying)
        )

    async def chain(self, underlying: Instrument, expiry: date) -> Chain:
        ours, failure = await self._attempt(underlying, lambda: self._chains.chain(underlying, expiry))
        if ours is None:
            return await _instead(self.behind.chain(underlying, expiry), failure)
        if not self._is_current(underlying, ours.as_of, within=STALE_AFTER):
            with suppress(Unavailable):
                return max(ours, await self.behind.chain(underlying, expiry), key=lambda each: each.as_of)
        return ours

    async def funding(self, perpetual: Instrument, since: datetime) -> Sequence[Funding]:
        return await self.behind.funding(perpetual, since)

    async def macro(self, series: Series, days: int) -> Sequence[Observation]:
        return await self.behind.macro(series, days)

    async def quote(self, instrument: Instrument) -> Quote:
        """For a stock, always a price of the regular session."""
        if instrument.kind is AssetKind.OPTION:
            try:
                return await option_quote(self, instrument)
            except NoData:
                # Alpaca's chain can lack a leg that the other source has. Both legs then come from there.
                return await self.behind.quote(instrument)
        ours, failure = await self._attempt(instrument, lambda: self._quote(instrument))
        if ours is None or not self._is_current(instrument, ours.as_of):
            try:
                theirs = await _instead(self.behind.quote(instrument), failure)
                if ours is None or theirs.as_of >= ours.as_of:
                    return theirs
            except Unavailable:
                if failure is None:
                    late, _ = await self._attempt(instrument, lambda: self._late_quote(instrument))
                    ours = _newest(ours, late)
                if ours is None:
                    raise
        return await self._across_a_split(instrument, ours)

    async def bars(self, instrument: Instrument, timeframe: Timeframe, days: int) -> Sequence[Bar]:
        async def ours() -> Sequence[Bar] | None:
            now = self._clock.now()
            start = calendar.session_at(instrument.calendar, now - timedelta(days=days)).opens
            bars = await self._bars.since(instrument, _MINUTES.get(timeframe), start, "sip")
            if not bars or now - bars[-1].end > _LONGEST_SILENCE:
                return None
            if timeframe is Timeframe.HOUR:
                return hourly(instrument, bars)
            return weekly(instrument, bars) if timeframe is Timeframe.WEEK else bars

        return await self._either(instrument, ours, lambda: self.behind.bars(instrument, timeframe, days))

    async def path(self, instrument: Instrument, since: datetime) -> Sequence[Bar]:
        ours, failure = await self._attempt(instrument, lambda: self._bars.path(instrument, since))
        if ours is not None and self._is_current(instrument, ours[-1].end if ours else since):
            return ours
        try:
            return await _instead(self.behind.path(instrument, since), failure) or ours or ()
        except Unavailable:
            if not ours:
                raise
            return ours

    async def actions(self, instrument: Instrument, since: datetime) -> Sequence[CorporateAction]:
        """Oldest first, and only those that have taken effect."""
        if instrument.kind is AssetKind.COIN:
            return ()

        async def ours() -> Sequence[CorporateAction]:
            now = self._clock.now()
            first, last = (since - _PROCESSED_BEFORE).date(), (now + _PROCESSED_AFTER).date()
            found = in_effect(instrument, await self._feeds.actions(instrument, first, last), now)
            return sorted((each for each in found if each.effective > since), key=lambda each: each.effective)

        return await self._either(instrument, ours, lambda: self.behind.actions(instrument, since))

    async def news(self, instrument: Instrument) -> Sequence[Headline]:
        async def ours() -> Sequence[Headline] | None:
            return await self.own_news(instrument) or None

        return await self._either(instrument, ours, lambda: self.behind.news(instrument))

    async def own_news(self, instrument: Instrument) -> Sequence[Headline]:
        """With nothing behind it, for merging with other sources."""
        if instrument.kind not in _COVERED:
            return ()
        headlines = [
            Headline(html.unescape(each.headline), each.source.title(), each.created_at, each.url, _NEWS_SOURCE)
            for each in await self._feeds.stories(instrument, self._clock.now() - _NEWS_AGE, _HEADLINES)
            if each.headline.strip()
        ]
        return sorted(headlines, key=lambda each: each.published_at, reverse=True)

    async def _either(
        self, instrument: Instrument, ours: Callable[[], Awaitable[T | None]], theirs: Callable[[], Awaitable[T]]
    ) -> T:
        """`ours` gives None when Alpaca has nothing."""
        answer, failure = await self._attempt(instrument, ours)
        return await _instead(theirs(), failure) if answer is None else answer

    async def _attempt(
        self, instrument: Instrument, ours: Callable[[], Awaitable[T]]
    ) -> tuple[T | None, Unavailable | None]:
        try:
            return await ours() if instrument.is_tradable and instrument.kind in _COVERED else None, None
        except Unavailable as error:
            log.info("%s takes over for %s: %s", self.behind.source, instrument.symbol, error)
            return None, error

    def _is_current(self, instrument: Instrument, moment: datetime, within: timedelta = LIVE_WITHIN) -> bool:
        now = self._clock.now()
        return min(now, calendar.session_at(instrument.calendar, now).closes) - moment <= within

    def _close_is_known(self, instrument: Instrument) -> bool:
        now = self._clock.now()
        return now > calendar.session_at(instrument.calendar, now).closes + SIP_DELAY

    async def _quote(self, instrument: Instrument) -> Quote | None:
        now = self._clock.now()
        if self._close_is_known(instrument):
            return closing_price(instrument, await self._feeds.snapshot(instrument, "delayed_sip"), SIP, now)
        snapshot = await self._feeds.snapshot(instrument, "iex")
        if instrument.kind is not AssetKind.COIN:
            return last_trade(instrument, snapshot, IEX, now)
        traded = last_trade(instrument, snapshot, CRYPTO, now)
        if traded and self._is_current(instrument, traded.as_of):
            return traded
        return _newest(traded, midpoint(instrument, snapshot, CRYPTO, now))

    async def _late_quote(self, instrument: Instrument) -> Quote | None:
        if instrument.kind is AssetKind.COIN or self._close_is_known(instrument):
            return None
        return last_trade(instrument, await self._feeds.snapshot(instrument, "delayed_sip"), SIP, self._clock.now())

    async def _across_a_split(self, instrument: Instrument, quote: Quote) -> Quote:
        """A snapshot's previous close is not adjusted, so a split would read as a crash."""
        if instrument.kind is AssetKind.COIN or quote.change is None or abs(quote.change) < _COULD_BE_A_SPLIT:
            return quote
        since = calendar.session_at(instrument.calendar, quote.as_of).opens - timedelta(seconds=1)
        with suppress(Unavailable):
            key = (instrument.symbol, since)
            actions = await self._memo.get(key, _SPLIT_CHECK_LIFE, lambda: self.actions(instrument, since))
            if all(each.kind != "split" for each in actions):
                return quote
        return replace(quote, previous_close=None)


async def _instead(theirs: Awaitable[T], failure: Unavailable | None) -> T:
    try:
        return await theirs
    except Unavailable as error:
        if failure is None:
            raise
        # Never `NoData`, since Alpaca may well have it.
        raise Unavailable(f"{failure} {error}") from error


def _newest(*quotes: Quote | None) -> Quote | None:
    return max(filter(None, quotes), key=lambda each: each.as_of, default=None)
