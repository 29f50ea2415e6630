"""The notices that go to webhooks: one for each endpoint, written with the fact and deleted once it is taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from core.limits import MAX_WAITING_EVENTS, WEBHOOK_EVENT_LIFE
from core.webhook_events import Event
from storage.db import Sql, Transaction, moment


@dataclass(frozen=True)
class Waiting:
    notice_id: int
    event_id: str
    body: str
    tries: int


@dataclass(frozen=True)
class Standing:
    """How an endpoint has fared."""

    took_at: datetime | None = None
    trouble: str | None = None
    waiting: int = 0
    dropped: int = 0


async def listen(tx: Transaction, endpoints: Sequence[str], now: datetime) -> None:
    """To these alone, from now on. What waits is due at once, since a restart often follows a repair."""
    await tx.run("UPDATE endpoints SET listening = 0, rests_until = NULL")
    for each in endpoints:
        await tx.run(
            "INSERT INTO endpoints (id, listening) VALUES (?, 1) ON CONFLICT DO UPDATE SET listening = 1", each
        )
    await tx.run("UPDATE notices SET due_at = ? WHERE endpoint IS NOT NULL", now)


async def add(tx: Transaction, person_id: int, event: Event, now: datetime) -> None:
    """Nothing is written for a member: the endpoints are the owner's."""
    listening = "SELECT e.id FROM endpoints e, people p WHERE e.listening AND p.id = ? AND p.role = 'owner'"
    for (endpoint,) in await tx.all(listening, person_id):
        await tx.run(
            "INSERT OR IGNORE INTO notices (person_id, key, kind, facts_json, due_at, endpoint, expires_at) "
            "VALUES (?, ?, 'webhook', ?, ?, ?, ?)",
            person_id,
            f"webhook:{endpoint}:{event.id}",
            event.body,
            now,
            endpoint,
            now + WEBHOOK_EVENT_LIFE,
        )
        too_many = "id IN (SELECT id FROM notices WHERE endpoint = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?2)"
        await _drop(tx, endpoint, too_many, MAX_WAITING_EVENTS, now)


async def next_due(sql: Sql, endpoint: str, now: datetime) -> Waiting | None:
    row = await sql.one(
        "SELECT n.* FROM notices n JOIN endpoints e ON e.id = n.endpoint WHERE n.endpoint = ?1 AND e.listening "
        "AND coalesce(e.rests_until, '') <= ?2 AND n.due_at <= ?2 AND n.expires_at > ?2 ORDER BY n.id LIMIT 1",
        endpoint,
        now,
    )
    return Waiting(row["id"], row["key"].rpartition(":")[2], row["facts_json"], row["tries"]) if row else None


async def mark_taken(tx: Transaction, endpoint: str, notice_id: int, now: datetime) -> None:
    await tx.run("DELETE FROM notices WHERE id = ?", notice_id)
    await tx.run("UPDATE endpoints SET took_at = ?, trouble = NULL WHERE id = ?", now, endpoint)


async def mark_failed(
    tx: Transaction, endpoint: str, notice_id: int, trouble: str, again_at: datetime, rests_until: datetime
) -> None:
    await tx.run("UPDATE notices SET tries = tries + 1, due_at = ? WHERE id = ?", again_at, notice_id)
    await tx.run("UPDATE endpoints SET trouble = ?, rests_until = ? WHERE id = ?", trouble, rests_until, endpoint)


async def stop_listening(tx: Transaction, endpoint: str) -> None:
    await tx.run("UPDATE endpoints SET listening = 0 WHERE id = ?", endpoint)


async def any_expired(sql: Sql, now: datetime) -> bool:
    return bool(await sql.value("SELECT 1 FROM notices WHERE endpoint IS NOT NULL AND expires_at <= ? LIMIT 1", now))


async def expire(tx: Transaction, now: datetime) -> None:
    for (endpoint,) in await tx.all("SELECT id FROM endpoints"):
        await _drop(tx, endpoint, "expires_at <= ?2", now, now)


async def standing(sql: Sql, endpoint: str, now: datetime) -> Standing:
    """Events that were given up are reported for as long again as they were tried."""
    row = await sql.one(
        "SELECT took_at, trouble, (SELECT count(*) FROM notices WHERE endpoint = ?1), iif(dropped_at > ?2, dropped, 0) "
        "FROM endpoints WHERE id = ?1",
        endpoint,
        now - WEBHOOK_EVENT_LIFE,
    )
    return Standing(moment(row[0]), row[1], row[2], row[3]) if row else Standing()


async def _drop(tx: Transaction, endpoint: str, condition: str, value: object, now: datetime) -> None:
    if count := await tx.run(f"DELETE FROM notices WHERE endpoint = ?1 AND {condition}", endpoint, value):
        await tx.run(
            "UPDATE endpoints SET dropped = iif(dropped_at > ?, dropped, 0) + ?, dropped_at = ? WHERE id = ?",
            now - WEBHOOK_EVENT_LIFE,
            count,
            now,
            endpoint,
        )
