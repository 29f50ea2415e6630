"""Positions, from holdings that come with neither a cost nor a price."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

from brokers.robinhood import wire
from brokers.robinhood.account import BoundAccount
from brokers.robinhood.client import Denied, RobinhoodClient
from brokers.robinhood.orders import OrderCopy
from brokers.robinhood.wire import HoldingRow, PairRow, PriceRow
from core.broker import Position
from core.clock import Clock
from core.errors import Unavailable
from core.money import ZERO, plain, round_down
from core.orders import Order, Side
from core.stakes import Stakes

_PAIRS_KEPT, _PRICES_KEPT = timedelta(hours=1), timedelta(minutes=1)


def cost_by_orders(orders: Iterable[Order], held: Decimal) -> Decimal | None:
    """The average cost, if the latest fills of one coin add up to just what is held. A transfer has no order."""
    fills = sorted(((each.fill, each.side) for each in orders if each.fill), key=lambda each: each[0].at)
    first, before = len(fills), held
    while first and before > 0:
        first -= 1
        before -= fills[first][0].quantity * fills[first][1].sign
    if before:
        return None
    size = cost = ZERO
    for fill, side in fills[first:]:
        if side is Side.BUY:
            cost = (size * cost + fill.quantity * fill.price) / (size + fill.quantity)
        size += fill.quantity * side.sign
    return _tidy(cost)


def _tidy(cost: Decimal) -> Decimal:
    return Decimal(plain(round(cost, 12)))


class Holdings:
    def __init__(
        self, client: RobinhoodClient, account: BoundAccount, orders: OrderCopy, clock: Clock, stakes: Stakes
    ) -> None:
        self._client, self._account, self._orders, self._clock, self._stakes = client, account, orders, clock, stakes
        self._pairs: tuple[datetime, dict[str, PairRow]] | None = None
        self._prices: dict[str, Decimal] = {}
        self._priced_at: dict[str, datetime] = {}

    async def pairs(self) -> dict[str, PairRow]:
        """All of them, since asking for one that Robinhood lacks is an error like any other."""
        now = self._clock.now()
        if self._pairs is None or now - self._pairs[0] > _PAIRS_KEPT:
            await self._account.query()
            try:
                rows = await self._client.read("trading/trading_pairs/", PairRow)
                self._pairs = now, {each.symbol: each for each in rows}
            except Unavailable:
                # Old increments must do, rather than hold up an exit.
                if self._pairs is None:
                    raise
        return self._pairs[1]

    async def positions(self) -> list[Position]:
        pairs = await self.pairs()
        rows = await self._client.read("trading/holdings/", HoldingRow, await self._account.query())
        totals = {f"{each.asset_code}-USD": each.total_quantity for each in rows}
        # What is finer than the increment cannot be sold, and an exit that included it would be refused.
        sizes = {
            name: round_down(total, pairs[name].step) if name in pairs else total for name, total in totals.items()
        }
        held, stakes = [name for name, size in sizes.items() if size > 0], await self._stakes()
        try:
            await self._price([name for name in held if name in pairs])
        except Unavailable:
            # With a stake, there may be an exit to send. A new holding then shows once it has a price.
            if not stakes:
                raise
        positions = []
        for symbol in held:
            stake, size = stakes.get(symbol), sizes[symbol]
            price = self._prices.get(symbol) or (stake.average_cost if stake else None)
            if price is None:
                # It has no value that could be counted, and can be neither traded nor protected from here.
                continue
            if stake and size <= stake.quantity:
                cost, known = stake.average_cost, stake.cost_known
            elif by_orders := await self._cost(symbol, totals[symbol], must=not stakes):
                cost, known = by_orders, True
            else:
                # No cost, but where gains are counted from: the price at which the new coins were first seen.
                had, at = (stake.quantity, stake.average_cost) if stake else (ZERO, ZERO)
                cost, known = _tidy((had * at + (size - had) * price) / size), False
            positions.append(Position(wire.instrument_of(symbol), size, cost, price, known))
        return positions

    async def _cost(self, symbol: str, total: Decimal, must: bool) -> Decimal | None:
        """Unless it `must` be looked for, a history that cannot be read leaves it unknown."""
        try:
            await self._orders.refresh()
            if self._by_orders(symbol, total) is None:
                await self._orders.read_history(symbol)
        except Unavailable:
            if must:
                raise
        return self._by_orders(symbol, total)

    def _by_orders(self, symbol: str, total: Decimal) -> Decimal | None:
        return cost_by_orders((each for each in self._orders.all if each.symbol == symbol), total)

    async def _price(self, symbols: Sequence[str]) -> None:
        now = self._clock.now()
        due = [each for each in symbols if each not in self._priced_at or now - self._priced_at[each] > _PRICES_KEPT]
        if not due:
            return
        try:
            await self._ask_prices(due)
        except Denied:
            # One coin that it will not price spoils the request for all.
            for symbol in due if len(due) > 1 else ():
                with suppress(Denied):
                    await self._ask_prices([symbol])
        self._priced_at |= dict.fromkeys(due, now)

    async def _ask_prices(self, symbols: Sequence[str]) -> None:
        rows = await self._client.read("marketdata/best_bid_ask/", PriceRow, {"symbol": symbols})
        self._prices |= {each.symbol: (each.bid + each.ask) / 2 for each in rows if each.bid and each.ask}
