"""From a perpetual's funding rates and its prices to the payments that have fallen due."""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from core.clock import market_time
from core.errors import NoData
from core.instruments import Instrument
from core.language import tr
from core.market import Bar, Funding, FundingRate

# A venue lists a payment a little after it falls due.
LISTED_WITHIN = timedelta(minutes=5)
_OLDEST_PRICE = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Settled:
    """The rate for the so many hours up to `at`."""

    at: datetime
    rate: Decimal
    hours: int

    @property
    def period(self) -> timedelta:
        return timedelta(hours=self.hours)


def latest_rate(rates: Sequence[Settled], now: datetime) -> FundingRate | None:
    """None once the next one is overdue."""
    count = _count_through(rates, now)
    last = rates[count - 1] if count else None
    return FundingRate(last.rate, last.hours) if last and now - last.at < last.period + LISTED_WITHIN else None


async def payments(
    perpetual: Instrument,
    rates: Sequence[Settled],
    since: datetime,
    now: datetime,
    bars_from: Callable[[datetime], Awaitable[Sequence[Bar]]],
) -> list[Funding]:
    """Those on record, or `NoData` while one has no price. An empty list means that none fell due."""
    due = rates[_count_through(rates, since) : _count_through(rates, now)]
    bars = await bars_from(due[0].at - _OLDEST_PRICE) if due else ()
    found = [Funding(each.at, each.rate, price) for each in due if (price := _price_at(bars, each.at))]
    if len(found) < len(due) or not (due or latest_rate(rates, now)):
        raise NoData(
            tr(
                "There is no record of the funding of {symbol} since {time}.",
                symbol=perpetual.symbol,
                time=market_time(since),
            )
        )
    return found


def _count_through(rates: Sequence[Settled], moment: datetime) -> int:
    return bisect_right(rates, moment, key=lambda each: each.at)


def _price_at(bars: Sequence[Bar], moment: datetime) -> Decimal | None:
    """The last that was known by then: within a bar, its open. In a long gap, the first that came after."""
    count = bisect_right(bars, moment, key=lambda bar: bar.start)
    if not count or moment - bars[count - 1].end >= _OLDEST_PRICE:
        return bars[count].open if count < len(bars) else None
    return bars[count - 1].open if moment < bars[count - 1].end else bars[count - 1].close
