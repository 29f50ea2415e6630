"""The holdings of tracked books."""

from core.holdings import Holding
from storage import stakes
from storage.codec import dump, load
from storage.db import Sql, Transaction


async def of_book(sql: Sql, book_id: int) -> dict[str, Holding]:
    rows = await sql.all("SELECT symbol, holding_json FROM holdings WHERE book_id = ? ORDER BY symbol", book_id)
    return {row[0]: load(Holding, row[1]) for row in rows}


async def get(sql: Sql, book_id: int, symbol: str) -> Holding | None:
    stored = await sql.value("SELECT holding_json FROM holdings WHERE book_id = ? AND symbol = ?", book_id, symbol)
    return load(Holding, stored) if stored else None


async def save(tx: Transaction, book_id: int, holding: Holding) -> None:
    """With its stake, which is how the rest of the desk knows that it is held."""
    await remove(tx, book_id, holding.symbol)
    if holding.quantity:
        await tx.run("INSERT INTO holdings VALUES (?, ?, ?)", book_id, holding.symbol, dump(holding))
        if stake := holding.stake:
            await stakes.save(tx, book_id, stake)


async def remove(tx: Transaction, book_id: int, symbol: str) -> None:
    for table in ("holdings", "stakes"):
        await tx.run(f"DELETE FROM {table} WHERE book_id = ? AND symbol = ?", book_id, symbol)


async def digest_of(sql: Sql, book_id: int) -> str | None:
    digest: str | None = await sql.value("SELECT digest FROM imported WHERE book_id = ?", book_id)
    return digest


async def set_digest(tx: Transaction, book_id: int, digest: str) -> None:
    await tx.run("INSERT OR REPLACE INTO imported VALUES (?, ?)", book_id, digest)
