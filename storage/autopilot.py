"""The autopilot's runs: each is claimed before it starts, and ends once."""

from datetime import datetime

from core.autopilot import AutopilotRun, Conclusion, Outcome
from core.people import Book
from storage import audit
from storage.codec import dump, load
from storage.db import Sql, Transaction


async def claim(tx: Transaction, book: Book, cause: str, asked_in: int | None, now: datetime) -> AutopilotRun | None:
    """None if this cause has had its run, or the book has one under way."""
    run_id = await tx.value(
        "INSERT OR IGNORE INTO autopilot_runs (person_id, book_id, cause, asked_in, started_at) "
        "VALUES (?, ?, ?, (SELECT id FROM threads WHERE id = ?), ?) RETURNING id",
        book.person_id,
        book.id,
        cause,
        asked_in,
        now,
    )
    return await get(tx, book.person_id, run_id) if run_id else None


async def release(tx: Transaction, run: AutopilotRun) -> None:
    """For one that never reached the model, so that its cause can try again."""
    await tx.run("DELETE FROM autopilot_runs WHERE id = ? AND outcome IS NULL", run.id)


async def finish(tx: Transaction, run: AutopilotRun, conclusion: Conclusion, now: datetime) -> bool:
    """False if it has ended already, or has been erased."""
    outcome, words = conclusion.outcome, conclusion.words
    update = "UPDATE autopilot_runs SET outcome = ?, words = ?, caveats_json = ? WHERE id = ? AND outcome IS NULL"
    if changed := await tx.run(update, outcome, words, dump(conclusion.caveats), run.id):
        await audit.append(tx, now, run.person_id, "autopilot_ran", run_id=run.id, outcome=outcome, words=words)
    return bool(changed)


async def get(sql: Sql, person_id: int, run_id: int) -> AutopilotRun | None:
    return next(iter(await _where(sql, "person_id = ? AND id = ?", person_id, run_id)), None)


async def under_way(sql: Sql, book_id: int | None = None) -> list[AutopilotRun]:
    """Everyone's, unless a book is named."""
    return await _where(sql, "outcome IS NULL AND (? IS NULL OR book_id = ?)", book_id, book_id)


async def latest(sql: Sql, book_id: int, count: int, offset: int = 0) -> list[AutopilotRun]:
    """Those that have ended, newest first."""
    condition = "book_id = ? AND outcome IS NOT NULL ORDER BY id DESC LIMIT ? OFFSET ?"
    return await _where(sql, condition, book_id, count, offset)


async def turns_taken(sql: Sql, book_id: int) -> int:
    """A failure counts, or a stretch of the watchlist that has no prices would come up for ever."""
    count = "SELECT count(*) FROM autopilot_runs WHERE book_id = ? AND outcome IN (?, ?, ?)"
    return int(await sql.value(count, book_id, Outcome.PROPOSED, Outcome.WAITED, Outcome.FAILED))


async def _where(sql: Sql, condition: str, *values: object) -> list[AutopilotRun]:
    return [
        AutopilotRun(
            row["id"],
            row["person_id"],
            row["book_id"],
            row["asked_in"],
            datetime.fromisoformat(row["started_at"]),
            Outcome(row["outcome"]) if row["outcome"] else None,
            row["words"],
            load(tuple[str, ...], row["caveats_json"]),
        )
        for row in await sql.all(f"SELECT * FROM autopilot_runs WHERE {condition}", *values)
    ]
