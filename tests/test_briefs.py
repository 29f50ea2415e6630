"""What a brief, a weekly review and the day's explanation say."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cards.briefs import brief_card
from bot.cards.layout import PHONE_COLUMNS, runs
from core.briefs import Brief, Point, in_cents
from core.errors import Unavailable
from core.market import CorporateAction, Headline
from core.money import to_cents
from tests.standins.models import calling
from tests.world import D, at, bar, labels, text


async def next_day(world, to="2026-03-10T11:00", **prices):
    world.market.previous_closes = dict(world.market.prices)
    world.clock.move_to(at(to))
    world.market.prices |= prices
    await world.tick()


def closes(world, day, **prices):
    for symbol, price in prices.items():
        world.market.daily[symbol] = [bar(at(f"{day}T09:30"), price, price, price, price, minutes=390)]


async def test_a_quiet_book_gets_one_line(world):
    await world.do("buy 10 ko")
    await next_day(world, KO=102.9)
    assert text(await world.say("/brief")) == "Nothing needs you"


async def test_each_thing_that_matters_has_its_button(world):
    for order in ("10 ko no stop", "10 nvda", "10 aapl", "10 msft"):
        await world.do(f"buy {order}")
    world.market.earnings_days |= {"AAPL": date(2026, 3, 17), "KO": date(2026, 3, 18)}
    await next_day(world, NVDA=206, MSFT=390)
    card = await world.say("/brief")
    assert card.data["points"] == [
        "NVDA +3.00% today",
        "MSFT is 1.5% from its stop",
        "AAPL reports in 7 days",
        "KO has no stop",
    ]
    assert labels(card) == ["NVDA news", "MSFT chart", "AAPL earnings", "Fix KO", "Schedule"]
    assert "Book -$40.00 (-0.04%) · SPY +0.00%" in text(card)


async def test_a_small_move_in_a_large_holding_matters(world):
    await world.do("buy 100 spy")
    await next_day(world, SPY=494)
    assert (await world.say("/brief")).data["points"] == ["SPY -1.20% today"]


async def test_what_is_missing_is_named(world):
    await world.do("buy 10 ko")
    await world.do("buy 10 nvda")
    world.market.earnings_days["NVDA"] = None
    assert text(await world.say("/brief")) == "Nothing needs you, as far as I can see\n\nEarnings date unknown: NVDA."
    world.market.down |= {"KO", "SPY"}
    card = await world.say("/brief")
    assert card.title == "Brief: Move unknown: KO"
    assert "without KO · SPY unknown" in text(card)
    card = await world.say("/why")
    assert card.title.endswith("without KO")
    assert card.data["holdings"][-1] == {"symbol": "KO", "gain": None, "market": None, "rest": None}
    assert "SPY's move is unknown" in text(card)
    assert "Left out, for want of prices: KO" in text(await world.say("/brief weekly"))


async def test_why_adds_up_to_the_day_and_splits_each_holding_by_spy(world):
    await world.do("buy 10 ko")
    await world.do("buy 20 nvda")
    world.market.headlines["NVDA"] = [
        Headline("<b>Export</b> curbs **widen**", "Wire", at("2026-03-10T07:00")),
        Headline("Old news", "Wire", at("2026-03-09T15:59")),
    ]
    await next_day(world, NVDA=194, KO=99.5, SPY=495)
    card = await world.say("/why down")
    assert card.title == "You are down $125.00 (-0.12%) today; the largest part is NVDA"
    assert [tuple(each.values()) for each in card.data["holdings"]] == [("NVDA", -120, -40, -80), ("KO", -5, -10, 5)]
    assert "Day: -$125.00" in text(await world.say("/balance"))
    assert "10 Mar 07:00 ET, Wire: Export curbs **widen**\nNews of the same time; whether it is" in text(card)
    assert "Old news" not in text(card)
    assert "No cause is known: I found no headline since 9 Mar 16:00 ET." in text(card)
    assert (await world.say("why am i up")).title.startswith("You are in fact down")


async def test_why_explains_the_largest_loser_on_a_day_that_is_up(world):
    for symbol in ("ko", "nvda", "aapl", "msft"):
        await world.do(f"buy 10 {symbol}")
    await next_day(world, KO=99, NVDA=204, AAPL=303, MSFT=402)
    card = await world.say("/why down")
    assert card.title.endswith("the largest part is NVDA")
    assert labels(card) == ["NVDA news", "AAPL news", "KO news"]


async def test_a_schedule_is_said_once(world):
    for words in ("/brief 8:30 weekdays", "/brief weekly fri 5pm", "/brief schedule"):
        assert text(await world.say(words)).count("weekdays at 08:30") == 1


async def test_shares_bought_today_meet_only_spys_move_since_their_fill(world):
    await world.trade("SPY", 490)
    await world.do("buy 10 nvda")
    await world.trade("SPY", 490)
    await world.trade("SPY", 485.1)
    await world.trade("NVDA", 197)
    assert (await world.say("/why")).data["holdings"] == [{"symbol": "NVDA", "gain": -30, "market": -20, "rest": -10}]


async def test_news_that_is_down_is_not_the_same_as_no_news(world):
    async def down(instrument):
        raise Unavailable("No answer.")

    await world.do("buy 10 ko")
    await next_day(world, KO=99)
    world.market.news = down
    assert "the news sources are down" in text(await world.say("/why"))


async def test_a_headline_from_after_the_close_is_not_offered_for_that_session(world):
    await world.do("buy 10 ko")
    await next_day(world, "2026-03-11T08:00", KO=99)
    world.market.headlines["KO"] = [Headline("Overnight", "Wire", at("2026-03-11T06:00"))]
    card = await world.say("/why")
    assert card.title == "You are down $10.00 (-0.01%) for Tue 10 Mar"
    assert "no headline from 9 Mar 16:00 ET to the close.\nLater: 11 Mar 06:00 ET" in text(card)


async def test_the_review_counts_what_was_held_bought_and_sold_in_the_week(world):
    await world.do("buy 10 ko no stop")
    await world.do("buy 10 nvda")
    closes(world, "2026-03-13", KO=102, NVDA=204, SPY=500)
    await next_day(world, "2026-03-17T10:00", NVDA=210)
    await world.do("sell 10 nvda")
    await world.do("buy 5 aapl")
    world.market.earnings_days["AAPL"] = date(2026, 3, 24)
    await next_day(world, "2026-03-20T17:00", KO=101, AAPL=306, SPY=505)
    card = await world.say("weekly review")
    # The sale slipped by 0.05%, to 209.895.
    assert card.title == "This week: +$78.95 (+0.08%), SPY +1.00%"
    assert [tuple(each.values()) for each in card.data["holdings"]] == [("NVDA", D("58.95")), ("AAPL", 30), ("KO", -10)]
    assert "sold 10 NVDA at 209.90, +$98.95" in text(card)
    assert "No thesis: AAPL, KO" in text(card)
    assert labels(card) == ["History", "AAPL earnings", "Fix KO", "AAPL thesis", "Schedule"]


async def test_a_split_in_the_week_is_not_a_gain(world):
    await world.do("buy 10 ko no stop")
    closes(world, "2026-03-06", KO=50)
    world.market.corporate["KO"] = [CorporateAction("split", at("2026-03-10T09:30"), D(2))]
    await next_day(world, KO=51)
    assert await world.held() == {"KO": 20}
    assert (await world.say("/brief weekly")).title == "This week: +$20.00 (+0.02%), SPY unknown"


@given(st.dictionaries(st.text("ABC-", min_size=1, max_size=14), st.decimals(-(10**7), 10**7, places=4), min_size=1))
def test_parts_add_up_to_the_cent_and_their_table_fits_a_phone(amounts):
    parts = in_cents(amounts)
    assert sum(parts.values()) == to_cents(sum(amounts.values()))
    rows = tuple((name, (gain, gain * 2, -gain)) for name, gain in parts.items())
    (table,) = runs(brief_card(Brief("why", "", (), ("P&L", "SPY", "Rest"), rows), 1))
    assert max(map(len, table.text.splitlines())) <= PHONE_COLUMNS


def test_a_long_brief_names_everything_within_five_rows_of_buttons():
    points = tuple(Point(f"S{n} has no stop", (), f"Fix S{n}", f"/fix $S{n}") for n in range(40))
    card = brief_card(Brief("brief", "Brief", points=points), 1)
    assert all(each.heading in text(card) for each in points)
    assert len(card.buttons) <= 5


@pytest.mark.parametrize("before", ["off", "mon 9am and after the close"])
async def test_the_agent_reads_briefs_and_its_change_of_schedule_can_be_undone(open_world, model_server, before):
    world = await open_world(**model_server.settings("together"))
    await world.do("buy 10 ko no stop")
    was = (await world.say(f"/brief {before}")).data
    reads = [("brief", {"about": each}) for each in ("today", "week", "why")]
    model_server.will(calling(*reads, ("schedule_brief", {"when": "7am daily"})), "Done.")
    cards = await world.send(text="wake me with the news from now on")
    results = [each["content"] for each in model_server.requests[-1]["messages"] if each["role"] == "tool"]
    assert ("KO has no stop" in results[0], "This week" in results[1], "flat" in results[2]) == (True,) * 3
    assert text(cards[-1]) == "Brief set: every day at 07:00. Next: Tue 10 Mar 2026, 07:00 ET"
    world.clock.move_to(world.clock.now() + timedelta(minutes=1))
    assert (await world.press("Undo"))[0].data == was


@pytest.mark.parametrize("asked", ["/why", "/brief weekly"])
async def test_an_option_is_named_in_full_and_its_table_still_fits_a_phone(world, asked):
    await world.do("/spread AAPL 30d max 300")
    await world.do("buy 10 ko")
    card = await world.say(asked)
    (table,) = (run.text.splitlines() for run in runs(card) if run.style == "pre")
    assert any(line.startswith("AAPL 10 Apr 300/305 call spread") for line in table)
    assert max(map(len, table)) <= PHONE_COLUMNS
    assert "AAPL26" not in " ".join([text(card), *labels(card)])
