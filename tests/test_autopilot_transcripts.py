"""The autopilot on Telegram, Discord and the terminal."""

from tests.piloting import buy, wait
from tests.standins.models import calling
from tests.test_transcripts import me, world  # noqa: F401


async def test_from_a_first_run_to_a_mandate_and_off(me, world, model_server):  # noqa: F811
    await me.say("/watch ko nvda")
    await me.say("/autopilot")
    state = await me.sees("Autopilot is off")
    assert state.buttons == ["Run now", "Schedule", "Mandate"]
    model_server.will(calling(buy("nvda")), "NVDA is at 200.00, and *steady*.")
    await me.press(state, "Run now")
    await me.sees("NVDA is at 200.00, and *steady*.")
    await me.press(await me.sees("Buy 23 NVDA?"), "Approve")
    await me.sees("Bought 23 NVDA")

    await me.say("turn on the autopilot")
    await me.press(await me.sees("When should the autopilot run?"), "Weekdays 10:00")
    assert "Tue 10 Mar 2026, 10:00 ET" in (await me.sees("Autopilot is on: weekdays at 10:00")).text
    await me.say("let the autopilot trade 5%, 2 a day, until friday")
    await me.press(await me.sees("Largest size: 5% of the book, now $5,000.00"), "Confirm")
    await me.sees_in_place("up to 5% of the book each, 2 a day, through Fri 13 Mar 2026")

    model_server.will(calling(buy("ko")), "One idea.", calling(wait("Both are held already.")), "Waiting.")
    await world.tick(to="2026-03-10T10:00")
    await me.sees("Approved by your mandate: Buy 47 KO")
    await me.sees("Bought 47 KO")
    await world.tick(days=1)
    assert "Both are held already." in (await me.sees("Autopilot decided to wait")).text

    await me.say("stop the autopilot")
    await me.sees("No schedule or mandate is left")
    assert await world.held() == {"KO": 47, "NVDA": 23}
