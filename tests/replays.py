"""A desk in replay, over daily bars that a test writes or over the recorded ones."""

from contextlib import asynccontextmanager
from datetime import date, timedelta

from bot.archives import Source
from market import calendar
from market.recorded import RecordedFolder
from market.replay import ReplayMarket
from tests.folders import write
from tests.world import MONDAY, World, at

DAYS = [each.day for each in calendar.sessions_between("XNYS", date(2025, 1, 2), date(2026, 12, 31))]


def daily_folder(folder, **courses):
    """A course is the price before `MONDAY`, then each close from that day on; the last stays. A day opens where
    the one before closed, unless it is given as (open, high, low, close)."""
    start = DAYS.index(MONDAY.date())
    for symbol, course in courses.items():
        rows, before = ["date,open,high,low,close,volume"], course[0]
        for index, day in enumerate(DAYS):
            step = course[min(max(0, index - start + 1), len(course) - 1)]
            prices = step if isinstance(step, tuple) else (before, max(before, step), min(before, step), step)
            rows.append(f"{day},{','.join(map(str, prices))},1000000")
            before = prices[-1]
        write(folder / "daily" / f"{symbol}.csv", "\n".join(rows) + "\n")
    return folder


class Replay(World):
    def __init__(self, path, folder, start=None, **settings):
        super().__init__(path, **settings)
        self.clock = type(self.clock)(at(start)) if start else self.clock
        self.market = ReplayMarket(RecordedFolder(folder, self.clock), self.clock)
        self.source = Source.of(self.settings, folder)

    async def advance(self, **span):
        return await self._shown(self.desk.jobs.advance(self.clock, timedelta(**span)))


@asynccontextmanager
async def replaying(path, folder, start=None, **settings):
    world = Replay(path, folder, start, **settings)
    await world.start()
    try:
        yield world
    finally:
        await world.stop()
