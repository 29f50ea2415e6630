"""What the owner set from chat."""

import json
from typing import Any

from storage.codec import dump
from storage.db import Sql, Transaction


async def load_all(sql: Sql) -> dict[str, Any]:
    return {row[0]: json.loads(row[1]) for row in await sql.all("SELECT name, value_json FROM saved_settings")}


async def put(tx: Transaction, name: str, value: object) -> None:
    await tx.run("INSERT OR REPLACE INTO saved_settings VALUES (?, ?)", name, dump(value))
