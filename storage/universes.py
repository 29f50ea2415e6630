"""What each person scans."""

from core.errors import BadInput
from core.instruments import Instrument
from core.language import tr
from core.limits import MAX_WATCHED
from core.universes import Universe, UniverseChoice
from storage.codec import dump, load
from storage.db import Sql, Transaction


async def of(sql: Sql, person_id: int) -> UniverseChoice:
    row = await sql.one("SELECT usual, own_json FROM universes WHERE person_id = ?", person_id)
    return UniverseChoice(Universe(row[0]), load(tuple[Instrument, ...], row[1])) if row else UniverseChoice()


async def save(tx: Transaction, person_id: int, choice: UniverseChoice) -> None:
    if len(choice.own) > MAX_WATCHED:
        raise BadInput(tr("Your list holds {most} symbols at most; /scan remove some first.", most=MAX_WATCHED))
    await tx.run("INSERT OR REPLACE INTO universes VALUES (?, ?, ?)", person_id, choice.usual, dump(choice.own))
