"""Reads a request into an order, and refuses what Alpaca refuses."""

from dataclasses import replace
from datetime import time
from decimal import ROUND_DOWN, Decimal

from core.clock import NEW_YORK
from tests.standins.alpaca.option_rules import check_option_order, is_for_options, new_option_order
from tests.standins.alpaca.orders import Order
from tests.standins.alpaca.standing import check_standing
from tests.standins.alpaca.wire import (
    CENT,
    NANO,
    OCC,
    Refusal,
    desk_symbol,
    forbidden,
    invalid,
    is_coin,
    number,
    places,
)

_PRICES_OF = {
    "market": set(),
    "limit": {"limit_price"},
    "stop": {"stop_price"},
    "stop_limit": {"limit_price", "stop_price"},
    "trailing_stop": set(),
}
_CHOICES = {
    "side": ("buy", "sell"),
    "type": tuple(_PRICES_OF),
    "time_in_force": ("day", "gtc", "opg", "cls", "ioc", "fok"),
    "order_class": (None, "", "simple", "bracket", "oto", "oco"),
}
_AMOUNTS = ("qty", "notional", "limit_price", "stop_price", "trail_price", "trail_percent")
_AUCTION_CUTOFFS = {"opg": time(9, 28), "cls": time(15, 50)}
_UNREPLACEABLE = ("accepted", "pending_new", "pending_cancel", "pending_replace")


def new_order(venue, body):
    if is_for_options(body):
        _check_client_id(venue, body)
        return new_option_order(venue, body)
    for name, choices in _CHOICES.items():
        if body.get(name) not in choices:
            raise Refusal(422, 40010001, f"invalid {name}")
    _check_client_id(venue, body)
    if (symbol := desk_symbol(body.get("symbol"), venue.prices)) is None:
        raise invalid(f'asset "{body.get("symbol")}" not found')
    order = Order(
        symbol,
        **{name: body[name] for name in ("side", "type", "time_in_force")},
        **{name: number(body, name) for name in _AMOUNTS},
        order_class=body.get("order_class") or "simple",
        position_intent=body.get("position_intent"),
        extended_hours=bool(body.get("extended_hours")),
        client_order_id=body.get("client_order_id"),
    )
    if (order.qty is None) == (order.notional is None):
        raise Refusal(422, 40010001, "exactly one of qty and notional is required")
    price = venue.price(symbol)
    if price is None and (order.type != "limit" or order.notional):
        raise forbidden("order has been rejected due to no available quote for symbol. please reenter with a limit")
    if order.notional:
        order.qty = (order.notional / (order.limit_price or price)).quantize(NANO, ROUND_DOWN)
    if order.type == "trailing_stop":
        order.hwm = price
    _check_kind(venue, order)
    # Without a class, exits are dropped and nothing is said.
    if order.order_class != "simple":
        _attach_exits(order, body)
    for each in (order, *order.legs):
        _check_prices(venue, each)
        _check_against_market(each, price)
    check_standing(venue, order)
    return order


def replacement(venue, old, body):
    _check_client_id(venue, body)
    if old.is_final:
        raise invalid("order is not open")
    if old.replaces and old.replaces.status == "pending_replace":
        raise invalid("order chain not fully replaced")
    if old.status in _UNREPLACEABLE:
        raise invalid(f"cannot replace order in {old.status} status")
    if old.order_class == "mleg":
        assert not old.opens, "the stand-in does not replace an opening spread"
        # The old order's own claim on the legs counts against the new one.
        raise forbidden(f"insufficient qty available for order (requested: {old.unfilled}, available: 0)")
    if old.notional or "notional" in body:
        raise invalid("notional orders cannot be replaced")
    asked = {name: number(body, name) for name in ("qty", "limit_price", "stop_price")}
    asked["trail_percent" if old.trail_percent else "trail_price"] = number(body, "trail")
    asked["time_in_force"] = body.get("time_in_force")
    changes = {name: value for name, value in asked.items() if value not in (None, getattr(old, name))}
    if not changes:
        raise invalid("order parameters are not changed")
    for name in ("qty", "time_in_force"):
        if name in changes and old.order_class != "simple":
            raise invalid(f"{name} cannot be changed for advanced orders")
    if "qty" in changes and not is_coin(old.symbol) and (old.qty % 1 or changes["qty"] % 1):
        raise invalid("qty cannot be changed for fractional orders")
    if changes.get("qty", old.qty) <= old.filled_qty:
        raise invalid("qty must be greater than filled_qty")
    new = replace(old, **changes, client_order_id=body.get("client_order_id"), replaces=old)
    if OCC.fullmatch(new.symbol):
        check_option_order(venue, new)
        return new
    if new.type == "trailing_stop":
        new.stop_price = changes.get("stop_price")
    _check_kind(venue, new)
    _check_prices(venue, new)
    _check_against_market(new, venue.price(new.symbol))
    if new.order_class == "simple":
        check_standing(venue, new)
    return new


def _check_client_id(venue, body):
    wanted = body.get("client_order_id")
    if wanted and len(wanted) > 128:
        raise Refusal(422, 40010001, "client_order_id must be no more than 128 characters")
    if first := venue.by_client_id.get(wanted):
        # Both codes occur, so only the message can be relied on.
        raise Refusal(422, 42210000 if first.is_final else 40010001, "client_order_id must be unique")


def _check_kind(venue, order):
    asset, lasts, advanced = venue.asset_json(order.symbol), order.time_in_force, order.order_class != "simple"
    if not asset["tradable"] or asset["status"] != "active":
        raise invalid(f'asset "{asset["symbol"]}" is not tradable')
    if places(order.qty) > 9 or (order.notional and places(order.notional) > 2):
        raise invalid("qty is limited to 9 decimal places and notional to 2")
    if order.extended_hours and (order.type != "limit" or lasts not in ("day", "gtc") or advanced):
        raise invalid("extended hours order must be a simple DAY or GTC limit order")
    if is_coin(order.symbol):
        if advanced:
            name = "otoco" if order.order_class == "bracket" else order.order_class
            raise invalid(f"crypto orders not allowed for advanced order_class: {name}")
        if order.type not in ("market", "limit", "stop_limit"):
            raise invalid("invalid order type for crypto order")
        if lasts not in ("gtc", "ioc"):
            raise invalid("invalid crypto time_in_force")
        if not order.notional and order.qty % Decimal(asset["min_trade_increment"]):
            raise invalid(f"qty must be a multiple of {asset['min_trade_increment']}")
    elif order.notional or order.qty % 1:
        if not asset["fractionable"]:
            raise forbidden(f'asset "{asset["symbol"]}" is not fractionable')
        if advanced or order.type == "trailing_stop":
            raise invalid("fractional orders must be simple orders")
        if lasts != "day":
            raise invalid("fractional orders must be DAY orders")
    if lasts not in ("day", "gtc") and (advanced or order.type == "trailing_stop"):
        raise invalid("time_in_force must be day or gtc for advanced orders")
    cutoff = _AUCTION_CUTOFFS.get(lasts)
    if cutoff and cutoff <= venue.clock.now().astimezone(NEW_YORK).time() < time(19):
        raise invalid(f"{lasts} orders are not accepted at this time")


def _attach_exits(order, body):
    target = number(body.get("take_profit") or {}, "limit_price")
    stop, stop_limit = (number(body.get("stop_loss") or {}, name) for name in ("stop_price", "limit_price"))
    kind = order.order_class
    if kind == "oto" and bool(target) == bool(stop):
        raise invalid("oto orders require either take_profit or stop_loss")
    if kind != "oto" and not (target and stop):
        raise invalid(f"{kind} orders require {'stop_loss.stop_price' if target else 'take_profit.limit_price'}")
    if order.type not in (("limit",) if kind == "oco" else ("market", "limit")):
        raise invalid(f"invalid order type for {kind} orders")
    side = order.side if kind == "oco" else "sell" if order.side == "buy" else "buy"

    def leg(type_, **prices):
        shared = {"order_class": kind, "position_intent": f"{side}_to_close", "status": "held", "parent": order}
        order.legs.append(Order(order.symbol, side, type_, order.time_in_force, order.qty, **prices, **shared))

    if kind == "oco":
        order.limit_price = target
    elif target:
        leg("limit", limit_price=target)
    if stop:
        leg("stop_limit" if stop_limit else "stop", stop_price=stop, limit_price=stop_limit)


def _check_prices(venue, order):
    trails = bool(order.trail_price) + bool(order.trail_percent)
    if trails != (order.type == "trailing_stop"):
        raise invalid("trailing stop orders, and no others, require one of trail_price and trail_percent")
    for name in ("limit_price", "stop_price"):
        value = getattr(order, name)
        if (value is not None) != (name in _PRICES_OF[order.type]):
            raise Refusal(422, 40010001, f"{order.type} orders require {'no ' * bool(value)}{name}")
        if value is None:
            continue
        if is_coin(order.symbol):
            if value % Decimal(step := venue.asset_json(order.symbol)["price_increment"]):
                raise invalid(f"invalid {name} {value}. price must be a multiple of {step}")
        elif places(value) > (2 if value >= 1 else 4):
            raise invalid(f"invalid {name} {value}. sub-penny increment does not fulfill minimum pricing criteria")


def _check_against_market(order, price):
    selling = order.side == "sell"
    if not order.is_exit_of_a_group:
        if order.stop_price and price and not order.triggered and (order.stop_price - price) * order.sign <= 0:
            raise invalid(f"stop price must be {'less' if selling else 'greater'} than current price")
        return
    # An exit must clear the market, and also the limit of a parent that is still to fill.
    parent = order.parent
    bases = [price, parent.limit_price if parent and not parent.is_final else None]
    name, level = ("stop_loss.stop_price", order.stop_price)
    if order.type == "limit":
        name, level = "take_profit.limit_price", order.limit_price
    below = selling == (order.type != "limit")
    for base in filter(None, bases):
        if (base - level if below else level - base) < CENT:
            raise invalid(
                f"{name} must be {'<= base_price -' if below else '>= base_price +'} 0.01", base_price=str(base)
            )
