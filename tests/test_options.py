"""Spreads and single options on paper, from the card to the close. The test market's AAPL is at 300."""

import csv
from dataclasses import replace
from datetime import date

import pytest

from core.limits import Routing
from core.options import Contract
from tests.piloting import tool_results
from tests.replays import replaying
from tests.shared import MARKET, needs_recordings
from tests.standins.models import calling
from tests.test_scanner import stock_market
from tests.world import STRIKES, D, at, bar, kinds, labels, text
from trading.routing import calls_for_a_spread

SPREAD = "AAPL-3APR26-300/315C"


def quote(world, day="260403", **strikes):
    """As `c300=("9.70", "10.00")`."""
    for name, prices in strikes.items():
        world.market.option_quotes[f"AAPL{day}{name[0].upper()}{int(name[1:]) * 1000:08d}"] = prices


def worth(world, middle):
    """Each leg is quoted 10 cents wide, so the spread is 20."""
    quote(world, c300=(D(middle) + D("3.95"), D(middle) + D("4.05")), c315=("3.95", "4.05"))


def rules_broken(card):
    return [each["rule"] for each in card.data["violations"]]


@pytest.fixture
async def holder(world):
    """Two spreads, bought at 6.00."""
    worth(world, "5.90")
    await world.do("/spread 2 AAPL")
    return world


async def test_the_card_has_the_legs_and_all_that_it_can_come_to_and_one_order_goes_out(world):
    worth(world, "5.90")
    card = await world.say("/spread AAPL")
    assert card.data["legs"] == [
        {"symbol": "AAPL260403C00300000", "side": "buy"},
        {"symbol": "AAPL260403C00315000", "side": "sell"},
    ]
    # The offer of 6.00 and half a percent; two fit in 1.5% of the book.
    figures = [
        card.data[name] for name in ("quantity", "limit", "max_loss", "max_gain", "break_even", "stop", "target")
    ]
    assert figures == [2, D("6.03"), 1206, 1794, D("306.03"), 3, 9]
    for part in ("2 × 300 call (9.85 to 9.95)", "Fri 3 Apr 2026, in 25 days", "2 days before expiry", "below 288.00"):
        assert part in text(card)
    greeks = card.proposal.plan.greeks
    assert (20 < greeks.delta < 28, greeks.theta < 0 < greeks.vega, card.image[:4]) == (True, True, b"\x89PNG")
    (fill,) = await world.press("Approve")
    assert (fill.data["price"], await world.tickets_at_broker(), await world.held()) == (6, 1, {SPREAD: 2})
    assert (await world.say("/positions")).data["positions"] == [
        {"symbol": SPREAD, "quantity": 2, "average_cost": 6, "stop": 3, "price": D("5.9")}
    ]
    balance = (await world.say("/balance")).data
    assert (balance["cash"], balance["equity"]) == (98_800, 99_980)


async def test_a_budget_narrows_the_strikes_and_one_too_small_gets_the_nearest(world):
    card = await world.say("/spread AAPL 25d max 500")
    assert (card.data["symbol"], card.data["max_loss"] <= 500) == ("AAPL-3APR26-300/310C", True)
    refusal = await world.say("/spread AAPL 25d max 200")
    assert (refusal.kind, "The narrowest, the AAPL 3 Apr 300/305 call spread, would cost" in text(refusal)) == (
        "error",
        True,
    )
    (cheaper,) = await world.press("310/315", refusal)
    (dearer,) = await world.press("Buy it for", refusal)
    assert cheaper.data["max_loss"] <= 200 < dearer.data["max_loss"]


async def test_single_calls_and_puts_and_a_put_spread(world):
    call, put, spread = [await world.say(each) for each in ("/buy AAPL call", "buy 2 ko 95 puts", "/spread ko put")]
    assert [each.data["symbol"] for each in (call, put, spread)] == [
        "AAPL-3APR26-300C",
        "KO-3APR26-95P",
        "KO-3APR26-100/95P",
    ]
    assert ("Most gain: no ceiling" in text(call), put.data["max_gain"]) == (True, 19_000 - put.data["max_loss"])
    await world.do("/buy 1 KO 105 put stop 90%")
    assert "KO reached 104.00, past your stop of 104.00" in text((await world.trade("KO", 104))[0])


async def test_an_edit_changes_contracts_strikes_and_expiry_and_kills_the_old_buttons(world):
    first = await world.say("/spread 1 AAPL limit 5.50")
    steps = {
        "make it 2 contracts": (SPREAD, 2),
        "strikes 305/315": ("AAPL-3APR26-305/315C", 2),
        "/edit apr 17": ("AAPL-17APR26-305/315C", 2),
        "/edit wider": ("AAPL-17APR26-305/320C", 2),
        "sooner": ("AAPL-10APR26-305/320C", 2),
        "/edit 1 put": ("AAPL-10APR26-300/285P", 1),
    }
    for words, wanted in steps.items():
        card = await world.say(words)
        assert (card.data["symbol"], card.data["quantity"], card.proposal.id) == (*wanted, first.proposal.id)
        # The limit was for the first legs.
        assert card.proposal.plan.limit_named == (wanted[0] == SPREAD)
    assert "newer card" in text((await world.press("Approve", first))[0])
    await world.press("Approve", card)
    assert await world.held() == {"AAPL-10APR26-300/285P": 1}


@pytest.mark.parametrize(
    ("words", "cause", "nearest"),
    [
        ("/spread AAPL 300/312", "the 312 call is not listed", "AAPL-3APR26-300/310C"),
        ("/spread AAPL 300/320", "the 320 call has no bid", SPREAD),
        ("/spread AAPL 300/325", "the 325 call has a crossed quote", "AAPL-3APR26-300/330C"),
        ("/buy 1 AAPL-3APR26-290C", "the 290 call is quoted too wide, at 10.00 to 20.00", "AAPL-3APR26-2"),
        ("/spread AAPL apr 2", "No AAPL options expire on Thu 2 Apr", SPREAD),
        ("/spread AAPL mar 10", "The expiry guard would close", "AAPL-13MAR26-300/315C"),
        ("/spread AAPL 0dte", "The expiry guard would close", "AAPL-13MAR26-300/315C"),
        ("/spread AAPL 2 years", "No AAPL options expire near", "AAPL-"),
        ("/spread MSFT", "MSFT has no listed options", "MSFT"),
        ("/short AAPL-3APR26-300C", "sells one short only as a spread's second leg", "AAPL-3APR26-300/285P"),
    ],
)
async def test_a_refusal_comes_before_any_card_with_the_nearest_that_works(world, words, cause, nearest):
    quote(world, c320=("0", "3.00"), c325=("2.20", "2.00"), c290=("10", "20"))
    refusal = await world.say(words)
    assert (refusal.kind, cause in text(refusal), await world.count("proposals")) == ("error", True, 0), text(refusal)
    (card,) = await world.press(labels(refusal)[0], refusal)
    assert (card.kind, card.data["symbol"].startswith(nearest)) == ("proposal", True), text(card)


async def test_an_illiquid_expiry_offers_the_next_and_an_illiquid_chain_offers_shares(world):
    for day in ("260403", "260410", "260327"):
        quote(world, day, **{f"c{strike}": ("0", "1.00") for strike in STRIKES["AAPL"]})
        refusal = await world.say("/spread AAPL")
        assert "the 300 call has no bid" in text(refusal)
        assert labels(refusal) == [
            {
                "260403": "AAPL 10 Apr 300/315 call spread instead",
                "260410": "AAPL 27 Mar 300/315 call spread instead",
            }.get(day, "Buy AAPL shares instead")
        ]


async def test_the_guard_caps_premium_and_counts_the_underlying(world):
    worth(world, "5.90")
    blocked = await world.say("/spread 4 AAPL")
    assert (rules_broken(blocked), blocked.data["largest_quantity"]) == (["premium"], 3)
    await world.do("/buy 30 AAPL")
    assert rules_broken(await world.say("/spread 2 AAPL")) == ["symbol"]
    await world.do("/spread 1 AAPL")
    await world.rule("options 1%, ban NVDA, risk $700")
    assert rules_broken(await world.say("/spread 1 NVDA")) == ["banned"]
    assert rules_broken(await world.say("/spread 3 KO")) == ["options"]
    # All of the premium is at risk, whatever the stop.
    assert rules_broken(await world.say("/spread 4 KO stop 10%")) == ["options", "risk"]


async def test_the_critic_looks_at_the_expiry_and_at_the_underlyings_earnings(world):
    world.market.earnings_days["AAPL"] = date(2026, 3, 12)
    card = await world.say("/spread AAPL 10d")
    assert all(each in text(card) for each in ("Earnings are in 3 days", "It expires in 11 days, outside the usual"))


async def test_no_new_position_may_net_a_leg(holder):
    assert "a broker would net the two" in text(await holder.say("/buy 1 AAPL 315 call"))


async def test_a_move_in_the_underlying_gives_a_fresh_card_and_no_order(world):
    card = await world.say("/spread AAPL")
    await world.trade("AAPL", 304)
    (fresh,) = await world.press("Approve", card)
    assert ("AAPL has moved 1.3%" in text(fresh), fresh.kind, await world.tickets_at_broker()) == (True, "proposal", 0)


async def test_an_entry_under_the_offer_rests_and_ends_with_its_day(world):
    worth(world, "5.90")
    assert kinds(await world.do("/spread 1 AAPL limit 5.50")) == ["order"]
    await world.do("/spread 1 AAPL limit 5.00")
    worth(world, "5.30")
    assert [each.data["price"] for each in await world.tick(minutes=1)] == [D("5.4")]
    assert "Ended unfilled" in (await world.tick(to="2026-03-09T16:01"))[0].title


@pytest.mark.parametrize(
    ("middle", "title", "gain"), [("2.95", "Stop hit: sold 2", -630), ("9.00", "Target reached: sold 2", 580)]
)
async def test_the_value_stop_and_target_close_it_as_one_order(holder, middle, title, gain):
    worth(holder, "3.05")
    assert "fill" not in kinds(await holder.tick(minutes=1))
    worth(holder, middle)
    (fill,) = await holder.tick(minutes=1)
    assert (fill.title.startswith(title), fill.data["realised"], await holder.tickets_at_broker()) == (True, gain, 2)
    assert await holder.held() == {}


async def test_the_underlyings_stop_closes_it_unless_there_is_to_be_no_stop(holder):
    await holder.do("/spread 1 KO no stop")
    holder.market.prices["KO"] = 90
    assert await holder.trade("AAPL", 288.5) == []
    (fill,) = await holder.trade("AAPL", 288)
    assert "AAPL reached 288.00, past your stop of 288.00 on the underlying" in text(fill)
    assert list(await holder.held()) == ["KO-3APR26-100/105C"]


async def test_the_ladder_always_climbs_for_options(holder):
    for middle, stop in (("7.50", 6), ("7.00", 6), ("8.40", D("6.9"))):
        worth(holder, middle)
        await holder.tick(minutes=1)
        assert (await holder.say("/positions")).data["positions"][0]["stop"] == stop
    worth(holder, "6.85")
    assert (await holder.tick(minutes=1))[0].data["realised"] == 150


async def test_the_expiry_guard_closes_it_even_with_no_stop(holder):
    await holder.do("/stoploss aapl spread none")
    assert "fill" not in kinds(await holder.tick(to="2026-03-31T15:00"))
    fill = (await holder.tick(to="2026-04-01T09:31"))[-1]
    assert ("The expiry guard" in text(fill), await holder.held()) == (True, {})


async def test_a_close_is_worked_until_it_fills_and_never_given_away(holder):
    # The middle stays at 5.90, and the bid is 0.90.
    quote(holder, c300=("4.95", "14.85"))
    (sent,) = await holder.do("/sell 1 aapl")
    assert (sent.data["limit"], "each minute" in text(sent)) == (D("2.95"), True)
    told = [card.title for _ in range(12) for card in await holder.tick(minutes=1)]
    assert told == ["The order to close AAPL 3 Apr 300/315 call spread has not filled"]
    quote(holder, c300=("4.95", "11.05"))
    assert await holder.tick(minutes=1) == []
    assert await holder.open_orders() == [(SPREAD, "sell", "limit", 1, 200)]
    await holder.restart()
    worth(holder, "5.00")
    (fill,) = await holder.tick(minutes=1)
    assert (fill.data["price"], await holder.held(), await holder.tick(minutes=5)) == (D("4.9"), {SPREAD: 1}, [])


async def test_a_worked_close_ends_when_it_is_cancelled_or_its_day_does(holder):
    quote(holder, c300=("4.95", "14.85"))
    await holder.do("/close AAPL")
    await holder.do("/cancel AAPL")
    await holder.tick(minutes=2)
    assert await holder.open_orders() == []
    await holder.do("/close AAPL")
    assert "You still hold 2" in (await holder.tick(to="2026-03-09T16:01"))[-1].title
    worth(holder, "5.90")
    assert (await holder.tick(to="2026-03-10T09:45"), await holder.held()) == ([], {SPREAD: 2})


@pytest.mark.parametrize(
    ("close", "title", "cash"),
    [(310.5, "worth $2,100.00", 2100), (330, "worth $3,000.00", 3000), (299, "worthless", 0)],
)
async def test_paper_settles_what_the_desk_was_not_there_to_close(holder, close, title, cash):
    # That Friday is a holiday, so the last close is Thursday's.
    days = {"2026-04-01": 250, "2026-04-02": close, "2026-04-06": 350}
    holder.market.daily["AAPL"] = [bar(at(f"{day}T09:30"), *[price] * 4, minutes=390) for day, price in days.items()]
    cards = await holder.tick(to="2026-04-06T17:00") + await holder.tick(minutes=1)
    assert [each.title for each in cards] == [f"Expired: 2 AAPL 3 Apr 300/315 call spread, {title}"]
    balance = (await holder.say("/balance")).data
    assert (balance["cash"], balance["realised"], await holder.held()) == (98_800 + cash, cash - 1200, {})
    assert "Settled at expiry" in text(await holder.say("/history"))


async def test_with_no_close_an_expiry_is_not_settled_at_a_guess(holder):
    await holder.tick(to="2026-04-06T17:00")
    assert await holder.held() == {SPREAD: 2}


async def test_a_name_finds_the_option_and_asks_when_there_are_several(holder):
    await holder.do("/buy 1 AAPL 290 put")
    question = await holder.say("close my apple")
    (card,) = await holder.press("AAPL 3 Apr 300/315", question)
    assert [each["side"] for each in card.data["legs"]] == ["sell", "buy"]
    await holder.do("/buy 1 AAPL")
    assert (await holder.say("/close AAPL")).data["symbol"] == "AAPL"
    assert "no option on KO" in text(await holder.say("/close KO spread"))
    await holder.do("/close all")
    assert await holder.held() == {}


async def test_routing_applies_to_the_scanner_and_falls_back_on_shares_with_the_reason(world):
    stock_market(world)

    async def idea(symbol):
        card = (await world.send(text=f"/memo {symbol}"))[-1]
        await world.press("Reject", card)
        return card

    assert (await idea("KO")).data["symbol"] == "KO"
    await world.rule("routing option")
    await world.press("Approve", (await world.send(text="/memo NVDA"))[-1])
    assert list(await world.held()) == ["NVDA-3APR26-200/210C"]
    assert {"symbol": "NVDA", "standing": "held"}.items() <= (await world.study("/scan NVDA")).data["ideas"][0].items()
    await world.rule("no options")
    card = await idea("KO")
    assert (card.data["symbol"], "Shares, in place of a spread. All options would be" in text(card)) == ("KO", True)


@pytest.mark.parametrize(("calming", "symbol"), [(False, "KO"), (True, "KO-3APR26-100/105C")])
async def test_auto_routing_takes_a_spread_only_for_the_strongest(world, calming, symbol):
    stock_market(world)
    for series in world.market.series.values() if calming else ():
        series[-3:] = [replace(each, value=each.value * D("0.6")) for each in series[-3:]]
    await world.rule("routing auto")
    memo, card = await world.send(text="/memo KO")
    assert (memo.data["consensus"] >= 0.8, card.data["symbol"]) == (symbol != "KO", symbol)


def test_auto_routing_needs_both_figures():
    cases = [(0.8, 55.1), (0.8, 55), (0.79, 70), (None, 70), (0.9, None)]
    assert [calls_for_a_spread(Routing.AUTO, *each) for each in cases] == [True, False, False, False, False]


async def test_trade_this_follows_the_routing(studio):
    await studio.rule("routing option")
    await studio.study("/committee ko")
    (card,) = await studio.press("Trade this")
    assert (card.kind, card.data["symbol"]) == ("proposal", "KO-3APR26-100/105C")


async def test_the_agent_proposes_edits_and_closes_options(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    order = {"symbol": "apple", "order": "call spread 25d max 500"}
    model_server.will(
        calling(("propose_option", order)), calling(("edit_card", {"change": "strikes 305/315"})), "Here."
    )
    card = (await world.send(text="I fancy a cheap bet on apple going up"))[-1]
    assert (card.data["symbol"], await world.tickets_at_broker()) == ("AAPL-3APR26-305/315C", 0)
    assert f"${card.data['max_loss']}" in str(tool_results(model_server))
    await world.press("Approve", card)
    model_server.will(calling(("propose_close", {"symbol": "AAPL"})), "Here.")
    assert (await world.send(text="enough of that bet"))[-1].title.startswith("Sell 1 AAPL 3 Apr 305/315")


@needs_recordings
@pytest.mark.parametrize("path", sorted(MARKET.glob("options/*.csv")), ids=lambda path: path.stem)
@pytest.mark.long_except(2)
async def test_spreads_from_a_recorded_chain_use_only_listed_contracts_with_usable_quotes(path, tmp_path):
    with path.open() as file:
        rows = {row["contract"]: row for row in csv.DictReader(file)}
    symbol, made = path.stem.partition("_")[0], 0
    async with replaying(tmp_path / "desk.db", MARKET, "2026-08-22T10:00") as world:
        for words, budget in (("", 1500), ("30d max 300", 300), ("put 14d", 1500), ("7d max 100", 100)):
            card = await world.say(f"/spread {symbol} {words}")
            assert card.kind == "proposal" or words, text(card)
            if card.kind == "error":
                (card,), budget = await world.press(labels(card)[0], card), 2000
            if "legs" not in card.data:
                continue
            long, short = (rows[leg["symbol"]] for leg in card.data["legs"])
            for bid, ask in ((D(row["bid"]), D(row["ask"])) for row in (long, short)):
                assert 0 < bid <= ask <= bid + max(D("0.1"), (bid + ask) / 8)
            debit, width = D(long["ask"]) - D(short["bid"]), abs(D(long["strike"]) - D(short["strike"]))
            assert debit <= card.data["limit"] <= debit * D("1.005") + D("0.005")
            assert card.data["limit"] < width
            assert card.data["max_loss"] == card.data["quantity"] * card.data["limit"] * 100 <= budget
            assert long["expiration"] == short["expiration"] == str(Contract.from_occ(long["contract"]).expiry)
            made += 1
    assert made >= 2


async def test_a_name_finds_only_the_kind_of_option_that_it_says(holder):
    assert "no such option on AAPL" in text(await holder.say("/close AAPL puts"))
    await holder.do("/buy 1 AAPL 290 put")
    for words, symbol in {"puts": "AAPL-3APR26-290P", "calls": SPREAD, "spread": SPREAD}.items():
        assert (await holder.say(f"/close AAPL {words}")).data["symbol"] == symbol
    assert "no such option on AAPL" in text(await holder.say("/close AAPL put spread"))


@pytest.mark.parametrize("words", ["/sell 1 AAPL limit 600", "/stoploss AAPL target 320"])
async def test_an_exit_at_more_than_a_spread_can_pay_is_refused(holder, words):
    card = await holder.say(words)
    assert (card.kind, "can pay 15.00 at most" in text(card)) == ("error", True)


async def test_closing_everything_does_not_promise_a_market_order_for_an_option(holder):
    assert "options at a limit" in text(await holder.say("/close all"))


async def test_alerts_and_theses_are_on_the_underlying(holder):
    for words in (f"/alert {SPREAD} above 8", f"/thesis {SPREAD} rises. kill: below 3"):
        assert "cannot watch an option. Name AAPL," in text(await holder.say(words))
    assert (await holder.count("tripwires"), "AAPL thesis" in labels(await holder.say("/brief weekly"))) == (0, True)


async def test_an_option_is_closed_by_the_name_that_its_cards_give_it(holder):
    await holder.do("/buy 1 AAPL 290 put")
    await holder.do("/buy 10 AAPL")
    for words, sold in {
        "/sell 1 AAPL 3 Apr 300/315 call spread": (SPREAD, 1),
        "/close apple 300/315": (SPREAD, 2),
        "/sell AAPL 290 put": ("AAPL-3APR26-290P", 1),
        "/sell 5 AAPL": ("AAPL", 5),
    }.items():
        card = await holder.say(words)
        assert (card.data["symbol"], card.data["quantity"]) == sold


async def test_a_coin_has_no_options_and_no_shares_to_offer_instead(world):
    card = await world.say("/spread BTC")
    assert (card.kind, labels(card)) == ("error", [])


async def test_research_on_an_option_is_on_its_underlying(holder):
    assert (await holder.study(f"/analyze {SPREAD}")).title.startswith("AAPL: ")


async def test_the_agent_reads_an_options_price_as_it_is_quoted(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    worth(world, "5.90")
    model_server.will(calling(("quote", {"symbol": SPREAD})), "Here.")
    await world.send(text="what would that bet of mine cost by now")
    assert "'price': '5.90'" in str(tool_results(model_server))
