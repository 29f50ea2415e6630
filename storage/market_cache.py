"""Slow-changing market data, kept across restarts."""

from datetime import datetime

from storage.db import Sql, Transaction


async def get(sql: Sql, key: str) -> tuple[str, datetime] | None:
    row = await sql.one("SELECT value_json, fetched_at FROM market_cache WHERE key = ?", key)
    return (row[0], datetime.fromisoformat(row[1])) if row else None


async def put(tx: Transaction, key: str, value_json: str, now: datetime) -> None:
    await tx.run("INSERT OR REPLACE INTO market_cache VALUES (?, ?, ?)", key, value_json, now)
