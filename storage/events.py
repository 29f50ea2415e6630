"""Platform events that were already taken up, so that a redelivered one does nothing."""

from datetime import datetime

from storage.db import Transaction


async def claim(tx: Transaction, key: str, now: datetime) -> bool:
    return bool(await tx.run("INSERT OR IGNORE INTO seen_events VALUES (?, ?)", key, now))


async def forget_before(tx: Transaction, cutoff: datetime) -> None:
    await tx.run("DELETE FROM seen_events WHERE seen_at < ?", cutoff)
