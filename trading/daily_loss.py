"""Remembers that a book reached its daily loss limit."""

from core.guard import daily_loss_reached
from core.instruments import US_CALENDAR
from core.language import speaking, tr
from core.money import percent
from core.snapshot import Snapshot
from market import calendar
from storage import audit, notices, people
from storage.db import Database


async def latch_daily_loss(db: Database, snapshot: Snapshot) -> None:
    """Once reached, the limit holds until the next session, whatever prices do meanwhile."""
    book, now = snapshot.book, snapshot.now
    if not daily_loss_reached(snapshot) or (book.loss_locked_until and now < book.loss_locked_until):
        return
    until = calendar.next_session(US_CALENDAR, now).opens
    with speaking(await people.language_of(db.reader, book.person_id)):
        title = tr("The book is down {loss} since the previous close", loss=percent(-snapshot.day_return))
        text = tr("Entries are blocked until the next session. Your stops stay, and you can still sell.")
    async with db.transaction() as tx:
        await people.lock_for_loss(tx, book.id, until)
        await audit.append(tx, now, book.person_id, "daily_loss", book_id=book.id, day_return=snapshot.day_return)
        await notices.add(
            tx,
            book.person_id,
            None,
            f"daily_loss:{book.id}:{until}",
            "text",
            book_id=book.id,
            title=title,
            text=text,
        )
