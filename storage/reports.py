"""Finished research runs, and the horizon that each person last gave for a symbol."""

from dataclasses import dataclass
from datetime import datetime

from core.people import Book
from core.research import Rating, Report
from storage import documents
from storage.codec import dump, load
from storage.db import Sql, Transaction


@dataclass(frozen=True)
class Stored:
    id: int
    book_id: int
    report: Report
    # The thread's last message when it was last shown there.
    shown_after_message: int


@dataclass(frozen=True)
class Listed:
    id: int
    roster: str
    symbol: str
    rating: Rating | None
    at: datetime


async def add(tx: Transaction, book: Book, report: Report) -> Stored:
    sheet, verdict = report.sheet, report.verdict
    symbol = sheet.instrument.symbol
    report_id = await tx.value(
        "INSERT INTO reports (person_id, book_id, roster, symbol, rating, at, report_json) "
        "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
        book.person_id,
        book.id,
        report.roster,
        symbol,
        verdict and verdict.rating,
        sheet.fetched_at,
        dump(report),
    )
    said = [f"{sheet.instrument.name}, /{report.roster}" + (f": {verdict.rating.label}." if verdict else ".")]
    said += [each.summary for each in reversed(report.contributions)] + [c.text for c in report.claims if c.support]
    await documents.put_report(tx, book.person_id, report_id, symbol, " ".join(filter(None, said)), sheet.fetched_at)
    return Stored(report_id, book.id, report, 0)


async def get(sql: Sql, person_id: int, report_id: int) -> Stored | None:
    return next(iter(await _where(sql, "person_id = ? AND id = ?", person_id, report_id)), None)


async def latest(sql: Sql, book: Book, roster: str, symbol: str) -> Stored | None:
    condition = "person_id = ? AND symbol = ? AND book_id = ? AND roster = ? ORDER BY id DESC LIMIT 1"
    return next(iter(await _where(sql, condition, book.person_id, symbol, book.id, roster)), None)


async def latest_verdict(sql: Sql, person_id: int, symbol: str) -> Stored | None:
    condition = "person_id = ? AND symbol = ? AND rating IS NOT NULL ORDER BY id DESC LIMIT 1"
    return next(iter(await _where(sql, condition, person_id, symbol)), None)


async def in_thread(sql: Sql, thread_id: int, count: int) -> list[Stored]:
    """The last shown first."""
    return await _where(sql, "thread_id = ? ORDER BY shown_after_message DESC LIMIT ?", thread_id, count)


async def note_shown(tx: Transaction, report_id: int, thread_id: int, message_id: int) -> None:
    await tx.run(
        "UPDATE reports SET thread_id = (SELECT id FROM threads WHERE id = ?), shown_after_message = ? WHERE id = ?",
        thread_id,
        message_id,
        report_id,
    )


async def page(sql: Sql, person_id: int, symbol: str | None, offset: int, count: int) -> list[Listed]:
    rows = await sql.all(
        "SELECT id, roster, symbol, rating, at FROM reports WHERE person_id = ? AND (? IS NULL OR symbol = ?) "
        "ORDER BY id DESC LIMIT ? OFFSET ?",
        person_id,
        symbol,
        symbol,
        count,
        offset,
    )
    return [Listed(r[0], r[1], r[2], Rating(r[3]) if r[3] else None, datetime.fromisoformat(r[4])) for r in rows]


async def delete(tx: Transaction, report_id: int) -> None:
    await tx.run("DELETE FROM reports WHERE id = ?", report_id)
    await documents.drop_report(tx, report_id)


async def horizon(sql: Sql, person_id: int, symbol: str) -> str | None:
    kept: str | None = await sql.value(
        "SELECT horizon FROM horizons WHERE person_id = ? AND symbol = ?", person_id, symbol
    )
    return kept


async def set_horizon(tx: Transaction, person_id: int, symbol: str, words: str | None) -> None:
    await tx.run("DELETE FROM horizons WHERE person_id = ? AND symbol = ?", person_id, symbol)
    if words:
        await tx.run("INSERT INTO horizons VALUES (?, ?, ?)", person_id, symbol, words)


async def _where(sql: Sql, condition: str, *values: object) -> list[Stored]:
    rows = await sql.all(f"SELECT * FROM reports WHERE {condition}", *values)
    return [Stored(r["id"], r["book_id"], load(Report, r["report_json"]), r["shown_after_message"]) for r in rows]
