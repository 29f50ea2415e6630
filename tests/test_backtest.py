"""The backtester's fills, sums, report and words, on prices that a test writes."""

import asyncio
import csv
import io
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import backtesting
from bot.cards.backtests import backtest_card
from core.daily import Daily, Dated
from core.errors import BadInput, Unavailable
from core.limits import Routing, Rules
from core.market import Series
from core.requests import Size, SizeKind
from market.directory import BLUE_CHIPS, DIRECTORY
from tests.backtests import history_of
from tests.folders import write
from tests.process import pocketdesk
from tests.replays import DAYS, daily_folder, replaying
from tests.world import D, kinds, text, until
from trading.backtest.history import History, read_history
from trading.backtest.report import run
from trading.backtest.setup import Method, Setup
from trading.backtest.words import read_setup

# Each course below crosses on Monday the 9th, with a close of 100.
CROSS = Setup(Method.SMA_CROSS, ("KO",), date(2026, 3, 2), date(2026, 3, 20), slippage=D(0), plain=True)
CROSS = replace(CROSS, size=Size(SizeKind.PERCENT, D(10)))
DESK = replace(CROSS, plain=False, size=None, slippage=D("0.0005"))


async def result(folder, setup=CROSS, **courses):
    daily_folder(folder, **{symbol: [99, 100, *course] for symbol, course in courses.items()})
    setup = replace(setup, symbols=tuple(courses))
    return run(setup, await history_of(setup, folder))


@pytest.mark.parametrize(
    ("course", "entry", "exit_", "ending", "day"),
    [
        ([(101, 101, 101, 101), 109], 101, 108, "target", 11),
        ([100, (90, 91, 89, 91)], 100, 90, "stop", 11),
        ([100, (112, 113, 111, 112)], 100, 112, "target", 11),
        ([(100, 110, 95, 105)], 100, 96, "stop", 10),
        ([100, 103], 100, 103, "end of test", 20),
    ],
    ids=["target", "gap through the stop", "gap through the target", "both in one bar", "still open"],
)
async def test_it_decides_on_a_close_and_fills_from_the_next_open(tmp_path, course, entry, exit_, ending, day):
    report = await result(tmp_path, KO=course)
    (trade,) = report.walked.trades
    assert (trade.signalled.day, trade.entered.day, trade.exited.day) == (9, 10, day)
    assert (trade.quantity, trade.entry, trade.exit, trade.ending) == (100, entry, exit_, ending)
    assert report.walked.final_equity == 100_000 + 100 * (exit_ - entry)


async def test_slippage_and_commission_are_paid_on_both_sides(tmp_path):
    setup = replace(CROSS, slippage=D("0.001"), commission_rate=D("0.002"))
    (trade,) = (await result(tmp_path, setup, KO=[100, 95])).walked.trades
    assert (trade.entry, trade.exit, trade.commission) == (D("100.1"), D("95.904"), D("20.02") + D("19.18"))
    assert trade.result == D("9590.40") - D("10010") - D("39.20")


async def test_symbols_share_the_cash(tmp_path):
    report = await result(tmp_path, replace(CROSS, size=Size(SizeKind.PERCENT, D(60))), KO=[100], PEP=[100])
    assert [each.instrument.symbol for each in report.walked.trades] == ["KO"]
    assert report.walked.passed_over == {"too little cash": 1}


async def test_the_guard_the_critic_and_the_recheck_bind_it_and_plain_has_none(tmp_path):
    courses = {"AAPL": [100], "MSFT": [100], "KO": [100], "JPM": [(102, 102, 102, 102)]}
    setup = replace(DESK, rules=Rules(sector_cap=D("0.06")))
    assert "The earnings rule had no dates for 3 of the ideas" in " ".join(
        (await result(tmp_path, setup, **courses)).caveats
    )
    courses["XOM"] = [100]
    write(tmp_path / "earnings.csv", "symbol,date\nKO,2026-03-13\nAAPL,2026-04-30\nJPM,2026-04-14\n")
    report = await result(tmp_path, setup, **courses)
    assert [(each.instrument.symbol, each.quantity) for each in report.walked.trades] == [("AAPL", 47)]
    assert report.walked.passed_over == {"sector rule": 1, "earnings rule": 2, "price moved overnight": 1}
    assert len((await result(tmp_path, replace(setup, plain=True), **courses)).walked.trades) == 5


async def test_idle_cash_earns_the_yield_that_was_known_and_an_unknown_one_is_reported(tmp_path):
    write(tmp_path / "macro" / "DGS3MO.csv", "date,value\n2026-02-27,3.65\n2026-03-05,7.3\n")
    report = await result(tmp_path, replace(DESK, last=date(2026, 3, 6)), KO=[100])
    assert report.walked.interest == D("40.00")
    later = await result(tmp_path, replace(DESK, last=date(2026, 3, 18)), KO=[100])
    assert "No 3-month Treasury yield on 2 days of 13: cash earned nothing then." in later.caveats


async def test_the_report_names_what_is_wrong_with_the_data(tmp_path):
    daily_folder(tmp_path, KO=[100], PEP=[100, 100, 50], JPM=[100])
    rows = (tmp_path / "daily" / "JPM.csv").read_text().splitlines()
    kept = [rows[0], *(each for each in rows if "2026-03-04" <= each[:10] <= "2026-03-18" and "03-11" not in each)]
    write(tmp_path / "daily" / "JPM.csv", "\n".join(kept))
    setup = replace(CROSS, method=Method.CONSENSUS, symbols=("KO", "PEP", "JPM"))
    card = backtest_card(run(setup, await history_of(setup, tmp_path)))
    for fault in (
        "Left out: SPY (not in the data)",
        "PEP moved -50% on 2026-03-10; check for a split",
        "JPM starts late, on 2026-03-04",
        "JPM ends early, on 2026-03-18",
        "JPM lacks 1 day",
        "No VIX on 15 days of 15",
        "Survivorship",
    ):
        assert fault in text(card)
    assert (card.data["trades"], card.data["benchmark_return"], card.data["win_rate"]) == (0, None, None)


@pytest.mark.parametrize(
    ("others", "fault"),
    [({"SPY": [500]}, "KO lacks 8 days"), ({}, "KO has no prices between 2026-03-09 and 2026-03-20")],
)
async def test_a_gap_in_the_only_symbol_is_found(tmp_path, others, fault):
    file = daily_folder(tmp_path, KO=[100], **others) / "daily" / "KO.csv"
    write(file, "\n".join(each for each in file.read_text().splitlines() if not each.startswith("2026-03-1")))
    assert fault in text(backtest_card(run(CROSS, await history_of(CROSS, tmp_path))))


async def test_a_long_list_of_what_was_left_out_is_counted(tmp_path):
    setup = replace(CROSS, symbols=("KO", *(f"Z{each}" for each in "ABCDEFGHIJKLMNOPQRST")), all_needed=False)
    (fault,) = run(setup, await history_of(setup, daily_folder(tmp_path, KO=[100], SPY=[500]))).faults
    assert fault.endswith("ZK, ZL and 8 more (not in the data).")


async def test_a_source_that_is_down_is_not_asked_for_every_symbol():
    asked = []

    class Down:
        async def lookup(self, symbol):
            asked.append(symbol)
            await asyncio.sleep(0)
            raise Unavailable("The source did not answer.")

    with pytest.raises(Unavailable, match="The source did not answer"):
        await read_history(Down(), Setup(), {})
    assert len(asked) < len(BLUE_CHIPS) / 2


async def test_a_period_that_the_data_does_not_fill_is_named(tmp_path):
    report = await result(tmp_path, replace(CROSS, first=date(2020, 1, 1), last=date(2030, 1, 1)), KO=[100], SPY=[100])
    assert "starts on 2020-01-01, but its prices only on 2025-01-02" in report.faults[0]
    assert "ends on 2030-01-01, but its prices stop on 2026-12-31" in report.faults[1]
    report = await result(tmp_path, replace(CROSS, first=date(2025, 1, 1)), KO=[100], SPY=[100])
    assert report.faults == []


@pytest.mark.parametrize(("last", "ending"), [(100, "all of it interest"), (101, "mostly interest"), (107, "%")])
async def test_the_title_says_when_the_gain_is_interest(tmp_path, last, ending):
    write(tmp_path / "macro" / "DGS3MO.csv", "date,value\n" + "".join(f"{day},3.65\n" for day in DAYS))
    assert backtest_card(await result(tmp_path, DESK, KO=[100, last])).title.endswith(ending)


SYMBOLS = ("AAPL", "MSFT", "KO", "XOM", "BTC-USD")
WEEKDAYS, EVERY_DAY = (
    np.array(DAYS[:260], "datetime64[D]"),
    np.arange("2025-01-02", "2026-01-15", dtype="datetime64[D]"),
)


def invented(seed, changed_after=None):
    """After that day, every price, macro value and far earnings date comes from another seed."""

    def noise(name, days):
        first, other = (
            np.random.default_rng([each, *name.encode()]).normal(size=len(days)) for each in (seed, seed + 1)
        )
        return first if changed_after is None else np.where(days > np.datetime64(changed_after), other, first)

    def bars(symbol):
        days = EVERY_DAY if symbol.endswith("USD") else WEEKDAYS
        close = (100 * np.cumprod(1.002 + 0.015 * noise(symbol, days))).round(2)
        open_ = (np.concatenate([[100], close[:-1]]) * (1 + 0.004 * noise(f"{symbol} open", days))).round(2)
        reach = 1 + 0.01 * abs(noise(f"{symbol} range", days))
        high, low = (np.maximum(open_, close) * reach).round(2), (np.minimum(open_, close) / reach).round(2)
        return Daily(days, open_, high, low, close, 1e6 * np.exp(0.3 * noise(f"{symbol} volume", days)))

    levels = {Series.VIX: 14, Series.HIGH_YIELD_SPREAD: 3, Series.THREE_MONTH_YIELD: 4}
    return History(
        "invented",
        {DIRECTORY[each].instrument: bars(each) for each in SYMBOLS},
        bars("SPY").closes,
        {each: Dated(WEEKDAYS, level * np.exp(0.15 * noise(each, WEEKDAYS))) for each, level in levels.items()},
        {each: DIRECTORY[each].sector for each in SYMBOLS[:4]},
        dict.fromkeys(SYMBOLS[:4], DAYS[10:400:63]),
    )


SETUPS = st.builds(
    lambda method, rate, way: Setup(method, SYMBOLS, commission_rate=rate, **way),
    st.sampled_from(Method),
    st.sampled_from([D(0), D("0.0013")]),
    st.sampled_from([{"routing": Routing.OPTION}, {"plain": True}, {}, {"routing": Routing.AUTO}]),
)


@pytest.mark.long
@settings(max_examples=80)
@given(st.integers(0, 10**6), SETUPS, st.sampled_from(DAYS[150:250]))
def test_changing_all_data_after_a_day_changes_nothing_up_to_it(seed, setup, day):
    first, second = (run(setup, history).walked for history in (invented(seed), invented(seed, day)))
    assert not np.array_equal(invented(seed).spy.values, invented(seed, day).spy.values)

    def so_far(walked):
        entries = {(e.instrument, e.quantity, e.entered, e.entry) for e in walked.trades if e.entered <= day}
        ended = [each for each in walked.trades if each.exited <= day]
        curve = walked.equity[walked.days <= np.datetime64(day)].tolist()
        return [each for each in walked.decisions if each[0] <= day], entries, ended, curve

    assert so_far(first) == so_far(second)


@pytest.mark.parametrize("method", Method)
def test_the_invented_data_gives_that_property_something_to_hold(method):
    assert len([each for each in run(Setup(method), invented(1)).walked.trades if each.exited < DAYS[200]]) >= 3


@pytest.mark.parametrize("method", Method)
def test_the_invented_data_gives_it_spreads_too(method):
    trades = run(Setup(method, routing=Routing.OPTION), invented(1)).walked.trades
    assert len([each for each in trades if each.is_modelled and each.exited < DAYS[200]]) >= 2


@pytest.mark.long
@settings(max_examples=50)
@given(st.integers(0, 10**6), SETUPS)
def test_the_parts_add_up_to_the_cent(seed, setup):
    card = backtest_card(run(setup, invented(seed)))
    data, rows = card.data, list(csv.DictReader(io.StringIO(card.file.content.decode("utf-8-sig"))))
    from_trades = data["final_equity"] - data["cash"] - data["interest"]
    assert data["final_equity"] == round(data["final_equity"], 2)
    assert (len(rows), sum(D(each["result"]) for each in rows)) == (data["trades"], from_trades)
    for parts in (data["by_kind"].values(), data["by_exit"].values()):
        assert (sum(e["trades"] for e in parts), sum(e["result"] for e in parts)) == (data["trades"], from_trades)


@pytest.mark.parametrize("way", [{"routing": Routing.OPTION}, {"plain": True}, {}], ids=["spreads", "plain", "shares"])
@pytest.mark.parametrize("method", Method)
def test_both_properties_hold_for_one_history(method, way):
    setup = Setup(method, SYMBOLS, commission_rate=D("0.0013"), **way)
    test_changing_all_data_after_a_day_changes_nothing_up_to_it.hypothesis.inner_test(1, setup, DAYS[200])
    test_the_parts_add_up_to_the_cent.hypothesis.inner_test(1, setup)


@pytest.mark.parametrize(
    ("words", "expected", "rest"),
    [
        ("", {}, ""),
        (
            "sma cross on ko, pep 2020 to 2023",
            {"method": "sma-cross", "first": "2020-01-01", "last": "2023-12-31"},
            "ko, pep",
        ),
        ("$NVDA last 2 years $50k", {"first": "2024-03-09", "cash": "50000"}, "$NVDA"),
        ("in 2020-02 plain slippage 10bp", {"first": "2020-02-01", "last": "2020-02-29", "slippage": "0.001"}, ""),
        ("watchlist since 2022 no interest", {"first": "2022-01-01", "last": "None", "interest": "False"}, "watchlist"),
        ("ko from jan 2020 to March 2021", {"first": "2020-01-01", "last": "2021-03-31"}, "ko"),
        ("MAR 2020", {"first": "2020-01-01", "last": "2020-12-31"}, "MAR"),
        ("ko 2020 to now", {"first": "2020-01-01", "last": "None"}, "ko"),
        ("ko 2020/03/02", {"first": "2020-03-02", "last": "None"}, "ko"),
        ("ko ytd vs spy?", {"first": "2026-01-01", "last": "None"}, "ko"),
        ("ko over the last 6 weeks.", {"first": "2026-01-26"}, "ko"),
        ("ko last 90 days, no slippage", {"first": "2025-12-09", "slippage": "0"}, "ko"),
        ("ON", {"routing": "None"}, "ON"),
        ("hybrid ko", {"routing": str(Routing.OPTION)}, "ko"),
        ("ko with call spreads with $50k", {"routing": str(Routing.OPTION), "cash": "50000"}, "ko"),
        ("stocks and spreads on ko", {"routing": str(Routing.OPTION)}, "ko"),
        ("hybrid ko, routing auto", {"routing": str(Routing.AUTO)}, "ko"),
        ("ko --routing=equity", {"routing": str(Routing.EQUITY)}, "ko"),
        ("ko no spreads", {"routing": str(Routing.EQUITY)}, "ko"),
        ("btc-perp", {"routing": "None"}, "btc-perp"),
        (
            "--strategy sma-cross --symbols AAPL,KO --from 2020 --to=2023 --cash 5000 --no-interest",
            {"method": "sma-cross", "first": "2020-01-01", "last": "2023-12-31", "cash": "5000", "interest": "False"},
            "AAPL,KO",
        ),
    ],
)
def test_its_terms_are_read_from_words_in_any_order(words, expected, rest):
    setup, left = read_setup(words, Setup(), date(2026, 3, 9))
    assert ({name: str(getattr(setup, name)) for name in expected}, left) == (expected, rest)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("2023 to 2020", "must start before"),
        ("plain hybrid", "A plain test trades no spreads"),
        ("routing ko", "choose equity, option or auto"),
        ("hybrid stocks only", "both for spreads and for none"),
        ("put spreads on ko", "buys only shares, coins and call spreads"),
        ("short btc 5x", "buys only shares, coins and call spreads"),
        ("size 150%", "size of each"),
        ("slippage 0.001", "add the unit"),
        ("momentum on ko", "choose consensus or sma-cross"),
        ("sma 50/200 ko", "20-day average over the 50-day"),
    ],
)
def test_terms_that_make_no_sense_are_refused(words, complaint):
    with pytest.raises(BadInput, match=complaint):
        read_setup(words, Setup(), date(2026, 3, 9))


@pytest.mark.long
def test_the_command_line_prints_one_card_with_its_files_or_says_what_is_wrong(tmp_path):
    folder = daily_folder(tmp_path / "data", KO=[99, 100, 100, 109], SPY=[500, 550])
    flags = ("backtest", "--data", folder, "--strategy", "sma-cross", "--size", "10%", "--slippage", "0", "--plain")
    (card,) = pocketdesk(*flags, "--symbols", "ko", "--from", "2026-03", "--to", "2026-03", "--json").cards
    assert card["kind"] == "backtest"
    assert {key: card["data"][key] for key in ("trades", "final_equity", "total_return", "benchmark_return")} == {
        "trades": 1,
        "final_equity": "100800",
        "total_return": "0.008",
        "benchmark_return": "0.1",
    }
    assert [each[-4:] for each in card["files"]] == [".png", ".csv"]
    for more, complaint in ((("--symbols", "ZZZ"), "ZZZ"), (("--from", "2030"), "its prices run from 2025-01-02")):
        done = pocketdesk(*flags, *more)
        assert (done.returncode, complaint in done.stderr, "Traceback" in done.stderr) == (1, True, False)


@pytest.mark.long
def test_the_command_line_takes_a_universe_and_never_reads_sp500_as_the_fund(tmp_path):
    folder = daily_folder(tmp_path / "data", KO=[100], PEP=[100], SPY=[500])
    write(folder / "sp500.csv", "symbol\nKO\nZZZ\n")
    flags = ("backtest", "--data", folder, "--json", "--symbols")
    (card,) = pocketdesk(*flags, "sp500").cards
    assert (card["data"]["symbols"], card["data"]["data_quality"]) == (["KO"], ["Left out: ZZZ (not in the data)."])
    assert "/backtest watchlist" in pocketdesk(*flags, "watchlist").stderr
    assert "Write $10000 or 10000." in pocketdesk(*flags, "ko", "--size", "10k").stderr


@pytest.fixture
async def replay(tmp_path):
    folder = daily_folder(tmp_path / "data", KO=[99, 100, 100, 103, 120], SPY=[500])
    async with replaying(tmp_path / "world.db", folder, "2026-03-12T12:00") as world:
        yield world


async def test_in_chat_it_uses_the_books_rules_and_sees_nothing_after_the_clock(replay):
    await replay.rule("default size 2%")
    card = await replay.study("backtest sma cross on coca-cola in 2026")
    assert (card.data["to"], card.data["by_exit"]) == (date(2026, 3, 11), {"end of test": {"trades": 1, "result": 57}})
    assert card.image.startswith(b"\x89PNG")
    assert "fewer than two days" in text(await replay.study("/backtest ko 2027"))


async def test_in_chat_it_runs_in_another_process_that_stop_ends_and_buttons_do_not_wait(replay, monkeypatch):
    processes, start = [], asyncio.create_subprocess_exec

    async def held(program, *_, **options):
        processes.append(await start(program, "-c", "import time; time.sleep(600)", **options))
        return processes[-1]

    monkeypatch.setattr(backtesting.asyncio, "create_subprocess_exec", held)
    card = await replay.say("buy 10 ko")
    for words in ("/backtest ko", "/backtest ko", "/backtest spy"):
        await replay.router.handle(replay.incoming(text=words))
    await until(lambda: processes)
    first, repeat, second = replay.screen.cards[-3:]
    assert ("already going" in text(repeat), "Waiting for another" in text(second)) == (True, True)
    await replay.router.handle(replay.incoming(press=replay.button("Approve", card)))
    assert await replay.held() == {"KO": 10}
    ended = await replay.send(text="/stop")
    assert [each.title for each in ended].count("Backtest stopped") == 2
    assert (len(processes), processes[0].returncode is not None, kinds([first])) == (1, True, ["progress"])
