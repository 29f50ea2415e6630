"""1,000 members, each holding a stock with its exits, send 50 messages a second for five minutes.

An argument gives another rate.
"""

import asyncio
import sys
import time
from collections import defaultdict
from random import Random

from benchmarks import report
from benchmarks.members import admit
from benchmarks.rig import TimedBotApi, cpu_seconds, desk_on, new_home, percentile, spread
from tests.backtests import FORTY
from tests.shared import MARKET
from tests.standins.models import ModelServer, Reply
from tests.standins.telegram import words

MEMBERS, A_SECOND, SECONDS = 1000, 50, 300
QUESTION, ORDER = "what matters most in trading, in your view?", "buy 1 ${symbol}"
# In a hundred: each message's share, and words that its answer must hold. Every order is then approved.
MIX = {
    "/positions": (30, "Stop"),
    "/balance": (20, "Cash"),
    "/orders": (15, "open order"),
    "/history": (10, "Bought"),
    "/watch ${symbol}": (10, "atch"),
    "/quote ${symbol}": (8, "replay"),
    ORDER: (2, "Buy 1"),
    QUESTION: (5, "each trade"),
}


async def converse(api, user, message, symbol, seconds):
    taken, answer = await api.ask(message.format(symbol=symbol), user, holding=MIX[message][1])
    assert "went wrong" not in words(answer), words(answer)
    seconds[message].append(taken)
    if message == ORDER:
        began, filled = time.perf_counter(), api.next_message(user, holding="Bought 1")
        api.tap(answer, "Approve", user)
        seconds["Approve"].append((await filled)[0] - began)


async def crowd(api, users, seconds, a_second):
    """Arrivals are random and wait for no answer, so a slow desk gets no respite. Gives how many were lost."""
    random, conversations = Random(1), []
    due = time.perf_counter()
    for number in range(a_second * SECONDS):
        due += random.expovariate(a_second)
        await asyncio.sleep(due - time.perf_counter())
        (message,) = random.choices(list(MIX), [share for share, _ in MIX.values()])
        talk = converse(api, users[number % len(users)], message, random.choice(FORTY), seconds)
        conversations.append(asyncio.create_task(talk))
    failures = [each for each in await asyncio.gather(*conversations, return_exceptions=True) if each]
    for failure in failures[:3]:
        print(repr(failure))
    return len(failures)


async def main(a_second=A_SECOND):
    async def answer(body):
        return Reply("Patience matters more than timing. So does the size of each trade.")

    seconds = defaultdict(list)
    async with new_home() as home, TimedBotApi().serving() as api, ModelServer().serving() as model:
        users = await admit(home, MEMBERS, lambda user: [f"/buy 5 ${FORTY[user % len(FORTY)]}"])
        model.improviser = answer
        settings = model.settings("together") | {f"cost_{each}_limit": 0 for each in ("day", "week", "month")}
        async with desk_on(api, home, "--data", MARKET, **settings) as desk:
            print(f"Launch to first reply, with every book to reconcile: {(await api.ask('/help'))[0]:.1f} s")
            # Loads the model's SDK and matplotlib, which a desk does once.
            await api.ask(QUESTION, holding=MIX[QUESTION][1])
            await api.ask("/quote KO")
            before, began = cpu_seconds(desk.pid), time.perf_counter()
            lost = await crowd(api, users, seconds, a_second)
            print(f"The desk used {(cpu_seconds(desk.pid) - before) / (time.perf_counter() - began):.0%} of a core")
    for message, each in seconds.items():
        print(f"{message}: {spread(each)}")
    every = [taken for each in seconds.values() for taken in each]
    return report({f"Under load: {lost} lost; {spread(every)}": not lost and percentile(every) < 0.25})


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*map(int, sys.argv[1:]))))
