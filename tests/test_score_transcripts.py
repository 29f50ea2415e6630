"""Keeping score on Telegram, Discord and the terminal, with no model."""

from tests.test_brief_transcripts import buy, me, world  # noqa: F401
from tests.test_performance import closes
from tests.world import MONDAY, bar


async def test_a_rejected_idea_and_a_week_against_spy(me, world):  # noqa: F811
    await buy(me, "10 ko no stop")
    await me.say("buy 5 nvda")
    await me.press(await me.sees("Buy 5"), "Reject")
    await me.sees_in_place("Rejected")
    world.market.tape["SPY"] = [bar(MONDAY, 500, 505, 500, 505, minutes=1)]
    world.market.trade("NVDA", 220)
    closes(world, "KO", 100, 101)
    closes(world, "SPY", 500, 505)
    world.market.prices |= {"KO": 103, "SPY": 510}
    await world.tick(to="2026-03-10T10:00")

    await me.say("would i be up if i took the ones i rejected")
    answer = await me.sees("Up: the 1 idea you rejected would have made +$100.00, SPY +$10.00")
    assert "1 trade proves nothing" in answer.text
    await me.press(answer, "Each one")
    await me.sees_in_place("Target at 220.00")

    await me.say("how am i doing")
    summary = await me.sees("+$30.00 (+0.03%), SPY +2.00%")
    assert summary.has_image
    await me.press(summary, "By day")
    await me.sees_in_place("+0.99%")
