"""Research from command to card, on recorded data, against a stand-in model that takes half a second a call."""

import asyncio
import json
import statistics
import sys
import time
from tempfile import TemporaryDirectory
from uuid import uuid4

import tests.offline.sitecustomize  # noqa: F401
from bot.incoming import Incoming
from bot.router import Router
from tests.sheets import recorded_desk
from tests.standins.models import ModelServer
from tests.standins.seats import Seats, prompt_of
from tests.world import CHAT, Screen

SYMBOLS = ("NVDA", "AAPL", "TSLA", "JPM", "XOM")
# About 400 tokens.
ANSWER_CHARACTERS = 1600
# Calls in a row, seconds and prompt characters.
TARGETS = {"committee": (6, 3.5, 85_000), "debate": (4, None, None)}


def in_a_row(spans):
    """The longest chain of calls of which each began after the one before had ended."""
    chain, free_at = 0, 0
    for began, ended in sorted(spans, key=lambda span: span[1]):
        if began >= free_at:
            chain, free_at = chain + 1, ended
    return chain


async def measure(desk, screen, server, command):
    seats, spans, characters = Seats(seconds=0.5, wordy=True), [], []

    async def answer(body):
        began, reply = time.perf_counter(), await seats(body)
        form = json.loads(reply.text)
        form["summary"] += " It bears saying again." * max(0, (ANSWER_CHARACTERS - len(reply.text)) // 23)
        reply.text = json.dumps(form)
        spans.append((began, time.perf_counter()))
        characters.append(len(prompt_of(body)))
        return reply

    server.improviser, began = answer, time.perf_counter()
    await Router(desk).handle(Incoming(desk.owner_id, CHAT, str(uuid4()), text=command))
    await desk.answers.idle()
    assert screen.cards[-1].data["rating"], "the run gave no verdict"
    return in_a_row(spans), time.perf_counter() - began, sum(characters)


async def main():
    missed = False
    with TemporaryDirectory() as home:
        async with ModelServer().serving() as server, recorded_desk(home, **server.settings("anthropic")) as desk:
            desk.outbox.attach(screen := Screen())
            desk.caught_up.set()
            print(f"First run, which loads the SDK: {(await measure(desk, screen, server, '/committee KO'))[1]:.2f} s")
            # A symbol's first run includes reading its files.
            for roster, when in (("committee", "first"), ("committee", "again"), ("debate", "again")):
                targets = TARGETS[roster]
                runs = [await measure(desk, screen, server, f"/{roster} {symbol} fresh") for symbol in SYMBOLS]
                depth, seconds, characters = worst = [max(column) for column in zip(*runs, strict=True)]
                median = statistics.median(run[1] for run in runs)
                print(
                    f"{roster}, {when}: {depth} in a row, {median:.2f} s (slowest {seconds:.2f}), {characters:,} chars"
                )
                missed |= any(target and figure > target for figure, target in zip(worst, targets, strict=True))
    return "A target was missed." if missed else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
