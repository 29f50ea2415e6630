"""A person's decisions on their cards. Only a button leads here; a mandate approves in `trading.mandates`."""

from collections.abc import Mapping

from core.clock import Clock
from core.errors import BadInput
from core.language import tr, tr_later
from core.plans import Proposal, ProposalStatus
from core.recheck import price_move
from storage import people, proposals
from storage.db import Database
from trading import outcomes
from trading.execution import Executor
from trading.proposals import Proposals

_WHY_CLOSED = {
    ProposalStatus.PENDING: tr_later("This card has not been approved, and nothing was sent."),
    ProposalStatus.APPROVED: tr_later("You have already approved this, and it goes out only once."),
    ProposalStatus.WAITING: tr_later("You have already approved this, and it waits for the open."),
    ProposalStatus.EXECUTING: tr_later("You have already approved this, and it goes out only once."),
    ProposalStatus.DONE: tr_later("This was already approved and sent, once. See /orders and /positions."),
    ProposalStatus.REJECTED: tr_later("You rejected this card, so nothing was sent."),
    ProposalStatus.EXPIRED: tr_later("This card has expired, and nothing was sent."),
    ProposalStatus.REPLACED: tr_later("A newer card has replaced this one, and nothing was sent from it."),
    ProposalStatus.BLOCKED: tr_later("The guard blocked this, and nothing was sent."),
    ProposalStatus.VOID: tr_later("This card is void, and nothing was sent."),
    ProposalStatus.WITHDRAWN: tr_later("This card was withdrawn, and nothing was sent."),
    ProposalStatus.LOST: tr_later(
        "A restored backup closed this card, so this tap sent nothing. It may have gone out before: see /history."
    ),
}


class Closed(BadInput):
    """The card that was pressed can take no more decisions."""

    def __init__(self, status: ProposalStatus) -> None:
        super().__init__(tr(_WHY_CLOSED[status]))


class Approvals:
    def __init__(self, db: Database, clock: Clock, drafts: Proposals, executors: Mapping[int, Executor]) -> None:
        self._db, self._clock, self._drafts, self._executors = db, clock, drafts, executors

    async def on_card(self, person_id: int, proposal_id: int, revision: int) -> Proposal:
        """The proposal, if it is this person's and the card shows its latest revision."""
        proposal = await proposals.get(self._db.reader, person_id, proposal_id)
        if proposal is None:
            raise BadInput(tr("I do not know that card, so nothing was sent."))
        if proposal.status is ProposalStatus.LOST:
            raise Closed(proposal.status)
        if proposal.revision != revision:
            raise Closed(ProposalStatus.REPLACED)
        return proposal

    async def approve(
        self, person_id: int, proposal_id: int, revision: int, confirming: bool = False
    ) -> Proposal | None:
        """Returns a proposal that needs its second tap. Otherwise what follows arrives as notices."""
        proposal = await self.on_card(person_id, proposal_id, revision)
        book, now = await people.book(self._db.reader, proposal.book_id), self._clock.now()
        if book.id not in self._executors and proposal.status is ProposalStatus.PENDING:
            raise BadInput(tr("The {book} is not in use now, so nothing was sent.", book=book.label))
        async with self._db.transaction() as tx:
            if book.live and not confirming:
                if await proposals.arm(tx, proposal, now):
                    return proposal
                won = False
            else:
                won = await proposals.approve(tx, proposal_id, revision, person_id, now, now + book.rules.card_lifetime)
        if won:
            await self._executors[book.id].run()
            return None
        latest = await self.on_card(person_id, proposal_id, revision)
        if latest.status is ProposalStatus.PENDING and now < latest.expires_at:
            raise Closed(latest.status)
        await self.renew(latest)
        return None

    async def renew(self, expired: Proposal) -> None:
        """One fresh card at today's price, however often it is asked for."""
        if expired.status not in (ProposalStatus.PENDING, ProposalStatus.EXPIRED):
            raise Closed(expired.status)
        draft = await self._drafts.redraft(expired)
        why, plan, quote = tr("That card had expired, so nothing was sent."), expired.plan, draft.plan.quote
        if plan.action.is_entry and not plan.limit_named and quote:
            book = await people.book(self._db.reader, expired.book_id)
            why = f"{why} {price_move(plan, quote, book.rules) or ''}".strip()
        async with self._db.transaction() as tx:
            latest = await proposals.get(tx, expired.person_id, expired.id)
            assert latest is not None
            if latest.status not in (ProposalStatus.PENDING, ProposalStatus.EXPIRED):
                raise Closed(latest.status)
            await proposals.move(tx, latest, ProposalStatus.REPLACED, self._clock.now(), "expired")
            fresh = await self._drafts.store(tx, draft, f"renew:{expired.id}")
            await outcomes.show(tx, fresh, why)

    async def reject(self, proposal: Proposal) -> None:
        await self._end(proposal, (ProposalStatus.PENDING, ProposalStatus.EXPIRED), ProposalStatus.REJECTED)

    async def withdraw(self, proposal: Proposal) -> None:
        """Takes back an approval that has not been acted on."""
        await self._end(proposal, (ProposalStatus.WAITING, ProposalStatus.APPROVED), ProposalStatus.WITHDRAWN)

    async def _end(self, proposal: Proposal, allowed: tuple[ProposalStatus, ...], to: ProposalStatus) -> None:
        async with self._db.transaction() as tx:
            latest = await proposals.get(tx, proposal.person_id, proposal.id)
            assert latest is not None
            if latest.revision != proposal.revision:
                raise Closed(ProposalStatus.REPLACED)
            if latest.status not in allowed:
                raise Closed(latest.status)
            await proposals.move(tx, latest, to, self._clock.now())
