"""On the recorded data, the backtester agrees with backtrader, with QuantStats, and with the desk itself."""

from dataclasses import replace
from datetime import date
from statistics import median

import matplotlib
import pandas as pd
import pytest

from benchmarks import peers
from core.requests import Size, SizeKind
from storage import orders
from tests.backtests import FORTY, PLAIN, history_of, spreads_beside_the_model
from tests.replays import replaying
from tests.shared import MARKET, needs_recordings
from tests.world import D, at, labels
from trading.backtest.report import run
from trading.backtest.setup import Setup

pytestmark = needs_recordings


async def report_of(setup):
    return run(setup, await history_of(setup))


@pytest.mark.parametrize("symbols", [("AAPL", "KO"), pytest.param(FORTY, marks=pytest.mark.long)], ids=["two", "forty"])
async def test_the_plain_run_is_within_3_percent_of_backtrader(symbols):
    ours, theirs = (
        (await report_of(replace(PLAIN, symbols=symbols))).walked,
        peers.backtrader(peers.frames_in(MARKET, symbols)),
    )
    assert len(ours.trades) == pytest.approx(theirs["trades"], rel=0.03)
    assert float(ours.final_equity) == pytest.approx(theirs["final_equity"], rel=0.03)


@pytest.mark.long
async def test_without_the_three_known_differences_every_trade_is_the_same():
    symbols = FORTY[18:30]
    ours = (await report_of(replace(PLAIN, symbols=symbols, size=Size(SizeKind.PERCENT, D(5))))).walked
    theirs = peers.backtrader(peers.frames_in(MARKET, symbols), 0.05, like_the_desk=True)
    assert ours.passed_over == {"opened past its stop": 2}
    assert {(each.instrument.symbol, str(each.entered)) for each in ours.trades} == set(theirs["entries"])
    assert float(ours.final_equity) == pytest.approx(theirs["final_equity"], abs=1)


@pytest.mark.long
@pytest.mark.parametrize("setup", [replace(PLAIN, symbols=FORTY), Setup(first=date(2019, 1, 2))], ids=["plain", "desk"])
async def test_the_metrics_are_those_of_quantstats(setup):
    # Importing it restyles every chart in the process.
    with matplotlib.rc_context():
        from quantstats import stats

    report = await report_of(setup)
    days = pd.DatetimeIndex(report.walked.days)
    riskless = pd.Series(report.walked.cash_returns, days).iloc[1:]
    for curve, ours in ((report.walked.equity, report.curve), (report.spy, report.benchmark)):
        returns = pd.Series(curve, days).pct_change().iloc[1:]
        assert vars(ours) == pytest.approx(
            {
                "total_return": stats.comp(returns),
                "max_drawdown": -stats.max_drawdown(returns),
                "cagr": stats.cagr(returns),
                "sharpe": stats.sharpe(returns - riskless),
                "sortino": stats.sortino(returns - riskless),
            },
            rel=1e-9,
        )
    results = pd.Series([float(each.result) for each in report.walked.trades])
    assert float(report.trades.win_rate) == pytest.approx(stats.win_rate(results, prepare_returns=False), abs=0.002)
    assert float(report.trades.profit_factor) == pytest.approx(stats.profit_factor(results, prepare_returns=False))


@pytest.mark.long
async def test_modelled_spreads_are_within_a_tenth_of_the_recorded_ones():
    errors = [abs(modelled.price / real.price - 1) for _, real, modelled in await spreads_beside_the_model()]
    assert len(errors) == 12
    assert median(errors) < D("0.04")
    assert max(errors) < D("0.1")


@pytest.mark.long
async def test_a_replay_in_chat_makes_the_backtests_trades(tmp_path):
    """A person scans after each close and approves every new idea's card. The weeks end in the crash of 2020."""
    setup = Setup(symbols=FORTY[:24], first=date(2019, 12, 30), last=date(2020, 3, 6), interest=False)
    walked = (await report_of(setup)).walked
    async with replaying(tmp_path / "world.db", MARKET, "2019-12-30T16:30") as world:
        await world.say(f"/scan use {' '.join(f'${each}' for each in setup.symbols)}")
        for day in walked.days.tolist():
            await world.advance(seconds=(at(f"{day}T16:30") - world.clock.now()).total_seconds())
            for idea in (await world.study("/scan")).data["ideas"]:
                if idea["standing"] == "new":
                    card = await world.study(f"/memo ${idea['symbol']}")
                    if "Approve" in labels(card):
                        await world.press("Approve", card)
        filled = [each.order for each in await orders.history(world.db.reader, world.book.id, 0, 500)]
        equity = (await world.say("/balance")).data["equity"]

    expected = [(e.instrument.symbol, "buy", e.quantity, e.entered, e.entry) for e in walked.trades]
    expected += [
        (e.instrument.symbol, "sell", e.quantity, e.exited, e.exit) for e in walked.trades if e.ending != "end of test"
    ]
    assert sorted((e.symbol, e.side, e.quantity, e.fill.at.date(), e.fill.price) for e in filled) == sorted(expected)
    assert equity == pytest.approx(walked.final_equity, abs=D("0.05"))
    assert len(walked.trades) >= 10
    assert {each.ending for each in walked.trades} >= {"stop", "target"}
