"""Live perpetuals, from the public data of one venue. No key is needed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Protocol

from pydantic import Field

from core.clock import Clock
from core.errors import NoData, Unavailable, UnknownSymbol
from core.instruments import Instrument
from core.language import tr
from core.market import Bar, Funding, FundingRate, Quote, Timeframe
from market import calendar
from market.bars import weekly
from market.derivatives import base_of, perpetual_named
from market.directory import DIRECTORY
from market.funding import Settled, payments
from market.memo import Memo

MINUTE, FIVE_MINUTES, HOUR, DAY = timedelta(minutes=1), timedelta(minutes=5), timedelta(hours=1), timedelta(days=1)
_LENGTHS = {Timeframe.FIVE_MINUTES: FIVE_MINUTES, Timeframe.HOUR: HOUR, Timeframe.DAY: DAY, Timeframe.WEEK: DAY}
# Hyperliquid keeps only the last 5,000 of each length.
_MOST_BARS = 4900
_EPOCH, _MILLISECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(milliseconds=1)
# In a venue's reply.
Price = Annotated[Decimal, Field(gt=0)]


@dataclass(frozen=True)
class Ticker:
    price: Decimal
    # For the payment to come.
    funding: FundingRate | None
    as_of: datetime


class Venue(Protocol):
    """`base` is a coin such as BTC. Raises `NoData` for one that is not listed, and `Unavailable` in an outage."""

    @property
    def source(self) -> str: ...

    async def ticker(self, base: str) -> Ticker: ...

    async def candles(self, base: str, length: timedelta, start: datetime, end: datetime) -> Sequence[Bar]:
        """Oldest first, the last still in progress. Volume is in dollars, as a coin's is."""

    async def rates(self, base: str, start: datetime, end: datetime) -> Sequence[Settled]:
        """Oldest first."""


class Perpetuals:
    def __init__(self, venue: Venue, clock: Clock) -> None:
        self._venue, self._clock = venue, clock
        self._memo = Memo(clock, capacity=256)

    async def lookup(self, symbol: str) -> Instrument:
        if (perpetual := perpetual_named(symbol)) is None:
            raise UnknownSymbol(symbol)
        if symbol not in DIRECTORY:
            try:
                await self._venue.ticker(base_of(perpetual))
            except NoData:
                raise UnknownSymbol(symbol) from None
        return perpetual

    async def quote(self, perpetual: Instrument) -> Quote:
        ticker, close = await self._venue.ticker(base_of(perpetual)), None
        midnight = calendar.session_at(perpetual.calendar, ticker.as_of).opens
        # Exits depend on the price, and can do without the day's change.
        with suppress(Unavailable):
            close = await self._memo.get((perpetual, midnight), DAY, lambda: self._close_at(perpetual, midnight))
        return Quote(ticker.price, close, ticker.as_of, f"{self._venue.source}, live", funding=ticker.funding)

    async def bars(self, perpetual: Instrument, timeframe: Timeframe, days: int) -> Sequence[Bar]:
        length = _LENGTHS[timeframe]
        start = self._clock.now() - min(days * DAY + length, _MOST_BARS * length)
        if not (bars := await self._candles(perpetual, length, start)):
            raise NoData(
                tr(
                    "{source} has no {timeframe} bars of {symbol} for that period.",
                    source=self._venue.source,
                    timeframe=timeframe,
                    symbol=perpetual.symbol,
                )
            )
        return weekly(perpetual, bars) if timeframe is Timeframe.WEEK else bars

    async def path(self, perpetual: Instrument, since: datetime) -> Sequence[Bar]:
        bars = await self._finest(perpetual, since, MINUTE, FIVE_MINUTES, HOUR)
        # A bar that began before the order may have made its high or low before it too.
        return [bar for bar in bars if bar.start >= since]

    async def funding(self, perpetual: Instrument, since: datetime) -> Sequence[Funding]:
        now = self._clock.now()
        # The payment before tells "none has fallen due" from "none is on record".
        start = min(since, now - DAY)
        key = (perpetual, "rates", since)
        rates = await self._memo.get(key, MINUTE, lambda: self._venue.rates(base_of(perpetual), start, now))
        return await payments(perpetual, rates, since, now, lambda first: self._finest(perpetual, first, HOUR))

    async def _close_at(self, perpetual: Instrument, midnight: datetime) -> Decimal | None:
        bars = await self._candles(perpetual, DAY, midnight - DAY)
        return next((bar.close for bar in bars if bar.end == midnight), None)

    async def _finest(self, perpetual: Instrument, start: datetime, *lengths: timedelta) -> Sequence[Bar]:
        length = next((each for each in lengths if self._clock.now() - start <= _MOST_BARS * each), DAY)
        return await self._candles(perpetual, length, start)

    async def _candles(self, perpetual: Instrument, length: timedelta, start: datetime) -> Sequence[Bar]:
        now = self._clock.now()
        return await self._venue.candles(base_of(perpetual), length, start, now) if start <= now else ()


def milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def minute_of(stamp: int) -> datetime:
    """From milliseconds. Venues stamp a payment a little after its hour."""
    return _EPOCH + MINUTE * (stamp // 60_000)


def not_listed(source: str, base: str) -> NoData:
    return NoData(tr("{source} has no perpetual on {base}.", source=source, base=base))


def no_price(source: str, base: str) -> NoData:
    return NoData(tr("{source} has no price for its perpetual on {base}.", source=source, base=base))
