"""Notices that the desk was not running, and folds what happened meanwhile into one catch-up for each person."""

from datetime import datetime, timedelta

from core.clock import Clock
from core.language import speaking
from core.people import Notice
from storage import notices, outages, people, proposals, stakes
from storage.db import Database, Transaction
from storage.outages import Outage
from trading.ledger import protection_by_ledger

# A restart is not an outage.
_SHORTEST = timedelta(minutes=5)
_BEAT_EVERY = timedelta(minutes=1)
_FOLDED = ("fill", "order", "action", "exits")


class Downtime:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db, self._clock = db, clock

    async def note_running(self) -> bool:
        """Whether a catch-up is owed. Until `report`, new notices are held back for it."""
        now, last = self._clock.now(), await outages.last_beat(self._db.reader)
        if last is None or now - last >= _BEAT_EVERY:
            async with self._db.transaction() as tx:
                if last and now - last >= _SHORTEST:
                    await outages.begin(tx)
                await outages.beat(tx, now)
        return await outages.current(self._db.reader) is not None

    async def report(self) -> None:
        async with self._db.transaction() as tx:
            if outage := await outages.current(tx):
                held = [each for each in await notices.unsent_after(tx, outage.last_notice_id) if each.kind in _FOLDED]
                for person_id in {book.person_id for book in await people.all_books(tx)}:
                    theirs = [each for each in held if each.person_id == person_id]
                    with speaking(await people.language_of(tx, person_id)):
                        await _fold(tx, person_id, theirs, outage, self._clock.now())
                await outages.end(tx)
                await outages.beat(tx, self._clock.now())


async def _fold(tx: Transaction, person_id: int, held: list[Notice], outage: Outage, now: datetime) -> None:
    books = await people.books_of(tx, person_id)
    unwatched, positions = [], 0
    for book in (each for each in books if not each.is_tracked):
        for symbol in await stakes.of_book(tx, book.id):
            positions += 1
            unwatched += [symbol] if (await protection_by_ledger(tx, book.id, symbol)).watched else []
    expired = [each.plan.title for each in await proposals.expired_since(tx, person_id, outage.began)]
    facts: dict[str, object] = {
        "began": outage.began,
        "ended": now,
        "events": [{"kind": each.kind, "facts": each.facts} for each in held],
        "expired": expired,
        "positions": positions,
        "unwatched": unwatched,
        "unreached": [book.label for book in books if not book.reconciled],
    }
    await outages.keep_catch_up(tx, person_id, facts)
    for each in held:
        await notices.mark_delivered(tx, each.id)
    if held or expired or unwatched or facts["unreached"]:
        await notices.add(tx, person_id, None, f"catch_up:{outage.began}", "catch_up", **facts)
