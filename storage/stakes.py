"""The desk's own record of each position."""

from core.stakes import Stake
from storage.codec import dump, load
from storage.db import Sql, Transaction


async def of_book(sql: Sql, book_id: int) -> dict[str, Stake]:
    rows = await sql.all("SELECT symbol, stake_json FROM stakes WHERE book_id = ? ORDER BY symbol", book_id)
    return {row[0]: load(Stake, row[1]) for row in rows}


async def get(sql: Sql, book_id: int, symbol: str) -> Stake | None:
    stored = await sql.value("SELECT stake_json FROM stakes WHERE book_id = ? AND symbol = ?", book_id, symbol)
    return load(Stake, stored) if stored else None


async def save(tx: Transaction, book_id: int, stake: Stake) -> None:
    """One with nothing left is forgotten, so that none of it carries over to the next position."""
    if stake.quantity:
        await tx.run("INSERT OR REPLACE INTO stakes VALUES (?, ?, ?)", book_id, stake.symbol, dump(stake))
    else:
        await tx.run("DELETE FROM stakes WHERE book_id = ? AND symbol = ?", book_id, stake.symbol)
