"""All that a rule may look at."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from core.exits import Exit, covered, reserved, working_exits
from core.instruments import Instrument
from core.market import Quote, Session
from core.money import ZERO
from core.orders import Balance, Capabilities, Order, Position, Side
from core.people import Book


@dataclass(frozen=True)
class Commitment:
    """Money promised to an entry that is on order, in flight or waiting for the open."""

    instrument: Instrument
    value: Decimal


@dataclass(frozen=True)
class Snapshot:
    now: datetime
    book: Book
    halted: bool
    capabilities: Capabilities
    balance: Balance
    positions: Mapping[str, Position]
    # Open at the broker, or recorded here and not yet resolved.
    orders: tuple[Order, ...]
    commitments: tuple[Commitment, ...]
    # Filled during their instrument's latest session.
    session_fills: tuple[Order, ...]
    # By symbol. A quote or sector that could not be had is absent.
    quotes: Mapping[str, Quote]
    sessions: Mapping[str, Session]
    sectors: Mapping[str, str]
    # Positions whose holder chose to have no stop.
    no_stop: frozenset[str]

    def held(self, symbol: str) -> Decimal:
        position = self.positions.get(symbol)
        return position.quantity if position else ZERO

    def exits(self, symbol: str) -> tuple[Exit, ...]:
        return tuple(working_exits(self.orders, symbol).values())

    def sellable(self, symbol: str) -> Decimal:
        """What is held, less what is already being sold. Exits can make way."""
        return self.held(symbol) - reserved(self.orders, symbol) + covered(self.exits(symbol))

    def fresh_quote(self, symbol: str) -> Quote | None:
        quote = self.quotes.get(symbol)
        return quote if quote and not quote.is_stale(self.sessions[symbol], self.now) else None

    def price(self, position: Position) -> Decimal:
        quote = self.quotes.get(position.instrument.symbol)
        return quote.price if quote else position.last_price

    def value(self, position: Position) -> Decimal:
        return position.quantity * self.price(position)

    def unrealised(self, position: Position) -> Decimal:
        return position.quantity * (self.price(position) - position.average_cost)

    @cached_property
    def equity(self) -> Decimal:
        return self.balance.cash + sum((self.value(each) for each in self.positions.values()), ZERO)

    @property
    def free_cash(self) -> Decimal:
        promised = sum((each.value for each in self.commitments), ZERO)
        return self.balance.cash - promised * (1 + self.capabilities.commission_rate)

    @property
    def unpriced(self) -> list[str]:
        """Holdings that count at their last known price."""
        return [symbol for symbol in self.positions if not self.fresh_quote(symbol)]

    def day_gain(self, symbol: str) -> Decimal | None:
        """Since the previous close, or since the trade for shares that changed hands; None if unknown."""
        opening_quantity, gain = self.held(symbol), ZERO
        for order in self.session_fills:
            if order.symbol == symbol and order.fill:
                bought = order.fill.quantity if order.side is Side.BUY else -order.fill.quantity
                opening_quantity -= bought
                gain -= bought * order.fill.price + order.fill.commission
        quote = self.quotes.get(symbol)
        if self.held(symbol):
            if quote is None:
                return None
            gain += self.held(symbol) * quote.price
        if opening_quantity:
            if quote is None:
                return None
            traded_today = quote.as_of >= self.sessions[symbol].opens
            previous_close = quote.previous_close if traded_today else quote.price
            if previous_close is None:
                return None
            gain -= opening_quantity * previous_close
        return gain

    @cached_property
    def day_gains(self) -> dict[str, Decimal | None]:
        symbols = dict.fromkeys([*self.positions, *(order.symbol for order in self.session_fills)])
        return {symbol: self.day_gain(symbol) for symbol in symbols}

    @property
    def known_day_gain(self) -> Decimal:
        """Over the symbols whose change is known. Whoever shows it must name the others."""
        return sum((gain for gain in self.day_gains.values() if gain is not None), ZERO)

    @property
    def day_return(self) -> Decimal:
        opening_equity = self.equity - self.known_day_gain
        return self.known_day_gain / opening_equity if opening_equity > 0 else ZERO
