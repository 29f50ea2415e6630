"""The desk's own record of each position."""

from core.options import underlying_symbol
from core.stakes import Stake
from storage.codec import dump, load
from storage.db import Sql, Transaction


async def of_book(sql: Sql, book_id: int) -> dict[str, Stake]:
    rows = await sql.all("SELECT symbol, stake_json FROM stakes WHERE book_id = ? ORDER BY symbol", book_id)
    return {row[0]: load(Stake, row[1]) for row in rows}


async def get(sql: Sql, book_id: int, symbol: str) -> Stake | None:
    stored = await sql.value("SELECT stake_json FROM stakes WHERE book_id = ? AND symbol = ?", book_id, symbol)
    return load(Stake, stored) if stored else None


async def options_on(sql: Sql, book_id: int, symbol: str) -> list[Stake]:
    rows = await sql.all(
        "SELECT stake_json FROM stakes WHERE book_id = ? AND symbol != ? AND instr(symbol, ?) = 1 ORDER BY symbol",
        book_id,
        symbol,
        symbol.partition("-")[0],
    )
    return [each for row in rows if underlying_symbol((each := load(Stake, row[0])).instrument) == symbol]


async def save(tx: Transaction, book_id: int, stake: Stake) -> None:
    """One with nothing left is forgotten, so that none of it carries over to the next position."""
    if stake.quantity:
        await tx.run("INSERT OR REPLACE INTO stakes VALUES (?, ?, ?)", book_id, stake.symbol, dump(stake))
    else:
        await tx.run("DELETE FROM stakes WHERE book_id = ? AND symbol = ?", book_id, stake.symbol)


async def anywhere(sql: Sql, person_id: int, symbol: str, preferred_book_id: int) -> tuple[int, Stake] | None:
    """With its book, which may be any that the person has."""
    row = await sql.one(
        "SELECT book_id, stake_json FROM books JOIN stakes ON book_id = id "
        "WHERE person_id = ? AND symbol = ? AND NOT closed ORDER BY id != ?, id",
        person_id,
        symbol,
        preferred_book_id,
    )
    return (row[0], load(Stake, row[1])) if row else None


async def all_in(sql: Sql, symbol: str) -> dict[int, dict[int, Stake]]:
    """By person, and then by book."""
    rows = await sql.all(
        "SELECT person_id, book_id, stake_json FROM stakes JOIN books ON book_id = id "
        "WHERE symbol = ? AND NOT closed ORDER BY id",
        symbol,
    )
    found: dict[int, dict[int, Stake]] = {}
    for row in rows:
        found.setdefault(row[0], {})[row[1]] = load(Stake, row[2])
    return found
