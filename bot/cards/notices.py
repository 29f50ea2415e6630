"""Cards for what happened at the broker."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Text
from core.clock import market_time, short_time
from core.market import CorporateAction
from core.money import dollars, level, signed_dollars, units
from core.orders import Order, OrderStatus, Position, Side
from core.wording import order_text, role_of, state_of

_FILLED = {"entry": "Bought", "sale": "Sold", "stop": "Stop hit: sold", "target": "Target reached: sold"}
_NEXT = [Button("Positions", "/positions"), Button("Orders", "/orders")]


def fill_card(order: Order, group: Sequence[Order], book_label: str) -> Card:
    fill = order.fill
    assert fill is not None
    trade = f"{units(fill.quantity)} {order.symbol} at {level(fill.price)}"
    title = f"{_FILLED[role_of(order)]} {trade}"

    rows = [("Value", dollars(fill.quantity * fill.price))]
    if fill.commission:
        rows.append(("Commission", dollars(fill.commission)))
    if fill.realised is not None:
        rows.append(("P&L", signed_dollars(fill.realised)))
    exits = [each for each in group if each.side is Side.SELL and each.price]
    if order.side is Side.BUY:
        rows += [
            (role_of(each).capitalize(), f"{level(each.price)}, {_standing(each)}") for each in exits if each.price
        ]
        rows += [] if any(each.stop for each in exits) else [("Stop", "none")]
    blocks: list[Block] = [Fields(rows)]
    # Slippage is a few hundredths of a percent; more than this is a gap.
    if order.stop and fill.price < order.stop * Decimal("0.998"):
        blocks.append(Text(f"The price gapped past your stop of {level(order.stop)}, so it sold at the next price."))
    blocks.append(Text(f"{book_label} · {market_time(fill.at)}", "quiet"))
    return Card("fill", title, blocks, [_NEXT], order_data(order), about=[order.symbol])


def order_card(order: Order, group: Sequence[Order]) -> Card:
    tied = [each for each in group if each.client_id != order.client_id]
    if order.status is OrderStatus.WORKING:
        resting_exit = role_of(order) in ("stop", "target")
        title = f"{'In place' if resting_exit else 'Sent, not filled yet'}: {order_text(order)}"
        lines = [f"{role_of(each).capitalize()} {level(each.price)}: {_standing(each)}" for each in tied if each.price]
        if order.stop is None and (stop := next((each for each in tied if each.stop and resting_exit), None)):
            title = f"In place: {order_text(stop)}"
            lines = [f"Target {level(order.price)}: live. One cancels the other."] if order.price else []
        if order.expires_at:
            lines.append(f"It is cancelled if it has not filled by {short_time(order.expires_at)}.")
    elif order.status is OrderStatus.CANCELLED:
        title, lines = (f"Cancelled: {order_text(order)}", [f"And with it: {order_text(each)}" for each in tied])
    elif order.status is OrderStatus.EXPIRED:
        title, lines = (
            f"Ended unfilled: {order_text(order)}",
            [f"It was cancelled because {order.note or 'it expired'}."],
        )
    else:
        title = f"Not placed: {order_text(order)}"
        lines = [
            f"The broker refused it: {order.note}."
            if order.note
            else "It never reached the broker, and it is too late to send."
        ]
        lines.append(
            "Check that your shares have the stop you want." if order.side is Side.SELL else "Nothing was bought."
        )
    return Card("order", title, [Text("\n".join(lines))], [_NEXT], order_data(order), about=[order.symbol])


def action_card(action: CorporateAction, position: Position, paid: Decimal | None) -> Card:
    symbol, held = position.instrument.symbol, units(position.quantity)
    if paid is not None:
        return Card(
            "notice",
            f"{symbol} paid a dividend of {dollars(paid)}",
            [Text(f"${units(action.value)} a share on {held}.")],
        )
    text = f"You now hold {held} at a cost of {level(position.average_cost)}. Your open orders were adjusted to match."
    ratio = f"{units(action.value)} for 1" if action.value > 1 else f"1 for {units(round(1 / action.value, 2))}"
    return Card("notice", f"{symbol} split {ratio}", [Text(text)], [_NEXT], about=[symbol])


def order_data(order: Order) -> dict[str, object]:
    return {
        "symbol": order.symbol,
        "side": order.side,
        "quantity": order.fill.quantity if order.fill else order.quantity,
        "status": order.status,
        "price": order.fill.price if order.fill else None,
        "type": order.type,
        "limit": order.limit,
        "stop": order.stop,
        "realised": order.fill.realised if order.fill else None,
    }


def _standing(order: Order) -> str:
    return "live" if order.status is OrderStatus.WORKING else state_of(order)
