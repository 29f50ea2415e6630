"""From a card to the broker: approval, edits, the second check, exits and halting."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest

from storage import notices
from tests.full_disk import Disk
from tests.world import D, kinds, labels, text, until

KO_EXITS = [("KO", "sell", "limit", 10, 108), ("KO", "sell", "stop", 10, 96)]


async def test_the_broker_holds_exactly_the_cards_legs(world):
    (fill,) = await world.do("buy 10 ko")
    assert (fill.kind, fill.data["price"], fill.data["status"]) == ("fill", 100, "filled")
    assert await world.open_orders() == KO_EXITS
    assert (await world.audit_kinds())[:5] == ["proposed", "approved", "executing", "recorded", "order"]
    assert world.screen.edits[-1].title == "✅ Approved: Buy 10 KO"


async def test_many_taps_at_once_make_one_order(world):
    await world.say("buy 10 ko")
    taps = [world.incoming(press=world.button("Approve")) for _ in range(6)]
    await asyncio.gather(*map(world.router.handle, taps))
    assert await world.tickets_at_broker() == 1
    assert sorted(kinds(world.screen.cards[1:])) == ["error"] * 5 + ["fill"]


async def test_approve_racing_reject_or_an_edit_has_one_winner(world):
    for rival in ({"press": "Reject"}, {"text": "make it half"}):
        before = (await world.held()).get("KO", 0)
        await world.say("buy 10 ko")
        rival = {"press": world.button("Reject")} if "press" in rival else rival
        events = [world.incoming(**rival), world.incoming(press=world.button("Approve"))]
        shown = len(world.screen.cards)
        await asyncio.gather(*map(world.router.handle, events))
        outcome = sorted(kinds(world.screen.cards[shown:]))
        assert outcome in (["error", "fill"], ["error", "notice"], ["error", "proposal"])
        assert (await world.held()).get("KO", 0) - before == (10 if "fill" in outcome else 0)


async def test_a_redelivered_message_makes_no_second_proposal(world):
    assert kinds(await world.send(text="buy 10 ko", key="one")) == ["proposal"]
    await world.restart()
    assert await world.send(text="buy 10 ko", key="one") == []
    assert await world.count("proposals") == 1


@pytest.mark.parametrize(
    "data", ["approve:9:1", "approve:1:7", "approve:x:1", "launch:1:1", "run:99:0", "fit:1:1", "renew:1:1", ""]
)
async def test_made_up_button_data_does_nothing(world, data):
    await world.say("buy 10 ko")
    assert kinds(await world.send(press=data)) == ["error"]
    assert await world.audit_kinds() == ["proposed"]


async def test_typing_yes_approves_nothing(world):
    await world.say("buy 10 ko")
    assert "Only its Approve button" in text(await world.say("yes"))
    assert await world.tickets_at_broker() == 0


async def test_a_rejected_card_cannot_be_approved(world):
    card = await world.say("buy 10 ko")
    await world.press("Reject")
    assert "You rejected" in text((await world.press("Approve", card))[0])
    assert await world.audit_kinds() == ["proposed", "rejected"]


async def test_an_edit_kills_the_older_buttons(world):
    first = await world.say("buy nvda risk 200 stop 193")
    second = await world.say("make it half")
    assert (second.data["quantity"], second.data["max_loss"]) == (12, 96)
    assert world.screen.edits[0].title == "✖ Replaced by a newer card: Buy 25 NVDA"
    assert "newer card" in text((await world.press("Approve", first))[0])
    assert (await world.say("stop 191")).data["quantity"] == 10
    await world.press("Approve")
    assert await world.held() == {"NVDA": 10}
    assert (await world.audit_kinds())[:4] == ["proposed", "edited", "edited", "approved"]


async def test_editing_by_buttons_and_by_a_bare_number(world):
    await world.say("buy 10 ko")
    await world.press("Edit")
    assert (await world.press("Double"))[0].data["quantity"] == 20
    await world.press("Edit")
    card = (await world.press("Stop 2%"))[0]
    assert (card.data["stop"], card.data["target"]) == (98, 108)
    await world.press("Edit")
    assert (await world.say("7")).data["quantity"] == 7
    assert (await world.say("9")).kind == "question"


async def test_a_bad_or_blocked_edit_leaves_the_card_as_it_was(world):
    card = await world.say("buy 10 ko")
    assert (await world.say("stop 150")).kind == "error"
    assert (await world.say("make it 5000")).kind == "blocked"
    await world.press("Approve", card)
    assert await world.open_orders() == KO_EXITS


@pytest.mark.parametrize("swept", [True, False])
async def test_a_late_tap_gives_one_fresh_card_and_no_order(world, swept):
    card = await world.say("buy 10 ko")
    if swept:
        await world.tick(minutes=15)
        assert labels(world.screen.edits[0]) == ["Fresh card"]
    world.clock.move_to(world.clock.now().replace(minute=40))
    assert kinds(await world.press("Approve", card) + await world.press("Approve", card)) == ["proposal", "error"]
    assert await world.tickets_at_broker() == 0
    assert kinds(await world.press("Approve")) == ["fill"]


@pytest.mark.parametrize("minutes", [0, 40])
async def test_a_moved_price_gives_a_card_with_the_same_risk_or_the_old_limit(world, minutes):
    world.market.prices["NVDA"] = D("179.10")
    await world.say("buy nvda risk 200 stop 172")
    await world.say("make it half")
    world.clock.move_to(world.clock.now().replace(minute=minutes))
    world.market.trade("NVDA", D("183.08"))
    (fresh,) = await world.press("Approve")
    assert (fresh.data["quantity"], fresh.data["limit"]) == (8, 184)
    assert "would now risk $144.00" in text(fresh)
    (resting,) = await world.press("Limit at 180.00")
    assert (resting.data["quantity"], resting.data["limit"]) == (12, 180)
    assert await world.tickets_at_broker() == 0


async def test_a_move_of_one_percent_sends_the_order_as_approved_and_it_ends_with_its_session(world):
    await world.say("buy 10 ko")
    world.market.trade("KO", 101)
    (sent,) = await world.press("Approve")
    assert (sent.kind, sent.data["limit"]) == ("order", D("100.5"))
    (ended,) = await world.tick(to="2026-03-09T16:00")
    assert "not filled by the end of its session" in text(ended)
    assert await world.open_orders() == []


async def test_a_named_limit_rests_for_days_and_then_fills(world):
    await world.do("buy 1 FCX at 50 stop 45")
    assert "then one exit" in text(await world.say("orders"))
    await world.tick(to="2026-03-12T11:00")
    (fill,) = await world.trade("FCX", 51, low=49)
    assert fill.data["price"] == 50
    assert await world.open_orders() == [("FCX", "sell", "stop", 1, 45)]


async def test_the_guard_checks_again_and_never_resizes(world):
    first, second = await world.say("buy 60 ko at 99"), await world.say("buy 60 ko at 99")
    await world.press("Approve", first)
    (blocked,) = await world.press("Approve", second)
    assert (blocked.kind, blocked.data["largest_quantity"]) == ("blocked", 41)
    assert await world.tickets_at_broker() == 1


async def test_an_approval_at_night_waits_in_the_desk_and_counts_as_exposure(world):
    await world.tick(to="2026-03-09T20:00")
    card = await world.say("buy 60 ko")
    assert "waits in the desk until 10 Mar 09:30 ET" in text(card)
    assert "waiting for the open" in text((await world.press("Approve"))[0])
    assert (await world.say("buy 60 ko")).kind == "blocked"
    assert await world.restart() == []
    assert await world.tickets_at_broker() == 0
    world.market.as_of["KO"] = world.clock.now()
    assert await world.tick(to="2026-03-10T09:30") == []
    del world.market.as_of["KO"]
    assert kinds(await world.tick(minutes=1)) == ["fill"]


async def test_an_entry_that_would_fill_beyond_its_stop_is_void(world):
    await world.do("buy 10 nvda at 190 stop 185")
    await world.tick(to="2026-03-09T20:00")
    await world.do("buy 10 ko stop 96")
    await world.tick(to="2026-03-10T09:29")
    world.market.prices["KO"] = 90
    (void,) = await world.tick(minutes=1)
    assert text(void).startswith("Void, nothing was sent")
    (ended,) = await world.trade("NVDA", 180)
    assert "below its own stop" in text(ended)
    assert await world.held() == {}


async def test_an_entry_that_waited_through_days_of_downtime_is_not_sent(world):
    await world.tick(to="2026-03-09T20:00")
    await world.do("buy 10 ko")
    (fresh,) = await world.tick(to="2026-03-12T11:00")
    assert "lapsed" in text(fresh)
    assert "approve by 12 Mar 16:00" in text(fresh)
    assert await world.tickets_at_broker() == 0


async def test_a_sale_at_night_leaves_the_stop_in_place_and_can_be_withdrawn(world):
    await world.do("buy 10 ko")
    await world.tick(to="2026-03-09T20:00")
    await world.do("/close ko")
    assert await world.open_orders() == KO_EXITS
    await world.say("/orders")
    await world.press("Cancel: Sell 10 KO")
    assert await world.tick(to="2026-03-10T10:00") == []
    assert await world.held() == {"KO": 10}


async def test_selling_part_resizes_the_exits(world):
    await world.do("buy 10 ko")
    assert kinds(await world.do("sell half ko let the rest ride")) == ["fill", "order"]
    assert await world.open_orders() == [("KO", "sell", "limit", 5, 108), ("KO", "sell", "stop", 5, 96)]


async def test_the_shares_that_remain_keep_the_tightest_stops(world):
    await world.do("buy 10 ko stop 90")
    await world.do("buy 10 ko stop 95")
    await world.do("buy 4 ko no stop")
    await world.do("sell 4 ko")
    assert await world.count("paper_orders", "NOT is_open AND order_json LIKE '%cancelled%'") == 0
    await world.do("sell 7 ko")
    assert await world.open_orders() == [("KO", "sell", "stop", 3, 90), ("KO", "sell", "stop", 10, 95)]


async def test_shares_offered_above_the_market_keep_their_stop_meanwhile(world):
    await world.do("buy 10 ko stop 96")
    await world.do("sell 4 ko at 105")
    assert await world.open_orders() == [
        ("KO", "sell", "limit", 4, 105),
        ("KO", "sell", "stop", 4, 96),
        ("KO", "sell", "stop", 6, 96),
    ]


async def test_a_limit_sale_that_was_expected_to_fill_at_once_still_keeps_its_stop(world):
    await world.do("buy 10 ko stop 90")
    world.market.as_of["KO"] = world.clock.now().replace(hour=13)
    assert kinds(await world.do("sell ko at 99")) == ["order"]
    assert (await world.trade("KO", 80))[0].title.startswith("Stop hit")


async def test_a_limit_below_the_market_is_shown_as_a_sale_at_once_and_offers_a_stop(world):
    await world.do("buy 10 ko")
    card = await world.say("sell ko at 80")
    assert all(words in text(card) for words in ("sells at once", "Proceeds: about $1,000.00"))
    assert (await world.press("Set a stop at 80"))[0].data["action"] == "protect"
    assert "90% below the market" in text(await world.say("buy 10 ko at 10"))


async def test_cancelling_a_limit_sale_keeps_its_stop(world):
    await world.do("buy 10 ko stop 96")
    await world.do("sell ko at 105")
    await world.do("cancel my ko order")
    assert await world.open_orders() == [("KO", "sell", "stop", 10, 96)]


async def test_cancelling_one_of_two_stops_is_no_choice_to_have_none(world):
    await world.do("buy 10 ko stop 96")
    await world.do("buy 5 ko stop 90")
    await world.say("/cancel ko")
    await world.press("Cancel 5 KO stop 90")
    await world.press("Approve")
    assert (await world.say("buy 1 ko")).data["stop"] == 96


async def test_stop_moves_approved_overnight_apply_in_order_to_what_is_left(world):
    await world.do("buy 20 ko")
    await world.tick(to="2026-03-09T20:00")
    for words in ("sell half ko", "/stoploss ko 92", "/stoploss ko 98"):
        await world.do(words)
    await world.tick(to="2026-03-10T09:30")
    assert await world.open_orders() == [("KO", "sell", "limit", 10, 108), ("KO", "sell", "stop", 10, 98)]


async def test_closing_leaves_no_leg_to_hit_the_next_position(world):
    await world.do("buy 10 ko")
    await world.do("/close KO")
    assert await world.open_orders() == []
    await world.do("buy 10 ko no stop")
    assert await world.trade("KO", 95) == []


async def test_a_sale_is_not_sent_when_the_stop_fills_first(world):
    await world.do("buy 10 ko")
    await world.say("sell half ko")
    world.market.trade("KO", 95)
    assert [card.title[:8] for card in await world.press("Approve")] == ["Stop hit", "Void, no"]
    assert (await world.held(), await world.open_orders()) == ({}, [])


async def test_a_sale_larger_than_what_is_left_is_offered_again(world):
    await world.do("buy 10 ko")
    assert "You have 10 KO to sell" in text(await world.say("sell 11 ko"))
    card = await world.say("sell 8 ko")
    await world.do("sell 5 ko")
    (fresh,) = await world.press("Approve", card)
    assert (fresh.kind, fresh.data["quantity"]) == ("proposal", 5)


async def test_no_halt_move_or_outage_holds_up_an_exit(world):
    await world.do("buy 10 ko no stop")
    await world.say("/halt")
    world.market.down.add("all")
    (sent,) = await world.do("sell all my coke")
    assert (sent.kind, sent.data["type"]) == ("order", "market")
    assert "already being sold" in text(await world.say("/close KO"))
    world.market.down.clear()
    (fill,) = await world.trade("KO", 80)
    assert fill.data["price"] == D("79.96")


async def test_moving_a_stop_keeps_the_target_and_covers_every_share(world):
    await world.do("buy 10 ko")
    await world.do("buy 5 ko no stop")
    await world.trade("KO", 105)
    card = await world.say("move ko stop to breakeven")
    assert "Before: stop 96.00 and target 108.00 on 10" in text(card)
    await world.press("Approve")
    assert await world.open_orders() == [
        ("KO", "sell", "limit", 10, 108),
        ("KO", "sell", "stop", 5, 100),
        ("KO", "sell", "stop", 10, 100),
    ]


async def test_a_new_stop_that_the_price_has_passed_sells_nothing_unasked(world):
    await world.do("buy 10 ko")
    await world.say("/stoploss KO 99")
    world.market.trade("KO", 98)
    (offer,) = await world.press("Approve")
    assert offer.title == "Sell 10 KO?"
    assert await world.open_orders() == KO_EXITS


async def test_cancelling_exits_warns_and_is_remembered_as_no_stop(world):
    await world.do("buy 10 ko")
    assert "leaves 10 KO with no stop" in text(await world.say("/cancel KO"))
    (done,) = await world.press("Approve")
    assert done.data["status"] == "cancelled"
    assert "by your choice" in text(await world.say("/positions"))


async def test_cancelling_an_entry_that_has_just_filled_leaves_its_stop(world):
    await world.do("buy 10 ko at 99 stop 90")
    await world.say("/orders")
    await world.press("Cancel 10 KO buy")
    world.market.trade("KO", 98)
    assert kinds(await world.press("Approve")) == ["fill", "notice"]
    assert await world.open_orders() == [("KO", "sell", "stop", 10, 90)]


async def test_halt_cancels_entries_keeps_stops_and_survives_a_restart(world):
    await world.do("buy 10 ko")
    await world.do("buy 10 nvda at 190")
    pending, sale = await world.say("buy 1 aapl"), await world.say("sell 2 ko")
    halted = await world.say("STOP EVERYTHING")
    assert "cancelled: 1. Entry cards withdrawn: 1" in text(halted)
    assert await world.open_orders() == KO_EXITS
    await world.restart()
    assert "withdrawn" in text((await world.press("Approve", pending))[0])
    assert (await world.say("buy 1 aapl")).data["violations"][0]["rule"] == "halted"
    assert kinds(await world.press("Approve", sale)) == ["fill", "order"]
    await world.say("/resume")
    assert kinds(await world.do("buy 1 aapl")) == ["fill"]
    assert {"halted", "withdrawn", "resumed"} <= set(await world.audit_kinds())


async def test_the_scheduler_matches_reconciles_and_expires_with_nobody_asking(world):
    await world.do("buy 10 ko")
    await world.say("buy 1 nvda")
    world.market.trade("KO", 95)
    world.clock.move_to(world.clock.now().replace(minute=30))
    world.desk.jobs.all = [replace(job, every_seconds=0.05) for job in world.desk.jobs.all]
    delivering = asyncio.create_task(world.desk.delivery.run("screen"))
    async with world.desk.jobs.scheduled():
        await until(lambda: "Stop hit" in world.screen.cards[-1].title and "Expired" in world.screen.edits[-1].title)
    delivering.cancel()
    assert await world.held() == {}


async def test_a_notice_that_cannot_be_shown_holds_up_no_other(world):
    async with world.db.transaction() as tx:
        await notices.add(tx, 1, None, "broken", "fill", order=None, group=None)
    assert kinds(await world.do("buy 10 ko")) == ["fill"]
    assert "Notices not yet sent: 1" in text(await world.say("/status"))


async def test_a_stop_that_fills_while_the_desk_is_down_is_told_once_with_price_and_pnl(world):
    await world.do("buy 10 ko")
    world.market.trade("KO", 97, low=95)
    world.market.trade("KO", 120)
    (fill,) = await world.restart()
    assert fill.title == "Stop hit: sold 10 KO at 95.95"
    assert "P&L: -$40.48" in text(fill)
    assert await world.restart() == []


async def test_a_halt_that_met_a_full_disk_holds_before_the_next_tap(world):
    card = await world.say("buy 10 ko")
    await (disk := Disk(world.db)).fill()
    assert (await world.say("/halt")).title == "Trading is not halted yet"
    await disk.make_room()
    await world.press("Approve", card)
    assert await world.tickets_at_broker() == 0


async def test_a_halt_that_met_a_full_disk_is_made_once_by_jobs_that_wake_together(world, monkeypatch):
    start, ticks = world.clock.now(), count()
    monkeypatch.setattr(world.clock, "now", lambda: start + timedelta(microseconds=next(ticks)))
    world.desk.disk.owe_halt(world.desk.owner_id)
    await asyncio.gather(*(world.desk.disk.halt_those_owed() for _ in range(2)))
    assert await world.count("notices", "key LIKE 'outage_over:halt:%'") == 1
