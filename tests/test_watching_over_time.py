"""Criteria from one session to the next: deadlines, downtime, splits, holidays and clock changes."""

from datetime import date

import pytest

from core.market import CorporateAction, Figure, Observation, Series
from tests.test_watching import KILL, held, set_closes, write  # noqa: F401
from tests.world import D, at, kinds, labels, text

pytestmark = pytest.mark.usefixtures("held")


async def close_at(world, day, *closes):
    """The closes from 9 March on, through that day of the month."""
    set_closes(world, "KO", [100] * 60 + list(closes), last=f"2026-03-{day:02}")
    world.market.prices["KO"] = closes[-1]
    return await world.tick(to=f"2026-03-{day:02}T16:20")


def set_vix(world, *values):
    days = [date(2026, 3, day) for day in (6, 9, 10, 11, 12)]
    world.market.series[Series.VIX] = [Observation(d, D(v), "test") for d, v in zip(days, values, strict=False)]


async def down_until(world, moment):
    await world.stop()
    world.clock.move_to(at(moment))
    return await world.start()


@pytest.mark.parametrize("words", ["drops 3% in a day", "drops 3% in a day or below 98", "moves 3% today"])
async def test_a_days_move_is_told_once_in_each_session(world, words):
    await world.say(f"/alert KO {words}")
    assert kinds([*await world.trade("KO", 96), *await world.trade("KO", 95)]) == ["alert"]
    assert await world.tick(to="2026-03-10T09:00") == []
    world.market.previous_closes["KO"], world.market.prices["KO"] = 95, 91
    assert kinds(await down_until(world, "2026-03-10T09:31")) == ["alert"]
    assert await world.trade("KO", 90) == []


async def test_a_days_move_is_not_told_again_over_a_holiday_or_a_clock_change(world):
    await world.tick(to="2026-10-30T15:00")
    await world.say("/alert KO drops 3% in a day")
    assert kinds(await world.trade("KO", 96)) == ["alert"]
    assert [c for t in ("10-31T12:00", "11-01T12:00", "11-02T08:45") for c in await world.tick(to=f"2026-{t}")] == []
    assert kinds(await world.tick(to="2026-11-25T15:00")) == ["alert"]
    assert [*await world.tick(to="2026-11-26T11:00"), *await world.tick(to="2026-11-27T09:00")] == []


async def test_a_level_reached_by_its_deadline_is_settled_for_good(world):
    await write(world, KILL + "not above 105 by march 10")
    await world.say("/alert KO not above 105 by march 10")
    await world.trade("KO", 106)
    await world.restart()
    assert [*await close_at(world, 10, 100, 100), *await close_at(world, 11, 100, 100, 99)] == []
    assert "reached on Mon 9 Mar" in text(await world.say("/theses KO"))
    assert "settled" in text(await world.say("/alerts"))


async def test_a_missed_deadline_fires_at_that_days_close_and_never_again(world):
    await write(world, KILL + "not above 105 by march 10")
    assert [*await close_at(world, 9, 100), *await world.tick(to="2026-03-10T15:00")] == []
    assert kinds(await close_at(world, 10, 100, 101)) == ["alert"]
    assert [*await close_at(world, 11, 100, 101, 115), *await close_at(world, 12, 100, 101, 115, 100)] == []


@pytest.mark.parametrize(
    ("words", "closes", "told"),
    [
        ("not above 105 by march 11", [100, 106, 100, 100], []),
        ("not above 105 by march 11", [100, 100, 100, 106], ["alert"]),
        ("not above 105 on march 11", [100, 106, 100, 106], ["alert"]),
        ("still below 105 on march 11", [100, 100, 106, 100], []),
    ],
)
async def test_a_deadline_that_passes_while_down_is_judged_from_the_bars(world, words, closes, told):
    await write(world, KILL + words)
    set_closes(world, "KO", [100] * 60 + closes, last="2026-03-12")
    world.market.prices["KO"] = closes[-1]
    assert kinds(await down_until(world, "2026-03-13T08:30")) == told


async def test_a_deadline_with_no_bars_to_judge_it_by_cannot_be_checked(world):
    await write(world, KILL + "not above 105 by march 10")
    assert await down_until(world, "2026-03-12T10:00") == []
    assert "cannot be checked" in (await world.say("/theses KO")).title


async def test_a_figure_has_a_deadline_too(world):
    world.market.figures["KO"] = [Figure("Gross margin", D("0.6"), "fraction", date(2026, 3, 1))]
    await write(world, KILL + "not gross margin above 55% by march 10; not gross margin above 65% by march 10")
    await world.tick()
    world.market.figures["KO"] = [Figure("Gross margin", D("0.5"), "fraction", date(2026, 3, 10))]
    (alert,) = await world.tick(to="2026-03-11T08:00")
    assert "65%" in text(alert)


@pytest.mark.parametrize(("values", "told"), [((19, 25, 25, 19), ["alert"]), ((25, 25, 19, 25), [])])
async def test_vix_is_held_to_a_deadline_by_its_closes_in_between(world, values, told):
    set_vix(world, 25)
    await write(world, KILL + "vix not below 20 by march 10")
    set_vix(world, *values)
    assert kinds(await down_until(world, "2026-03-12T08:30")) == told


async def test_a_weeks_move_is_told_once_in_each_week(world):
    await world.say("/alert KO down 3% this week")
    assert kinds([*await close_at(world, 9, 96), *await close_at(world, 13, 96, 95, 94, 93, 92)]) == ["alert"]
    world.market.prices["KO"] = 88
    assert "below last week's close, 92.00" in text(*await world.tick(to="2026-03-16T09:31"))


async def test_a_close_from_before_the_entry_is_no_loss_from_it(world):
    set_closes(world, "AMD", [140] * 60)
    await world.do("/buy 10 AMD no stop")
    await write(world, "/thesis AMD chips. kill: closes 10% below entry")
    assert await world.tick(minutes=1) == []
    set_closes(world, "AMD", [140] * 61, last="2026-03-09")
    assert "Mon 9 Mar" in text(*await world.tick(to="2026-03-09T16:20"))


async def test_a_split_rescales_a_deadline_and_settles_nothing(world):
    await write(world, KILL + "not above 105 by march 11; down 10% this week; down 2 days in a row")
    await close_at(world, 9, 100)
    world.market.corporate["KO"] = [CorporateAction("split", at("2026-03-10T09:30"), D(2))]
    world.market.prices["KO"] = 51
    assert "alert" not in kinds([*await world.tick(to="2026-03-10T09:31"), *await close_at(world, 10, 100, 51)])
    (alert,) = await close_at(world, 11, 100, 51, 51)
    assert "price above 52.50" in text(alert)


@pytest.mark.parametrize("words", ["10% off its high", "closes 10% off its high"])
async def test_a_high_seen_on_the_first_day_counts_from_then_on(world, words):
    await write(world, KILL + words)
    assert [*await world.trade("KO", 120), *await world.trade("KO", 110)] == []
    await world.restart()
    (alert,) = [*await world.trade("KO", 107), *await close_at(world, 9, 107)]
    assert "120.00" in text(alert)


@pytest.mark.parametrize(
    "words", ["vix closes above 30", "vix > 30", "vix > 30 and closes below 95", "below 95 and vix > 30"]
)
async def test_closes_of_vix_missed_while_down_give_one_alert(world, words):
    set_vix(world, 20)
    await write(world, KILL + words)
    await world.tick()
    set_vix(world, 20, 20, 35, 33, 20)
    set_closes(world, "KO", [100] * 60 + [100, 94, 93, 100], last="2026-03-12")
    (alert,) = await down_until(world, "2026-03-13T08:00")
    assert "35 as of Tue 10 Mar" in text(alert)
    assert "no longer holds" in text(alert)
    assert await world.tick(minutes=1) == []


async def test_a_close_that_comes_late_does_not_repeat_an_alert(world):
    set_vix(world, 35)
    await write(world, KILL + "below 95 and vix > 30")
    await close_at(world, 9, 100)
    await world.tick(to="2026-03-10T09:40")
    assert kinds(await world.trade("KO", 94)) == ["alert"]
    set_vix(world, 35, 35)
    assert await world.tick(minutes=5) == []


async def test_a_loss_from_entry_waits_for_the_entry_that_the_thesis_plans(world):
    await write(world, "/thesis AMD chips. kill: down 10% from entry")
    await write(world, "/thesis AMD entry: below 130")
    assert [*await world.trade("AMD", 140), *await world.tick(days=2)] == []
    assert "once you hold" in text(await world.say("/theses AMD"))
    await write(world, "/thesis AMD entry: none")
    assert kinds(await world.tick()) == ["alert"]


async def test_a_snoozed_plan_wakes_with_fresh_figures_and_offers_a_fresh_card(world):
    await world.say("/alert MSFT down 2% then buy 5")
    alert, _ = await world.trade("MSFT", 388)
    await world.press("Snooze", alert)
    world.market.prices["MSFT"] = 380
    (woken,) = [each for each in await down_until(world, "2026-03-10T09:00") if each.kind == "alert"]
    assert "Price 380.00, 5% below" in text(woken)
    assert "10 Mar 09:00" in text(woken)
    (card,) = await world.press("Make a card", woken)
    assert (card.data["quantity"], card.proposal.plan.quote.price) == (5, 380)


async def test_a_snoozed_plan_that_has_recovered_says_so(world):
    await world.say("/alert MSFT below 390 then buy 5")
    await world.press("Snooze", (await world.trade("MSFT", 388))[0])
    world.market.prices["MSFT"] = 420
    woken = (await world.tick(to="2026-03-10T09:00"))[-1]
    assert (woken.title, labels(woken)) == ("Snooze over: MSFT has recovered", ["Alerts"])


@pytest.mark.parametrize(
    ("now", "words", "until"),
    [
        ("03-09T10:00", "til 3pm", "Mon 9 Mar 2026, 15:00"),
        ("03-09T10:00", "until 3", "Mon 9 Mar 2026, 15:00"),
        ("03-09T10:00", "till 9:30am", "Tue 10 Mar 2026, 09:30"),
        ("03-09T10:00", "til friday at noon", "Fri 13 Mar 2026, 12:00"),
        ("03-09T10:00", "til 2pm tomorrow", "Tue 10 Mar 2026, 14:00"),
        ("03-09T10:00", "til the close", "Mon 9 Mar 2026, 16:00"),
        ("03-09T10:00", "for the day", "Tue 10 Mar 2026, 09:00"),
        ("03-09T10:00", "for the rest of the week", "Mon 16 Mar 2026, 09:00"),
        ("11-25T17:00", "til the close", "Fri 27 Nov 2026, 13:00"),
        ("11-25T17:00", "until the open", "Fri 27 Nov 2026, 09:30"),
        ("10-31T22:00", "til 8am", "Sun 1 Nov 2026, 08:00"),
        ("10-31T22:00", "12h", "Sun 1 Nov 2026, 09:00"),
    ],
)
async def test_a_snooze_ends_when_it_was_asked_to(world, now, words, until):
    await world.tick(to=f"2026-{now}")
    await world.say("/alert AMD below 170")
    await world.tick()
    assert (await world.say(f"snooze {words}")).title == f"Snoozed until {until} ET"
