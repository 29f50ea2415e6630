"""Perpetuals on paper. The test market's BTC-PERP is at 50,000 and its ETH-PERP at 2,000."""

import csv
from datetime import UTC, datetime, timedelta

import pytest

from core.market import Funding
from tests.replays import replaying
from tests.shared import MARKET, needs_recordings
from tests.standins.models import calling
from tests.test_options import rules_broken
from tests.world import MONDAY, D, kinds, labels, text


async def figures(world):
    data = (await world.say("/balance")).data
    return data["cash"], data["equity"], data["realised"]


async def position(world):
    (found,) = (await world.say("/positions")).data["positions"]
    return found


@pytest.fixture
async def long(world):
    """0.5 BTC at 50,000 and 5x: a margin of 5,000, liquidated at 40,250."""
    await world.do("/buy 0.5 BTC-PERP 5x stop 48000 target 56000")
    return world


async def test_sizing_by_risk_and_the_card(world):
    card = await world.say("/buy BTC-PERP risk 1% stop 48250 3x")
    # 1,000 over the 2,000 from the worst price of 50,250 to the stop.
    shown = [card.data[name] for name in ("side", "quantity", "max_loss", "leverage", "margin", "liquidation")]
    assert shown == ["buy", D("0.5"), 1000, 3, 8375, D("33751.25")]
    assert "Funding: 0.01% every 8 hours; you pay about $7.50 a day" in text(card)


async def test_sizing_by_margin_and_a_short_needs_no_switch(open_world):
    world = await open_world(paper_initial_balance=10_000)
    await world.rule("leverage 10x")
    card = await world.say("/short ETH-PERP margin 5% 10x stop 4% limit 2000")
    assert [card.data[name] for name in ("side", "quantity", "stop", "liquidation")] == ["short", D("2.5"), 2080, 2190]
    assert "you get about $1.50 a day" in text(card)
    await world.press("Approve")
    await world.trade("ETH-PERP", 1900)
    assert await figures(world) == (9500, 10_250, 0)
    (fill,) = await world.do("/close eth")
    assert fill.data["realised"] == D("247.62")
    assert await figures(world) == (D("10247.62"), D("10247.62"), D("247.62"))


async def test_adding_closing_a_part_and_moving_the_stop(long):
    assert await long.open_orders() == [
        ("BTC-PERP", "sell", "limit", D("0.5"), 56000),
        ("BTC-PERP", "sell", "stop", D("0.5"), 48000),
    ]
    await long.trade("BTC-PERP", 53000)
    card = await long.say("/buy 0.25 BTC-PERP stop 48000 target 56000")
    assert (card.data["leverage"], "with what you hold" in text(card)) == (5, True)
    await long.press("Approve")
    held = await position(long)
    assert [held[name] for name in ("average_cost", "margin", "liquidation")] == [51000, 7650, 41055]
    await long.do("/stoploss BTC-PERP breakeven")
    await long.do("/sell 0.5 BTC-PERP at 53000")
    assert (await position(long))["margin"] == 2550
    assert [each[3:] for each in await long.open_orders()] == [(D("0.25"), 56000), (D("0.25"), 51000)]
    assert await figures(long) == (98_450, 101_500, 1000)
    assert "a sale cannot be larger" in text(await long.say("/sell 1 BTC-PERP"))
    assert "/sell BTC-PERP closes that" in text(await long.say("/short 1 BTC-PERP"))


async def test_the_guard_limits_leverage_and_counts_margin(long):
    blocked = await long.say("/buy 1 ETH-PERP 10x")
    assert [list(each.values()) for each in blocked.data["violations"]] == [["leverage", 5, 10]]
    assert (await long.press("5x instead"))[0].data["leverage"] == 5
    blocked = await long.say("/buy 1 BTC-PERP")
    # 5,000 of the symbol's 10,000 is left, at 10,050 of margin a coin.
    assert (rules_broken(blocked), blocked.data["largest_quantity"]) == (["symbol"], D("0.49751"))
    await long.do("/buy 5 ETH-PERP 5x limit 1000")
    await long.rule("perpetuals 8%")
    assert rules_broken(await long.say("/buy ETH-PERP margin 2.1%")) == ["margin"]
    assert (await long.say("/buy ETH-PERP margin 1.9%")).data["leverage"] == 5
    await long.rule("ban btc")
    assert rules_broken(await long.say("/buy 0.01 BTC-PERP")) == ["banned"]


@pytest.mark.parametrize(
    ("words", "cause", "works"),
    [
        (
            "/buy BTC-PERP 5x stop 25%",
            "is beyond the liquidation price of 40,451.25",
            [{"leverage": 3}, {"stop": 42411}],
        ),
        (
            "/short ETH-PERP 5x stop 2350",
            "is too near the liquidation price",
            [{"leverage": 4}, {"stop": D("2300.44")}],
        ),
        ("/buy BTC-PERP 25x", "is beyond the liquidation price", [{"leverage": 5}]),
        ("/buy BTC-PERP 200x", "from 1x to 50x", [{"leverage": 5}]),
        ("/buy BTC-PERP 2x no stop", "needs a stop", [{"stop": 48000}]),
        ("/buy $0.30 BTC-PERP 2x", "too small", [{"quantity": D("0.00002"), "leverage": 2}]),
        ("/buy $2k bitcoin 3x", "only for perpetuals", [{"symbol": "BTC-PERP", "leverage": 3}]),
        ("/short $2k bitcoin", "cannot sell BTC-USD short", [{"symbol": "BTC-PERP", "side": "short"}]),
        ("/buy 10 KO 3x", "only for perpetuals", []),
    ],
)
async def test_a_refusal_comes_before_any_card_with_the_nearest_that_works(world, words, cause, works):
    refusal = await world.say(words)
    assert (refusal.kind, cause in text(refusal), await world.count("proposals")) == ("error", True, 0), text(refusal)
    for label, wanted in zip(labels(refusal), works, strict=True):
        (card,) = await world.press(label, refusal)
        assert (card.kind, {name: card.data[name] for name in wanted}) == ("proposal", wanted)


async def test_no_stop_of_a_position_may_end_up_near_its_liquidation(long):
    refusal = await long.say("/stoploss BTC-PERP 40000")
    assert ("beyond the liquidation price of 40,250.00" in text(refusal), labels(refusal)) == (
        True,
        ["Move the stop to 42,200.00"],
    )
    assert "liquidated at 40,250.00" in text(await long.say("/stoploss BTC-PERP none"))
    assert "at 5x, and what is added to it must be too" in text(await long.say("/buy 0.1 BTC-PERP 2x"))
    await long.trade("BTC-PERP", 55000)
    card = await long.say("/buy 0.4 BTC-PERP")
    await long.do("/stoploss BTC-PERP 42500")
    assert "With this added, the stop of 42,500.00 is too near" in text((await long.press("Approve", card))[0])
    assert await long.held() == {"BTC-PERP": D("0.5")}


async def test_an_edit_changes_the_leverage_and_keeps_the_way_of_sizing(world):
    first = await world.say("/buy BTC-PERP margin 1000 2x")
    card = await world.say("make it 4x")
    assert (card.data["leverage"], round(card.data["quantity"] / first.data["quantity"], 2)) == (4, 2)
    await world.press("Edit")
    (card,) = await world.press("1x")
    assert (card.data["leverage"], round(card.data["margin"])) == (1, 1000)


async def test_a_fall_through_the_stop_is_a_stop_out_and_a_jump_past_liquidation_takes_the_margin(long):
    (stopped,) = await long.trade("BTC-PERP", 49000, low=39000)
    assert (stopped.title, stopped.data["realised"]) == ("Stop hit: sold 0.5 BTC-PERP at 47,976.00", -1012)
    await long.do("/short 5 ETH-PERP 5x")
    await long.rule("pause 1h")
    (lost,) = await long.trade("ETH-PERP", 3000)
    assert (lost.title, lost.data["realised"]) == ("Liquidated: covered 5 ETH-PERP at 2,390.00", -2000)
    await long.restart()
    assert (await long.tick(minutes=16), await long.open_orders(), await long.held()) == ([], [], {})
    assert await figures(long) == (96_988, 96_988, -3012)
    assert "Your ETH-PERP stop was hit" in text(await long.say("/buy 1 KO"))


async def test_funding_is_charged_once_to_what_was_held_and_an_outage_delays_no_stop(long):
    def due(hours, rate):
        return Funding(MONDAY + timedelta(hours=hours), D(rate), D(50000))

    # The last three are under a cent each.
    long.market.fundings["BTC-PERP"] = [due(-1, "0.01"), due(1, "0.0004"), due(2, "-0.0001")]
    long.market.fundings["BTC-PERP"] += [due(hours, "0.00000016") for hours in (3, 4, 5)]
    long.market.down.add("funding")
    assert (await long.tick(minutes=90), (await figures(long))[0]) == ([], 95_000)
    long.market.down.clear()
    assert (await long.tick(minutes=1), (await figures(long))[0]) == ([], 94_990)
    await long.tick(hours=4)
    await long.restart()
    assert await figures(long) == (D("94992.49"), D("99992.49"), D("-7.51"))
    assert "Funding so far -$7.51" in text(await long.say("/positions"))
    long.market.down.add("funding")
    assert kinds(await long.trade("BTC-PERP", 47000)) == ["fill"]


async def test_unwatching_a_pair_that_is_held_offers_to_close_it(long):
    await long.say("/watch btc-perp, eth-perp")
    card = await long.say("/unwatch btc-perp, eth-perp")
    assert (labels(card), await long.held()) == (["Close BTC-PERP", "Watchlist"], {"BTC-PERP": D("0.5")})
    assert (await long.press("Close BTC-PERP"))[0].title == "Sell 0.5 BTC-PERP?"


async def test_the_agent_proposes_opening_and_closing_a_short(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    order = {"symbol": "ETH-PERP", "short": True, "size": "margin 5%", "leverage": 3, "stop": "4%"}
    model_server.will(calling(("propose_trade", order)), "Here.")
    card = (await world.send(text="I think ether falls from here"))[-1]
    assert (card.data["side"], card.data["leverage"], round(card.data["margin"])) == ("short", 3, 5000)
    await world.press("Approve", card)
    model_server.will(calling(("propose_close", {"symbol": "ETH-PERP", "size": "half"})), "Here.")
    assert (await world.send(text="take some of that off"))[-1].data["side"] == "cover"


def recorded(name):
    with (MARKET / "crypto" / name).open() as file:
        return [
            {k: datetime.fromisoformat(v) if k == "time" else D(v) for k, v in row.items()}
            for row in csv.DictReader(file)
        ]


@pytest.mark.long
@needs_recordings
@pytest.mark.parametrize("watching", [True, False], ids=["running", "down"])
@pytest.mark.parametrize("has_stop", [True, False], ids=["stop", "liquidation"])
async def test_the_recorded_sell_off_ends_a_long_where_arithmetic_says(has_stop, watching, tmp_path):
    opened, minutes = datetime(2022, 1, 20, 18, 1, tzinfo=UTC), recorded("BTC-PERP_1m_2022-01.csv")
    # The 18:00 bar closed at 43,055. One coin at 5x ties up 8,611, and is liquidated 19.5% down.
    entry, margin, stop, liquidation = 43055, 8611, 40000, D("34659.28")
    last = next(row for row in minutes if row["time"] >= opened and row["low"] <= (stop if has_stop else liquidation))
    prices = {row["time"]: row["open"] for row in minutes}
    payments = [row for row in recorded("BTCUSDT_binance_funding_8h.csv") if opened < row["time"] <= last["time"]]
    funding = sum(row["funding_rate"] * prices[row["time"]] for row in payments)
    price = min(stop, last["open"]) * D("0.9995") if has_stop else liquidation
    loss = entry - price if has_stop else margin

    async with replaying(tmp_path / "desk.db", MARKET, "2022-01-20T13:01") as world:
        assert (await world.do(f"/buy 1 BTC-PERP 5x stop {stop}"))[0].data["price"] == entry
        if not has_stop:
            await world.do("/stoploss BTC-PERP none")
        if watching:
            await world.advance(minutes=(last["time"] - opened) // timedelta(minutes=1))
            assert await world.held() == {"BTC-PERP": 1}
            await world.advance(minutes=1)
        else:
            await world.tick(days=4)
        (closed, _), (cash, equity, _) = (await world.say("/history")).data["trades"], await figures(world)
    assert (closed["price"], closed["realised"], closed["at"].replace(second=0)) == (price, -loss, last["time"])
    assert cash == equity == pytest.approx(100_000 - loss - funding, abs=D("0.01"))


async def test_a_shorts_margin_is_reckoned_at_the_quote_where_it_will_fill(world):
    card = await world.say("/short ETH-PERP margin 1000 4x stop 4%")
    assert (card.data["quantity"], card.data["limit"], card.data["margin"]) == (2, 1990, 1000)
    await world.press("Approve")
    assert (await position(world))["margin"] == 1000


async def test_the_gain_is_a_share_of_the_margin_beside_it(long):
    await long.trade("BTC-PERP", 51000)
    assert "P&L +$500.00 (+10.00% on margin)" in text(await long.say("/positions"))
