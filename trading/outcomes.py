"""Tells the person what became of a proposal or a position, where no order's own notice will."""

from collections.abc import Sequence
from datetime import datetime

from core.language import tr
from core.people import Book
from core.plans import Origin, Proposal, ProposalStatus
from storage import notices, proposals
from storage.db import Transaction


async def announce(
    tx: Transaction,
    book: Book,
    key: str,
    title: str,
    text: str,
    buttons: Sequence[tuple[str, str]] | None = None,
) -> None:
    """Once for each `key`. A button is a label and a command; with none named, there is one for the positions."""
    buttons = [(tr("Positions"), "/positions")] if buttons is None else buttons
    await notices.add(tx, book.person_id, None, key, "text", title=title, text=text, buttons=buttons, book_id=book.id)


async def tell(tx: Transaction, proposal: Proposal, topic: str, title: str, text: str) -> None:
    """Once for each `topic`."""
    key = f"{topic}:{proposal.id}"
    await notices.add(
        tx, proposal.person_id, proposal.thread_id, key, "text", title=title, text=text, book_id=proposal.book_id
    )


async def show(tx: Transaction, proposal: Proposal, why: str) -> None:
    """Sends the proposal's own card, under the reason for it."""
    key = f"proposal:{proposal.id}:{proposal.revision}:{proposal.status}"
    await notices.add(tx, proposal.person_id, proposal.thread_id, key, "proposal", proposal_id=proposal.id, why=why)


async def void(tx: Transaction, proposal: Proposal, why: str, now: datetime) -> None:
    if await proposals.move(tx, proposal, ProposalStatus.VOID, now, why) and proposal.origin is not Origin.SENTINEL:
        await tell(tx, proposal, "void", tr("Void, nothing was sent: {title}", title=proposal.plan.title), why)
