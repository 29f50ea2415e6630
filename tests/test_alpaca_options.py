"""Options through Alpaca's SDK: one instrument in dollars on the desk's side, and legs by the share on Alpaca's."""

from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest

from core.errors import Refused, Unavailable
from core.instruments import AssetKind
from core.options import Option
from core.orders import OrderStatus, OrderType, Role, Side, Ticket
from tests.world import MONDAY, D, at

SPREAD, PUT_SPREAD = "AAPL-10APR26-300/310C", "AAPL-10APR26-300/290P"
CALL, SHORT_CALL, PUT = "AAPL-10APR26-300C", "AAPL-10APR26-310C", "AAPL-10APR26-300P"
LOW, HIGH, HIGHER = "AAPL260410C00300000", "AAPL260410C00310000", "AAPL260410C00320000"
# Either spread is 380 to 420, and either option at 300 is 990 to 1,010.
QUOTES = {
    LOW: ("9.9", "10.1"),
    HIGH: ("5.9", "6.1"),
    HIGHER: ("2.9", "3.1"),
    "AAPL260410P00300000": ("9.9", "10.1"),
    "AAPL260410P00290000": ("5.9", "6.1"),
}
CLOSE = {"side": Side.SELL, "role": Role.SALE}


@pytest.fixture
def alpaca(alpaca):
    alpaca.market.option_quotes.update(QUOTES)
    return alpaca


def named(symbol):
    return Option.named(symbol).instrument


def ticket(symbol, price, quantity=2, side=Side.BUY, **more):
    return Ticket(str(uuid4()), named(symbol), side, D(quantity), OrderType.LIMIT, D(price), **more)


async def placed(world, *arguments, **more):
    sent = ticket(*arguments, **more)
    await world.broker.submit(sent)
    (order,) = await world.broker.find(sent.client_id)
    return order


async def held(world):
    return {each.instrument.symbol: (each.quantity, each.average_cost) for each in await world.broker.positions()}


def legs(*rows):
    return [{"symbol": symbol, "side": side, "ratio_qty": "1"} for symbol, side in rows]


def intents(body):
    return [(each["symbol"], each["side"], each["position_intent"]) for each in body.get("legs", [body])]


async def test_a_spread_opens_as_one_debit_and_closes_as_one_credit(alpaca):
    opened, closed = await placed(alpaca, SPREAD, 425), await placed(alpaca, SPREAD, 375, **CLOSE)
    opening, closing = alpaca.venue.accepted
    assert [(each["order_class"], each["qty"], each["limit_price"]) for each in (opening, closing)] == [
        ("mleg", "2", "4.25"),
        ("mleg", "2", "-3.75"),
    ]
    assert intents(opening) == [(LOW, "buy", "buy_to_open"), (HIGH, "sell", "sell_to_open")]
    assert intents(closing) == [(LOW, "sell", "sell_to_close"), (HIGH, "buy", "buy_to_close")]
    assert [(each.symbol, each.side, each.role, each.price, each.fill.price) for each in (opened, closed)] == [
        (SPREAD, Side.BUY, Role.ENTRY, 425, 420),
        (SPREAD, Side.SELL, Role.SALE, 375, 380),
    ]


async def test_one_option_is_a_plain_day_order_whose_price_is_never_signed(alpaca):
    await placed(alpaca, CALL, 1010)
    await placed(alpaca, CALL, 990, **CLOSE)
    assert [(each["limit_price"], each["time_in_force"], *intents(each)) for each in alpaca.venue.accepted] == [
        ("10.1", "day", (LOW, "buy", "buy_to_open")),
        ("9.9", "day", (LOW, "sell", "sell_to_close")),
    ]


@pytest.mark.parametrize(
    "wrong",
    [
        {"type": OrderType.MARKET},
        {"type": OrderType.STOP},
        {"stop_loss": D(200)},
        {"side": Side.SELL},
        {"role": Role.SALE},
    ],
)
async def test_a_ticket_that_would_be_another_trade_is_never_sent(alpaca, wrong):
    with pytest.raises(Refused):
        await alpaca.broker.submit(replace(ticket(SPREAD, 420), **wrong))
    assert ("POST", "/v2/orders") not in alpaca.server.requests


@pytest.mark.parametrize("fault", ["504 after", "drop"])
async def test_a_spread_whose_reply_was_lost_is_found_whole_by_its_id(alpaca, fault):
    alpaca.server.trouble("POST", "/v2/orders", fault)
    with pytest.raises(Unavailable):
        await alpaca.broker.submit(sent := ticket(SPREAD, 420))
    (order,) = await alpaca.broker.find(sent.client_id)
    assert (order.symbol, order.filled, order.fill.price, len(alpaca.venue.accepted)) == (SPREAD, 2, 420, 1)


async def test_a_part_fill_is_of_whole_spreads_and_outlives_the_cancel(alpaca):
    alpaca.venue.fill_cap = 1
    order = await placed(alpaca, SPREAD, 420, 3)
    assert (order.status, order.filled, order.fill.price) == (OrderStatus.WORKING, 1, 420)
    (ended,) = await alpaca.broker.cancel(order)
    assert (ended.status, ended.filled, await held(alpaca)) == (OrderStatus.CANCELLED, 1, {SPREAD: (1, 420)})


async def test_one_option_takes_a_new_price_but_a_spread_must_be_sent_again(alpaca):
    for symbol, price in ((PUT, 1010), (SPREAD, 420)):
        await placed(alpaca, symbol, price)
    put, spread = await placed(alpaca, PUT, 1200, **CLOSE), await placed(alpaca, SPREAD, 500, **CLOSE)
    assert [(await alpaca.broker.dealing(each.instrument)).moves_exits for each in (put, spread)] == [True, False]
    (moved,) = await alpaca.broker.move(put, D(990), str(uuid4()))
    assert (moved.client_id, moved.status, moved.fill.price) == (put.client_id, OrderStatus.FILLED, 990)
    with pytest.raises(Refused, match="cancelled and sent again"):
        await alpaca.broker.move(spread, D(380), str(uuid4()))
    assert (await alpaca.broker.open_orders(), alpaca.venue.refusals) == ([spread], [])


async def test_spreads_that_share_a_leg_keep_their_own_costs(alpaca):
    await placed(alpaca, SPREAD, 420)
    await alpaca.settle()
    alpaca.market.option_quotes[LOW] = ("11.9", "12.1")
    await placed(alpaca, "AAPL-10APR26-300/320C", 920, 1)
    await placed(alpaca, CALL, 1210, 1)
    await alpaca.settle()
    assert await held(alpaca) == {SPREAD: (2, 420), "AAPL-10APR26-300/320C": (1, 920), CALL: (1, 1210)}


async def test_a_short_leg_left_alone_is_a_position_of_its_own_and_can_be_bought_back(alpaca):
    await placed(alpaca, SPREAD, 420)
    alpaca.venue.transfer_out(LOW)
    assert await held(alpaca) == {SHORT_CALL: (-2, 590)}
    order = await placed(alpaca, SHORT_CALL, 610, role=Role.SALE)
    assert intents(alpaca.venue.accepted[-1]) == [(HIGH, "buy", "buy_to_close")]
    assert (order.role, order.direction, order.fill.price, await held(alpaca)) == (Role.SALE, -1, 610, {})


async def test_an_early_assignment_leaves_the_long_leg_and_the_shares(alpaca):
    await placed(alpaca, SPREAD, 420, 1)
    alpaca.venue.exercise(HIGH)
    assert await held(alpaca) == {"AAPL": (-100, 310), CALL: (1, 1010)}


async def test_a_spread_from_alpacas_app_is_read_as_the_same_instrument(alpaca):
    alpaca.venue.outside(qty="3", legs=legs((HIGH, "sell"), (LOW, "buy")))
    ((order,),) = await alpaca.broker.placed_since(MONDAY - timedelta(minutes=1))
    assert (order.symbol, order.side, order.type, order.filled, order.fill.price) == (SPREAD, "buy", "market", 3, 420)
    assert await held(alpaca) == {SPREAD: (3, 420)}


async def test_an_order_that_the_desk_has_no_name_for_counts_at_the_most_it_can_lose(alpaca):
    credit_spread = legs((LOW, "sell"), (HIGH, "buy"))
    alpaca.venue.outside(qty="2", legs=credit_spread, type="limit", limit_price="-4.5")
    (order,) = await alpaca.broker.open_orders()
    assert (order.instrument.kind, order.side, order.price, order.notional) == (AssetKind.REFERENCE, "sell", 450, 1100)
    await alpaca.settle()
    assert (await alpaca.say("buy 1 ko")).kind == "proposal"


async def test_the_balance_has_the_level_in_force_and_what_is_left_for_options(alpaca):
    await placed(alpaca, SPREAD, 300)
    alpaca.venue.account["options_trading_level"] = 2
    balance = await alpaca.broker.balance()
    assert (balance.options_level, balance.options_buying_power) == (2, 99_400)


@pytest.mark.parametrize(
    ("symbol", "rounded"),
    [
        (CALL, [123, 625]),
        ("KO-10APR26-100C", [125, 620]),
        ("KO-10APR26-100/110C", [123, 623]),
        ("SPY-10APR26-500C", [123, 623]),
    ],
)
async def test_prices_are_in_the_steps_that_the_contract_trades_in(alpaca, symbol, rounded):
    dealing = await alpaca.broker.dealing(named(symbol))
    assert [dealing.rounded(D(each)) for each in (123, 623)] == rounded
    for price in rounded:
        assert (await placed(alpaca, symbol, price)).price == price


@pytest.mark.parametrize(
    ("symbol", "listed", "why"),
    [
        ("AAPL-10APR26-300/311C", {}, "does not trade the AAPL 10 Apr 311 call"),
        (SPREAD, {"tradable": False}, "does not trade the AAPL 10 Apr 310 call"),
        (SPREAD, {"multiplier": "10"}, "does not trade the AAPL 10 Apr 310 call"),
        ("AAPL-6MAR26-300C", {}, "does not trade"),
    ],
)
async def test_a_contract_that_alpaca_does_not_trade_is_named(alpaca, symbol, listed, why):
    alpaca.venue.contracts[HIGH] = listed
    assert why in (await alpaca.broker.dealing(named(symbol))).refusal


async def test_nothing_opens_in_a_contracts_last_half_hour(alpaca):
    weekly = named("AAPL-13MAR26-300C")
    alpaca.clock.move_to(at("2026-03-13T15:29"))
    assert (await alpaca.broker.dealing(weekly)).refusal is None
    alpaca.clock.move_to(at("2026-03-13T15:30"))
    assert "later expiry" in (await alpaca.broker.dealing(weekly)).refusal


async def test_a_contract_that_is_held_one_way_cannot_be_opened_the_other(alpaca):
    await placed(alpaca, SPREAD, 420)
    await alpaca.settle()
    for symbol in (SHORT_CALL, "AAPL-10APR26-310/320C"):
        assert "You are short of the AAPL 10 Apr 310 call" in (await alpaca.broker.dealing(named(symbol))).refusal
    assert "You are long" in (await alpaca.broker.dealing(named("AAPL-10APR26-290/300C"))).refusal
    assert (await alpaca.broker.dealing(named(SPREAD))).refusal is None


async def through_expiry(world, symbol, price):
    """The desk is off from the purchase until the Saturday after the last day."""
    await placed(world, symbol, 1010 if symbol == CALL else 420)
    await world.settle()
    world.market.prices["AAPL"] = price
    world.clock.move_to(at("2026-04-11T09:00"))
    return [group[0] for group in await world.broker.placed_since(at("2026-04-01T09:00"))]


@pytest.mark.parametrize(
    ("symbol", "price", "worth"), [(SPREAD, 290, 0), (SPREAD, 330, 1000), (CALL, 300, 0), (PUT_SPREAD, 280, 1000)]
)
async def test_an_expiry_that_leaves_only_cash_is_a_fill_at_what_it_was_worth(alpaca, symbol, price, worth):
    (order,) = await through_expiry(alpaca, symbol, price)
    assert (order.symbol, order.role, order.side, order.filled, order.fill.price) == (
        symbol,
        "expiry",
        "sell",
        2,
        worth,
    )
    assert order.fill.at == at("2026-04-10T16:00")
    cards = await alpaca.settle()
    assert [card.data["side"] for card in cards if card.kind == "fill"] == ["sell"]
    assert not any("outside the desk" in card.title for card in cards)
    assert (await alpaca.held(), await alpaca.broker.placed_since(at("2026-04-01T09:00"))) == ({}, [])


@pytest.mark.parametrize("symbol", [SPREAD, CALL])
async def test_an_exercise_that_leaves_shares_is_given_no_price(alpaca, symbol):
    assert await through_expiry(alpaca, symbol, 305) == []
    await alpaca.settle()
    assert await alpaca.held() == {"AAPL": 200}


async def test_an_expiry_is_found_beyond_the_first_page_of_activities(alpaca, monkeypatch):
    monkeypatch.setattr("brokers.alpaca.option_positions.ACTIVITIES_PAGE", 1)
    assert [each.fill.price for each in await through_expiry(alpaca, SPREAD, 330)] == [1000]


async def test_without_its_activity_an_expiry_is_told_as_a_change_and_books_no_loss(alpaca):
    alpaca.venue.activity_lag = timedelta(days=1)
    assert await through_expiry(alpaca, SPREAD, 330) == []
    cards = await alpaca.settle()
    assert f"Your {SPREAD} changed outside the desk" in [card.title for card in cards]
    assert (await alpaca.held(), [card for card in cards if card.kind == "fill"]) == ({}, [])


class TestEveryBrokerOfOptions:
    @pytest.fixture
    def book(self, either):
        either.market.option_quotes.update(QUOTES)
        return either

    @pytest.mark.parametrize(
        ("symbol", "ask", "bid"), [(SPREAD, 420, 380), (PUT_SPREAD, 420, 380), (CALL, 1010, 990), (PUT, 1010, 990)]
    )
    async def test_a_round_trip_is_one_position_and_costs_its_prices_in_dollars(self, book, symbol, ask, bid):
        opened = await placed(book, symbol, ask)
        assert (opened.status, opened.filled, bid < opened.fill.price <= ask) == (OrderStatus.FILLED, 2, True)
        assert await held(book) == {symbol: (2, opened.fill.price)}
        for left in ({symbol: (1, opened.fill.price)}, {}):
            closed = await placed(book, symbol, bid, 1, **CLOSE)
            assert (bid <= closed.fill.price < ask, await held(book)) == (True, left)
        assert (await book.broker.balance()).cash == 100_000 - 2 * (opened.fill.price - closed.fill.price)

    async def test_a_low_bid_rests_as_one_order_until_the_market_comes_to_it(self, book):
        order = await placed(book, SPREAD, 300)
        assert [(each.symbol, each.quantity, each.price) for each in await book.broker.open_orders()] == [
            (SPREAD, 2, 300)
        ]
        book.market.option_quotes[LOW] = ("8.7", "8.9")
        await book.tick(minutes=1)
        (filled,) = await book.broker.find(order.group_id)
        assert (filled.status, filled.fill.price <= 300) == (OrderStatus.FILLED, True)

    async def test_a_high_offer_rests_and_keeps_its_spreads_from_another_sale(self, book):
        await placed(book, SPREAD, 420)
        offer = await placed(book, SPREAD, 600, **CLOSE)
        assert (offer.status, offer.price) == (OrderStatus.WORKING, 600)
        with pytest.raises(Refused):
            await placed(book, SPREAD, 380, **CLOSE)
        assert [each.status for each in await book.broker.cancel(offer)] == [OrderStatus.CANCELLED]
        assert (await placed(book, SPREAD, 380, **CLOSE)).status is OrderStatus.FILLED

    async def test_an_id_is_taken_once(self, book):
        await book.broker.submit(sent := ticket(SPREAD, 420))
        with pytest.raises(Refused):
            await book.broker.submit(sent)
        assert (await held(book))[SPREAD][0] == 2

    @pytest.mark.parametrize(("symbol", "quantity", "more"), [(SPREAD, 2, CLOSE), (CALL, 2, CLOSE), (SPREAD, 500, {})])
    async def test_a_sale_of_nothing_and_a_purchase_beyond_the_cash_are_refused(self, book, symbol, quantity, more):
        with pytest.raises(Refused):
            await placed(book, symbol, 420, quantity, **more)
        assert await held(book) == {}

    async def test_it_deals_in_whole_ones_and_holds_no_exit(self, book):
        dealing = await book.broker.dealing(named(SPREAD))
        assert AssetKind.OPTION in book.broker.capabilities.kinds
        assert (dealing.refusal, dealing.step, dealing.holds_exits, dealing.links_orders) == (None, 1, False, False)
