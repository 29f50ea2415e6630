"""Option chains from Alpaca: quotes from its snapshots, and expiries and open interest from its list of contracts."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from statistics import median_low

from core.chains import Chain, ContractQuote
from core.clock import Clock
from core.errors import Unavailable
from core.instruments import AssetKind, Instrument
from core.limits import STALE_AFTER
from core.market import Quote, Session
from core.options import Contract
from core.sources import with_delay
from market import calendar
from market.alpaca.feeds import Feeds, Quoted
from market.alpaca.prices import close_before
from market.bars import local_day
from market.memo import Memo

# Alpaca derives the free plan's quotes from the exchanges', and alters them.
_FEED = "Alpaca indicative (not exchange quotes)"
_FURTHEST = timedelta(days=3 * 366)
# Contracts are listed, and open interest counted, overnight.
_LIST_LIFE = timedelta(hours=1)


class Chains:
    """Gives None where Alpaca has nothing, and raises `Unavailable`."""

    def __init__(self, feeds: Feeds, clock: Clock, quote: Callable[[Instrument], Awaitable[Quote]]) -> None:
        self._feeds, self._clock, self._quote = feeds, clock, quote
        self._memo = Memo(clock, capacity=256)

    async def expiries(self, underlying: Instrument) -> list[date] | None:
        if underlying.kind is AssetKind.COIN:
            return None
        now = self._clock.now()
        session = calendar.session_at(underlying.calendar, now)
        first = session.day + timedelta(days=not session.is_open(now))

        async def fetch() -> set[date]:
            # Every expiry has calls, and they are half of a long list.
            calls = await self._feeds.contracts(underlying, first, first + _FURTHEST, type="call")
            return {each.expiration_date for each in calls if each.tradable}

        return sorted(await self._memo.get((underlying.symbol, "from", first), _LIST_LIFE, fetch)) or None

    async def chain(self, underlying: Instrument, expiry: date) -> Chain | None:
        if underlying.kind is AssetKind.COIN:
            return None
        snapshots = await self._feeds.chain(underlying, expiry)
        times = [each.book.at for each in snapshots.values() if each.book and each.book.bid > 0]
        if not times:
            return None
        stock, interest = await asyncio.gather(self._quote(underlying), self._open_interest(underlying, expiry))
        since = max(times) - STALE_AFTER
        # The typical quote's time, so that one busy contract cannot make a still chain look live.
        as_of, now = min(stock.as_of, median_low(each for each in times if each >= since)), self._clock.now()
        quotes = tuple(_quotes(underlying, snapshots, interest, since, max(times)))
        source = with_delay(_FEED, as_of, calendar.session_at(underlying.calendar, now), now)
        return Chain(underlying.symbol, expiry, stock.price, quotes, as_of, source)

    async def _open_interest(self, underlying: Instrument, expiry: date) -> Mapping[str, int | None]:
        async def fetch() -> Mapping[str, int | None]:
            return {each.symbol: each.open_interest for each in await self._feeds.contracts(underlying, expiry, expiry)}

        try:
            return await self._memo.get((underlying.symbol, expiry), _LIST_LIFE, fetch)
        except Unavailable:
            # An exit needs the quotes, and can do without this.
            return {}


def _quotes(
    underlying: Instrument,
    snapshots: Mapping[str, Quoted],
    interest: Mapping[str, int | None],
    since: datetime,
    newest: datetime,
) -> Iterator[ContractQuote]:
    """Leaves out a quote from before `since`, unless it has no bid: a worthless contract's can stand all session."""
    session = calendar.session_at(underlying.calendar, newest)
    for symbol, each in sorted(snapshots.items()):
        contract, book = Contract.from_occ(symbol), each.book
        if contract and book and book.at >= (since if book.bid > 0 else session.opens):
            yield ContractQuote(
                replace(contract, underlying=underlying.symbol),
                book.bid,
                book.ask,
                _volume(underlying, each, session),
                interest.get(symbol),
                close_before(underlying, each, newest),
            )


def _volume(underlying: Instrument, snapshot: Quoted, session: Session) -> int | None:
    """The daily bar is that of the last day with a trade, so an older one means that there has been none."""
    if snapshot.day is None or snapshot.day.volume is None:
        return None
    return int(snapshot.day.volume) if local_day(underlying, snapshot.day.start) == session.day else 0
