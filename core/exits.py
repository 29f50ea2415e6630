"""The stops and targets that stand behind a position."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from core.money import ZERO
from core.orders import Order, OrderStatus, OrderType, Side, grouped


@dataclass(frozen=True)
class Exit:
    """A stop, a target or both, over some of a position's shares."""

    quantity: Decimal
    stop: Decimal | None
    target: Decimal | None


def working_exits(orders: Iterable[Order], symbol: str) -> dict[str, Exit]:
    """Tightest stop first, each under the client id of one of its orders."""
    resting = (
        order
        for order in orders
        if order.symbol == symbol
        and order.side is Side.SELL
        and order.status is OrderStatus.WORKING
        and order.type is not OrderType.MARKET
    )
    exits = {
        group[0].client_id: Exit(
            quantity=max(order.unfilled for order in group),
            stop=next((order.stop for order in group if order.stop), None),
            target=next((order.limit for order in group if order.limit), None),
        )
        for group in grouped(resting).values()
    }
    return dict(sorted(exits.items(), key=lambda item: -(item[1].stop or ZERO)))


def reserved(orders: Iterable[Order], symbol: str) -> Decimal:
    """Shares promised to open sales. Orders that cancel each other promise the same ones."""
    sales = (
        order
        for order in orders
        if order.symbol == symbol
        and order.side is Side.SELL
        and order.status in (OrderStatus.WORKING, OrderStatus.RECORDED)
    )
    return sum((max(order.unfilled for order in group) for group in grouped(sales).values()), ZERO)


def covered(exits: Iterable[Exit]) -> Decimal:
    return sum((each.quantity for each in exits), ZERO)


def shrunk_to(exits: Sequence[Exit], quantity: Decimal) -> tuple[Exit, ...]:
    """The exits that `quantity` remaining shares keep: the tightest stops."""
    kept = []
    for each in exits:
        if quantity > 0:
            kept.append(replace(each, quantity=min(each.quantity, quantity)))
            quantity -= each.quantity
    return tuple(kept)


def stop_released_by(exits: Sequence[Exit], remaining: Decimal) -> Decimal | None:
    """The tightest stop among the shares that are left out when only `remaining` keep theirs."""
    for each in exits:
        remaining -= each.quantity
        if remaining < 0:
            return each.stop
    return None


def merged(exits: Iterable[Exit]) -> tuple[Exit, ...]:
    """One exit for each pair of levels, without those that have neither."""
    quantities: dict[tuple[Decimal | None, Decimal | None], Decimal] = {}
    for each in exits:
        if each.quantity > 0 and (each.stop or each.target):
            levels = (each.stop, each.target)
            quantities[levels] = quantities.get(levels, ZERO) + each.quantity
    return tuple(Exit(quantity, *levels) for levels, quantity in quantities.items())
