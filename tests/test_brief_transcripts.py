"""Briefs on Telegram, Discord and the terminal, with no model."""

from datetime import date

import pytest

from core.market import Headline
from tests.test_transcripts import me  # noqa: F401
from tests.world import at


@pytest.fixture
async def world(open_world):
    return await open_world(screen=False)


async def buy(me, words):  # noqa: F811
    await me.say(f"buy {words}")
    await me.press(await me.sees("Buy 10"), "Approve")
    await me.sees("Bought 10")


async def test_a_schedule_a_morning_and_a_bad_day(me, world):  # noqa: F811
    await buy(me, "10 ko no stop")
    await buy(me, "10 nvda stop 170")
    await me.say("brief me 8:30 weekdays, dont ping after 10pm unless its a stop")
    confirmed = (await me.sees("Brief set: weekdays at 08:30")).text
    for fact in (
        "America/New_York",
        "Next: Tue 10 Mar 2026, 08:30 ET",
        "holidays are skipped",
        "Quiet from 22:00 to 07:00 (I assumed the end)",
        "still sound: stops that fill; problems and security",
    ):
        assert fact in confirmed

    await world.tick(to="2026-03-10T08:30")
    assert "has not opened yet" in (await me.sees("Brief: KO has no stop")).text

    world.market.earnings_days["NVDA"] = date(2026, 3, 12)
    world.market.headlines["NVDA"] = [Headline("Curbs *widen* on _chips_", "Wire", at("2026-03-10T07:05"))]
    await world.tick(to="2026-03-10T09:40")
    for symbol, price in (("SPY", 495), ("KO", 99.5), ("NVDA", 190)):
        await world.trade(symbol, price)
    await me.say("gm anything i need to know")
    brief = await me.sees("Brief: NVDA -5.00% today; NVDA reports in 2 days; 1 more")
    assert brief.buttons == ["NVDA news", "NVDA earnings", "Fix KO"]
    await me.press(brief, "Fix KO")
    await me.sees("Protect KO?")

    await me.say("why am i down today")
    why = (await me.sees("You are down $105.00")).text
    assert "SPY moved -1.00%, which accounts for -$30.00. The rest is -$75.00." in why
    assert "NVDA   -100.00  -20.00  -80.00" in why
    assert "10 Mar 07:05 ET, Wire: Curbs *widen* on _chips_" in why
    assert "No cause is known" in why

    await me.say("brief me at 5")
    await me.press(await me.sees("5 in the morning"), "17:00")
    await me.sees("Brief set: weekdays at 17:00")
    await me.say("stop the briefs")
    await me.sees("Brief is off")
