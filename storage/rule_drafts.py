"""Drafts of rule changes, and what is waiting. Nothing here changes a rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from core.cooling import Standing, Waiting
from core.house_rules import Change
from core.people import Book
from storage import audit, people
from storage.codec import dump, load
from storage.db import Row, Sql, Transaction


@dataclass(frozen=True)
class Draft:
    id: int
    book_id: int
    status: str
    changes: list[Change]
    unread: list[str]
    expires_at: datetime


async def add(
    tx: Transaction, book: Book, changes: Sequence[Change], unread: Sequence[str], cause: str, by: str, now: datetime
) -> Draft:
    """Or returns the draft that this cause has already made."""
    if earlier := await tx.one("SELECT * FROM rule_drafts WHERE person_id = ? AND cause = ?", book.person_id, cause):
        return _draft(earlier)
    (row,) = await tx.all(
        "INSERT INTO rule_drafts (person_id, book_id, cause, changes_json, unread_json, expires_at) "
        "VALUES (?, ?, ?, ?, ?, ?) RETURNING *",
        book.person_id,
        book.id,
        cause,
        dump(changes),
        dump(unread),
        now + book.rules.card_lifetime,
    )
    await audit.append(
        tx, now, book.person_id, "rules_drafted", draft_id=row["id"], book_id=book.id, changes=changes, by=by
    )
    return _draft(row)


async def get(sql: Sql, person_id: int, draft_id: int) -> Draft | None:
    row = await sql.one("SELECT * FROM rule_drafts WHERE person_id = ? AND id = ?", person_id, draft_id)
    return _draft(row) if row else None


async def standing(sql: Sql, book_id: int, now: datetime) -> Standing:
    approved = await sql.value("SELECT 1 FROM proposals WHERE book_id = ? AND approved_at IS NOT NULL LIMIT 1", book_id)
    return Standing(await people.book(sql, book_id), await _waiting(sql, "book_id = ?", book_id), bool(approved), now)


async def waiting(sql: Sql, person_id: int, waiting_id: int) -> Waiting | None:
    return next(iter(await _waiting(sql, "person_id = ? AND id = ?", person_id, waiting_id)), None)


async def due(sql: Sql, now: datetime) -> list[Waiting]:
    return await _waiting(sql, "due_at <= ?", now)


async def _waiting(sql: Sql, condition: str, *values: object) -> list[Waiting]:
    return [
        Waiting(
            row["id"],
            row["book_id"],
            Change(row["field"], None if row["figure"] is None else Decimal(row["figure"]), row["subject"]),
            datetime.fromisoformat(row["confirmed_at"]),
            datetime.fromisoformat(row["due_at"]),
        )
        for row in await sql.all(f"SELECT * FROM waiting_rules WHERE {condition} ORDER BY due_at, id", *values)
    ]


def _draft(row: Row) -> Draft:
    return Draft(
        row["id"],
        row["book_id"],
        row["status"],
        load(list[Change], row["changes_json"]),
        load(list[str], row["unread_json"]),
        datetime.fromisoformat(row["expires_at"]),
    )
