"""Commands for a person with 10,000 messages and 1,000 orders, and for one with ten times as many."""

import asyncio
import statistics
import sys
import time
from datetime import timedelta
from itertools import cycle
from random import Random

from benchmarks import report
from benchmarks.rig import new_home
from core.messages import Message, Role
from market import calendar
from storage import threads
from tests.world import CHAT, World, at, bar, text

SIZES = ((10_000, 1_000), (100_000, 10_000))
FIRST_DAY, DAYS = at("2026-03-09T10:00"), 250
SYMBOLS = ("KO", "NVDA", "AAPL", "MSFT", "AMD")
COMMANDS = (
    *("/positions", "/balance", "/orders", "/history", "/risk", "/quote KO", "/quote TSLA", "/threads", "/status"),
    *("/cost", "/sentinel", "/watchlist", "/theses", "/buy 1 KO", "Approve a buy", "/close KO", "Approve a sale"),
)
# Their answer is drawn from every trade or message.
REPORTS = ("/performance", "/scorecard", "/recall margin")
RUNS = 15
_WORDS = ("margin", *(f"word{number}" for number in range(2000)))


async def fill(world, messages, orders):
    """Every order is approved and filled, over as many trading days whatever the size."""
    # Until the restart, since this part is not timed.
    world.db._writer.here.execute("PRAGMA synchronous = OFF")
    async with world.db.transaction() as tx:
        thread = await threads.enter(tx, world.desk.owner_id, CHAT, world.clock.now())
    symbols, random = cycle(SYMBOLS), Random(1)
    for day in range(1, DAYS + 1):
        while await world.count("orders") < orders * day / DAYS:
            await world.do(f"/buy 1 {(symbol := next(symbols))}")
            await world.do(f"/close {symbol}")
            world.screen.cards.clear()
        async with world.db.transaction() as tx:
            for _ in range((messages * day // DAYS - await tx.value("SELECT count(*) FROM messages")) // 2):
                asked, answer = (" ".join(random.choices(_WORDS, k=count)) for count in (8, 60))
                turn = await threads.open_turn(tx, thread, Message(Role.USER, asked), asked, world.clock.now())
                await threads.extend_turn(tx, thread, turn, [Message(Role.ASSISTANT, answer)], world.clock.now())
        await world.tick(seconds=(calendar.next_session("XNYS", now := world.clock.now()).opens - now).total_seconds())
    await world.tick(days=7)
    for symbol in SYMBOLS[1:]:
        await world.do(f"/buy 2 {symbol}")


async def seconds_of(world, command):
    began = time.perf_counter()
    cards = await (world.press("Approve") if command.startswith("Approve") else world.send(text=command))
    assert cards[-1].kind != "error", text(cards[-1])
    return time.perf_counter() - began


async def main():
    async with new_home() as home:
        worlds = [World(home / f"{orders}.db") for _, orders in SIZES]
        for world, size in zip(worlds, SIZES, strict=True):
            await world.start()
            await fill(world, *size)
            await world.restart()
            start = world.clock.now() - timedelta(days=200)
            days = [bar(start + timedelta(days=n), 99, 101, 98, 100) for n in range(199)]
            world.market.daily = dict.fromkeys(("KO", "TSLA"), days)
            print(f"{await world.count('messages'):,} messages, {await world.count('orders'):,} orders")
        runs = [[[await seconds_of(w, each) for w in worlds] for each in (*COMMANDS, *REPORTS)] for _ in range(RUNS)]
        for world in worlds:
            await world.stop()
    growth = {}
    for command, pairs in zip((*COMMANDS, *REPORTS), zip(*runs, strict=True), strict=True):
        small, large = map(statistics.median, zip(*pairs, strict=True))
        growth[command] = large / small
        print(f"{command}: {small * 1000:.1f} ms, then {large * 1000:.1f} ms")
    command, whole = (max(each, key=growth.get) for each in (COMMANDS, REPORTS))
    return report(
        {
            f"Ten times the history, commands: at worst {growth[command]:.2f}x, {command}": growth[command] <= 1.5,
            f"Ten times the history, reports: at worst {growth[whole]:.2f}x, {whole}": growth[whole] <= 1.5,
        }
    )


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
