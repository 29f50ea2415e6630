"""Proposals that need no card of their own, because a card or a standing rule has approved them already."""

from datetime import datetime
from uuid import uuid4

from core.language import listed, tr
from core.naming import counted
from core.people import Book
from core.plans import Origin, Proposal, ProposalStatus, Review, TradePlan
from core.requests import Terms, TradeRequest
from storage import proposals, stakes
from storage.db import Transaction
from trading import outcomes


async def authorise(
    tx: Transaction,
    book: Book,
    plan: TradePlan,
    authority: str,
    why: str,
    now: datetime,
    parent: Proposal | None = None,
) -> None:
    """It goes to the executor like any other, and is checked again there."""
    uuid = uuid4()
    draft = Proposal(
        id=0,
        uuid=uuid,
        person_id=book.person_id,
        book_id=book.id,
        thread_id=parent.thread_id if parent else None,
        revision=1,
        origin=parent.origin if parent else Origin.SENTINEL,
        status=ProposalStatus.APPROVED,
        request=TradeRequest(plan.action, plan.instrument, Terms(), why),
        plan=plan,
        review=Review(),
        expires_at=now + book.rules.card_lifetime,
        parent_id=parent.id if parent else None,
        authority=authority,
    )
    await proposals.insert(tx, draft, f"authorised:{uuid}", now)


async def fan_out(tx: Transaction, book: Book, whole: Proposal, now: datetime) -> None:
    """Each part goes its own way, so that one that is stuck or closed holds up no other."""
    if not await proposals.move(tx, whole, ProposalStatus.DONE, now):
        return
    unsent = await proposals.with_status(tx, book.id, ProposalStatus.WAITING, ProposalStatus.APPROVED)
    for entry in (each for each in unsent if each.plan.action.is_entry):
        await proposals.move(tx, entry, ProposalStatus.WITHDRAWN, now, "close everything")
    for part in whole.plan.parts:
        await authorise(tx, book, part, whole.as_authority, whole.request.said, now, whole)
    text = tr("Each fill is reported as it comes. What cannot trade now waits for its open; /orders shows it.")
    await outcomes.tell(tx, whole, "closing", tr("Closing everything"), text)
    shown = {part.symbol: part.held for part in whole.plan.parts if part.action.is_sale}
    held = (await stakes.of_book(tx, book.id)).values()
    extra = [(each.instrument, each.size - shown.get(each.symbol, 0)) for each in held]
    if left := [counted(instrument, more, by_symbol=True) for instrument, more in extra if more > 0]:
        title = tr("You will still hold {holdings}", holdings=listed(left))
        text = tr("They came after the card, so it did not cover them.")
        await outcomes.announce(
            tx, book, f"closing:{whole.id}:left", title, text, [(tr("Close the rest"), "/close all")]
        )
