"""The halt switch: it stops a person's entries and their autopilot, and leaves their own exits alone."""

from core.clock import Clock
from core.orders import OrderStatus
from core.people import Book
from core.plans import ProposalStatus
from storage import audit, orders, people, proposals
from storage.db import Database
from trading import autopilot
from trading.sending import Sender

_UNSENT = (ProposalStatus.PENDING, ProposalStatus.APPROVED, ProposalStatus.WAITING)


async def halt(db: Database, clock: Clock, person_id: int) -> int:
    """Sets the switch and withdraws the entries that are still in the desk. Returns how many."""
    now, withdrawn = clock.now(), 0
    async with db.transaction() as tx:
        if changed := await people.set_halted(tx, person_id, True):
            await audit.append(tx, now, person_id, "halted")
        for book in await people.books_of(tx, person_id):
            if changed:
                await autopilot.pause(tx, book, now)
            for proposal in await proposals.with_status(tx, book.id, *_UNSENT):
                if proposal.plan.action.is_entry:
                    withdrawn += await proposals.move(tx, proposal, ProposalStatus.WITHDRAWN, now, "halted")
    return withdrawn


async def resume(db: Database, clock: Clock, person_id: int) -> bool:
    """Returns whether trading was halted."""
    async with db.transaction() as tx:
        if changed := await people.set_halted(tx, person_id, False):
            await audit.append(tx, clock.now(), person_id, "resumed")
    return changed


async def cancel_entries(db: Database, book: Book, sender: Sender) -> int:
    """The desk's own unfilled entries; the audited halt is their approval. Returns how many were cancelled."""
    cancelled = 0
    for tracked in await orders.still_open(db.reader, book.id):
        order = tracked.order
        if tracked.proposal_id and order.is_entry and order.status is OrderStatus.WORKING and not order.changing:
            await sender.cancel(order)
            after = await orders.get(db.reader, order.client_id)
            cancelled += after is not None and (after.order.changing or after.order.status is OrderStatus.CANCELLED)
    return cancelled
