"""The paper broker: persistent, and matched against all that the market did, even while the desk was down."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

from brokers import matching, paper_history, paper_ledger
from brokers.paper_tape import PATIENCE_SECONDS, PaperTape
from core.broker import Balance, Dealing, Position
from core.clock import Clock
from core.errors import Refused, Unavailable
from core.exits import reserved
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.market import Bar, Hours, MarketData
from core.money import ONE, ZERO, dollars, is_whole, units
from core.orders import Order, OrderType, Role, Ticket
from core.people import Book
from core.performance import History
from storage import paper
from storage.db import Database, Transaction


class PaperBroker:
    def __init__(
        self, db: Database, book: Book, market: MarketData, hours: Hours, clock: Clock, commission_rate: Decimal
    ) -> None:
        self._db, self._book, self._market, self._hours, self._clock = db, book, market, hours, clock
        self._tape = PaperTape(db, book, market, hours, clock, commission_rate)
        self.capabilities = matching.capabilities(commission_rate)

    async def dealing(self, instrument: Instrument) -> Dealing:
        return matching.dealing_in(instrument)

    async def open_orders(self) -> list[Order]:
        return [each.order for each in await paper.resting(self._db.reader, self._book.id)]

    async def positions(self) -> list[Position]:
        return [each.position for each in (await paper.holdings(self._db.reader, self._book.id)).values()]

    async def balance(self) -> Balance:
        return await paper_ledger.balance(self._db.reader, self._book.id)

    async def history(self, first: date, latest: date) -> History:
        """All of it: the account is as old as its book."""
        return await paper_history.rebuild(self._db.reader, self._book, self._market, self._hours, self._clock.now())

    async def find(self, group_id: str) -> list[Order]:
        return await paper.group(self._db.reader, self._book.id, group_id)

    async def submit(self, ticket: Ticket) -> list[Order]:
        await self._catch_up_briefly(ticket.instrument)
        price = await self._tape.price_for(ticket.instrument, ticket.side)
        async with self._db.transaction() as tx:
            now = self._clock.now()
            await self._check(tx, ticket, price)
            if ticket.instrument.kind is AssetKind.OPTION:
                ticket = replace(ticket, expires_at=self._hours(ticket.instrument.calendar, now).closes)
            group = matching.orders_for(ticket, now)
            after = matching.match(group, Bar.flat(now, price)) if price else group
            return await self._store(tx, group, after)

    async def cancel(self, order: Order) -> list[Order]:
        # A stop that the market has already touched is filled, not cancelled.
        await self._catch_up_briefly(order.instrument)
        async with self._db.transaction() as tx:
            group = await paper.group(tx, self._book.id, order.group_id)
            if not any(each.client_id == order.client_id and each.is_open for each in group):
                return group
            return await self._store(tx, group, matching.cancelled(group))

    async def move(self, order: Order, price: Decimal, client_id: str) -> list[Order]:
        await self._catch_up_briefly(order.instrument)
        async with self._db.transaction() as tx:
            group = await paper.group(tx, self._book.id, order.group_id)
            after = [
                replace(each, price=price) if each.client_id == order.client_id and each.is_open else each
                for each in group
            ]
            return group if after == group else await self._store(tx, group, after)

    async def placed_since(self, moment: datetime) -> list[list[Order]]:
        """Nobody but the desk can place any, so these are expiries and liquidations."""
        return [[each] for each in await paper.closures_since(self._db.reader, self._book.id, moment)]

    async def match(self) -> None:
        """Brings every order and holding up to now. If one's data is missing, it raises once the rest are done."""
        instruments = {each.symbol: each.instrument for each in await self.open_orders()}
        instruments |= {each.instrument.symbol: each.instrument for each in await self.positions()}
        for failure in await asyncio.gather(*map(self._tape.catch_up, instruments.values()), return_exceptions=True):
            if failure:
                raise failure

    async def _catch_up_briefly(self, instrument: Instrument) -> None:
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._tape.catch_up(instrument)

    async def _check(self, tx: Transaction, ticket: Ticket, price: Decimal | None) -> None:
        if await paper.group(tx, self._book.id, ticket.client_id):
            raise Refused(tr("the client id has been used before"))
        if ticket.quantity <= 0 or not ticket.instrument.is_tradable:
            raise Refused(tr("the order is not one that the paper broker can take"))
        if ticket.instrument.kind is AssetKind.OPTION and (
            ticket.type is not OrderType.LIMIT or not is_whole(ticket.quantity)
        ):
            raise Refused(tr("an option takes a limit order, in whole contracts"))
        resting = [each.order for each in await paper.resting(tx, self._book.id)]
        symbol = ticket.instrument.symbol
        holding = await paper.holding(tx, self._book.id, symbol)
        held, direction = holding.position.quantity if holding else ZERO, ticket.side.sign
        if ticket.role is not Role.ENTRY:
            if ticket.quantity > (free := max(ZERO, -direction * held) - reserved(resting, symbol)):
                raise Refused(tr("only {free} {symbol} are free to close", free=units(free), symbol=symbol))
            return
        if held * direction < 0 or any(each.symbol == symbol and each.direction != direction for each in resting):
            raise Refused(tr("{symbol} is held or on order the other way", symbol=symbol))
        leverage = ticket.leverage or ONE
        if holding and holding.position.leverage not in (None, leverage):
            raise Refused(tr("{symbol} is held at another leverage", symbol=symbol))
        if (worst := ticket.price or price) is None:
            raise Refused(tr("an entry at market needs an open market and a price"))
        free = (await paper_ledger.balance(tx, self._book.id)).buying_power or ZERO
        if ticket.quantity * worst * (1 / leverage + self.capabilities.commission_rate) > free:
            raise Refused(tr("only {free} of cash is free", free=dollars(free)))

    async def _store(self, tx: Transaction, before: Sequence[Order], after: Sequence[Order]) -> list[Order]:
        rate = self.capabilities.commission_rate
        return await paper_ledger.store(tx, self._book.id, rate, before, after, self._clock.now())
