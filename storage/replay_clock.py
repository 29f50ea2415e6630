"""Where a replay has got to."""

from datetime import datetime

from storage.db import Sql, Transaction


async def get(sql: Sql) -> datetime | None:
    stored = await sql.value("SELECT now FROM replay_clock")
    return datetime.fromisoformat(stored) if stored else None


async def put(tx: Transaction, now: datetime) -> None:
    await tx.run("INSERT OR REPLACE INTO replay_clock VALUES (1, ?)", now)
