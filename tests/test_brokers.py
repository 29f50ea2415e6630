"""What every broker must do. Each test runs on all that can do what it `needs`, through their real clients."""

from uuid import uuid4

import pytest

from bot.broker_services import SERVICES
from bot.cards import LIVE
from bot.setting_forms import REAL_BROKERS
from core.errors import Refused
from core.instruments import AssetKind
from core.orders import OrderStatus, OrderType, Role, Side, Ticket
from tests.broker_worlds import BROKERS
from tests.world import D, kinds, text


def needs(*abilities):
    able = [name for name, entry in BROKERS.items() if entry.can.issuperset(abilities)]
    assert able, abilities
    return pytest.mark.parametrize("world", able, indirect=True)


@pytest.fixture
async def world(request, open_world, open_at):
    """Its `subject` is a symbol that the broker deals in, priced at 100."""
    opened = await (open_world() if request.param == "paper" else open_at(request.param))
    opened.entry, opened.subject = BROKERS[request.param], BROKERS[request.param].subject
    opened.market.prices[opened.subject] = 100
    return opened


@pytest.fixture
def broker(world):
    return world.broker


def ticket(world, side=Side.BUY, quantity=10, kind=OrderType.MARKET, price=None, **more):
    figures = {name: D(value) if isinstance(value, int) else value for name, value in more.items()}
    instrument = world.market.instruments[world.subject]
    if instrument.kind is AssetKind.PERPETUAL and "role" not in more:
        figures.setdefault("leverage", D(2))
    return Ticket(str(uuid4()), instrument, side, D(quantity), kind, price and D(price), **figures)


async def placed(world, *arguments, **more):
    """The group as it stands once the broker has looked at it."""
    sent = ticket(world, *arguments, **more)
    await world.broker.submit(sent)
    return await world.broker.find(sent.client_id)


def states(group):
    return [(str(each.role), each.price, str(each.status)) for each in group]


def test_every_broker_in_the_settings_is_wired_and_in_this_suite():
    assert {"paper", *REAL_BROKERS} == {"paper", *SERVICES} == set(BROKERS)


@needs()
async def test_a_broker_is_tested_for_all_that_it_says_it_can_do(world, broker):
    dealing, kinds_ = await broker.dealing(world.market.instruments[world.subject]), broker.capabilities.kinds
    said = {
        "stocks": AssetKind.STOCK in kinds_,
        "coins": AssetKind.COIN in kinds_,
        "links": dealing.links(D(10)),
        "stops": dealing.holds_exits,
        "moves": dealing.moves_exits,
    }
    assert (dealing.refusal, said) == (None, {each: each in world.entry.can for each in said})


@needs("pays in full")
async def test_a_market_order_becomes_a_position_and_costs_cash(world, broker):
    (order,) = await placed(world)
    (position,) = await broker.positions()
    assert (order.status, order.filled, position.quantity) == (OrderStatus.FILLED, 10, 10)
    assert position.average_cost == order.fill.price
    assert (await broker.balance()).cash == 100_000 - 10 * order.fill.price - (order.fill.commission or 0)


@needs()
async def test_an_id_is_taken_once_even_after_its_order_has_ended(world, broker):
    sent = ticket(world, kind=OrderType.LIMIT, price=90)
    assert await broker.find(sent.client_id) == []
    (order,) = await broker.submit(sent)
    for _ in range(2):
        with pytest.raises(Refused):
            await broker.submit(sent)
        assert states(await broker.cancel(order)) == [("entry", 90, "cancelled")]


@needs("links")
async def test_a_brackets_exits_wait_for_its_entry_and_one_ends_the_other(world, broker):
    group = await placed(world, kind=OrderType.LIMIT, price=98, stop_loss=95, take_profit=105)
    assert states(group) == [("entry", 98, "working"), ("stop", 95, "held"), ("target", 105, "held")]
    await world.trade(world.subject, 98)
    assert states(await broker.open_orders()) == [("stop", 95, "working"), ("target", 105, "working")]
    await world.trade(world.subject, 106)
    assert [str(each.status) for each in await broker.find(group[0].group_id)] == ["filled", "cancelled", "filled"]
    assert (await broker.positions(), await broker.open_orders()) == ([], [])


@needs("links")
async def test_cancelling_an_entry_takes_its_exits_but_not_once_it_has_filled(world, broker):
    resting = await placed(world, kind=OrderType.LIMIT, price=98, stop_loss=95)
    assert {each.status for each in await broker.cancel(resting[0])} == {OrderStatus.CANCELLED}
    filled = await placed(world, kind=OrderType.LIMIT, price=101, stop_loss=95)
    assert states(await broker.cancel(filled[0])) == [("entry", 101, "filled"), ("stop", 95, "working")]


@needs("links", "reserves")
async def test_two_exits_share_their_shares_and_no_sale_can_have_them_too(world, broker):
    await placed(world)
    group = await placed(world, Side.SELL, 10, OrderType.LIMIT, 110, stop_loss=95, role=Role.TARGET)
    assert states(group) == [("target", 110, "working"), ("stop", 95, "working")]
    with pytest.raises(Refused):
        await placed(world, Side.SELL, 1, role=Role.SALE)
    await broker.cancel(group[1])
    await placed(world, Side.SELL, 10, role=Role.SALE)
    assert await broker.positions() == []


@needs()
async def test_a_sale_of_nothing_opens_no_short(world, broker):
    with pytest.raises(Refused):
        await placed(world, Side.SELL, role=Role.SALE)
    assert await broker.positions() == []


@needs("links", "moves")
async def test_a_moved_stop_keeps_its_id_and_fills_at_its_new_price(world, broker):
    _, stop, _ = await placed(world, kind=OrderType.LIMIT, price=101, stop_loss=90, take_profit=120)
    for price in (95, 95, 97):
        moved = (await broker.move(stop, D(price), str(uuid4())))[1]
        assert (moved.client_id, moved.price, moved.status) == (stop.client_id, price, OrderStatus.WORKING)
    await world.trade(world.subject, 96)
    assert states(await broker.find(stop.group_id))[1:] == [("stop", 97, "filled"), ("target", 120, "cancelled")]


@needs("stops")
async def test_a_lone_stop_rests_until_its_price_and_then_closes_the_position(world, broker):
    await placed(world)
    (stop,) = await placed(world, Side.SELL, 10, OrderType.STOP, 95, role=Role.STOP)
    await world.trade(world.subject, 96)
    assert states(await broker.open_orders()) == [("stop", 95, "working")]
    await world.trade(world.subject, 94)
    assert states(await broker.find(stop.group_id)) == [("stop", 95, "filled")]
    assert (await broker.positions(), await broker.open_orders()) == ([], [])


@needs("stops", "reserves")
async def test_a_lone_stop_keeps_its_shares_from_a_sale_until_it_is_cancelled(world, broker):
    await placed(world)
    (stop,) = await placed(world, Side.SELL, 10, OrderType.STOP, 95, role=Role.STOP)
    with pytest.raises(Refused):
        await placed(world, Side.SELL, 1, role=Role.SALE)
    assert states(await broker.cancel(stop)) == [("stop", 95, "cancelled")]
    await placed(world, Side.SELL, 10, role=Role.SALE)
    assert await broker.positions() == []


@needs()
async def test_cancelling_an_order_that_has_filled_shows_its_fill(world, broker):
    (order,) = await placed(world, kind=OrderType.LIMIT, price=98)
    await world.trade(world.subject, 97)
    (after,) = await broker.cancel(order)
    assert (order.status, after.status, after.filled) == (OrderStatus.WORKING, OrderStatus.FILLED, 10)


@needs()
async def test_more_than_the_account_can_pay_for_is_refused(world):
    with pytest.raises(Refused):
        await placed(world, quantity=5000, kind=OrderType.LIMIT, price=100)


@needs("stocks")
async def test_a_fraction_is_stopped_out_whole(world):
    await is_stopped_out_whole(world, "buy 0.5 ko", "KO")


@needs("coins")
async def test_a_coin_is_stopped_out_whole(world):
    await is_stopped_out_whole(world, "buy $1000 of bitcoin", "BTC-USD")


async def is_stopped_out_whole(world, words, symbol):
    await world.do(words)
    await world.settle()
    await world.trade(symbol, world.market.prices[symbol] * 0.95)
    await world.settle()
    assert (await world.held(), await world.open_orders()) == ({}, [])
    fills = [card.title.removeprefix(f"{LIVE} · ") for card in world.screen.cards if card.kind == "fill"]
    assert [title[:8] for title in fills][1:] == ["Stop hit"]


@needs("stocks")
async def test_a_short_needs_its_switch_and_mirrors_a_long(world):
    blocked = await world.say("/short 10 tsla")
    assert [each["rule"] for each in blocked.data["violations"]] == ["shorting"]
    await world.press("Confirm", (await world.press("Allow shorting"))[0])
    card = await world.say("short 10 tsla")
    figures = [card.data[name] for name in ("side", "limit", "stop", "target", "max_loss")]
    assert figures == ["short", D("248.75"), 260, 230, D("112.50")]
    await world.press("Approve")
    assert await world.held() == {"TSLA": -10}
    assert (await world.say("buy 1 tsla")).kind in ("blocked", "error")
    await world.do("/cover 4 tsla")
    assert await world.open_orders() == [("TSLA", "buy", "limit", 6, 230), ("TSLA", "buy", "stop", 6, 260)]
    (stopped,) = await world.trade("TSLA", 261)
    assert (stopped.data["side"], stopped.data["realised"] < -65) == ("cover", True)
    assert await world.held() == {}


@needs("stocks")
async def test_the_broker_holds_the_cards_legs_and_a_close_leaves_none(world):
    await world.do("buy 10 ko")
    assert await world.open_orders() == [("KO", "sell", "limit", 10, 108), ("KO", "sell", "stop", 10, 96)]
    await world.do("/close ko")
    await world.do("buy 3 ko stop 90")
    assert await world.open_orders() == [("KO", "sell", "stop", 3, 90)]


@needs("stocks")
async def test_selling_half_is_one_approval_and_the_rest_is_said_to_be_protected(world):
    await world.do("buy 10 tsla")
    sold, protected = await world.do("sell half tsla let the rest ride")
    assert sold.title.startswith("Sold 5 TSLA")
    assert "stop 240.00 and target 270.00 on 5" in text(protected)
    assert await world.open_orders() == [("TSLA", "sell", "limit", 5, 270), ("TSLA", "sell", "stop", 5, 240)]


@needs("stocks")
@pytest.mark.parametrize("more", ["buy 5 ko stop 97", "buy 5 ko no stop", "buy 0.5 ko stop 97"])
async def test_adding_to_a_position_keeps_the_stop_that_it_had(world, more):
    await world.do("buy 10 ko stop 95")
    await world.do(more)
    await world.settle()
    assert (await world.held())["KO"] > 10
    assert ("KO", "sell", "stop", 10, 95) in await world.open_orders()


@needs("stocks")
async def test_a_stop_moved_to_break_even_is_never_lowered_again(world):
    await world.rule("ladder on")
    await world.do("buy 10 nvda stop 190")
    await world.trade("NVDA", 220)
    card = await world.say("move nvda stop to breakeven")
    assert "Before: stop 190.00 on 10\nAfter: stop 200.00 on 10" in text(card)
    await world.press("Approve")
    await world.do("/stoploss nvda 210")
    await world.pass_time("NVDA", 252)
    assert await world.open_orders() == [("NVDA", "sell", "stop", 10, 210)]


@needs("stocks", "coins")
async def test_close_everything_covers_longs_shorts_coins_and_entries(world):
    await world.rule("shorting on")
    for words in ("buy 10 ko", "short 4 tsla", "buy $500 of bitcoin", "buy 5 amd at 150"):
        await world.do(words)
    await world.settle()
    cards = await world.do("close everything") + await world.settle()
    assert kinds(cards).count("fill") == 3
    assert (await world.held(), await world.open_orders()) == ({}, [])


@needs("stocks", "coins")
async def test_close_everything_at_night_sells_the_coin_now_and_the_stock_at_the_open(world):
    for words in ("buy 10 ko stop 90", "buy $500 of bitcoin"):
        await world.do(words)
    await world.tick(to="2026-03-09T20:00")
    await world.do("/close all")
    await world.settle()
    assert (await world.held(), await world.open_orders()) == ({"KO": 10}, [("KO", "sell", "stop", 10, 90)])
    await world.tick(to="2026-03-10T09:31")
    assert (await world.held(), await world.open_orders()) == ({}, [])


@needs("stocks")
async def test_close_everything_names_what_filled_after_its_card(world):
    await world.do("buy 10 ko")
    await world.do("buy 10 amd at 150")
    card = await world.say("/close all")
    await world.trade("AMD", 150)
    assert "You will still hold 10 AMD" in [each.title for each in await world.press("Approve", card)]
