"""The fill rules, as pure functions of a group of orders and a bar."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from uuid import NAMESPACE_OID, uuid5

from core.broker import COIN_STEP, OPTION_DEALING, SHARE_STEP, Capabilities, Dealing
from core.exits import reaches
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.limits import PAPER_MAINTENANCE_RATE, PAPER_MOST_LEVERAGE, SLIPPAGE
from core.market import Bar
from core.money import level, tick
from core.orders import LONG, SESSION_ENDED, Fill, Order, OrderStatus, OrderType, Role, Side, Ticket

_SECOND = timedelta(seconds=1)
_SHARES = Dealing(SHARE_STEP, shortable=True)
_DEALINGS = {
    AssetKind.COIN: Dealing(COIN_STEP),
    AssetKind.OPTION: replace(OPTION_DEALING, fills_only_at_the_quote=True),
    AssetKind.PERPETUAL: Dealing(
        Decimal("0.00001"), shortable=True, most_leverage=PAPER_MOST_LEVERAGE, maintenance_rate=PAPER_MAINTENANCE_RATE
    ),
}


def capabilities(commission_rate: Decimal) -> Capabilities:
    kinds = frozenset({AssetKind.STOCK, AssetKind.FUND, AssetKind.COIN, AssetKind.OPTION, AssetKind.PERPETUAL})
    return Capabilities(kinds, commission_rate, lookup_lag=timedelta(0), tends_orders=True, keeps_history=True)


def dealing_in(instrument: Instrument) -> Dealing:
    return _DEALINGS.get(instrument.kind, _SHARES)


def orders_for(ticket: Ticket, now: datetime) -> list[Order]:
    """The ticket's own order, then its exits. An entry's exits are held until it fills."""
    first = ticket.as_order(OrderStatus.WORKING, now)
    exits = [
        replace(
            first,
            client_id=str(uuid5(NAMESPACE_OID, f"{ticket.client_id}:{kind}")),
            side=Side.towards(-first.direction),
            type=kind,
            price=price,
            status=OrderStatus.HELD if first.is_entry else OrderStatus.WORKING,
            expires_at=None,
            role=Role.STOP if kind is OrderType.STOP else Role.TARGET,
        )
        for kind, price in ((OrderType.STOP, ticket.stop_loss), (OrderType.LIMIT, ticket.take_profit))
        if price is not None
    ]
    return [first, *exits]


def match(group: Sequence[Order], bar: Bar, slippage: Decimal = SLIPPAGE) -> list[Order]:
    """The group's orders after the bar, in the same order."""
    orders = expire(group, bar.start)
    entry = next((each for each in orders if each.is_entry and each.status is OrderStatus.WORKING), None)
    if entry:
        price = _price(entry, bar, slippage)
        if price is None:
            return orders
        stop = next((each.stop for each in orders if not each.is_entry and each.stop), None)
        if reaches(price, stop, -entry.direction):
            if entry.direction == LONG:
                return _ended(
                    orders, entry, tr("it would have filled at {price}, at or below its own stop", price=level(price))
                )
            return _ended(
                orders, entry, tr("it would have filled at {price}, at or above its own stop", price=level(price))
            )
        orders = [
            _filled(each, price, bar) if each is entry else replace(each, status=OrderStatus.WORKING) for each in orders
        ]
        if not _trades_at(entry, bar.open):
            # The bar's best price may have come before the entry did; only its worst and the close surely came after.
            if entry.side is Side.BUY:
                bar = replace(bar, open=price, high=max(price, bar.close))
            else:
                bar = replace(bar, open=price, low=min(price, bar.close))
    exits = [each for each in orders if each.status is OrderStatus.WORKING]
    # Nothing says which of the high and the low came first, so the stop wins.
    for order in sorted(exits, key=lambda each: each.type is not OrderType.STOP):
        if (price := _price(order, bar, slippage)) is not None:
            return cancelled([_filled(each, price, bar) if each is order else each for each in orders])
    return orders


def expire(group: Sequence[Order], now: datetime) -> list[Order]:
    for order in group:
        if order.is_open and order.expires_at and order.expires_at <= now:
            return _ended(group, order, SESSION_ENDED)
    return list(group)


def cancelled(group: Sequence[Order]) -> list[Order]:
    return [replace(each, status=OrderStatus.CANCELLED) if each.is_open else each for each in group]


def moment_in(bar: Bar) -> datetime:
    """Within the bar, so that a fill belongs to the session in which it happened."""
    return max(bar.start, bar.end - _SECOND)


def _price(order: Order, bar: Bar, slippage: Decimal) -> Decimal | None:
    if _trades_at(order, bar.open):
        price = bar.open
    elif order.price is not None and (_trades_at(order, bar.low) or _trades_at(order, bar.high)):
        price = order.price
    else:
        return None
    if order.type is OrderType.LIMIT:
        return price
    slipped = price * (1 + slippage * order.side.sign)
    return slipped.quantize(tick(slipped) / 100)


def _trades_at(order: Order, price: Decimal) -> bool:
    if order.price is None:
        return True
    waits_for_a_fall = (order.side is Side.BUY) == (order.type is OrderType.LIMIT)
    return price <= order.price if waits_for_a_fall else price >= order.price


def _filled(order: Order, price: Decimal, bar: Bar) -> Order:
    fill = Fill(order.quantity, price, max(order.placed_at, moment_in(bar)))
    return replace(order, status=OrderStatus.FILLED, fill=fill)


def _ended(group: Sequence[Order], order: Order, note: str) -> list[Order]:
    return cancelled(
        [replace(each, status=OrderStatus.EXPIRED, note=note) if each is order else each for each in group]
    )
