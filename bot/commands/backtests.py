"""A backtest from chat, under the book's own rules and no further than the desk's clock."""

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from bot.backtesting import Job, backtest_apart
from bot.cards import Card, Text
from bot.commands.declare import Call, Subject
from core.instruments import AssetKind
from core.language import tr
from core.universes import universe_in
from market.directory import DIRECTORY
from trading.backtest.setup import Setup
from trading.backtest.words import read_setup

commands = Subject("Research")


@commands.command(
    "backtest",
    "/backtest · /backtest sma-cross AAPL KO 2020 to 2023",
    reads=True,
    notes="Also: last 5 years, $50k, size 10%, slippage 10bp, commission 5bp, plain, no interest, watchlist. "
    "Add hybrid or spreads for call spreads at modelled prices, or stocks only for none.",
)
async def backtest(call: Call) -> Card | None:
    """Test a strategy on past daily bars, against SPY."""
    desk = call.desk
    setup, names = read_setup(call.words, Setup(rules=call.book.rules), call.today)
    universe = universe_in(names)
    named = await desk.ideas.members(call.person_id, universe) if universe else names and await call.resolve_each(names)
    setup = replace(setup, symbols=tuple(each.symbol for each in named or ()), all_needed=universe is None)
    stock, coin = (desk.scanner.last_close(DIRECTORY[each].instrument) for each in ("SPY", "BTC-USD"))
    known_through = {kind: coin if kind is AssetKind.COIN else stock for kind in AssetKind}
    await desk.errands.start(_Backtest(Job(setup, desk.source, known_through), desk.backtests), call.place)
    return None


@dataclass
class _Backtest:
    job: Job
    turns: asyncio.Lock
    started: bool = False
    card: Card | None = None

    @property
    def identity(self) -> Hashable:
        return repr(self.job)

    def progress(self) -> Card:
        waits = self.turns.locked() and not self.started
        doing = tr("Downloading history, then testing…") if self.job.source.is_remote else tr("Testing…")
        return Card(
            "progress",
            tr("Backtest: {what}", what=self.job.setup.method),
            [Text(tr("Waiting for another…") if waits else doing)],
        )

    async def work(self, on_progress: Callable[[], None]) -> None:
        async with self.turns:
            self.started = True
            on_progress()
            self.card = await backtest_apart(self.job)

    async def result(self) -> Card:
        return self.card or Card("notice", tr("Backtest stopped"))
