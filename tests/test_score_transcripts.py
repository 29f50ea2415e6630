"""Keeping score on Telegram, Discord and the terminal, with no model."""

from tests.test_brief_transcripts import buy, me, world  # noqa: F401
from tests.test_performance import closes
from tests.world import MONDAY, bar


async def test_would_i_be_up_if_i_took_the_ones_i_rejected(me, world):  # noqa: F811
    await buy(me, "10 ko")
    for words, title in (("5 nvda", "Buy 5 "), ("6 amd", "Buy 6 "), ("7 tsla", "Buy 7 ")):
        await me.say(f"buy {words}")
        await me.press(await me.sees(title), "Reject")
        await me.sees_in_place("Rejected")
    await me.say("buy 8 msft")
    await me.sees("Buy 8 ")
    await me.say("buy 100 aapl")
    await me.sees("Blocked")
    await world.tick(minutes=20)
    world.market.tape["SPY"] = [bar(MONDAY, 500, 505, 500, 505, minutes=30)]
    for symbol, price in {"KO": 110, "NVDA": 220, "AMD": 150, "TSLA": 275, "MSFT": 440, "AAPL": 280}.items():
        world.market.trade(symbol, price)
    await world.tick(minutes=10)

    await me.say("would i be up if i took the ones i rejected")
    answer = await me.sees("Up: the 3 ideas you rejected would have made +$214.55, SPY +$37.10")
    for fact in (
        "Approved: +$100.00, SPY +$10.00",
        "Expired: +$320.00, SPY +$32.00",
        "Blocked: -$2,014.00, SPY +$300.00",
        "6 trades prove nothing",
    ):
        assert fact in answer.text
    await me.press(answer, "Each one")
    await me.sees_in_place("Target at 220.00")


async def test_how_am_i_doing(me, world):  # noqa: F811
    await buy(me, "10 ko no stop")
    closes(world, "KO", 100, 101)
    closes(world, "SPY", 500, 505)
    world.market.prices |= {"KO": 103, "SPY": 510}
    await world.tick(to="2026-03-10T10:00")

    await me.say("how am i doing")
    summary = await me.sees("+$30.00 (+0.03%), SPY +2.00%")
    assert summary.has_image
    await me.press(summary, "By day")
    await me.sees_in_place("+0.99%")
