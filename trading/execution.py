"""One executor for each book: it takes approved proposals to the broker, and resumes them after any crash."""

import asyncio
import logging
from dataclasses import replace

from core.clock import Clock, short_time
from core.errors import BadInput, Unavailable
from core.orders import Broker
from core.people import Book
from core.plans import Proposal, ProposalStatus
from core.recheck import Next, Ruling, recheck
from core.requests import Action
from core.steps import steps_for
from market import calendar
from storage import orders, people, proposals
from storage.db import Database, Transaction
from trading import outcomes
from trading.halts import cancel_entries
from trading.proposals import Proposals
from trading.reconcile import reconcile
from trading.sending import Sender
from trading.snapshots import Snapshots
from trading.steps import Steps

log = logging.getLogger(__name__)


class Executor:
    """All that it has to say, it says in notices."""

    def __init__(
        self, db: Database, book: Book, broker: Broker, clock: Clock, snapshots: Snapshots, drafts: Proposals
    ) -> None:
        self._db, self._book, self._broker, self._clock = db, book, broker, clock
        self._snapshots, self._drafts = snapshots, drafts
        self._sender = Sender(db, book, broker, clock)
        self._steps = Steps(db, broker, clock, self._sender)
        self._lock = asyncio.Lock()
        self._retired = False

    async def run(self) -> None:
        """Reconciles, then takes each approved proposal as far as it can go. Safe to call at any time."""
        async with self._lock:
            if self._retired:
                return
            reconciled = await self._reconcile()
            unfinished = await proposals.with_status(self._db.reader, self._book.id, ProposalStatus.EXECUTING)
            queued = await proposals.with_status(
                self._db.reader, self._book.id, ProposalStatus.WAITING, ProposalStatus.APPROVED
            )
            stuck: set[str] = set()
            for proposal in (*unfinished, *queued):
                if not await self._advance(proposal, reconciled, proposal.plan.symbol in stuck):
                    stuck.add(proposal.plan.symbol)
                    await self._tell_of_delay(proposal)
            if unfinished or queued:
                await self._reconcile()

    async def retire(self) -> None:
        """Finishes the work in flight, and takes no more."""
        self._retired = True
        async with self._lock:
            return

    async def cancel_entries(self) -> int:
        """For a halt. It does not wait its turn, since cancelling an entry is safe at any moment."""
        return await cancel_entries(self._db, self._book, self._sender)

    async def _reconcile(self) -> bool:
        try:
            await reconcile(self._db, self._book, self._broker, self._sender)
            if (await people.get(self._db.reader, self._book.person_id)).halted:
                await self.cancel_entries()
            reconciled = True
        except Unavailable as error:
            log.warning("Book %s could not be reconciled: %s", self._book.id, error)
            reconciled = False
        if reconciled != (await people.book(self._db.reader, self._book.id)).reconciled:
            async with self._db.transaction() as tx:
                await people.set_reconciled(tx, self._book.id, reconciled)
        return reconciled

    async def _advance(self, proposal: Proposal, reconciled: bool, behind_another: bool) -> bool:
        """False when the broker has left it unfinished."""
        plan, now = proposal.plan, self._clock.now()
        try:
            if proposal.status is ProposalStatus.EXECUTING:
                return await self._steps.take(proposal)
            if proposal.status is ProposalStatus.WAITING and not self._is_due(proposal):
                return True
            if (not reconciled and now < proposal.expires_at) if plan.action is Action.BUY else behind_another:
                return False
            return await self._check(proposal)
        except Unavailable as error:
            log.warning("Proposal %s waits for the broker: %s", proposal.id, error)
        except Exception:
            # One faulty proposal must not keep another's exit from going out.
            log.exception("Proposal %s failed; it will be tried again", proposal.id)
        return False

    def _is_due(self, waiting: Proposal) -> bool:
        now = self._clock.now()
        lapsed = waiting.plan.action is Action.BUY and now >= waiting.expires_at
        return lapsed or calendar.session_at(waiting.plan.instrument.calendar, now).is_open(now)

    async def _check(self, proposal: Proposal) -> bool:
        plan = proposal.plan
        snapshot = await self._snapshots.take(
            self._book.id, plan.instrument, whole_book=plan.action is Action.BUY, without=proposal.id
        )
        ruling = recheck(proposal, snapshot)
        if ruling.next is Next.OFFER_AGAIN:
            await self._offer_again(proposal, ruling)
            return True
        async with self._db.transaction() as tx:
            if ruling.next is not Next.SEND:
                await self._set_aside(tx, proposal, ruling)
                return True
            if not await proposals.begin(tx, proposal, steps_for(proposal, snapshot), snapshot.now):
                return True
        return await self._steps.take(replace(proposal, status=ProposalStatus.EXECUTING))

    async def _set_aside(self, tx: Transaction, proposal: Proposal, ruling: Ruling) -> None:
        now = self._clock.now()
        if ruling.next is Next.VOID:
            await outcomes.void(tx, proposal, ruling.why, now)
        elif ruling.next is Next.BLOCK:
            assert ruling.review is not None
            if await proposals.move(
                tx, replace(proposal, review=ruling.review), ProposalStatus.BLOCKED, now, ruling.review
            ):
                await outcomes.show(tx, proposal, "The guard checked again, and nothing was sent.")
        elif proposal.status is ProposalStatus.APPROVED:
            session = calendar.next_session(proposal.plan.instrument.calendar, now)
            if await proposals.move(tx, replace(proposal, expires_at=session.closes), ProposalStatus.WAITING, now):
                await outcomes.tell(
                    tx,
                    proposal,
                    "waiting",
                    f"Approved, waiting for the open: {proposal.plan.title}",
                    f"Nothing is sent until {short_time(session.opens)}, when it is checked again. Your present "
                    "stops stay in place. The desk must be running then; /orders can withdraw it.",
                )

    async def _offer_again(self, proposal: Proposal, ruling: Ruling) -> None:
        try:
            draft = await self._drafts.redraft(proposal, ruling.instead)
        except (BadInput, Unavailable) as error:
            async with self._db.transaction() as tx:
                await outcomes.void(tx, proposal, f"{ruling.why} {error}", self._clock.now())
            return
        now = self._clock.now()
        if proposal.status is ProposalStatus.WAITING:
            # Nobody is looking at the chat when a job makes a card.
            draft = replace(draft, expires_at=calendar.next_close(draft.plan.instrument.calendar, now))
        async with self._db.transaction() as tx:
            if await proposals.move(tx, proposal, ProposalStatus.REPLACED, now, ruling.why):
                fresh = await self._drafts.store(tx, draft, f"renew:{proposal.id}")
                await outcomes.show(tx, fresh, f"Not sent: {proposal.plan.title}. {ruling.why}")

    async def _tell_of_delay(self, proposal: Proposal) -> None:
        async with self._db.transaction() as tx:
            sent = bool(await orders.of_proposal(tx, proposal.id))
            fate = "An order may have reached it." if sent else "No order has been sent yet."
            text = f"The broker has not confirmed this. {fate} I keep checking, so do not place it again."
            await outcomes.tell(tx, proposal, f"delayed:{sent}", f"Not confirmed yet: {proposal.plan.title}", text)
