"""The one place where orders are sent: record, send, and resolve whatever the reply left unknown."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from core.broker import Broker
from core.clock import Clock
from core.errors import Refused, Unavailable
from core.language import tr
from core.orders import Order, OrderStatus, Ticket
from core.people import Book
from storage import audit, orders
from storage.db import Database
from storage.orders import Tracked
from trading.tracking import changes_anything, track

# After these, the order is left for the next reconciliation.
_ROUNDS = 3


class Sender:
    def __init__(self, db: Database, book: Book, broker: Broker, clock: Clock) -> None:
        self._db, self._book, self._broker, self._clock = db, book, broker, clock

    async def place(self, proposal_id: int, ticket: Ticket) -> None:
        """Commits the order, then sends it once. `resolve` must follow."""
        now = self._clock.now()
        order = ticket.as_order(OrderStatus.RECORDED, now)
        async with self._db.transaction() as tx:
            await orders.save(tx, self._book.id, proposal_id, order, ticket)
            await audit.append(tx, now, self._book.person_id, "recorded", proposal_id=proposal_id, ticket=ticket)
        await self._send(ticket)

    async def resolve(self, client_id: str, may_resend: bool) -> bool:
        """Whether the order's fate is now known. Raises `Unavailable`: a failed look-up is not "absent"."""
        for _ in range(_ROUNDS):
            tracked = await self._unresolved(client_id)
            if tracked is None:
                return True
            assert tracked.ticket is not None
            if group := await self._broker.find(client_id):
                await self.store(group)
            elif may_resend and not tracked.refusal:
                # The same id is the safe probe: the broker refuses it if the first copy arrived.
                await self._note(client_id, refusal=None, missed=False)
                await self._send(tracked.ticket)
            elif tracked.missed_at is None:
                await self._note(client_id, tracked.refusal, missed=True)
            elif self._clock.now() - tracked.missed_at >= self._broker.capabilities.lookup_lag:
                status = OrderStatus.REFUSED if tracked.refusal else OrderStatus.UNSENT
                await self.store([replace(tracked.order, status=status, note=tracked.refusal)])
            else:
                return False
        return await self._unresolved(client_id) is None

    async def cancel(self, order: Order) -> bool:
        """Whether the order has ended, by this or by filling first. Raises `Unavailable`."""
        async with self._db.transaction() as tx:
            await orders.note_cancel(tx, order.client_id, asked=True)
        if order.is_open:
            try:
                await self.store(await self._broker.cancel(order))
            except Refused:
                await self.store(await self._broker.find(order.group_id))
        async with self._db.transaction() as tx:
            group = [each.order for each in await orders.in_group(tx, order.group_id)]
            if any(each.changing or (each.is_open and each.client_id == order.client_id) for each in group):
                return False
            if any(each.is_open for each in group):
                # An entry filled first, and its exits live on.
                await orders.note_cancel(tx, order.client_id, asked=False)
        return True

    async def move(self, order: Order, price: Decimal, client_id: str) -> bool:
        """Whether the broker has had its last word, which may be no. Raises `Unavailable`."""
        refused = False
        try:
            group = await self._broker.move(order, price, client_id)
        except Refused:
            group, refused = await self._broker.find(order.group_id), True
        await self.store(group)
        seen = next((each for each in group if each.client_id == order.client_id), None)
        return seen is not None and not seen.changing and (refused or not seen.is_open or seen.price == price)

    async def store(self, group: Sequence[Order]) -> None:
        # Most reports are repeats, which need not queue behind other people's commits.
        if await changes_anything(self._db.reader, group, self._clock.now()):
            async with self._db.transaction() as tx:
                await track(tx, self._book, group, self._clock.now())

    async def _send(self, ticket: Ticket) -> None:
        try:
            await self.store(await self._broker.submit(ticket))
        except Refused as refusal:
            await self._note(ticket.client_id, str(refusal) or tr("no reason given"), missed=False)
        except Unavailable:
            # The broker may have it all the same. It stays recorded, and the look-up decides.
            return

    async def _unresolved(self, client_id: str) -> Tracked | None:
        tracked = await orders.get(self._db.reader, client_id)
        return tracked if tracked and tracked.order.status is OrderStatus.RECORDED else None

    async def _note(self, client_id: str, refusal: str | None, missed: bool) -> None:
        async with self._db.transaction() as tx:
            await orders.note_attempt(tx, client_id, refusal, self._clock.now() if missed else None)
