"""One-time codes, kept as hashes."""

from datetime import datetime
from hashlib import sha256

from storage.db import Sql, Transaction


async def add(tx: Transaction, code: str, kind: str, person_id: int, expires_at: datetime, now: datetime) -> None:
    await tx.run("DELETE FROM access_codes WHERE expires_at <= ?", now)
    await tx.run("INSERT INTO access_codes VALUES (?, ?, ?, ?)", _digest(code), kind, person_id, expires_at)


async def find(sql: Sql, code: str, now: datetime) -> tuple[str, int] | None:
    """Its kind and whose it is, while it is good."""
    row = await sql.one(
        "SELECT kind, person_id FROM access_codes WHERE hash = ? AND expires_at > ?", _digest(code), now
    )
    return (row[0], row[1]) if row else None


async def spend(tx: Transaction, code: str) -> None:
    await tx.run("DELETE FROM access_codes WHERE hash = ?", _digest(code))


async def count(sql: Sql, kind: str, now: datetime) -> int:
    return int(await sql.value("SELECT count(*) FROM access_codes WHERE kind = ? AND expires_at > ?", kind, now))


async def revoke(tx: Transaction, kind: str, person_id: int) -> None:
    await tx.run("DELETE FROM access_codes WHERE kind = ? AND person_id = ?", kind, person_id)


def _digest(code: str) -> str:
    return sha256(code.encode()).hexdigest()
