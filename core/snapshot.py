"""All that a rule may look at."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from core.broker import Balance, Capabilities, Dealing, Position
from core.exits import Exit, reserved
from core.instruments import SWEEP_FUND, AssetKind, Instrument
from core.market import Quote, Session
from core.money import ZERO
from core.options import Option
from core.orders import Order
from core.people import Book
from core.protection import Protection
from core.stakes import Stake

# The fund may sell a little under its quote.
FUND_HAIRCUT = Decimal("0.998")


@dataclass(frozen=True)
class Commitment:
    """Money promised to an entry that is on order, in flight or waiting for the open."""

    instrument: Instrument
    value: Decimal
    direction: int
    # Whether the broker's own figures allow for it.
    known_to_broker: bool = False


@dataclass(frozen=True)
class Snapshot:
    now: datetime
    book: Book
    halted: bool
    capabilities: Capabilities
    balance: Balance
    positions: Mapping[str, Position]
    stakes: Mapping[str, Stake]
    # Open at the broker, or sent from here and not yet to be seen there.
    orders: tuple[Order, ...]
    # The groups among them that the desk placed.
    placed_here: frozenset[str]
    commitments: tuple[Commitment, ...]
    # Filled during their instrument's latest session.
    session_fills: tuple[Order, ...]
    # By symbol. A quote or sector that could not be had is absent.
    quotes: Mapping[str, Quote]
    sessions: Mapping[str, Session]
    sectors: Mapping[str, str]
    dealings: Mapping[str, Dealing]
    # Read only where a house rule needs them.
    entries_today: int = 0
    last_stop_out: Order | None = None

    def held(self, symbol: str) -> Decimal:
        """Negative when short."""
        position = self.positions.get(symbol)
        return position.quantity if position else ZERO

    def protection(self, symbol: str) -> Protection:
        orders = tuple(self._orders_by_symbol.get(symbol, ()))
        return Protection(symbol, self.held(symbol), self.stakes.get(symbol), orders, self.placed_here)

    @cached_property
    def _orders_by_symbol(self) -> dict[str, list[Order]]:
        by_symbol: dict[str, list[Order]] = {}
        for order in self.orders:
            by_symbol.setdefault(order.symbol, []).append(order)
        return by_symbol

    def entries_against_closing(self, instrument: Instrument) -> list[Order]:
        """Those that make its broker refuse a closing order: its own, and any other with a contract in common."""
        if not self.dealings[instrument.symbol].refuses_both_sides:
            return []
        return [each for each in self.orders if each.is_entry and _traded(each.instrument) & _traded(instrument)]

    def exits(self, symbol: str) -> tuple[Exit, ...]:
        return self.protection(symbol).exits

    def chose_no_stop(self, symbol: str) -> bool:
        return symbol in self.stakes and self.stakes[symbol].no_stop

    def is_open(self, symbol: str) -> bool:
        return self.sessions[symbol].is_open(self.now)

    def fresh_quote(self, symbol: str) -> Quote | None:
        quote = self.quotes.get(symbol)
        return quote if quote and not quote.is_stale(self.sessions[symbol], self.now) else None

    def price(self, position: Position) -> Decimal:
        quote = self.quotes.get(position.instrument.symbol)
        return quote.price if quote else position.last_price

    def value(self, position: Position) -> Decimal:
        return position.worth(self.price(position))

    def unrealised(self, position: Position) -> Decimal:
        return position.quantity * (self.price(position) - position.average_cost)

    @cached_property
    def equity(self) -> Decimal:
        return self.balance.cash + sum((self.value(each) for each in self.positions.values()), ZERO)

    @property
    def sure_equity(self) -> Decimal:
        """For limits. Shares that have just been sold can show both as a position and as cash."""
        return self.equity if self.balance.equity is None else min(self.equity, self.balance.equity)

    @property
    def free_cash(self) -> Decimal:
        """A short ties up its proceeds, and as much again."""
        promised = sum((each.value for each in self.commitments), ZERO)
        shorts = (each for each in self.positions.values() if each.quantity < 0)
        owed = sum((-self.value(each) for each in shorts if each.instrument.kind is not AssetKind.PERPETUAL), ZERO)
        return self.balance.cash - 2 * owed - promised * (1 + self.capabilities.commission_rate)

    @property
    def swept_shares(self) -> Decimal:
        """Those of the sweep fund that can be sold to pay for an entry."""
        if not self.book.rules.sweep or self.held(SWEEP_FUND) <= 0 or SWEEP_FUND not in self.quotes:
            return ZERO
        return self.held(SWEEP_FUND) - reserved(self.orders, SWEEP_FUND)

    def spendable(self, instrument: Instrument) -> Decimal:
        """The most that an entry may cost: free cash and the sweep fund, or with margin what the broker lends."""
        coin, balance, swept = instrument.is_crypto, self.balance, ZERO
        if self.swept_shares and instrument.symbol != SWEEP_FUND and (not coin or self.is_open(SWEEP_FUND)):
            swept = self.swept_shares * self.quotes[SWEEP_FUND].price * FUND_HAIRCUT
        own = self.free_cash + swept
        by_kind = {AssetKind.COIN: balance.coin_buying_power, AssetKind.OPTION: balance.options_buying_power}
        allowed = by_kind.get(instrument.kind, balance.buying_power)
        if allowed is None:
            return own
        allowed += swept - sum((each.value for each in self.commitments if not each.known_to_broker), ZERO)
        borrows = self.book.rules.margin and instrument.can_split and instrument.symbol != SWEEP_FUND
        return allowed if borrows else min(own, allowed)

    @property
    def unpriced(self) -> list[str]:
        """Holdings that count at their last known price."""
        return [symbol for symbol in self.positions if not self.fresh_quote(symbol)]

    def day_gain(self, symbol: str) -> Decimal | None:
        """Since the previous close, or since the trade for shares that changed hands; None if unknown."""
        held, gain = self.held(symbol), ZERO
        fills = [order for order in self.session_fills if order.symbol == symbol]
        if fills and self.capabilities.lookup_lag:
            # The broker's position can lag these fills, and the desk's own record cannot.
            held = self.stakes[symbol].quantity if symbol in self.stakes else ZERO
        opening_quantity = held
        for order in fills:
            if order.fill:
                bought = order.fill.quantity * order.side.sign
                opening_quantity -= bought
                gain -= bought * order.fill.price + (order.fill.commission or ZERO)
        quote = self.quotes.get(symbol)
        if held:
            if quote is None:
                return None
            gain += held * quote.price
        if opening_quantity:
            if quote is None:
                return None
            traded_today = quote.as_of >= self.sessions[symbol].opens
            previous_close = quote.previous_close if traded_today else quote.price
            if previous_close is None or not (traded_today or self.fresh_quote(symbol)):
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


def _traded(instrument: Instrument) -> set[str]:
    if instrument.kind is not AssetKind.OPTION:
        return {instrument.symbol}
    return {contract.occ for contract, _ in Option.of(instrument).legs}
