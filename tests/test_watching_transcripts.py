"""Theses and alerts on Telegram, Discord and the terminal, with no model."""

from datetime import date

import pytest

from core.market import Figure
from tests.test_transcripts import me  # noqa: F401
from tests.test_watching import set_closes
from tests.world import D


@pytest.fixture
async def world(open_world):
    return await open_world(screen=False)


async def test_from_a_thesis_in_free_words_to_its_alert_and_a_snooze(me, world):  # noqa: F811
    set_closes(world, "NVDA", [190] * 59 + [200])
    world.market.figures["NVDA"] = [Figure("Gross margin", D("0.74"), "fraction", date(2026, 3, 1))]
    await me.say("buy 25 nvda stop 150")
    await me.press(await me.sees("Buy 25 NVDA?"), "Approve")
    assert "Write a thesis" in (await me.sees("Bought 25 NVDA")).buttons
    await me.say("im in for datacenter. out if gross margin <70 or 2 closes under the 50d or jensen leaves")
    card = await me.sees("Save your NVDA thesis?")
    for expected in ("Gross margin below 70%", "gross margin 74%", "190.20 (0 of 2)", "“jensen leaves” (judgement)"):
        assert expected in card.text
    assert "Tied to your 25 NVDA at 200.00" in card.text
    await me.press(card, "Confirm")
    await me.sees_in_place("NVDA thesis saved")

    world.market.prices["NVDA"] = 184
    for day, closes in (("09", [185]), ("10", [185, 184])):
        set_closes(world, "NVDA", [190] * 59 + [200, *closes], last=f"2026-03-{day}")
        await world.tick(to=f"2026-03-{day}T16:20")
    alert = await me.sees("NVDA: a kill criterion is met")
    assert "Closed at 184.00 on Tue 10 Mar" in alert.text
    assert "(2 of 2)" in alert.text
    assert "“datacenter”" in alert.text
    assert (alert.buttons[:5], alert.has_image) == (["Sell", "Trim", "Snooze", "Debate", "Dismiss"], True)
    stops = await world.open_orders()
    await me.say("ugh snooze til monday")
    await me.sees("Snoozed until Mon 16 Mar 2026, 09:00 ET")
    assert (await world.audit_kinds())[-1] == "alert_snoozed"
    assert await world.open_orders() == stops == [("NVDA", "sell", "stop", 25, 150)]


async def test_a_dip_is_a_resting_order_or_an_alert_with_a_card(me, world):  # noqa: F811
    world.market.prices["MSFT"] = 420
    await me.say("if msft dips to 400 get me 5")
    choice = await me.sees("Rest an order now, or get an alert then?")
    await me.press(choice, "Limit order at 400.00")
    assert "400.00" in (await me.sees("Buy 5 MSFT?")).text
    await me.press(choice, "Alert with a card")
    await me.sees("then a card to buy 5 MSFT")
    await world.trade("MSFT", 399)
    await me.sees("MSFT: Price at or below 400.00")
    await me.press(await me.sees("From your alert"), "Approve")
    await me.sees("Bought 5 MSFT at 399.00")
