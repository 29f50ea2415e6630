"""The symbols that each person follows."""

from collections.abc import Sequence

from core.errors import BadInput
from core.instruments import Instrument
from core.language import tr
from core.limits import MAX_WATCHED
from storage.codec import dump, load
from storage.db import Sql, Transaction


async def of(sql: Sql, person_id: int) -> list[Instrument]:
    rows = await sql.all("SELECT instrument_json FROM watchlist WHERE person_id = ? ORDER BY symbol", person_id)
    return [load(Instrument, row[0]) for row in rows]


async def add(tx: Transaction, person_id: int, instruments: Sequence[Instrument]) -> None:
    for each in instruments:
        await tx.run("INSERT OR IGNORE INTO watchlist VALUES (?, ?, ?)", person_id, each.symbol, dump(each))
    if await tx.value("SELECT count(*) FROM watchlist WHERE person_id = ?", person_id) > MAX_WATCHED:
        raise BadInput(tr("A watchlist holds {most} symbols at most; /unwatch some first.", most=MAX_WATCHED))


async def remove(tx: Transaction, person_id: int, symbol: str) -> None:
    if not await tx.run("DELETE FROM watchlist WHERE person_id = ? AND symbol = ?", person_id, symbol):
        raise BadInput(tr("{symbol} is not on your watchlist.", symbol=symbol))
