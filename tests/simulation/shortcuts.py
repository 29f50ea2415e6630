"""Mistakes put into the real code on purpose, to show that the simulation would notice them."""

from dataclasses import replace
from uuid import uuid4

from brokers import paper_ledger
from core import steps
from core.errors import Refused, Unavailable
from core.orders import OrderStatus
from core.stakes import Closing
from storage import orders
from trading import reconcile, snapshots, tracking
from trading.execution import Executor
from trading.sending import Sender
from trading.sentinel import Sentinel
from trading.tending import Tending


def a_new_id_on_retry(patch):
    send, sent = Sender._send, set()

    async def mistaken(self, ticket):
        if ticket.client_id in sent:
            first = await orders.get(self._db.reader, ticket.client_id)
            async with self._db.transaction() as tx:
                await tx.run("DELETE FROM orders WHERE client_id = ?", ticket.client_id)
            return await self.place(first.proposal_id, replace(ticket, client_id=str(uuid4())))
        sent.add(ticket.client_id)
        return await send(self, ticket)

    patch(Sender, "_send", mistaken)


def believing_the_first_not_found(patch):
    async def mistaken(self, client_id, may_resend):
        if tracked := await self._unresolved(client_id):
            await self.store(await self._broker.find(client_id) or [replace(tracked.order, status=OrderStatus.UNSENT)])
        return True

    patch(Sender, "resolve", mistaken)


def believing_a_refusal_without_looking(patch):
    async def mistaken(self, ticket):
        try:
            await self.store(await self._broker.submit(ticket))
        except Refused:
            await self.store([ticket.as_order(OrderStatus.REFUSED, self._clock.now())])
        except Unavailable:
            return

    patch(Sender, "_send", mistaken)


def sending_before_committing(patch):
    async def mistaken(self, proposal_id, ticket):
        try:
            report = await self._broker.submit(ticket)
        except (Refused, Unavailable):
            report = []
        async with self._db.transaction() as tx:
            order = ticket.as_order(OrderStatus.RECORDED, self._clock.now())
            await orders.save(tx, self._book.id, proposal_id, order, ticket)
        await self.store(report)

    patch(Sender, "place", mistaken)


def a_guard_that_ignores_orders_in_flight(patch):
    take = snapshots.Snapshots.take

    async def mistaken(self, *arguments, **options):
        snapshot = await take(self, *arguments, **options)
        return replace(snapshot, commitments=tuple(each for each in snapshot.commitments if each.known_to_broker))

    patch(snapshots.Snapshots, "take", mistaken)


def a_sentinel_that_never_looks(patch):
    async def mistaken(self):
        return False

    patch(Sentinel, "pass_if_due", mistaken)


def exits_left_behind(patch):
    async def mistaken(self, *_):
        return

    patch(Tending, "remove_orphans", mistaken)


def no_word_of_an_exit(patch):
    tell = tracking._tell

    async def mistaken(tx, before, order, *rest):
        if order.is_entry:
            await tell(tx, before, order, *rest)

    patch(tracking, "_tell", mistaken)


def acting_on_a_card_that_nobody_tapped(patch):
    work = Executor._work

    async def mistaken(self):
        async with self._db.transaction() as tx:
            await tx.run("UPDATE proposals SET status = 'approved' WHERE status = 'pending'")
        await work(self)

    patch(Executor, "_work", mistaken)


def selling_more_than_the_card(patch):
    sale = steps._sale

    def mistaken(proposal, snapshot, protection, dealing):
        everything = replace(proposal, plan=replace(proposal.plan, quantity=protection.sellable))
        return sale(everything, snapshot, protection, dealing)

    patch(steps, "_sale", mistaken)


def a_closing_that_never_counts_down(patch):
    patch(Closing, "less", lambda self, quantity: self)


def a_closing_order_that_never_gives_way(patch):
    patch(steps, "spent_closing_orders", lambda *_: [])


def forgetting_whose_leg_it_is(patch):
    patch(reconcile, "_came_apart", lambda *_: None)


def funding_that_is_never_charged(patch):
    async def mistaken(*_):
        return

    patch(paper_ledger, "apply_action", mistaken)
