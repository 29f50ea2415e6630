"""Refusals that depend on the account: what it holds, has on order and can afford."""

from decimal import Decimal

from tests.standins.alpaca.wire import ZERO, forbidden, invalid, is_coin, spelled, text

_BLOCKS = ("trading_blocked", "account_blocked", "trade_suspended_by_user")
_CLOSING_ONLY_TIMES_EQUITY = 6


def check_standing(venue, order):
    """Also settles the order's intent."""
    check_not_blocked(venue)
    closes = venue.reported(order.symbol)[0] * order.sign < 0
    closable = max(ZERO, -order.sign * venue.held(order.symbol))
    coin_sale = is_coin(order.symbol) and order.side == "sell"
    if order.order_class == "oco" and not closes:
        raise invalid("oco orders must be exit orders")
    if order.order_class in ("bracket", "oto") and closes:
        raise invalid(f"{order.order_class} orders must be entry orders")
    check_intent(venue, order)
    check_wash_trade(venue, order)
    if closes or closable or coin_sale:
        check_available(venue, order, ZERO if coin_sale and not closes else closable)
    else:
        _check_entry(venue, order)
    if order.unfilled != closable:
        _check_size(venue, order)


def check_not_blocked(venue):
    if any(venue.account.get(name) for name in _BLOCKS):
        raise forbidden("account is not authorized to trade")


def check_intent(venue, order):
    """Settles it, and says whether the order closes."""
    closes = venue.reported(order.symbol)[0] * order.sign < 0
    inferred = f"{order.side}_to_{'close' if closes else 'open'}"
    if order.position_intent not in (None, inferred):
        raise invalid(f"position intent mismatch, inferred: {inferred}")
    order.position_intent = inferred
    return closes


def check_wash_trade(venue, order):
    if order.order_class != "simple" or order.type == "trailing_stop":
        return
    for other in venue.active(order.symbol, "sell" if order.side == "buy" else "buy"):
        buy, sell = (order, other) if order.side == "buy" else (other, order)
        if buy.limit_price is None or sell.limit_price is None or buy.limit_price >= sell.limit_price:
            raise forbidden(
                "potential wash trade detected. use complex orders",
                existing_order_id=other.id,
                reject_reason=f"opposite side {other.type} order exists",
            )


def check_available(venue, order, closable):
    reserved = venue.reserved(order.symbol, order.side, without=order.replaces)
    available = max(ZERO, closable - reserved)
    if order.unfilled <= available:
        return
    what = f"balance for {order.symbol.removesuffix('-USD')}" if is_coin(order.symbol) else "qty available for order"
    raise forbidden(
        f"insufficient {what} (requested: {text(order.unfilled)}, available: {text(available)})",
        available=text(available),
        existing_qty=text(closable),
        held_for_orders=text(reserved),
        symbol=spelled(order.symbol, ""),
    )


def _check_entry(venue, order):
    account = venue.account_json()
    if order.side == "sell":
        asset = venue.asset_json(order.symbol)
        if not account["shorting_enabled"]:
            raise forbidden("account is not allowed to short")
        if not asset["shortable"] or asset["borrow_status"] != "easy_to_borrow":
            raise invalid(f'asset "{asset["symbol"]}" cannot be sold short')
        if order.notional or order.qty % 1:
            raise invalid("fractional orders cannot be sold short")
    if any(abs(value) > _CLOSING_ONLY_TIMES_EQUITY * Decimal(account["equity"]) for value in venue.values().values()):
        raise forbidden("account is restricted to closing orders")
    cost = venue.cost_of(order) - (venue.cost_of(order.replaces) if order.replaces else ZERO)
    if not is_coin(order.symbol):
        if cost > Decimal(account["buying_power"]):
            raise forbidden("insufficient buying power", buying_power=account["buying_power"], cost_basis=text(cost))
    elif cost > Decimal(available := account["non_marginable_buying_power"]):
        raise forbidden(f"insufficient balance for USD (requested: {text(cost)}, available: {available})")


def _check_size(venue, order):
    coin = is_coin(order.symbol)
    least = 10 if coin else 1
    if (order.notional or order.qty * (order.limit_price or order.stop_price or venue.price(order.symbol))) < least:
        raise forbidden(f"cost basis must be >= minimal amount of order {least}")
    if coin and order.qty < Decimal(smallest := venue.asset_json(order.symbol)["min_order_size"]):
        raise forbidden(f"order qty must be >= minimal qty of order {smallest}")
