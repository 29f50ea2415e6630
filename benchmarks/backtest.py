"""The plain `sma-cross` test beside three other engines, and a ranking of 500 symbols.

Each figure is the best of several runs.
"""

import asyncio
import json
import subprocess
import sys
import time
from dataclasses import replace
from datetime import date
from decimal import Decimal
from tempfile import TemporaryDirectory

import tests.offline.sitecustomize  # noqa: F401
from benchmarks import PEERS_PYTHON, peers, report
from core.clock import ManualClock
from core.instruments import Instrument
from core.requests import Size, SizeKind
from market.recorded import RecordedFolder
from market.replay import ReplayMarket
from tests.backtests import FORTY, PLAIN, PLAIN_FLAGS, history_of
from tests.process import pocketdesk
from tests.shared import MARKET
from tests.sheets import LAST_EVENING
from trading.backtest.report import run
from trading.priority import Priority
from trading.scanner.ranking import Ranking, Scanner

RUNS = 3
ENGINES = ("backtrader", "vectorbt", "backtesting")


def timed(work, runs=RUNS):
    seconds = []
    for _ in range(runs):
        began, result = time.perf_counter(), work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


def peer(engine):
    def program(runs):
        command = [PEERS_PYTHON, "-P", peers.__file__, engine, MARKET, ",".join(FORTY), str(runs)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    # The first run fills the caches of compiled code.
    warm = min(program(RUNS)["seconds"][1:])
    whole, result = timed(lambda: program(1))
    return whole, warm, result


def ours(setup, history):
    with TemporaryDirectory() as home:
        flags = ("--data", MARKET, "--symbols", ",".join(FORTY), *PLAIN_FLAGS)
        whole, done = timed(lambda: pocketdesk("backtest", *flags, POCKETDESK_HOME=home))
    return whole, timed(lambda: run(setup, history))[0], done.cards[0]["data"]


def growth(setup, history):
    """How much longer ten times the days take, and ten times the symbols at a tenth of the size."""
    year = {each: daily.between(date(2025, 8, 21), setup.last) for each, daily in history.daily.items()}
    decade = {each: daily.between(setup.first, setup.last) for each, daily in history.daily.items()}
    copies = {replace(each, symbol=f"{each.symbol}{n}"): daily for each, daily in decade.items() for n in range(10)}
    smaller = replace(setup, size=Size(SizeKind.PERCENT, Decimal(1)))
    short, usual, wide = (
        timed(lambda: run(terms, replace(history, daily=daily)), 5)[0]  # noqa: B023
        for terms, daily in ((setup, year), (setup, decade), (smaller, copies))
    )
    return usual / short, wide / usual


class Copies(ReplayMarket):
    """`KO.7` has KO's data."""

    async def bars(self, instrument, timeframe, days):
        return await super().bars(await self.lookup(instrument.symbol.partition(".")[0]), timeframe, days)

    async def earnings(self, instrument):
        return await super().earnings(await self.lookup(instrument.symbol.partition(".")[0]))


async def ranking_seconds():
    clock, seconds = ManualClock(LAST_EVENING), []
    scanner = Scanner(Copies(RecordedFolder(MARKET, clock), clock), clock, is_live=False, priority=Priority())
    symbols = [Instrument(f"{FORTY[number % 40]}.{number}", "A copy") for number in range(500)]
    for _ in range(1 + RUNS):
        began, ranking = time.perf_counter(), Ranking(len(symbols))
        await scanner.rank(symbols, ranking, lambda: None)
        seconds.append(time.perf_counter() - began)
        assert (len(ranking.scored), ranking.unread) == (500, {})
    return min(seconds[1:])


def main():
    setup = replace(PLAIN, symbols=FORTY)
    history = asyncio.run(history_of(setup))
    figures = {"pocketdesk": ours(setup, history), **{engine: peer(engine) for engine in ENGINES}}
    for name, (whole, warm, result) in figures.items():
        outcome = f"{result['trades']} trades, ${float(result['final_equity']):,.0f}"
        print(f"{name}: {whole:.2f} s as a process, {warm:.3f} s warm; {outcome}")
    (whole, warm, _), (slow_whole, slow_warm, _) = figures["pocketdesk"], figures["backtrader"]
    days, symbols = growth(setup, history)
    ranked = asyncio.run(ranking_seconds())
    checks = {
        f"Against backtrader as a process: {slow_whole / whole:.1f}x": slow_whole / whole >= 8,
        f"Against backtrader warm: {slow_warm / warm:.0f}x": slow_warm / warm >= 25,
        "The fastest as a process": whole == min(each[0] for each in figures.values()),
        f"Ten times the days: {days:.1f}x; the symbols: {symbols:.1f}x": max(days, symbols) <= 12,
        f"Ranking 500 symbols from cached bars: {ranked:.2f} s": ranked < 1,
    }
    return report(checks)


if __name__ == "__main__":
    sys.exit(main())
