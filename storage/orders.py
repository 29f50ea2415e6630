"""The desk's ledger of orders: what it recorded, and what the broker last said of each."""

from dataclasses import dataclass
from datetime import datetime

from core.orders import OPEN_STATUSES, Order, Ticket
from core.plans import Origin
from core.wording import trade_reason
from storage.codec import dump, load
from storage.db import Sql, Transaction, marks, moment


@dataclass(frozen=True)
class Tracked:
    order: Order
    proposal_id: int | None
    thread_id: int | None
    # Of the proposal that placed it.
    reason: str | None
    ticket: Ticket | None
    # What the broker said when it refused the ticket.
    refusal: str | None
    # When a look-up first failed to show it, since the last send.
    missed_at: datetime | None
    cancel_asked: bool


async def save(
    tx: Transaction, book_id: int, proposal_id: int | None, order: Order, ticket: Ticket | None = None
) -> None:
    await tx.run(
        "INSERT INTO orders (client_id, book_id, proposal_id, group_id, status, role, placed_at, filled_at, "
        "order_json, ticket_json) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (client_id) DO UPDATE "
        "SET status = excluded.status, role = excluded.role, filled_at = excluded.filled_at, "
        "order_json = excluded.order_json",
        order.client_id,
        book_id,
        proposal_id,
        order.group_id,
        order.status,
        order.role,
        order.placed_at,
        order.fill and order.fill.at,
        dump(order),
        ticket and dump(ticket),
    )


async def note_attempt(tx: Transaction, client_id: str, refusal: str | None, missed_at: datetime | None) -> None:
    await tx.run("UPDATE orders SET refusal = ?, missed_at = ? WHERE client_id = ?", refusal, missed_at, client_id)


async def note_cancel(tx: Transaction, client_id: str, asked: bool) -> None:
    await tx.run("UPDATE orders SET cancel_asked = ? WHERE client_id = ?", asked, client_id)


async def get(sql: Sql, client_id: str) -> Tracked | None:
    return next(iter(await _where(sql, "client_id = ?", client_id)), None)


async def in_group(sql: Sql, group_id: str) -> list[Tracked]:
    return await _where(sql, "group_id = ? ORDER BY orders.rowid", group_id)


async def of_proposal(sql: Sql, proposal_id: int) -> list[Tracked]:
    return await _where(sql, "proposal_id = ? ORDER BY orders.rowid", proposal_id)


async def still_open(sql: Sql, book_id: int) -> list[Tracked]:
    condition = f"orders.book_id = ? AND orders.status IN ({marks(OPEN_STATUSES)}) ORDER BY orders.rowid"
    return await _where(sql, condition, book_id, *OPEN_STATUSES)


async def filled_since(sql: Sql, book_id: int, since: datetime) -> list[Tracked]:
    return await _where(sql, "orders.book_id = ? AND filled_at >= ?", book_id, since)


async def entries_since(sql: Sql, book_id: int, since: datetime) -> int:
    """Those that a person approved and the broker did not turn down."""
    count: int = await sql.value(
        "SELECT count(*) FROM orders JOIN proposals ON proposals.id = proposal_id WHERE orders.book_id = ? "
        "AND role = 'entry' AND placed_at >= ? AND orders.status NOT IN ('refused', 'unsent') AND authority IS NULL",
        book_id,
        since,
    )
    return count


async def last_stop_out(sql: Sql, book_id: int, symbol: str | None = None) -> Order | None:
    fills, values = _fills(book_id, symbol)
    found = await _where(sql, f"{fills} AND role IN ('stop', 'liquidation') ORDER BY filled_at DESC LIMIT 1", *values)
    return found[0].order if found else None


async def history(sql: Sql, book_id: int, offset: int, count: int, symbol: str | None = None) -> list[Tracked]:
    """Fills, newest first."""
    fills, values = _fills(book_id, symbol)
    newest = "ORDER BY filled_at DESC, orders.rowid DESC LIMIT ? OFFSET ?"
    return await _where(sql, f"{fills} {newest}", *values, count, offset)


def _fills(book_id: int, symbol: str | None) -> tuple[str, tuple[object, ...]]:
    """Two conditions, since no index serves one whose symbol may be null."""
    of_book = "orders.book_id = ? AND filled_at IS NOT NULL"
    if symbol is None:
        return of_book, (book_id,)
    return f"{of_book} AND json_extract(order_json, '$.instrument.symbol') = ?", (book_id, symbol)


async def _where(sql: Sql, condition: str, *values: object) -> list[Tracked]:
    rows = await sql.all(
        "SELECT orders.*, thread_id, origin, json_extract(request_json, '$.said') AS said, "
        "json_extract(request_json, '$.reason') AS reason "
        f"FROM orders LEFT JOIN proposals ON proposals.id = proposal_id WHERE {condition}",
        *values,
    )
    return [
        Tracked(
            order=load(Order, row["order_json"]),
            proposal_id=row["proposal_id"],
            thread_id=row["thread_id"],
            reason=trade_reason(Origin(row["origin"]), row["said"], row["reason"]) if row["origin"] else None,
            ticket=load(Ticket, row["ticket_json"]) if row["ticket_json"] else None,
            refusal=row["refusal"],
            missed_at=moment(row["missed_at"]),
            cancel_asked=bool(row["cancel_asked"]),
        )
        for row in rows
    ]
