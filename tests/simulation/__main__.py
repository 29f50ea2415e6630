"""`python -m tests.simulation 10000` plays that many seeds; `python -m tests.simulation --seed 7` tells of one."""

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
from tests.simulation.run import Run


def play(seed, tell=False):
    logging.root.setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        run, failure = Run(Path(folder) / "desk.db", seed), None
        try:
            asyncio.run(run.play())
        except Broken as broken:
            failure = f"Seed {seed} broke a promise, {broken}"
        except Exception as error:
            error.add_note(f"In seed {seed}.")
            raise
    if tell:
        print(run.story())
    return failure, run.tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="?", default=10_000)
    parser.add_argument("--seed", type=int)
    asked, began = parser.parse_args(), time.monotonic()
    if asked.seed is not None:
        return play(asked.seed, tell=True)[0]
    failures, totals = 0, Counter()
    with ProcessPoolExecutor() as pool:
        for failure, tally in pool.map(play, range(asked.seeds), chunksize=10):
            totals += tally
            if failure:
                failures += 1
                print(failure, flush=True)
    print(f"{asked.seeds:,} seeds, {failures} failed, in {time.monotonic() - began:,.0f} s")
    print(", ".join(f"{count:,} {what}" for what, count in sorted(totals.items())))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
