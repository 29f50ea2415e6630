"""Bybit's own ways, as the broker meets them through ccxt."""

from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest

from brokers.perps import wire
from core.errors import Refused, Unavailable
from core.instruments import perpetual
from core.orders import OrderStatus, OrderType, Role, Side, Ticket
from storage import orders
from tests.standins.bybit.wire import contract_json, tiers_json
from tests.world import MONDAY, D

BTC = perpetual("BTC", "Bitcoin")
CREATE, CANCEL, AMEND = "/v5/order/create", "/v5/order/cancel", "/v5/order/amend"
LEVERAGE, RECENT, HISTORY = "/v5/position/set-leverage", "/v5/order/realtime", "/v5/order/history"


@pytest.fixture
async def world(open_at):
    return await open_at("bybit")


@pytest.fixture
def broker(world):
    return world.broker


def entry(price=50250, stop=48000, target=54000, quantity="0.1", side=Side.BUY, leverage=5):
    levels = {"stop_loss": stop and D(stop), "take_profit": target and D(target)}
    return Ticket(str(uuid4()), BTC, side, D(quantity), OrderType.LIMIT, D(price), **levels, leverage=D(leverage))


def exit_(kind=OrderType.MARKET, price=None, stop=None, quantity="0.1", role=Role.SALE):
    return Ticket(str(uuid4()), BTC, Side.SELL, D(quantity), kind, price and D(price), stop and D(stop), role=role)


def pair():
    return exit_(OrderType.LIMIT, 55000, stop=47000, role=Role.TARGET)


def states(group):
    return [(str(each.role), each.price, str(each.status)) for each in group]


def sizes(group):
    return [(str(each.role), each.quantity, each.filled, str(each.status)) for each in group]


def wait(world, **delta):
    """With the desk not looking."""
    world.clock.move_to(world.clock.now() + timedelta(**delta))


def move_price(world, price):
    world.market.trade("BTC-PERP", price)
    world.venue.catch_up()


async def in_ledger(world, group_id):
    return [each.order for each in await orders.in_group(world.db.reader, group_id)]


async def test_a_contracts_terms_are_known_before_any_card(broker):
    dealing = await broker.dealing(BTC)
    assert (dealing.refusal, dealing.step, dealing.least_quantity) == (None, D("0.001"), D("0.001"))
    assert (dealing.least_dollars, dealing.price_step) == (5, D("0.1"))
    assert (dealing.most_leverage, dealing.maintenance_rate) == (100, D("0.005"))
    assert "no USDT perpetual that trades as XYZ-PERP" in (await broker.dealing(perpetual("XYZ", "Xyz"))).refusal


def test_margin_rates_in_percent_and_a_contract_that_is_closing_are_understood():
    tier = tiers_json("BTCUSDT")[0] | {"maintenanceMargin": "0.5", "initialMargin": "1"}
    dealing = wire.dealing_from(BTC, contract_json("BTCUSDT") | {"status": "Delivering"}, [tier])
    assert (dealing.maintenance_rate, bool(dealing.refusal)) == (D("0.005"), True)


async def test_a_position_has_its_margin_and_cash_leaves_it_out(world, broker):
    (order, *_) = await broker.submit(entry())
    await broker.submit(entry(price=49000, quantity="0.01"))
    (position,), balance = await broker.positions(), await broker.balance()
    # 5,000 at 5x, and the fee for closing at the bankruptcy price of 40,000.
    assert (position.margin, position.leverage, position.liquidation) == (D("1002.2"), 5, 40250)
    assert (order.fill.commission, balance.equity) == (D("2.75"), D("99997.25"))
    assert balance.cash == balance.equity - position.margin
    assert balance.buying_power == balance.cash - D("98.539")


async def test_missing_margin_figures_are_not_zero_and_an_empty_wallet_is(world, broker):
    coin = {"coin": "USDT", "walletBalance": "10", "totalPositionIM": "", "totalOrderIM": ""}
    with pytest.raises(Unavailable, match="Isolated"):
        wire.balance_from([{"coin": [coin]}], blocked=False)
    world.venue.wallet = D(0)
    assert (await broker.balance()).cash == 0


async def test_leverage_is_set_before_the_entry_and_only_when_it_differs(world, broker):
    for _ in range(2):
        await broker.submit(entry(leverage=3))
    posted = [(path, given.get("buyLeverage")) for method, path, given in world.server.requests if method == "POST"]
    assert posted == [(LEVERAGE, "3"), (CREATE, None), (CREATE, None)]


@pytest.mark.parametrize("price", [50250, 49000], ids=["held", "on order"])
async def test_an_entry_never_changes_the_leverage_of_an_earlier_one(world, broker, price):
    await broker.submit(entry(price, leverage=3))
    with pytest.raises(Refused, match="already held or on order at 3x"):
        await broker.submit(entry(leverage=5))
    assert (world.venue.position("BTCUSDT").leverage, len(world.server.sent(CREATE))) == (3, 1)


@pytest.mark.parametrize(("fault", "error"), [("504 before", Unavailable), (110013, Refused)])
async def test_no_entry_goes_out_at_another_leverage_than_its_own(world, broker, fault, error):
    world.server.trouble(LEVERAGE, fault)
    with pytest.raises(error):
        await broker.submit(entry())
    with pytest.raises(Refused, match="no leverage"):
        await broker.submit(replace(entry(), leverage=None))
    assert world.server.sent(CREATE) == []


@pytest.mark.parametrize(
    ("name", "wrong", "words"), [("margin_mode", "REGULAR_MARGIN", "Isolated"), ("hedged", {"BTCUSDT"}, "One-Way")]
)
async def test_cross_margin_and_hedge_mode_stop_an_entry_until_they_are_mended(world, broker, name, wrong, words):
    right = getattr(world.venue, name)
    assert (await broker.dealing(BTC)).refusal is None
    setattr(world.venue, name, wrong)
    with pytest.raises(Refused, match=words):
        await broker.submit(entry())
    assert words in (await broker.dealing(BTC)).refusal
    assert [each for each in world.server.requests if each[0] == "POST"] == []
    setattr(world.venue, name, right)
    assert (await broker.dealing(BTC)).refusal is None


async def test_cross_margin_does_not_hold_up_an_exit(world, broker):
    await broker.submit(entry())
    world.venue.margin_mode = "REGULAR_MARGIN"
    await broker.submit(exit_())
    assert await broker.positions() == []


async def test_every_exit_only_reduces_and_every_stop_follows_the_mark_price(world, broker):
    await broker.submit(entry())
    for ticket in (pair(), exit_(OrderType.STOP, 46000, role=Role.STOP), exit_(quantity="5")):
        await broker.submit(ticket)
    opening, *closing = world.server.sent(CREATE)
    assert (opening["reduceOnly"], opening["slTriggerBy"], opening["tpslMode"]) == (False, "MarkPrice", "Partial")
    assert [(each["reduceOnly"], each.get("triggerBy")) for each in closing] == [
        (True, "MarkPrice"),
        (True, None),
        (True, "MarkPrice"),
        (True, None),
    ]
    move_price(world, 45000)
    assert await broker.positions() == []


async def test_a_short_mirrors_a_long(world, broker):
    group = await broker.submit(entry(49750, stop=52000, target=46000, side=Side.SELL))
    (position,) = await broker.positions()
    assert (position.quantity, position.liquidation) == (D("-0.1"), 59750)
    assert [each.side for each in group] == [Side.SELL, Side.BUY, Side.BUY]
    move_price(world, 52100)
    assert states(await broker.find(group[0].group_id))[1:] == [
        ("stop", 52000, "filled"),
        ("target", 46000, "cancelled"),
    ]


@pytest.mark.parametrize("fault", ["504 after", "timeout code", "drop"])
async def test_after_a_lost_reply_the_order_is_found_and_its_id_is_not_taken_again(world, broker, fault):
    ticket = entry()
    world.server.trouble(CREATE, fault)
    with pytest.raises(Unavailable):
        await broker.submit(ticket)
    assert [str(each.status) for each in await broker.find(ticket.client_id)] == ["filled", "working", "working"]
    with pytest.raises(Refused, match="duplicate"):
        await broker.submit(ticket)
    assert (await broker.positions())[0].quantity == D("0.1")


@pytest.mark.parametrize("path", [RECENT, HISTORY])
@pytest.mark.parametrize("fault", ["504 before", 10001, 10005, 10016])
async def test_a_look_up_that_fails_is_not_an_absence(world, broker, path, fault):
    world.server.trouble(path, fault)
    with pytest.raises(Unavailable):
        await broker.find(str(uuid4()))


async def test_an_acknowledged_order_that_is_not_listed_yet_counts_as_working(world, broker):
    world.venue.listing_lag = timedelta(seconds=3)
    assert states(await broker.submit(entry())) == [("entry", 50250, "working")]


async def test_exits_that_are_listed_late_are_not_taken_for_cancelled(world, broker):
    (resting, *_) = await broker.submit(entry(49000))
    await world.tick(minutes=1)
    world.venue.listing_lag = timedelta(seconds=30)
    await world.trade("BTC-PERP", 49000)
    waiting = (await in_ledger(world, resting.group_id))[1:]
    assert [(each.status, each.changing) for each in waiting] == [(OrderStatus.WORKING, True)] * 2
    await world.tick(seconds=31)
    listed = (await in_ledger(world, resting.group_id))[1:]
    assert [(each.status, each.changing) for each in listed] == [(OrderStatus.WORKING, False)] * 2


@pytest.mark.parametrize("history_by", ["created", "updated"])
async def test_a_stop_that_filled_weeks_ago_is_found_in_the_history(world, broker, history_by):
    world.venue.history_by = history_by
    (resting, *_) = await broker.submit(entry(49000))
    await world.tick()
    for price in (49000, 47900):
        wait(world, days=10)
        move_price(world, price)
    wait(world, days=10)
    world.venue.restart()
    assert states(await broker.find(resting.group_id))[:2] == [("entry", 49000, "filled"), ("stop", 48000, "filled")]


async def test_a_cancelled_order_that_bybit_has_forgotten_ends_once_its_absence_has_lasted(world, broker):
    (resting, *_) = await broker.submit(entry(49000))
    await world.tick()
    world.venue.cancel(world.venue.orders[0])
    wait(world, days=2)
    world.venue.restart()
    await world.tick()
    assert all(each.is_open for each in await in_ledger(world, resting.group_id))
    await world.tick(minutes=1)
    assert {each.status for each in await in_ledger(world, resting.group_id)} == {OrderStatus.CANCELLED}


async def test_an_entry_that_fills_in_parts_has_one_stop_which_moves_and_fills_as_one(world, broker):
    world.venue.depth = D("0.04")
    group = await broker.submit(entry())
    whole = D("0.1")
    assert sizes(group)[:2] == [("entry", whole, D("0.04"), "working"), ("stop", whole, 0, "held")]
    world.venue.depth = None
    assert sizes(await broker.open_orders()) == [("stop", whole, 0, "working"), ("target", whole, 0, "working")]
    await broker.move(group[1], D(49000), str(uuid4()))
    assert [each.trigger for each in world.venue.open_orders() if "StopLoss" in each.kind] == [49000, 49000]
    move_price(world, 48900)
    assert sizes(await broker.find(group[0].group_id))[1] == ("stop", whole, whole, "filled")


async def test_cancelling_the_rest_of_an_entry_leaves_what_has_filled_protected(world, broker):
    world.venue.depth = part = D("0.04")
    group = await broker.cancel((await broker.submit(entry()))[0])
    assert sizes(group) == [
        ("entry", D("0.1"), part, "cancelled"),
        ("stop", part, 0, "working"),
        ("target", part, 0, "working"),
    ]


async def test_a_waiting_stop_is_moved_on_its_entry_or_ends_when_taken_off_it(world, broker):
    _, stop, _ = await broker.submit(entry(49000))
    assert states(await broker.move(stop, D(48500), str(uuid4())))[1] == ("stop", 48500, "held")
    await world.tick()
    world.venue.orders[0].take_profit = None
    assert states(await broker.find(stop.group_id))[1:] == [("stop", 48500, "held"), ("target", 54000, "cancelled")]


async def test_a_stop_cannot_be_moved_past_the_market_and_stays_where_it_was(broker):
    _, stop, _ = await broker.submit(entry())
    with pytest.raises(Refused, match="110093"):
        await broker.move(stop, D(51000), str(uuid4()))
    assert states(await broker.open_orders())[0] == ("stop", 48000, "working")


async def test_an_acknowledgement_is_not_taken_for_a_cancel_or_a_move(world, broker):
    _, stop, _ = await broker.submit(entry())
    world.venue.slowness = timedelta(minutes=5)
    moving = (await broker.move(stop, D(49000), str(uuid4())))[1]
    assert (moving.price, moving.changing) == (48000, True)
    assert [(each.is_open, each.changing) for each in (await broker.cancel(stop))[1:]] == [(True, True)] * 2
    move_price(world, 47900)
    assert states(await broker.cancel(stop))[1] == ("stop", 48000, "filled")


async def test_a_pair_of_exits_is_one_group_that_is_moved_and_cancelled_like_any_other(world, broker):
    await broker.submit(entry(stop=None, target=None))
    ticket = pair()
    target, stop = await broker.submit(ticket)
    with pytest.raises(Refused):
        await broker.submit(ticket)
    for order, price in ((target, 56000), (stop, 49000)):
        await broker.move(order, D(price), str(uuid4()))
    assert states(await broker.open_orders()) == [("target", 56000, "working"), ("stop", 49000, "working")]
    world.server.trouble(CANCEL, "504 before", after=1)
    with pytest.raises(Unavailable):
        await broker.cancel(stop)
    assert states(await broker.open_orders()) == [("stop", 49000, "working")]
    assert {each.status for each in await broker.cancel(stop)} == {OrderStatus.CANCELLED}


async def test_a_pair_whose_stop_is_refused_says_so(world, broker):
    await broker.submit(entry(stop=None, target=None))
    group = await broker.submit(exit_(OrderType.LIMIT, 55000, stop=51000, role=Role.TARGET))
    assert (states(group), "110093" in group[1].note) == (
        [("target", 55000, "working"), ("stop", 51000, "refused")],
        True,
    )


async def test_a_market_order_that_finds_nobody_is_cancelled_with_the_reason(world, broker):
    await broker.submit(entry())
    world.venue.depth = D("0.03")
    (sale,) = await broker.submit(exit_())
    assert (sale.status, sale.filled) == (OrderStatus.CANCELLED, D("0.03"))
    assert "EC_NoImmediateQtyToFill" in sale.note


@pytest.mark.parametrize("restarted", [False, True])
async def test_a_liquidation_is_reported_as_an_order(world, broker, restarted):
    await broker.submit(entry())
    wait(world, minutes=10)
    move_price(world, 40100)
    if restarted:
        world.venue.restart()
        wait(world, seconds=5)
    ((order,),) = await broker.placed_since(MONDAY + timedelta(minutes=5))
    assert (order.role, order.side, order.filled, order.fill.price) == (Role.LIQUIDATION, Side.SELL, D("0.1"), 40000)
    assert await broker.find(order.group_id) == [order]
    assert (await broker.positions(), await broker.open_orders()) == ([], [])


async def test_a_positions_own_exits_from_the_app_are_one_group_whatever_entry_they_name(world, broker):
    (opened, *_) = await broker.submit(entry(stop=None, target=None))
    await world.tick()
    for mode, stop in (("Full", 45000), ("Partial", 46000)):
        wait(world, hours=1)
        world.venue.add_exits("BTCUSDT", "0.1", stop, 60000, mode, parent=opened.client_id)
        first, second = await broker.open_orders()
        assert states([first, second]) == [("stop", stop, "working"), ("target", 60000, "working")]
        assert first.group_id == second.group_id != opened.group_id
        assert {each.status for each in await broker.cancel(first)} == {OrderStatus.CANCELLED}


async def test_an_order_from_the_app_against_a_position_is_an_exit(world, broker):
    await broker.submit(entry())
    await world.tick(minutes=10)
    world.venue.by_hand("BTCUSDT", "Sell", "0.03")
    world.venue.by_hand("BTCUSDT", "Sell", "0.02", D(60000))
    world.venue.by_hand("ETHUSDT", "Sell", "1")
    groups = await broker.placed_since(world.clock.now())
    assert sorted((order.symbol, str(order.role)) for (order,) in groups) == [
        ("BTC-PERP", "sale"),
        ("BTC-PERP", "target"),
        ("ETH-PERP", "entry"),
    ]


async def test_every_page_is_read(world, broker):
    for step in range(120):
        world.venue.by_hand("BTCUSDT", "Buy", "0.001", D(40000 + step))
    assert len(await broker.open_orders()) == 120
    for order in world.venue.open_orders():
        world.venue.cancel(order)
    wait(world, minutes=1)
    world.venue.restart()
    assert len(await broker.placed_since(MONDAY)) == 120


async def test_a_quiet_poll_looks_up_no_order_again(world, broker):
    for ticket in (entry(), entry(49000), entry(stop=None, target=None), pair()):
        await broker.submit(ticket)
    for _ in range(3):
        await world.tick(minutes=11)
    world.server.requests.clear()
    await world.tick(seconds=11)
    asked = {name for _, _, given in world.server.requests for name in given}
    assert ("startTime" in asked, asked & {"symbol", "orderId", "orderLinkId"}) == (True, set())
