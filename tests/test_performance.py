"""/performance on paper, on Alpaca, and on a broker that keeps no history."""

import json
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise
from math import prod

import pandas as pd
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from bot.cards import Table
from bot.cards.layout import PHONE_COLUMNS, runs
from core.market import Bar, CorporateAction
from core.performance import Mark, Period, time_weighted
from market import calendar
from storage import paper, personal_data
from tests.replays import daily_folder, replaying
from tests.shared import MARKET, needs_recordings
from tests.standins.models import calling
from tests.world import MONDAY, D, World, at, bar, labels, text

FRIDAY = date(2026, 3, 6)
HISTORY = "/v2/account/portfolio/history"


def closes(world, symbol, *prices):
    """From the Friday before the desk starts."""
    sessions = calendar.sessions_between(world.market.instruments[symbol].calendar, FRIDAY, date(2026, 12, 31))
    world.market.daily[symbol] = [
        Bar(each.opens, each.closes, *[D(str(price))] * 4, 1000) for each, price in zip(sessions, prices, strict=False)
    ]


async def curve(world):
    return [each.equity for each in (await world.desk.performance.of(world.book.id)).points]


def widest_table(card):
    return max(len(line) for run in runs(card) if run.style == "pre" for line in run.text.splitlines())


@given(st.lists(st.tuples(st.integers(-20, 20), st.integers(-90, 500)), min_size=1, max_size=30))
def test_no_deposit_or_withdrawal_changes_the_return(days):
    marks = [Mark(FRIDAY, D(1000))]
    for change, moved in days:
        before, growth = marks[-1].equity, 1 + D(change) / 100
        flow = before * moved / 100 * (growth if moved < 0 else 1)
        equity = (before + flow) * growth if flow > 0 else before * growth + flow
        marks.append(Mark(marks[-1].day + timedelta(days=1), equity, flow))
    expected = prod(1 + change / 100 for change, _ in days)
    assert float(time_weighted(marks, {})[-1].growth) == pytest.approx(expected)


def test_an_account_that_is_emptied_and_refilled_keeps_its_return():
    equities = [(100, 0), (110, 0), (0, -110), (0, 0), (500, 0), (550, 0)]
    marks = [Mark(FRIDAY + timedelta(days=n), D(equity), D(flow)) for n, (equity, flow) in enumerate(equities)]
    last = time_weighted(marks, {})[-1]
    assert (last.growth, last.gain) == (D("1.21"), 60)


async def test_the_curve_covers_days_when_the_desk_was_down_and_ends_at_the_balance(world):
    await world.do("buy 50 ko no stop")
    await world.do("buy 10 nvda stop 190")
    closes(world, "KO", 99, 102, 110, 90, 104)
    closes(world, "NVDA", 200, 201, 195, 150, 140)
    closes(world, "SPY", 500, 505, 510, 480, 490)
    world.market.tape["NVDA"] = [bar(at("2026-03-11T11:00"), 180, 180, 180, 180)]
    world.market.prices |= {"KO": 106, "NVDA": 140, "SPY": 525}
    world.clock.move_to(at("2026-03-13T11:00"))
    await world.restart()

    stopped = D("-200.90")
    assert await curve(world) == [100_000, 100_110, 100_450, 99_500 + stopped, 100_200 + stopped, 100_300 + stopped]
    card = await world.say("/performance")
    assert card.data["equity"] == (await world.say("/balance")).data["equity"]
    assert card.title == "+$99.10 (+0.10%), SPY +5.00%"
    assert card.data["max_drawdown"] == round(1 - (99_500 + stopped) / 100_450, 6)
    assert (card.image[:4], labels(card)[:3]) == (b"\x89PNG", ["By day", "By week", "By month"])
    assert "last known price" not in text(card)
    assert await world.count("equity_marks") == 0


async def test_a_trade_closed_in_parts_is_one_trade_and_costs_are_stated(open_world):
    world = await open_world(paper_commission_rate="0.001")
    await world.do("buy 20 ko no stop")
    await world.trade("KO", 110)
    for words in ("sell half ko", "sell all ko", "buy 10 nvda no stop"):
        await world.do(words)
    await world.trade("NVDA", 195)
    await world.do("sell all nvda")
    card, won, lost = await world.say("/performance"), D("194.70"), D("54.92")
    assert [card.data[key] for key in ("trades", "win_rate", "gain")] == [2, D("0.5"), won - lost]
    assert (card.data["profit_factor"], card.data["expectancy"]) == (round(won / lost, 6), (won - lost) / 2)
    for fact in ("2 trades prove nothing", "$8.15 of commissions", "0.05% slippage", "SPY unknown"):
        assert fact in text(card)
    assert ("replay" in text(card), card.data["benchmark_return"]) == (False, None)


async def test_a_short_gains_as_the_price_falls(world):
    await world.rule("shorting on")
    await world.do("short 10 ko no stop")
    closes(world, "KO", 100, 90, 105)
    await world.tick(to="2026-03-11T10:00")
    assert await curve(world) == [100_000, 100_100, 99_950, 100_000]


@pytest.mark.parametrize("split_on", ["2026-03-11T09:30", "2026-03-13T09:30"], ids=["while held", "after the sale"])
async def test_a_split_is_no_gain_or_loss(world, split_on):
    await world.do("buy 10 nvda no stop")
    split = CorporateAction("split", at(split_on), D(4))
    world.market.corporate["NVDA"] = [split]
    world.market.prices["NVDA"] = 55 if split.effective < at("2026-03-12T10:00") else 220
    await world.tick(to="2026-03-12T10:00")
    await world.do("sell all nvda")
    closes(world, "NVDA", 50, 51, 52, 53, 60)
    await world.tick(to="2026-03-13T10:00")
    assert await curve(world) == [100_000, 100_040, 100_080, 100_120, D("100198.90"), D("100198.90")]


async def test_a_stop_found_after_an_outage_that_held_a_split_is_not_split_twice(world):
    await world.do("buy 10 nvda stop 180")
    world.market.corporate["NVDA"] = [CorporateAction("split", at("2026-03-12T09:30"), D(4))]
    world.market.tape["NVDA"] = [bar(at("2026-03-10T11:00"), 40, 40, 40, 40)]
    closes(world, "NVDA", 50, 51, 41, 30, 20)
    world.market.prices["NVDA"] = 20
    world.clock.move_to(at("2026-03-13T10:00"))
    await world.restart()
    assert await curve(world) == [100_000, 100_040, *[D("99599.20")] * 4]


async def test_dividends_count_on_their_day_for_the_book_and_for_spy(world):
    await world.do("buy 10 ko no stop")
    for symbol, price, paid in (("KO", 100, 2), ("SPY", 500, 5)):
        closes(world, symbol, price, price, price)
        world.market.corporate[symbol] = [CorporateAction("dividend", at("2026-03-10T09:30"), D(paid))]
    await world.tick(to="2026-03-11T10:00")
    assert await curve(world) == [100_000, 100_000, 100_020, 100_020]
    assert (await world.say("/performance")).title == "+$20.00 (+0.02%), SPY +1.00%"


async def test_a_coin_is_valued_at_the_end_of_its_own_day_and_its_weekend_falls_on_monday(world):
    await world.tick(to="2026-03-13T18:00")
    await world.do("buy 0.1 btc no stop")
    closes(world, "BTC-USD", *[50_000] * 7, 51_000, 40_000, 45_000, 52_000)
    await world.tick(to="2026-03-17T10:00")
    assert (await curve(world))[-4:] == [100_000, 100_100, 100_200, 100_000]


@pytest.mark.parametrize("fault", ["no bars", "a day missing", "no splits"])
async def test_a_day_with_no_price_is_named_and_never_zero(world, fault):
    await world.do("buy 10 ko no stop")
    await world.tick(to="2026-03-11T10:00")
    if fault != "no bars":
        closes(world, "KO", *[100, 100, 25][: 2 if fault == "a day missing" else 3])
    world.market.down |= {"actions"} if fault == "no splits" else set()
    assert await curve(world) == [100_000] * 4
    assert "Counted at the last known price on some days: KO" in text(await world.say("/performance"))


async def test_a_new_book_starts_from_its_own_opening(world):
    await world.do("buy 10 ko no stop")
    closes(world, "SPY", 400, 410, 420, 430, 440, 500)
    await world.tick(to="2026-03-14T12:00")
    await world.desk.books.close(world.book, D(5000))
    card = await world.say("/performance")
    assert (card.title, card.data["since"], card.data["equity"]) == (
        "$0.00 (+0.00%), SPY +0.00%",
        date(2026, 3, 13),
        5000,
    )


async def test_days_weeks_and_months_chain_to_the_whole_and_fit_a_phone(tmp_path):
    folder = daily_folder(tmp_path, KO=[100, *(100 + n * (-1) ** n for n in range(40))], SPY=[500, *range(501, 560)])
    async with replaying(tmp_path / "r.db", folder, paper_initial_balance=90_000_000) as world:
        await world.do("buy 8% ko no stop")
        world.clock.move_to(at("2026-05-05T17:00"))
        record = await world.desk.performance.of(world.book.id)
        for period, count in ((Period.DAY, 41), (Period.WEEK, 9), (Period.MONTH, 3)):
            stretches = record.by(period)
            assert (len(stretches), sum(each.gain for each in stretches)) == (count, record.whole.gain)
            assert prod(1 + each.change for each in stretches) == pytest.approx(1 + record.whole.change)
            assert prod(1 + each.benchmark for each in stretches) == pytest.approx(D(541) / 500)
            assert widest_table(await world.say(f"/performance by {period}")) <= PHONE_COLUMNS
        (older,) = await world.press("Older", await world.say("/performance daily"))
        assert older.data["periods"][0]["start"] == date(2026, 4, 21)
        last = await world.say("/performance day page 99")
        assert [row[0] for block in last.blocks if isinstance(block, Table) for row in block.rows] == ["Day", "09 Mar"]
        assert "takes day, week or month" in text(await world.say("/performance nvda"))


@needs_recordings
async def test_the_crash_of_2020_matches_pandas_and_says_what_a_backtest_must(tmp_path):
    async with replaying(tmp_path / "r.db", MARKET, "2020-02-10T10:00") as world:
        await world.do("buy 60 jpm no stop")
        world.clock.move_to(at("2020-04-30T17:00"))
        await world.restart()
        card, equities = await world.say("/performance"), await curve(world)
    jpm, spy = (pd.read_csv(MARKET / "daily" / f"{each}.csv", index_col="date") for each in ("JPM", "SPY"))
    expected = 100_000 + 60 * (jpm.close["2020-02-10":"2020-04-30"] - jpm.open["2020-02-10"])
    assert list(map(float, equities[1:])) == pytest.approx(list(expected), abs=0.02)
    assert float(card.data["max_drawdown"]) == pytest.approx((1 - expected / expected.cummax()).max(), abs=1e-6)
    benchmark = spy.close["2020-04-30"] / spy.close["2020-02-07"] - 1
    assert float(card.data["benchmark_return"]) == pytest.approx(benchmark, abs=1e-6)
    for fact in ("SPY -12.", "After costs", "57 sessions", "no closed trade", "a model may know how this period went"):
        assert fact in text(card)


async def test_both_brokers_end_at_the_balance_with_the_same_closes(either):
    await either.do("buy 50 ko no stop")
    closes(either, "KO", 100, 104, 98)
    for day, price in (("09", 104), ("10", 98)):
        either.market.prices["KO"] = price
        await either.tick(to=f"2026-03-{day}T16:00")
    either.market.prices["KO"] = 101
    await either.tick(to="2026-03-11T10:00")
    assert await curve(either) == [100_000, 100_200, 99_900, (await either.say("/balance")).data["equity"]]


async def test_on_alpaca_deposits_and_withdrawals_are_not_profit_but_dividends_and_fees_count(alpaca):
    await alpaca.tick(to="2026-03-10T10:00")
    alpaca.venue.move_cash("CSD", 100_000)
    alpaca.venue.move_cash("DIV", 2020)
    alpaca.venue.move_cash("FEE", -20)
    await alpaca.tick(to="2026-03-12T10:00")
    alpaca.venue.move_cash("CSW", -152_000)
    await alpaca.tick(to="2026-03-14T10:00")
    alpaca.venue.move_cash("JNLC", 1000)
    for moment in ("2026-03-14T11:00", "2026-03-16T08:00", "2026-03-16T11:00", "2026-03-16T21:00", "2026-03-18T10:00"):
        await alpaca.tick(to=moment)
        card = await alpaca.say("/performance")
        figures = [card.data[key] for key in ("gain", "total_return", "net_deposits", "max_drawdown", "fees")]
        assert figures == [2000, D("0.01"), -51_000, 0, 20], moment
    assert "Taken out: $51,000.00" in text(card)


async def test_on_alpaca_a_deposit_of_this_morning_is_not_profit(alpaca):
    alpaca.venue.move_cash("CSD", 5000)
    card = await alpaca.say("/performance")
    assert (card.data["equity"], card.data["gain"], card.data["net_deposits"]) == (105_000, 0, 5000)


async def test_on_alpaca_a_null_day_is_left_out_and_keeps_its_deposit(alpaca):
    await alpaca.tick(to="2026-03-10T10:00")
    alpaca.venue.move_cash("CSD", 5000)
    await alpaca.tick(to="2026-03-12T10:00")
    alpaca.venue.closes[date(2026, 3, 10)] = None
    card = await alpaca.say("/performance")
    assert (card.data["gain"], card.data["max_drawdown"], card.data["sessions"]) == (0, 0, 4)
    assert "No figure for 1 session" in text(card)


async def test_on_alpaca_the_days_before_the_first_money_are_no_part_of_the_curve(alpaca):
    await alpaca.tick(to="2026-03-12T10:00")
    alpaca.venue.closes |= {FRIDAY: D(0), date(2026, 3, 9): D(0)}
    assert await curve(alpaca) == [0, 100_000, 100_000, 100_000]
    assert (await alpaca.say("/performance")).data["gain"] == 0
    alpaca.venue.closes = dict.fromkeys(alpaca.venue.closes)
    card = await alpaca.say("/performance")
    assert (card.title, card.data["total_return"], card.image) == ("Nothing to measure yet", None, None)


@pytest.mark.parametrize("ragged", [False, True])
async def test_a_history_that_alpaca_cannot_give_is_an_error_and_no_flat_line(alpaca, ragged):
    reply = web.json_response({"timestamp": [1772845200], "equity": [1.0], "cashflow": {"CSD": []}})
    alpaca.server.trouble("GET", HISTORY, reply if ragged else "504 before")
    card = await alpaca.say("/performance")
    assert (card.kind, "Try again" in text(card)) == ("error", True)


def forgetful(broker):
    broker.capabilities = replace(broker.capabilities, keeps_history=False)
    return broker


@pytest.fixture
async def unrecorded(tmp_path):
    """A desk whose broker keeps no history."""
    world = World(tmp_path / "marks.db", through=forgetful)
    await world.start()
    yield world
    await world.stop()


async def test_the_desks_own_marks_tell_transfers_from_gains(unrecorded):
    world = unrecorded
    await world.do("buy 50 ko no stop")
    await world.do("buy 10 nvda no stop")
    world.market.prices["KO"] = 104
    await world.tick(to="2026-03-09T16:01")
    async with world.db.transaction() as tx:
        await paper.credit(tx, world.book.id, D(20_000), D(0))
    world.market.corporate = {
        "KO": [CorporateAction("dividend", at("2026-03-10T09:30"), D(1))],
        "NVDA": [CorporateAction("split", at("2026-03-10T09:30"), D(2))],
    }
    world.market.prices["NVDA"] = world.market.previous_closes["NVDA"] = 100
    await world.tick(to="2026-03-10T10:00")
    assert (await world.say("/performance")).data["gain"] == 250
    await world.tick(to="2026-03-10T16:01")
    async with world.db.transaction() as tx:
        await paper.set_holding(tx, world.book.id, "NVDA", None)
    world.clock.move_to(at("2026-03-13T10:00"))
    await world.restart()
    record = await world.desk.performance.of(world.book.id)
    assert [after.gain - before.gain for before, after in pairwise(record.points)] == [200, 50, 0]
    card = await world.say("/performance")
    assert card.data["net_deposits"] == 18_000
    assert ("No figure for 2 sessions" in text(card), "the desk's own daily marks" in text(card)) == (True, True)


async def test_an_order_that_fills_on_both_sides_of_a_mark_is_no_transfer(open_alpaca):
    world = await open_alpaca(through=forgetful)
    world.venue.fill_cap = 20
    await world.do("buy 50 ko limit 101 no stop")
    await world.tick(to="2026-03-09T16:01")
    world.venue.fill_cap, world.market.prices["KO"] = None, 98
    await world.tick(to="2026-03-10T10:00")
    world.market.prices["KO"] = 103
    card = await world.say("/performance")
    assert (await world.held(), await world.count("equity_marks")) == ({"KO": 50}, 2)
    assert (card.data["gain"], card.data["net_deposits"]) == (20 * 3 + 30 * 5, 0)


async def test_a_mark_waits_for_prices_is_taken_once_and_is_erased_with_its_person(unrecorded):
    world = unrecorded
    await world.do("buy 50 ko no stop")
    world.market.down.add("KO")
    await world.tick(to="2026-03-09T16:01")
    assert await world.count("equity_marks") == 1
    world.market.down.clear()
    await world.tick(minutes=5)
    world.market.prices["KO"] = 50
    await world.tick(minutes=5)
    exported = (await personal_data.export(world.db.reader, world.desk.owner_id))["equity_marks"]
    assert [(each["day"], each["mark"]["equity"]) for each in exported] == [
        ("2026-03-06", "100000.00"),
        (str(MONDAY.date()), "100000.00"),
    ]
    async with world.db.transaction() as tx:
        await personal_data.erase(tx, world.desk.owner_id, world.clock.now(), keep_access=True)
    assert await world.count("equity_marks") == 0


async def test_the_agent_reads_the_same_figures_and_its_cost_is_named(open_world, model_server):
    world = await open_world(**model_server.settings("together"))
    await world.do("buy 50 ko no stop")
    await world.trade("KO", 104)
    model_server.will(calling(("performance", {})), "Done.")
    await world.send(text="tell me honestly whether all this is working out")
    result = json.loads(model_server.requests[-1]["messages"][-1]["content"])
    assert [result[key] for key in ("gain_after_costs", "spy_return", "win_rate")] == ["+$200.00", None, None]
    assert "that you spent on models" in text(await world.say("/performance"))
