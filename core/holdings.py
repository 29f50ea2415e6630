"""What a tracked book holds: shares that are kept at a broker which the desk cannot reach."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from core.broker import Position
from core.errors import Choice, Unworkable
from core.instruments import Instrument
from core.language import tr
from core.money import FINEST_STEP, priced, round_down, units
from core.people import Book
from core.stakes import Split, Stake


@dataclass(frozen=True)
class Holding:
    instrument: Instrument
    # Negative when short.
    quantity: Decimal
    # For each share.
    cost: Decimal | None
    # When the quantity was stated. Only a later split changes it.
    since: datetime
    # The market's, or else the file's.
    last_price: Decimal | None = None
    # The first quote that the desk had for it.
    first_price: Decimal | None = None
    # Whether the data source has named it.
    is_listed: bool = True
    by_hand: bool = False
    last_split: Split | None = None
    checked_at: datetime | None = None

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def position(self) -> Position | None:
        """None while there is no price at all to count it at."""
        price = self.last_price or self.cost
        if price is None:
            return None
        basis = self.cost or self.first_price or price
        return Position(self.instrument, self.quantity, basis, price, cost_known=self.cost is not None)

    @property
    def stake(self) -> Stake | None:
        """As theses and alerts see it."""
        if (position := self.position) is None:
            return None
        stake = Stake(self.instrument, self.quantity, position.average_cost, self.since)
        return replace(stake, cost_known=position.cost_known, last_split=self.last_split)

    def priced(self, price: Decimal) -> "Holding":
        return replace(self, last_price=price, first_price=self.first_price or price)

    def after_split(self, split: Split) -> "Holding":
        """Does nothing for one that it has had."""
        if split.at <= (self.last_split.at if self.last_split else self.since):
            return self
        cost, last, first = (each and each / split.ratio for each in (self.cost, self.last_price, self.first_price))
        quantity = round_down(self.quantity * split.ratio, FINEST_STEP)
        return replace(self, quantity=quantity, cost=cost, last_price=last, first_price=first, last_split=split)

    def with_more(self, more: "Holding") -> "Holding":
        """The cost stays known only if both are."""
        quantity, cost = self.quantity + more.quantity, None
        if self.cost and more.cost:
            cost = round((self.quantity * self.cost + more.quantity * more.cost) / quantity, 12).normalize()
        return replace(self, quantity=quantity, cost=cost)


def held_text(symbol: str, quantity: Decimal, cost: Decimal | None) -> str:
    if cost is None:
        return tr("{quantity} {symbol}, cost unknown", quantity=units(quantity), symbol=symbol)
    return tr("{quantity} {symbol} at {cost} each", quantity=units(quantity), symbol=symbol, cost=priced(cost))


def require_trading(book: Book) -> None:
    if book.is_tracked:
        raise Unworkable(
            tr(
                "“{name}” is a tracked book, so no order can be made in it. Trade at your broker, "
                "then send its new file or use /import add and /import remove. /alert can watch a level for you, and "
                "/account switches to a book that trades.",
                name=book.name,
            ),
            Choice(tr("Switch book"), "/account"),
        )
