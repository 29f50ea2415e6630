"""Six months of daily candles, 1,080 pixels wide, beside mplfinance."""

import asyncio
import json
import statistics
import subprocess
import sys
import time
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import tests.offline.sitecustomize  # noqa: F401
from benchmarks import PEERS_PYTHON, report
from bot.charts.pictures import draw
from core.charts import Span
from tests.sheets import recorded_desk

TURNS, RUNS = 3, 10


async def candles():
    with TemporaryDirectory() as home:
        async with recorded_desk(home) as desk:
            return await desk.charts.candles(None, await desk.market.lookup("KO"), Span("6m", 183))


def ours(picture):
    began = time.perf_counter()
    draw(picture)
    return time.perf_counter() - began


def theirs(picture, pixels):
    shown = picture.bars[picture.first_shown :]
    asked = {
        "days": [bar.start.isoformat() for bar in shown],
        "bars": [[float(each) for each in (bar.open, bar.high, bar.low, bar.close, bar.volume)] for bar in shown],
        "inches": [each / 200 for each in pixels],
        "runs": 1 + RUNS,
    }
    command = [PEERS_PYTHON, "-P", Path(__file__).with_name("chart_peer.py")]
    return json.loads(
        subprocess.run(command, input=json.dumps(asked), stdout=subprocess.PIPE, text=True, check=True).stdout
    )[1:]


def main():
    picture, mine, peers = asyncio.run(candles()), [], []
    pixels = Image.open(BytesIO(draw(picture))).size
    assert pixels[0] == 1080
    for _ in range(TURNS):
        mine += [ours(picture) for _ in range(RUNS)]
        peers += theirs(picture, pixels)
    taken, peer = statistics.median(mine), statistics.median(peers)
    return report(
        {f"A candle chart: {taken * 1000:.0f} ms, {taken / peer:.2f}x of {peer * 1000:.0f} ms": taken <= peer / 2}
    )


if __name__ == "__main__":
    sys.exit(main())
