"""Phrases that cards, notices and the agent's tools share, so that one thing reads one way everywhere."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from core.errors import Choice
from core.exits import Exit, merged
from core.instruments import Instrument
from core.market import Figure
from core.money import compact, dollars, percent, units
from core.options import quoted
from core.orders import LONG, Order, OrderStatus
from core.plans import Origin
from core.requests import LevelKind, Size, SizeKind, TradeRequest

_SIZES = {
    SizeKind.UNITS: "{} ",
    SizeKind.DOLLARS: "${} of ",
    SizeKind.PERCENT: "{}% ",
    SizeKind.RISK_DOLLARS: "${} at risk of ",
    SizeKind.RISK_PERCENT: "{}% at risk of ",
    SizeKind.MARGIN_DOLLARS: "${} margin of ",
    SizeKind.MARGIN_PERCENT: "{}% margin of ",
    SizeKind.MULTIPLE: "{}% of your ",
}
_LEVELS = {
    LevelKind.PRICE: "{}",
    LevelKind.PERCENT: "{}%",
    LevelKind.RISK_MULTIPLE: "{}R",
    LevelKind.BREAKEVEN: "at break-even",
    LevelKind.AVERAGE: "at the {}-day average",
    LevelKind.LOW: "at the {}-day low",
    LevelKind.HIGH: "at the {}-day high",
    LevelKind.LAST_WEEK_LOW: "at last week's low",
    LevelKind.LAST_WEEK_HIGH: "at last week's high",
}


def figure_text(figure: Figure, currency: str) -> str:
    if figure.unit == "money":
        return compact(figure.value, currency)
    return percent(figure.value) if figure.unit == "fraction" else f"{figure.value:,.2f}"


def order_text(order: Order) -> str:
    """Such as `sell 10 KO, stop 88.00`."""
    size = f"{dollars(order.notional)} of" if order.notional else units(order.quantity)
    price = "at market" if order.price is None else f"{order.type} {quoted(order.instrument, order.price)}"
    return f"{verb_of(order)} {size} {order.instrument.label}, {price}"


def fill_text(order: Order) -> str:
    """Such as `10 KO at 88.00`."""
    assert order.fill is not None
    return f"{units(order.filled)} {order.instrument.label} at {quoted(order.instrument, order.fill.price)}"


def verb_of(order: Order) -> str:
    """Buy, sell, short or cover."""
    if order.direction == LONG:
        return order.side
    return "short" if order.is_entry else "cover"


def past_verb_of(order: Order) -> str:
    return {"buy": "bought", "sell": "sold", "short": "sold short", "cover": "covered"}[verb_of(order)]


def state_of(order: Order) -> str:
    if order.status is OrderStatus.FILLED and order.fill:
        return f"filled at {quoted(order.instrument, order.fill.price)}"
    if order.fill:
        return f"{units(order.filled)} filled at {quoted(order.instrument, order.fill.price)}, the rest {order.status}"
    if order.changing:
        return "being cancelled or changed, and can still fill"
    names = {OrderStatus.HELD: "starts when the entry fills", OrderStatus.RECORDED: "not yet confirmed by the broker"}
    return names.get(order.status, order.status)


def trade_reason(origin: Origin, said: str, reason: str | None) -> str:
    """A model's words never stand in for the person's own."""
    if origin is Origin.SENTINEL:
        return f"The sentinel: {said}"
    if reason and origin is Origin.PERSON:
        return reason
    return f"You said: {said}" + (f"\nThe agent said: {reason}" if reason else "")


def size_text(size: Size) -> str:
    """Of an entry, such as `4.8% of equity`."""
    forms = {SizeKind.UNITS: "{} shares", SizeKind.DOLLARS: "${}", SizeKind.PERCENT: "{}% of equity"}
    forms |= {SizeKind.RISK_DOLLARS: "sized to risk ${}", SizeKind.RISK_PERCENT: "sized to risk {}% of equity"}
    return forms[size.kind].format(units(size.amount))


def request_text(request: TradeRequest, before_symbol: str = "") -> str:
    """Before it has a price, such as `buy 5 MSFT, stop 4%`."""
    terms, size = request.terms, request.terms.size
    amount = (
        _SIZES[size.kind].format(units(size.amount * (100 if size.kind is SizeKind.MULTIPLE else 1))) if size else ""
    )
    levels = {"limit": terms.limit, "stop": terms.stop, "target": terms.target}
    named = (
        f"no {name}" if each.kind is LevelKind.NONE else f"{name} {_LEVELS[each.kind].format(units(each.amount))}"
        for name, each in levels.items()
        if each
    )
    leverage = [f"{units(terms.leverage)}x"] if terms.leverage else []
    return ", ".join([f"{request.action} {amount}{before_symbol}{request.instrument.symbol}", *leverage, *named])


def instead(label: str, request: TradeRequest, **terms: Any) -> Choice:
    """The command for the same request with other terms."""
    because = f" because {request.reason}" if request.reason else ""
    return Choice(label, f"/{request_text(replace(request, terms=replace(request.terms, **terms)), '$')}{because}")


def ratio_text(ratio: Decimal) -> str:
    """Of a split, such as `10 for 1`."""
    return f"{units(round(ratio, 2))} for 1" if ratio > 1 else f"1 for {units(round(1 / ratio, 2))}"


def exits_text(exits: Sequence[Exit], instrument: Instrument) -> str:
    """Such as `stop 88.00 and target 95.00 on 10`."""

    def one(each: Exit) -> str:
        named = zip(("stop", "target"), each.levels, strict=True)
        levels = (f"{name} {quoted(instrument, price)}" for name, price in named if price)
        return f"{' and '.join(levels)} on {units(each.quantity)}"

    return "; ".join(map(one, merged(exits))) or "no stop or target"


def shortened(text: str, longest: int) -> str:
    """It is cut between words, so that no figure is cut short. Chinese can be cut after any character."""
    return text if len(text) <= longest else re.sub(r" ?[^ \u4e00-\u9fff]*$", "", text[:longest]) + "…"
