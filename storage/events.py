"""Platform events that were already taken up, so that a redelivered one does nothing."""

from datetime import datetime
from hashlib import sha256

from storage.db import Sql, Transaction


async def seen(sql: Sql, key: str) -> bool:
    return await sql.one("SELECT 1 FROM seen_events WHERE key = ?", _digest(key)) is not None


async def claim(tx: Transaction, key: str, now: datetime) -> None:
    await tx.run("INSERT OR IGNORE INTO seen_events VALUES (?, ?)", _digest(key), now)


async def forget_before(tx: Transaction, cutoff: datetime) -> None:
    await tx.run("DELETE FROM seen_events WHERE seen_at < ?", cutoff)


def _digest(key: str) -> str:
    # A key holds a user id, and these rows outlive an erasure.
    return sha256(key.encode()).hexdigest()[:32]
