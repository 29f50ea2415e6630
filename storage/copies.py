"""Copies of one database, each checked before it gets its name."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from storage.home import Home

UPGRADE_BACKUPS_KEPT = 3


def connect_to_existing(path: Path) -> sqlite3.Connection:
    """To read it. `mode=ro` would leave a log behind, which only a writer may clear away."""
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, isolation_level=None, timeout=15)
    connection.execute("PRAGMA query_only = ON")
    return connection


def copy_database(source: Path, target: Path) -> None:
    """As of one moment, while others go on writing, into a single file. Raises `sqlite3.Error`."""
    target.touch(mode=0o600)
    with (
        closing(connect_to_existing(source)) as original,
        closing(sqlite3.connect(target)) as copy,
    ):
        original.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        (verdict,) = copy.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"it is damaged: {verdict.splitlines()[-1]}")


def back_up_for_upgrade(path: Path, version: int) -> Path:
    """One for each format, so that an upgrade which keeps failing cannot push out the copy from before it."""
    folder = Home(path.parent).backups
    folder.mkdir(mode=0o700, exist_ok=True)
    target = folder / f"{path.stem}-format-{version}.db"
    with scratch_in(folder) as scratch:
        copy_database(path, scratch / path.name)
        put_in_place(scratch / path.name, target)
    others = sorted(set(folder.glob(f"{path.stem}-format-*.db")) - {target}, key=lambda each: -each.stat().st_mtime_ns)
    for outdated in others[UPGRADE_BACKUPS_KEPT - 1 :]:
        outdated.unlink()
    return target


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A private folder on the same disk, from which a finished file is one rename away."""
    with TemporaryDirectory(prefix=".unfinished-", dir=folder) as name:
        yield Path(name)


def put_in_place(draft: Path, target: Path) -> None:
    """Whole or not at all, and on the disk when it returns."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(target)
    # Windows cannot open a folder.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
