"""Cards for what happened at the broker."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Text
from core.broker import Position
from core.cautions import ONLY_WHILE_RUNNING
from core.clock import market_time, short_time
from core.exits import Exit
from core.instruments import Instrument
from core.market import CorporateAction
from core.money import dollars, level, signed_dollars, units
from core.options import as_quoted, quoted, underlying_symbol
from core.orders import Order, OrderStatus, Role, grouped
from core.wording import exits_text, fill_text, order_text, past_verb_of, ratio_text, state_of, verb_of

_CAUSES = {Role.STOP: "Stop hit", Role.TARGET: "Target reached", Role.LIQUIDATION: "Liquidated"}
_NEXT = [Button("Positions", "/positions"), Button("Orders", "/orders")]
# Slippage is a few hundredths of a percent; more than this is a gap.
_GAP = Decimal("0.002")


def fill_title(order: Order, outside: bool = False) -> str:
    assert order.fill is not None
    part = f" of {units(order.quantity)}" if order.unfilled > 0 else ""
    trade = f"{past_verb_of(order)} " + fill_text(order).replace(" ", f"{part} ", 1)
    if order.role is Role.EXPIRY:
        worth = f"worth {dollars(order.filled * order.fill.price)}" if order.fill.price else "worthless"
        return f"Expired: {units(order.filled)} {order.instrument.label}, {worth}"
    if outside and order.role is not Role.LIQUIDATION:
        return f"Outside the desk: {trade}"
    return f"{_CAUSES[order.role]}: {trade}" if order.role in _CAUSES else trade[0].upper() + trade[1:]


def gap_sentence(order: Order) -> str | None:
    if order.fill and order.stop and (1 - order.fill.price / order.stop) * order.direction > _GAP:
        return f"The price gapped past your stop of {level(order.stop)}, so it {past_verb_of(order)} at the next price."
    return None


def gain_row(order: Order) -> tuple[str, str] | None:
    if order.fill is None or order.is_entry:
        return None
    name = "P&L before fees" if order.fill.commission is None else "P&L"
    return name, "unknown" if order.fill.realised is None else signed_dollars(order.fill.realised)


def fill_card(
    order: Order,
    group: Sequence[Order],
    book_label: str,
    planned: Exit | None,
    outside: bool,
    why: str | None,
    wants_thesis: bool = False,
) -> Card:
    """`planned` are an entry's exits as its card showed them, and `why` is the sentinel's reason."""
    fill = order.fill
    assert fill is not None
    rows = [("Value", dollars(fill.quantity * fill.price))]
    if order.is_entry and order.leverage:
        rows.append(("Margin", f"{dollars(fill.quantity * fill.price / order.leverage)} at {units(order.leverage)}x"))
    if order.role is Role.LIQUIDATION:
        why = "The price reached the liquidation price before a stop could fill, and the position's margin is lost."
    if fill.commission:
        rows.append(("Liquidation fee" if order.role is Role.LIQUIDATION else "Commission", dollars(fill.commission)))
    rows += filter(None, [gain_row(order)])
    if order.is_entry:
        rows += _exit_rows(order, group[1:], planned)
    blocks: list[Block] = [Fields(rows)]
    blocks += [Text(each) for each in (why, gap_sentence(order)) if each]
    blocks.append(Text(f"{book_label} · {market_time(fill.at)}", "quiet"))
    unprotected = outside and order.is_entry and not any(each.stop for each in group[1:])
    buttons = [*([Button("Fix", f"/fix ${order.symbol}")] * unprotected), *_NEXT]
    rows_of_buttons = [
        buttons,
        [Button("Write a thesis", f"/thesis ${underlying_symbol(order.instrument)}")] * wants_thesis,
    ]
    return Card("fill", fill_title(order, outside), blocks, rows_of_buttons, order_data(order), about=[order.symbol])


def exits_card(instrument: Instrument, working: Sequence[Order], watched: Sequence[Exit], why: str | None) -> Card:
    """How a position is protected, after a change."""
    symbol, lines = instrument.symbol, [why] if why else []
    groups = list(grouped(working).values())
    first = next((each for each in working if each.stop), next(iter(working), None))
    if first:
        lines.append(f"At the broker: {exits_text([Exit.of(group) for group in groups], instrument)}.")
    if watched:
        lines.append(f"The desk watches the {exits_text(watched, instrument)}, which works {ONLY_WHILE_RUNNING}.")
    if first:
        return Card(
            "order",
            f"In place: {order_text(first)}",
            [Text("\n".join(lines))],
            [_NEXT],
            order_data(first),
            about=[symbol],
        )
    title = f"The exits of {symbol} are with the desk" if watched else f"{symbol} has no exits now"
    return Card("notice", title, [Text("\n".join(lines) or "No stop or target is working.")], [_NEXT], about=[symbol])


def order_card(order: Order, group: Sequence[Order]) -> Card:
    tied = [each for each in group if each.client_id != order.client_id]
    if order.status is OrderStatus.WORKING:
        title = f"Sent, not filled yet: {order_text(order)}"
        lines = [f"{each.role.capitalize()} {level(each.price)}: {_standing(each)}" for each in tied if each.price]
        if order.worked:
            lines.append("I move its limit each minute until it fills or the market closes. /orders can cancel it.")
        elif order.expires_at:
            lines.append(f"It is cancelled if it has not filled by {short_time(order.expires_at)}.")
    elif order.status is OrderStatus.CANCELLED:
        title, lines = (f"Cancelled: {order_text(order)}", [f"And with it: {order_text(each)}" for each in tied])
    elif order.status is OrderStatus.EXPIRED:
        title, lines = (
            f"Ended {f'with {units(order.filled)} filled' if order.fill else 'unfilled'}: {order_text(order)}",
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
            f"Nothing was {past_verb_of(order)}." if order.is_entry else "Check that you have the stop you want."
        )
    return Card("order", title, [Text("\n".join(lines))], [_NEXT], order_data(order), about=[order.symbol])


def action_card(action: CorporateAction, position: Position, paid: Decimal | None) -> Card:
    symbol, held = position.instrument.symbol, units(position.quantity)
    if paid is not None:
        return Card(
            "notice",
            f"{symbol} paid a dividend of {dollars(paid)}"
            if paid >= 0
            else f"Your {symbol} short owed a dividend of {dollars(-paid)}",
            [Text(f"${units(action.value)} a share on {held}.")],
        )
    text = f"You now hold {held} at a cost of {level(position.average_cost)}. Your open orders were adjusted to match."
    return Card("notice", f"{symbol} split {ratio_text(action.value)}", [Text(text)], [_NEXT], about=[symbol])


def order_data(order: Order) -> dict[str, object]:
    price, limit = (
        each and as_quoted(order.instrument, each) for each in (order.fill.price if order.fill else None, order.limit)
    )
    return {
        "symbol": order.symbol,
        "side": verb_of(order),
        "quantity": order.fill.quantity if order.fill else order.quantity,
        "status": order.status,
        "price": price,
        "type": order.type,
        "limit": limit,
        "stop": order.stop,
        "realised": order.fill.realised if order.fill else None,
    }


def _standing(order: Order) -> str:
    return "live" if order.status is OrderStatus.WORKING else state_of(order)


def _exit_rows(entry: Order, legs: Sequence[Order], planned: Exit | None) -> list[tuple[str, str]]:
    if legs and entry.status is OrderStatus.FILLED:
        rows = [(each.role.capitalize(), f"{level(each.price)}, {_standing(each)}") for each in legs if each.price]
    else:
        levels = planned.levels if planned else Exit.of(legs).levels if legs else (None, None)
        kept = "watched by the desk" + " until the rest fills" * entry.is_open if planned else "once the rest fills"
        rows = [
            (name, f"{quoted(entry.instrument, price)}, {kept}")
            for name, price in zip(("Stop", "Target"), levels, strict=True)
            if price
        ]
    return rows if any(name == "Stop" for name, _ in rows) else [*rows, ("Stop", "none")]
