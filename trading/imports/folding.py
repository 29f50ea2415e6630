"""Folds a history's events into what is held at its end."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby

from core.language import tr
from trading.imports.actions import Act
from trading.imports.lots import Lots


@dataclass(frozen=True)
class Event:
    row: int
    # None for shares that the file knows only by a CUSIP.
    symbol: str | None
    # The first word of its name, which is all that ties such shares to their symbol.
    issuer: str
    act: Act
    # Negative when shares go.
    change: Decimal
    price: Decimal | None
    date: str


class Fold:
    def __init__(self, events: Iterable[tuple[datetime, Event]]) -> None:
        """`events` are oldest first."""
        self.held: defaultdict[str, Lots] = defaultdict(Lots)
        # By symbol: why its quantity cannot be known.
        self.unknown: dict[str, str] = {}
        # The rows with a CUSIP that were tied to a symbol.
        self.placed: dict[int, str] = {}
        self._holders: dict[tuple[str, Decimal], str] = {}
        for (_, act), group in groupby(events, _day_and_act):
            if act in (Act.SPLIT, Act.EXCHANGE):
                self._reorganise([event for _, event in group])
            else:
                for _, event in group:
                    self._trade(event)

    @property
    def outcome(self) -> dict[str, tuple[Decimal, Decimal | None]]:
        """The quantity and the cost of each symbol that is still held."""
        known = ((symbol, lots) for symbol, lots in self.held.items() if symbol not in self.unknown)
        return {symbol: (lots.quantity, lots.cost) for symbol, lots in known if lots.quantity}

    def _trade(self, event: Event) -> None:
        assert event.symbol, "only a reorganisation can do without one"
        lots = self.held[event.symbol]
        lots.trade(event.change, event.price)
        oversold = event.change < 0 and lots.quantity < 0 and event.act is not Act.SHORT
        if oversold or (event.act is Act.COVER and lots.quantity > 0):
            self._began_earlier(event.symbol, event)
        self._holders[event.issuer, lots.quantity] = event.symbol

    def _reorganise(self, events: Sequence[Event]) -> None:
        """One day's splits, or its mergers. The cost of the shares that go passes to those that come for them."""
        gone, come = [each for each in events if each.change < 0], [each for each in events if each.change > 0]
        is_a_pair = len(gone) == len(come) == 1 and (events[0].act is Act.EXCHANGE or not gone[0].symbol)
        heirs = {key: each for each in come for key in (each.issuer, each.symbol) if key}
        # By the row of the shares that come.
        costs: dict[int, Decimal | None] = {}
        for event in gone:
            symbol = event.symbol or self._holder_of(event)
            heir = come[0] if is_a_pair else heirs.get(symbol or "") or heirs.get(event.issuer)
            lots = self.held[symbol] if symbol else None
            is_whole = lots is not None and lots.quantity == -event.change
            cost = lots.close() if lots and is_whole else None
            if heir:
                costs[heir.row] = None if heir.row in costs else cost
            if is_whole:
                continue
            if heir and heir.symbol and event.act is Act.SPLIT:
                # The new shares are all that there are, though the file has not shown all of the old ones.
                self.held[heir.symbol].close()
            elif symbol:
                self._resize(symbol, event)
        for event in come:
            if event.symbol and event.act is Act.SPLIT and event.row not in costs:
                self._resize(event.symbol, event)
            elif event.symbol:
                total = costs.get(event.row)
                self.held[event.symbol].trade(event.change, total and total / event.change)
                self._holders[event.issuer, self.held[event.symbol].quantity] = event.symbol

    def _resize(self, symbol: str, event: Event) -> None:
        """For a row that gives only the difference."""
        lots = self.held[symbol]
        if lots.quantity * (after := lots.quantity + event.change) <= 0:
            self._began_earlier(symbol, event)
        elif event.act is Act.SPLIT:
            lots.split_into(after)
        else:
            lots.trade(event.change, None)
        self._holders[event.issuer, lots.quantity] = symbol

    def _holder_of(self, event: Event) -> str | None:
        symbol = self._holders.get((event.issuer, -event.change)) if event.issuer else None
        if symbol and self.held[symbol].quantity == -event.change:
            self.placed[event.row] = symbol
            return symbol
        return None

    def _began_earlier(self, symbol: str, event: Event) -> None:
        if symbol not in self.unknown:
            self.unknown[symbol] = tr(
                "The history starts too late for {symbol}: row {row} needs shares that it never shows arriving",
                symbol=symbol,
                row=event.row,
            )


def _day_and_act(dated: tuple[datetime, Event]) -> tuple[date, Act]:
    return dated[0].date(), dated[1].act
