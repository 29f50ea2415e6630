"""A person's decisions on changes of their rules, and the end of each cooling period. Only a button confirms."""

from core.clock import Clock
from core.cooling import REVISION, Confirmed, ReadBack, Standing, Waiting, judge
from core.errors import BadInput
from core.house_rules import changed, cooling_of, present, sentence
from core.language import speaking, tr, tr_later
from core.people import Book
from core.rule_words import Reading
from storage import people, rule_changes, rule_drafts
from storage.db import Database, Transaction
from storage.rule_drafts import Draft
from trading import outcomes
from trading.rule_drafts import draft

_UNKNOWN = tr_later("I do not know that card, so no rule was changed.")
_WHY_CLOSED = {
    "confirmed": tr_later("You have already confirmed this, and it counts only once. See /rules."),
    "cancelled": tr_later("You cancelled this card, so no rule was changed."),
    "expired": tr_later("This card has expired, and no rule was changed."),
}


async def confirm(db: Database, clock: Clock, person_id: int, draft_id: int, revision: int) -> Confirmed | ReadBack:
    """Judged now, against the rules in force now. An expired card changes nothing, and gives a fresh one."""
    async with db.transaction() as tx:
        now, pending = clock.now(), await _pending(tx, person_id, draft_id, revision)
        before = await rule_drafts.standing(tx, pending.book_id, now)
        book = before.book
        if not await _is_open(tx, book):
            raise BadInput(tr("That card's book has been reset or closed, so no rule was changed."))
        if now >= pending.expires_at:
            await rule_changes.close_draft(tx, person_id, draft_id, "expired", now)
            reading = Reading(tuple(pending.changes), tuple(pending.unread))
            return await draft(tx, book.id, reading, f"renew:{draft_id}", "renewal", now)

        await rule_changes.close_draft(tx, person_id, draft_id, "confirmed", now)
        effects = judge(before, pending.changes)
        for effect in (each for each in effects if not each.is_idle):
            if effect.replaces:
                await rule_changes.drop(tx, book, effect.replaces, "replaced", now)
            if effect.wait:
                await rule_changes.start_waiting(tx, book, effect.after, now, now + effect.wait)
            elif effect.after != effect.before:
                await rule_changes.apply(tx, book.id, effect.after, now)
        if any(effect.delays_others for effect in effects):
            await _put_off(tx, before)
        return Confirmed(effects, await rule_drafts.standing(tx, book.id, now))


async def cancel(db: Database, clock: Clock, person_id: int, draft_id: int, revision: int) -> None:
    async with db.transaction() as tx:
        await _pending(tx, person_id, draft_id, revision)
        await rule_changes.close_draft(tx, person_id, draft_id, "cancelled", clock.now())


async def stop_waiting(
    db: Database, clock: Clock, person_id: int, waiting_id: int, revision: int
) -> tuple[Book, Waiting]:
    """Takes back a loosening that is not in force yet."""
    async with db.transaction() as tx:
        waiting = await rule_drafts.waiting(tx, person_id, waiting_id)
        if waiting is None or revision != REVISION:
            raise BadInput(tr("That change is no longer waiting: it took effect or was cancelled. See /rules."))
        book = await people.book(tx, waiting.book_id)
        await rule_changes.drop(tx, book, waiting, "cancelled", clock.now())
    return book, waiting


async def apply_due(db: Database, clock: Clock) -> None:
    """Puts in force each change that has waited its time. Safe to run twice, or beside a press."""
    if not await rule_drafts.due(db.reader, clock.now()):
        return
    async with db.transaction() as tx:
        now = clock.now()
        for waiting in await rule_drafts.due(tx, now):
            book = await people.book(tx, waiting.book_id)
            if not await _is_open(tx, book):
                await rule_changes.drop(tx, book, waiting, "book closed", now)
                continue
            await rule_changes.mature(tx, waiting, now)
            with speaking(await people.language_of(tx, book.person_id)):
                await _tell_in_force(tx, book, waiting)


async def _tell_in_force(tx: Transaction, before: Book, waiting: Waiting) -> None:
    change = waiting.change
    was = present(before, *change.key).shown
    title = tr("Now in force · {label}: {before} → {after}", label=change.label, before=was, after=change.shown)
    text = f"{sentence(change, changed(before, change))}\n\n{before.label}"
    await outcomes.announce(tx, before, f"rule_due:{waiting.id}", title, text, [(tr("Rules"), "/rules")])


async def _pending(tx: Transaction, person_id: int, draft_id: int, revision: int) -> Draft:
    found = await rule_drafts.get(tx, person_id, draft_id)
    if found is None or revision != REVISION:
        raise BadInput(tr(_UNKNOWN))
    if found.status != "pending":
        raise BadInput(tr(_WHY_CLOSED[found.status]))
    return found


async def _is_open(tx: Transaction, book: Book) -> bool:
    return any(each.id == book.id for each in await people.books_of(tx, book.person_id))


async def _put_off(tx: Transaction, before: Standing) -> None:
    """A longer cooling period is a tightening, so it holds at once for what is already waiting too."""
    after = await rule_drafts.standing(tx, before.book.id, before.now)
    for waiting in after.waiting:
        if waiting in before.waiting and (due_at := waiting.confirmed_at + cooling_of(after.book)) > waiting.due_at:
            await rule_changes.put_off(tx, after.book, waiting, before.now, due_at)
