"""Takes a checked proposal's recorded steps at the broker, one at a time."""

from core.clock import Clock
from core.exits import reserved
from core.money import ZERO, units
from core.orders import Broker, OrderStatus, Side, Ticket
from core.plans import Proposal, ProposalStatus, Step, StepKind
from core.requests import NO_LEVEL, Action
from core.steps import entry_ticket, exit_ticket
from market import calendar
from storage import notices, orders, people, proposals
from storage.db import Database, Transaction
from trading import outcomes
from trading.sending import Sender


class Steps:
    def __init__(self, db: Database, broker: Broker, clock: Clock, sender: Sender) -> None:
        self._db, self._broker, self._clock, self._sender = db, broker, clock, sender

    async def take(self, proposal: Proposal) -> bool:
        """Goes on from the first unfinished step. False when the broker leaves one unresolved."""
        for index, step in await proposals.steps_left(self._db.reader, proposal.id):
            if not await self._take(proposal, index, step):
                return False
            async with self._db.transaction() as tx:
                await proposals.finish_step(tx, proposal.id, index)
        async with self._db.transaction() as tx:
            await self._finish(tx, proposal)
        return True

    async def _take(self, proposal: Proposal, index: int, step: Step) -> bool:
        if step.client_id:
            target = await orders.get(self._db.reader, step.client_id)
            return target is not None and (not target.order.is_open or await self._sender.cancel(target.order))
        client_id = proposal.client_id(index)
        allowed = step.kind is not StepKind.ENTER or await self._may_enter(proposal)
        if not await orders.get(self._db.reader, client_id):
            ticket = await self._ticket(proposal, step, client_id) if allowed else None
            if ticket is None:
                return True
            await self._sender.place(proposal.id, ticket)
        return await self._sender.resolve(client_id, may_resend=allowed)

    async def _may_enter(self, proposal: Proposal) -> bool:
        halted = (await people.get(self._db.reader, proposal.person_id)).halted
        return not halted and self._clock.now() < proposal.expires_at

    async def _ticket(self, proposal: Proposal, step: Step, client_id: str) -> Ticket | None:
        plan = proposal.plan
        if step.kind is StepKind.ENTER:
            return entry_ticket(plan, client_id, calendar.next_close(plan.instrument.calendar, self._clock.now()))
        # Read again for each step: a stop can fill at any moment, even as it is being cancelled.
        promised = reserved(await self._broker.open_orders(), plan.symbol)
        held = (each.quantity for each in await self._broker.positions() if each.instrument.symbol == plan.symbol)
        return exit_ticket(plan, step, client_id, next(held, ZERO) - promised)

    async def _finish(self, tx: Transaction, proposal: Proposal) -> None:
        plan = proposal.plan
        if plan.action is Action.CANCEL:
            placed = [each.order for each in await orders.in_group(tx, plan.cancels[0].group_id)]
            target = next(order for order in placed if order.client_id == plan.cancels[0].client_id)
            happened = target.status is OrderStatus.CANCELLED and not any(
                o.fill and o.side is Side.SELL for o in placed
            )
            why_not = "The order ended before it could be cancelled."
            if happened:
                key = f"order:{target.client_id}:{target.status}"
                await notices.add(
                    tx, proposal.person_id, proposal.thread_id, key, "order", order=target, group=plan.cancels
                )
        else:
            steps = await proposals.steps(tx, proposal.id)
            main = [
                proposal.client_id(i) for i, step in enumerate(steps) if step.kind in (StepKind.ENTER, StepKind.SELL)
            ]
            happened = not main or await orders.get(tx, main[0]) is not None
            why_not = (
                "Trading was halted, or the approval lapsed, before it could be sent."
                if plan.action is Action.BUY
                else f"An exit filled first, which left fewer than {units(plan.quantity)} to sell."
            )
        if not happened:
            await outcomes.void(tx, proposal, why_not, self._clock.now())
            return
        await proposals.move(tx, proposal, ProposalStatus.DONE, self._clock.now())
        if plan.action is Action.PROTECT and not await orders.of_proposal(tx, proposal.id):
            await outcomes.tell(
                tx, proposal, "bare", f"{plan.symbol} has no exits now", "No stop or target is working."
            )
        cancels_stop = any(order.stop and order.status is OrderStatus.WORKING for order in plan.cancels)
        cancels_last_stop = cancels_stop and sum(bool(each.stop) for each in plan.exits_before) == 1
        declined = cancels_last_stop or proposal.request.terms.stop == NO_LEVEL
        if plan.action is not Action.SELL and (plan.stop or declined):
            await people.set_no_stop(tx, proposal.book_id, plan.symbol, declined)
