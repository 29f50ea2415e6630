"""When the desk was last running, and what each person was told of its last outage."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from storage.codec import dump
from storage.db import Sql, Transaction, moment


@dataclass(frozen=True)
class Outage:
    began: datetime
    # Later notices are held back until they have been folded into a catch-up.
    last_notice_id: int


async def last_beat(sql: Sql) -> datetime | None:
    return moment(await sql.value("SELECT at FROM heartbeat"))


async def beat(tx: Transaction, now: datetime) -> None:
    await tx.run("INSERT INTO heartbeat (id, at) VALUES (1, ?) ON CONFLICT (id) DO UPDATE SET at = excluded.at", now)


async def begin(tx: Transaction) -> None:
    """From the last beat. One whose catch-up was itself cut short goes on."""
    await tx.run(
        "UPDATE heartbeat SET down_since = at, last_notice_id = (SELECT coalesce(max(id), 0) FROM notices) "
        "WHERE down_since IS NULL"
    )


async def current(sql: Sql) -> Outage | None:
    row = await sql.one("SELECT down_since, last_notice_id FROM heartbeat WHERE down_since IS NOT NULL")
    return Outage(datetime.fromisoformat(row[0]), row[1]) if row else None


async def end(tx: Transaction) -> None:
    await tx.run("UPDATE heartbeat SET down_since = NULL, last_notice_id = NULL")


async def keep_catch_up(tx: Transaction, person_id: int, facts: dict[str, object]) -> None:
    await tx.run("INSERT OR REPLACE INTO catch_ups VALUES (?, ?)", person_id, dump(facts))


async def last_catch_up(sql: Sql, person_id: int) -> dict[str, Any] | None:
    stored = await sql.value("SELECT facts_json FROM catch_ups WHERE person_id = ?", person_id)
    return json.loads(stored) if stored else None
