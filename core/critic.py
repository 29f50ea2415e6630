"""The critic: it vetoes the desk's own ideas, and only warns about a person's."""

from collections.abc import Collection, Iterator
from datetime import date
from decimal import Decimal

from core.instruments import AssetKind, Instrument
from core.limits import LEAST_OPTION_DAYS, MOST_OPTION_DAYS, Rules
from core.options import base_symbol
from core.plans import TradePlan, Violation


def criticise(
    instrument: Instrument, rules: Rules, universe: Collection[str], earnings_day: date | None, today: date
) -> Iterator[Violation]:
    if instrument.symbol not in universe and base_symbol(instrument) not in universe:
        sentence = f"{instrument.symbol} is outside your universe (the built-in list and your watchlist)."
        yield Violation("universe", None, None, sentence)
    if instrument.kind is not AssetKind.STOCK:
        return
    blackout = Decimal(rules.earnings_blackout_days)
    if earnings_day is None:
        yield Violation("earnings", blackout, None, "The next earnings date is unknown.")
    elif (days := (earnings_day - today).days) <= blackout:
        when = {0: "today", 1: "tomorrow"}.get(days, f"in {days} days")
        sentence = f"Earnings are {when} ({earnings_day.day} {earnings_day:%b}); a gap can jump a stop."
        yield Violation("earnings", blackout, Decimal(days), sentence)


def criticise_expiry(days: int) -> Iterator[Violation]:
    if not LEAST_OPTION_DAYS <= days <= MOST_OPTION_DAYS:
        sentence = f"It expires in {days} days, outside the usual {LEAST_OPTION_DAYS} to {MOST_OPTION_DAYS}."
        bound = min(max(days, LEAST_OPTION_DAYS), MOST_OPTION_DAYS)
        yield Violation("expiry", Decimal(bound), Decimal(days), sentence)


def criticise_memo(plan: TradePlan, reason: str | None) -> Iterator[Violation]:
    """An idea must say where it is wrong, where it is right, and why."""
    parts = {"stop": plan.stop, "target": plan.target, "reason": reason}
    if missing := [name for name, value in parts.items() if not value]:
        yield Violation("memo", None, None, f"The idea has no {' or '.join(missing)}.")
