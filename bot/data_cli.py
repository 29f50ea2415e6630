"""`pocketdesk backtest` and `pocketdesk record`. Neither opens a desk, so both work beside a running one."""

import asyncio
import re
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.archives import Source
    from bot.settings import Settings


@dataclass(frozen=True)
class Flags:
    """As they were typed."""

    strategy: str
    symbols: str
    first: str | None
    last: str | None
    cash: str | None
    size: str | None
    slippage: str | None
    commission: str | None
    plain: bool
    interest: bool
    routing: str | None


@contextmanager
def early_painter() -> Iterator[Executor]:
    """Loading matplotlib takes as long as a whole test, so another process does that meanwhile."""
    with ProcessPoolExecutor(1, initializer=_prepare_to_paint) as painter:
        painter.submit(int)
        yield painter


def _prepare_to_paint() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from bot.charts.pictures import Growth, draw

    # The first drawing loads the fonts and the PNG writer.
    draw(Growth("Warm", "up", "", [date(2000, 1, 3), date(2000, 1, 4)], {"Test": [1, 2]}))


async def backtest(settings: "Settings", data: Path | None, flags: Flags, as_json: bool, painter: Executor) -> int:
    from bot import backtesting
    from bot.archives import Source
    from bot.platforms.printing import Printer, save_files
    from storage.home import Home
    from trading.backtest import words
    from trading.backtest.setup import Setup

    usual, source = Setup(), Source.of(settings, data)
    members = await _members(flags.symbols, source)
    setup = Setup(
        words.read_method(flags.strategy),
        members or _symbols(flags.symbols),
        None if flags.first is None else words.read_bound(flags.first, is_last=False),
        None if flags.last is None else words.read_bound(flags.last, is_last=True),
        usual.cash if flags.cash is None else words.read_cash(flags.cash),
        None if flags.size is None else words.read_flag_size(flags.size),
        usual.slippage if flags.slippage is None else words.read_cost(flags.slippage),
        usual.commission_rate if flags.commission is None else words.read_cost(flags.commission),
        flags.plain,
        flags.interest,
        all_needed=not members,
        routing=None if flags.routing is None else words.read_routing(flags.routing),
    )
    Home(settings.home).make()
    card = await backtesting.backtest(backtesting.Job(setup, source), painter)
    Printer(as_json).show(1, card, await asyncio.to_thread(save_files, card, settings.home / "files"))
    return 0


async def record(settings: "Settings", folder: Path, symbols: str, first: str) -> int:
    from bot.archives import Source
    from core.clock import SystemClock
    from market import recording
    from market.directory import BLUE_CHIPS, SPY
    from trading.backtest.words import read_bound

    source = Source.of(settings, None)
    named = await _members(symbols, source) or _symbols(symbols) or BLUE_CHIPS
    wanted = list(dict.fromkeys([*named, SPY.symbol]))
    archive, failures = source.open(SystemClock()), 0
    async for name, outcome in recording.record(archive, folder, wanted, read_bound(first, is_last=False)):
        failures += not isinstance(outcome, str)
        print(f"{'✓' if isinstance(outcome, str) else '✗'} {name}: {outcome}", flush=True)
    print(f"{failures} could not be had; run it again for those." if failures else f"Use it with --data {folder}")
    return int(failures > 0)


async def _members(typed: str, source: "Source") -> tuple[str, ...]:
    """Nothing unless the words name a universe."""
    from core.errors import BadInput
    from core.universes import Universe, universe_in
    from market.directory import BLUE_CHIPS

    universe = universe_in(typed)
    if universe is Universe.SP500:
        return tuple(each.symbol for each in await source.index_members())
    if universe in (Universe.WATCHLIST, Universe.OWN):
        raise BadInput(f"Only a desk knows {universe.label}. Name the symbols, or send /backtest {universe} in chat.")
    return tuple(BLUE_CHIPS) if universe else ()


def _symbols(typed: str) -> tuple[str, ...]:
    from market.symbols import known_symbol

    names = filter(None, re.split(r"[,;\s]+", typed))
    return tuple(dict.fromkeys(known_symbol(name) or name.lstrip("$").upper() for name in names))
