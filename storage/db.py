"""The database: durable, whole transactions, and migrations that commit with their version."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from typing import Any
from uuid import UUID

import aiosqlite

from core.errors import CannotStart

Row = sqlite3.Row


class Sql:
    """Runs statements. `Database.reader` sees only what is committed, and cannot write."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection

    async def all(self, statement: str, *values: object) -> list[Row]:
        return list(await self._connection.execute_fetchall(statement, [_stored(each) for each in values]))

    async def one(self, statement: str, *values: object) -> Row | None:
        rows = await self.all(statement, *values)
        return rows[0] if rows else None

    async def value(self, statement: str, *values: object) -> Any:
        row = await self.one(statement, *values)
        return row[0] if row else None


class Transaction(Sql):
    async def run(self, statement: str, *values: object) -> int:
        """Returns the number of rows changed."""
        async with self._connection.execute(statement, [_stored(each) for each in values]) as cursor:
            return cursor.rowcount

    async def run_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        await self._connection.executemany(statement, [[_stored(each) for each in row] for row in rows])


class Database:
    def __init__(self, writer: aiosqlite.Connection, reader: aiosqlite.Connection) -> None:
        self._writer = writer
        self._lock = asyncio.Lock()
        self.reader = Sql(reader)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """All or nothing. Tasks share the connection, so they take turns: never wait on a service inside."""
        async with self._lock:
            try:
                await self._writer.execute("BEGIN IMMEDIATE")
                yield Transaction(self._writer)
                await self._writer.commit()
            except BaseException:
                # A cancelled task's statement still runs, so the rollback must queue behind it.
                await asyncio.shield(self._writer.rollback())
                raise

    async def scrub(self) -> None:
        """Rewrites the file and empties the write-ahead log, so that no deleted row lingers in either."""
        async with self._lock:
            # `secure_delete` misses the copies that a row left behind when it moved between pages.
            await self._writer.execute_fetchall("VACUUM")
            await self._writer.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")


def shipped_migrations() -> list[str]:
    scripts = (each for each in (files("storage") / "migrations").iterdir() if each.name.endswith(".sql"))
    return [each.read_text("utf-8") for each in sorted(scripts, key=lambda each: each.name)]


@asynccontextmanager
async def open_database(
    path: Path, migrations: Sequence[str] | None = None, may_migrate: bool = True
) -> AsyncIterator[Database]:
    """Raises `CannotStart` for a file that is damaged, or newer than this program."""
    async with AsyncExitStack() as stack:
        try:
            writer = await stack.enter_async_context(aiosqlite.connect(path, isolation_level=None, timeout=15))
            await _migrate(writer, path, migrations or shipped_migrations(), may_migrate)
            reader = await stack.enter_async_context(aiosqlite.connect(path, isolation_level=None, timeout=15))
            await reader.execute("PRAGMA query_only = ON")
        except sqlite3.Error as error:
            raise CannotStart(f"The database {path} cannot be opened: {error}. Nothing was sent.") from error
        writer.row_factory = reader.row_factory = sqlite3.Row
        yield Database(writer, reader)


async def _migrate(writer: aiosqlite.Connection, path: Path, scripts: Sequence[str], may_migrate: bool) -> None:
    version = await Sql(writer).value("PRAGMA user_version")
    if version > len(scripts):
        raise CannotStart(
            f"{path} was written by a newer Pocketdesk (format {version}; this one reads up to {len(scripts)}). "
            "It was left untouched. Upgrade Pocketdesk to open it."
        )
    if version < len(scripts) and not may_migrate:
        raise CannotStart(f"{path} needs an upgrade, which cannot happen beside a running desk. Stop it first.")
    await writer.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
    )
    for number, script in enumerate(scripts[version:], version + 1):
        await writer.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {number};\nCOMMIT;")


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def moment(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if stored else None


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _stored(value: object) -> object:
    if isinstance(value, datetime):
        return stamp(value)
    return str(value) if isinstance(value, Decimal | UUID) else value
