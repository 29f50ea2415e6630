"""`pocketdesk backup` and `restore` as files go. What a restored desk then does is in test_restored_desk.py."""

import asyncio
import shutil
import sqlite3
import stat
from contextlib import closing
from zipfile import ZipFile

import pytest
from typer.testing import CliRunner

from bot import backup_cli, cli
from core.errors import BadInput, CannotStart
from storage import audit
from storage.db import open_database, shipped_migrations
from storage.home import Home
from tests import formats
from tests.disks import full_beyond
from tests.world import MONDAY

NEWEST = len(shipped_migrations())


def change(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def notes(path):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return [row[0] for row in db.execute("SELECT text FROM notes")]


def files(folder):
    found = (each for each in folder.rglob("*") if each.is_file() and each.name != "desk.lock")
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in found}


def damage(path):
    with path.open("rb+") as file:
        file.seek(path.stat().st_size // 2 // 4096 * 4096)
        file.write(b"\xff" * 40_000)


async def restore(home, source):
    return await backup_cli.restore(home.path, source, lambda question: True)


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    home.procedures.mkdir(parents=True)
    (home.procedures / "晨报.md").write_text("Look at the open.", "utf-8")
    change(formats.build(NEWEST, home.database(replay=False)), "UPDATE notes SET text = 'before'")
    return home


@pytest.fixture
async def saved(home, tmp_path):
    """A backup, after which the home has changed."""
    await backup_cli.backup(home.path, "saved.zip")
    change(home.database(replay=False), "UPDATE notes SET text = 'after'")
    return tmp_path / "saved.zip"


async def test_a_backup_is_private_and_holds_every_database_and_procedure_but_no_secret(home, capsys):
    shutil.copy(home.database(replay=False), home.database(replay=True))
    for secret in (home.settings_file, home.chatgpt_login, home.path / ".env", home.procedures / ".env"):
        secret.write_text("hush")
    await backup_cli.backup(home.path, None)
    (made,) = home.backups.iterdir()
    with ZipFile(made) as archive:
        assert archive.namelist() == ["desk.db", "replay.db", "procedures/晨报.md"]
    assert (stat.S_IMODE(made.stat().st_mode), stat.S_IMODE(home.backups.stat().st_mode)) == (0o600, 0o700)
    said = capsys.readouterr().out
    assert all(each in said for each in (str(made), ".env", "Logins"))


async def test_a_backup_beside_a_desk_that_is_writing_is_of_one_moment_and_has_all_that_was_committed(home, tmp_path):
    async with open_database(home.database(replay=False)) as db:

        async def write():
            async with db.transaction() as tx:
                await audit.append(tx, MONDAY, 1, "noted")
                await tx.run("UPDATE notes SET text = (SELECT max(id) FROM audit)")

        await write()
        committed = (await audit.verify(db.reader)).entries
        with home.claim():
            backing_up = asyncio.create_task(backup_cli.backup(home.path, "busy.zip"))
            while not backing_up.done():
                await write()
    assert backing_up.result() == 0
    with ZipFile(tmp_path / "busy.zip") as archive:
        async with open_database(tmp_path / archive.extract("desk.db", tmp_path / "out")) as copy:
            entries = (await audit.verify(copy.reader)).entries
            assert committed <= entries == int(await copy.reader.value("SELECT text FROM notes"))


@pytest.mark.parametrize(
    "destination",
    ["nowhere/b.zip", "nowhere/", "home/desk.db", "home/desk.db/b.zip", "x" * 300, "home/procedures/晨报.md"],
)
async def test_a_bad_destination_is_refused_and_nothing_is_left_or_overwritten(home, tmp_path, destination):
    before = files(tmp_path)
    with pytest.raises(BadInput, match="No backup was made"):
        await backup_cli.backup(home.path, destination)
    assert files(tmp_path) == before


@pytest.mark.parametrize("trouble", ["full", "damaged", "audit trail"])
async def test_what_cannot_be_finished_or_checked_is_not_called_a_backup(home, tmp_path, trouble):
    (tmp_path / "out").mkdir()
    if trouble == "damaged":
        damage(home.database(replay=False))
    if trouble == "audit trail":
        change(home.database(replay=False), "DELETE FROM audit_payloads WHERE audit_id = 2")
    with full_beyond(100_000 if trouble == "full" else 10**9), pytest.raises(BadInput, match="No backup was made"):
        await backup_cli.backup(home.path, "out")
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize("name", ["desk.db", "replay.db"])
@pytest.mark.parametrize("spoil", [damage, lambda path: path.write_text("Not a database.")])
async def test_a_damaged_database_is_named_and_the_destination_is_not_blamed(home, name, spoil):
    shutil.copyfile(home.database(replay=False), home.database(replay=True))
    spoil(home.path / name)
    with pytest.raises(BadInput, match=f"^No backup was made: {name} cannot be read"):
        await backup_cli.backup(home.path, None)


async def test_a_restore_keeps_what_it_replaces_and_that_can_be_restored_in_turn(home, saved):
    desk, procedure = home.database(replay=False), home.procedures / "晨报.md"
    procedure.write_text("Edited since.")
    (home.procedures / "new.md").write_text("Written since.")
    await restore(home, saved)
    assert (notes(desk), procedure.read_text(), len(home.own_procedures)) == (["before"], "Look at the open.", 2)
    assert stat.S_IMODE(desk.stat().st_mode) == 0o600
    (kept,) = home.backups.iterdir()
    await restore(home, kept)
    assert (notes(desk), procedure.read_text()) == (["after"], "Edited since.")
    assert await backup_cli.verify_audit(home.path) == 0


@pytest.mark.parametrize("present", ["whole", "damaged", "not a database", "missing"])
async def test_a_log_left_by_a_crash_is_kept_and_never_played_into_the_restored_database(home, saved, present):
    desk = home.database(replay=False)
    with closing(sqlite3.connect(desk)) as dying:
        dying.executescript("UPDATE notes SET text = 'only in the log'")
        left = {name: content for name, content in files(home.path).items() if name.startswith("desk.db")}
    for name, content in left.items():
        (home.path / name).write_bytes(content)
    if present == "damaged":
        damage(desk)
    elif present != "whole":
        desk.unlink() if present == "missing" else desk.write_text("Somebody's notes. " * 500)
    before = files(home.path)
    await restore(home, saved)
    assert notes(desk) == ["before"]
    (kept,) = home.backups.iterdir()
    assert (files(kept), "desk.db-wal" in before) == (before, True)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("PRAGMA user_version = 999", "newer Pocketdesk"),
        ("DELETE FROM audit_payloads WHERE audit_id = 2", "audit trail of desk.db is broken"),
        ("DROP TABLE audit", "not a Pocketdesk database"),
        ("damaged", "damaged|malformed"),
        ("cut short", "cut short"),
        ("flipped", "CRC|decompress"),
        ("text", "not a Pocketdesk backup"),
        ("missing", "No such file"),
        ("full disk", "too large|I/O"),
    ],
)
async def test_a_bad_backup_is_refused_before_anything_is_touched(home, saved, tmp_path, fault, complaint):
    whole, middle = saved.read_bytes(), saved.stat().st_size // 2
    spoilt = {"cut short": whole[:middle], "flipped": whole[:middle] + b"oops" + whole[middle + 4 :], "text": b"Hello"}
    if fault in spoilt:
        saved.write_bytes(spoilt[fault])
    elif fault == "missing":
        saved.unlink()
    elif fault != "full disk":
        database = formats.build(NEWEST, tmp_path / "spoilt.db")
        damage(database) if fault == "damaged" else change(database, fault)
        with ZipFile(saved, "w") as archive:
            archive.write(database, "desk.db")
    before = files(home.path)
    with full_beyond(100_000 if fault == "full disk" else 10**9), pytest.raises(BadInput, match=complaint):
        await restore(home, saved)
    assert files(home.path) == before


async def test_a_restore_takes_only_databases_and_procedures_from_a_zip(home, saved, tmp_path):
    with ZipFile(saved, "a") as archive:
        for name in ("settings.env", "procedures/deeper/a.md", "notes.txt"):
            archive.writestr(name, "stray")
    await restore(Home(tmp_path / "new"), saved)
    assert set(files(tmp_path / "new")) == {"desk.db", "procedures/晨报.md"}


async def test_a_replays_database_never_takes_the_place_of_the_live_one(home, tmp_path):
    lone = formats.build(NEWEST, tmp_path / "some copy.db")
    change(lone, f"INSERT INTO replay_clock VALUES (1, '{MONDAY.isoformat()}'); UPDATE notes SET text = 'replayed'")
    await restore(home, lone)
    assert list(map(notes, home.databases)) == [["before"], ["replayed"]]


async def test_a_restore_is_refused_while_a_desk_runs(home, saved):
    with home.claim(), pytest.raises(CannotStart, match="Stop it first"):
        await restore(home, saved)
    assert notes(home.database(replay=False)) == ["after"]


async def test_the_check_of_the_trail_goes_on_past_a_database_that_cannot_be_opened(home, capsys):
    home.database(replay=False).rename(home.database(replay=True))
    home.database(replay=False).write_text("Somebody's notes. " * 500)
    assert await backup_cli.verify_audit(home.path) == 1
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == ["BROKEN:", "intact,"]


@pytest.mark.parametrize(
    ("flags", "typed", "left"),
    [
        ([], "n\n", "after"),
        ([], "y\n", "before"),
        (["--yes"], "", "before"),
        ([], "", "after"),
    ],
)
def test_the_command_asks_first_even_through_a_pipe(home, monkeypatch, flags, typed, left):
    monkeypatch.setattr(cli, "start_logging", lambda *arguments: None)
    assert CliRunner().invoke(cli.app, ["backup", "saved.zip"]).exit_code == 0
    change(home.database(replay=False), "UPDATE notes SET text = 'after'")
    done = CliRunner().invoke(cli.app, ["restore", "saved.zip", *flags], input=typed)
    assert (done.exit_code, "[y/N]" in done.output) == (int(left == "after"), not flags)
    assert ("Nothing was restored." in done.output) == (left == "after")
    assert notes(home.database(replay=False)) == [left]
