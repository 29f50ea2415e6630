"""One executor for each book: it takes approved proposals to the broker, and resumes them after any crash."""

import asyncio
import logging
from dataclasses import replace
from datetime import datetime

from core.broker import Broker
from core.clock import Clock, short_time
from core.errors import BadInput, DiskFull, Unavailable
from core.language import speaking, tr
from core.market import MarketData
from core.people import Book
from core.plans import Origin, Proposal, ProposalStatus, Review
from core.recheck import Next, Ruling, recheck
from core.requests import Action
from core.snapshot import Snapshot
from core.steps import course_for
from market import calendar
from storage import people, proposals, stakes
from storage.db import Database, Transaction
from trading import outcomes
from trading.authorised import fan_out
from trading.finishing import tell_of_delay
from trading.halts import cancel_entries
from trading.proposals import Proposals
from trading.reconcile import Reconciler
from trading.sending import Sender
from trading.sentinel import Sentinel
from trading.service_outages import ServiceOutage
from trading.snapshots import Snapshots
from trading.splits import Splits
from trading.steps import Steps

log = logging.getLogger(__name__)

# A sale by the sentinel is followed by a look at what it left.
_LOOKS_IN_A_ROW = 2


class Executor:
    """All that it has to say, it says in notices."""

    def __init__(
        self,
        db: Database,
        book: Book,
        broker: Broker,
        market: MarketData,
        clock: Clock,
        snapshots: Snapshots,
        drafts: Proposals,
    ) -> None:
        self._db, self._book, self._clock = db, book, clock
        self._snapshots, self._drafts = snapshots, drafts
        self._sender = Sender(db, book, broker, clock)
        self._steps = Steps(db, book, broker, clock, self._sender)
        splits = Splits(db, book, market, clock, announce=not broker.capabilities.tends_orders)
        self._reconciler = Reconciler(db, book, broker, market, clock, self._sender, splits)
        self._sentinel = Sentinel(db, book, market, clock, snapshots, splits)
        self._lock = asyncio.Lock()
        self._retired = False
        self._outage = ServiceOutage(db, clock, f"book{book.id}", book)
        # Why the last reconciliation failed, if it did.
        self.trouble: str | None = None

    async def run(self) -> None:
        """Reconciles, takes each approval as far as it can go, and lets the sentinel look. Safe to call at any time."""
        # Whoever woke it, what it writes is for the book's own person.
        with speaking(await people.language_of(self._db.reader, self._book.person_id)):
            await self._run()

    async def _run(self) -> None:
        await self._work()
        # The sentinel waits on prices, so it looks without holding up the next approval.
        for _ in range(_LOOKS_IN_A_ROW):
            try:
                if self._retired or self.trouble or not await self._sentinel.pass_if_due():
                    return
            except Unavailable as error:
                log.warning("The sentinel of book %s waits: %s", self._book.id, error)
                return
            await self._work()

    async def _work(self) -> None:
        async with self._lock:
            if self._retired:
                return
            reconciled = await self._reconcile()
            sql, book_id = self._db.reader, self._book.id
            for whole in await proposals.with_status(sql, book_id, ProposalStatus.APPROVED):
                if whole.plan.action is Action.CLOSE_ALL:
                    async with self._db.transaction() as tx:
                        await fan_out(tx, self._book, whole, self._clock.now())
            unfinished = await proposals.with_status(sql, book_id, ProposalStatus.EXECUTING)
            queued = await proposals.with_status(sql, book_id, ProposalStatus.WAITING, ProposalStatus.APPROVED)
            now = self._clock.now()
            due = [each for each in queued if each.plan.action is not Action.CLOSE_ALL and _is_due(each, now)]
            stuck: set[str] = set()
            for proposal in (*unfinished, *due):
                if not await self._advance(proposal, reconciled, proposal.plan.symbol in stuck):
                    stuck.add(proposal.plan.symbol)
                    async with self._db.transaction() as tx:
                        await tell_of_delay(tx, proposal, self._clock.now())
            if unfinished or due:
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
            await self._reconciler.run()
            if (await people.get(self._db.reader, self._book.person_id)).halted:
                await self.cancel_entries()
            self.trouble = None
        except DiskFull:
            raise
        except Unavailable as error:
            log.warning("Book %s could not be reconciled: %s", self._book.id, error)
            self.trouble = str(error)
        except Exception:
            # A reply that cannot be read must not keep an exit from going out.
            log.exception("Book %s could not be reconciled", self._book.id)
            self.trouble = tr("The broker's answer could not be read; it is in the log.")
        reconciled = self.trouble is None
        if reconciled != (await people.book(self._db.reader, self._book.id)).reconciled:
            async with self._db.transaction() as tx:
                await people.set_reconciled(tx, self._book.id, reconciled)
        if reconciled:
            await self._outage.worked(
                lambda: (tr("The broker is back"), tr("Your book agrees with it, and what was waiting goes on."))
            )
        elif self._outage.failed():
            await self._outage.tell([self._book.person_id], self._outage_words)
        return reconciled

    def _outage_words(self) -> tuple[str, str]:
        text = tr(
            "{trouble} Orders that it holds still work. Entries, and exits that the desk watches, wait.",
            trouble=self.trouble,
        )
        return tr("I cannot reach the broker"), text

    async def _advance(self, proposal: Proposal, reconciled: bool, behind_another: bool) -> bool:
        """False when the broker has left it unfinished."""
        plan, now = proposal.plan, self._clock.now()
        try:
            if proposal.status is ProposalStatus.EXECUTING:
                return await self._steps.take(proposal)
            if (not reconciled and now < proposal.expires_at) if plan.action.is_entry else behind_another:
                return False
            return await self._check(proposal, behind_another)
        except DiskFull:
            raise
        except Unavailable as error:
            log.warning("Proposal %s waits for the broker: %s", proposal.id, error)
        except Exception:
            # One faulty proposal must not keep another's exit from going out.
            log.exception("Proposal %s failed; it will be tried again", proposal.id)
        return False

    async def _check(self, proposal: Proposal, behind_another: bool) -> bool:
        plan = proposal.plan
        snapshot = await self._snapshots.take(
            self._book.id, plan.instrument, whole_book=plan.action.is_entry, without=proposal.id
        )
        ruling = recheck(proposal, snapshot)
        if plan.action.is_entry and ruling.next in (Next.SEND, Next.WAIT_FOR_OPEN):
            if broken := await self._drafts.house_rules_broken(proposal, snapshot):
                ruling = Ruling(Next.BLOCK, review=Review(broken))
            elif behind_another and ruling.next is Next.SEND:
                return False
        if proposal.origin is Origin.SENTINEL and ruling.next is not Next.SEND:
            # The next pass will see whatever still needs doing.
            ruling = Ruling(Next.VOID, tr("It was no longer needed."))
        if ruling.next is Next.OFFER_AGAIN:
            await self._offer_again(proposal, ruling)
            return True
        async with self._db.transaction() as tx:
            if ruling.next is not Next.SEND:
                await self._set_aside(tx, proposal, ruling)
                return True
            # One that waited for the open must not go out hours after this check, should the desk now stop.
            send_by = min(proposal.expires_at, snapshot.now + snapshot.book.rules.card_lifetime)
            proposal = replace(proposal, expires_at=send_by)
            if not await self._begin(tx, proposal, snapshot):
                return True
        return await self._steps.take(replace(proposal, status=ProposalStatus.EXECUTING))

    async def _begin(self, tx: Transaction, proposal: Proposal, snapshot: Snapshot) -> bool:
        """Records the steps together with the exits that they aim at, which outlive any failure of the steps."""
        course = course_for(proposal, snapshot)
        if not await proposals.begin(tx, proposal, course.steps, snapshot.now):
            return False
        stake = await stakes.get(tx, self._book.id, proposal.plan.symbol)
        if stake and course.closing:
            await stakes.save(tx, self._book.id, stake := replace(stake, closing=course.closing))
        elif stake and course.cancels_closing:
            await stakes.save(tx, self._book.id, stake := stake.with_closing_cancelled(snapshot.now))
        if stake and course.exits is not None:
            stake = replace(stake.with_exits(course.exits), authority=proposal.as_authority, dropped=(), tries=None)
            if course.no_stop is not None:
                stake = replace(stake, no_stop=course.no_stop)
            if proposal.plan.action is Action.CANCEL:
                stake = replace(stake, told_unprotected=True)
            await stakes.save(tx, self._book.id, stake)
        return True

    async def _set_aside(self, tx: Transaction, proposal: Proposal, ruling: Ruling) -> None:
        now = self._clock.now()
        if ruling.next is Next.VOID:
            await outcomes.void(tx, proposal, ruling.why, now)
        elif ruling.next is Next.BLOCK:
            assert ruling.review is not None
            if await proposals.move(
                tx, replace(proposal, review=ruling.review), ProposalStatus.BLOCKED, now, ruling.review
            ):
                await outcomes.show(tx, proposal, tr("The guard checked again, and nothing was sent."))
        elif proposal.status is ProposalStatus.APPROVED:
            session = calendar.next_session(proposal.plan.instrument.calendar, now)
            waiting = replace(proposal, expires_at=session.closes)
            if await proposals.move(tx, waiting, ProposalStatus.WAITING, now) and not proposal.authority:
                await outcomes.tell(
                    tx,
                    proposal,
                    "waiting",
                    tr("Approved, waiting for the open: {title}", title=proposal.plan.title),
                    tr(
                        "Nothing is sent until {time}, when it is checked again. Your present stops stay in place. "
                        "The desk must be running then; /orders can withdraw it.",
                        time=short_time(session.opens),
                    ),
                )

    async def _offer_again(self, proposal: Proposal, ruling: Ruling) -> None:
        try:
            draft = await self._drafts.redraft(proposal, ruling.instead)
        except (BadInput, Unavailable) as error:
            async with self._db.transaction() as tx:
                await outcomes.void(tx, proposal, f"{ruling.why} {error}", self._clock.now())
            return
        now = self._clock.now()
        if proposal.status is ProposalStatus.WAITING or proposal.mandate_id:
            # Nobody is looking at the chat when a job makes a card.
            draft = replace(draft, expires_at=calendar.next_close(draft.plan.instrument.calendar, now))
        async with self._db.transaction() as tx:
            if await proposals.move(tx, proposal, ProposalStatus.REPLACED, now, ruling.why):
                fresh = await self._drafts.store(tx, draft, f"renew:{proposal.id}")
                await outcomes.show(
                    tx, fresh, tr("Not sent: {title}. {why}", title=proposal.plan.title, why=ruling.why)
                )


def _is_due(queued: Proposal, now: datetime) -> bool:
    lapsed = queued.plan.action.is_entry and now >= queued.expires_at
    is_open = calendar.session_at(queued.plan.instrument.calendar, now).is_open(now)
    return queued.status is ProposalStatus.APPROVED or lapsed or is_open
