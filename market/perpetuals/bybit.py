"""Bybit's public data on its USDT perpetuals."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, RootModel, ValidationError

from core.clock import Clock
from core.language import tr, tr_later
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

Shape = TypeVar("Shape", bound=BaseModel)

_INTERVALS = {MINUTE: "1", FIVE_MINUTES: "5", HOUR: "60", DAY: "D"}
_CANDLES_A_PAGE, _RATES_A_PAGE = 1000, 200
_BAD_PARAMETER, _TOO_MANY_REQUESTS = 10001, 10006
_FORBIDDEN = 403

# Bybit writes an empty string for a figure that it does not have.
_Figure = Annotated[Decimal | None, BeforeValidator(lambda value: value or None)]
# Its start, open, high, low and close, then its volume in coins and in dollars.
_Candle = RootModel[tuple[int, Price, Price, Price, Price, Decimal, Decimal]]


class _Result(BaseModel):
    items: list[object] | None = Field(None, alias="list")


class _Envelope(BaseModel):
    code: int = Field(alias="retCode")
    message: str = Field("", alias="retMsg")
    result: _Result | None = None


class _Contract(BaseModel):
    status: str
    funding_minutes: int = Field(alias="fundingInterval", ge=60)


class _Ticker(BaseModel):
    price: _Figure = Field(alias="lastPrice")
    rate: _Figure = Field(None, alias="fundingRate")


class _Rate(BaseModel):
    time: int = Field(alias="fundingRateTimestamp")
    rate: Decimal = Field(alias="fundingRate")


class Bybit:
    def __init__(self, base_url: str, clock: Clock, is_test: bool) -> None:
        self.source = "Bybit testnet" if is_test else "Bybit"
        self._url, self._clock = f"{base_url.rstrip('/')}/v5/market/", clock
        self._memo = Memo(clock, capacity=256)

    async def ticker(self, base: str) -> Ticker:
        hours, found = await self._funding_hours(base), await self._ask("tickers", base, _Ticker)
        if not found or not (price := found[0].price) or price < 0:
            raise no_price(self.source, base)
        rate = found[0].rate
        return Ticker(price, None if rate is None else FundingRate(rate, hours), self._clock.now())

    async def candles(self, base: str, length: timedelta, start: datetime, end: datetime) -> Sequence[Bar]:
        query = {"interval": _INTERVALS[length], "limit": _CANDLES_A_PAGE}
        period = {"start": start, "end": end}
        found = await self._pages("kline", base, _Candle, lambda each: each.root[0], period, query)
        return [
            Bar(minute_of(stamp), minute_of(stamp) + length, open_, high, low, close, int(dollars), self.source)
            for stamp, open_, high, low, close, _, dollars in (each.root for each in found)
        ]

    async def rates(self, base: str, start: datetime, end: datetime) -> Sequence[Settled]:
        hours, period = await self._funding_hours(base), {"startTime": start, "endTime": end}
        query = {"limit": _RATES_A_PAGE}
        found = await self._pages("funding/history", base, _Rate, lambda each: each.time, period, query)
        return [Settled(minute_of(each.time), each.rate, hours) for each in found]

    async def _funding_hours(self, base: str) -> int:
        """Each contract has its own, which Bybit shortens in a wild market."""
        found = await self._memo.get(base, HOUR, lambda: self._ask("instruments-info", base, _Contract))
        if not found or found[0].status != "Trading":
            raise not_listed(self.source, base)
        return found[0].funding_minutes // 60

    async def _pages(
        self,
        path: str,
        base: str,
        shape: type[Shape],
        stamp: Callable[[Shape], int],
        period: dict[str, datetime],
        query: Mapping[str, object],
    ) -> list[Shape]:
        """Oldest first. A page has the newest of the period, so the period's end moves back."""
        (start, first), (end, last) = ((name, milliseconds(moment)) for name, moment in period.items())
        found: list[Shape] = []
        while first <= last:
            page = await self._ask(path, base, shape, **query, **{start: first, end: last})
            page = [each for each in page if stamp(each) <= last]
            found += page
            if len(page) != query["limit"]:
                break
            last = min(map(stamp, page)) - 1
        return sorted(found, key=stamp)

    async def _ask(self, path: str, base: str, shape: type[Shape], /, **more: object) -> list[Shape]:
        query = {"category": "linear", "symbol": f"{base}USDT", **more}
        reply = await web.get(self.source, self._url + path, {name: str(value) for name, value in query.items()})
        if reply.status == _FORBIDDEN:
            raise web.Failed(
                self.source, tr_later("access refused"), tr("It does not serve some countries, the US among them.")
            )
        envelope = reply.read(_Envelope)
        if envelope.code == _BAD_PARAMETER and "symbol" in envelope.message.lower():
            raise not_listed(self.source, base)
        if envelope.code == _TOO_MANY_REQUESTS:
            raise web.LimitReached(self.source)
        if envelope.code:
            raise web.Failed(self.source, tr("error {code}", code=envelope.code))
        if envelope.result is None or envelope.result.items is None:
            raise reply.unreadable()
        try:
            # Not one may be left out: it could be the bar that reached a stop, or a payment.
            return [shape.model_validate(each) for each in envelope.result.items]
        except ValidationError:
            raise reply.unreadable() from None
