"""Facts awaiting delivery. Each is written in the transaction of the fact that it reports."""

import json

from core.people import Notice
from storage.codec import dump
from storage.db import Sql, Transaction


async def add(tx: Transaction, person_id: int, thread_id: int | None, key: str, kind: str, **facts: object) -> None:
    """A repeated key does nothing."""
    await tx.run(
        "INSERT OR IGNORE INTO notices (person_id, thread_id, key, kind, facts_json) "
        "VALUES (?, (SELECT id FROM threads WHERE id = ?), ?, ?, ?)",
        person_id,
        thread_id,
        key,
        kind,
        dump(facts),
    )


async def waiting(sql: Sql) -> list[Notice]:
    rows = await sql.all(
        "SELECT *, (SELECT json_group_array(platform) FROM deliveries WHERE notice_id = id) AS taken_by "
        "FROM notices WHERE NOT delivered ORDER BY id"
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
