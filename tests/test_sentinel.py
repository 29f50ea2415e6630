"""The sentinel, and what the desk says of things that happened without it."""

from datetime import timedelta

import pytest

from core.market import CorporateAction
from tests.world import D, at, kinds, labels, text


def cancel_in_the_app(world):
    stop = next(each for each in world.venue.orders if each.stop_price and not each.is_final)
    world.venue.call("DELETE", f"/v2/orders/{stop.id}")


async def test_a_pass_that_finds_nothing_is_silent_and_can_be_seen_and_run(either):
    await either.do("buy 10 ko")
    assert await either.tick(minutes=16) == []
    await either.tick(minutes=2)
    card = await either.say("/sentinel")
    assert (card.title, card.data["at"]) == ("Sentinel: all is in order", at("2026-03-09T10:16"))
    assert (await either.press("Run now"))[0].data["at"] == at("2026-03-09T10:18")


async def test_a_trade_made_elsewhere_is_noticed_once_and_fixed_in_three_taps(alpaca):
    alpaca.venue.outside(symbol="KO", side="buy", qty="20")
    (noticed,) = await alpaca.settle()
    assert (noticed.title, labels(noticed)[0]) == ("Outside the desk: bought 20 KO at 100.00", "Fix")
    assert await alpaca.tick(minutes=16) == []
    answer = await alpaca.say("bought 20 ko in the alpaca app btw")
    assert (answer.title, "No stop" in text(answer)) == ("Already noticed: bought 20 KO at 100.00", True)
    assert (labels(answer)[:2], labels(noticed)[-1]) == (["Fix KO", "KO thesis"], "Write a thesis")
    (choices,) = await alpaca.press("Fix", noticed)
    assert labels(choices) == ["Stop 5% below", "Stop 5%, target 10%", "No stop"]
    assert "Coca-Cola" in text((await alpaca.press("Stop 5%, target"))[0])
    assert alpaca.venue.accepted == []
    await alpaca.press("Approve")
    assert alpaca.venue.working() == [("KO", "sell", "limit", 20, 110), ("KO", "sell", "stop", 20, 95)]


async def test_what_was_there_before_the_desk_is_offered_stops_in_one_notice(open_alpaca):
    def before(world):
        for symbol in ("KO", "AMD", "NVDA"):
            world.venue.outside(symbol=symbol, side="buy", qty="5")
        world.venue.outside(symbol="NVDA", side="sell", qty="5", type="stop", stop_price="150", time_in_force="gtc")
        world.clock.move_to(world.clock.now() + timedelta(minutes=1))

    world = await open_alpaca(before)
    await world.settle()
    assert [each.title for each in world.screen.cards] == ["Connected: Alpaca paper book", "2 positions with no stop"]
    assert (labels(world.screen.cards[1]), world.venue.accepted) == (["Fix AMD", "Fix KO"], [])


async def test_with_automatic_stops_on_it_attaches_one_unless_told_no_stop(alpaca):
    await alpaca.rule("autostop on")
    await alpaca.do("buy 5 amd no stop")
    alpaca.venue.outside(symbol="KO", side="buy", qty="20")
    await alpaca.settle()
    assert alpaca.venue.working() == [("KO", "sell", "stop", 20, 95)]


async def test_exits_cancelled_in_the_app_are_asked_about_and_not_put_back(alpaca):
    await alpaca.do("buy 10 ko")
    cancel_in_the_app(alpaca)
    (question,) = await alpaca.settle()
    assert (await alpaca.tick(minutes=16), alpaca.venue.working()) == ([], [])
    await alpaca.press("Put it back", question)
    await alpaca.press("Approve")
    assert alpaca.venue.working() == [("KO", "sell", "limit", 10, 108), ("KO", "sell", "stop", 10, 96)]


async def test_exits_cancelled_in_chat_mean_no_stop(either):
    await either.do("buy 10 ko")
    await either.do("/cancel ko")
    assert await either.pass_time("KO", 90) == []
    assert (await either.held(), await either.open_orders()) == ({"KO": 10}, [])


async def test_a_stop_moved_in_the_app_stands(alpaca):
    await alpaca.do("buy 10 ko stop 96")
    alpaca.venue.call("PATCH", f"/v2/orders/{alpaca.venue.orders[-1].id}", {"stop_price": "90"})
    await alpaca.pass_time("KO", 94)
    assert (alpaca.venue.held("KO"), alpaca.venue.working()) == (10, [("KO", "sell", "stop", 10, 90)])


async def test_only_the_desks_own_orphans_are_cancelled(alpaca):
    await alpaca.do("buy 10 ko")
    await alpaca.do("buy 10 nvda no stop")
    await alpaca.do("sell 5 nvda at 220")
    alpaca.venue.outside(symbol="AMD", side="buy", qty="5")
    alpaca.venue.outside(symbol="AMD", side="sell", qty="5", type="stop", stop_price="150", time_in_force="gtc")
    await alpaca.settle()
    for symbol in ("KO", "NVDA", "AMD"):
        alpaca.venue.transfer_out(symbol)
    await alpaca.settle()
    assert alpaca.venue.working() == [("AMD", "sell", "stop", 5, 150)]


async def test_a_position_that_closes_as_its_stop_is_being_restored_is_left_with_none(alpaca, monkeypatch):
    submit = alpaca.broker.submit

    async def sold_meanwhile(ticket):
        if ticket.role == "stop":
            alpaca.venue.outside(symbol="KO", side="sell", qty="10.5")
            alpaca.venue.step()
        return await submit(ticket)

    monkeypatch.setattr(alpaca.broker, "submit", sold_meanwhile)
    await alpaca.do("buy 10.5 ko stop 95")
    await alpaca.settle()
    await alpaca.tick(minutes=16)
    assert (alpaca.venue.held("KO"), alpaca.venue.working()) == (0, [])


async def test_the_ladder_is_opt_in_and_climbs_to_break_even_and_then_fifteen_percent(either):
    await either.do("buy 10 ko stop 90")
    assert await either.pass_time("KO", 126) == []
    await either.rule("ladder on")
    for price, stop in ((126, 100), (110, 100), (141, 115), (126, 115)):
        await either.pass_time("KO", price)
        assert await either.open_orders() == [("KO", "sell", "stop", 10, stop)]
    assert sum("rung" in text(each) for each in either.screen.cards) == 2


async def test_an_exit_that_the_desk_watches_is_checked_every_minute_but_not_at_night(alpaca):
    await alpaca.do("buy 0.5 ko stop 96")
    await alpaca.tick(to="2026-03-09T18:00")
    await alpaca.pass_time("KO", 90)
    alpaca.market.prices["KO"] = 100
    await alpaca.tick(to="2026-03-10T10:00")
    assert alpaca.venue.held("KO") == D("0.5")
    (sold,) = await alpaca.trade("KO", 95)
    assert sold.title == "Stop hit: sold 0.5 KO at 95.00"


async def test_a_stale_price_sells_nothing_and_the_person_hears_that_the_stop_is_blind(alpaca):
    await alpaca.do("buy 0.5 ko stop 96")
    alpaca.market.as_of["KO"] = alpaca.clock.now() - timedelta(minutes=10)
    assert [each.title for each in await alpaca.pass_time("KO", 90)] == ["I cannot watch your KO stop"]
    assert (await alpaca.tick(minutes=16), alpaca.venue.held("KO")) == ([], D("0.5"))


async def test_an_exit_goes_on_through_a_halt(alpaca):
    await alpaca.do("buy 0.5 ko stop 96")
    await alpaca.say("/halt")
    assert kinds(await alpaca.trade("KO", 95)) == ["fill"]


async def split_overnight(world, ratio, applied=True, listed=True):
    await world.tick(to="2026-03-09T17:00")
    world.clock.move_to(at("2026-03-10T04:00"))
    if listed:
        world.market.corporate["NVDA"] = [CorporateAction("split", at("2026-03-10T09:30"), D(ratio))]
    # Until the open, the latest quote is the close from before the split.
    world.venue.prices = world.market.prices | {"NVDA": world.market.prices["NVDA"] / D(ratio)}
    world.venue.split("NVDA", ratio, applied)
    before_the_open = await world.settle()
    world.market.prices = world.venue.prices
    return (
        before_the_open + await world.tick(to="2026-03-10T09:45") + await world.settle() + await world.tick(minutes=16)
    )


@pytest.mark.parametrize(
    ("ratio", "applied", "held", "stop"),
    [("10", True, 50, "118.50"), ("0.2", True, 1, "5925"), ("10", False, 5, "118.50")],
)
async def test_a_split_rescales_the_stop_and_sells_nothing(alpaca, ratio, applied, held, stop):
    alpaca.market.prices["NVDA"] = 1200
    await alpaca.do("buy 5 nvda stop 1185 target 1500")
    cards = await split_overnight(alpaca, ratio, applied)
    exits = [("NVDA", "sell", "limit", held, 1500 / D(ratio)), ("NVDA", "sell", "stop", held, D(stop))]
    assert (alpaca.venue.held("NVDA"), alpaca.venue.working()) == (held, exits)
    assert "fill" not in kinds(cards)
    assert sum(each.title.startswith("NVDA split") for each in cards) == 1


async def test_a_fall_that_could_be_a_split_is_asked_about_when_no_source_can_say(alpaca):
    await alpaca.do("buy 0.5 nvda stop 190")
    alpaca.market.down.add("actions")
    cards = await split_overnight(alpaca, "2", applied=False, listed=False)
    assert [each.title for each in cards] == ["NVDA is past your stop. Close it?"]
    assert alpaca.venue.held("NVDA") == D("0.5")


async def test_exits_are_renewed_before_alpaca_drops_them(alpaca):
    await alpaca.do("buy 10 ko")
    assert await alpaca.tick(to="2026-05-28T11:00") == []
    (renewed,) = await alpaca.tick(to="2026-06-02T11:00")
    assert "renewed" in text(renewed)
    await alpaca.tick(to="2026-06-10T11:00")
    assert alpaca.venue.working() == [("KO", "sell", "limit", 10, 108), ("KO", "sell", "stop", 10, 96)]
    assert "renewed" not in text((await alpaca.trade("KO", 109))[0])


async def test_exits_that_lapsed_while_the_desk_was_down_are_restored(alpaca):
    await alpaca.do("buy 10 ko stop 96")
    await alpaca.tick(to="2026-06-10T11:00")
    assert alpaca.venue.working() == [("KO", "sell", "stop", 10, 96)]


async def test_the_sweep_spends_only_cash_and_sells_again_to_pay_for_an_entry(either):
    await either.rule("sweep on")
    await either.tick(minutes=16)
    assert await either.held() == {"SGOV": 994}
    assert "SGOV are sold first" in text(await either.say("buy 50 ko"))
    await either.press("Approve")
    await either.settle()
    held, cash = await either.held(), (await either.say("/balance")).data["cash"]
    assert (held["KO"], held["SGOV"] < 994, 0 <= cash < 700) == (50, True, True)


async def test_a_halt_stops_the_sweep(either):
    await either.say("/halt")
    await either.rule("sweep on")
    assert (await either.tick(minutes=16), await either.held()) == ([], {})


async def test_a_warning_near_a_stop_comes_once_and_again_only_after_a_real_recovery(either):
    await either.do("buy 10 ko stop 96")
    cards = [card for _ in range(10) for price in (96.5, 97.5) for card in await either.pass_time("KO", price)]
    assert [each.title for each in cards] == ["KO is near your stop"]
    await either.tick(to="2026-03-10T10:00")
    await either.pass_time("KO", 100)
    assert len(await either.pass_time("KO", 96.5)) == 1


async def test_downtime_ends_in_one_catch_up_and_no_old_order(either):
    await either.do("buy 10 ko stop 96")
    await either.do("buy 10 amd at 150 stop 140")
    await either.say("buy 3 nvda")
    await either.desk.jobs.catch_up()
    either.market.trade("KO", 95)
    either.market.trade("AMD", 150)
    either.clock.move_to(at("2026-03-09T13:00"))
    (card,) = await either._shown(either.desk.jobs.catch_up())
    for fact in ("2 fills", "10:00 ET to 9 Mar 13:00", "Stop hit: sold 10 KO", "Bought 10 AMD", "Buy 3 NVDA", "P&L"):
        assert fact in text(card)
    assert (await either.settle(), await either.held()) == ([], {"AMD": 10})
    assert text(await either.say("were u down? miss anything")) == text(card)


async def test_the_ladder_guards_shares_that_are_on_offer(either):
    await either.rule("ladder on")
    await either.do("buy 20 ko stop 80")
    await either.do("sell all ko at 160")
    assert "watches the stop 115.00" in text((await either.pass_time("KO", 141))[0])
    await either.trade("KO", 110)
    assert (await either.held(), await either.open_orders()) == ({}, [])


async def test_a_lot_that_is_added_during_an_offer_keeps_its_own_stop(either):
    async def stopped_at():
        stops = [each[3:] for each in await either.open_orders() if each[2] == "stop"]
        return {level: sum(quantity for quantity, price in stops if price == level) for _, level in stops}

    for words in ("buy 10 ko stop 95", "sell 5 ko at 110", "buy 10 ko stop 80"):
        await either.do(words)
    await either.settle()
    assert await stopped_at() == {95: 10, 80: 10}
    await either.trade("KO", 110)
    await either.settle()
    assert (await either.held(), await stopped_at()) == ({"KO": 15}, {95: 5, 80: 10})


async def test_the_ladder_asks_about_a_stop_placed_elsewhere(alpaca):
    await alpaca.rule("ladder on")
    alpaca.venue.outside(symbol="KO", side="buy", qty="20")
    alpaca.venue.outside(symbol="KO", side="sell", qty="20", type="stop", stop_price="80", time_in_force="gtc")
    await alpaca.settle()
    (question,) = await alpaca.pass_time("KO", 141)
    assert (labels(question), alpaca.venue.accepted) == (["Stop at 115.00"], [])


async def test_a_price_that_halves_overnight_is_asked_about_though_no_split_is_listed(alpaca):
    await alpaca.do("buy 0.5 nvda stop 190")
    alpaca.market.previous_closes["NVDA"] = 200
    cards = await split_overnight(alpaca, "2", applied=False, listed=False)
    assert ([each.title for each in cards], alpaca.venue.held("NVDA")) == (["NVDA is past your stop. Close it?"], 0.5)


@pytest.mark.parametrize("reopened", [True, False])
async def test_a_sale_approved_weeks_ago_is_asked_about_again(alpaca, reopened):
    await alpaca.do("buy 10 ko no stop")
    await alpaca.tick(to="2026-03-09T20:00")
    await alpaca.do("/close ko")
    alpaca.clock.move_to(at("2026-03-10T11:00" if reopened else "2026-03-30T11:00"))
    for side in ("sell", "buy") * reopened:
        alpaca.venue.outside(symbol="KO", side=side, qty="10")
        alpaca.venue.step()
    assert "proposal" in kinds(await alpaca.tick())
    assert (alpaca.venue.held("KO"), len(alpaca.venue.accepted)) == (10, 1)
