"""`python -m tests.simulation 2500` plays that many seeds of each kind of run; `--kind paper --seed 7` tells of one."""

import argparse
import asyncio
import logging
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import tests.offline.sitecustomize  # noqa: F401
from tests.simulation.promises import Broken
from tests.simulation.runs import RUNS


def play(kind, seed, tell=False):
    logging.root.setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        run, failure = RUNS[kind](Path(folder) / "desk.db", seed), None
        try:
            asyncio.run(run.play())
        except Broken as broken:
            failure = f"Seed {seed} of {kind} broke a promise, {broken}"
        except Exception as error:
            error.add_note(f"In seed {seed} of {kind}.")
            raise
        if tell:
            print(run.story())
    return failure, run.tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="?", default=2500)
    parser.add_argument("--kind", choices=RUNS)
    parser.add_argument("--seed", type=int)
    asked, began = parser.parse_args(), time.monotonic()
    if asked.seed is not None:
        return play(asked.kind or "stocks", asked.seed, tell=True)[0]
    failures, totals = 0, Counter()
    games = [(kind, seed) for kind in ([asked.kind] if asked.kind else RUNS) for seed in range(asked.seeds)]
    with ProcessPoolExecutor() as pool:
        for failure, tally in pool.map(play, *zip(*games, strict=True), chunksize=10):
            totals += tally
            if failure:
                failures += 1
                print(failure, flush=True)
    print(f"{len(games):,} seeds, {failures} failed, in {time.monotonic() - began:,.0f} s")
    print(", ".join(f"{count:,} {what}" for what, count in sorted((+totals).items())))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
