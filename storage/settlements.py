"""Settlements, and the cards and reports that they are made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from core.plans import ProposalStatus
from core.scorecard import Outcome, Settlement, Setup
from storage.codec import dump, load
from storage.db import Sql, Transaction, marks

_SOURCES = {"card": "proposals", "verdict": "reports"}


@dataclass(frozen=True)
class EntryCard:
    """As much of a proposal as it takes to tell which idea it belongs to."""

    id: int
    parent_id: int | None
    book_id: int
    status: ProposalStatus
    created_at: datetime
    was_approved: bool
    # Its side, symbol and levels as they were asked for, without its size.
    asked: str


async def of_person(sql: Sql, person_id: int, now: datetime, symbol: str | None = None) -> list[Settlement]:
    """Oldest first, and only as far as each was known at `now`."""
    rows = await sql.all(
        "SELECT setup_json, outcome_json FROM settlements WHERE person_id = ? AND at <= ? "
        "AND (? IS NULL OR symbol = ?) ORDER BY at, source_id",
        person_id,
        now,
        symbol,
        symbol,
    )
    found = (Settlement(load(Setup, row[0]), load(Outcome, row[1])) for row in rows)
    return [replace(each, outcome=Outcome()) if (each.outcome.ended_at or now) > now else each for each in found]


async def save(tx: Transaction, person_id: int, settlement: Settlement) -> None:
    """A new row needs its source, so that a pass which began before an erasure brings nothing back."""
    setup = settlement.setup
    texts = dump(setup), dump(settlement.outcome)
    update = "UPDATE settlements SET setup_json = ?, outcome_json = ? WHERE kind = ? AND source_id = ?"
    if not await tx.run(update, *texts, *setup.key):
        await tx.run(
            f"INSERT INTO settlements SELECT ?, id, person_id, ?, ?, ?, ? FROM {_SOURCES[setup.kind]} "
            "WHERE id = ? AND person_id = ?",
            setup.kind,
            setup.instrument.symbol,
            setup.at,
            *texts,
            setup.source_id,
            person_id,
        )


async def drop(tx: Transaction, setup: Setup) -> None:
    await tx.run("DELETE FROM settlements WHERE kind = ? AND source_id = ?", *setup.key)


async def people_with_ideas(sql: Sql) -> list[int]:
    rows = await sql.all(
        "SELECT id FROM people WHERE EXISTS (SELECT 1 FROM proposals WHERE person_id = people.id) "
        "OR EXISTS (SELECT 1 FROM reports WHERE person_id = people.id) "
        "OR EXISTS (SELECT 1 FROM settlements WHERE person_id = people.id)"
    )
    return [row[0] for row in rows]


async def entry_cards(sql: Sql, person_id: int) -> list[EntryCard]:
    """Oldest first. The sweep's purchases are nobody's idea."""
    rows = await sql.all(
        "SELECT id, parent_id, book_id, status, created_at, approved_at IS NOT NULL, json_extract(request_json, "
        "'$.action', '$.instrument.symbol', '$.terms.limit', '$.terms.stop', '$.terms.target') FROM proposals "
        "WHERE person_id = ? AND origin != 'sentinel' AND json_extract(request_json, '$.action') IN ('buy', 'short') "
        "ORDER BY id",
        person_id,
    )
    return [
        EntryCard(r[0], r[1], r[2], ProposalStatus(r[3]), datetime.fromisoformat(r[4]), bool(r[5]), r[6]) for r in rows
    ]


async def rated_reports(sql: Sql, person_id: int) -> list[int]:
    rows = await sql.all("SELECT id FROM reports WHERE person_id = ? AND rating IS NOT NULL ORDER BY id", person_id)
    return [row[0] for row in rows]


async def unrated_reports(sql: Sql, person_id: int, rosters: Sequence[str], symbol: str | None) -> int:
    """Runs of those rosters that ended with no verdict."""
    count: int = await sql.value(
        "SELECT count(*) FROM reports WHERE person_id = ? AND rating IS NULL AND (? IS NULL OR symbol = ?) "
        f"AND roster IN ({marks(rosters)})",
        person_id,
        symbol,
        symbol,
        *rosters,
    )
    return count
