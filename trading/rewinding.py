"""Makes a restored database safe to run. It is behind the broker and the chat, so it may act on nothing that it holds.

What was under way may have been sent, changed or taken back since, and any leave that it holds may have been revoked.
"""

from dataclasses import replace
from datetime import datetime

from core.clock import dated_time
from core.language import speaking, tr, tr_context
from core.naming import counted, trade_title
from core.people import Book, Person
from core.plans import Origin, Proposal, ProposalStatus
from core.requests import Action
from storage import (
    audit,
    mandates,
    notices,
    passes,
    people,
    personal_data,
    proposals,
    rewinding,
    rule_changes,
    rule_drafts,
    stakes,
)
from storage.db import Database, Transaction
from storage.rewinding import Replaced, Sequel

_OPEN = (ProposalStatus.PENDING, ProposalStatus.APPROVED, ProposalStatus.WAITING, ProposalStatus.EXECUTING)
_WHY = "a backup was restored"
_MOST_NAMED = 10


async def rewind(db: Database, replaced: Replaced, as_of: datetime, now: datetime, wall_time: datetime) -> bool:
    """Returns whether the owner is halted. `now` is by the database's own clock, which may be a replay's."""
    sequel = replaced.sequel
    async with db.transaction() as tx:
        await rewinding.forget_the_chat(tx, replaced, wall_time)
        owner = await people.ensure_owner(tx, now)
        if sequel:
            await rewinding.follow(tx, sequel)
        for person in (owner, *await people.members(tx)):
            if sequel and person.id in sequel.erased_members:
                await personal_data.erase(tx, person.id, now, keep_access=False)
            else:
                with speaking(person.language):
                    await _rewind_person(tx, person, sequel, as_of, now, wall_time)
    return (await people.get(db.reader, owner.id)).halted


async def _rewind_person(
    tx: Transaction, person: Person, sequel: Sequel | None, as_of: datetime, now: datetime, wall_time: datetime
) -> None:
    await audit.append(tx, now, person.id, "restored", as_of=as_of)
    books = [await people.book(tx, book_id) for book_id in await rewinding.unclosed_books(tx, person.id)]
    at_a_broker = any(each.is_at_a_broker for each in books)
    halted = person.halted or at_a_broker or sequel is None or person.id in sequel.halted
    if await people.set_halted(tx, person.id, halted):
        await audit.append(tx, now, person.id, "halted")
    closed = [each.plan.title for book in books for each in await _close_proposals(tx, book, now)]
    revoked = [await _revoke_leave(tx, book, now) for book in books]
    for book in (each for each in books if each.is_at_a_broker):
        for stake in (await stakes.of_book(tx, book.id)).values():
            if stake.closing:
                closed.append(
                    trade_title(Action.closing(stake.direction), counted(stake.instrument, stake.closing.left))
                )
            await stakes.save(tx, book.id, replace(stake, closing=None, from_a_backup=True))
        await passes.wake(tx, book.id)

    lines = [
        tr("Paper trades, rules, alerts and threads are as they were then. Buttons above this one no longer work."),
        _closed_text(closed),
        tr("Mandates and loosenings that were still waiting have ended; set them again if you want them.")
        * any(revoked),
        tr(
            "Your broker's account has not gone back. Orders placed since then now count as placed outside the desk, "
            "which never alters them. Check each position's stop and your open orders."
        )
        * at_a_broker,
        tr("Whoever you removed or unlinked since then is back: check /invite list and /link list.")
        * (sequel is None and person.role == "owner"),
        tr("Trading is halted until /resume. Stops stay, and you can still sell.") * halted,
    ]
    buttons = [(tr("Positions"), "/positions"), (tr("Orders"), "/orders"), (tr("Rules"), "/rules")]
    await notices.add(
        tx,
        person.id,
        None,
        # As news of access, it goes to every app: each has buttons that it outdates.
        f"access:restored:{wall_time}",
        "text",
        title=tr("Restored from a backup of {time}", time=dated_time(as_of)),
        text="\n\n".join(filter(None, lines)),
        buttons=buttons,
    )


async def _close_proposals(tx: Transaction, book: Book, now: datetime) -> list[Proposal]:
    """An order that one of them has recorded is looked up by the next reconciliation, and never sent again."""
    unfinished = await proposals.with_status(tx, book.id, *_OPEN)
    for proposal in unfinished:
        await proposals.move(tx, proposal, ProposalStatus.LOST, now, _WHY)
        await rewinding.withdraw_news_of(tx, proposal.id)
    return [each for each in unfinished if each.origin is not Origin.SENTINEL]


async def _revoke_leave(tx: Transaction, book: Book, now: datetime) -> bool:
    """Returns whether the book had a mandate, or a loosening in its cooling period."""
    for draft_id in await rewinding.pending_rule_drafts(tx, book.id):
        await rule_changes.close_draft(tx, book.person_id, draft_id, "expired", now)
    loosenings = (await rule_drafts.standing(tx, book.id, now)).waiting
    for waiting in loosenings:
        await rule_changes.drop(tx, book, waiting, _WHY, now)
    await mandates.drop_draft(tx, book.id)
    granted = await mandates.granted(tx, book.id)
    for mandate in granted:
        await mandates.end(tx, mandate, _WHY, now)
    return bool(loosenings or granted)


def _closed_text(closed: list[str]) -> str:
    if not closed:
        return ""
    titles = closed[:_MOST_NAMED] + ["…"] * (len(closed) > _MOST_NAMED)
    return tr(
        "These were open then, and I will not send them: {titles}. One may have gone out after the backup, "
        "so look before you ask again.",
        titles=tr_context("between clauses", "; ").join(titles),
    )
