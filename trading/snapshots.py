"""Reads a book and its prices into a snapshot, through the read-only side of its broker."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import timedelta
from typing import TypeVar

from core.clock import Clock
from core.errors import BadInput, Unavailable, UnknownSymbol
from core.instruments import Instrument
from core.market import MarketData
from core.orders import Account, OrderStatus, Side
from core.people import Book
from core.requests import Action
from core.snapshot import Commitment, Snapshot
from market import calendar, symbols
from storage import orders, people, proposals, watchlists
from storage.db import Database
from trading.daily_loss import latch_daily_loss

T = TypeVar("T")

_PATIENCE_SECONDS = 8
_AT_ONCE = 6
# Longer than any run of days without a session.
_LONG_WEEKEND = timedelta(days=5)


class Snapshots:
    def __init__(self, db: Database, market: MarketData, clock: Clock, accounts: Mapping[int, Account]) -> None:
        self._db, self._market, self._clock, self._accounts = db, market, clock, accounts

    async def take(
        self, book_id: int, subject: Instrument | None = None, whole_book: bool = True, without: int | None = None
    ) -> Snapshot:
        """Prices `subject` and, with `whole_book`, every holding. `without` is a proposal under review."""
        sql, account = self._db.reader, self._accounts.get(book_id)
        if account is None:
            raise BadInput("That book has been reset or closed, so nothing was sent.")
        # An order moves from approved to recorded to open to held. Reading in that order can count it
        # twice while it moves, and cannot miss it.
        committed = await proposals.committed(sql, book_id)
        recorded = [t.order for t in await orders.still_open(sql, book_id) if t.order.status is OrderStatus.RECORDED]
        open_orders = {order.client_id: order for order in (*recorded, *await account.open_orders())}
        positions = {each.instrument.symbol: each for each in await account.positions()}
        balance = await account.balance()

        now = self._clock.now()
        fills = [
            tracked.order
            for tracked in await orders.filled_since(sql, book_id, now - _LONG_WEEKEND)
            if tracked.order.fill
            and tracked.order.fill.at >= calendar.session_at(tracked.order.instrument.calendar, now).opens
        ]
        buys = [order for order in open_orders.values() if order.side is Side.BUY]
        entries = [each.plan for each in committed if each.plan.action is Action.BUY and each.id != without]
        involved = {symbol: position.instrument for symbol, position in positions.items()}
        involved |= {order.symbol: order.instrument for order in (*fills, *buys)}
        involved |= {plan.symbol: plan.instrument for plan in entries}
        focus = {subject.symbol: subject} if subject else {}
        involved = focus | involved
        wanted = (involved if whole_book else focus).values()
        quotes, sectors = await asyncio.gather(known(self._market.quote, wanted), known(self._market.sector, wanted))

        commitments = [Commitment(plan.instrument, plan.worst_cost) for plan in entries]
        for order in buys:
            # A market order placed elsewhere has no price of its own.
            price = order.price or (await self._market.quote(order.instrument)).price
            commitments.append(Commitment(order.instrument, order.unfilled * price))
        book = await people.book(sql, book_id)
        snapshot = Snapshot(
            now=now,
            book=book,
            halted=(await people.get(sql, book.person_id)).halted,
            capabilities=account.capabilities,
            balance=balance,
            positions=positions,
            orders=tuple(open_orders.values()),
            commitments=tuple(commitments),
            session_fills=tuple(fills),
            quotes=quotes,
            sessions={symbol: calendar.session_at(each.calendar, now) for symbol, each in involved.items()},
            sectors=sectors,
            no_stop=await people.no_stop_symbols(sql, book_id),
        )
        if whole_book:
            await latch_daily_loss(self._db, snapshot)
        return snapshot

    async def familiar(self, book: Book) -> list[Instrument]:
        """What the person holds or watches."""
        held = [each.instrument for each in await self._accounts[book.id].positions()]
        return list(dict.fromkeys([*held, *await watchlists.of(self._db.reader, book.person_id)]))

    async def resolve(self, book: Book, typed: str) -> Instrument:
        return await symbols.resolve(self._market, typed, await self.familiar(book))


async def known(ask: Callable[[Instrument], Awaitable[T | None]], instruments: Iterable[Instrument]) -> dict[str, T]:
    """The answers that could be had in good time, by symbol. The rest are absent."""

    # Those that get no turn in time are never asked, so a long list leaves no backlog ahead of an order.
    turns = asyncio.Semaphore(_AT_ONCE)

    async def one(instrument: Instrument) -> tuple[str, T | None]:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), turns:
                return instrument.symbol, await ask(instrument)
        except (Unavailable, UnknownSymbol, TimeoutError):
            return instrument.symbol, None

    return {symbol: answer for symbol, answer in await asyncio.gather(*map(one, instruments)) if answer is not None}
