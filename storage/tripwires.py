"""The criteria that are being watched."""

import json
import logging
from collections.abc import Collection, Iterable
from dataclasses import replace

from core.tripwires import Tripwire
from storage.codec import dump_changed, load
from storage.db import Sql, Transaction

log = logging.getLogger(__name__)

_WHOLE = "SELECT id, json_set(tripwire_json, '$.id', id, '$.version', version) FROM tripwires"
_SAVE = "UPDATE tripwires SET tripwire_json = ?, version = version + 1 WHERE id = ? AND version = ?"


async def add(tx: Transaction, tripwire: Tripwire) -> Tripwire:
    tripwire_id = await tx.value(
        "INSERT INTO tripwires (person_id, thesis_id, tripwire_json) VALUES (?, ?, ?) RETURNING id",
        tripwire.person_id,
        tripwire.thesis_id,
        dump_changed(tripwire),
    )
    return replace(tripwire, id=tripwire_id)


async def save(tx: Transaction, tripwire: Tripwire) -> bool:
    """False if it has been changed or removed since it was read."""
    return bool(await tx.run(_SAVE, *_saving(tripwire)))


async def save_all(tx: Transaction, changed: Iterable[Tripwire]) -> None:
    await tx.run_many(_SAVE, map(_saving, changed))


async def remove(tx: Transaction, tripwire_id: int) -> None:
    await tx.run("DELETE FROM tripwires WHERE id = ?", tripwire_id)


async def get(sql: Sql, person_id: int, tripwire_id: int | None) -> Tripwire | None:
    return next(iter(await _where(sql, "person_id = ? AND id = ?", person_id, tripwire_id)), None)


async def of_thesis(sql: Sql, person_id: int, thesis_id: int) -> list[Tripwire]:
    return await _where(sql, "person_id = ? AND thesis_id = ?", person_id, thesis_id)


async def of_theses(sql: Sql, person_id: int) -> list[Tripwire]:
    return await _where(sql, "person_id = ? AND thesis_id IS NOT NULL", person_id)


async def alerts_of(sql: Sql, person_id: int) -> list[Tripwire]:
    return await _where(sql, "person_id = ? AND thesis_id IS NULL", person_id)


async def versions(sql: Sql) -> dict[int, int]:
    return {row[0]: row[1] for row in await sql.all("SELECT id, version FROM tripwires")}


async def with_ids(sql: Sql, ids: Collection[int]) -> list[Tripwire]:
    """Without any that cannot be read, which must not stop the others from being watched."""
    found = []
    for row in await sql.all(f"{_WHOLE} WHERE id IN (SELECT value FROM json_each(?))", json.dumps(list(ids))):
        try:
            found.append(load(Tripwire, row[1]))
        except ValueError:
            log.error("Criterion %s is damaged in the database, and is not being watched", row[0])
    return found


def _saving(tripwire: Tripwire) -> tuple[str, int, int]:
    return dump_changed(tripwire), tripwire.id, tripwire.version


async def _where(sql: Sql, condition: str, *values: object) -> list[Tripwire]:
    return [load(Tripwire, row[1]) for row in await sql.all(f"{_WHOLE} WHERE {condition} ORDER BY id", *values)]
