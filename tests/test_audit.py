"""Every way to alter the audit trail of a test database, and what `verify` makes of it."""

import sqlite3
from contextlib import closing

import pytest

from storage import audit, people, personal_data
from storage.db import open_database
from tests.world import MONDAY

OWNER, MIA, LEFT = 1, 2, 3
# Entries 1 to 6 are the three people's in turn, 7 is the erasure of the third, and 8 and 9 follow it.
FIRST, ERASED, MIDDLE, ERASURE, LAST = 1, 3, 5, 7, 9
COLUMNS = {
    "audit": ["id = id + 100", "id = -id", "at = '2020' || substr(at, 5)", "person_id = person_id % 3 + 1"]
    + [f"{name} = {name} || 'x'" for name in ("kind", "payload_hash", "hash")],
    "audit_payloads": [
        "audit_id = audit_id + 100",
        "person_id = person_id % 2 + 1",
        "payload = payload || ' '",
        "payload = CAST(payload AS BLOB)",
        "payload = CAST(x'ff' AS TEXT)",
    ],
}


@pytest.fixture
async def forced(db, tmp_path):
    """Runs a script against an intact trail with its triggers gone, and gives the fault found."""
    async with db.transaction() as tx:
        for role in ("owner", "member", "member"):
            person = await people.add(tx, role, "", MONDAY)
            book = await people.add_book(tx, person.id, "paper", "paper")
            await audit.append(tx, MONDAY, person.id, "book_opened", book_id=book.id)
        for person_id in (OWNER, MIA, LEFT):
            await audit.append(tx, MONDAY, person_id, "approved")
        await personal_data.erase(tx, LEFT, MONDAY, keep_access=False)
        for person_id in (MIA, OWNER):
            await audit.append(tx, MONDAY, person_id, "halted")
    verdict = await audit.verify(db.reader)
    assert (verdict.entries, verdict.fault) == (LAST, None)

    async def force(script):
        with closing(sqlite3.connect(tmp_path / "test.db", isolation_level=None)) as raw:
            for (trigger,) in raw.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
                raw.execute(f"DROP TRIGGER {trigger}")
            raw.executescript(script)
        return (await audit.verify(db.reader)).fault

    return force


@pytest.mark.parametrize("entry", [FIRST, ERASED, MIDDLE, ERASURE, LAST])
@pytest.mark.parametrize("change", COLUMNS["audit"])
async def test_a_change_to_any_column_of_an_entry_is_found(forced, change, entry):
    assert await forced(f"UPDATE audit SET {change} WHERE id = {entry}")


@pytest.mark.parametrize("entry", [FIRST, MIDDLE, LAST])
@pytest.mark.parametrize("change", COLUMNS["audit_payloads"])
async def test_a_change_to_any_column_of_a_payload_is_found(forced, change, entry):
    assert await forced(f"UPDATE audit_payloads SET {change} WHERE audit_id = {entry}")


@pytest.mark.parametrize("entry", [FIRST, MIDDLE, LAST])
@pytest.mark.parametrize("tables", [["audit"], ["audit_payloads"], ["audit", "audit_payloads"]])
async def test_a_removed_entry_or_payload_is_found_and_named(forced, tables, entry):
    fault = await forced(";".join(f"DELETE FROM {table} WHERE rowid = {entry}" for table in tables))
    assert f"entry {entry} " in fault or f"after {entry - 1} " in fault


def swap(table, one, other):
    moves = ((one, 0), (other, one), (0, other))
    return "".join(f"UPDATE {table} SET rowid = {new} WHERE rowid = {old};" for old, new in moves)


@pytest.mark.parametrize(
    "script",
    [
        swap("audit", 1, 4),
        swap("audit_payloads", 1, 4),
        swap("audit", 8, 9) + swap("audit_payloads", 8, 9),
        "INSERT INTO audit SELECT 0, at, person_id, kind, payload_hash, hash FROM audit WHERE id = 1",
        "INSERT INTO audit SELECT 10, at, person_id, kind, payload_hash, hash FROM audit WHERE id = 9",
        "INSERT INTO audit_payloads VALUES (0, 1, '{}')",
        "INSERT INTO audit_payloads VALUES (10, 1, '{}')",
        f"INSERT INTO audit_payloads VALUES ({ERASED}, {LEFT}, '{{}}')",
        "DELETE FROM audit WHERE id = 9; UPDATE sqlite_sequence SET seq = 8 WHERE name = 'audit'",
        "DELETE FROM sqlite_sequence WHERE name = 'audit'",
        "UPDATE sqlite_sequence SET seq = 'many' WHERE name = 'audit'",
        "DELETE FROM audit; DELETE FROM audit_payloads",
        "DELETE FROM audit; DELETE FROM audit_payloads; DELETE FROM sqlite_sequence",
        "DROP TABLE audit_payloads",
        "ALTER TABLE audit DROP COLUMN kind",
        f"UPDATE audit SET kind = 'erased' WHERE id = 8; DELETE FROM audit_payloads WHERE person_id = {MIA}",
    ],
)
async def test_swapped_added_and_wiped_rows_are_found(forced, script):
    assert await forced(script)


@pytest.mark.parametrize("person_id", [OWNER, MIA])
@pytest.mark.parametrize("hidden", ["audit_id IN (4, 5)", "1"])
async def test_a_forged_erasure_with_a_true_hash_is_found(db, forced, person_id, hidden):
    async with db.transaction() as tx:
        await audit.append(tx, MONDAY, person_id, "erased")
    assert "erasure" in await forced(f"DELETE FROM audit_payloads WHERE person_id = {person_id} AND {hidden}")


async def test_a_tail_cut_off_with_its_counter_shows_only_in_the_last_hash(db, forced):
    before = await audit.verify(db.reader)
    cut = "DELETE FROM audit WHERE id = 9; DELETE FROM audit_payloads WHERE audit_id = 9;"
    assert await forced(cut + "UPDATE sqlite_sequence SET seq = 8 WHERE name = 'audit'") is None
    assert (await audit.verify(db.reader)).last_hash != before.last_hash


async def test_a_desk_that_writes_during_the_check_raises_no_false_alarm(db, forced, tmp_path, monkeypatch):
    read = db.reader.all
    async with open_database(tmp_path / "test.db") as running:

        async def read_then_write(statement, *values):
            rows = await read(statement, *values)
            async with running.transaction() as tx:
                await personal_data.erase(tx, OWNER, MONDAY, keep_access=True)
            return rows

        monkeypatch.setattr(db.reader, "all", read_then_write)
        monkeypatch.setattr(audit, "_BATCH", 2)
        assert (await audit.verify(db.reader)).fault is None
