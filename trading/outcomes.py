"""Tells the person what became of a proposal, where no order's own notice will."""

from datetime import datetime

from core.plans import Proposal, ProposalStatus
from storage import notices, proposals
from storage.db import Transaction


async def tell(tx: Transaction, proposal: Proposal, topic: str, title: str, text: str) -> None:
    """Once for each `topic`."""
    await notices.add(
        tx, proposal.person_id, proposal.thread_id, f"{topic}:{proposal.id}", "text", title=title, text=text
    )


async def show(tx: Transaction, proposal: Proposal, why: str) -> None:
    """Sends the proposal's own card, under the reason for it."""
    key = f"proposal:{proposal.id}:{proposal.revision}:{proposal.status}"
    await notices.add(tx, proposal.person_id, proposal.thread_id, key, "proposal", proposal_id=proposal.id, why=why)


async def void(tx: Transaction, proposal: Proposal, why: str, now: datetime) -> None:
    if await proposals.move(tx, proposal, ProposalStatus.VOID, now, why):
        await tell(tx, proposal, "void", f"Void, nothing was sent: {proposal.plan.title}", why)
