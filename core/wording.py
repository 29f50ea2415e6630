"""Phrases that cards, notices and the agent's tools share, so that one thing reads one way everywhere."""

from collections.abc import Sequence

from core.exits import Exit
from core.market import Figure
from core.money import compact, level, percent, units
from core.orders import Order, OrderStatus, OrderType, Side
from core.plans import Origin


def figure_text(figure: Figure, currency: str) -> str:
    if figure.unit == "money":
        return compact(figure.value, currency)
    return percent(figure.value) if figure.unit == "fraction" else f"{figure.value:,.2f}"


def order_text(order: Order) -> str:
    """Such as `sell 10 KO, stop 88.00`."""
    price = "at market" if order.price is None else f"{order.type} {level(order.price)}"
    return f"{order.side} {units(order.quantity)} {order.symbol}, {price}"


def role_of(order: Order) -> str:
    if order.side is Side.BUY:
        return "entry"
    if order.type is OrderType.STOP:
        return "stop"
    return "sale" if order.is_sale or order.type is OrderType.MARKET else "target"


def state_of(order: Order) -> str:
    if order.status is OrderStatus.FILLED and order.fill:
        return f"filled at {level(order.fill.price)}"
    names = {OrderStatus.HELD: "starts when the entry fills", OrderStatus.RECORDED: "not yet confirmed by the broker"}
    return names.get(order.status, order.status)


def trade_reason(origin: Origin, said: str, reason: str | None) -> str:
    """A model's words never stand in for the person's own."""
    if reason and origin is Origin.PERSON:
        return reason
    return f"You said: {said}" + (f"\nThe agent said: {reason}" if reason else "")


def exits_text(exits: Sequence[Exit]) -> str:
    """Such as `stop 88.00 and target 95.00 on 10`."""

    def one(each: Exit) -> str:
        levels = (f"{name} {level(price)}" for name, price in (("stop", each.stop), ("target", each.target)) if price)
        return f"{' and '.join(levels)} on {units(each.quantity)}"

    return "; ".join(map(one, exits)) or "no stop or target"
