"""From a tap on Approve to the order at Alpaca's stand-in, on an idle desk and on a busy one."""

import asyncio
import os
import sys
import time
from random import Random

from benchmarks import report
from benchmarks.members import admit
from benchmarks.rig import TimedBotApi, desk_on, new_home, percentile, spread
from core.clock import SystemClock
from market.recorded import RecordedFolder
from market.replay import ReplayMarket
from tests.backtests import FORTY
from tests.shared import MARKET
from tests.standins.alpaca import KEY, SECRET, AlpacaServer, Venue, contract
from tests.standins.models import ModelServer
from tests.standins.seats import Seats
from tests.world import until

HELD, TRADED = ("AAPL", "MSFT", "JPM", "XOM"), "KO"
TAPS, DEBATES = 60, 20
MODEL_SECONDS = (1, 5)
# Words of each run's result, and not of its progress.
ENDINGS = {"/debate": "confident", "/scan": "Regime:", "/backtest": "against SPY"}


class TimedAlpaca(AlpacaServer):
    ordered = None

    async def handle(self, request):
        if request.method == "POST" and self.ordered and not self.ordered.done():
            self.ordered.set_result(time.perf_counter())
        return await super().handle(request)


async def alpaca_at_recorded_prices():
    # Checking each reply against Alpaca's contract would be most of what is timed.
    contract.request_faults = contract.reply_faults = lambda *_: []
    clock = SystemClock()
    market = ReplayMarket(RecordedFolder(MARKET, clock), clock)
    prices = {each: (await market.quote(await market.lookup(each))).price for each in (*HELD, TRADED)}
    return TimedAlpaca(Venue(clock, prices))


async def approve(api, alpaca, order, done):
    _, card = await api.ask(order, holding="?")
    alpaca.ordered, filled = asyncio.get_running_loop().create_future(), api.next_message(holding=done)
    # A person reads the card first.
    await asyncio.sleep(0.2)
    began = time.perf_counter()
    api.tap(card, "Approve")
    await filled
    return await alpaca.ordered - began


async def taps(api, alpaca):
    seconds, held = [], len(alpaca.venue.orders)
    for _ in range(TAPS):
        seconds.append(await approve(api, alpaca, f"/buy 1 {TRADED}", "Bought"))
        await approve(api, alpaca, f"/close {TRADED}", "Sold")
        # As if ten minutes passed: the desk reads the latest orders before each new one, and nobody makes a hundred.
        del alpaca.venue.orders[held:]
    return seconds


async def again_and_again(api, user, command, ended):
    while True:
        await api.ask(command, user, holding=ENDINGS[command.split()[0]])
        ended.append(command.split()[0])
        await asyncio.sleep(0.1)


def synced_write_seconds(folder):
    seconds = []
    with (folder / "probe").open("wb", buffering=0) as file:
        for _ in range(50):
            began = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            seconds.append(time.perf_counter() - began)
    return percentile(seconds, 0.5)


async def main():
    seats, random = Seats(wordy=True), Random(1)

    async def answer(body):
        await asyncio.sleep(random.uniform(*MODEL_SECONDS))
        return await seats(body)

    async with (
        new_home() as home,
        TimedBotApi().serving() as api,
        ModelServer().serving() as model,
        (await alpaca_at_recorded_prices()).serving() as alpaca,
    ):
        *debaters, scanner, tester = await admit(home, DEBATES + 2)
        model.improviser = answer
        settings = model.settings("together") | {f"cost_{each}_limit": 0 for each in ("day", "week", "month")}
        settings |= {"broker_service": "alpaca", "alpaca_api_key": KEY, "alpaca_secret_key": SECRET}
        settings |= {"alpaca_base_url": alpaca.url, "alpaca_data_url": alpaca.url}
        async with desk_on(api, home, "--data", MARKET, **settings):
            for symbol in HELD:
                await approve(api, alpaca, f"/buy 5 {symbol}", "Bought")
            idle, ended = await taps(api, alpaca), []
            work = {user: f"/debate {symbol} fresh" for user, symbol in zip(debaters, FORTY, strict=False)}
            work |= {scanner: "/scan", tester: "/backtest"}
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(again_and_again(api, *each, ended)) for each in work.items()]
                # By now the model's SDK is loaded, and the files of prices are read.
                await until(lambda: "/debate" in ended)
                ended.clear()
                busy = await taps(api, alpaca)
                for task in running:
                    task.cancel()
        print(f"One synced write: {synced_write_seconds(home) * 1000:.1f} ms")
    print("Finished meanwhile:", ", ".join(f"{ended.count(each)} {each}" for each in dict.fromkeys(ended)))
    assert set(ended) == {"/debate", "/scan", "/backtest"}
    return report(
        {
            f"Approve to order, idle: {spread(idle)}": percentile(idle) <= 0.05,
            f"Approve to order, busy: {spread(busy)}": percentile(busy) <= 0.15,
        }
    )


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
