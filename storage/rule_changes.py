"""The writes that decide a draft or change a rule, each with its audit row. The agent cannot import this."""

from datetime import datetime

from core.cooling import Waiting
from core.house_rules import Change, changed, present
from core.people import Book
from storage import audit, people
from storage.db import Transaction


async def close_draft(tx: Transaction, person_id: int, draft_id: int, status: str, now: datetime) -> None:
    await tx.run("UPDATE rule_drafts SET status = ? WHERE id = ?", status, draft_id)
    await audit.append(tx, now, person_id, f"rules_{status}", draft_id=draft_id)


async def apply(tx: Transaction, book_id: int, change: Change, now: datetime) -> None:
    book = await people.book(tx, book_id)
    await people.set_rules(tx, book_id, changed(book, change).rules)
    before = present(book, *change.key).figure
    await audit.append(tx, now, book.person_id, "rule_changed", book_id=book_id, change=change, before=before)


async def start_waiting(tx: Transaction, book: Book, change: Change, now: datetime, due_at: datetime) -> None:
    await tx.run(
        "INSERT INTO waiting_rules (person_id, book_id, field, subject, figure, confirmed_at, due_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        book.person_id,
        book.id,
        *change.key,
        change.figure,
        now,
        due_at,
    )
    await audit.append(tx, now, book.person_id, "rule_waiting", book_id=book.id, change=change, due_at=due_at)


async def put_off(tx: Transaction, book: Book, waiting: Waiting, now: datetime, due_at: datetime) -> None:
    await tx.run("UPDATE waiting_rules SET due_at = ? WHERE id = ?", due_at, waiting.id)
    await audit.append(tx, now, book.person_id, "rule_waiting", book_id=book.id, change=waiting.change, due_at=due_at)


async def mature(tx: Transaction, waiting: Waiting, now: datetime) -> None:
    await tx.run("DELETE FROM waiting_rules WHERE id = ?", waiting.id)
    await apply(tx, waiting.book_id, waiting.change, now)


async def drop(tx: Transaction, book: Book, waiting: Waiting, why: str, now: datetime) -> None:
    await tx.run("DELETE FROM waiting_rules WHERE id = ?", waiting.id)
    await audit.append(tx, now, book.person_id, "rule_dropped", book_id=book.id, change=waiting.change, why=why)
