"""Facts awaiting delivery. Each is written in the transaction of the fact that it reports.

These go to the chat apps. `storage.webhooks` has those that go to an endpoint.
"""

import json
from datetime import datetime

from core.people import Notice
from storage.codec import dump
from storage.db import Sql, Transaction

# Later ones are held for the catch-up that is about to fold them.
_NOT_HELD = "id <= coalesce((SELECT last_notice_id FROM heartbeat), id)"


async def add(tx: Transaction, person_id: int, thread_id: int | None, key: str, kind: str, **facts: object) -> None:
    """A repeated key does nothing."""
    await tx.run(
        "INSERT OR IGNORE INTO notices (person_id, thread_id, key, kind, facts_json, replayed_at) "
        "VALUES (?, (SELECT id FROM threads WHERE id = ?), ?, ?, ?, (SELECT now FROM replay_clock))",
        person_id,
        thread_id,
        key,
        kind,
        dump(facts),
    )


async def remind(tx: Transaction, person_id: int, key: str, due_at: datetime, **facts: object) -> None:
    await tx.run(
        "INSERT OR IGNORE INTO notices (person_id, key, kind, facts_json, due_at) VALUES (?, ?, 'text', ?, ?)",
        person_id,
        key,
        dump(facts),
        due_at,
    )


async def release_reminders(tx: Transaction, now: datetime) -> None:
    await tx.run("UPDATE notices SET due_at = NULL WHERE NOT delivered AND endpoint IS NULL AND due_at <= ?", now)


async def withdraw(tx: Transaction, person_id: int, key: str) -> None:
    """For one that a newer notice outdates. It does nothing once it has been sent."""
    await tx.run("UPDATE notices SET delivered = 1, facts_json = '{}' WHERE person_id = ? AND key = ?", person_id, key)


async def remove(tx: Transaction, person_id: int, key: str) -> None:
    await tx.run("DELETE FROM notices WHERE person_id = ? AND key = ?", person_id, key)


async def people_with_more_than(sql: Sql, count: int) -> list[int]:
    return [row[0] for row in await sql.all("SELECT person_id FROM notices GROUP BY 1 HAVING count(*) > ?", count)]


async def forget_sent(tx: Transaction, person_id: int, keep: int) -> None:
    """All but the newest. Only the key of a sent one is left, against a repeat that comes soon if at all."""
    await tx.run(
        "DELETE FROM notices WHERE id IN "
        "(SELECT id FROM notices WHERE person_id = ? AND delivered ORDER BY id DESC LIMIT -1 OFFSET ?)",
        person_id,
        keep,
    )


async def keys_starting(sql: Sql, prefix: str, person_id: int | None) -> dict[int, str]:
    """By person, sent or not. Everyone's, unless a person is named."""
    whose, values = ("= ?", [person_id]) if person_id else ("IN (SELECT id FROM people)", [])
    query = f"SELECT person_id, key FROM notices WHERE person_id {whose} AND key BETWEEN ? AND ?"
    return {row[0]: row[1] for row in await sql.all(query, *values, prefix, f"{prefix}~")}


async def waiting(sql: Sql, person_id: int | None = None) -> list[Notice]:
    """Everyone's, unless a person is named."""
    return await _unsent(sql, f"{_NOT_HELD} AND (? IS NULL OR person_id = ?)", person_id, person_id)


async def people_waiting(sql: Sql) -> list[int]:
    rows = await sql.all(
        f"SELECT person_id FROM notices WHERE NOT delivered AND due_at IS NULL AND {_NOT_HELD} ORDER BY id"
    )
    return list(dict.fromkeys(row[0] for row in rows))


async def unsent_after(sql: Sql, notice_id: int) -> list[Notice]:
    return await _unsent(sql, "id > ?", notice_id)


async def _unsent(sql: Sql, condition: str, *values: object) -> list[Notice]:
    rows = await sql.all(
        "SELECT *, (SELECT json_group_array(platform) FROM deliveries WHERE notice_id = id) AS taken_by "
        f"FROM notices WHERE NOT delivered AND due_at IS NULL AND {condition} ORDER BY id",
        *values,
    )
    return [
        Notice(
            row["id"],
            row["person_id"],
            row["thread_id"],
            row["key"],
            row["kind"],
            json.loads(row["facts_json"]),
            frozenset(json.loads(row["taken_by"])),
            row["replayed_at"],
        )
        for row in rows
    ]


async def mark_taken(tx: Transaction, notice_id: int, platform: str) -> set[str]:
    """Returns all of the platforms that have taken it."""
    await tx.run("INSERT OR IGNORE INTO deliveries SELECT id, ? FROM notices WHERE id = ?", platform, notice_id)
    return {row[0] for row in await tx.all("SELECT platform FROM deliveries WHERE notice_id = ?", notice_id)}


async def mark_delivered(tx: Transaction, notice_id: int) -> None:
    await tx.run("UPDATE notices SET delivered = 1, facts_json = '{}' WHERE id = ?", notice_id)
    await tx.run("DELETE FROM deliveries WHERE notice_id = ?", notice_id)
