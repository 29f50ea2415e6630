"""Phrases that cards, notices and the agent's tools share, so that one thing reads one way everywhere."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from core.errors import Choice
from core.exits import Exit, merged
from core.han import HAN
from core.instruments import Instrument
from core.language import Language, speaking, tr, tr_context, tr_later
from core.market import Figure
from core.money import compact, dollars, percent, units
from core.naming import counted, label_of
from core.options import quoted
from core.orders import LONG, Order, OrderStatus, OrderType, Role
from core.plans import Origin
from core.requests import Level, LevelKind, Size, SizeKind, TradeRequest

_TRADES = {
    "buy": tr_later("buy {what}"),
    "sell": tr_later("sell {what}"),
    "short": tr_later("short {what}"),
    "cover": tr_later("cover {what}"),
    "protect": tr_later("protect {what}"),
}
_SIZES = {
    SizeKind.UNITS: tr_later("{amount} {symbol}"),
    SizeKind.DOLLARS: tr_later("${amount} of {symbol}"),
    SizeKind.PERCENT: tr_later("{amount}% {symbol}"),
    SizeKind.RISK_DOLLARS: tr_later("${amount} at risk of {symbol}"),
    SizeKind.RISK_PERCENT: tr_later("{amount}% at risk of {symbol}"),
    SizeKind.MARGIN_DOLLARS: tr_later("${amount} margin of {symbol}"),
    SizeKind.MARGIN_PERCENT: tr_later("{amount}% margin of {symbol}"),
    SizeKind.MULTIPLE: tr_later("{amount}% of your {symbol}"),
}
_ENTRY_SIZES = {
    SizeKind.UNITS: tr_later("{amount} shares"),
    SizeKind.DOLLARS: "${amount}",
    SizeKind.PERCENT: tr_later("{amount}% of equity"),
    SizeKind.RISK_DOLLARS: tr_later("sized to risk ${amount}"),
    SizeKind.RISK_PERCENT: tr_later("sized to risk {amount}% of equity"),
}
_LEVELS = {
    LevelKind.PRICE: "{amount}",
    LevelKind.PERCENT: "{amount}%",
    LevelKind.RISK_MULTIPLE: "{amount}R",
    LevelKind.BREAKEVEN: tr_later("at break-even"),
    LevelKind.AVERAGE: tr_later("at the {amount}-day average"),
    LevelKind.LOW: tr_later("at the {amount}-day low"),
    LevelKind.HIGH: tr_later("at the {amount}-day high"),
    LevelKind.LAST_WEEK_LOW: tr_later("at last week's low"),
    LevelKind.LAST_WEEK_HIGH: tr_later("at last week's high"),
}
_TERMS = {
    "limit": tr_later("limit {level}"),
    "stop": tr_later("stop {level}"),
    "target": tr_later("target {level}"),
    OrderType.MARKET: tr_later("market {level}"),
}


def figure_text(figure: Figure, currency: str) -> str:
    if figure.unit == "money":
        return compact(figure.value, currency)
    return percent(figure.value) if figure.unit == "fraction" else f"{figure.value:,.2f}"


def order_text(order: Order) -> str:
    """Such as `sell 10 KO, stop 88.00`."""
    what = counted(order.instrument, order.quantity)
    if order.notional:
        what = tr("{dollars} of {name}", dollars=dollars(order.notional), name=label_of(order.instrument))
    price = tr("at market") if order.price is None else _term(order.type, quoted(order.instrument, order.price))
    return clauses([trade_text(verb_of(order), what), price])


def trade_text(verb: str, what: str) -> str:
    """Such as `buy 10 KO`."""
    return tr(_TRADES[verb], what=what)


def clauses(parts: Iterable[str]) -> str:
    return tr_context("between clauses", ", ").join(parts)


def fill_text(order: Order) -> str:
    """Such as `10 KO at 88.00`."""
    assert order.fill is not None
    price = quoted(order.instrument, order.fill.price)
    return tr_context("a fill", "{what} at {price}", what=counted(order.instrument, order.filled), price=price)


def verb_of(order: Order) -> str:
    """Buy, sell, short or cover: in English, since code reads it."""
    if order.direction == LONG:
        return order.side
    return "short" if order.is_entry else "cover"


def past_verb_of(order: Order) -> str:
    return {
        "buy": tr_context("before a fill", "bought"),
        "sell": tr_context("before a fill", "sold"),
        "short": tr_context("before a fill", "sold short"),
        "cover": tr_context("before a fill", "covered"),
    }[verb_of(order)]


def role_name(role: Role) -> str:
    """As a heading. In a sentence it is put in lower case."""
    return {
        Role.ENTRY: tr_context("an order's role", "Entry"),
        Role.SALE: tr_context("an order's role", "Sale"),
        Role.STOP: tr_context("an order's role", "Stop"),
        Role.TARGET: tr_context("an order's role", "Target"),
        Role.EXPIRY: tr_context("an order's role", "Expiry"),
        Role.LIQUIDATION: tr_context("an order's role", "Liquidation"),
    }[role]


def state_of(order: Order) -> str:
    if order.fill:
        price = quoted(order.instrument, order.fill.price)
        if order.status is OrderStatus.FILLED:
            return tr("filled at {price}", price=price)
        return tr(
            "{filled} filled at {price}, the rest {status}",
            filled=units(order.filled),
            price=price,
            status=_status_name(order.status),
        )
    if order.changing:
        return tr("being cancelled or changed, and can still fill")
    names = {
        OrderStatus.HELD: tr("starts when the entry fills"),
        OrderStatus.RECORDED: tr("not yet confirmed by the broker"),
    }
    return names.get(order.status) or _status_name(order.status)


def trade_reason(origin: Origin, said: str, reason: str | None) -> str:
    """A model's words never stand in for the person's own."""
    if origin is Origin.SENTINEL:
        return tr("The sentinel: {said}", said=said)
    if reason and origin is Origin.PERSON:
        return reason
    return tr("You said: {said}", said=said) + ("\n" + tr("The agent said: {reason}", reason=reason) if reason else "")


def size_text(size: Size) -> str:
    """Of an entry, such as `4.8% of equity`."""
    return tr(_ENTRY_SIZES[size.kind], amount=units(size.amount))


def request_text(request: TradeRequest, before_symbol: str = "") -> str:
    """Before it has a price, such as `buy 5 MSFT, stop 4%`."""
    terms, what = request.terms, before_symbol + request.instrument.symbol
    if size := terms.size:
        amount = size.amount * (100 if size.kind is SizeKind.MULTIPLE else 1)
        what = tr(_SIZES[size.kind], amount=units(amount), symbol=what)
    levels = {"limit": terms.limit, "stop": terms.stop, "target": terms.target}
    named = (_level_text(name, each) for name, each in levels.items() if each)
    leverage = [tr_context("leverage", "{times}x", times=units(terms.leverage))] if terms.leverage else []
    return clauses([trade_text(request.action, what), *leverage, *named])


def instead(label: str, request: TradeRequest, **terms: Any) -> Choice:
    """The command for the same request with other terms."""
    with speaking(Language.ENGLISH):
        words = request_text(replace(request, terms=replace(request.terms, **terms)), "$")
    words = re.sub("^protect", "stoploss", words)
    return Choice(label, f"/{words} because {request.reason}" if request.reason else f"/{words}")


def ratio_text(ratio: Decimal) -> str:
    """Of a split, such as `10 for 1`."""
    if ratio > 1:
        return tr("{new} for 1", new=units(round(ratio, 2)))
    return tr("1 for {old}", old=units(round(1 / ratio, 2)))


def exits_text(exits: Sequence[Exit], instrument: Instrument) -> str:
    """Such as `stop 88.00 and target 95.00 on 10`."""

    def one(each: Exit) -> str:
        named = zip(("stop", "target"), each.levels, strict=True)
        levels = [_term(name, quoted(instrument, price)) for name, price in named if price]
        both = tr("{stop} and {target}", stop=levels[0], target=levels[1]) if levels[1:] else "".join(levels)
        return tr("{levels} on {quantity}", levels=both, quantity=units(each.quantity))

    return tr_context("between exits", "; ").join(map(one, merged(exits))) or tr("no stop or target")


def watched_text(exits: Sequence[Exit], instrument: Instrument) -> str:
    return tr(
        "The desk watches the {exits}, which works only while the desk is running.", exits=exits_text(exits, instrument)
    )


def shortened(text: str, longest: int) -> str:
    """It is cut between words, so that no figure is cut short. Chinese can be cut anywhere but inside 4.2万亿."""
    unfinished = rf" ?(?:[^ {HAN}]|[十百千万亿])*$"
    return text if len(text) <= longest else re.sub(unfinished, "", text[:longest]) + "…"


def _term(name: str, level: str) -> str:
    return tr(_TERMS[name], level=level)


def _level_text(name: str, level: Level) -> str:
    if level.kind is not LevelKind.NONE:
        return _term(name, tr(_LEVELS[level.kind], amount=units(level.amount)))
    return {
        "limit": tr_context("in an order", "no limit"),
        "stop": tr_context("in an order", "no stop"),
        "target": tr_context("in an order", "no target"),
    }[name]


def _status_name(status: OrderStatus) -> str:
    return {
        OrderStatus.RECORDED: tr_context("an order's status", "recorded"),
        OrderStatus.HELD: tr_context("an order's status", "held"),
        OrderStatus.WORKING: tr_context("an order's status", "working"),
        OrderStatus.FILLED: tr_context("an order's status", "filled"),
        OrderStatus.CANCELLED: tr_context("an order's status", "cancelled"),
        OrderStatus.EXPIRED: tr_context("an order's status", "expired"),
        OrderStatus.REFUSED: tr_context("an order's status", "refused"),
        OrderStatus.UNSENT: tr_context("an order's status", "unsent"),
    }[status]
