"""Launch and memory, beside the import of freqtrade's bot."""

import asyncio
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import FREQTRADE_PYTHON, report
from benchmarks.rig import TimedBotApi, desk_on, new_home
from tests.process import environment
from tests.standins.telegram import words

RUNS = 7
PEER = (
    "import freqtrade.freqtradebot, freqtrade.rpc.telegram, os; "
    "print(open('/proc/self/status').read(), flush=True); os._exit(0)"
)


def resident_mib(status):
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


def status_of(pid):
    return Path(f"/proc/{pid}/status").read_text()


def peer():
    began = time.perf_counter()
    # Under the same guard against the network as the desk, which slows both a little.
    done = subprocess.run(
        [FREQTRADE_PYTHON, "-P", "-c", PEER], capture_output=True, text=True, check=True, env=environment()
    )
    return time.perf_counter() - began, resident_mib(done.stdout)


async def launch(home):
    """With `/start` already waiting, as when someone writes to a desk that is down."""
    async with TimedBotApi().serving() as api:
        answer = asyncio.create_task(api.ask("/start"))
        await asyncio.sleep(0)
        async with desk_on(api, home, mid_session=False):
            seconds, message = await answer
    assert "in cash" in words(message), words(message)
    return seconds


async def memory(home):
    async with TimedBotApi().serving() as api, desk_on(api, home, yahoo_stand_in=1) as desk:
        for asked in ("/quote KO", "/chart KO 6m"):
            _, message = await api.ask(asked)
            assert "photo" in message, words(message)
        return resident_mib(status_of(desk.pid))


async def main():
    async with new_home() as home:
        first = await launch(home)
        # In turns, so that a slow spell of the machine falls on both.
        runs = [(await launch(home), *peer()) for _ in range(RUNS)]
        ours, theirs, their_mib = map(statistics.median, zip(*runs, strict=True))
        mib = await memory(home)
    print(f"The first launch of a new home: {first:.2f} s")
    return report(
        {
            f"Launch to first reply: {ours:.2f} s, {ours / theirs:.2f}x of {theirs:.2f} s": ours / theirs <= 0.3,
            f"Memory: {mib:.0f} MiB, {mib / their_mib:.2f}x of {their_mib:.0f} MiB": mib / their_mib <= 0.55,
        }
    )


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
