"""One pass over 1,000 people's 10 criteria each, on 500 symbols."""

import asyncio
import math
import sys
import time
from collections import Counter
from datetime import date
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import tests.offline.sitecustomize  # noqa: F401
from core.criteria.context import Context
from core.criteria.words import read_criteria
from core.instruments import Instrument
from core.market import Bar, Figure, Observation, Series
from core.tripwires import Purpose, Tripwire
from market import calendar
from storage import people, tripwires
from tests.standins.models import ModelServer
from tests.world import MONDAY, D, World, at

PEOPLE, SYMBOLS, TARGET_SECONDS = 1000, 500, 2
CRITERIA = (
    "below 80; drops 8% in a day; down 25% from entry; 30% off its high; 2 closes 15% below sma50; rsi < 10; "
    "volume > 5x and below 70; lags spy by 30% over 3 months; gross margin < 30%; vix > 40"
)


async def populate(world):
    random, market = Random(1), world.market
    sessions = calendar.sessions_between("XNYS", date(2025, 2, 24), MONDAY.date())
    listed = [Instrument(f"S{number}", f"Company {number}") for number in range(SYMBOLS)]
    for symbol in (*(each.symbol for each in listed), "SPY"):
        closes = [D(f"{100 * math.exp(random.gauss(0, 0.01)):.2f}") for _ in sessions]
        market.daily[symbol] = [Bar(s.opens, s.closes, c, c, c, c, 1000) for s, c in zip(sessions, closes, strict=True)]
        market.prices[symbol], market.figures[symbol] = (
            100,
            [Figure("Gross margin", D("0.6"), "fraction", MONDAY.date())],
        )
    market.series[Series.VIX] = [Observation(MONDAY.date(), D(18), "test")]
    criteria = read_criteria(CRITERIA, Context(MONDAY.date(), is_thesis=True))
    assert len(criteria) == 10
    assert all(each.rule for each in criteria)
    async with world.db.transaction() as tx:
        for _ in range(PEOPLE):
            person = await people.add(tx, "member", "", MONDAY)
            book = await people.add_book(tx, person.id, "paper", "paper")
            for criterion in criteria:
                watched = Tripwire(person.id, book.id, random.choice(listed), Purpose.KILL, criterion, MONDAY, D(100))
                await tripwires.add(tx, watched)


def count_fetches(market):
    counts = Counter()

    def counted(name, fetch):
        return lambda subject, *rest: (
            counts.update([(getattr(subject, "symbol", subject), name)]) or fetch(subject, *rest)
        )

    for name in ("quote", "bars", "actions", "fundamentals", "earnings", "macro", "news"):
        setattr(market, name, counted(name, getattr(market, name)))
    return counts


async def main():
    missed = False
    with TemporaryDirectory() as home:
        async with ModelServer().serving() as server:
            world = World(Path(home) / "desk.db", **server.settings("together"))
            await world.start()
            await populate(world)
            fetches = count_fetches(world.market)
            falling = {f"S{number}": 79 for number in range(SYMBOLS // 10)}
            for name, moment, prices, is_cached in (
                ("first after a start", "10:00", {}, False),
                ("the next", "10:01", {}, True),
                ("the next", "10:02", {}, True),
                ("a tenth of the symbols fall 21%", "10:03", falling, True),
                ("the close", "16:20", {}, False),
            ):
                fetches.clear()
                world.market.prices |= prices
                world.clock.move_to(at(f"2026-03-09T{moment}"))
                before, began = await world.count("firings"), time.perf_counter()
                await world.desk.watching.check()
                seconds, fired = time.perf_counter() - began, await world.count("firings") - before
                most = max(Counter(symbol for symbol, _ in fetches.elements()).values())
                print(f"{name}: {seconds:.2f} s, {fired} alerts, at most {most} fetches a symbol")
                missed |= max(fetches.values()) > 1 or (is_cached and (seconds > TARGET_SECONDS or most > 1))
            await world.stop()
            print(f"Model calls: {len(server.requests)}")
    return "A target was missed." if missed or server.requests else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
