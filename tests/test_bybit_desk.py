"""Perpetuals from a typed order to the Bybit stand-in, and back to a card."""

from datetime import timedelta
from random import Random

import pytest

from tests.test_bybit import AMEND, CANCEL, CREATE, RECENT, move_price, wait
from tests.world import D, kinds, labels, text

BTC = "BTC-PERP"
LONG = "/buy 0.2 BTC-PERP stop 48000 target 54000 5x"


@pytest.fixture
async def world(open_at):
    return await open_at("bybit")


def at_bybit(world):
    """The position, and each exit's quantity and level."""
    world.venue.catch_up()
    exits = sorted((each.trigger or each.price, each.quantity) for each in world.venue.open_orders())
    return world.venue.position("BTCUSDT").size, exits


def titles(cards):
    return [card.title for card in cards]


async def quiet(world):
    """Nothing is left for the desk to do or to say."""
    await world.settle()
    posted = sum(method == "POST" for method, _, _ in world.server.requests)
    assert titles(await world.tick(minutes=16) + await world.settle()) == []
    assert sum(method == "POST" for method, _, _ in world.server.requests) == posted
    assert "position_adopted" not in await world.audit_kinds()


async def test_a_long_sized_by_risk_opens_at_its_leverage_with_its_stop(world):
    card = await world.say("/buy BTC-PERP risk 0.5% stop 48000 3x")
    # $500 over the 2,250 from the worst price to the stop.
    assert [card.data[name] for name in ("side", "quantity", "leverage")] == ["buy", D("0.222"), 3]
    assert kinds(await world.press("Approve", card)) == ["fill"]
    assert (at_bybit(world), world.venue.position("BTCUSDT").leverage) == ((D("0.222"), [(48000, D("0.222"))]), 3)
    assert (await world.say("/balance")).data["equity"] == D("99993.90")
    assert "33,583.33" in text(await world.say("/positions"))
    await quiet(world)


async def test_a_short_sized_by_margin_is_covered_by_its_stop(world):
    await world.do("/short ETH-PERP margin 5% 5x stop 4%")
    size = -(await world.held())["ETH-PERP"]
    assert (12 < size < 13, await world.open_orders()) == (True, [("ETH-PERP", "buy", "stop", size, 2080)])
    (stopped,) = await world.trade("ETH-PERP", 2090)
    assert (stopped.data["side"], stopped.data["realised"]) == ("cover", -90 * size)
    assert (await world.held(), await world.open_orders()) == ({}, [])
    await quiet(world)


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("/buy $20 BTC-PERP stop 48000", "0.001"),
        ("/buy 0.1 BTC-PERP stop 49900 125x", "100x"),
        ("/buy 0.1 BTC-PERP stop 39000 5x", "liquidation"),
        ("/buy 10 KO", "cannot trade KO"),
    ],
)
async def test_what_bybit_would_refuse_gets_no_card(world, words, why):
    card = await world.say(words)
    assert (why in text(card), "Approve" in labels(card), world.server.sent(CREATE)) == (True, False, []), text(card)


async def test_levels_are_put_on_bybits_tick(world):
    world.market.prices[BTC] = 50000.37
    await world.do("/buy 0.2 BTC-PERP stop 48000.04 target 7.77% 5x")
    await world.do("/stoploss BTC-PERP 48500.06")
    assert [level % D("0.1") for level, _ in at_bybit(world)[1]] == [0, 0]
    await quiet(world)


async def test_an_addition_has_its_own_stop_which_closes_only_its_own_part(world):
    await world.do(LONG)
    await world.do("/buy 0.1 BTC-PERP stop 49000")
    assert at_bybit(world) == (D("0.3"), [(48000, D("0.2")), (49000, D("0.1")), (54000, D("0.2"))])
    assert kinds(await world.trade(BTC, 48900))[0] == "fill"
    assert at_bybit(world) == (D("0.2"), [(48000, D("0.2")), (54000, D("0.2"))])
    await quiet(world)


@pytest.mark.parametrize(("price", "title"), [(47900, "Stop hit"), (54100, "Target")])
async def test_half_is_closed_and_either_exit_of_the_rest_leaves_no_order_behind(world, price, title):
    await world.do(LONG)
    sold, protected = await world.do("/sell half BTC-PERP")
    assert (sold.data["quantity"], "stop 48,000.00 and target 54,000.00" in text(protected)) == (D("0.1"), True)
    assert at_bybit(world) == (D("0.1"), [(48000, D("0.1")), (54000, D("0.1"))])
    await quiet(world)
    assert (await world.trade(BTC, price))[0].title.startswith(title)
    await quiet(world)
    assert at_bybit(world) == (0, [])


@pytest.mark.parametrize("sale", ["/sell half BTC-PERP", "/sell half BTC-PERP at 52000"])
@pytest.mark.parametrize("lost", [0, 2])
@pytest.mark.long_except(2)
async def test_the_limit_of_a_pair_goes_when_its_stop_fills_though_another_lot_remains(world, sale, lost):
    await world.do(LONG)
    await world.do(sale)
    await world.do("/buy 0.3 BTC-PERP stop 45000")
    world.server.trouble(CANCEL, "504 before", times=lost)
    await world.trade(BTC, 47900)
    await quiet(world)
    size, exits = at_bybit(world)
    assert (size > 0, exits) == (True, [(45000, size)])


@pytest.mark.parametrize("fault", ["504 before", "504 after"])
@pytest.mark.parametrize("after", [0, 1, 9], ids=["the stop", "the offer", "nothing lost"])
@pytest.mark.long_except(2)
async def test_a_limit_close_keeps_a_stop_on_what_it_offers_and_takes_it_away_after(world, fault, after):
    await world.do("/buy 0.2 BTC-PERP stop 48000 5x")
    world.server.trouble(CREATE, fault, after=after)
    await world.do("/sell half BTC-PERP at 52000")
    assert at_bybit(world) == (D("0.2"), [(48000, D("0.1")), (48000, D("0.1")), (52000, D("0.1"))])
    await world.trade(BTC, 52000)
    await quiet(world)
    assert at_bybit(world) == (D("0.1"), [(48000, D("0.1"))])


async def test_a_limit_close_that_is_refused_leaves_the_whole_position_a_stop_that_the_desk_can_cancel(world):
    await world.do("/buy 0.2 BTC-PERP stop 48000 5x")
    world.server.trouble(CREATE, 110003, after=1)
    cards = await world.do("/sell half BTC-PERP at 52000") + await world.settle()
    assert any("110003" in text(card) for card in cards)
    await quiet(world)
    size, exits = at_bybit(world)
    assert ({level for level, _ in exits}, sum(quantity for _, quantity in exits)) == ({48000}, size)
    await world.do("/close BTC-PERP")
    assert at_bybit(world) == (0, [])


async def test_a_stop_is_moved_in_place(world):
    await world.do(LONG)
    await world.do("/stoploss BTC-PERP 49500")
    assert (at_bybit(world)[1], world.server.sent(CANCEL)) == ([(49500, D("0.2")), (54000, D("0.2"))], [])
    (stopped,) = await world.trade(BTC, 49400)
    assert (stopped.title[:8], stopped.data["realised"], at_bybit(world)) == ("Stop hit", -120, (0, []))
    await quiet(world)


async def test_a_close_waits_for_a_slow_cancel_and_is_then_sent(world):
    await world.do(LONG)
    world.venue.slowness = timedelta(seconds=15)
    assert "fill" not in kinds(await world.do("/close BTC-PERP"))
    assert "fill" in kinds(await world.settle())
    assert at_bybit(world) == (0, [])
    await quiet(world)


async def test_a_gap_past_the_stop_is_told_as_one_liquidation(world):
    await world.do(LONG)
    await world.tick(minutes=30)
    (card,) = await world.trade(BTC, 39000) + await world.settle()
    assert ("iquidat" in card.title, card.data["price"], card.data["realised"]) == (True, 40000, -2000)
    assert (await world.held(), await world.open_orders()) == ({}, [])
    await quiet(world)


@pytest.mark.parametrize("fault", ["504 before", "504 after", "timeout code", "drop"])
@pytest.mark.parametrize("lag", [0, 8])
@pytest.mark.long_except(2)
async def test_a_lost_reply_to_an_entry_opens_one_position_with_one_stop(world, fault, lag):
    world.venue.listing_lag = timedelta(seconds=lag)
    world.server.trouble(CREATE, fault)
    cards = await world.do(LONG) + await world.settle()
    assert (kinds(cards).count("fill"), at_bybit(world)) == (1, (D("0.2"), [(48000, D("0.2")), (54000, D("0.2"))]))
    assert len({each["orderLinkId"] for each in world.server.sent(CREATE)}) == 1
    await quiet(world)


@pytest.mark.parametrize("fault", ["504 before", "504 after"])
@pytest.mark.parametrize("after", [0, 1, 2], ids=["the sale", "the stop", "the target"])
@pytest.mark.long_except(2)
async def test_a_lost_reply_during_a_partial_close_sells_once_and_protects_the_rest(world, fault, after):
    await world.do(LONG)
    world.server.trouble(CREATE, fault, after=after)
    await world.do("/sell half BTC-PERP")
    assert at_bybit(world) == (D("0.1"), [(48000, D("0.1")), (54000, D("0.1"))])
    await quiet(world)


async def test_an_order_whose_fate_is_unknown_at_a_restart_is_found_and_not_sent_again(world):
    card = await world.say(LONG)
    world.server.trouble(CREATE, "504 after")
    send = world.venue.place

    def and_then_go_down(order):
        world.server.trouble(RECENT, "504 before", times=50)
        return send(order)

    world.venue.place = and_then_go_down
    assert "fill" not in kinds(await world.press("Approve", card))
    world.server.mend()
    assert kinds(await world.restart()).count("fill") == 1
    assert (len(world.server.sent(CREATE)), await world.held()) == (1, {BTC: D("0.2")})
    await quiet(world)


async def test_an_entry_and_its_stop_that_fill_while_the_desk_is_off_are_told_in_order(world):
    await world.do("/buy 0.2 BTC-PERP at 49000 stop 48000 target 54000 5x")
    await world.stop()
    for price in (49000, 47900):
        wait(world, days=5)
        move_price(world, price)
    wait(world, days=2)
    world.venue.restart()
    cards = await world.start() + await world.tick(minutes=2)
    assert [card.data["side"] for card in cards if card.kind == "fill"] == ["buy", "sell"]
    assert (await world.held(), await world.open_orders(), at_bybit(world)) == ({}, [], (0, []))
    await quiet(world)


async def test_a_part_fill_that_its_target_has_closed_takes_no_stop_from_a_later_entry(world):
    world.venue.depth = D("0.05")
    await world.do(LONG)
    world.venue.depth = None
    move_price(world, 55000)
    await world.settle()
    await world.do("/buy 0.1 BTC-PERP stop 53000 5x")
    await quiet(world)
    assert at_bybit(world) == (D("0.1"), [(50250, D("0.2")), (53000, D("0.1"))])


async def test_a_stop_that_finds_too_few_buyers_is_finished_by_the_desk(world):
    await world.do(LONG)
    world.venue.depth = D("0.05")
    move_price(world, 47900)
    world.venue.depth = None
    await world.settle()
    assert at_bybit(world) == (0, [])
    await quiet(world)


async def test_exits_that_are_cancelled_in_bybits_app_are_asked_about_and_not_put_back(world):
    await world.do(LONG)
    world.venue.cancel(world.venue.open_orders()[0])
    (question,) = await world.settle()
    assert ("cancelled" in text(question), at_bybit(world)) == (True, (D("0.2"), []))


async def test_a_part_that_is_sold_in_bybits_app_leaves_the_rest_its_exits(world):
    await world.do(LONG)
    await world.tick(minutes=1)
    world.venue.by_hand("BTCUSDT", "Sell", "0.05")
    assert (await world.tick())[0].data["side"] == "sell"
    await quiet(world)
    assert at_bybit(world) == (D("0.15"), [(48000, D("0.15")), (54000, D("0.15"))])


async def test_a_sale_in_bybits_app_from_an_entry_that_filled_while_the_desk_was_off_opens_no_short(world):
    await world.do("/buy 0.2 BTC-PERP at 49000 stop 48000 target 54000 5x")
    await world.stop()
    wait(world, hours=1)
    move_price(world, 49000)
    wait(world, hours=1)
    move_price(world, 50000)
    world.venue.by_hand("BTCUSDT", "Sell", "0.05")
    cards = await world.start() + await world.tick(minutes=2) + await world.settle()
    assert at_bybit(world) == (D("0.15"), [(48000, D("0.15")), (54000, D("0.15"))])
    assert [(card.data["side"], card.data["realised"]) for card in cards if card.kind == "fill"][1:] == [("sell", 50)]
    await quiet(world)


async def test_an_offer_from_before_the_desk_closes_its_position_and_opens_no_short(open_at):
    def already_offered(world):
        world.venue.by_hand("BTCUSDT", "Buy", "0.2")
        wait(world, hours=1)
        world.venue.by_hand("BTCUSDT", "Sell", "0.05", D(51000))
        wait(world, hours=1)

    world = await open_at("bybit", already_offered)
    fill, *_ = await world.trade(BTC, 51000)
    assert (fill.data["side"], fill.data["realised"], await world.held()) == ("sell", 50, {BTC: D("0.15")})
    assert await world.count("orders", "role = 'target'") == 1


async def test_a_position_from_before_the_desk_is_closed_with_its_own_exits(open_at):
    def already_short(world):
        world.venue.by_hand("BTCUSDT", "Sell", "0.1", stop_loss=D(52000), take_profit=D(45000), mode="Full")
        wait(world, hours=1)

    world = await open_at("bybit", already_short)
    (position,) = (await world.say("/positions")).data["positions"]
    assert (position["quantity"], position["stop"]) == (D("-0.1"), 52000)
    await world.do("/close BTC-PERP")
    assert at_bybit(world) == (0, [])


async def test_a_halt_cancels_a_resting_entry_and_leaves_the_stops(world):
    await world.do(LONG)
    await world.do("/buy 0.1 BTC-PERP at 49000 stop 47000")
    await world.send(text="/halt")
    await world.settle()
    assert at_bybit(world) == (D("0.2"), [(48000, D("0.2")), (54000, D("0.2"))])


@pytest.mark.parametrize("seed", [3, 10, 20, 25])
@pytest.mark.long
async def test_whatever_is_lost_or_late_every_position_ends_up_known_and_covered_once(world, seed):
    dice = Random(seed)
    gain = dice.choice([1, -1])
    opening, closing = ("buy", "sell") if gain > 0 else ("short", "cover")
    for _ in range(14):
        price = world.market.prices[BTC]
        stop, target = price - gain * dice.choice([500, 1500]), price + gain * dice.choice([700, 2000])
        world.venue.listing_lag = timedelta(seconds=dice.choice([0, 0, 5]))
        world.venue.slowness = timedelta(seconds=dice.choice([0, 0, 5]))
        path = dice.choice([CREATE, CREATE, CANCEL, AMEND, RECENT])
        world.server.trouble(path, dice.choice(["504 before", "504 after"]), after=dice.randrange(3))
        words = [
            f"/{opening} 0.1 {BTC} stop {stop} target {target} 5x",
            f"/{opening} 0.06 {BTC} at {price - gain * 300} stop {stop} 5x",
            f"/{closing} half {BTC}",
            f"/{closing} half {BTC} at {price + gain * 300}",
            f"/stoploss {BTC} {stop}",
        ]
        if (card := await world.say(dice.choice(words))).kind == "proposal":
            await world.press("Approve", card)
        await (world.restart() if dice.random() < 0.2 else world.tick(seconds=6))
        await world.trade(BTC, price + dice.choice([-800, -400, 0, 400, 800]))
        world.server.mend()
        for _ in range(3):
            await world.tick(seconds=61)
        size = at_bybit(world)[0]
        stops = [each.quantity for each in world.venue.open_orders() if each.trigger and each.rises == (gain < 0)]
        assert (sum(stops), (await world.held()).get(BTC, 0)) == (size * gain, size)
    assert "position_adopted" not in await world.audit_kinds()


async def test_performance_takes_neither_margin_nor_funding_for_a_transfer(world):
    async def figures():
        card = await world.say("/performance")
        return card.data["net_deposits"], card.data["gain"] - (card.data["equity"] - 100_000)

    await world.do(LONG)
    await world.do("/short 10 ETH-PERP 5x")
    assert await figures() == (0, 0)
    await world.tick(to="2026-03-09T16:01")
    world.venue.wallet += D("7.50")
    world.market.prices["ETH-PERP"] = 1950
    await world.tick(to="2026-03-10T10:00")
    await world.do("/cover half ETH-PERP")
    await world.do("/close BTC-PERP")
    assert await figures() == (0, 0)
    await world.tick(to="2026-03-10T16:01")
    world.venue.wallet += 1000
    await world.tick(to="2026-03-11T10:00")
    assert await figures() == (1000, -1000)


async def test_a_new_stop_over_two_lots_leaves_each_its_own_target(world):
    await world.do("/short 6 ETH-PERP 5x stop 2080 target 1800")
    await world.do("/cover 1 ETH-PERP")
    await world.do("/short 1 ETH-PERP stop 2080 target 1840")
    await world.do("/stoploss ETH-PERP 2040")
    await quiet(world)
    assert at_bybit(world)[1] == [(1800, 5), (1840, 1), (2040, 1), (2040, 5)]


async def test_a_coin_is_answered_with_its_perpetual(world):
    (card,) = await world.press("BTC-PERP instead", await world.say("/buy $500 btc"))
    assert (card.kind, card.data["symbol"]) == ("proposal", BTC)
