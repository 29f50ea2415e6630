"""Each person's schedules, and when each next falls due."""

from dataclasses import dataclass
from datetime import datetime

from core.schedules import Schedule
from storage.codec import dump, load
from storage.db import Sql, Transaction, moment

_ONE = "person_id = ? AND kind = ? AND book_id IS ?"
_IN_USE = "(book_id IS NULL OR book_id IN (SELECT id FROM books WHERE NOT closed AND NOT dormant))"


@dataclass(frozen=True)
class Scheduled:
    id: int
    person_id: int
    # None follows the active book.
    book_id: int | None
    kind: str
    schedule: Schedule
    zone: str
    next_at: datetime


async def put(
    tx: Transaction, person_id: int, kind: str, book_id: int | None, schedule: Schedule, zone: str, next_at: datetime
) -> None:
    """It gets a new id, so that a run of the one that it replaces cannot finish."""
    await remove(tx, person_id, kind, book_id)
    await tx.run(
        "INSERT INTO schedules (person_id, book_id, kind, schedule_json, zone, next_at) VALUES (?, ?, ?, ?, ?, ?)",
        person_id,
        book_id,
        kind,
        dump(schedule),
        zone,
        next_at,
    )


async def remove(tx: Transaction, person_id: int, kind: str, book_id: int | None = None) -> None:
    await tx.run(f"DELETE FROM schedules WHERE {_ONE}", person_id, kind, book_id)


async def get(sql: Sql, person_id: int, kind: str, book_id: int | None = None) -> Scheduled | None:
    return next(iter(await _where(sql, _ONE, person_id, kind, book_id)), None)


async def everyones(sql: Sql) -> list[Scheduled]:
    return await _where(sql, _IN_USE)


async def due(sql: Sql, now: datetime) -> list[Scheduled]:
    return await _where(sql, f"next_at <= ? AND {_IN_USE}", now)


async def first_after(sql: Sql, now: datetime) -> datetime | None:
    return moment(await sql.value(f"SELECT min(next_at) FROM schedules WHERE next_at > ? AND {_IN_USE}", now))


async def move(tx: Transaction, scheduled: Scheduled, zone: str, next_at: datetime) -> bool:
    """False if it has been moved, changed or removed since it was read."""
    update = "UPDATE schedules SET zone = ?, next_at = ? WHERE id = ? AND next_at = ?"
    return bool(await tx.run(update, zone, next_at, scheduled.id, scheduled.next_at))


async def _where(sql: Sql, condition: str, *values: object) -> list[Scheduled]:
    return [
        Scheduled(
            row["id"],
            row["person_id"],
            row["book_id"],
            row["kind"],
            load(Schedule, row["schedule_json"]),
            row["zone"],
            datetime.fromisoformat(row["next_at"]),
        )
        for row in await sql.all(f"SELECT * FROM schedules WHERE {condition} ORDER BY next_at, id", *values)
    ]
