from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brokers import matching
from brokers.paper import PaperBroker
from core.errors import Refused
from core.market import CorporateAction
from core.orders import OrderType, Role, Side, Ticket
from market import calendar
from market.directory import DIRECTORY
from tests.world import MONDAY, D, at, bar, kinds, text

KO = DIRECTORY["KO"].instrument


def ticket(side, kind, price=None, stop=None, target=None, quantity=10, client_id="a"):
    price, stop, target = (each and D(each) for each in (price, stop, target))
    role = Role.ENTRY if side == "buy" else Role.STOP if kind == "stop" else Role.SALE
    return Ticket(client_id, KO, Side(side), D(quantity), OrderType(kind), price, stop, target, role=role)


def fills(sent, *prices):
    group = matching.match(matching.orders_for(sent, MONDAY), bar(MONDAY, *prices))
    return [(f"{each.side} {each.type}", each.fill.price) for each in group if each.fill]


BRACKET = ticket("buy", "limit", 100, stop=96, target=108)
OCO = ticket("sell", "limit", 108, stop=96)


@pytest.mark.parametrize(
    ("sent", "prices", "expected"),
    [
        (ticket("buy", "market"), (100, 101, 99, 100), [("buy market", "100.05")]),
        (ticket("sell", "market"), (100, 101, 99, 100), [("sell market", "99.95")]),
        (ticket("buy", "limit", 100), (102, 103, 101, 102), []),
        (ticket("buy", "limit", 100), (102, 103, 99, 102), [("buy limit", "100")]),
        (ticket("buy", "limit", 100), (98, 103, 97, 102), [("buy limit", "98")]),
        (ticket("buy", "stop", 100), (98, 103, 97, 102), [("buy stop", "100.05")]),
        (ticket("sell", "stop", 100), (102, 103, 99, 102), [("sell stop", "99.95")]),
        (ticket("sell", "stop", 100), (90, 103, 89, 102), [("sell stop", "89.955")]),
        (OCO, (100, 109, 95, 100), [("sell stop", "95.952")]),
        (OCO, (110, 111, 109, 110), [("sell limit", "110")]),
        (BRACKET, (102, 103, 95, 97), [("buy limit", "100"), ("sell stop", "95.952")]),
        (BRACKET, (99, 109, 98, 101), [("buy limit", "99"), ("sell limit", "108")]),
        pytest.param(BRACKET, (110, 110, 99, 101), [("buy limit", "100")], id="the high came before the entry"),
        pytest.param(BRACKET, (95, 101, 94, 100), [], id="a gap beyond the entry's own stop"),
    ],
)
def test_fill_rules(sent, prices, expected):
    assert fills(sent, *prices) == [(name, D(price)) for name, price in expected]


@given(st.lists(st.lists(st.integers(90, 115), min_size=4, max_size=4), max_size=6))
def test_a_bracket_never_overpays_and_never_sells_twice_or_first(days):
    group = matching.orders_for(BRACKET, MONDAY)
    for open_, close, *others in days:
        everything = (open_, close, *others)
        group = matching.match(group, bar(MONDAY, open_, max(everything), min(everything), close))
    entry, *exits = group
    assert sum(bool(each.fill) for each in exits) <= bool(entry.fill)
    assert entry.fill is None or 96 < entry.fill.price <= 100
    assert len({each.is_open for each in exits}) == 1


@pytest.fixture
def broker(world):
    return PaperBroker(world.db, world.book, world.market, calendar.session_at, world.clock, D(0))


async def test_refuses_a_used_id_more_than_the_cash_and_shares_that_are_promised(broker):
    await broker.submit(BRACKET)
    for refused, why in (
        (BRACKET, "used before"),
        (ticket("buy", "limit", 100, quantity=991, client_id="b"), "of cash is free"),
        (ticket("sell", "market", quantity=1, client_id="c"), "only 0 KO"),
    ):
        with pytest.raises(Refused, match=why):
            await broker.submit(refused)
    assert await broker.find("b") == []


async def test_an_order_placed_elsewhere_is_tracked_counted_and_left_alone(world, broker):
    await broker.submit(ticket("buy", "limit", 90, quantity=100))
    await world.tick()
    assert (await world.say("buy 20 ko")).kind == "blocked"
    await world.say("/halt")
    assert kinds(await world.trade("KO", 89)) == ["fill"]
    assert "Placed outside the desk" in text(await world.say("/history"))


async def test_commission_and_pnl_add_up_to_the_cash(open_world):
    world = await open_world(paper_initial_balance="$50,000", paper_commission_rate="0.1%")
    await world.do("buy 10 ko no stop")
    await world.trade("KO", 110)
    await world.do("buy 10 ko")
    assert (await world.say("positions")).data["positions"][0]["average_cost"] == 105
    await world.trade("KO", 120)
    (part,) = await world.do("sell 5 ko")
    assert part.data["realised"] == D("599.70") - 525 - D("0.60") - D("0.53")
    assert (await world.say("balance")).data["unrealised"] == 225
    await world.do("/close ko")
    balance = (await world.say("balance")).data
    assert balance["cash"] == balance["equity"] == 50_000 + balance["realised"] == D("50294.30")


async def test_on_a_holiday_stocks_keep_their_price_and_coins_still_trade(world):
    await world.tick(to="2026-11-25T11:00")
    await world.do("buy 10 aapl")
    await world.do("buy 0.1 btc")
    await world.tick(to="2026-11-26T11:00")
    assert (await world.say("balance")).data["equity"] == 100_000
    assert kinds(await world.do("sell 1 aapl")) == ["notice"]
    (fill,) = await world.trade("BTC-USD", 47_000)
    assert fill.title.startswith("Stop hit: sold 0.1 BTC-USD")


async def test_bars_that_arrive_late_are_still_matched(world):
    await world.do("buy 10 ko stop 90")
    assert await world.tick(to="2026-03-09T18:00") == []
    world.market.tape["KO"] = [bar(at("2026-03-09T14:00"), 100, 100, 85, 100)]
    assert kinds(await world.tick(minutes=30)) == ["fill"]


async def test_a_split_rescales_shares_and_exits_once_and_trips_no_stop(world):
    world.market.prices["NVDA"] = 1200
    await world.do("buy 5 nvda stop 1185")
    await world.tick(to="2026-03-10T09:30")
    world.market.corporate["NVDA"] = [CorporateAction("split", world.clock.now(), D(10))]
    world.market.previous_closes["NVDA"] = 120
    world.market.down.add("actions")
    assert kinds(await world.trade("NVDA", 120)).count("fill") == 0
    world.market.down.clear()
    assert [card.title for card in await world.tick()] == ["NVDA split 10 for 1"]
    assert await world.restart() == []
    assert (await world.held(), await world.open_orders()) == ({"NVDA": 50}, [("NVDA", "sell", "stop", 50, D("118.5"))])
    assert (await world.say("buy 1 ko")).kind == "proposal"


@pytest.mark.parametrize(("stopped_on", "paid"), [("2026-03-10T11:00", 0), ("2026-03-12T11:00", 5)])
async def test_a_dividend_goes_to_the_shares_held_that_morning_even_after_downtime(world, stopped_on, paid):
    await world.do("buy 10 ko")
    world.market.corporate["KO"] = [CorporateAction("dividend", at("2026-03-11T09:30"), D("0.5"))]
    world.market.tape["KO"] = [bar(at(stopped_on), 97, 97, 95, 95)]
    world.clock.move_to(MONDAY + timedelta(days=4))
    await world.restart()
    assert (await world.say("balance")).data["realised"] == D("-40.48") + paid
