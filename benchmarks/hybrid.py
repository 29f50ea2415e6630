"""The test of shares and call spreads: its time, its result, and how far its model is from the recorded chains."""

import asyncio
import time
from dataclasses import replace
from decimal import Decimal
from statistics import median
from unittest.mock import patch

import tests.offline.sitecustomize  # noqa: F401
from core.limits import Routing
from market import modelled_chains
from tests.backtests import FORTY, PLAIN, history_of, spreads_beside_the_model
from trading.backtest.report import run
from trading.backtest.setup import Setup


def outcome(setup, history):
    began, report = time.process_time(), run(setup, history)
    parts = ", ".join(f"{each.name} {each.trades} {each.result:+,.0f}" for each in report.by_kind)
    return f"{report.curve.total_return:+.1%} ({parts}) in {time.process_time() - began:.1f} s of processor time"


def main():
    pairs = asyncio.run(spreads_beside_the_model())
    for name, real, model in pairs:
        print(f"{name}: real {real.bid:.0f} to {real.ask:.0f}, modelled {model.bid:.0f} to {model.ask:.0f}")
    errors = [model.price / real.price - 1 for _, real, model in pairs]
    print(
        f"Middle of {len(pairs)}: median error {median(map(abs, errors)):.1%}, signed {median(errors):+.1%},", end=" "
    )
    print(f"from {min(errors):+.1%} to {max(errors):+.1%}")
    for side, name in ((1, "real"), (2, "modelled")):
        print(f"Median width, {name}: {median((e[side].ask - e[side].bid) / e[side].price for e in pairs):.1%}")

    decade = Setup(symbols=FORTY, first=PLAIN.first, last=PLAIN.last)
    for terms, name in ((decade, "40 symbols, ten years"), (Setup(), "Every default")):
        history = asyncio.run(history_of(terms))
        for routing in Routing:
            print(f"{name}, {routing.name.lower()}: {outcome(replace(terms, routing=routing), history)}")
    for half in ("0", "0.03"):
        with patch.object(modelled_chains, "_HALF_SPREAD", Decimal(half)):
            width = f"{Decimal(half):.0%} or a cent either side"
            print(f"Each leg quoted {width}: {outcome(Setup(routing=Routing.OPTION), history)}")


if __name__ == "__main__":
    main()
