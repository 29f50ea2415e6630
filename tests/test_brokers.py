"""What every broker must do. Each test runs on paper, and on Alpaca through its SDK."""

from uuid import uuid4

import pytest

from core.errors import Refused
from core.orders import OrderStatus, OrderType, Role, Side, Ticket
from tests.world import D, kinds, text


@pytest.fixture
def broker(either):
    return either.broker


def ticket(world, side=Side.BUY, quantity=10, kind=OrderType.MARKET, price=None, symbol="KO", **more):
    figures = {name: D(value) if isinstance(value, int) else value for name, value in more.items()}
    return Ticket(
        str(uuid4()), world.market.instruments[symbol], side, D(quantity), kind, price and D(price), **figures
    )


async def placed(world, *arguments, **more):
    """The group as it stands once the broker has looked at it."""
    sent = ticket(world, *arguments, **more)
    await world.broker.submit(sent)
    return await world.broker.find(sent.client_id)


def states(group):
    return [(str(each.role), each.price, str(each.status)) for each in group]


async def test_a_market_order_becomes_a_position_and_costs_cash(either, broker):
    (order,) = await placed(either)
    (position,) = await broker.positions()
    assert (order.status, order.filled, position.quantity) == (OrderStatus.FILLED, 10, 10)
    assert position.average_cost == order.fill.price
    assert (await broker.balance()).cash == 100_000 - 10 * order.fill.price


async def test_an_id_is_taken_once_even_after_its_order_has_ended(either, broker):
    sent = ticket(either, kind=OrderType.LIMIT, price=90)
    assert await broker.find(sent.client_id) == []
    (order,) = await broker.submit(sent)
    for _ in range(2):
        with pytest.raises(Refused):
            await broker.submit(sent)
        assert states(await broker.cancel(order)) == [("entry", 90, "cancelled")]


async def test_a_brackets_exits_wait_for_its_entry_and_one_ends_the_other(either, broker):
    group = await placed(either, kind=OrderType.LIMIT, price=98, stop_loss=95, take_profit=105)
    assert states(group) == [("entry", 98, "working"), ("stop", 95, "held"), ("target", 105, "held")]
    await either.trade("KO", 98)
    assert states(await broker.open_orders()) == [("stop", 95, "working"), ("target", 105, "working")]
    await either.trade("KO", 106)
    assert [str(each.status) for each in await broker.find(group[0].group_id)] == ["filled", "cancelled", "filled"]
    assert (await broker.positions(), await broker.open_orders()) == ([], [])


async def test_cancelling_an_entry_takes_its_exits_but_not_once_it_has_filled(either, broker):
    resting = await placed(either, kind=OrderType.LIMIT, price=98, stop_loss=95)
    assert {each.status for each in await broker.cancel(resting[0])} == {OrderStatus.CANCELLED}
    filled = await placed(either, kind=OrderType.LIMIT, price=101, stop_loss=95)
    assert states(await broker.cancel(filled[0])) == [("entry", 101, "filled"), ("stop", 95, "working")]


async def test_two_exits_share_their_shares_and_no_sale_can_have_them_too(either, broker):
    await placed(either)
    group = await placed(either, Side.SELL, 10, OrderType.LIMIT, 110, stop_loss=95, role=Role.TARGET)
    assert states(group) == [("target", 110, "working"), ("stop", 95, "working")]
    with pytest.raises(Refused):
        await placed(either, Side.SELL, 1, role=Role.SALE)
    await broker.cancel(group[1])
    await placed(either, Side.SELL, 10, role=Role.SALE)
    assert await broker.positions() == []


async def test_a_sale_of_nothing_opens_no_short(either, broker):
    with pytest.raises(Refused):
        await placed(either, Side.SELL, role=Role.SALE)
    assert await broker.positions() == []


async def test_a_moved_stop_keeps_its_id_and_fills_at_its_new_price(either, broker):
    _, stop, _ = await placed(either, kind=OrderType.LIMIT, price=101, stop_loss=90, take_profit=120)
    for price in (95, 95, 97):
        moved = (await broker.move(stop, D(price), str(uuid4())))[1]
        assert (moved.client_id, moved.price, moved.status) == (stop.client_id, price, OrderStatus.WORKING)
    await either.trade("KO", 96)
    assert states(await broker.find(stop.group_id))[1:] == [("stop", 97, "filled"), ("target", 120, "cancelled")]


async def test_more_than_the_account_can_pay_for_is_refused(either):
    with pytest.raises(Refused):
        await placed(either, quantity=5000, kind=OrderType.LIMIT, price=100)


@pytest.mark.parametrize(("words", "symbol"), [("buy 0.5 ko", "KO"), ("buy $1000 of bitcoin", "BTC-USD")])
async def test_a_fraction_or_a_coin_is_stopped_out_whole(either, words, symbol):
    await either.do(words)
    await either.settle()
    await either.trade(symbol, either.market.prices[symbol] * 0.95)
    await either.settle()
    assert (await either.held(), await either.open_orders()) == ({}, [])
    assert [card.title[:8] for card in either.screen.cards if card.kind == "fill"][1:] == ["Stop hit"]


async def test_a_short_needs_its_switch_and_mirrors_a_long(either):
    blocked = await either.say("/short 10 tsla")
    assert [each["rule"] for each in blocked.data["violations"]] == ["shorting"]
    await either.press("Confirm", (await either.press("Allow shorting"))[0])
    card = await either.say("short 10 tsla")
    figures = [card.data[name] for name in ("side", "limit", "stop", "target", "max_loss")]
    assert figures == ["short", D("248.75"), 260, 230, D("112.50")]
    await either.press("Approve")
    assert await either.held() == {"TSLA": -10}
    assert (await either.say("buy 1 tsla")).kind in ("blocked", "error")
    await either.do("/cover 4 tsla")
    assert await either.open_orders() == [("TSLA", "buy", "limit", 6, 230), ("TSLA", "buy", "stop", 6, 260)]
    (stopped,) = await either.trade("TSLA", 261)
    assert (stopped.data["side"], stopped.data["realised"] < -65) == ("cover", True)
    assert await either.held() == {}


async def test_the_broker_holds_the_cards_legs_and_a_close_leaves_none(either):
    await either.do("buy 10 ko")
    assert await either.open_orders() == [("KO", "sell", "limit", 10, 108), ("KO", "sell", "stop", 10, 96)]
    await either.do("/close ko")
    await either.do("buy 3 ko stop 90")
    assert await either.open_orders() == [("KO", "sell", "stop", 3, 90)]


async def test_selling_half_is_one_approval_and_the_rest_is_said_to_be_protected(either):
    await either.do("buy 10 tsla")
    sold, protected = await either.do("sell half tsla let the rest ride")
    assert sold.title.startswith("Sold 5 TSLA")
    assert "stop 240.00 and target 270.00 on 5" in text(protected)
    assert await either.open_orders() == [("TSLA", "sell", "limit", 5, 270), ("TSLA", "sell", "stop", 5, 240)]


@pytest.mark.parametrize("more", ["buy 5 ko stop 97", "buy 5 ko no stop", "buy 0.5 ko stop 97"])
async def test_adding_to_a_position_keeps_the_stop_that_it_had(either, more):
    await either.do("buy 10 ko stop 95")
    await either.do(more)
    await either.settle()
    assert (await either.held())["KO"] > 10
    assert ("KO", "sell", "stop", 10, 95) in await either.open_orders()


async def test_a_stop_moved_to_break_even_is_never_lowered_again(either):
    await either.rule("ladder on")
    await either.do("buy 10 nvda stop 190")
    await either.trade("NVDA", 220)
    card = await either.say("move nvda stop to breakeven")
    assert "Before: stop 190.00 on 10\nAfter: stop 200.00 on 10" in text(card)
    await either.press("Approve")
    await either.do("/stoploss nvda 210")
    await either.pass_time("NVDA", 252)
    assert await either.open_orders() == [("NVDA", "sell", "stop", 10, 210)]


async def test_close_everything_covers_longs_shorts_coins_and_entries(either):
    await either.rule("shorting on")
    for words in ("buy 10 ko", "short 4 tsla", "buy $500 of bitcoin", "buy 5 amd at 150"):
        await either.do(words)
    await either.settle()
    cards = await either.do("close everything") + await either.settle()
    assert kinds(cards).count("fill") == 3
    assert (await either.held(), await either.open_orders()) == ({}, [])


async def test_close_everything_at_night_sells_the_coin_now_and_the_stock_at_the_open(either):
    for words in ("buy 10 ko stop 90", "buy $500 of bitcoin"):
        await either.do(words)
    await either.tick(to="2026-03-09T20:00")
    await either.do("/close all")
    await either.settle()
    assert (await either.held(), await either.open_orders()) == ({"KO": 10}, [("KO", "sell", "stop", 10, 90)])
    await either.tick(to="2026-03-10T09:31")
    assert (await either.held(), await either.open_orders()) == ({}, [])


async def test_close_everything_names_what_filled_after_its_card(either):
    await either.do("buy 10 ko")
    await either.do("buy 10 amd at 150")
    card = await either.say("/close all")
    await either.trade("AMD", 150)
    assert "You will still hold 10 AMD" in [each.title for each in await either.press("Approve", card)]
