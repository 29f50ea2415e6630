"""Schedules on a running desk: once each, across restarts, holidays and other people's trouble."""

import asyncio
import sqlite3
from dataclasses import replace
from datetime import timedelta

import pytest

from core.clock import SystemClock
from core.errors import Unavailable
from core.schedule_words import read_schedule
from storage import notices, personal_data
from tests.world import at, kinds, labels, text, until
from trading.timetable import Routine, Timetable, Told


def briefs(cards):
    return [card for card in cards if card.kind == "brief"]


def instead(world, work):
    routines = world.desk.timetable.routines
    routines["brief"] = replace(routines["brief"], work=work)


async def test_a_brief_comes_at_its_time_and_once_across_a_restart(world):
    await world.say("/brief 8:30 weekdays")
    await world.restart()
    assert await world.tick(to="2026-03-10T08:29") == []
    (card,) = await world.tick(to="2026-03-10T08:30")
    assert text(card) == "Nothing needs you: you hold nothing"
    assert await world.restart() == []
    await world.say("/brief off")
    assert await world.tick(to="2026-03-11T08:30") == []


async def test_after_downtime_one_brief_comes_and_says_that_it_is_late(world):
    await world.say("/brief 8:30 weekdays")
    await world.stop()
    world.clock.move_to(at("2026-03-13T12:00"))
    (card,) = await world.start()
    assert "Late: this was due on 13 Mar 08:30 ET" in text(card)
    assert "Next: Mon 16 Mar 2026, 08:30 ET" in text(await world.say("/brief schedule"))


async def test_a_run_whose_notice_cannot_be_stored_is_still_due(world, monkeypatch, caplog):
    async def full(*_, **__):
        raise sqlite3.OperationalError("disk full")

    await world.say("/brief 8:30 weekdays")
    with monkeypatch.context() as patch:
        patch.setattr(notices, "add", full)
        assert await world.tick(to="2026-03-10T08:30") == []
    assert "still due" in caplog.text
    caplog.clear()
    assert kinds(await world.tick(seconds=15)) == ["brief"]


async def test_advance_stops_for_each_brief_and_a_resumed_replay_gets_one(world):
    await world.say("/brief 7:10 weekdays")
    cards = briefs(await world.send(text="/advance 3d"))
    assert [text(card) for card in cards] == ["Nothing needs you: you hold nothing"] * 3
    (card,) = await world._shown(world.desk.jobs.advance(world.clock, timedelta(days=5), was_down=True))
    assert "Late: this was due on 17 Mar 07:10 ET" in text(card)


async def test_a_change_of_time_zone_moves_the_next_run(world):
    await world.say("/brief 8:30 weekdays")
    await world.say("/settings timezone los angeles")
    assert "Next: Mon 9 Mar 2026, 08:30 PDT" in text(await world.say("/brief schedule"))
    assert kinds(await world.tick(to="2026-03-09T11:30")) == ["brief"]
    assert await world.tick(to="2026-03-10T08:30") == []


@pytest.mark.parametrize(("bitcoin", "titles"), [(50_500, []), (53_000, ["Brief: BTC-USD +6.00% since 00:00 UTC"])])
async def test_thanksgiving_has_no_stock_brief_and_no_zero_valuation_but_coins_go_on(world, bitcoin, titles):
    await world.tick(to="2026-11-25T10:00")
    await world.do("buy 10 aapl no stop")
    await world.do("buy $1000 btc")
    assert "Next: Fri 27 Nov 2026, 08:30 ET" in text(await world.say("/brief 8:30 weekdays"))
    world.market.trade("BTC-USD", bitcoin)
    cards = await world.tick(to="2026-11-26T08:30")
    assert [card.title for card in cards] == titles
    assert not any("AAPL" in text(card) for card in cards)
    assert "10 AAPL · $3,000.00" in text(await world.say("/positions"))
    (friday,) = await world.tick(to="2026-11-27T08:30")
    assert "Fix AAPL" in labels(friday)
    assert "last session, Wed 25 Nov" in text(friday)


@pytest.mark.parametrize(("friday", "monday"), [("2026-10-30", "2026-11-02"), ("2027-03-12", "2027-03-15")])
async def test_a_brief_keeps_its_time_of_day_when_the_clocks_change_over_a_restart(world, friday, monday):
    await world.tick(to=f"{friday}T12:00")
    await world.say("/brief 8:30 weekdays")
    await world.restart()
    seen = [len(briefs(await world.tick(to=f"{monday}T{each}"))) for each in ("07:30", "08:29", "08:30", "09:30")]
    assert seen == [0, 0, 1, 0]


async def test_a_week_that_ends_on_a_holiday_still_gets_its_review(world):
    await world.tick(to="2026-03-30T10:00")
    await world.say("/brief weekly after the close")
    assert kinds(await world.tick(to="2026-04-03T16:15")) == ["review"]


async def test_briefs_have_their_own_loudness_and_respect_quiet_hours(world):
    assert "without a sound" in text(await world.say("/brief 6am, quiet after 10pm"))
    assert [card.silent for card in await world.tick(to="2026-03-10T06:00")] == [True]
    await world.say("/settings notices briefs off")
    assert "none will arrive" in text(await world.say("/brief schedule"))
    assert await world.tick(to="2026-03-11T06:00") == []


async def test_a_faulty_part_changes_nothing(world):
    assert (await world.say("/brief 8:30, quiet after 99")).kind == "error"
    assert "once a week" in text(await world.say("/brief weekly mon and fri 5pm"))
    assert await world.count("schedules") == 0


async def test_a_service_that_is_down_is_tried_for_ten_minutes_and_then_named(world):
    async def down(run):
        raise Unavailable("The broker is not answering.")

    await world.say("/brief 8:30 weekdays")
    instead(world, down)
    assert await world.tick(to="2026-03-10T08:30") == []
    (card,) = await world.tick(minutes=10)
    assert (card.title, labels(card)) == ("I could not make your brief of 10 Mar 08:30 ET", ["Try now"])
    assert "The broker is not answering." in text(card)
    assert await world.tick(minutes=1) == []


async def test_one_persons_slow_or_broken_run_delays_nobody_else(world, caplog):
    mia, noor = await world.member(), await world.member("Noor")
    for who in ({}, mia, noor):
        await world.send(text="/brief 8:30 weekdays", **who)
    release, finished = asyncio.Event(), []

    async def work(run):
        if run.book.person_id == world.desk.owner_id:
            await release.wait()
        if run.book.person_id == mia["person_id"]:
            raise RuntimeError("a bug")
        finished.append(run.book.person_id)
        return Told("text", {"title": "Done", "text": ""})

    class Running(SystemClock):
        def now(self):
            return at("2026-03-10T08:30")

    timetable = Timetable(
        world.db, Running(), world.desk.configuration.zone_of, {"brief": Routine("brief", "/brief", work)}
    )
    await timetable.run_due()
    await until(lambda: finished == [noor["person_id"]] and "A brief failed" in caplog.text)
    caplog.clear()
    await timetable.run_due()
    release.set()
    await asyncio.gather(*timetable._running.values())
    assert finished == [noor["person_id"], world.desk.owner_id]
    assert await world.count("notices", "key LIKE 'brief:%'") == 3


async def test_a_run_under_way_is_dropped_when_its_schedule_is_switched_off(world):
    async def work(run):
        await world.desk.timetable.put(run.book.person_id, "brief", None)
        return Told("text", {"title": "Too late", "text": ""})

    await world.say("/brief 8:30 weekdays")
    instead(world, work)
    assert await world.tick(to="2026-03-10T08:30") == []


async def test_a_schedule_tied_to_a_book_ends_with_it(world):
    await world.desk.timetable.put(world.desk.owner_id, "brief", read_schedule("8:30"), world.book.id)
    assert kinds(await world.tick(to="2026-03-10T08:30")) == ["brief"]
    await world.desk.books.close(world.book, reopen_with=world.desk.books.opening_cash)
    assert await world.tick(to="2026-03-11T08:30") == []


async def test_export_and_erasure_find_schedules(world):
    await world.say("/brief 8:30 weekdays")
    (row,) = (await personal_data.export(world.db.reader, world.desk.owner_id))["schedules"]
    assert row["schedule"]["times"] == ["08:30:00"]
    async with world.db.transaction() as tx:
        await personal_data.erase(tx, world.desk.owner_id, world.clock.now(), keep_access=True)
    assert await world.count("schedules") == 0
