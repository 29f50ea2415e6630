"""Mandates, from their read-back to their end. Granting and ending one are audited."""

from datetime import datetime

from core.mandates import Mandate, MandateTerms
from core.people import Book
from storage import audit
from storage.codec import dump, load
from storage.db import Sql, Transaction

_GRANTED = "granted_at IS NOT NULL AND ended_at IS NULL"


async def draft(tx: Transaction, book: Book, terms: MandateTerms, token: str, now: datetime) -> None:
    """It takes the place of the book's earlier draft, whose button then does nothing."""
    await drop_draft(tx, book.id)
    await tx.run(
        "INSERT INTO mandates (person_id, book_id, terms_json, token, drafted_at, ends_at) VALUES (?, ?, ?, ?, ?, ?)",
        book.person_id,
        book.id,
        dump(terms),
        token,
        now,
        terms.ends_at,
    )


async def drop_draft(tx: Transaction, book_id: int) -> None:
    await tx.run("DELETE FROM mandates WHERE book_id = ? AND granted_at IS NULL", book_id)


async def drafted(sql: Sql, book_id: int, token: str) -> Mandate | None:
    return next(iter(await _where(sql, "book_id = ? AND token = ?", book_id, token)), None)


async def grant(tx: Transaction, mandate: Mandate, now: datetime) -> None:
    await tx.run("UPDATE mandates SET granted_at = ?, token = NULL WHERE id = ?", now, mandate.id)
    await audit.append(tx, now, mandate.person_id, "mandate_granted", mandate=mandate)


async def end(tx: Transaction, mandate: Mandate, why: str, now: datetime) -> None:
    await tx.run("UPDATE mandates SET ended_at = ? WHERE id = ?", now, mandate.id)
    await audit.append(tx, now, mandate.person_id, "mandate_ended", mandate_id=mandate.id, why=why)


async def granted(sql: Sql, book_id: int | None = None) -> list[Mandate]:
    """Everyone's, unless a book is named. One whose date has passed is among them until it has been ended."""
    return await _where(sql, f"{_GRANTED} AND (? IS NULL OR book_id = ?)", book_id, book_id)


async def in_force(sql: Sql, book_id: int, now: datetime) -> Mandate | None:
    return next(iter(await _where(sql, f"{_GRANTED} AND book_id = ? AND ends_at > ?", book_id, now)), None)


async def approvals_since(sql: Sql, book_id: int, since: datetime) -> int:
    """Under any of the book's mandates, so that granting another does not refill the day."""
    count = "SELECT count(*) FROM proposals WHERE book_id = ? AND mandate_id IS NOT NULL AND approved_at >= ?"
    return int(await sql.value(count, book_id, since))


async def _where(sql: Sql, condition: str, *values: object) -> list[Mandate]:
    return [
        Mandate(
            row["id"],
            row["person_id"],
            row["book_id"],
            load(MandateTerms, row["terms_json"]),
            datetime.fromisoformat(row["drafted_at"]),
        )
        for row in await sql.all(f"SELECT * FROM mandates WHERE {condition}", *values)
    ]
