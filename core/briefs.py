"""What a brief is made of, and the thresholds for what matters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from core.money import ZERO, to_cents

# A move matters from this fraction of the price, or once it changes the book by this fraction of equity.
BIG_MOVE, BIG_COIN_MOVE, BIG_FOR_THE_BOOK = Decimal("0.03"), Decimal("0.05"), Decimal("0.005")
CLOSE_TO_STOP = Decimal("0.02")
EARNINGS_WITHIN_DAYS = 7
# How many holdings get headlines, and how many each.
MOST_EXPLAINED, MOST_HEADLINES = 3, 2


@dataclass(frozen=True)
class Point:
    """One thing to know, with the button that acts on it."""

    heading: str
    lines: tuple[str, ...] = ()
    label: str = ""
    command: str = ""
    # Small print, such as what could not be checked. Alone, it is no reason to write on a holiday.
    aside: bool = False


@dataclass(frozen=True)
class Brief:
    """A daily brief, a weekly review, or the day's result explained."""

    kind: str
    title: str
    lead: tuple[str, ...] = ()
    # Dollars by holding, under `columns`; None is unknown.
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[str, tuple[Decimal | None, ...]], ...] = ()
    points: tuple[Point, ...] = ()
    data: Mapping[str, Any] = field(default_factory=dict)


def aside(sentence: str) -> Point:
    return Point(sentence, aside=True)


def in_cents(amounts: Mapping[str, Decimal]) -> dict[str, Decimal]:
    """The largest first. It takes up the others' rounding, so that they add up to the rounded total."""
    rounded = {name: to_cents(amount) for name, amount in sorted(amounts.items(), key=lambda each: -abs(each[1]))}
    if rounded:
        rounded[next(iter(rounded))] += to_cents(sum(amounts.values(), ZERO)) - sum(rounded.values())
    return rounded
