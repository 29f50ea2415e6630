"""All that is stored about one person, found by its columns so that no table can be forgotten."""

import asyncio
import json
from datetime import datetime

from storage import audit, documents, orders
from storage.db import Row, Sql, Transaction

# Each batch is parsed on the event loop.
_FILLS_AT_ONCE = 200


async def export(sql: Sql, person_id: int) -> dict[str, list[dict[str, object]]]:
    tables = {"people": "id = ?"} | await _tables(sql)
    del tables["access_codes"]
    found = {table: await sql.all(f"SELECT * FROM {table} WHERE {where}", person_id) for table, where in tables.items()}
    return await asyncio.to_thread(lambda: {table: list(map(_readable, rows)) for table, rows in found.items()})


async def fills(sql: Sql, person_id: int) -> list[tuple[str, orders.Tracked]]:
    """Each with its book's name, closed books included."""
    found = []
    for book in await sql.all("SELECT id, name, closed FROM books WHERE person_id = ? ORDER BY id", person_id):
        # A book that was reset shares its name with its successor.
        name = f"{book['name']} (closed, no. {book['id']})" if book["closed"] else book["name"]
        found += [(name, each) for each in reversed(await _fills_in(sql, book["id"]))]
    return found


async def erase(tx: Transaction, person_id: int, now: datetime, keep_access: bool) -> None:
    """The audit chain keeps its links, which say only that something of a kind happened, and when."""
    await tx.run("PRAGMA defer_foreign_keys = ON")
    await audit.append(tx, now, person_id, "erased")
    # Otherwise erasing would refill the desk's budget.
    await tx.run("UPDATE spending SET person_id = NULL WHERE person_id = ?", person_id)
    kept = {"audit", "identities"} if keep_access else {"audit"}
    # Books go last: other rows are found through them.
    for table, condition in sorted((await _tables(tx)).items(), key=lambda each: each[0] == "books"):
        if table not in kept:
            await tx.run(f"DELETE FROM {table} WHERE {condition}", person_id)
    await documents.purge(tx)
    if keep_access:
        await tx.run("UPDATE people SET name = '', preferences_json = '{}' WHERE id = ?", person_id)
    else:
        await tx.run("DELETE FROM people WHERE id = ?", person_id)


async def _fills_in(sql: Sql, book_id: int) -> list[orders.Tracked]:
    """A fill that lands between two batches shifts them, so the reading then starts again."""
    state = "SELECT count(filled_at) || ' ' || total(julianday(filled_at) - 2460000) FROM orders WHERE book_id = ?"
    while True:
        before = await sql.value(state, book_id)
        found: list[orders.Tracked] = []
        while batch := await orders.history(sql, book_id, len(found), _FILLS_AT_ONCE):
            found += batch
        if await sql.value(state, book_id) == before:
            return found


async def _tables(sql: Sql) -> dict[str, str]:
    """Each with the condition that picks the person's rows."""
    rows = await sql.all(
        "SELECT t.name, max(c.name) FROM sqlite_master AS t, pragma_table_info(t.name) AS c "
        "WHERE t.type = 'table' AND c.name IN ('person_id', 'book_id') GROUP BY t.name"
    )
    conditions = {"person_id": "person_id = ?", "book_id": "book_id IN (SELECT id FROM books WHERE person_id = ?)"}
    return {row[0]: conditions[row[1]] for row in rows}


def _readable(row: Row) -> dict[str, object]:
    return {
        name.removesuffix("_json"): json.loads(value) if value and name.endswith(("_json", "payload")) else value
        for name, value in dict(row).items()
    }
