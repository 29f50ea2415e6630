"""A backup of a home: a zip file of its databases and procedures, and never of its settings or logins."""

import asyncio
import shutil
import sqlite3
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

from core.errors import BadInput
from storage import audit
from storage.copies import copy_database, put_in_place, scratch_in
from storage.db import moment, shipped_migrations
from storage.home import Home, with_its_log
from storage.inspection import inspecting

_SQLITE_HEADER = b"SQLite format 3\0"
_NOT_A_BACKUP = "it is not a Pocketdesk backup, or it was cut short"
# What a bad file or a failing disk raises. An encrypted zip gives a RuntimeError.
FILE_ERRORS = (OSError, sqlite3.Error, BadZipFile, zlib.error, EOFError, RuntimeError)


@dataclass(frozen=True)
class Checked:
    """A database that is whole, whose audit trail verifies, and which this program can read."""

    path: Path
    trail: audit.Verification
    # The desk's last sign of life in it.
    as_of: datetime | None
    is_replay: bool


async def make(home: Home, target: Path) -> list[Checked]:
    """Beside a running desk too. Raises `BadInput` or one of `FILE_ERRORS`, and then leaves nothing behind."""
    with scratch_in(target.parent) as scratch:
        copy = Home(scratch)
        checked = [await _checked_copy(each, scratch / each.name) for each in home.databases]
        copy.procedures.mkdir()
        for procedure in home.own_procedures:
            shutil.copyfile(procedure, copy.procedures / procedure.name)
        await asyncio.to_thread(_pack, copy, scratch / "backup.zip")
        put_in_place(scratch / "backup.zip", target)
    return checked


async def unpack(backup: Path, staged: Home) -> list[Checked]:
    """From a zip file, a folder like a home, or a single database. It only reads `backup`, and fails as `make` does."""
    raw = Home(staged.path / "unchecked")
    raw.procedures.mkdir(parents=True)
    is_named = await asyncio.to_thread(_extract, backup, raw)
    if not raw.databases:
        raise BadInput(_NOT_A_BACKUP)
    raw.procedures.rename(staged.procedures)
    checked = [await _checked_copy(each, staged.path / each.name) for each in raw.databases]
    shutil.rmtree(raw.path)
    if not is_named:
        (only,) = checked
        return [replace(only, path=only.path.rename(staged.database(only.is_replay)))]
    return checked


def keep_what_it_replaces(home: Home, staged: Home, stamp: str) -> Path | None:
    """Byte for byte, since a damaged database may yet be rescued. The folder can itself be restored."""
    databases = [file for each in staged.databases for file in with_its_log(home.path / each.name) if file.exists()]
    procedures = [each for each in home.own_procedures if (staged.procedures / each.name).exists()]
    if not databases and not procedures:
        return None
    home.backups.mkdir(mode=0o700, exist_ok=True)
    with scratch_in(home.backups) as scratch:
        kept = Home(Path(mkdtemp(prefix=f"replaced-{stamp}-", dir=scratch)))
        kept.procedures.mkdir()
        for file in (*databases, *procedures):
            put_in_place(shutil.copyfile(file, scratch / "copy"), kept.path / file.relative_to(home.path))
        return kept.path.rename(home.backups / kept.path.name)


def install(staged: Home, home: Home) -> None:
    """The live database goes last, so that a failure on the way leaves it as it was."""
    for procedure in staged.own_procedures:
        home.procedures.mkdir(exist_ok=True)
        put_in_place(procedure, home.procedures / procedure.name)
    for database in reversed(staged.databases):
        # SQLite would play a log that was left behind into the new file.
        for log in with_its_log(home.path / database.name)[1:]:
            log.unlink(missing_ok=True)
        put_in_place(database, home.path / database.name)


async def _checked_copy(source: Path, target: Path) -> Checked:
    try:
        await asyncio.to_thread(copy_database, source, target)
    except sqlite3.OperationalError:
        # The disk's fault or a lock's, and not the file's.
        raise
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{source.name} cannot be read ({error})") from error
    with inspecting(target) as sql:
        version, newest = await sql.value("PRAGMA user_version"), len(shipped_migrations())
        if not version or not await sql.one("SELECT 1 FROM sqlite_master WHERE name = 'audit'"):
            raise BadInput(f"{source.name} is not a Pocketdesk database")
        if version > newest:
            raise BadInput(
                f"{source.name} was written by a newer Pocketdesk (format {version}; this one reads up to {newest}), "
                "so upgrade first"
            )
        trail = await audit.verify(sql)
        if trail.fault:
            raise BadInput(f"the audit trail of {source.name} is broken: {trail.fault}")
        as_of = await sql.value("SELECT max(at) FROM (SELECT at FROM heartbeat UNION ALL SELECT max(at) FROM audit)")
        return Checked(target, trail, moment(as_of), bool(await sql.one("SELECT 1 FROM replay_clock")))


def _pack(copy: Home, target: Path) -> None:
    target.touch(mode=0o600)
    with ZipFile(target, "w", ZIP_DEFLATED) as archive:
        for file in (*copy.databases, *copy.own_procedures):
            archive.write(file, file.relative_to(copy.path))
    with ZipFile(target) as archive:
        if name := archive.testzip():
            raise BadZipFile(f"{name} did not read back as it was written")


def _extract(backup: Path, raw: Home) -> bool:
    """Returns whether the backup says which database each one is."""
    if backup.is_dir():
        for database in Home(backup).databases:
            _copy_with_log(database, raw.path / database.name)
        for procedure in Home(backup).own_procedures:
            shutil.copyfile(procedure, raw.procedures / procedure.name)
        return True
    with backup.open("rb") as file:
        is_a_database = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    if is_a_database:
        _copy_with_log(backup, raw.database(replay=False))
    elif is_zipfile(backup):
        with ZipFile(backup) as archive:
            archive.extractall(raw.path, _belonging(archive.namelist(), raw))
    return not is_a_database


def _belonging(names: Iterable[str], home: Home) -> list[str]:
    databases = (home.database(replay=False), home.database(replay=True))
    return [each for each in names if home.path / each in databases or (home.path / each).parent == home.procedures]


def _copy_with_log(source: Path, target: Path) -> None:
    for original, copy in zip(with_its_log(source), with_its_log(target), strict=True):
        if original.exists():
            shutil.copyfile(original, copy)
