import asyncio
import sqlite3
from contextlib import closing

import pytest

from core.errors import CannotStart
from storage import audit
from storage.db import open_database, shipped_migrations, writing_first
from tests.world import MONDAY

INSERT = "INSERT INTO seen_events VALUES (?, '')"


async def keys(db):
    return [row[0] for row in await db.reader.all("SELECT key FROM seen_events")]


async def test_commits_are_durable(db):
    async with db.transaction() as tx:
        assert [await tx.value(f"PRAGMA {name}") for name in ("journal_mode", "synchronous", "foreign_keys")] == [
            "wal",
            2,
            1,
        ]


async def test_one_tasks_commit_never_saves_anothers_half_and_a_cancel_rolls_back(db):
    halfway = asyncio.Event()

    async def write(key, forever):
        async with db.transaction() as tx:
            await tx.run(INSERT, key)
            halfway.set()
            if forever:
                await asyncio.Event().wait()

    first = asyncio.create_task(write("half", forever=True))
    await halfway.wait()
    second = asyncio.create_task(write("whole", forever=False))
    assert await keys(db) == []
    first.cancel()
    await second
    assert await keys(db) == ["whole"]


async def test_a_commit_outlives_its_cancelled_task_and_the_next_writer_waits_for_it(db):
    async def write(key, fail=False):
        async with db.transaction() as tx:
            await tx.run(INSERT, key)
            if fail:
                raise ValueError

    first = asyncio.create_task(write("committing"))
    await asyncio.sleep(0)
    first.cancel()
    with pytest.raises(ValueError):  # noqa: PT011
        await write("undone", fail=True)
    assert (first.cancelled(), await keys(db)) == (True, ["committing"])


async def test_an_urgent_write_passes_the_queue(db):
    async def write(key):
        async with db.transaction() as tx:
            await tx.run(INSERT, key)

    queued = [asyncio.create_task(write(str(number))) for number in range(6)]
    with writing_first():
        queued.append(asyncio.create_task(write("urgent")))
    await asyncio.gather(*queued)
    written = await db.reader.all("SELECT key FROM seen_events ORDER BY rowid")
    assert [row[0] for row in written] == ["0", "1", "urgent", "2", "3", "4", "5"]


async def test_a_task_that_only_reads_lets_others_run(db):
    other = asyncio.create_task(asyncio.sleep(0))
    for _ in range(1000):
        await keys(db)
    assert other.done()


async def test_a_migration_commits_with_its_version_or_not_at_all(tmp_path):
    path, shipped = tmp_path / "desk.db", shipped_migrations()
    with pytest.raises(CannotStart):
        async with open_database(path, [*shipped, "CREATE TABLE later (x); SELECT broken();"]):
            pass
    async with open_database(path, [*shipped, "CREATE TABLE later (x);"]) as db:
        assert await db.reader.value("PRAGMA user_version") == len(shipped) + 1


@pytest.mark.parametrize("complaint", ["newer Pocketdesk", "not a database"])
async def test_a_newer_or_damaged_file_is_refused_and_left_untouched(tmp_path, complaint):
    path = tmp_path / "desk.db"
    with closing(sqlite3.connect(path)) as raw:
        raw.execute("PRAGMA user_version = 999")
    if complaint == "not a database":
        path.write_text("These are somebody's notes. " * 50)
    before = path.read_bytes()
    with pytest.raises(CannotStart, match=complaint):
        async with open_database(path):
            pass
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        ("UPDATE audit SET kind = 'rejected' WHERE id = 2", "entry 2 was changed"),
        ("DELETE FROM audit WHERE id = 2", "entry 2 was changed or removed"),
        ("DELETE FROM audit WHERE id = 3", "entries after 2 were removed"),
        ("UPDATE audit_payloads SET payload = '{}' WHERE audit_id = 1", "details of entry 1"),
    ],
)
async def test_the_audit_trail_refuses_changes_and_shows_those_that_are_forced(world, tampering, fault):
    async with world.db.transaction() as tx:
        # The first entry is the opening of the book.
        for number in range(2):
            await audit.append(tx, MONDAY, 1, "approved", number=number)
    assert (await audit.verify(world.db.reader)).fault is None
    with closing(sqlite3.connect(world.path, isolation_level=None)) as raw:
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            raw.execute(tampering)
        for (trigger,) in raw.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            raw.execute(f"DROP TRIGGER {trigger}")
        raw.execute(tampering)
    assert fault in (await audit.verify(world.db.reader)).fault


async def test_a_write_waits_for_another_process_without_stopping_the_loop(tmp_path):
    async with open_database(tmp_path / "desk.db", ["CREATE TABLE words (word);"]) as db:

        async def write():
            async with db.transaction() as tx:
                await tx.run("INSERT INTO words VALUES ('ours')")

        with closing(sqlite3.connect(tmp_path / "desk.db", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            writing = asyncio.create_task(write())
            await asyncio.sleep(0.02)
            assert not writing.done()
        await writing
        assert await db.reader.value("SELECT word FROM words") == "ours"


async def test_a_scrub_that_a_reader_keeps_from_finishing_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("storage.db._PATIENCE_SECONDS", 0.01)
    async with open_database(tmp_path / "desk.db", ["CREATE TABLE words (word);"]) as db:
        with closing(sqlite3.connect(tmp_path / "desk.db", isolation_level=None)) as other:
            other.execute("BEGIN")
            other.execute("SELECT * FROM words").fetchall()
            with pytest.raises(sqlite3.OperationalError, match="still being read"):
                await db.scrub()
        await db.scrub()
        assert (tmp_path / "desk.db-wal").stat().st_size == 0
