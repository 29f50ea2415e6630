"""The paper broker's own books, apart from the desk's ledger as a real broker's would be."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from core.broker import Position
from core.market import CorporateAction
from core.orders import Order
from core.people import Book
from storage.codec import dump, load
from storage.db import Row, Sql, Transaction, marks


@dataclass(frozen=True)
class Holding:
    position: Position
    opened_at: datetime
    # Paid on the shares still held; it leaves with them, into realised P&L.
    commission: Decimal
    # For a perpetual: how far it has been checked for liquidation.
    matched_through: datetime | None = None


@dataclass(frozen=True)
class Resting:
    order: Order
    matched_through: datetime


@dataclass(frozen=True)
class Applied:
    """A split or a dividend as the audit trail has it, with the position that it left."""

    action: CorporateAction
    position: Position
    paid: Decimal | None


async def open_account(tx: Transaction, book_id: int, cash: Decimal) -> None:
    await tx.run("INSERT OR IGNORE INTO paper_accounts VALUES (?, ?, '0', ?)", book_id, cash, cash)


async def opening_cash(sql: Sql, book_id: int) -> Decimal:
    return Decimal(await sql.value("SELECT opening_cash FROM paper_accounts WHERE book_id = ?", book_id))


async def cash_and_realised(sql: Sql, book_id: int) -> tuple[Decimal, Decimal]:
    (row,) = await sql.all("SELECT cash, realised FROM paper_accounts WHERE book_id = ?", book_id)
    return Decimal(row["cash"]), Decimal(row["realised"])


async def credit(tx: Transaction, book_id: int, cash: Decimal, realised: Decimal) -> None:
    had, made = await cash_and_realised(tx, book_id)
    await tx.run(
        "UPDATE paper_accounts SET cash = ?, realised = ? WHERE book_id = ?", had + cash, made + realised, book_id
    )


async def holdings(sql: Sql, book_id: int) -> dict[str, Holding]:
    rows = await sql.all("SELECT symbol, holding_json FROM paper_holdings WHERE book_id = ? ORDER BY symbol", book_id)
    return {row[0]: load(Holding, row[1]) for row in rows}


async def holding(sql: Sql, book_id: int, symbol: str) -> Holding | None:
    stored = await sql.value(
        "SELECT holding_json FROM paper_holdings WHERE book_id = ? AND symbol = ?", book_id, symbol
    )
    return load(Holding, stored) if stored else None


async def set_holding(tx: Transaction, book_id: int, symbol: str, new: Holding | None) -> None:
    if new:
        await tx.run("INSERT OR REPLACE INTO paper_holdings VALUES (?, ?, ?)", book_id, symbol, dump(new))
    else:
        await tx.run("DELETE FROM paper_holdings WHERE book_id = ? AND symbol = ?", book_id, symbol)


async def resting(sql: Sql, book_id: int) -> list[Resting]:
    rows = await sql.all(
        "SELECT order_json, matched_through FROM paper_orders WHERE book_id = ? AND is_open = 1 ORDER BY rowid", book_id
    )
    return [Resting(load(Order, row[0]), datetime.fromisoformat(row[1])) for row in rows]


async def group(sql: Sql, book_id: int, group_id: str) -> list[Order]:
    rows = await sql.all(
        "SELECT order_json FROM paper_orders WHERE group_id = ? AND +book_id = ? ORDER BY rowid", group_id, book_id
    )
    return [load(Order, row[0]) for row in rows]


async def save(tx: Transaction, book_id: int, each: Resting) -> None:
    order = each.order
    await tx.run(
        "INSERT INTO paper_orders VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (client_id) DO UPDATE "
        "SET is_open = excluded.is_open, order_json = excluded.order_json, matched_through = excluded.matched_through",
        order.client_id,
        book_id,
        order.group_id,
        order.is_open,
        dump(order),
        each.matched_through,
    )


def closure_id(book_id: int, now: datetime, symbol: str = "") -> str:
    """For an expiry or a liquidation. These sort by time, so the key itself finds the recent ones."""
    return f"closed:{book_id}:{now.astimezone(UTC):%Y%m%dT%H%M%S}:{symbol}"


async def closures_since(sql: Sql, book_id: int, moment: datetime) -> list[Order]:
    rows = await sql.all(
        "SELECT order_json FROM paper_orders WHERE client_id BETWEEN ? AND ? ORDER BY rowid",
        closure_id(book_id, moment),
        f"closed:{book_id}:~",
    )
    return [load(Order, row[0]) for row in rows]


async def claim_action(tx: Transaction, book_id: int, symbol: str, action: CorporateAction) -> bool:
    """True only the first time, so that no split or dividend is applied twice."""
    return bool(
        await tx.run(
            "INSERT OR IGNORE INTO paper_actions VALUES (?, ?, ?, ?)", book_id, symbol, action.kind, action.effective
        )
    )


async def fills(sql: Sql, book_id: int) -> list[Order]:
    """Oldest first."""
    rows = await sql.all(
        "SELECT order_json FROM paper_orders WHERE book_id = ? AND json_extract(order_json, '$.fill') IS NOT NULL "
        "ORDER BY rowid",
        book_id,
    )
    return sorted((load(Order, row[0]) for row in rows), key=lambda each: each.fill.at if each.fill else each.placed_at)


async def opened_at(sql: Sql, book: Book) -> datetime | None:
    return next((datetime.fromisoformat(row["at"]) for row in await _audited(sql, book, "book_opened")), None)


async def applied_actions(sql: Sql, book: Book) -> list[Applied]:
    """Those that met a holding."""
    return [load(Applied, row["payload"]) for row in await _audited(sql, book, "split", "dividend", "funding")]


async def claimed_splits(sql: Sql, book_id: int) -> set[tuple[str, datetime]]:
    rows = await sql.all("SELECT symbol, effective FROM paper_actions WHERE book_id = ? AND kind = 'split'", book_id)
    return {(row[0], datetime.fromisoformat(row[1])) for row in rows}


async def _audited(sql: Sql, book: Book, *kinds: str) -> list[Row]:
    return await sql.all(
        "SELECT at, payload FROM audit JOIN audit_payloads ON audit_id = id WHERE audit.person_id = ? "
        f"AND kind IN ({marks(kinds)}) AND json_extract(payload, '$.book_id') = ? ORDER BY id",
        book.person_id,
        *kinds,
        book.id,
    )
