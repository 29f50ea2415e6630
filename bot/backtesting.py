"""Runs a backtest. From chat it has a process of its own, since a busy thread would slow everyone's buttons."""

import asyncio
import os
import pickle
import sys
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from bot.archives import Source
from bot.cards import Card, error_card
from bot.cards.backtests import backtest_card, growth_of
from bot.charts.fonts import wording_a_chart
from bot.charts.pictures import draw
from core.clock import SystemClock
from core.errors import DeskError
from core.instruments import AssetKind
from core.language import Language, speaking, spoken, tr
from trading.backtest.history import read_history
from trading.backtest.report import run
from trading.backtest.setup import Setup

# Yahoo has sixty years of some prices, and nothing to go with most of them.
_USUAL_SPAN = timedelta(days=3652)


@dataclass(frozen=True)
class Job:
    setup: Setup
    source: Source
    # The last finished day of each kind of asset, where the desk's clock limits that.
    known_through: Mapping[AssetKind, date] = field(default_factory=dict)
    language: Language = field(default_factory=spoken)


async def backtest(job: Job, painter: Executor | None = None) -> Card:
    setup, clock = job.setup, SystemClock()
    if job.source.is_remote and not setup.first:
        last = min(setup.last or date.max, clock.now().date(), *job.known_through.values())
        setup = replace(setup, first=last - _USUAL_SPAN)
    report = run(setup, await read_history(job.source.open(clock), setup, job.known_through))
    with wording_a_chart():
        drawing = asyncio.get_running_loop().run_in_executor(painter, draw, growth_of(report))
    return replace(backtest_card(report), image=await drawing)


async def backtest_apart(job: Job) -> Card:
    """Cancelling it ends the process."""
    # -P keeps the working folder off the path, where a folder named `core` or `market` would be imported.
    # Its own group keeps Ctrl-C from it. A session of its own would also, on Linux, undo its lower priority.
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0
    )
    try:
        answer, complaints = await process.communicate(pickle.dumps(job))
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise ChildProcessError(f"The backtest ended with {process.returncode}: {complaints[-4000:]!r}")
    card: Card = pickle.loads(answer)
    return card


def _work() -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    job: Job = pickle.load(sys.stdin.buffer)
    with speaking(job.language):
        try:
            card = asyncio.run(backtest(job))
        except DeskError as error:
            card = error_card(tr("No backtest: {why}", why=error))
    pickle.dump(card, answers)
    answers.flush()


if __name__ == "__main__":
    _work()
