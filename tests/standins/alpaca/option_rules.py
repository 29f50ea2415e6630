"""Reads a request for one option or a spread into an order, and refuses what Alpaca refuses."""

from collections import Counter
from datetime import datetime, time
from decimal import Decimal
from math import gcd

from core.clock import NEW_YORK
from tests.standins.alpaca.orders import Order
from tests.standins.alpaca.standing import check_available, check_intent, check_not_blocked, check_wash_trade
from tests.standins.alpaca.wire import MULTIPLIER, OCC, ZERO, Refusal, forbidden, invalid, number, places, text

_LAST_OPENING = time(15, 30)
_ALWAYS_IN_PENNIES = ("SPY", "QQQ", "IWM")
_NOT_FOR_OPTIONS = ("notional", "extended_hours", "stop_price", "take_profit", "stop_loss")
_UNCOVERED = "account not eligible to trade uncovered option contracts"


def is_for_options(body):
    return body.get("order_class") == "mleg" or bool(OCC.fullmatch(body.get("symbol") or ""))


def new_option_order(venue, body):
    kind = body.get("order_class") or "simple"
    if kind not in ("simple", "mleg") or (kind == "mleg") != ("legs" in body):
        raise invalid("options orders must be simple, or mleg with legs")
    if body.get("type") not in ("market", "limit"):
        raise invalid("invalid order type for options")
    if body.get("time_in_force") != "day":
        raise invalid("invalid time_in_force for options")
    if name := next((each for each in _NOT_FOR_OPTIONS if body.get(each)), None):
        raise invalid(f"{name} is not supported for options")
    usual = {"type": body["type"], "time_in_force": "day", "order_class": kind}
    own = {"qty": _whole(body, "qty"), "client_order_id": body.get("client_order_id"), **usual}
    if kind == "simple":
        order = Order(**_side_of(body), limit_price=number(body, "limit_price"), **own)
    else:
        if "symbol" in body or "side" in body:
            raise invalid("symbol and side are not allowed for mleg orders")
        limit = body.get("limit_price")
        order = Order("", "", limit_price=None if limit is None else Decimal(str(limit)), **own)
        for leg in body["legs"]:
            ratio = _whole(leg, "ratio_qty")
            order.legs.append(Order(**_side_of(leg), qty=order.qty * ratio, ratio=ratio, parent=order, **usual))
        _check_legs(order.legs)
    check_option_order(venue, order)
    return order


def check_option_order(venue, order):
    check_not_blocked(venue)
    legs = order.legs or [order]
    for leg in legs:
        if venue.terms(leg.symbol) is None:
            raise invalid(f'asset "{leg.symbol}" not found')
        if not venue.contract_json(leg.symbol)["tradable"]:
            raise invalid(f'asset "{leg.symbol}" is not tradable')
        if check_intent(venue, leg):
            check_available(venue, leg, max(ZERO, -leg.sign * venue.held(leg.symbol)))
        elif venue.clock.now() >= datetime.combine(venue.terms(leg.symbol).expiry, _LAST_OPENING, NEW_YORK):
            raise invalid(f"contract {leg.symbol} expires soon, unable to open new positions")
    _check_price(venue, order)
    check_wash_trade(venue, order)
    _check_cover(venue, order)
    if any(leg.opens for leg in legs):
        _check_entry(venue, order)


def _side_of(body):
    if body.get("side") not in ("buy", "sell"):
        raise Refusal(422, 40010001, "invalid side")
    return {name: body.get(name) for name in ("symbol", "side", "position_intent")}


def _whole(body, name):
    if (value := number(body, name)) is None or value % 1:
        raise invalid(f"{name} must be a whole number for options")
    return value


def _check_legs(legs):
    if not 2 <= len({leg.symbol for leg in legs}) == len(legs) <= 4:
        raise invalid("mleg orders must have 2 to 4 different legs")
    if gcd(*(int(leg.ratio) for leg in legs)) != 1:
        raise invalid("leg ratio quantities should be relatively prime")


def _check_price(venue, order):
    limit = order.limit_price
    if (limit is None) != (order.type == "market"):
        raise Refusal(422, 40010001, f"{order.type} orders require {'no ' * (limit is not None)}limit_price")
    if limit is None:
        if not venue.in_session():
            raise invalid("options market orders are only allowed during market hours")
        if not all(venue.touch(leg) for leg in order.legs or [order]):
            raise forbidden("order has been rejected due to no available quote for symbol. please reenter with a limit")
    elif places(limit) > 2:
        raise invalid("limit price must be limited to 2 decimal places")
    elif order.legs:
        # Alpaca is not known to catch these: it would fill the first at any price, and never fill the second.
        market = venue.net_touch(order)
        if limit > 0 > market or (limit < 0 < market and all(leg.opens for leg in order.legs)) or not limit:
            raise invalid("limit_price has the wrong sign: a debit is positive and a credit negative")
    elif (underlying := venue.terms(order.symbol).underlying) not in _ALWAYS_IN_PENNIES:
        fine, coarse = ("0.01", "0.05") if underlying in venue.in_pennies else ("0.05", "0.10")
        if limit % Decimal(step := fine if limit < 3 else coarse):
            raise invalid(f"limit price must be a multiple of {step}")


def _check_cover(venue, order):
    """A spread must cover its own short legs. No order may leave a call with neither a call nor shares behind it."""
    written, change = Counter(), Counter()
    for leg in order.legs or [order]:
        series = _series(venue, leg.symbol)
        change[series] += leg.sign * leg.unfilled
        written[series] -= leg.sign * leg.unfilled * leg.opens
    if order.legs and any(count > 0 for count in written.values()):
        raise forbidden(_UNCOVERED)
    for series, count in change.items():
        held = sum(
            venue.held(each) for each in venue.values() if OCC.fullmatch(each) and _series(venue, each) == series
        )
        shares = max(ZERO, venue.held(series[0])) // MULTIPLIER
        if series[2] == "call" and count < 0 and held + count + shares < 0:
            raise forbidden(_UNCOVERED)


def _series(venue, symbol):
    contract = venue.terms(symbol)
    return contract.underlying, contract.expiry, contract.right


def _check_entry(venue, order):
    account = venue.account_json()
    if account["options_trading_level"] < (3 if order.legs else 2 if order.side == "buy" else 1):
        raise forbidden("account not eligible to trade this options strategy")
    cost = venue.cost_of(order) - (venue.cost_of(order.replaces) if order.replaces else ZERO)
    if cost > Decimal(power := account["options_buying_power"]):
        raise forbidden("insufficient options buying power", cost_basis=text(cost), options_buying_power=power)
