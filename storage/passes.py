"""When the sentinel next looks at each book, and what it last found."""

from dataclasses import dataclass
from datetime import datetime

from storage.codec import dump, load
from storage.db import Sql, Transaction, moment


@dataclass(frozen=True)
class Pass:
    at: datetime
    positions: int
    findings: tuple[str, ...]


async def last(sql: Sql, book_id: int) -> Pass | None:
    stored = await sql.value("SELECT pass_json FROM sentinel_passes WHERE book_id = ?", book_id)
    return load(Pass, stored) if stored else None


async def next_at(sql: Sql, book_id: int) -> datetime | None:
    """None for at once."""
    return moment(await sql.value("SELECT next_at FROM sentinel_passes WHERE book_id = ?", book_id))


async def books_due(sql: Sql, now: datetime) -> set[int]:
    rows = await sql.all("SELECT book_id FROM sentinel_passes WHERE next_at IS NULL OR next_at <= ?", now)
    return {row[0] for row in rows}


async def wake(tx: Transaction, book_id: int) -> None:
    await tx.run("UPDATE sentinel_passes SET next_at = NULL WHERE book_id = ?", book_id)


async def begin(tx: Transaction, book_id: int, retry_at: datetime) -> None:
    await tx.run(
        "INSERT INTO sentinel_passes (book_id, next_at) VALUES (?, ?) "
        "ON CONFLICT (book_id) DO UPDATE SET next_at = excluded.next_at",
        book_id,
        retry_at,
    )


async def finish(tx: Transaction, book_id: int, done: Pass, again_at: datetime) -> None:
    """A wake that came during the pass still holds."""
    await tx.run(
        "UPDATE sentinel_passes SET pass_json = ?, next_at = iif(next_at IS NULL, NULL, ?) WHERE book_id = ?",
        dump(done),
        again_at,
        book_id,
    )
