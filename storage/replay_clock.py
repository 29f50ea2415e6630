"""Where a replay has got to."""

from datetime import datetime

from storage.db import Sql, Transaction, moment


async def get(sql: Sql) -> datetime | None:
    return moment(await sql.value("SELECT now FROM replay_clock"))


async def put(tx: Transaction, now: datetime) -> None:
    await tx.run("INSERT OR REPLACE INTO replay_clock VALUES (1, ?)", now)
