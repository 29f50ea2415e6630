"""What a restored database must forget, and what it can learn from the one that it replaces."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from storage import audit, saved_settings
from storage.db import Row, Sql, Transaction, moment
from storage.inspection import inspecting

# A button carries the id of a row in one of these. Any other id reaches a button through `button_commands`.
_NAMED_BY_BUTTONS = ("proposals", "button_commands", "rule_drafts", "waiting_rules", "overrides")
_RESTORED_AT = "restored_at"


@dataclass(frozen=True)
class Sequel:
    """What a desk did after a backup, from a database that grew out of that backup."""

    halted: set[int]
    erased_members: list[int]
    identities: list[Row]
    delivered: list[Row]
    schedules: list[Row]


@dataclass(frozen=True)
class Replaced:
    """It knows nothing if the database was missing or damaged."""

    last_ids: dict[str, int] = field(default_factory=dict)
    seen_events: Sequence[Row] = ()
    sequel: Sequel | None = None


async def read_replaced(path: Path, backup: audit.Verification) -> Replaced:
    """Closing the database also folds its log into it."""
    try:
        with inspecting(path) as sql:
            if await sql.value("PRAGMA quick_check(1)") != "ok":
                return Replaced()
            goes_on = await sql.value("SELECT hash FROM audit WHERE id = ?", backup.entries) == backup.last_hash
            return Replaced(
                {row[0]: row[1] for row in await sql.all("SELECT name, seq FROM sqlite_sequence")},
                await sql.all("SELECT key, seen_at FROM seen_events"),
                await _sequel(sql, backup.entries) if goes_on else None,
            )
    except sqlite3.Error:
        return Replaced()


async def _sequel(sql: Sql, entries_in_backup: int) -> Sequel:
    erased = await sql.all(
        "SELECT person_id FROM audit WHERE id > ? AND kind = 'erased' AND person_id NOT IN (SELECT id FROM people)",
        entries_in_backup,
    )
    has_schedules = await sql.one("SELECT 1 FROM sqlite_master WHERE name = 'schedules'")
    return Sequel(
        {row[0] for row in await sql.all("SELECT id FROM people WHERE halted")},
        [row[0] for row in erased],
        await sql.all("SELECT platform, user_id, person_id FROM identities"),
        await sql.all("SELECT person_id, key FROM notices WHERE delivered"),
        await sql.all("SELECT next_at, id, schedule_json, zone FROM schedules") if has_schedules else [],
    )


async def forget_the_chat(tx: Transaction, replaced: Replaced, wall_time: datetime) -> None:
    """The chat has moved on without this database: nothing that is in it already may act from now on."""
    for table in ("button_commands", "overrides", "access_codes"):
        await tx.run(f"DELETE FROM {table}")
    await tx.run("UPDATE threads SET awaiting = NULL")
    # A message may show what became of its card, which is more than is known here.
    await tx.run("UPDATE cards SET shown_status = NULL, proposal_json = NULL WHERE shown_status IS NOT NULL")
    await tx.run_many("INSERT OR IGNORE INTO seen_events VALUES (?, ?)", map(tuple, replaced.seen_events))
    await saved_settings.put(tx, _RESTORED_AT, wall_time)
    # The ids given out since the backup may be unknown, but no desk gives out a thousand a second.
    beyond_any = dict.fromkeys(_NAMED_BY_BUTTONS, int(wall_time.timestamp() * 1000))
    for table, last_id in (*replaced.last_ids.items(), *beyond_any.items()):
        # The audit trail's ids have no gaps.
        if table != "audit":
            await _skip_ids(tx, table, last_id)


async def _skip_ids(tx: Transaction, table: str, through: int) -> None:
    if not await tx.run("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", through, table):
        await tx.run("INSERT INTO sqlite_sequence SELECT name, ? FROM sqlite_master WHERE name = ?", through, table)


async def follow(tx: Transaction, sequel: Sequel) -> None:
    """An app that was unlinked stays unlinked, and what was sent is not sent again."""
    await tx.run("DELETE FROM identities")
    await tx.run_many("INSERT INTO identities SELECT ?, ?, id FROM people WHERE id = ?", map(tuple, sequel.identities))
    await tx.run_many(
        "UPDATE notices SET delivered = 1, facts_json = '{}' WHERE person_id = ? AND key = ? AND NOT delivered",
        map(tuple, sequel.delivered),
    )
    await tx.run_many(
        "UPDATE schedules SET next_at = max(next_at, ?) WHERE id = ? AND schedule_json = ? AND zone = ?",
        map(tuple, sequel.schedules),
    )


async def withdraw_news_of(tx: Transaction, proposal_id: int) -> None:
    await tx.run(
        "UPDATE notices SET delivered = 1, facts_json = '{}' WHERE NOT delivered AND endpoint IS NULL AND "
        "(json_extract(facts_json, '$.proposal_id') = ?1 OR key = 'waiting:' || ?1 OR key GLOB 'delayed:*:' || ?1)",
        proposal_id,
    )


async def unclosed_books(sql: Sql, person_id: int) -> list[int]:
    """Dormant ones too, which would wake with all that they hold."""
    return [row[0] for row in await sql.all("SELECT id FROM books WHERE person_id = ? AND NOT closed", person_id)]


async def pending_rule_drafts(sql: Sql, book_id: int) -> list[int]:
    return [
        row[0] for row in await sql.all("SELECT id FROM rule_drafts WHERE book_id = ? AND status = 'pending'", book_id)
    ]


async def restored_at(sql: Sql) -> datetime | None:
    return moment((await saved_settings.load_all(sql)).get(_RESTORED_AT))
