"""`pocketdesk backup`, `restore` and `audit verify`. None opens a desk, or asks any service."""

import os
import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from core.clock import dated_time
from core.errors import BadInput, CannotStart, DeskError
from storage import audit, backups, replay_clock
from storage.backups import FILE_ERRORS, Checked
from storage.copies import reason, scratch_in
from storage.db import open_database
from storage.home import Home
from storage.inspection import inspecting
from storage.rewinding import read_replaced

_STAMP = "%Y-%m-%dT%H%M%SZ"


async def backup(folder: Path, destination: str | None) -> int:
    home = Home(folder)
    if not home.databases:
        raise BadInput(f"There is no database in {home.path} to back up. Is POCKETDESK_HOME right?")
    try:
        target = _target(home, destination)
        print("\n".join(map(_summary, await backups.make(home, target))))
    except BadInput as error:
        raise BadInput(f"No backup was made: {error}.") from error
    except FILE_ERRORS as error:
        raise BadInput(
            f"No backup was made at {destination or home.backups}: {reason(error)}. Check that the folder exists, "
            "can be written and has room; `pocketdesk doctor` checks the database."
        ) from error
    if procedures := home.own_procedures:
        print(f"procedures: {len(procedures)}")
    print(f"Backed up to {target}")
    print("Keys are not in it: keep your .env and settings.env yourself. Logins, such as ChatGPT's, are not either.")
    if destination is None:
        print("That is the same disk as your data, so copy it somewhere else.")
    return 0


def _target(home: Home, destination: str | None) -> Path:
    if destination is None:
        home.backups.mkdir(mode=0o700, exist_ok=True)
    named = home.backups if destination is None else Path(destination).absolute()
    is_a_folder = named.is_dir() or (destination or "").endswith(("/", os.sep))
    target = named / f"pocketdesk-{datetime.now(UTC):{_STAMP}}.zip" if is_a_folder else named
    if target.exists():
        raise BadInput(f"{target} is there already, and no file is ever overwritten")
    return target


async def restore(folder: Path, source: Path, agrees: Callable[[str], bool]) -> int:
    """All is made ready beside the home's databases, which are then replaced by a rename."""
    home = Home(folder)
    with home.claim() as unserved:
        if not unserved:
            raise CannotStart(f"A desk is running on {home.path}. Stop it first. Nothing was restored.")
        try:
            with scratch_in(home.path) as scratch:
                staged = Home(scratch)
                databases = await backups.unpack(source, staged)
                print("\n".join(map(_summary, databases)))
                if not agrees(f"Put this in {home.path}? What the desk has stored since then is set aside."):
                    print("Nothing was restored.")
                    return 1
                kept = backups.keep_what_it_replaces(home, staged, f"{datetime.now(UTC):{_STAMP}}")
                halted = [await _make_safe(each, home) for each in databases]
                backups.install(staged, home)
        except (DeskError, *FILE_ERRORS) as error:
            raise BadInput(f"{source} was not restored: {reason(error)}. The desk's database is as it was.") from error
    print(f"Restored. What it replaced is in {kept}" if kept else "Restored.")
    print("Cards that were open are closed, and old buttons no longer work. The desk tells everyone when it starts.")
    if halted[0]:
        print("Trading is halted: check /positions and /orders, then /resume.")
    return 0


async def _make_safe(restored: Checked, home: Home) -> bool:
    # Here, since a backup has no need of the rules of trading.
    from trading.rewinding import rewind

    replaced, wall_time = await read_replaced(home.path / restored.path.name, restored.trail), datetime.now(UTC)
    async with open_database(restored.path) as db:
        now = await replay_clock.get(db.reader) or wall_time
        halted = await rewind(db, replaced, restored.as_of or now, now, wall_time)
        # Only the file itself is put in place, so nothing may stay in its log, nor anything erased in the file.
        await db.scrub()
    return halted


async def verify_audit(folder: Path) -> int:
    """In whatever format each database is, which it leaves as it is."""
    home = Home(folder)
    if not home.databases:
        raise CannotStart(f"There is no database in {home.path} to verify.")
    verdicts = {path.name: await _verdict(path) for path in home.databases}
    for name, verdict in verdicts.items():
        intact = f"intact, {verdict.entries} entries, last hash {verdict.last_hash or 'none'}"
        print(f"{name}: {f'BROKEN: {verdict.fault}' if verdict.fault else intact}")
    return int(any(each.fault for each in verdicts.values()))


async def _verdict(path: Path) -> audit.Verification:
    try:
        with inspecting(path) as sql:
            return await audit.verify(sql)
    except sqlite3.Error as error:
        return audit.Verification(0, "", f"it cannot be opened ({error})")


def _summary(database: Checked) -> str:
    as_of = f", as of {dated_time(database.as_of)}" if database.as_of else ""
    return f"{database.path.name}: checked, {database.trail.entries} audit entries{as_of}"
