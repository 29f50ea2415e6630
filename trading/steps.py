"""Takes a checked proposal's recorded steps at the broker, one at a time."""

from core.broker import Broker
from core.clock import Clock
from core.exits import reserved
from core.money import ZERO
from core.orders import LONG, OrderStatus, Ticket
from core.people import Book
from core.plans import Proposal, Step, StepKind
from core.steps import entry_ticket, exit_ticket
from market import calendar
from storage import orders, people, proposals, stakes
from storage.db import Database
from trading.finishing import finish
from trading.sending import Sender


class Steps:
    def __init__(self, db: Database, book: Book, broker: Broker, clock: Clock, sender: Sender) -> None:
        self._db, self._book, self._broker, self._clock, self._sender = db, book, broker, clock, sender

    async def take(self, proposal: Proposal) -> bool:
        """Goes on from the first unfinished step. False when the broker leaves one unresolved."""
        for index, step in await proposals.steps_left(self._db.reader, proposal.id):
            if not await self._take(proposal, index, step):
                return False
            async with self._db.transaction() as tx:
                await proposals.finish_step(tx, proposal.id, index)
        async with self._db.transaction() as tx:
            await finish(tx, self._book, proposal, self._clock.now())
        return True

    async def _take(self, proposal: Proposal, index: int, step: Step) -> bool:
        client_id = proposal.client_id(index)
        if step.client_id:
            target = await orders.get(self._db.reader, step.client_id)
            if target is None:
                return False
            if step.price:
                return not target.order.is_open or await self._sender.move(target.order, step.price, client_id)
            return await self._sender.cancel(target.order)
        allowed = step.kind not in (StepKind.ENTER, StepKind.FUND) or await self._may_enter(proposal, index)
        if not await orders.get(self._db.reader, client_id):
            ticket = await self._ticket(proposal, step, client_id) if allowed else None
            if ticket is None:
                return True
            await self._sender.place(proposal.id, ticket)
        if not await self._sender.resolve(client_id, may_resend=allowed):
            return False
        # The entry needs the money, not only the order.
        placed = await orders.get(self._db.reader, client_id)
        return not (step.kind is StepKind.FUND and placed and placed.order.is_open)

    async def _may_enter(self, proposal: Proposal, index: int) -> bool:
        sql = self._db.reader
        if index and (await proposals.steps(sql, proposal.id))[0].kind is StepKind.FUND:
            funding = await orders.get(sql, proposal.client_id(0))
            if funding is None or funding.order.status is not OrderStatus.FILLED:
                return False
        return not (await people.get(sql, proposal.person_id)).halted and self._clock.now() < proposal.expires_at

    async def _ticket(self, proposal: Proposal, step: Step, client_id: str) -> Ticket | None:
        plan = proposal.plan
        instrument = step.instrument or plan.instrument
        dealing = await self._broker.dealing(instrument)
        if step.kind is StepKind.ENTER:
            return entry_ticket(plan, dealing, client_id, calendar.next_close(instrument.calendar, self._clock.now()))
        # Read again for each step: a stop can fill at any moment, even as it is being cancelled.
        symbol, direction = instrument.symbol, LONG if step.kind is StepKind.FUND else plan.direction
        promised = reserved(await self._broker.open_orders(), symbol)
        held = (each.quantity for each in await self._broker.positions() if each.instrument.symbol == symbol)
        free = next(held, ZERO) * direction - promised
        if step.kind is StepKind.PROTECT:
            # The broker's lists can lag a sale that the ledger already knows of.
            ledger = [each.order for each in await orders.still_open(self._db.reader, self._book.id)]
            stake = await stakes.get(self._db.reader, self._book.id, symbol)
            free = min(free, (stake.quantity * direction if stake else ZERO) - reserved(ledger, symbol))
        return exit_ticket(plan, step, dealing, client_id, free)
