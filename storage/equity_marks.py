"""The desk's own daily marks, for books whose broker keeps no history."""

from core.performance import Mark, Tally
from storage.codec import dump, load
from storage.db import Sql, Transaction


async def of_book(sql: Sql, book_id: int) -> list[Mark]:
    rows = await sql.all("SELECT mark_json FROM equity_marks WHERE book_id = ? ORDER BY day", book_id)
    return [load(Mark, row[0]) for row in rows]


async def latest(sql: Sql, book_id: int) -> tuple[Mark, Tally] | None:
    row = await sql.one(
        "SELECT mark_json, tally_json FROM equity_marks WHERE book_id = ? ORDER BY day DESC LIMIT 1", book_id
    )
    return (load(Mark, row[0]), load(Tally, row[1])) if row else None


async def add(tx: Transaction, book_id: int, mark: Mark, tally: Tally) -> None:
    """A day's first mark stands, and a book that has been erased gets none."""
    await tx.run(
        "INSERT OR IGNORE INTO equity_marks SELECT id, ?, ?, ? FROM books WHERE id = ?",
        mark.day.isoformat(),
        dump(mark),
        dump(tally),
        book_id,
    )
