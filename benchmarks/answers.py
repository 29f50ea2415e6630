"""How soon a warm desk answers: a command from cached data, and the first words of a model."""

import asyncio
import sys
import time

from benchmarks import report
from benchmarks.rig import TimedBotApi, desk_on, new_home, percentile, spread
from tests.shared import MARKET
from tests.standins.models import ModelServer, Reply
from tests.standins.telegram import words

HELD = ("KO", "AAPL", "MSFT", "JPM", "XOM")
COMMANDS = ("/positions", "/balance", "/orders", "/history", "/watchlist", "/status", "/help", "/quote KO", "/risk")
ROUNDS, QUESTIONS = 20, 40
MODEL_SECONDS = 0.3
PAUSE_SECONDS = 0.05


async def trade(api, order, done):
    _, card = await api.ask(order, holding="?")
    filled = api.next_message(holding=done)
    api.tap(card, "Approve")
    await filled


async def commands(api):
    seconds = {command: [] for command in COMMANDS}
    for _ in range(1 + ROUNDS):
        for command in COMMANDS:
            await asyncio.sleep(PAUSE_SECONDS)
            taken, answer = await api.ask(command)
            assert "went wrong" not in words(answer)
            seconds[command].append(taken)
    return {command: each[1:] for command, each in seconds.items()}


async def added_to_first_token(api, model):
    """From the message to the first words on Telegram, less the time for which the model kept silent."""
    silences, added = [], []

    async def answer(body):
        began = time.perf_counter()
        await asyncio.sleep(MODEL_SECONDS)
        silences.append(time.perf_counter() - began)
        return Reply("Patience matters more than timing. So does the size of each trade.", gate=seen)

    model.improviser = answer
    for _ in range(1 + QUESTIONS):
        seen = asyncio.Event()
        seconds, _ = await api.ask("what matters most in trading, in your view?", holding="Patience")
        added.append(seconds - silences[-1])
        finished = api.next_message(holding="each trade")
        seen.set()
        await finished
        await asyncio.sleep(PAUSE_SECONDS)
    return added


async def main():
    async with (
        new_home() as home,
        TimedBotApi().serving() as api,
        ModelServer().serving() as model,
        desk_on(api, home, "--data", MARKET, **model.settings("together")),
    ):
        for symbol in HELD:
            await trade(api, f"/buy 5 {symbol}", "Bought")
        await api.ask(f"/watch {' '.join(HELD)}")
        by_command = await commands(api)
        first, *added = await added_to_first_token(api, model)
    for command, seconds in by_command.items():
        print(f"{command}: {spread(seconds)}")
    print(f"Added to the first question after a launch: {first * 1000:.0f} ms")
    every = [each for seconds in by_command.values() for each in seconds]
    return report(
        {
            f"A command from cached data: {spread(every)}": percentile(every) <= 0.025,
            f"Added to the first token: {spread(added)}": percentile(added) <= 0.05,
        }
    )


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
