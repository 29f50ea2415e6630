"""What SPY returned, with its dividends, since a book and an idea are given theirs."""

import asyncio
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal

from core.clock import NEW_YORK, market_day
from core.instruments import US_CALENDAR, Instrument
from core.limits import STALE_AFTER
from core.market import Bar, CorporateAction, MarketData, Timeframe
from core.money import ONE, ZERO
from market import calendar
from market.directory import SPY
from trading.snapshots import known

# Longer than any run of days without a session.
_MARGIN = timedelta(days=6)


class Benchmark:
    """For one look at one moment. What cannot be had is absent or None."""

    def __init__(self, market: MarketData, now: datetime) -> None:
        self._market, self._now = market, now
        self._paths: dict[date, tuple[Sequence[Bar], Sequence[CorporateAction]] | None] = {}

    async def by_day(self, first: date) -> dict[date, Decimal]:
        """An index at each close from `first`, and at the present price for the latest session."""
        now, since = self._now, datetime.combine(first, datetime.min.time(), NEW_YORK)

        async def history(spy: Instrument) -> tuple[Sequence[Bar], Sequence[CorporateAction]]:
            bars = await self._market.bars(spy, Timeframe.DAY, (now - since + _MARGIN).days)
            return bars, await self._market.actions(spy, since)

        found, quotes = await asyncio.gather(known(history, [SPY]), known(self._market.quote, [SPY]))
        bars, actions = found.get(SPY.symbol, ((), ()))
        closes = {market_day(each.start): each.close for each in bars if each.end <= now}
        session, quote = calendar.session_at(US_CALENDAR, now), quotes.get(SPY.symbol)
        if quote and not quote.is_stale(session, now):
            closes[session.day] = quote.price
        dividends = sorted((market_day(each.effective), each.value) for each in actions if each.kind == "dividend")
        index, shares = {}, ONE
        for day, close in sorted(closes.items()):
            while dividends and dividends[0][0] <= day:
                shares *= 1 + dividends.pop(0)[1] / close
            index[day] = shares * close
        return index

    async def between(self, start: datetime, end: datetime) -> Decimal | None:
        """From the open of the bar that holds `start` to the close of the one that holds `end`."""
        since = calendar.session_at(US_CALENDAR, start).opens

        async def lived(spy: Instrument) -> tuple[Sequence[Bar], Sequence[CorporateAction]]:
            bars = [each for each in await self._market.path(spy, since) if each.end <= self._now]
            return bars, await self._market.actions(spy, since)

        if since.date() not in self._paths:
            self._paths[since.date()] = (await known(lived, [SPY])).get(SPY.symbol)
        bars, actions = self._paths[since.date()] or ((), ())
        first = next((each for each in reversed(bars) if each.start <= start), None)
        last = next((each for each in reversed(bars) if each.start < end or each.end == end), None)
        if first is None or last is None or not (_reaches(first, start) and _reaches(last, end)):
            return None
        paid = sum((each.value for each in actions if each.kind == "dividend" and start < each.effective <= end), ZERO)
        return (last.close + paid) / (first.open if start < first.end else first.close) - 1


def _reaches(bar: Bar, moment: datetime) -> bool:
    """Whether it holds the price of that moment, which for a coin may be one when New York is closed."""
    return min(moment, calendar.session_at(US_CALENDAR, moment).closes) - bar.end <= STALE_AFTER
