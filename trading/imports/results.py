"""What reading a file gives: holdings, the rows left out, or a question."""

from dataclasses import dataclass
from decimal import Decimal

from core.errors import BadInput, Choice


@dataclass(frozen=True)
class Found:
    symbol: str
    # Negative when short.
    quantity: Decimal
    # For each share.
    cost: Decimal | None
    # The market price, as the file gives it.
    price: Decimal | None
    rows: tuple[int, ...]


@dataclass(frozen=True)
class Skipped:
    row: int
    reason: str


@dataclass(frozen=True)
class Reading:
    holdings: tuple[Found, ...]
    skipped: tuple[Skipped, ...]
    # What was assumed, for the person to check.
    notes: tuple[str, ...] = ()
    # The other way to read a column that convention alone has settled.
    otherwise: Choice | None = None


class LeftOut(Exception):
    """One row cannot be used. The message is its reason."""


class Doubt(BadInput):
    """The file has several readings. Each choice's words are an answer to read it again with."""

    def __init__(self, message: str, *choices: Choice) -> None:
        super().__init__(message)
        self.choices = choices


def shown(cell: str) -> str:
    """Short, and on one line."""
    return " ".join(cell.split())[:40]
