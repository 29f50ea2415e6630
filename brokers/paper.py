"""The paper broker: persistent, and matched against all that the market did, even while the desk was down."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

from brokers import matching, paper_history, paper_ledger
from core.broker import Balance, Dealing, Position
from core.clock import Clock
from core.errors import Refused, Unavailable
from core.exits import reserved
from core.instruments import Instrument
from core.limits import STALE_AFTER
from core.market import Bar, CorporateAction, Hours, MarketData, Session
from core.money import ZERO, dollars, units
from core.orders import Order, Role, Ticket, grouped
from core.people import Book
from core.performance import History
from storage import paper
from storage.db import Database, Transaction
from storage.paper import Resting

_SELDOM = timedelta(minutes=30)
# A feed can list a dividend some days after it took effect.
_ACTIONS_LATE_BY = timedelta(days=3)
# An order must not wait long on a feed that is down.
_PATIENCE_SECONDS = 5


class PaperBroker:
    def __init__(
        self, db: Database, book: Book, market: MarketData, hours: Hours, clock: Clock, commission_rate: Decimal
    ) -> None:
        self._db, self._book, self._market, self._hours, self._clock = db, book, market, hours, clock
        self._actions_checked: dict[str, datetime] = {}
        self._bars_asked: dict[str, datetime] = {}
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
        price = await self._tradable_price(ticket.instrument)
        async with self._db.transaction() as tx:
            now = self._clock.now()
            await self._check(tx, ticket, price)
            group = matching.orders_for(ticket, now)
            after = matching.match(group, Bar.flat(now, price)) if price else group
            return await self._store(tx, group, after, now)

    async def cancel(self, order: Order) -> list[Order]:
        # A stop that the market has already touched is filled, not cancelled.
        await self._catch_up_briefly(order.instrument)
        async with self._db.transaction() as tx:
            group = await paper.group(tx, self._book.id, order.group_id)
            if not any(each.client_id == order.client_id and each.is_open for each in group):
                return group
            return await self._store(tx, group, matching.cancelled(group), self._clock.now())

    async def move(self, order: Order, price: Decimal, client_id: str) -> list[Order]:
        await self._catch_up_briefly(order.instrument)
        async with self._db.transaction() as tx:
            group = await paper.group(tx, self._book.id, order.group_id)
            after = [
                replace(each, price=price) if each.client_id == order.client_id and each.is_open else each
                for each in group
            ]
            return group if after == group else await self._store(tx, group, after, self._clock.now())

    async def placed_since(self, moment: datetime) -> list[list[Order]]:
        """Nobody but the desk can place any."""
        return []

    async def match(self) -> None:
        """Brings every order and holding up to now. If one's data is missing, it raises once the rest are done."""
        instruments = {each.symbol: each.instrument for each in await self.open_orders()}
        instruments |= {each.instrument.symbol: each.instrument for each in await self.positions()}
        for failure in await asyncio.gather(*map(self._catch_up, instruments.values()), return_exceptions=True):
            if failure:
                raise failure

    async def _catch_up_briefly(self, instrument: Instrument) -> None:
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._catch_up(instrument)

    async def _tradable_price(self, instrument: Instrument) -> Decimal | None:
        now = self._clock.now()
        session = self._hours(instrument.calendar, now)
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                quote = await self._market.quote(instrument) if session.is_open(now) else None
            if quote and not quote.from_outage and not quote.is_stale(session, now):
                return quote.price
        return None

    async def _check(self, tx: Transaction, ticket: Ticket, price: Decimal | None) -> None:
        if await paper.group(tx, self._book.id, ticket.client_id):
            raise Refused("the client id has been used before")
        if ticket.quantity <= 0 or not ticket.instrument.is_tradable:
            raise Refused("the order is not one that the paper broker can take")
        resting = [each.order for each in await paper.resting(tx, self._book.id)]
        symbol = ticket.instrument.symbol
        holding = await paper.holding(tx, self._book.id, symbol)
        held, direction = holding.position.quantity if holding else ZERO, ticket.side.sign
        if ticket.role is not Role.ENTRY:
            if ticket.quantity > (free := max(ZERO, -direction * held) - reserved(resting, symbol)):
                raise Refused(f"only {units(free)} {symbol} are free to {ticket.side}")
            return
        if held * direction < 0 or any(each.symbol == symbol and each.direction != direction for each in resting):
            raise Refused(f"{symbol} is held or on order the other way")
        if (worst := ticket.price or price) is None:
            raise Refused("an entry at market needs an open market and a price")
        free = (await paper_ledger.balance(tx, self._book.id)).buying_power or ZERO
        if ticket.quantity * worst * (1 + self.capabilities.commission_rate) > free:
            raise Refused(f"only {dollars(free)} of cash is free")

    async def _catch_up(self, instrument: Instrument) -> None:
        now, symbol = self._clock.now(), instrument.symbol
        session = self._hours(instrument.calendar, now)
        resting = [each for each in await paper.resting(self._db.reader, self._book.id) if each.order.symbol == symbol]
        holding = await paper.holding(self._db.reader, self._book.id, symbol)
        if not resting and not holding:
            return
        since = min((each.matched_through for each in resting), default=now)
        bars = await self._bars_since(instrument, since, session, now) if resting else ()

        # Bars come adjusted for splits, so no order may fill until a split has been ruled out.
        groups = grouped(each.order for each in resting).values()
        moves = any(matching.match(group, bar) != group for bar in bars for group in groups)
        actions: Sequence[CorporateAction] = ()
        if asks := moves or self._actions_are_due(symbol, session, now):
            oldest = min([each.order.placed_at for each in resting] + ([holding.opened_at] if holding else []))
            if checked := self._actions_checked.get(symbol):
                oldest = max(oldest, checked - _ACTIONS_LATE_BY)
            actions = await self._market.actions(instrument, oldest)
        if bars or actions or any(each.order.expires_at for each in resting):
            async with self._db.transaction() as tx:
                await self._replay(tx, symbol, bars, actions, now)
        if asks:
            self._actions_checked[symbol] = now

    async def _bars_since(
        self, instrument: Instrument, since: datetime, session: Session, now: datetime
    ) -> Sequence[Bar]:
        """Bars that are missing are asked for until they come, though not every minute of the night."""
        asked = self._bars_asked.get(instrument.symbol)
        if since >= session.closes or (asked and asked - session.closes > STALE_AFTER and now - asked < _SELDOM):
            return ()
        bars = await self._market.path(instrument, since)
        self._bars_asked[instrument.symbol] = now
        return bars

    def _actions_are_due(self, symbol: str, session: Session, now: datetime) -> bool:
        checked = self._actions_checked.get(symbol)
        return not checked or checked < session.opens or (session.is_open(now) and now - checked >= _SELDOM)

    async def _replay(
        self,
        tx: Transaction,
        symbol: str,
        bars: Sequence[Bar],
        actions: Sequence[CorporateAction],
        now: datetime,
    ) -> None:
        """Reads the orders afresh: they may have changed while the bars were fetched."""
        for split in (each for each in actions if each.kind == "split"):
            await paper_ledger.apply_action(tx, self._book, symbol, split)
        dividends = [each for each in actions if each.kind == "dividend"]
        resting = [each for each in await paper.resting(tx, self._book.id) if each.order.symbol == symbol]
        groups = grouped(each.order for each in resting)
        cursors = {each.order.group_id: each.matched_through for each in resting}

        for bar in bars:
            # A dividend goes to the shares held when its day opens.
            while dividends and dividends[0].effective <= bar.start:
                await paper_ledger.apply_action(tx, self._book, symbol, dividends.pop(0))
            for group_id, group in groups.items():
                if bar.end > cursors[group_id]:
                    after = matching.match(group, bar)
                    # An unfinished bar is looked at again, unless it has already moved this group.
                    finished = bar.end <= now or after != group
                    cursors[group_id] = bar.end if finished else max(cursors[group_id], bar.start)
                    if after != group:
                        groups[group_id] = await self._store(tx, group, after, cursors[group_id])
        for dividend in dividends:
            await paper_ledger.apply_action(tx, self._book, symbol, dividend)
        for group_id, group in groups.items():
            await self._store(tx, group, matching.expire(group, now), cursors[group_id])
        if bars and (holding := await paper.holding(tx, self._book.id, symbol)):
            marked = replace(holding.position, last_price=bars[-1].close)
            await paper.set_holding(tx, self._book.id, symbol, replace(holding, position=marked))

    async def _store(
        self, tx: Transaction, before: Sequence[Order], after: Sequence[Order], matched_through: datetime
    ) -> list[Order]:
        stored = []
        for old, new in zip(before, after, strict=True):
            if new.fill and not old.fill:
                new = await paper_ledger.settle(tx, self._book.id, new, self.capabilities.commission_rate)
            await paper.save(tx, self._book.id, Resting(new, matched_through))
            stored.append(new)
        return stored
