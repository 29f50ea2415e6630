"""Databases of every format, from the code of their time, under today's."""

import logging
import os
import sqlite3
from contextlib import closing

import pytest

from bot import backup_cli
from core import holdings, theses
from core.errors import CannotStart
from core.house_rules import Change
from core.instruments import Instrument
from core.limits import Rules
from core.mandates import MandateTerms
from core.messages import Message
from core.orders import Order, Ticket
from core.people import Chat, Preferences
from core.performance import Mark, Tally
from core.plans import Proposal, Review, Step, TradePlan
from core.requests import TradeRequest
from core.research import Report
from core.schedules import Schedule
from core.scorecard import Outcome, Setup
from core.stakes import Stake
from core.tripwires import Finding, Tripwire
from storage import audit, cards, paper, passes, threads, uploads
from storage.codec import load
from storage.copies import UPGRADE_BACKUPS_KEPT
from storage.db import moment, open_database, shipped_migrations
from tests import formats
from tests.disks import full_beyond
from tests.world import CHAT, World, text

NEWEST = len(shipped_migrations())
FORMATS = range(1, NEWEST + 1)
# By column, or by table and column.
STORED = {
    "buttons_json": list[tuple[str, str]],
    "case_json": theses.Case,
    "caveats_json": tuple[str, ...],
    "changes_json": list[Change],
    "draft_json": theses.Draft,
    "facts_json": dict,
    "finding_json": Finding,
    "holdings.holding_json": holdings.Holding,
    "instrument_json": Instrument,
    "mark_json": Mark,
    "message_json": Message,
    "order_json": Order,
    "outcome_json": Outcome,
    "own_json": tuple[Instrument, ...],
    "paper_holdings.holding_json": paper.Holding,
    "pass_json": passes.Pass,
    "plan_json": TradePlan,
    "preferences_json": Preferences,
    "preview_json": uploads.Preview,
    "proposal_json": Proposal,
    "report_json": Report,
    "request_json": TradeRequest,
    "review_json": Review,
    "rules_json": Rules,
    "schedule_json": Schedule,
    "setup_json": Setup,
    "stake_json": Stake,
    "steps_json": list[Step],
    "tally_json": Tally,
    "terms_json": MandateTerms,
    "ticket_json": Ticket,
    "tripwire_json": Tripwire,
    "unread_json": list[str],
    "value_json": object,
}
# What a migration changes on purpose, by its number.
REWRITTEN = {10: {"people": "preferences_json"}}


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return {
            table: [
                dict(zip(columns, row, strict=True)) for row in db.execute(f"SELECT {', '.join(columns)} FROM {table}")
            ]
            for table, columns in formats.tables(db).items()
        }


async def upgrade(path, *later):
    async with open_database(path, [*shipped_migrations(), *later]):
        pass


@pytest.mark.parametrize("version", FORMATS)
def test_each_format_has_a_sample_and_its_migration_has_not_changed(version):
    assert formats.sample(version).exists(), "a new migration needs its sample: python -m tests.formats"
    first_line = formats.sample(version).read_text("utf-8").partition("\n")[0]
    assert first_line == formats.heading(version), "a released migration is never edited: add another"


@pytest.mark.parametrize("version", FORMATS)
async def test_every_row_survives_the_upgrade_and_can_be_read(tmp_path, version):
    path = formats.build(version, tmp_path / "desk.db")
    before = contents(path)
    async with open_database(path) as db:
        assert await db.reader.value("PRAGMA user_version") == NEWEST
        assert await db.reader.all("PRAGMA foreign_key_check") == []
        verdict = await audit.verify(db.reader)
    assert (verdict.fault, verdict.entries) == (None, len(before["audit"]))
    assert [contents(each) for each in tmp_path.glob("backups/*")] == [before] * (version < NEWEST)

    after = contents(path)
    for table, rows in before.items():
        rewritten = [changes.get(table) for number, changes in REWRITTEN.items() if number > version]
        for row in rows:
            kept = {column: value for column, value in row.items() if column not in rewritten}
            assert any(kept.items() <= each.items() for each in after[table]), (table, row)
    for table, rows in after.items():
        for column, value in (cell for row in rows for cell in row.items()):
            if column.endswith("_json") and value is not None:
                load(STORED.get(column) or STORED[f"{table}.{column}"], value)


@pytest.mark.parametrize("version", FORMATS)
async def test_the_desk_carries_on_where_an_older_one_stopped(tmp_path, version, caplog):
    world = World(formats.build(version, tmp_path / "desk.db"))
    world.clock.move_to(moment(contents(world.path)["heartbeat"][0]["at"]))
    told = await world.start()
    try:

        async def press_old(label):
            return await world.send(press=await cards.find_button(world.db.reader, 1, CHAT, label, None))

        assert "Stop hit: sold 2 NVDA" in text(told[world.screen.chats.index(Chat(CHAT.platform, "2"))])
        (position,) = (await press_old("Refresh"))[0].data["positions"]
        assert (position["symbol"], position["quantity"], position["stop"]) == ("KO", 6, 96)
        assert "Sold 4 KO" in text(await world.say("/history"))
        assert "wide moat" in text(await world.say("/recall moat"))
        assert "London" in text(await world.say("/settings"))
        (fill,) = await press_old("Approve")
        assert fill.title.startswith("Bought 3 MSFT")
        assert any(each.title.startswith("Stop hit: sold 6 KO") for each in await world.trade("KO", 95))
        assert await world.held() == {"MSFT": 3}
        assert (await audit.verify(world.db.reader)).fault is None
    finally:
        await world.stop()
    assert [each.getMessage() for each in caplog.records if each.levelno >= logging.ERROR] == []


async def test_an_upgraded_thread_keeps_its_count_of_tokens(tmp_path):
    path = formats.build(12, tmp_path / "desk.db")
    async with open_database(path, shipped_migrations()[:12]) as db, db.transaction() as tx:
        await tx.run("UPDATE messages SET input_tokens = 100, output_tokens = iif(id = 1, 7, NULL)")
        thread_id = await tx.value("SELECT thread_id FROM messages WHERE id = 1")
    async with open_database(path) as db:
        assert await threads.tokens_used(db.reader, thread_id) == 107


async def test_the_oldest_format_can_be_verified_backed_up_and_restored_as_it_is(tmp_path, capsys):
    path = formats.build(1, tmp_path / "desk.db")
    before = contents(path)
    assert await backup_cli.verify_audit(tmp_path) == await backup_cli.backup(tmp_path, "old.zip") == 0
    assert contents(path) == before
    await backup_cli.restore(tmp_path / "new", tmp_path / "old.zip", lambda question: True)
    async with open_database(tmp_path / "new" / "desk.db", may_migrate=False) as db:
        assert await db.reader.value("SELECT count(*) FROM orders") == len(before["orders"])


async def test_only_the_latest_upgrades_keep_their_backups(tmp_path):
    path = formats.build(NEWEST, tmp_path / "desk.db")
    (tmp_path / "backups").mkdir()
    others = {"replay-format-1.db", "pocketdesk-2026-03-09T140000Z.zip"}
    for name in others:
        (tmp_path / "backups" / name).touch()
    for count in range(1, 6):
        await upgrade(path, *["SELECT 1;"] * count)
        os.utime(tmp_path / "backups" / f"desk-format-{NEWEST + count - 1}.db", (count, count))
    kept = {f"desk-format-{NEWEST + 4 - back}.db" for back in range(UPGRADE_BACKUPS_KEPT)}
    assert {each.name for each in tmp_path.glob("backups/*")} == kept | others


async def test_an_upgrade_that_keeps_failing_names_its_backup_and_never_loses_the_first(tmp_path):
    path = formats.build(1, tmp_path / "desk.db")
    before = contents(path)
    for _ in range(UPGRADE_BACKUPS_KEPT + 1):
        with pytest.raises(CannotStart, match=r"could not be upgraded .* kept as it was in .*desk-format-"):
            await upgrade(path, "SELECT broken();")
    assert contents(tmp_path / "backups" / "desk-format-1.db") == before


@pytest.mark.parametrize("obstacle", ["a full disk", "a file in the folder's place"])
async def test_no_upgrade_starts_without_its_backup(tmp_path, obstacle):
    path = formats.build(1, tmp_path / "desk.db")
    before = path.read_bytes()
    (tmp_path / "backups").mkdir() if obstacle == "a full disk" else (tmp_path / "backups").touch()
    with full_beyond(len(before) // 2), pytest.raises(CannotStart, match="backup that comes first could not be made"):
        await upgrade(path)
    assert (path.read_bytes(), list(tmp_path.glob("backups/*"))) == (before, [])
