"""`python -m tests.soak 90 1` plays that many days from that seed, and prints what each check found."""

import argparse
import asyncio
import logging
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import tests.offline.sitecustomize  # noqa: F401
from tests.soak.mistakes import MISTAKES
from tests.soak.run import Soak

_FAULTS_SHOWN = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("days", type=int, nargs="?", default=90)
    parser.add_argument("seed", type=int, nargs="?", default=1)
    parser.add_argument(
        "--break", dest="broken", choices=MISTAKES, help="put in the mistake that this check must catch"
    )
    asked = parser.parse_args()
    logging.root.setLevel(logging.ERROR)
    with TemporaryDirectory() as folder, MISTAKES.get(asked.broken, nullcontext)():
        run = Soak(Path(folder), asked.days, asked.seed)
        results = asyncio.run(run.play())
    print(f"{asked.days} days from seed {asked.seed}, in {time.process_time():.0f} s of processor time")
    print(", ".join(f"{count:,} {what}" for what, count in sorted(run.tally.items())))
    for each in results:
        print(f"{each.name:<10}{'FAILED' if each.faults else 'ok':<8}{each.measured}")
        for fault in each.faults[:_FAULTS_SHOWN]:
            print(f"  - {fault}")
    return int(any(each.faults for each in results))


if __name__ == "__main__":
    sys.exit(main())
