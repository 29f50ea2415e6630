import asyncio
import sqlite3
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bot.cards import Card
from bot.platforms.terminal import Terminal
from core.errors import CannotStart, DiskFull
from market.cache import CachedMarket
from storage import people
from storage.home import Home
from tests.apps import on_telegram
from tests.full_disk import Disk
from tests.shared import PROJECT
from tests.standins.telegram import OWNER
from tests.world import CHAT, World, kinds, labels, text, until

FULL, ROOM = "The disk is full", "There is room on the disk again"


def titles(cards):
    return [each.title for each in cards]


def _no_space(*_):
    raise OSError(28, "No space left on device")


async def filled(world, after_writes=0):
    await (disk := Disk(world.db)).fill(after_writes)
    return disk


async def test_a_message_is_answered_and_the_book_can_still_be_read(world):
    await world.do("buy 10 ko")
    await filled(world)
    refused = await world.say("buy 5 nvda")
    assert refused.title == FULL
    assert "no order was sent" in text(refused)
    positions = await world.say("/positions")
    assert (positions.data["positions"][0]["symbol"], labels(positions)) == ("KO", [])


async def test_what_a_live_source_answers_is_shown_though_it_cannot_be_cached(tmp_path):
    world = World(tmp_path / "world.db")
    async with world.open_database() as db:
        world.market = CachedMarket(world.market, db, world.clock)
        await world.start()
        await world.do("buy 10 ko")
        async with db.transaction() as tx:
            await tx.run("DELETE FROM market_cache")
        await Disk(db).fill()
        positions, quote = await world.say("/positions"), await world.say("/quote NVDA")
        await world.stop()
    assert (positions.kind, quote.kind) == ("positions", "quote")


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("/erase confirm", "Your data has been erased"),
        ("/invite confirm remove 2", "Members: 0"),
        ("/threads confirm delete 1", "Deleted"),
    ],
)
async def test_an_erasure_is_told_as_done_though_there_is_no_room_to_rewrite_the_file(world, command, title):
    async def no_room(script):
        raise sqlite3.OperationalError("database or disk is full")

    await world.do("buy 10 ko")
    await world.member()
    world.db._writer.in_a_thread.executescript = no_room
    card = await world.say(command)
    assert (card.title.startswith(title), "Traces may stay" in text(card)) == (True, True)


async def test_wherever_a_tap_meets_a_full_disk_the_person_hears_the_truth_and_one_order_goes(alpaca):
    disk, heard = Disk(alpaca.db), set()
    for writes in range(16):
        card, before = await alpaca.say("buy 1 ko no stop"), len(alpaca.venue.accepted)
        await disk.fill(writes)
        answer = await alpaca.press("Approve", card)
        said, sent = " ".join(map(text, answer)), alpaca.venue.accepted[before:]
        assert all([await alpaca.count("orders", f"client_id = '{each['client_order_id']}'") for each in sent])
        fates = {"not been approved": 0, "No order has been sent yet": 0, "may have reached": 1, "Bought 1 KO": 1}
        fate = next(each for each in [*fates, "approved and sent"] if each in said)
        assert len(sent) == fates.get(fate, 1), said
        heard.add(fate)
        await disk.make_room()
        later = await alpaca.settle()
        orders = int(fate != "not been approved")
        assert len(alpaca.venue.accepted) - before == kinds(answer + later).count("fill") == orders
    assert heard == {*fates, "approved and sent"}


async def test_a_sale_that_is_cut_short_warns_that_its_stop_has_gone(alpaca):
    await alpaca.do("buy 10 ko")
    card, disk = await alpaca.say("sell half ko"), Disk(alpaca.db)
    await disk.fill(5)
    (told,) = await alpaca.press("Approve", card)
    assert alpaca.venue.working() == []
    assert "stop had to make way" in text(told)
    await disk.make_room()
    await alpaca.settle()
    assert [each[2:4] for each in alpaca.venue.working()] == [("limit", 5), ("stop", 5)]


async def test_it_is_told_once_is_not_blamed_on_the_broker_and_ends_by_itself(alpaca):
    await alpaca.do("buy 10 ko")
    await alpaca.member()
    disk = await filled(alpaca)
    told = [card for _ in range(3) for card in await alpaca.pass_time("KO", 90)]
    assert titles(told) == [FULL]
    await disk.make_room()
    assert sorted(titles(await alpaca.settle())) == ["Stop hit: sold 10 KO at 90.00", ROOM]


async def test_a_halt_is_kept_and_comes_before_an_entry_that_was_waiting(world):
    await world.tick(to="2026-03-09T20:00")
    await world.do("buy 10 ko")
    disk = await filled(world)
    assert (await world.say("/halt")).title == "Trading is not halted yet"
    await disk.make_room()
    assert "Trading is halted" in titles(await world.tick(to="2026-03-10T09:31"))
    assert (await people.get(world.db.reader, world.desk.owner_id)).halted
    assert await world.tickets_at_broker() == 0


async def test_what_was_saved_is_not_reported_as_failed(world):
    await filled(world, after_writes=2)
    card = await world.say("/watch ko")
    assert (await world.count("watchlist"), card.kind != "error") == (1, True)


@pytest.mark.parametrize("ending", ["close", "erase"])
async def test_a_book_whose_end_could_not_be_stored_goes_on(world, ending):
    await world.do("buy 10 ko")
    subject = world.book if ending == "close" else await people.get(world.db.reader, world.desk.owner_id)
    disk = await filled(world)
    with pytest.raises(DiskFull):
        await getattr(world.desk.books, ending)(subject)
    await disk.make_room()
    assert "fill" in kinds(await world.pass_time("KO", 90))


async def test_the_timer_goes_on_when_the_heartbeat_cannot_be_written(world):
    ran = asyncio.Event()

    async def work():
        ran.set()

    world.desk.jobs.all = [replace(world.desk.jobs.all[0], every_seconds=0.01, work=work)]
    await filled(world)
    async with world.desk.jobs.scheduled():
        await until(ran.is_set, seconds=10)


async def test_an_app_connects_on_a_full_disk(open_world, bot_api):
    world = await open_world()
    await world.desk.access.bind_owner("telegram", str(OWNER), world.desk.owner_id)
    await filled(world)
    async with on_telegram(world, bot_api):
        bot_api.write("buy 10 ko")
        await bot_api.sees(FULL)


async def test_a_card_is_shown_though_its_chart_cannot_be_saved(world, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Path, "write_bytes", _no_space)
    await Terminal(world.desk, tmp_path, as_json=True).send(CHAT, 1, Card("quote", "KO", image=b"png"), None)
    assert "could not be saved" in capsys.readouterr().out


def test_a_start_on_a_full_disk_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "write_text", _no_space)
    with pytest.raises(CannotStart, match="No space left"):
        Home(tmp_path).note_serving("{}")


_UNWRITABLE = """
import asyncio, logging, pathlib, resource, sys
from bot.logs import start_logging
from core.errors import DiskFull
from storage.db import open_database

async def main(home):
    start_logging(lambda line: line.replace("hunter2", "…"), logging.INFO, home / "logs")
    async with open_database(home / "desk.db") as db:
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        logging.warning("the key is %s", "hunter2")
        try:
            async with db.transaction() as tx:
                await tx.run("INSERT INTO saved_settings VALUES ('a', '1')")
        except DiskFull:
            print(await db.has_room())
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        print(await db.has_room())
        logging.warning("room again")

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""


def test_when_the_system_refuses_every_write_no_secret_spills_and_both_files_recover(tmp_path):
    pytest.importorskip("resource")
    ran = subprocess.run([sys.executable, "-c", _UNWRITABLE, tmp_path], cwd=PROJECT, capture_output=True, text=True)
    assert ran.stdout.split() == ["False", "True"], ran.stderr
    assert "the key is …" in ran.stderr
    assert "hunter2" not in ran.stderr
    assert "room again" in (tmp_path / "logs" / "pocketdesk.log").read_text("utf-8")
