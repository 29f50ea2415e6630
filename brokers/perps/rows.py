"""One of Bybit's orders: what it is, and the ids that the desk knows it by."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from brokers.perps.client import Json
from brokers.perps.wire import SETTLED_IN, instrument_of, number, time_of
from core.language import tr
from core.money import ZERO
from core.orders import Fill, Order, OrderClass, OrderStatus, OrderType, Role, Side

# Any other status can still fill, even one that Bybit adds later.
_ENDED = {
    "Filled": OrderStatus.FILLED,
    "Cancelled": OrderStatus.CANCELLED,
    "PartiallyFilledCanceled": OrderStatus.CANCELLED,
    "Deactivated": OrderStatus.CANCELLED,
    "Rejected": OrderStatus.REFUSED,
}
_POSITION_EXITS = {
    "StopLoss": Role.STOP,
    "PartialStopLoss": Role.STOP,
    "TakeProfit": Role.TARGET,
    "PartialTakeProfit": Role.TARGET,
}
_FORCED = ("CreateByLiq", "CreateByTakeOver_PassThrough", "CreateByAdl_PassThrough")
# These mark the ids made for orders that have none. No id of Bybit's can hold a dot.
UNNAMED, PAIR = ".order", ".exits"
_TIED = "-sl"


def has_ended(row: Json) -> bool:
    return row["orderStatus"] in _ENDED


def own_id(row: Json) -> str:
    return str(row["orderLinkId"] or row["orderId"] + UNNAMED)


def leg_id(group_id: str, role: Role) -> str:
    return f"{group_id}.{role}"


def tied_id(client_id: str) -> str | None:
    """Of the stop that goes with a limit exit. It names that exit, within Bybit's 36 characters."""
    with suppress(ValueError):
        return UUID(client_id).hex + _TIED
    return None


def tied_to(row: Json) -> str | None:
    if row["orderLinkId"].endswith(_TIED):
        with suppress(ValueError):
            return str(UUID(row["orderLinkId"].removesuffix(_TIED)))
    return None


def attached_to(row: Json) -> str | None:
    """The exits of a whole position can name an entry too, with which they have nothing to do."""
    is_partial = str(row.get("stopOrderType")).startswith("Partial")
    return (is_partial and row.get("parentOrderLinkId")) or None


def exit_role(row: Json) -> Role | None:
    """For the stops and targets that Bybit makes itself, from an entry's or a position's levels."""
    return _POSITION_EXITS.get(row.get("stopOrderType", ""))


def pair_id(row: Json) -> str:
    """A position's stop and target do not name each other, but are made in the same millisecond."""
    return f"{row['symbol']}.{row['createdTime']}{PAIR}"


def order_from(row: Json, client_id: str, group_id: str, opposes_position: bool, now: datetime) -> Order:
    side, status = Side(row["side"].lower()), _ENDED.get(row["orderStatus"], OrderStatus.WORKING)
    trigger = number(row, "triggerPrice") or None
    limit = number(row, "price") if row["orderType"] == "Limit" else None
    trails = row.get("stopOrderType") == "TrailingStop"
    closes = row["reduceOnly"] or row.get("closeOnTrigger") or opposes_position
    if row.get("createType") in _FORCED:
        role, kind = Role.LIQUIDATION, OrderType.MARKET
    elif trigger or trails:
        # A sale that waits for a rise is a target, though Bybit fills it at market.
        gains = not trails and (int(row["triggerDirection"]) == 1) == (side is Side.SELL)
        role = exit_role(row) or (Role.ENTRY if not closes else Role.TARGET if gains else Role.STOP)
        kind = OrderType.LIMIT if role is Role.TARGET else OrderType.STOP
    else:
        kind = OrderType.LIMIT if limit else OrderType.MARKET
        role = Role.ENTRY if not closes else Role.TARGET if limit else Role.SALE
    filled, updated = number(row, "cumExecQty") or ZERO, time_of(row, "updatedTime")
    by_bybit = status in (OrderStatus.CANCELLED, OrderStatus.REFUSED) and row.get("cancelType") != "CancelByUser"
    return Order(
        client_id=client_id,
        group_id=group_id,
        instrument=instrument_of(row),
        side=side,
        type=kind,
        order_class=OrderClass.SIMPLE,
        quantity=number(row, "qty") or filled,
        price=None if kind is OrderType.MARKET else trigger or limit,
        status=status,
        placed_at=time_of(row, "createdTime"),
        role=role,
        fill=Fill(filled, _fill_price(row, filled), updated, _fee(row)) if filled else None,
        note=_why_ended(row) if by_bybit else None,
        # So that the desk puts back an exit which Bybit dropped, and asks about one which the person cancelled.
        lapses_at=min(updated, now) if by_bybit and role is not Role.ENTRY else None,
        stop_limit=limit if kind is OrderType.STOP else None,
        trails=trails,
    )


def as_one(parts: Sequence[Order]) -> Order:
    """An entry that fills in parts can get a stop for each. Where their prices differ, the loosest counts."""
    if len(parts) == 1:
        return parts[0]
    working, fills = [each for each in parts if each.is_open], [each.fill for each in parts if each.fill]
    filled = sum((each.quantity for each in fills), ZERO)
    fill = None
    if fills:
        fees = [each.commission for each in fills if each.commission is not None]
        price = sum((each.quantity * each.price for each in fills), ZERO) / filled
        fill = Fill(filled, price, max(each.at for each in fills), sum(fees, ZERO) if len(fees) == len(fills) else None)
    if working:
        shown = max(working, key=lambda each: (each.price or ZERO) * each.side.sign)
        quantity = filled + sum((each.unfilled for each in working), ZERO)
    else:
        shown = min(parts, key=lambda each: each.status is OrderStatus.FILLED)
        quantity = sum((each.quantity for each in parts), ZERO)
    return replace(shown, quantity=quantity, fill=fill, placed_at=min(each.placed_at for each in parts))


def _fill_price(row: Json, filled: Decimal) -> Decimal:
    return number(row, "avgPrice") or Decimal(row["cumExecValue"]) / filled


def _fee(row: Json) -> Decimal | None:
    """Unknown if it was paid in another coin."""
    detail = row.get("cumFeeDetail")
    if not detail:
        return number(row, "cumExecFee")
    return number(detail, SETTLED_IN) if len(detail) == 1 else None


def _why_ended(row: Json) -> str:
    reasons = (row.get("rejectReason"), row.get("cancelType"))
    reason = next((each for each in reasons if each not in (None, "", "EC_NoError", "UNKNOWN")), None)
    return tr("Bybit ended it ({reason})", reason=reason) if reason else tr("Bybit ended it and gave no reason")
