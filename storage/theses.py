"""Theses, each revision of them, and the drafts that await a Confirm."""

from datetime import datetime

from core.instruments import Instrument
from core.theses import Case, Draft, Thesis
from storage.codec import dump, load
from storage.db import Sql, Transaction, moment

# A position in any book that the person is using.
_POSITION = (
    "SELECT 1 FROM stakes JOIN books ON books.id = stakes.book_id "
    "WHERE books.person_id = theses.person_id AND stakes.symbol = theses.symbol AND NOT closed"
)


async def add(tx: Transaction, person_id: int, draft: Draft, now: datetime) -> int:
    thesis_id: int = await tx.value(
        "INSERT INTO theses (person_id, book_id, symbol, instrument_json, revision, opened_at) "
        "VALUES (?, ?, ?, ?, 0, ?) RETURNING id",
        person_id,
        draft.book_id,
        draft.instrument.symbol,
        dump(draft.instrument),
        now,
    )
    return thesis_id


async def revise(tx: Transaction, thesis_id: int, case: Case, now: datetime) -> None:
    await tx.run("UPDATE theses SET revision = revision + 1 WHERE id = ?", thesis_id)
    await tx.run(
        "INSERT INTO thesis_revisions SELECT id, person_id, revision, ?, ? FROM theses WHERE id = ?",
        now,
        dump(case),
        thesis_id,
    )


async def tie(tx: Transaction, thesis_id: int, held_since: datetime | None) -> None:
    await tx.run("UPDATE theses SET held_since = ? WHERE id = ?", held_since, thesis_id)


async def close(tx: Transaction, thesis_id: int, now: datetime) -> bool:
    return bool(await tx.run("UPDATE theses SET closed_at = ? WHERE id = ? AND closed_at IS NULL", now, thesis_id))


async def get(sql: Sql, person_id: int, thesis_id: int | None) -> Thesis | None:
    return next(iter(await _where(sql, "theses.person_id = ? AND id = ?", person_id, thesis_id)), None)


async def on(sql: Sql, person_id: int, symbol: str) -> Thesis | None:
    """The open one."""
    found = await _where(sql, "theses.person_id = ? AND symbol = ? AND closed_at IS NULL", person_id, symbol)
    return next(iter(found), None)


async def latest_on(sql: Sql, person_id: int, symbol: str) -> Thesis | None:
    """The open one, or else the one that was closed last."""
    condition = "theses.person_id = ? AND symbol = ? ORDER BY closed_at IS NOT NULL, closed_at DESC"
    return next(iter(await _where(sql, condition, person_id, symbol)), None)


async def of(sql: Sql, person_id: int, closed: bool = False) -> list[Thesis]:
    condition = "theses.person_id = ? AND (closed_at IS NOT NULL) = ? ORDER BY closed_at DESC, symbol"
    return await _where(sql, condition, person_id, closed)


async def count_open(sql: Sql, person_id: int) -> int:
    return int(await sql.value("SELECT count(*) FROM theses WHERE person_id = ? AND closed_at IS NULL", person_id))


async def out_of_step(sql: Sql) -> list[Thesis]:
    """Those whose position has been opened or closed since they were last tied."""
    return await _where(sql, f"closed_at IS NULL AND (held_since IS NULL) = EXISTS ({_POSITION})")


async def revisions(sql: Sql, thesis_id: int) -> list[tuple[datetime, Case]]:
    rows = await sql.all("SELECT at, case_json FROM thesis_revisions WHERE thesis_id = ? ORDER BY revision", thesis_id)
    return [(datetime.fromisoformat(row[0]), load(Case, row[1])) for row in rows]


async def add_draft(tx: Transaction, person_id: int, draft: Draft) -> int:
    insert = "INSERT INTO thesis_drafts (person_id, draft_json, at) VALUES (?, ?, ?) RETURNING id"
    return int(await tx.value(insert, person_id, dump(draft), draft.at))


async def draft(sql: Sql, person_id: int, draft_id: int) -> Draft | None:
    stored = await sql.value("SELECT draft_json FROM thesis_drafts WHERE person_id = ? AND id = ?", person_id, draft_id)
    return load(Draft, stored) if stored else None


async def drop_draft(tx: Transaction, person_id: int, draft_id: int) -> bool:
    return bool(await tx.run("DELETE FROM thesis_drafts WHERE person_id = ? AND id = ?", person_id, draft_id))


async def drop_drafts_before(tx: Transaction, before: datetime) -> None:
    await tx.run("DELETE FROM thesis_drafts WHERE at < ?", before)


async def _where(sql: Sql, condition: str, *values: object) -> list[Thesis]:
    rows = await sql.all(
        "SELECT theses.*, case_json FROM theses JOIN thesis_revisions AS latest "
        f"ON thesis_id = id AND latest.revision = theses.revision WHERE {condition}",
        *values,
    )
    return [
        Thesis(
            row["id"],
            row["person_id"],
            row["book_id"],
            load(Instrument, row["instrument_json"]),
            row["revision"],
            load(Case, row["case_json"]),
            datetime.fromisoformat(row["opened_at"]),
            moment(row["held_since"]),
            moment(row["closed_at"]),
        )
        for row in rows
    ]
