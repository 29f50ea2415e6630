"""Hyperliquid's public data. Every question is a POST to one address."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from pydantic import BaseModel, Field, RootModel

from core.clock import Clock
from core.market import Bar, FundingRate
from market import web
from market.funding import Settled
from market.memo import Memo
from market.perpetuals import (
    DAY,
    FIVE_MINUTES,
    HOUR,
    MINUTE,
    Price,
    Ticker,
    milliseconds,
    minute_of,
    no_price,
    not_listed,
)

_INTERVALS = {MINUTE: "1m", FIVE_MINUTES: "5m", HOUR: "1h", DAY: "1d"}
_FUNDING_HOURS = 1
_RATES_A_PAGE = 500
# One reply has every coin, and an address may ask about sixty times a minute.
_BOARD_LIFE = timedelta(seconds=5)


class _Coin(BaseModel):
    name: str
    delisted: bool = Field(False, alias="isDelisted")


class _Coins(BaseModel):
    universe: list[_Coin]


class _State(BaseModel):
    # None while one side of the book is empty.
    mid: Decimal | None = Field(None, alias="midPx")
    mark: Decimal | None = Field(alias="markPx")
    funding: Decimal | None = None


class _Candle(BaseModel):
    start: int = Field(alias="t")
    open: Price = Field(alias="o")
    high: Price = Field(alias="h")
    low: Price = Field(alias="l")
    close: Price = Field(alias="c")
    coins: Decimal = Field(alias="v")


class _Rate(BaseModel):
    time: int
    rate: Decimal = Field(alias="fundingRate")


_Board = dict[str, tuple[str, _State]]


class Hyperliquid:
    source = "Hyperliquid"

    def __init__(self, base_url: str, clock: Clock) -> None:
        self._url, self._clock = f"{base_url.rstrip('/')}/info", clock
        self._memo = Memo(clock, capacity=1)

    async def ticker(self, base: str) -> Ticker:
        _, state, as_of = await self._listed(base, _BOARD_LIFE)
        if not (price := state.mid or state.mark) or price < 0:
            raise no_price(self.source, base)
        return Ticker(price, None if state.funding is None else FundingRate(state.funding, _FUNDING_HOURS), as_of)

    async def candles(self, base: str, length: timedelta, start: datetime, end: datetime) -> Sequence[Bar]:
        name, *_ = await self._listed(base, HOUR)
        period = {"startTime": milliseconds(start), "endTime": milliseconds(end)}
        reply = await self._ask(type="candleSnapshot", req={"coin": name, "interval": _INTERVALS[length], **period})
        return [self._bar(each, length) for each in reply.read(RootModel[list[_Candle]]).root]

    async def rates(self, base: str, start: datetime, end: datetime) -> Sequence[Settled]:
        name, *_ = await self._listed(base, HOUR)
        found, first = list[Settled](), milliseconds(start)
        while first <= milliseconds(end):
            reply = await self._ask(type="fundingHistory", coin=name, startTime=first, endTime=milliseconds(end))
            page = [each for each in reply.read(RootModel[list[_Rate]]).root if each.time >= first]
            found += [Settled(minute_of(each.time), each.rate, _FUNDING_HOURS) for each in page]
            if len(page) < _RATES_A_PAGE:
                break
            first = page[-1].time + 1
        return found

    async def _listed(self, base: str, life: timedelta) -> tuple[str, _State, datetime]:
        """Its own name there, which can have a small letter, as kPEPE does. Any other gets a server error."""
        board, as_of = await self._memo.get("board", life, self._board)
        if base not in board:
            raise not_listed(self.source, base)
        return *board[base], as_of

    async def _board(self) -> tuple[_Board, datetime]:
        reply = await self._ask(type="metaAndAssetCtxs")
        coins, states = reply.read(RootModel[tuple[_Coins, list[_State]]]).root
        # The two lists are matched by position alone.
        if not states or len(coins.universe) != len(states):
            raise reply.unreadable()
        pairs = zip(coins.universe, states, strict=True)
        return {coin.name.upper(): (coin.name, state) for coin, state in pairs if not coin.delisted}, self._clock.now()

    def _bar(self, candle: _Candle, length: timedelta) -> Bar:
        start, prices = minute_of(candle.start), (candle.open, candle.high, candle.low, candle.close)
        return Bar(start, start + length, *prices, int(candle.coins * candle.close), self.source)

    async def _ask(self, **question: object) -> web.Reply:
        return await web.post(self.source, self._url, question)
