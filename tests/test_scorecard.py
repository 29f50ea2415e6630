"""Ideas and verdicts, settled against the market."""

import json
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cards.layout import PHONE_COLUMNS
from bot.cards.scorecard import ideas_card, verdicts_card
from bot.plain_words import Situation, understand
from core.market import Bar, CorporateAction
from core.research import Rating
from core.scorecard import Ending, Fate, Outcome, Settlement, Setup, days_for
from market import calendar
from market.directory import DIRECTORY
from storage import personal_data, settlements
from tests.replays import DAYS, daily_folder, replaying
from tests.shared import MARKET, needs_recordings
from tests.standins.models import calling
from tests.test_performance import widest_table
from tests.test_research import rated
from tests.world import MONDAY, D, at, bar, text
from trading.scorekeeping.settling import settle

KO = DIRECTORY["KO"].instrument
IDEA = Setup(
    "card", 1, KO, MONDAY, 1, D(100), MONDAY, D(96), D(108), 56, D("100.5"), quantity=D(10), fate=Fate.REJECTED
)
SESSIONS = calendar.sessions_between("XNYS", MONDAY.date(), DAYS[-1])
SPY = [500, 505, 510, 515, 520, 525]


def days(*prices):
    """Daily bars from Monday, each a price or (open, high, low, close)."""
    return [
        Bar(session.opens, session.closes, *(D(str(p)) for p in (each if isinstance(each, tuple) else [each] * 4)), 1)
        for session, each in zip(SESSIONS, prices, strict=False)
    ]


def settled(bars, actions=(), now=None, **changes):
    return settle(replace(IDEA, **changes), bars, actions, now or bars[-1].end)


@pytest.fixture
async def replay(tmp_path):
    async with AsyncExitStack() as stack:

        async def open_one(settings=None, **courses):
            folder = daily_folder(tmp_path, **{"SPY": SPY} | courses)
            return await stack.enter_async_context(replaying(tmp_path / "r.db", folder, **settings or {}))

        yield open_one


async def reject(world, words):
    await world.press("Reject", await world.say(words))


async def counts(world):
    ideas = (await world.say("/scorecard ideas")).data["ideas"]
    return {str(fate): each["count"] for fate, each in ideas.items() if each["count"]}


@pytest.mark.parametrize(
    ("bars", "changes", "ending", "exit_"),
    [
        (days(100, (100, 109, 99, 101)), {}, "target", "108"),
        (days(100, (100, 109, 95, 101)), {}, "stop", "95.952"),
        (days(100, 90), {}, "stop", "89.955"),
        (days(100, 107, 97), {}, "open", "97"),
        (days(100, 80), {"stop": None}, "open", "80"),
        (days(*[103] * 39, 104, 200), {}, "time", "103.948"),
        (days(100, 90), {"direction": -1, "limit": D("99.5"), "stop": D(104), "target": D(92)}, "target", "90"),
        (days(100, 99), {"limit": D(98), "rests": True}, "open", None),
        (days(100, 99, (99, 99, 97, 98), 110), {"limit": D(98), "rests": True}, "target", "110"),
        (days(*[100] * 41), {"limit": D(98), "rests": True}, "unfilled", None),
        (days(102, 100, 110), {"price": None}, "unfilled", None),
        (days(95, 110), {"price": None}, "unfilled", None),
    ],
)
def test_an_idea_meets_the_fill_rules(bars, changes, ending, exit_):
    outcome = settled(bars, **changes)
    assert (outcome.ending, outcome.exit) == (ending, exit_ and D(exit_))


def test_a_result_has_dividends_and_costs_and_a_split_trips_no_stop():
    actions = [
        CorporateAction("split", SESSIONS[1].opens, D(4)),
        CorporateAction("dividend", SESSIONS[2].opens, D("0.25")),
    ]
    outcome = settled(days(25, 25, 26, 27), actions, commission_rate=D("0.001"))
    assert (outcome.ending, outcome.result) == ("target", (8 + 1 - D("0.208")) / 100)


@pytest.mark.parametrize("changes", [{}, {"price": None}, {"limit": D(90), "rests": True}])
def test_time_alone_settles_nothing(changes):
    assert settled([], now=MONDAY + timedelta(days=300), **changes).ending == "open"


def test_prices_that_stop_short_of_the_end_leave_it_open():
    assert settled(days(100, 101), now=MONDAY + timedelta(days=300)).ending == "open"


@given(*[st.lists(st.integers(90, 112), min_size=size, max_size=50) for size in (1, 0)])
def test_nothing_after_the_clock_changes_an_outcome_and_an_ending_is_final(past, future):
    known = settled(days(*past))
    assert settled(days(*past, *future), now=SESSIONS[len(past) - 1].closes) == known
    assert known.ending == "open" or settled(days(*past, *future)) == known


@pytest.mark.parametrize(
    ("horizon", "length"),
    [(None, 28), ("2–3 weeks", 21), ("a few days", 3), ("5+ years", 365), ("6 months", 180), ("day trade", 0)],
)
def test_a_verdict_gets_the_persons_horizon(horizon, length):
    assert days_for(horizon) == length


async def test_would_i_be_up_if_i_took_the_ones_i_rejected(replay):
    rising, falling = [100, 101, 104, 109], [100, 99, 97, 95]
    world = await replay(KO=falling, PEP=rising, NVDA=rising, AMD=falling, MSFT=rising, AAPL=falling)
    await world.do("buy 10 ko")
    for words in ("buy 10 pep", "buy 20 nvda", "buy 10 amd stop 98", "buy 10 spy"):
        await reject(world, words)
    await world.say("buy 10 msft")
    assert (await world.say("buy 500 aapl")).kind == "blocked"
    await world.advance(days=4)

    card = await world.say("would i be up if i took the ones i rejected")
    assert card.title == "Up: the 3 settled ideas you rejected would have made +$219.51, SPY +$110.00"
    ideas = card.data["ideas"]
    assert {str(fate): each["gain"] for fate, each in ideas.items()} == {
        "approved": (await world.say("/balance")).data["realised"],
        "rejected": D("219.51"),
        "expired": 80,
        "blocked": -2024,
    }
    assert [ideas["rejected"][key] for key in ("settled", "open", "hit_rate")] == [3, 1, D("0.666667")]
    for fact in ("6 trades prove nothing", "1 open", "slippage", "a model may know how this period went"):
        assert fact in text(card)
    assert widest_table(card) <= PHONE_COLUMNS
    contrast = (await world.say("/scorecard")).title
    assert contrast == "The average idea: approved -4.05% (SPY +3.00%), not taken +3.58% (SPY +2.80%)"
    listed = text(await world.say("/scorecard list rejected amd"))
    assert "Stopped at 97.95 on 10 Mar 2026: -2.05%, SPY +2.00%" in listed


async def test_an_open_idea_is_never_a_zero_and_tomorrow_is_unreadable(replay):
    world = await replay(KO=[100, 103, 120])
    await reject(world, "buy 10 ko")
    await world.advance(hours=7)
    card = await world.say("/scorecard rejected")
    assert card.title == "Too early to say: the 1 idea you rejected is not settled"
    assert [card.data[key] for key in ("open", "gain", "average_return", "hit_rate")] == [1, None, None, None]
    assert "Open, +3.00% as of 9 Mar 2026" in text(await world.say("/scorecard list"))
    await world.advance(days=1)
    stored = [
        settlements.of_person(world.db.reader, world.desk.owner_id, MONDAY + timedelta(days=n)) for n in (-1, 1, 2)
    ]
    assert [[each.result for each in await found] for found in stored] == [[], [None], [D("0.08")]]


async def test_a_card_made_at_night_enters_at_the_open_or_not_at_all(replay):
    world = await replay(KO=[100, 100, (99, 110, 99, 110)], PEP=[100, 100, (103, 110, 102, 110), 100, 120])
    await world.advance(hours=9)
    await reject(world, "buy 10 ko")
    await reject(world, "buy 10 pep")
    await world.advance(days=4)
    card = await world.say("/scorecard rejected")
    assert (card.data["gain"], card.data["unfilled"], card.data["benchmark_return"]) == (90, 1, round(D(5) / 505, 6))


async def test_an_idea_that_was_edited_counts_once_with_its_last_levels(world):
    await world.say("buy 10 ko")
    await world.say("stop 90")
    assert (await world.say("make it 5000 shares")).kind == "blocked"
    assert await counts(world) == {}
    await world.press("Reject")
    assert await counts(world) == {"rejected": 1}
    assert "stop 90.00" in text(await world.say("/scorecard list"))


async def test_an_idea_that_was_carded_again_counts_once_as_what_it_became(world):
    first = await world.say("buy 10 ko")
    await world.tick(days=1)
    assert await counts(world) == {"expired": 1}
    await world.press("Approve", first)
    await world.press("Approve")
    assert await counts(world) == {"approved": 1}
    await world.press("Buy", await world.say("buy 5000 nvda"))
    await world.press("Reject")
    assert (await counts(world), await world.count("settlements")) == ({"approved": 1, "rejected": 1}, 2)


async def test_asking_again_is_one_idea_until_it_is_taken_and_a_sale_is_none(either):
    await reject(either, "buy 10 ko")
    await reject(either, "buy 20 ko")
    assert await counts(either) == {"rejected": 1}
    for words in ("buy 5 ko", "buy 5 ko", "sell 2 ko"):
        await either.do(words)
        await either.settle()
    await reject(either, "buy 5 ko stop 80")
    assert await counts(either) == {"approved": 2, "rejected": 1}


async def test_an_outage_leaves_it_open_and_spy_is_filled_in_later_without_resettling(world):
    await reject(world, "buy 10 ko")
    world.market.trade("KO", 110)
    world.market.down.add("KO")
    card = await world.say("/scorecard")
    assert (card.data["open"], "for want of prices: KO" in text(card)) == (1, True)
    world.market.down.clear()
    card = await world.say("/scorecard rejected")
    assert (card.title.endswith("+$100.00, SPY unknown"), card.data["benchmark_return"]) == (True, None)
    world.market.tape = {"SPY": [bar(MONDAY, 500, 510, 500, 510, minutes=1)]}
    await world.tick(to="2026-03-09T16:00")
    (stored,) = await settlements.of_person(world.db.reader, world.desk.owner_id, world.clock.now())
    assert (stored.gain, stored.outcome.benchmark) == (100, D("0.02"))


async def test_the_job_asks_for_prices_after_a_close_and_not_all_day(world):
    await reject(world, "buy 10 ko")
    path, asked = world.market.path, []

    async def noting(instrument, since):
        asked.append(f"{world.clock.now().astimezone(MONDAY.tzinfo):%H:%M}")
        return await path(instrument, since)

    world.market.path = noting
    for _ in range(24):
        await world.tick(minutes=30)
    assert asked == ["10:30", "16:00", "17:00"]


async def test_each_person_has_their_own_and_erasure_takes_it_for_good(world):
    await reject(world, "buy 10 ko")
    mia, owner = await world.member(), world.desk.owner_id
    (hers,) = await world.send(text="/scorecard", **mia)
    assert hers.title == "No ideas to score yet"
    assert len((await personal_data.export(world.db.reader, owner))["settlements"]) == 1
    (stored,) = await world.desk.scorekeeper.of(owner)
    async with world.db.transaction() as tx:
        await personal_data.erase(tx, owner, world.clock.now(), keep_access=True)
        await settlements.save(tx, owner, stored)
    assert await world.count("settlements") == 0


async def test_beside_a_running_desk_it_settles_without_storing(world):
    await reject(world, "buy 10 ko")
    world.market.trade("KO", 110)
    (found,) = await world.desk.scorekeeper.of(world.desk.owner_id, store=False)
    assert (found.gain, await world.count("settlements")) == (100, 0)


def trending(folder, symbol, step, then):
    """It moves by `step` a day up to 100 on Monday's open, and closes at `then` from Tuesday on."""
    start, rows = DAYS.index(MONDAY.date()), ["date,open,high,low,close,volume"]
    for index, day in enumerate(DAYS):
        price = then if index > start else round(100 + step(index - start), 2)
        rows.append(f"{day},{price},{price},{price},{price},1000000")
    (folder / "daily" / f"{symbol}.csv").write_text("\n".join(rows) + "\n")


@pytest.fixture
async def judged(replay, model_server, seats, tmp_path):
    """A clear bull, a clear bear and a mixed case, each debated."""
    world = await replay(model_server.settings("together"), KO=[100], PEP=[100], MSFT=[100])
    trending(tmp_path, "KO", lambda n: n / 10, then=110)
    trending(tmp_path, "PEP", lambda n: -n / 10, then=104)
    trending(tmp_path, "MSFT", lambda n: -n / 10 if n > -30 else n / 10, then=102)
    assert [(await world.study(f"/debate {each}")).data["rating"] for each in ("ko", "pep", "msft")] == [
        "buy",
        "sell",
        "hold",
    ]
    return world


async def test_the_scorecard_shows_the_mix_of_verdicts_and_then_their_hit_rate(judged, seats):
    seats.instead["judge"] = "no idea"
    await judged.study("/debate ko fresh")
    card = await judged.say("/scorecard")
    assert card.title == "Too early: none of 3 verdicts is settled"
    assert [each["count"] for each in card.data["verdicts"].values()] == [0, 1, 1, 1, 0]
    assert (card.data["no_verdict"], card.data["hit_rate"], text(card).count("25%")) == (1, None, 4)

    await judged.advance(days=29)
    card = await judged.say("how good are your calls?")
    assert card.title == "2 of 3 verdicts right (67%), at 65% confidence"
    rates = {str(name): each["hit_rate"] for name, each in card.data["verdicts"].items() if each["count"]}
    assert rates == {"buy": 1, "hold": 1, "sell": 0}
    assert [(each["confidence"], each["settled"]) for each in card.data["calibration"]] == [(D("0.65"), 3)]
    assert card.data["benchmark_return"] == D("0.05")
    for fact in ("3 verdicts prove nothing", "slippage", "a model may know how this period went"):
        assert fact in text(card)


async def test_a_committee_is_settled_on_its_traders_stop_and_outlives_its_report(replay, model_server, seats):
    world = await replay(model_server.settings("together"), KO=[100, 100, 92, 130])
    seats.instead["portfolio manager"] = rated("strong_buy", confidence=0.9)
    await world.study("/committee ko")
    await world.advance(days=3)
    await world.say("/reports delete 1 confirm")
    listed = text(await world.say("/scorecard list"))
    for fact in ("Strong buy, 90% confident", "stop 93.00, target 120.00", "Stopped at 92.95", "Wrong"):
        assert fact in listed
    assert await world.count("reports") == 0


async def test_the_agent_reads_its_record_on_a_symbol(judged, model_server):
    await judged.advance(days=29)
    await reject(judged, "buy 10 ko")
    await judged.tick(minutes=5)
    model_server.will(calling(("scorecard", {"symbol": "ko"})), "Done.")
    await judged.send(text="have you been any good on coke before")
    assert json.loads(model_server.requests[-1]["messages"][-1]["content"]) == {
        "Past Buy verdicts": "1 of 1 right, average +9.89%, SPY +5.00%",
        "Past rejected ideas": "1 not settled yet",
        "Past record": "too few to prove anything",
        "caution": "This is a replay: a model may know how this period went, and so may you.",
    }


def made_up(count, result, **setup):
    outcome = Outcome(Ending.TIME, D(100), D(100), MONDAY, MONDAY, D(result), D(result))
    return [Settlement(replace(IDEA, **setup), outcome)] * count


def test_failed_runs_are_not_called_verdicts():
    assert verdicts_card([], "KO", 2, False).title == "No verdict to score, after 2 runs on KO"


def test_a_model_that_always_holds_is_called_out():
    holds = made_up(9, "0.2", fate=None, rating=Rating.HOLD, confidence=D("0.9"))
    card = verdicts_card(
        [*holds, *made_up(1, "0.1", fate=None, rating=Rating.BUY, confidence=D("0.5"))], None, 0, False
    )
    assert "Nearly every run ends in Hold" in text(card)
    assert [(each["confidence"], each["hit_rate"]) for each in card.data["calibration"]] == [
        (D("0.9"), 0),
        (D("0.5"), 1),
    ]


@pytest.mark.parametrize(
    ("approved", "rejected", "warning"), [(29, 0, "29 trades prove"), (30, 5, "A row of under 30"), (30, 30, None)]
)
def test_the_warning_goes_only_when_every_row_has_thirty(approved, rejected, warning):
    record = made_up(approved, "0.01", fate=Fate.APPROVED) + made_up(rejected, "0.01")
    shown = text(ideas_card(record, None, None, False))
    assert warning in shown if warning else "⚠️" not in shown


@pytest.mark.parametrize("result", ["-0.456", "12.3456"])
def test_big_figures_fit_a_phone(result):
    record = made_up(1500, result) + made_up(1500, result, fate=None, rating=Rating.STRONG_SELL, confidence=D(1))
    assert widest_table(ideas_card(record, None, None, False)) <= PHONE_COLUMNS
    assert widest_table(verdicts_card(record, None, 0, False)) <= PHONE_COLUMNS


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("how am i doing", "/performance"),
        ("So, how am I doing vs the market?", "/performance"),
        ("am i beating spy", "/performance"),
        ("what's my win rate?", "/performance"),
        ("show my performance by month", "/performance month"),
        ("scorecard", "/scorecard"),
        ("Would I be up if I took the ones I rejected?", "/scorecard rejected"),
        ("what if i had taken the trades i turned down", "/scorecard rejected"),
        ("how did my rejected ideas do", "/scorecard rejected"),
        ("would i be better off if i'd taken the ones that expired", "/scorecard expired"),
        ("how would the blocked trades have done", "/scorecard blocked"),
        ("how often are you right", "/scorecard verdicts"),
        ("how did i do this week", "/brief weekly"),
        ("how is nvda doing", "/quote nvda"),
        ("would i be up if i bought nvda last year", None),
        ("how am i doing on my nvda thesis", None),
    ],
)
def test_plain_words(words, command):
    meaning = understand(words, Situation())
    assert (meaning and meaning.command) == command


@needs_recordings
async def test_recorded_ideas_end_as_the_paper_broker_and_pandas_say(tmp_path):
    symbols = ("KO", "JPM", "NVDA", "WMT", "MSFT", "XOM", "BTC-USD")
    async with replaying(tmp_path / "r.db", MARKET, "2020-02-10T10:00") as world:
        for symbol in symbols:
            await world.do(f"buy $3000 {symbol}")
        world.clock.move_to(at("2020-04-01T17:00"))
        await world.restart()
        record, realised = await world.desk.scorekeeper.of(world.desk.owner_id), await world.say("/balance")
    assert abs(sum(each.gain for each in record) - realised.data["realised"]) <= D("0.05")
    for symbol, each in zip(symbols[:-1], record, strict=False):
        bars = pd.read_csv(MARKET / "daily" / f"{symbol}.csv", index_col="date")["2020-02-10":]
        touched = (bars.low <= float(each.setup.stop)) | (bars.high >= float(each.setup.target))
        assert str(each.outcome.ended_at.date()) == touched.idxmax(), symbol
