"""People, their identities and their books."""

from datetime import datetime

from core.people import Book, Person
from storage.db import Row, Sql, Transaction


async def ensure_owner(tx: Transaction, now: datetime) -> Person:
    row = await tx.one("SELECT * FROM people WHERE role = 'owner'")
    if row is None:
        row = await tx.one("INSERT INTO people (role, created_at) VALUES ('owner', ?) RETURNING *", now)
        assert row is not None
        await tx.run("INSERT INTO books (person_id, broker) VALUES (?, 'paper')", row["id"])
    return _person(row)


async def get(sql: Sql, person_id: int) -> Person:
    (row,) = await sql.all("SELECT * FROM people WHERE id = ?", person_id)
    return _person(row)


async def identified(sql: Sql, platform: str, user_id: str) -> Person | None:
    row = await sql.one(
        "SELECT people.* FROM identities JOIN people ON people.id = person_id WHERE platform = ? AND user_id = ?",
        platform,
        user_id,
    )
    return _person(row) if row else None


async def user_id_on(sql: Sql, platform: str, person_id: int) -> str | None:
    user_id: str | None = await sql.value(
        "SELECT user_id FROM identities WHERE platform = ? AND person_id = ?", platform, person_id
    )
    return user_id


async def set_identity(tx: Transaction, platform: str, user_id: str, person_id: int) -> None:
    """Replaces the person's earlier identity on that platform."""
    await tx.run("DELETE FROM identities WHERE platform = ? AND person_id = ?", platform, person_id)
    await tx.run("INSERT INTO identities VALUES (?, ?, ?)", platform, user_id, person_id)


async def set_halted(tx: Transaction, person_id: int, halted: bool) -> bool:
    """Returns whether that was a change."""
    return bool(await tx.run("UPDATE people SET halted = ? WHERE id = ? AND halted != ?", halted, person_id, halted))


async def book(sql: Sql, book_id: int) -> Book:
    (row,) = await sql.all("SELECT * FROM books WHERE id = ?", book_id)
    return _book(row)


async def books_of(sql: Sql, person_id: int) -> list[Book]:
    """The active one first."""
    return [_book(row) for row in await sql.all("SELECT * FROM books WHERE person_id = ? ORDER BY id", person_id)]


async def all_books(sql: Sql) -> list[Book]:
    return [_book(row) for row in await sql.all("SELECT * FROM books ORDER BY id")]


async def set_reconciled(tx: Transaction, book_id: int, reconciled: bool) -> None:
    await tx.run("UPDATE books SET reconciled = ? WHERE id = ? AND reconciled != ?", reconciled, book_id, reconciled)


async def lock_for_loss(tx: Transaction, book_id: int, until: datetime) -> None:
    await tx.run("UPDATE books SET loss_locked_until = ? WHERE id = ?", until, book_id)


async def no_stop_symbols(sql: Sql, book_id: int) -> frozenset[str]:
    return frozenset(row[0] for row in await sql.all("SELECT symbol FROM no_stop_choices WHERE book_id = ?", book_id))


async def set_no_stop(tx: Transaction, book_id: int, symbol: str, chosen: bool) -> None:
    if chosen:
        await tx.run("INSERT OR IGNORE INTO no_stop_choices VALUES (?, ?)", book_id, symbol)
    else:
        await tx.run("DELETE FROM no_stop_choices WHERE book_id = ? AND symbol = ?", book_id, symbol)


def _person(row: Row) -> Person:
    return Person(row["id"], row["role"], bool(row["halted"]))


def _book(row: Row) -> Book:
    locked = row["loss_locked_until"]
    until = datetime.fromisoformat(locked) if locked else None
    return Book(row["id"], row["person_id"], row["broker"], bool(row["reconciled"]), until)
