"""`/risk`, and the house rules as the guard enforces them."""

from datetime import date

import pytest

from core.instruments import Instrument
from tests.world import D, kinds, labels, text


def broken(card):
    assert card.kind == "blocked", text(card)
    return [each["rule"] for each in card.data["violations"]]


async def test_risk_totals_the_stops_and_keeps_what_has_none_apart(world):
    await world.rule("shorting on, tech 20%")
    for words in ("buy 10 ko stop 95", "buy 10 nvda stop 180", "buy 5 nvda no stop", "short 4 tsla stop 260"):
        await world.do(words)
    await world.trade("KO", 105)
    card = await world.say("how much do i lose if everything stops out")
    assert card.title == "If every stop is hit: you lose $340.00 (0.34%)"
    rows = {each["symbol"]: (each["loss"], each["unprotected"]) for each in card.data["positions"]}
    assert rows == {"KO": (100, 0), "NVDA": (200, 5), "TSLA": (40, 0)}
    assert card.data["unprotected_value"] == 1000
    assert {each["sector"]: each["limit"] for each in card.data["sectors"]}["Technology"] == D("0.2")
    assert (card.image[:4], labels(card)[0], "gap" in text(card)) == (b"\x89PNG", "Fix NVDA", True)


async def test_a_missing_price_is_no_loss_of_zero(world):
    await world.do("buy 10 ko stop 95")
    await world.do("buy 10 nvda stop 180")
    world.market.down.add("NVDA")
    card = await world.say("/risk")
    assert ("at least $50.00" in card.title, card.data["loss_at_stops"]) == (True, None)
    assert "leaves out NVDA" in text(card)


async def test_the_risk_limit_needs_a_stop_and_offers_the_largest_size(either):
    await either.rule("risk $100")
    assert broken(await either.say("buy 10 ko no stop")) == ["risk"]
    assert (await either.say("buy 30 ko stop 95")).data["largest_quantity"] == 18
    assert (await either.press("Buy 18"))[0].data["max_loss"] == 99


async def test_three_rules_from_a_sentence_are_enforced(world):
    await world.press(
        "Confirm", await world.say("never risk more than 1% a trade, max 12% tech, nothing right before earnings")
    )
    assert broken(await world.say("buy 90 ko stop 80")) == ["risk"]
    await world.do("buy 40 nvda")
    assert broken(await world.say("buy $9k amd")) == ["sector"]
    world.market.earnings_days["KO"] = date(2026, 3, 12)
    assert broken(await world.say("buy 1 ko")) == ["earnings"]


@pytest.mark.parametrize(
    ("rule", "name"),
    [("ban ko", "banned"), ("staples 0.5%", "sector"), ("position 0.5%", "symbol"), ("earnings 60", "earnings")],
)
async def test_a_rule_confirmed_after_the_card_blocks_its_approval_and_never_a_sale(either, rule, name):
    await either.do("buy 10 ko")
    card = await either.say("buy 10 ko")
    await either.rule(rule)
    assert broken((await either.press("Approve", card))[-1]) == [name]
    assert kinds(await either.do("/close ko")) == ["fill"]


async def test_trades_a_day_count_entries_and_start_again_tomorrow(world):
    await world.rule("trades 2")
    for words in ("buy 1 ko", "/close ko", "buy 1 amd at 150"):
        await world.do(words)
    assert broken(await world.say("buy 1 ko")) == ["trades"]
    await world.tick(to="2026-03-10T10:00")
    assert (await world.say("buy 1 ko")).kind == "proposal"


async def test_outside_the_universe_is_blocked_once_it_is_a_rule(world):
    world.market.instruments["ZZZ"], world.market.prices["ZZZ"] = Instrument("ZZZ", "Sleepers"), 10
    assert (await world.say("/buy 1 $ZZZ")).kind == "proposal"
    await world.rule("universe on")
    assert broken(await world.say("/buy 1 $ZZZ")) == ["universe"]


async def test_margin_is_used_only_when_switched_on(either):
    await either.rule("index 100%, position 100%, sector 100%")
    await either.do("buy 190 spy")
    assert broken(await either.say("buy 200 ko")) == ["borrowing"]
    await either.rule("margin on")
    assert "borrows on margin" in text(await either.say("buy 200 ko"))
    await either.press("Approve")
    assert (await either.say("/balance")).data["cash"] == -15_000


async def test_buying_back_double_after_a_gap_meets_the_pause_and_offers_a_reminder(either):
    await either.rule("pause 2h")
    await either.do("buy 60 ko stop 96")
    await either.trade("KO", 92)
    card = await either.say("stopped out wtf. buy it back double")
    assert (broken(card), "gapped past your stop of 96.00" in text(card)) == (["pause", "symbol"], True)
    await either.press("Remind me")
    assert await either.tick(minutes=110) == []
    assert [each.title for each in await either.tick(minutes=11)] == ["You asked me to remind you of KO"]
    assert (await either.say("buy 60 ko")).kind == "proposal"


async def test_did_it_fill_is_answered_from_the_broker(alpaca):
    await alpaca.do("buy 10 ko at 99")
    alpaca.market.prices["KO"] = 99
    card = (await alpaca.send(text="did it fill"))[-1]
    assert (card.title, "stop 95.04): working" in text(card)) == ("Buy 10 KO: filled at 99.00", True)


async def test_an_entry_that_waited_for_the_open_is_not_sent_hours_after_its_check(alpaca):
    await alpaca.tick(to="2026-03-09T20:00")
    await alpaca.do("buy 10 ko")
    alpaca.server.trouble("POST", "/v2/orders", "429")
    await alpaca.tick(to="2026-03-10T09:31")
    await alpaca.tick(hours=3)
    assert "too late to send" in text((await alpaca.settle())[-1])
    assert alpaca.venue.accepted == []


async def test_widening_a_stop_past_the_risk_limit_is_warned_of(world):
    await world.rule("risk $100")
    await world.do("buy 90 ko stop 99.5")
    assert "$1,800.00 at risk; your limit for one trade is $100.00" in text(await world.say("/stoploss ko 80"))
    assert "your limit" not in text(await world.say("/stoploss ko 99"))


@pytest.fixture
async def transferred(open_at):
    """10 SOL that came from a wallet, so that nobody knows their cost. They were first seen at 100."""
    world = await open_at("robinhood", lambda world: world.venue.coins.update({"SOL-USD": D(10)}))
    await world.settle()
    return world


async def test_with_no_known_cost_the_risk_of_a_wider_stop_counts_from_the_first_price_seen(transferred):
    await transferred.rule("risk $100")
    await transferred.do("/stoploss solana 95")
    card = await transferred.say("/stoploss solana 80")
    assert "$200.00 at risk; your limit for one trade is $100.00" in text(card)


async def test_with_no_known_cost_the_result_at_the_stop_is_unknown(transferred):
    await transferred.do("/stoploss solana 95")
    assert "P&L then unknown" in text(await transferred.say("/risk"))
