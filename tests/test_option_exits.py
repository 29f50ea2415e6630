"""Options through the whole desk at Alpaca's stand-in: how they are opened, and every way in which they are closed."""

from datetime import timedelta

import pytest

from tests.test_alpaca_options import CALL, HIGH, LOW, QUOTES, SHORT_CALL, SPREAD, intents, legs
from tests.world import D, at, kinds, labels, text
from trading.reconcile import Reconciler

ORDERS = "/v2/orders"


class Crash(BaseException):
    """The process dies here."""


@pytest.fixture
def desk(alpaca):
    alpaca.market.option_quotes.update(QUOTES)
    return alpaca


@pytest.fixture
async def holding(desk):
    """Four spreads at 4.20, with a stop of 2.10 and a target of 6.30. The market is 3.80 to 4.20."""
    await desk.do(f"/buy 4 {SPREAD}")
    return desk


def worth(world, middle):
    """The spread's market is 0.20 either side, and the call's middle is 6 more."""
    world.market.option_quotes[LOW] = (D(middle) + D("5.9"), D(middle) + D("6.1"))


def sales(world):
    """Each closing order's quantity and limit, as Alpaca got them."""
    closing = (
        each for each in world.venue.accepted if each.get("legs", [each])[0]["position_intent"].endswith("close")
    )
    return [(int(each["qty"]), each["limit_price"]) for each in closing]


def at_alpaca(world):
    return world.venue.held(LOW), world.venue.held(HIGH)


async def minutes(world, count):
    return [card for _ in range(count) for card in await world.tick(minutes=1)]


def fills(cards):
    return [card for card in cards if card.kind == "fill"]


def told(cards):
    return "\n".join(map(text, cards))


async def test_a_spread_opens_as_one_order_and_is_one_line_of_the_positions(desk):
    card = await desk.say("/spread AAPL 30d max 900")
    assert (card.data["quantity"], len(card.data["legs"]), desk.venue.accepted) == (1, 2, [])
    await desk.press("Reject", card)
    (fill,) = await desk.do(f"/buy 4 {SPREAD}")
    (sent,) = desk.venue.accepted
    assert (sent["order_class"], sent["qty"], sent["limit_price"]) == ("mleg", "4", "4.22")
    assert intents(sent) == [(LOW, "buy", "buy_to_open"), (HIGH, "sell", "sell_to_open")]
    assert fill.title == "Bought 4 AAPL 10 Apr 300/310 call spread at 4.20"
    (line,) = (await desk.say("/positions")).data["positions"]
    assert [line[each] for each in ("symbol", "quantity", "average_cost", "stop")] == [SPREAD, 4, D("4.2"), D("2.1")]
    assert (await minutes(desk, 20), len(desk.venue.accepted)) == ([], 1)


@pytest.mark.parametrize(
    ("level", "label", "symbol"), [(2, "Buy a single call", "AAPL-3APR26-300C"), (0, "Buy AAPL shares", "AAPL")]
)
async def test_a_missing_options_level_is_refused_before_any_card_with_a_button_that_works(desk, level, label, symbol):
    desk.venue.account["options_trading_level"] = level
    refusal = await desk.say("/spread AAPL")
    assert f"needs options level 3, and your account has level {level}" in text(refusal)
    assert (refusal.kind, await desk.count("proposals")) == ("error", 0)
    (card,) = await desk.press(label, refusal)
    assert kinds(await desk.press("Approve", card)) == ["fill"]
    assert (list(await desk.held()), desk.venue.refusals) == ([symbol], [])


async def test_an_account_that_cannot_trade_spreads_is_never_sent_to_one(desk):
    desk.venue.account["options_trading_level"] = 2
    too_dear = await desk.say("/buy SPY call")
    assert labels(too_dear) == ["Buy it for $1,675.00"]


class TestAWorkedClose:
    async def test_it_asks_a_credit_and_gives_way_from_the_middle_to_the_bid(self, holding):
        assert "Sent, not filled yet" in told(await holding.do("/close AAPL"))
        (fill,) = await minutes(holding, 6)
        assert sales(holding) == [(4, "-4"), (4, "-3.93"), (4, "-3.87"), (4, "-3.8")]
        assert intents(holding.venue.accepted[-1]) == [(LOW, "sell", "sell_to_close"), (HIGH, "buy", "buy_to_close")]
        assert (fill.data["price"], fill.data["realised"]) == (D("3.8"), -160)
        assert (at_alpaca(holding), holding.venue.working(), holding.venue.refusals) == ((0, 0), [], [])

    async def test_one_call_keeps_to_its_contracts_steps_of_price(self, desk):
        await desk.do(f"/buy 1 {CALL}")
        await desk.do("/close AAPL")
        await minutes(desk, 6)
        assert (sales(desk), at_alpaca(desk)) == ([(1, "10"), (1, "9.95"), (1, "9.9")], (0, 0))

    async def test_its_card_names_an_entry_that_shares_a_contract_and_must_make_way(self, desk):
        await desk.do(f"/buy 1 {CALL}")
        await desk.do(f"/buy 1 {SPREAD} at 3")
        card = await desk.say(f"/close {CALL}")
        assert "buy 1 AAPL 10 Apr 300/310 call spread, limit 3.00" in text(card)
        await desk.press("Approve", card)
        await minutes(desk, 6)
        assert (at_alpaca(desk), desk.venue.working(), desk.venue.refusals) == ((0, 0), [], [])

    async def test_part_fills_add_up_to_the_card_and_no_more(self, holding):
        holding.venue.fill_cap = 1
        await holding.do("/sell 3 AAPL")
        cards = await minutes(holding, 12)
        assert [quantity for quantity, _ in sales(holding)] == [3, 3, 3, 3, 2, 1]
        assert (sum(each.data["quantity"] for each in fills(cards)), at_alpaca(holding)) == (3, (1, -1))
        assert (await holding.say("/positions")).data["positions"][0]["stop"] == D("2.1")

    async def test_an_order_that_fills_as_it_is_being_cancelled_is_not_sent_again(self, holding):
        holding.venue.cancel_delay = timedelta(seconds=90)
        await holding.do("/sell 2 AAPL")
        await minutes(holding, 1)
        worth(holding, "4.3")
        await minutes(holding, 5)
        assert (sales(holding), at_alpaca(holding)) == ([(2, "-4")], (2, -2))

    async def test_spreads_that_alpaca_does_not_show_yet_are_not_sold_with_the_rest(self, desk):
        await desk.do(f"/buy 2 {SPREAD}")
        await minutes(desk, 1)
        desk.venue.position_lag = timedelta(seconds=3)
        sale = await desk.say("/sell 1 AAPL")
        await desk.do(f"/buy 2 {SPREAD}")
        await desk.press("Approve", sale)
        await minutes(desk, 8)
        assert at_alpaca(desk) == (3, -3)

    @pytest.mark.parametrize(
        ("second", "left"), [("/sell 1 AAPL", 1), ("/sell 1 AAPL at 3.5", 1), (f"/buy 1 {SPREAD}", 3)]
    )
    @pytest.mark.long_except(1)
    async def test_another_trade_meanwhile_leaves_it_its_own_quantity(self, holding, second, left):
        await holding.do("/sell 2 AAPL")
        await holding.do(second)
        await minutes(holding, 10)
        assert (at_alpaca(holding), holding.venue.working()) == ((left, -left), [])

    async def test_a_cancel_ends_it_even_once_another_order_has_taken_its_place(self, holding):
        await holding.do("/close AAPL")
        card = await holding.say("/cancel AAPL")
        await minutes(holding, 1)
        assert "Cancelled: sell 4" in told(await holding.press("Approve", card))
        assert await minutes(holding, 10) == []
        assert (len(sales(holding)), at_alpaca(holding), holding.venue.working()) == (2, (4, -4), [])

    async def test_a_cancel_in_alpacas_app_ends_it_too(self, holding):
        await holding.do("/close AAPL")
        holding.venue.call("DELETE", f"{ORDERS}/{holding.venue.orders[-3].id}")
        (notice,) = await minutes(holding, 10)
        assert "was cancelled at the broker" in text(notice)
        assert (len(sales(holding)), at_alpaca(holding)) == (1, (4, -4))

    async def test_cancelling_a_stops_order_leaves_time_to_name_a_limit_and_then_the_stop_works_again(self, holding):
        worth(holding, 2)
        await minutes(holding, 1)
        await holding.do("/cancel AAPL")
        await minutes(holding, 2)
        (fill,) = fills(await holding.do("/sell 1 AAPL at 1.5"))
        assert (fill.data["quantity"], fill.data["price"]) == (1, D("1.8"))
        assert sales(holding) == [(4, "-2"), (1, "-1.5")]
        await minutes(holding, 7)
        assert at_alpaca(holding) == (0, 0)

    async def test_it_never_gives_up_over_half_and_says_when_it_is_slow_and_when_its_session_is_over(self, holding):
        holding.market.option_quotes[HIGH] = ("3", "9")
        await holding.do("/close AAPL")
        assert "has not filled" in told(await minutes(holding, 12))
        assert (sales(holding)[-1], at_alpaca(holding)) == ((4, "-2"), (4, -4))
        sent = sales(holding)
        assert "You still hold 4" in told(await holding.tick("2026-03-09T16:01"))
        holding.market.option_quotes.update(QUOTES)
        await holding.tick("2026-03-10T09:31")
        await minutes(holding, 3)
        assert sales(holding) == sent

    async def test_a_refused_sale_is_told_and_does_not_go_out_later(self, holding):
        holding.venue.account["trading_blocked"] = True
        cards = [*await holding.do("/close AAPL"), *await holding.settle()]
        assert "The broker refused it" in told(cards)
        holding.venue.account["trading_blocked"] = False
        await minutes(holding, 6)
        assert (sales(holding), at_alpaca(holding)) == ([], (4, -4))

    @pytest.mark.parametrize("minute", range(4))
    @pytest.mark.parametrize("fault", ["504 before", "504 after"])
    @pytest.mark.long_except(2)
    async def test_a_lost_order_or_reply_and_a_restart_at_any_minute_sell_the_card_once(self, holding, minute, fault):
        holding.venue.lookup_lag = timedelta(seconds=5)
        card = await holding.say("/sell 2 AAPL")
        for each in range(9):
            if each == minute:
                holding.server.trouble("POST", ORDERS, fault)
            await (minutes(holding, 1) if each else holding.press("Approve", card))
            if each == minute:
                await holding.restart()
        assert (at_alpaca(holding), holding.venue.working()) == ((2, -2), [])
        assert sales(holding) == [(2, "-4"), (2, "-3.93"), (2, "-3.87"), (2, "-3.8")]
        assert [each.data["side"] for each in fills(holding.screen.cards)] == ["buy", "sell"]


class TestTheSentinel:
    @pytest.mark.parametrize(
        ("near", "past", "title"), [("2.15", "2.1", "Stop hit: sold 4"), ("6.25", "6.3", "Target reached: sold 4")]
    )
    async def test_it_closes_at_half_the_value_lost_or_gained(self, holding, near, past, title):
        worth(holding, near)
        await minutes(holding, 2)
        assert sales(holding) == []
        worth(holding, past)
        (fill,) = fills(await minutes(holding, 6))
        assert (fill.title.startswith(title), fill.data["price"]) == (True, D(past) - D("0.2"))
        assert at_alpaca(holding) == (0, 0)

    @pytest.mark.parametrize(("value", "left", "stop"), [("2.9", 3, 2), ("1.9", 2, 1)])
    async def test_only_the_lots_whose_stops_were_reached_are_sold(self, desk, value, left, stop):
        for count, level in ((1, 3), (1, 2), (2, 1)):
            await desk.do(f"/buy {count} {SPREAD} stop {level}")
        worth(desk, value)
        await minutes(desk, 12)
        assert at_alpaca(desk) == (left, -left)
        assert (await desk.say("/positions")).data["positions"][0]["stop"] == stop

    async def test_a_spread_that_is_worth_nothing_holds_up_no_other_stop(self, holding):
        await holding.do("/buy 0.5 KO stop 96")
        await holding.do("/close AAPL")
        await holding.do("/cancel AAPL")
        worth(holding, 0)
        holding.market.prices["KO"] = 95
        assert [each.data["symbol"] for each in fills(await minutes(holding, 2))] == ["KO"]

    async def test_the_ladder_lifts_the_stop_twice_and_never_lowers_it(self, holding):
        stops = []
        for value in ("5.2", "5.25", "5.9", "5"):
            worth(holding, value)
            await minutes(holding, 1)
            stops.append((await holding.say("/positions")).data["positions"][0]["stop"])
        assert (stops, sales(holding)) == ([D("2.1"), D("4.2"), D("4.83"), D("4.83")], [])
        worth(holding, "4.8")
        assert "past your stop of 4.83" in told(fills(await minutes(holding, 6)))

    async def test_it_closes_when_the_underlying_is_down_four_percent_whatever_the_spread_is_worth(self, holding):
        holding.market.prices["AAPL"] = 288.5
        await minutes(holding, 2)
        assert sales(holding) == []
        holding.market.prices["AAPL"] = 288
        assert "past your stop of 288.00 on the underlying" in told(fills(await minutes(holding, 6)))
        assert at_alpaca(holding) == (0, 0)

    async def test_the_expiry_guard_closes_it_whole_two_days_ahead_even_with_no_stop_and_after_a_halt(self, desk):
        await desk.do(f"/buy 4 {SPREAD} no stop")
        await desk.say("/halt")
        await desk.tick("2026-04-07T15:50")
        await desk.tick("2026-04-08T09:20")
        assert sales(desk) == []
        await desk.tick("2026-04-08T09:30")
        assert "The expiry guard" in told(fills(await minutes(desk, 5)))
        assert (at_alpaca(desk), {each["order_class"] for each in desk.venue.accepted}) == ((0, 0), {"mleg"})

    async def test_options_from_elsewhere_are_only_asked_about(self, desk):
        desk.venue.outside(qty="2", legs=legs((LOW, "buy"), (HIGH, "sell")))
        assert "Outside the desk: bought 2" in told(await desk.settle())
        for value in ("6.5", "1.5"):
            worth(desk, value)
            desk.market.prices["AAPL"] -= 15
            await desk.tick(minutes=16)
        cards = [*await desk.tick("2026-04-08T09:31"), *await minutes(desk, 5)]
        assert (told(cards).count("You opened this position elsewhere"), desk.venue.accepted) == (1, [])
        (card,) = await desk.press("Close it")
        await desk.press("Approve", card)
        await minutes(desk, 5)
        assert at_alpaca(desk) == (0, 0)


class TestASpreadThatComesApart:
    @pytest.mark.parametrize("is_closing", [False, True])
    async def test_the_short_leg_is_bought_back(self, holding, is_closing):
        if is_closing:
            holding.market.option_quotes[LOW] = ("5", "15")
            await holding.do("/close AAPL")
        holding.venue.transfer_out(LOW)
        (fill,) = fills(await minutes(holding, 10))
        assert "had lost the leg that covered it" in text(fill)
        assert intents(holding.venue.accepted[-1]) == [(HIGH, "buy", "buy_to_close")]
        assert (at_alpaca(holding), holding.venue.working()) == ((0, 0), [])

    async def test_a_sale_that_fills_before_it_can_be_cancelled_leaves_no_short_leg(self, holding):
        holding.market.option_quotes[LOW] = ("5", "15")
        await holding.do("/close AAPL")
        holding.venue.transfer_out(LOW)
        reconciler = holding.desk.books.executors[holding.book.id]._reconciler
        for _ in range(4):
            holding.clock.move_to(holding.clock.now() + timedelta(seconds=20))
            await reconciler.run()
        worth(holding, 8)
        holding.venue.step()
        assert at_alpaca(holding) == (-4, 0)
        said = told(await minutes(holding, 10))
        assert (at_alpaca(holding), holding.venue.working()) == ((0, 0), [])
        assert "The broker shows 0, where the orders that I have seen make -4." in said

    async def test_an_entry_that_shares_the_short_leg_makes_way_and_is_told_of(self, holding):
        await holding.do(f"/buy 1 {SPREAD} at 3")
        holding.venue.transfer_out(LOW)
        assert "Cancelled: buy 1 AAPL 10 Apr 300/310 call spread, limit 3.00" in told(await minutes(holding, 10))
        assert (at_alpaca(holding), holding.venue.working(), holding.venue.refusals) == ((0, 0), [], [])

    @pytest.mark.parametrize("commits", [1, 2])
    async def test_a_crash_as_it_is_found_does_not_forget_whose_leg_it_is(self, holding, monkeypatch, commits):
        adopt, done = Reconciler._adopt, []

        async def dying(*arguments, **options):
            done.append(await adopt(*arguments, **options))
            if len(done) == commits:
                raise Crash

        monkeypatch.setattr(Reconciler, "_adopt", dying)
        holding.venue.transfer_out(LOW)
        with pytest.raises(Crash):
            await holding.settle()
        await holding.restart()
        await minutes(holding, 8)
        assert at_alpaca(holding) == (0, 0)

    async def test_the_short_leg_of_a_spread_from_elsewhere_is_told_of_and_left(self, desk):
        desk.venue.outside(qty="2", legs=legs((LOW, "buy"), (HIGH, "sell")))
        await desk.settle()
        desk.venue.transfer_out(LOW)
        assert f"2 {SHORT_CALL} with no stop" in told(await minutes(desk, 6))
        assert (at_alpaca(desk), desk.venue.accepted) == ((0, -2), [])

    async def test_a_short_call_that_arrives_beside_a_whole_spread_is_not_the_desks(self, holding):
        holding.venue.transfer_in(HIGH, -1, 6)
        await minutes(holding, 8)
        assert (await holding.held(), sales(holding)) == ({SPREAD: 4, SHORT_CALL: -1}, [])

    async def test_a_leg_that_shows_later_than_its_spread_is_missed_is_still_the_desks(self, holding):
        for leg in (LOW, HIGH):
            holding.venue.transfer_out(leg)
        await holding.tick(seconds=1)
        holding.venue.transfer_in(HIGH, -4, 6)
        await minutes(holding, 8)
        assert at_alpaca(holding) == (0, 0)

    @pytest.mark.parametrize("ladder", ["off", "on"])
    async def test_after_an_assignment_the_call_that_covers_the_short_shares_is_never_sold_unasked(
        self, holding, ladder
    ):
        if ladder == "on":
            await holding.say("/rules ladder on")
            await holding.press("Confirm")
        holding.venue.exercise(HIGH)
        assert "what is left of your AAPL 10 Apr 300/310 call spread" in told(await minutes(holding, 3))
        assert await holding.held() == {"AAPL": -400, CALL: 4}
        for value in (10, 5, 1):
            worth(holding, value)
            await holding.tick(minutes=16)
        holding.clock.move_to(at("2026-04-08T09:31"))
        assert f"Close {CALL}?" in told(await minutes(holding, 6))
        assert (sales(holding), at_alpaca(holding)) == ([], (4, 0))
