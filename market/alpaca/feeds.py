"""Alpaca's market data API: its spellings, defaults and paging, with each reply checked."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, RootModel, ValidationError

from core.errors import Unavailable
from core.instruments import AssetKind, Instrument
from core.language import tr, tr_later

Get = Callable[[str, Mapping[str, Any]], Awaitable[Any]]

IEX, SIP, CRYPTO = "Alpaca IEX", "Alpaca SIP", "Alpaca crypto"
SIP_DELAY = timedelta(minutes=15)

_COINS = "/v1beta3/crypto/us"
_UNREADABLE = tr_later("Alpaca sent data that I cannot read. Try again in a minute.")


class Trade(BaseModel):
    at: AwareDatetime = Field(alias="t")
    price: Decimal = Field(alias="p")
    conditions: list[str] | None = Field(None, alias="c")
    update: str | None = Field(None, alias="u")


class BidAndAsk(BaseModel):
    at: AwareDatetime = Field(alias="t")
    bid: Decimal = Field(alias="bp")
    ask: Decimal = Field(alias="ap")


class Candle(BaseModel):
    start: AwareDatetime = Field(alias="t")
    open: Decimal = Field(alias="o")
    high: Decimal = Field(alias="h")
    low: Decimal = Field(alias="l")
    close: Decimal = Field(alias="c")
    volume: Decimal | None = Field(None, alias="v")


class Quoted(BaseModel):
    """All that is read of an option's snapshot."""

    book: BidAndAsk | None = Field(None, alias="latestQuote")
    day: Candle | None = Field(None, alias="dailyBar")
    day_before: Candle | None = Field(None, alias="prevDailyBar")


class Snapshot(Quoted):
    trade: Trade | None = Field(None, alias="latestTrade")


class Listed(BaseModel):
    symbol: str
    expiration_date: date
    tradable: bool
    open_interest: int | None = None


class Story(BaseModel):
    headline: str
    source: str
    created_at: AwareDatetime
    url: str | None = None


class Action(BaseModel):
    """An announcement that Alpaca has not finished recording can lack any of these."""

    ex_date: date | None = None
    rate: Decimal | None = None
    new_rate: Decimal | None = None
    old_rate: Decimal | None = None


class _Snapshots(RootModel[dict[str, Snapshot | None]]):
    pass


class _CoinSnapshots(BaseModel):
    snapshots: dict[str, Snapshot | None]


class _Page(BaseModel):
    next_page_token: str | None = None


class _Candles(_Page):
    bars: dict[str, list[Candle]] | None


class _Stories(_Page):
    news: list[Story]


class _Actions(_Page):
    corporate_actions: dict[str, list[Action]]


class _Contracts(_Page):
    option_contracts: list[Listed] | None


class _Chain(_Page):
    snapshots: dict[str, Quoted | None] | None


Reply = TypeVar("Reply", bound=BaseModel)
Paged = TypeVar("Paged", bound=_Page)


class Feeds:
    """Raises `Unavailable`. What Alpaca has nothing for comes back empty."""

    def __init__(self, get: Get) -> None:
        self._get = get

    async def snapshot(self, instrument: Instrument, feed: Literal["iex", "delayed_sip"]) -> Snapshot:
        """Coins have one feed. A stock's is always named, because a reply does not say where it came from."""
        symbol = instrument.exchange_symbol
        if instrument.kind is AssetKind.COIN:
            found = (await self._read(_CoinSnapshots, f"{_COINS}/snapshots", {"symbols": symbol})).snapshots
        else:
            found = (await self._read(_Snapshots, "/v2/stocks/snapshots", {"symbols": symbol, "feed": feed})).root
        return found.get(symbol) or Snapshot.model_validate({})

    async def candles(
        self, instrument: Instrument, minutes: int | None, start: datetime, feed: Literal["sip", "iex"]
    ) -> list[Candle]:
        """Daily if `minutes` is None. Oldest first, adjusted for splits, extended hours included."""
        symbol, path = instrument.exchange_symbol, f"{_COINS}/bars"
        timeframe = "1Day" if minutes is None else f"{minutes}Min"
        # With no `end` Alpaca stops where the plan does. An `end` a second too late is refused.
        query = {"symbols": symbol, "timeframe": timeframe, "start": _stamp(start), "limit": 10_000}
        if instrument.kind is not AssetKind.COIN:
            path, query = "/v2/stocks/bars", query | {"feed": feed, "adjustment": "split"}
        return [each async for page in self._pages(_Candles, path, query) for each in (page.bars or {}).get(symbol, ())]

    async def stories(self, instrument: Instrument, start: datetime, count: int) -> list[Story]:
        """The most recently updated."""
        # News alone spells a coin without its slash.
        query = {"symbols": instrument.exchange_symbol.replace("/", ""), "start": _stamp(start), "limit": count}
        found: list[Story] = []
        async for page in self._pages(_Stories, "/v1beta1/news", query):
            found += page.news
            if len(found) >= count:
                break
        return found

    async def actions(self, instrument: Instrument, first: date, last: date) -> list[Action]:
        """Splits and cash dividends, by the day on which Alpaca processes them."""
        query = {
            "symbols": instrument.exchange_symbol,
            "types": "forward_split,reverse_split,cash_dividend",
            "start": str(first),
            "end": str(last),
            # By default a split stays hidden for want of a CUSIP.
            "data_quality": "all",
            "limit": 1000,
        }
        pages = self._pages(_Actions, "/v1/corporate-actions", query)
        return [each async for page in pages for group in page.corporate_actions.values() for each in group]

    async def contracts(self, underlying: Instrument, first: date, last: date, **filters: str) -> list[Listed]:
        """The standard ones. Without both dates, Alpaca stops at the coming weekend."""
        days = {"expiration_date_gte": str(first), "expiration_date_lte": str(last)}
        query = {"underlying_symbols": underlying.exchange_symbol, "root_symbol": _root(underlying), "limit": 10_000}
        pages = self._pages(_Contracts, "/v2/options/contracts", query | days | filters)
        return [each async for page in pages for each in page.option_contracts or ()]

    async def chain(self, underlying: Instrument, expiry: date) -> dict[str, Quoted]:
        """By OCC symbol, from the free plan's feed."""
        query = {"feed": "indicative", "expiration_date": str(expiry), "root_symbol": _root(underlying), "limit": 1000}
        pages = self._pages(_Chain, f"/v1beta1/options/snapshots/{underlying.exchange_symbol}", query)
        return {symbol: each async for page in pages for symbol, each in (page.snapshots or {}).items() if each}

    async def _pages(self, kind: type[Paged], path: str, query: Mapping[str, Any]) -> AsyncIterator[Paged]:
        """A short page is not the last; only a null token is."""
        seen: set[str] = set()
        while True:
            page = await self._read(kind, path, query)
            yield page
            if not (token := page.next_page_token):
                return
            if token in seen:
                raise Unavailable(tr(_UNREADABLE))
            seen.add(token)
            query = {**query, "page_token": token}

    async def _read(self, kind: type[Reply], path: str, query: Mapping[str, Any]) -> Reply:
        try:
            return await asyncio.to_thread(kind.model_validate, await self._get(path, query))
        except ValidationError as error:
            raise Unavailable(tr(_UNREADABLE)) from error


def _root(underlying: Instrument) -> str:
    return underlying.symbol.replace("-", "")


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
