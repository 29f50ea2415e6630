"""Between Alpaca's JSON and the desk's types."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from brokers.alpaca import option_orders
from brokers.alpaca.fields import Json, last_change, moment, number
from brokers.alpaca.option_orders import is_multi_leg, is_option_order
from core.broker import COIN_STEP, SHARE_STEP, Balance, Dealing, Position
from core.instruments import AssetKind, Instrument, coin
from core.language import tr
from core.money import CENT, ONE, ZERO, is_whole, plain
from core.options import as_quoted
from core.orders import EXIT_ROLES, Fill, Order, OrderClass, OrderStatus, OrderType, Role, Side, Ticket

_LEAST_COIN_DOLLARS = Decimal(10)
# Coins have no plain stop. This far past its trigger, a stop-limit still fills in all but a crash.
COIN_STOP_ROOM = Decimal("0.02")
_ENDED = {
    "filled": OrderStatus.FILLED,
    "canceled": OrderStatus.CANCELLED,
    "expired": OrderStatus.EXPIRED,
    "rejected": OrderStatus.REFUSED,
}
_BLOCKS = ("trading_blocked", "account_blocked", "trade_suspended_by_user")


def is_ours(order: Json) -> bool:
    """Stocks, dollar coins and options. The rest is left to Alpaca's own app."""
    return _is_stock_or_coin(order) or is_option_order(order)


def stands_alone(order: Json) -> bool:
    """No exit is tied to it. A spread's legs are parts of one order."""
    return order.get("order_class") in ("", "simple", "mleg", None)


def has_ended(order: Json) -> bool:
    return order["status"] in _ENDED


def request_for(ticket: Ticket, dealing: Dealing) -> dict[str, object]:
    """Figures go as text, which the SDK cannot turn into floats."""
    is_coin, order_class = ticket.instrument.kind is AssetKind.COIN, ticket.order_class
    # Legs inherit the time in force, so a day bracket would lose its stop at the close.
    ends_with_the_day = order_class is OrderClass.SIMPLE and (ticket.expires_at or ticket.type is OrderType.MARKET)
    body: dict[str, object] = {
        "client_order_id": ticket.client_id,
        "symbol": ticket.instrument.exchange_symbol,
        "side": ticket.side,
        "qty": plain(ticket.quantity),
        "type": "stop_limit" if is_coin and ticket.type is OrderType.STOP else ticket.type,
        "time_in_force": "day" if not is_coin and (ends_with_the_day or not is_whole(ticket.quantity)) else "gtc",
    }
    if not is_coin:
        # Without it, a sale of shares that have just gone would open a short.
        body["position_intent"] = f"{ticket.side}_to_{'open' if ticket.role is Role.ENTRY else 'close'}"
    target = ticket.take_profit
    if order_class is OrderClass.ONE_CANCELS_OTHER:
        target = ticket.price
    elif ticket.price:
        body |= prices_for(ticket.instrument, ticket.type, ticket.price, dealing)
    if order_class is not OrderClass.SIMPLE:
        body["order_class"] = order_class
    if target:
        body["take_profit"] = {"limit_price": plain(target)}
    if ticket.stop_loss:
        body["stop_loss"] = {"stop_price": plain(ticket.stop_loss)}
    return body


def prices_for(instrument: Instrument, kind: OrderType, price: Decimal, dealing: Dealing) -> dict[str, object]:
    if kind is OrderType.LIMIT:
        return {"limit_price": plain(as_quoted(instrument, price))}
    if instrument.kind is AssetKind.COIN:
        return {"stop_price": plain(price), "limit_price": plain(dealing.rounded(price * (1 - COIN_STOP_ROOM)))}
    return {"stop_price": plain(as_quoted(instrument, price))}


def group_from(members: Sequence[tuple[Json, Json]]) -> list[Order]:
    """Each member as it was first placed and as it now stands, the ticket's own order first."""
    first, head = members[0]
    if is_option_order(first):
        order = _order(first, head, first["client_order_id"], is_entry=False, waits=False)
        return [option_orders.in_desk_terms(order, head)]
    is_entry = _opens(first)
    return [
        _order(
            placed,
            now,
            first["client_order_id"],
            is_entry=is_entry and placed is first,
            # A stop stays "held" for as long as it protects, so only its entry says whether it is live.
            waits=is_entry and placed is not first and head["status"] != "filled",
        )
        for placed, now in members
    ]


def position_from(raw: Json) -> Position:
    quantity = abs(Decimal(raw["qty"])) * (-1 if raw.get("side") == "short" or raw["qty"].startswith("-") else 1)
    if _is_stock_or_coin(raw):
        cost = Decimal(raw["avg_entry_price"])
        return Position(_instrument(raw), quantity, cost, number(raw, "current_price") or cost)
    # A contract's price leaves out its multiplier, so these come from the totals.
    cost, value = abs(Decimal(raw["cost_basis"]) / quantity), number(raw, "market_value")
    other = Instrument(raw["symbol"], raw["symbol"], AssetKind.REFERENCE)
    return Position(other, quantity, cost, cost if value is None else abs(value / quantity))


def balance_from(account: Json) -> Balance:
    # `buying_power` can be four times the equity, which is only for the day.
    limits = [number(account, name) for name in ("buying_power", "regt_buying_power")]
    level = number(account, "options_trading_level")
    return Balance(
        cash=Decimal(account["cash"]),
        realised=None,
        buying_power=min((each for each in limits if each is not None), default=None),
        coin_buying_power=number(account, "non_marginable_buying_power"),
        equity=number(account, "equity"),
        can_short=bool(account.get("shorting_enabled")),
        blocked=any(account.get(name) for name in _BLOCKS),
        # The approved level can be higher than the one that the account has switched on.
        options_level=None if level is None else int(level),
        options_buying_power=number(account, "options_buying_power"),
    )


def dealing_from(instrument: Instrument, asset: Json | None) -> Dealing:
    asset = asset or {}
    tradable = asset.get("tradable") and asset.get("status") == "active"
    refusal = None if tradable else tr("Alpaca does not trade {symbol}.", symbol=instrument.symbol)
    if instrument.kind is AssetKind.COIN:
        return Dealing(
            step=max(COIN_STEP, number(asset, "min_trade_increment") or ZERO),
            refusal=refusal,
            least_quantity=number(asset, "min_order_size") or COIN_STEP,
            least_dollars=_LEAST_COIN_DOLLARS,
            price_step=(number(asset, "price_increment") or ZERO).normalize() + 0,
            links_orders=False,
            refuses_both_sides=True,
        )
    easy = asset.get("borrow_status", "easy_to_borrow" if asset.get("easy_to_borrow") else None) == "easy_to_borrow"
    return Dealing(
        step=SHARE_STEP if asset.get("fractionable") else ONE,
        refusal=refusal,
        shortable=bool(asset.get("shortable")) and easy,
        price_step=Decimal("0.0001"),
        exit_gap=CENT,
        keeps_fractions=False,
        refuses_both_sides=True,
    )


def _is_stock_or_coin(raw: Json) -> bool:
    kind = raw.get("asset_class")
    return kind == "us_equity" or (kind == "crypto" and raw["symbol"].endswith("USD"))


def _opens(order: Json) -> bool:
    if intent := order.get("position_intent"):
        return bool(intent.endswith("_open"))
    return order.get("order_class") in ("bracket", "oto") or (
        order["side"] == "buy" and order.get("order_class") != "oco"
    )


def _order(placed: Json, raw: Json, group_id: str, is_entry: bool, waits: bool) -> Order:
    stop, limit = number(raw, "stop_price"), number(raw, "limit_price")
    kind = OrderType.STOP if "stop" in raw["type"] else OrderType.MARKET if limit is None else OrderType.LIMIT
    # Any status that is not an ending, even one that Alpaca adds later, can still fill.
    status = _ENDED.get(raw["status"], OrderStatus.HELD if waits else OrderStatus.WORKING)
    filled, price = number(raw, "filled_qty") or ZERO, number(raw, "filled_avg_price")
    if stop and not limit and raw["side"] == "buy" and raw["type"] == "stop":
        # Alpaca gives a buy stop a limit of its own.
        limit = stop * Decimal("1.04" if stop < 50 else "1.025")
    return Order(
        client_id=placed["client_order_id"],
        group_id=group_id,
        instrument=_instrument(raw),
        side=Side.BUY if is_multi_leg(raw) else Side(raw["side"]),
        type=kind,
        order_class=OrderClass.SIMPLE if stands_alone(raw) else OrderClass(raw["order_class"]),
        quantity=number(raw, "qty") or filled,
        price=stop if kind is OrderType.STOP else limit,
        status=status,
        placed_at=datetime.fromisoformat(placed["created_at"]),
        role=Role.ENTRY if is_entry else EXIT_ROLES[kind],
        fill=Fill(filled, price, last_change(raw)) if filled and price else None,
        note=tr("Alpaca rejected it and gave no reason") if status is OrderStatus.REFUSED else None,
        lapses_at=moment(raw, "expires_at") if raw.get("time_in_force") == "gtc" else None,
        stop_limit=limit if kind is OrderType.STOP else None,
        trails=raw["type"] == "trailing_stop",
        notional=number(raw, "notional"),
        changing=raw["status"] in ("pending_cancel", "pending_replace"),
    )


def _instrument(raw: Json) -> Instrument:
    """Orders spell a coin BTC/USD, and positions BTCUSD."""
    if raw.get("asset_class") == "crypto":
        base = raw["symbol"].removesuffix("USD").removesuffix("/")
        return coin(f"{base}-USD", base)
    symbol = raw.get("symbol") or ""
    return Instrument(symbol.replace(".", "-"), symbol)
