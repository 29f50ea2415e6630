"""The cash, orders and positions of a test, filled by the paper broker's rules."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from math import inf
from typing import TYPE_CHECKING

from brokers import matching
from core.instruments import AssetKind, Instrument
from core.language import tr_later
from core.market import Bar, Quote
from core.money import ZERO, exactly, to_cents
from core.orders import SESSION_ENDED, Order, Role, Ticket
from trading.backtest.setup import Setup
from trading.backtest.tape import Moment, Tape

if TYPE_CHECKING:
    from trading.backtest.spreads import Spread


class Ending(StrEnum):
    STOP = tr_later("stop")
    TARGET = tr_later("target")
    END = tr_later("end of test")
    # A spread's, so that no line of a report mixes modelled prices with recorded ones.
    VALUE_STOP = tr_later("value stop")
    VALUE_TARGET = tr_later("value target")
    LADDER = tr_later("ladder")
    UNDERLYING_STOP = tr_later("underlying stop")
    EXPIRY_GUARD = tr_later("expiry guard")
    EXPIRED = tr_later("expired")
    STILL_OPEN = tr_later("still open")


@dataclass(frozen=True)
class Trade:
    instrument: Instrument
    quantity: Decimal
    signalled: date
    entered: date
    entry: Decimal
    exited: date
    exit: Decimal
    ending: Ending
    commission: Decimal
    # After commission, in whole cents.
    result: Decimal

    @property
    def is_modelled(self) -> bool:
        return self.instrument.kind is AssetKind.OPTION


@dataclass
class Lot:
    """One entry and its exits, from its sending until it has ended."""

    tape: Tape
    orders: list[Order]
    signalled: date
    entered: date | None = None
    # What left the cash for it.
    paid: Decimal = ZERO
    shares: float = 0
    # A bar that stays between these can fill none of its orders.
    floor: float = inf
    ceiling: float = -inf

    @property
    def entry(self) -> Order:
        return self.orders[0]

    def price(self, at: Moment) -> Decimal:
        return exactly(self.tape.price(at))

    def quote(self, at: Moment) -> Quote:
        return self.tape.quote(at)


class Account:
    def __init__(self, setup: Setup) -> None:
        self._slippage, self._commission_rate = setup.slippage, setup.commission_rate
        self.cash = setup.cash
        # Both by the symbol of the stock or coin, which is in one of them at most.
        self.lots: dict[str, Lot] = {}
        self.spreads: dict[str, Spread] = {}
        # Those that ended on the latest day on which any did.
        self._ended: tuple[date, list[Lot]] = (date.min, [])
        self.trades: list[Trade] = []
        # By symbol: the fills of its latest day that had any.
        self.fills: dict[str, list[Order]] = {}
        self.last_stop_out: Order | None = None
        # Why entries that were sent never filled.
        self.lapsed: list[str] = []

    @property
    def all_lots(self) -> list[Lot]:
        return [*self.lots.values(), *self.spreads.values()]

    def ended_on(self, day: date) -> list[Lot]:
        return self._ended[1] if self._ended[0] == day else []

    def has(self, symbol: str) -> bool:
        return symbol in self.lots or symbol in self.spreads

    def equity(self, at: Moment) -> Decimal:
        return sum((each.entry.quantity * each.price(at) for each in self.all_lots if each.entered), self.cash)

    def send(self, tape: Tape, ticket: Ticket, signalled: date, at: Moment) -> None:
        """At the open. One that would cost more than the cash is refused, as at a broker."""
        orders = matching.match(matching.orders_for(ticket, at.now), tape.opening(at), self._slippage)
        if (fill := orders[0].fill) and sum(self._priced(fill.quantity, fill.price)) > self.cash:
            self.lapsed.append(tr_later("too little cash"))
            return
        self.lots[tape.symbol] = lot = Lot(tape, orders, signalled)
        self.book(lot, at)

    def match(self, lot: Lot, bar: Bar, at: Moment) -> None:
        lot.orders = matching.expire(matching.match(lot.orders, bar, self._slippage), bar.end)
        self.book(lot, at)

    def close_all(self, at: Moment) -> None:
        """At the last price and at no cost, so that the trades account for all of the final equity."""
        for lot in self.all_lots:
            self.settle(lot, lot.price(at), Ending.END if lot.tape.symbol in self.lots else Ending.STILL_OPEN, at.day)

    def settle(self, lot: Lot, price: Decimal, ending: Ending, day: date) -> None:
        self._close(lot, price, to_cents(lot.entry.quantity * price), ZERO, ending, day)

    def sell(self, lot: Lot, filled: Order, ending: Ending, day: date) -> None:
        assert filled.fill is not None
        self.last_stop_out = filled if filled.role is Role.STOP else self.last_stop_out
        self._close(lot, filled.fill.price, *self._priced(filled.quantity, filled.fill.price), ending, day)
        self._note(filled)

    def fills_since(self, symbol: str, moment: datetime) -> list[Order]:
        return [each for each in self.fills.get(symbol, ()) if each.fill and each.fill.at >= moment]

    def book(self, lot: Lot, at: Moment) -> None:
        """What its orders have come to."""
        entry, *exits = lot.orders
        if entry.fill and not lot.entered:
            lot.entered, lot.shares = at.day, float(entry.quantity)
            lot.paid = sum(self._priced(entry.quantity, entry.fill.price), ZERO)
            lot.floor = max((float(each.stop) for each in exits if each.stop), default=-inf)
            lot.ceiling = min((float(each.limit) for each in exits if each.limit), default=inf)
            self.cash -= lot.paid
            self._note(entry)
        elif not entry.fill and not entry.is_open:
            self.lapsed.append(
                tr_later("limit not reached") if entry.note == SESSION_ENDED else tr_later("opened past its stop")
            )
            self._drop(lot)
        for order in exits:
            if order.fill:
                self.sell(lot, order, Ending.STOP if order.role is Role.STOP else Ending.TARGET, at.day)

    def _close(self, lot: Lot, price: Decimal, value: Decimal, commission: Decimal, ending: Ending, day: date) -> None:
        entry = lot.entry
        assert entry.fill is not None
        assert lot.entered is not None
        self.cash += value - commission
        both_sides = commission + self._priced(entry.quantity, entry.fill.price)[1]
        result = value - commission - lot.paid
        when = (lot.signalled, lot.entered, entry.fill.price, day, price)
        self.trades.append(Trade(entry.instrument, entry.quantity, *when, ending, both_sides, result))
        if day >= self._ended[0]:
            self._ended = (day, [*self.ended_on(day), lot])
        self._drop(lot)

    def _drop(self, lot: Lot) -> None:
        del (self.lots if lot.tape.symbol in self.lots else self.spreads)[lot.tape.symbol]

    def _note(self, filled: Order) -> None:
        # One day has three at most: an exit at the open, an entry, and its exit.
        self.fills[filled.symbol] = [*self.fills.get(filled.symbol, ())[-2:], filled]

    def _priced(self, quantity: Decimal, price: Decimal) -> tuple[Decimal, Decimal]:
        """Its value and its commission."""
        value = to_cents(quantity * price)
        return value, to_cents(value * self._commission_rate)
