"""The database: durable, whole transactions, and migrations that commit with their version."""

import asyncio
import logging
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any
from uuid import UUID

import aiosqlite

from core.errors import CannotStart, DiskFull
from storage.copies import back_up_for_upgrade, reason

log = logging.getLogger(__name__)

Row = sqlite3.Row

# A task that only reads would otherwise never let another run.
_READS_IN_A_TURN = 64
# A quota, or a limit on a file's size, gives the other two.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
# More than an order takes, so that the last few free pages do not pass for room.
_ROOM_BYTES = 2**18
_PATIENCE_SECONDS, _RETRY_SECONDS = 15, 0.005
_is_urgent = ContextVar("is_urgent", default=False)


class Sql(ABC):
    @abstractmethod
    async def all(self, statement: str, *values: object) -> list[Row]: ...

    async def one(self, statement: str, *values: object) -> Row | None:
        rows = await self.all(statement, *values)
        return rows[0] if rows else None

    async def value(self, statement: str, *values: object) -> Any:
        row = await self.one(statement, *values)
        return row[0] if row else None


class _QuickReader(Sql):
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._reads = connection, count(1)

    async def all(self, statement: str, *values: object) -> list[Row]:
        if next(self._reads) % _READS_IN_A_TURN == 0:
            await asyncio.sleep(0)
        return self._connection.execute(statement, _stored(values)).fetchall()


class _SlowReader(Sql):
    def __init__(self, thread: aiosqlite.Connection) -> None:
        self._thread = thread

    async def all(self, statement: str, *values: object) -> list[Row]:
        return list(await self._thread.execute_fetchall(statement, _stored(values)))


class Transaction(Sql):
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    async def all(self, statement: str, *values: object) -> list[Row]:
        return self._connection.execute(statement, _stored(values)).fetchall()

    async def run(self, statement: str, *values: object) -> int:
        """Returns the number of rows changed."""
        return self._connection.execute(statement, _stored(values)).rowcount

    async def run_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(statement, map(_stored, rows))


@dataclass(frozen=True)
class Connection:
    """A trip to a thread costs ten indexed statements, so only what waits on the disk, or scans, makes it."""

    here: sqlite3.Connection
    in_a_thread: aiosqlite.Connection


class Database:
    """Both readers see only what is committed, and cannot write. `slow_reader` is for what no index bounds."""

    def __init__(self, writer: Connection, reader: sqlite3.Connection, slow_reader: aiosqlite.Connection) -> None:
        self._writer = writer
        self._lock, self._queue = asyncio.Lock(), asyncio.Lock()
        # From a write that found no room, until `has_room` finds some.
        self.is_full = False
        self.reader: Sql = _QuickReader(reader)
        self.slow_reader: Sql = _SlowReader(slow_reader)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """All or nothing. Tasks share the connection, so they take turns: never wait on a service inside."""
        connection = self._writer.here
        with self._needing_room():
            async with nullcontext() if _is_urgent.get() else self._queue:
                await self._lock.acquire()
            try:
                changes = connection.total_changes
                await self._begin()
                yield Transaction(connection)
                if connection.total_changes == changes:
                    connection.commit()
            except BaseException:
                self._end_turn()
                raise
            if connection.in_transaction:
                await self._last_in_turn(self._writer.in_a_thread.commit())
            else:
                self._end_turn()

    async def _begin(self) -> None:
        """Another process may be writing, and SQLite's own wait for it would stop the event loop."""
        gives_up_at = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                self._writer.here.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > gives_up_at:
                    raise
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                return

    async def has_room(self) -> bool:
        if self.is_full:
            with suppress(DiskFull):
                async with self.transaction() as tx:
                    await tx.run("CREATE TABLE room (bytes BLOB)")
                    await tx.run("INSERT INTO room VALUES (zeroblob(?))", _ROOM_BYTES)
                    await tx.run("DROP TABLE room")
                self.is_full = False
        return not self.is_full

    @contextmanager
    def _needing_room(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode not in _NO_ROOM:
                raise
            self.is_full = True
            raise DiskFull from error

    async def scrub(self) -> None:
        """Rewrites the file and empties the write-ahead log, so that no deleted row lingers in either.

        Raises `sqlite3.OperationalError` if a long read, such as a backup's, keeps the log from being emptied.
        """
        await self._lock.acquire()
        await self._last_in_turn(_scrub(self._writer.in_a_thread))

    async def _last_in_turn(self, work: Awaitable[object]) -> None:
        """The thread goes on if its caller is cancelled, so the next writer must still wait for it."""
        running = asyncio.ensure_future(work)
        running.add_done_callback(lambda _: self._end_turn())
        await asyncio.shield(running)

    def _end_turn(self) -> None:
        try:
            self._writer.here.rollback()
        finally:
            self._lock.release()


async def _scrub(writer: aiosqlite.Connection) -> None:
    try:
        # `secure_delete` misses the copies that a row left behind when it moved between pages.
        await writer.executescript(f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000:.0f}; VACUUM;")
        if await _SlowReader(writer).value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise sqlite3.OperationalError("the write-ahead log is still being read")
    finally:
        await writer.executescript("PRAGMA busy_timeout = 0;")


@contextmanager
def writing_first() -> Iterator[None]:
    """For this task and those that it starts: their transactions wait for two others at most, not for the queue."""
    token = _is_urgent.set(True)
    try:
        yield
    finally:
        _is_urgent.reset(token)


def shipped_migrations() -> list[str]:
    scripts = (each for each in (files("storage") / "migrations").iterdir() if each.name.endswith(".sql"))
    return [each.read_text("utf-8") for each in sorted(scripts, key=lambda each: each.name)]


@asynccontextmanager
async def open_database(
    path: Path, migrations: Sequence[str] | None = None, may_migrate: bool = True
) -> AsyncIterator[Database]:
    """An older one is backed up and migrated. Raises `CannotStart` for one that is damaged, or newer than this."""
    async with AsyncExitStack() as stack:
        try:
            writer = _connect(path)
            writers_thread = await stack.enter_async_context(_thread_for(writer))
            await _migrate(writers_thread, path, migrations or shipped_migrations(), may_migrate)
            writer.execute("PRAGMA busy_timeout = 0")
            reader = stack.enter_context(closing(_connect(path, query_only=True)))
            slow_reader = await stack.enter_async_context(_thread_for(_connect(path, query_only=True)))
        except sqlite3.Error as error:
            raise CannotStart(
                f"The database {path} cannot be opened: {error}. Nothing was sent. "
                "If it is damaged, `pocketdesk restore BACKUP` replaces it."
            ) from error
        yield Database(Connection(writer, writers_thread), reader, slow_reader)


def _connect(path: Path, query_only: bool = False) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, isolation_level=None, timeout=_PATIENCE_SECONDS, check_same_thread=False, cached_statements=512
    )
    connection.row_factory = sqlite3.Row
    connection.execute(f"PRAGMA query_only = {query_only:d}")
    return connection


def _thread_for(connection: sqlite3.Connection) -> aiosqlite.Connection:
    return aiosqlite.Connection(lambda: connection, iter_chunk_size=64)


async def _migrate(writer: aiosqlite.Connection, path: Path, scripts: Sequence[str], may_migrate: bool) -> None:
    version = await _SlowReader(writer).value("PRAGMA user_version")
    if version > len(scripts):
        raise CannotStart(
            f"{path} was written by a newer Pocketdesk (format {version}; this one reads up to {len(scripts)}). "
            "It was left untouched. Upgrade Pocketdesk to open it."
        )
    if version < len(scripts) and not may_migrate:
        raise CannotStart(f"{path} needs an upgrade, which cannot happen beside a running desk. Stop it first.")
    backup = await _back_up(path, version) if 0 < version < len(scripts) else None
    await writer.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
    )
    for number, script in enumerate(scripts[version:], version + 1):
        try:
            await writer.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {number};\nCOMMIT;")
        except sqlite3.Error as error:
            kept = f" It is kept as it was in {backup}." if backup else ""
            raise CannotStart(
                f"{path} could not be upgraded to format {number}: {error}. Nothing was sent, and the next start "
                f"tries again.{kept}"
            ) from error
    if backup:
        log.info("%s is upgraded to format %s. It is kept as it was in %s", path.name, len(scripts), backup)


async def _back_up(path: Path, version: int) -> Path:
    try:
        return await asyncio.to_thread(back_up_for_upgrade, path, version)
    except (OSError, sqlite3.Error) as error:
        raise CannotStart(
            f"{path} needs an upgrade, and the backup that comes first could not be made: {reason(error)}. It was left "
            "untouched, and nothing was sent. Check that the `backups` folder beside it can be written and has room."
        ) from error


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def moment(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if stored else None


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _stored(values: Sequence[object]) -> list[object]:
    return [
        stamp(each) if isinstance(each, datetime) else str(each) if isinstance(each, (Decimal, UUID)) else each
        for each in values
    ]
