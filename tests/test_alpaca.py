"""Alpaca's own ways, through its SDK: each is a trap that the desk must not fall into."""

import asyncio
from datetime import timedelta

import pytest

from tests.world import D, kinds, labels, text, until

ORDERS = "/v2/orders"


def sent(world, *names):
    return [tuple(body.get(name) for name in names) for body in world.venue.accepted]


@pytest.fixture(autouse=True)
def nothing_is_refused_unless_a_test_says_so(request):
    world = request.getfixturevalue("alpaca") if "alpaca" in request.fixturenames else None
    yield
    assert world is None or world.venue.refusals == []


async def test_a_bracket_outlives_the_day_and_its_held_stop_counts_as_protection(alpaca):
    (fill,) = await alpaca.do("buy 10 ko")
    assert "Stop: 96.00, live" in text(fill)
    assert await alpaca.tick(to="2026-03-10T11:00") == []
    assert (await alpaca.say("/sentinel now")).title == "Sentinel: all is in order"
    assert sent(alpaca, "order_class", "time_in_force") == [("bracket", "gtc")]
    assert [each.status for each in alpaca.venue.orders if each.type == "stop"] == ["held"]


async def test_a_stop_alone_goes_as_one_triggers_other(alpaca):
    await alpaca.do("buy 1 FCX at 50 stop 45")
    assert sent(alpaca, "order_class", "stop_loss", "take_profit") == [("oto", {"stop_price": "45"}, None)]


@pytest.mark.parametrize(("price", "limit"), [("11", "11.06"), ("0.5983", "0.6013")])
async def test_prices_are_on_the_tick_before_the_card(alpaca, price, limit):
    alpaca.market.prices["FCX"] = D(price)
    assert (await alpaca.say("buy 100 fcx")).data["limit"] == D(limit)
    await alpaca.press("Approve")
    assert sent(alpaca, "limit_price") == [(limit,)]


async def test_an_unfilled_bracket_is_cancelled_when_its_session_ends(alpaca):
    await alpaca.say("buy 10 ko")
    alpaca.market.prices["KO"] = 100.9
    await alpaca.press("Approve")
    (ended,) = await alpaca.tick(to="2026-03-09T16:00")
    assert "end of its session" in text(ended)
    assert alpaca.venue.working() == []


async def test_a_fraction_is_a_day_order_whose_card_says_who_keeps_its_stop(alpaca):
    card = await alpaca.say("buy $250 of AAPL with a stop")
    assert "only while the desk is running" in text(card)
    await alpaca.press("Approve")
    await alpaca.settle()
    assert sent(alpaca, "order_class", "time_in_force") == [(None, "day")]
    assert "watches the stop 288.00" in text(await alpaca.say("/sentinel"))


async def test_whole_shares_are_offered_in_place_of_a_fraction(alpaca):
    await alpaca.say("buy 2.5 aapl")
    (card,) = await alpaca.press("2 whole instead")
    assert (card.data["quantity"], "desk is running" in text(card)) == (2, False)


@pytest.mark.parametrize(
    ("asset", "words", "why"),
    [
        ({"tradable": False}, "buy 1 ko", "Alpaca does not trade KO"),
        ({"fractionable": False}, "buy 0.5 ko", "1 or more"),
        ({"borrow_status": "hard_to_borrow"}, "short 1 ko", "short"),
        ({}, "short 0.5 ko", "whole"),
        ({}, "buy $5 of bitcoin", "$10"),
        ({}, "short 0.01 btc", "short"),
        ({}, "buy 100 7203.T", "7203.T"),
    ],
)
async def test_no_card_offers_what_alpaca_would_refuse(alpaca, asset, words, why):
    alpaca.venue.assets["KO"] = asset
    await alpaca.rule("shorting on")
    card = await alpaca.say(words)
    assert (card.kind, why in text(card)) == ("error", True), text(card)


@pytest.mark.parametrize(
    ("account", "words"), [({"trading_blocked": True}, "buy 1 ko"), ({"shorting_enabled": False}, "short 1 ko")]
)
async def test_what_the_account_may_not_do_is_blocked(alpaca, account, words):
    alpaca.venue.account |= account
    await alpaca.rule("shorting on")
    assert [each["rule"] for each in (await alpaca.say(words)).data["violations"]] == ["broker"]


async def test_a_coins_stop_covers_what_is_left_after_the_fee(alpaca):
    await alpaca.do("buy 0.1 btc")
    cards = await alpaca.settle()
    assert alpaca.venue.working() == [("BTC-USD", "sell", "stop_limit", D("0.09975"), 48000)]
    assert not any("outside the desk" in text(each) for each in cards)
    await alpaca.trade("BTC-USD", 54100)
    await alpaca.settle()
    assert (alpaca.venue.held("BTC-USD"), alpaca.venue.working()) == (0, [])
    assert alpaca.screen.cards[-1].title.startswith("Target reached: sold 0.09975")


async def test_a_stop_limit_that_the_price_has_jumped_is_replaced_by_a_sale(alpaca):
    await alpaca.do("buy 0.1 btc stop 48000")
    await alpaca.settle()
    await alpaca.pass_time("BTC-USD", 45000)
    assert (alpaca.venue.held("BTC-USD"), alpaca.venue.working()) == (0, [])


async def test_a_partly_filled_entry_is_stopped_out_by_the_desk(alpaca):
    alpaca.venue.fill_cap = 4
    (fill,) = await alpaca.do("buy 10 ko")
    assert "watched by the desk until the rest fills" in text(fill)
    await alpaca.trade("KO", 95)
    assert (alpaca.venue.held("KO"), alpaca.venue.working()) == (0, [])


async def test_what_a_partly_filled_entry_leaves_at_the_close_gets_its_own_exits(alpaca):
    alpaca.venue.fill_cap = 4
    await alpaca.do("buy 10 ko")
    await alpaca.tick(to="2026-03-09T16:00")
    assert alpaca.venue.working() == [("KO", "sell", "limit", 4, 108), ("KO", "sell", "stop", 4, 96)]


async def test_a_sale_waits_until_its_exits_have_really_gone(alpaca):
    await alpaca.do("buy 10 ko")
    alpaca.venue.cancel_delay = timedelta(seconds=40)
    assert "do not place it again" in text((await alpaca.do("/close ko"))[-1])
    await alpaca.tick(seconds=20)
    assert alpaca.venue.held("KO") == 10
    assert kinds(await alpaca.tick(seconds=21)) == ["fill"]


async def test_a_stop_that_fills_while_it_is_being_cancelled_is_the_only_sale(alpaca):
    await alpaca.do("buy 10 ko stop 96")
    alpaca.venue.cancel_delay = timedelta(minutes=5)
    await alpaca.do("/close ko")
    await alpaca.trade("KO", 95)
    await alpaca.settle()
    assert (alpaca.venue.held("KO"), len(alpaca.venue.accepted)) == (0, 1)


async def test_cancelling_a_target_never_takes_a_stop_that_its_card_did_not_name(alpaca):
    await alpaca.do("buy 10 ko no stop")
    alpaca.venue.lookup_lag = timedelta(seconds=8)
    alpaca.server.trouble("POST", ORDERS, "504 after")
    await alpaca.do("/stoploss ko 96 target 108")
    card = await alpaca.say("/cancel ko")
    assert "96.00" not in text(card)
    await alpaca.settle()
    (again,) = await alpaca.press("Approve", card)
    assert ("A stop is tied to that order" in text(again), "96.00" in text(again)) == (True, True)
    assert len(alpaca.venue.working()) == 2
    # The copy that was sent again.
    alpaca.venue.refusals.clear()


async def test_a_sale_beside_an_open_buy_says_that_the_buy_goes(alpaca):
    await alpaca.do("buy 10 ko no stop")
    await alpaca.do("buy 5 ko at 90 no stop")
    assert "so that is cancelled" in text(await alpaca.say("sell 4 ko"))
    await alpaca.press("Approve")
    assert (alpaca.venue.held("KO"), alpaca.venue.working()) == (6, [])


async def test_a_stop_is_moved_by_replacing_it_so_that_it_never_leaves(alpaca):
    await alpaca.do("buy 10 ko")
    await alpaca.do("/stoploss ko 98")
    methods = [method for method, _ in alpaca.server.requests if method != "GET"]
    assert methods == ["POST", "PATCH"]
    assert alpaca.venue.working() == [("KO", "sell", "limit", 10, 108), ("KO", "sell", "stop", 10, 98)]


async def test_every_page_is_read(alpaca, monkeypatch):
    monkeypatch.setattr("brokers.alpaca.broker.PAGE", 3)
    await alpaca.do("buy 10 ko")
    for price in range(80, 88):
        alpaca.venue.outside(symbol="KO", side="buy", qty="1", type="limit", limit_price=str(price), **bracket(price))
    await alpaca.tick(minutes=16)
    assert len(await alpaca.open_orders()) == 2 + 8 * 3 == await alpaca.count("orders") - 1
    assert len(alpaca.venue.accepted) == 1


def bracket(price):
    exits = {"stop_loss": {"stop_price": str(price - 5)}, "take_profit": {"limit_price": "150"}}
    return {"order_class": "bracket", "time_in_force": "gtc", **exits}


@pytest.mark.parametrize("fault", ["504 before", "504 after", "drop", "429"])
async def test_one_order_through_a_bad_reply_two_taps_and_a_restart(alpaca, fault):
    alpaca.venue.lookup_lag = timedelta(seconds=3)
    card = await alpaca.say("buy 10 ko")
    alpaca.server.trouble("POST", ORDERS, fault)
    await alpaca.press("Approve", card)
    await alpaca.press("Approve", card)
    await alpaca.restart()
    await alpaca.settle()
    await alpaca.settle()
    assert (alpaca.venue.held("KO"), len(alpaca.venue.accepted)) == (10, 1)
    assert kinds(alpaca.screen.cards).count("fill") == 1
    assert set(alpaca.venue.refusals) <= {"client_order_id must be unique"}
    alpaca.venue.refusals.clear()


async def test_a_position_that_lags_its_fill_is_not_called_an_outside_trade(alpaca):
    alpaca.venue.position_lag = timedelta(seconds=8)
    cards = await alpaca.do("buy 90 ko")
    assert (await alpaca.say("buy 90 ko")).kind == "blocked"
    assert kinds(cards + await alpaca.settle()) == ["fill"]


async def test_a_refusal_is_passed_on_in_alpacas_words(alpaca):
    await alpaca.say("buy 10 ko")
    alpaca.venue.assets["KO"] = {"tradable": False}
    await alpaca.press("Approve")
    assert 'asset "KO" is not tradable' in text((await alpaca.settle())[-1])
    assert len(alpaca.venue.refusals) == 1
    alpaca.venue.refusals.clear()


async def test_the_stream_brings_a_fill_with_no_poll(alpaca):
    await alpaca.do("buy 10 ko stop 96")
    alpaca.desk.jobs.all = ()
    async with alpaca.desk.jobs.scheduled():
        await alpaca.server.listening.wait()
        delivering = asyncio.create_task(alpaca.desk.delivery.run("screen"))
        alpaca.market.prices["KO"] = 95
        alpaca.venue.step()
        await until(lambda: alpaca.screen.cards[-1].title.startswith("Stop hit"))
        delivering.cancel()


async def test_an_adjusted_option_counts_in_equity_and_is_left_alone(alpaca):
    option = {"symbol": "AAPL1260320C00300000", "asset_class": "us_option", "qty": "2", "side": "long"}
    alpaca.venue.extra_positions.append(option | {"cost_basis": "800", "market_value": "1000"})
    assert await alpaca.settle() == []
    assert (await alpaca.say("/balance")).data["equity"] == 101_000
    assert not any("AAPL" in label for label in labels(await alpaca.say("/risk")))


async def test_an_outage_is_told_once_blocks_entries_and_leaves_status_working(alpaca):
    await alpaca.do("buy 10 ko")
    for _ in range(4):
        alpaca.server.trouble("GET", "/v2/*", "504 before")
        alpaca.server.trouble("GET", "/v2/*", "504 before")
        await alpaca.tick(minutes=3)
    assert [each.title for each in alpaca.screen.cards].count("I cannot reach the broker") == 1
    assert "not reconciled" in text(await alpaca.say("/status"))
    assert [each["rule"] for each in (await alpaca.say("buy 1 ko")).data["violations"]] == ["unreconciled"]


async def test_shares_just_sold_do_not_count_twice_towards_a_limit(alpaca):
    await alpaca.do("buy 100 spy no stop")
    alpaca.market.previous_closes["SPY"], alpaca.venue.position_lag = 600, timedelta(seconds=8)
    await alpaca.tick(minutes=1)
    await alpaca.do("/close spy")
    assert [each["rule"] for each in (await alpaca.say("buy 120 ko")).data["violations"]] == ["symbol"]


async def test_exits_make_way_for_an_entry_only_if_its_card_said_so(alpaca):
    early = await alpaca.say("buy 5 ko at 99 no stop")
    await alpaca.do("buy 10 ko stop 95")
    (again,) = await alpaca.press("Approve", early)
    assert ("lifted until it has filled" in text(again), len(alpaca.venue.accepted)) == (True, 1)
    await alpaca.press("Approve", again)
    await alpaca.trade("KO", 99)
    assert alpaca.venue.working() == [("KO", "sell", "stop", 10, 95)]


async def test_a_limit_at_the_market_that_has_to_wait_says_who_keeps_its_stop(alpaca):
    await alpaca.do("buy 10 ko stop 96")
    alpaca.venue.prices = alpaca.market.prices | {"KO": 99.9}
    assert "only while the desk is running" in text(await alpaca.say("sell 10 ko at 99.95"))
    assert "The desk watches the stop 96.00 on 10" in text((await alpaca.press("Approve"))[-1])


async def test_an_outage_in_mid_sale_says_that_the_stop_has_gone(alpaca, monkeypatch):
    await alpaca.do("buy 10 ko")
    cancel = alpaca.broker.cancel

    async def then_down(order):
        group = await cancel(order)
        for _ in range(3):
            alpaca.server.trouble("GET", "/v2/*", "504 before")
        return group

    monkeypatch.setattr(alpaca.broker, "cancel", then_down)
    assert "stop had to make way" in text((await alpaca.do("sell half ko"))[-1])
    await alpaca.settle()
    assert alpaca.venue.working() == [("KO", "sell", "limit", 5, 108), ("KO", "sell", "stop", 5, 96)]


@pytest.mark.parametrize("words", ["sell half ko", "/stoploss ko target 130"])
async def test_a_card_says_when_it_ends_a_trailing_stop(alpaca, words):
    alpaca.venue.outside(symbol="KO", side="buy", qty="20")
    alpaca.venue.outside(symbol="KO", side="sell", qty="20", type="trailing_stop", trail_percent="5")
    await alpaca.settle()
    assert "does not trail" in text(await alpaca.say(words))


@pytest.mark.parametrize("words", ["buy 10 ko at 99 stop 95 target 101", "/stoploss ko 97 target 101"])
async def test_a_target_that_the_price_has_passed_is_not_sent(alpaca, words):
    await alpaca.do("buy 10 ko stop 90")
    await alpaca.say(words)
    alpaca.market.prices["KO"] = 101.5
    assert "target" in text((await alpaca.press("Approve"))[0])
    assert alpaca.venue.working() == [("KO", "sell", "stop", 10, 90)]


async def test_a_deep_limit_goes_without_the_target_that_alpaca_would_refuse(alpaca):
    assert "no target, since" in text(await alpaca.say("buy 10 ko at 90"))
    await alpaca.press("Approve")
    assert sent(alpaca, "order_class") == [("oto",)]


async def test_an_order_from_elsewhere_is_cancelled_whatever_words_its_id_holds(alpaca):
    alpaca.venue.outside(symbol="KO", side="buy", qty="2", type="limit", limit_price="90", client_order_id="my-buy-1")
    await alpaca.settle()
    (card,) = await alpaca.press("Cancel 2 KO", await alpaca.say("/orders"))
    await alpaca.press("Approve", card)
    assert alpaca.venue.working() == []


async def test_an_account_with_no_money_has_no_allocation(alpaca):
    alpaca.venue.cash = D(0)
    assert "no equity" in text(await alpaca.say("/chart book"))


async def test_a_broker_that_is_down_keeps_no_other_books_entries_from_a_halt(alpaca):
    await alpaca.do("buy 10 ko at 90")
    await alpaca.say("/account new swing")
    await alpaca.do("buy 10 nvda at 190")
    await alpaca.say("/account alpaca")
    for _ in range(3):
        alpaca.server.trouble("DELETE", f"{ORDERS}/*", "504 before")
    said = text(await alpaca.say("/halt"))
    await alpaca.say("/account swing")
    assert (await alpaca.say("/orders")).title == "No open orders"
    assert ("cancelled: 1" in said, "did not answer" in said) == (True, True)
