"""Cards for what happened at the broker."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Text
from core.broker import Position
from core.clock import market_time, short_time
from core.exits import Exit
from core.instruments import Instrument
from core.language import tr, tr_context, tr_later
from core.market import CorporateAction
from core.money import dollars, level, signed_dollars, units
from core.naming import counted
from core.options import as_quoted, quoted, underlying_symbol
from core.orders import LONG, SESSION_ENDED, Order, OrderStatus, Role, grouped
from core.wording import (
    clauses,
    exits_text,
    order_text,
    past_verb_of,
    ratio_text,
    role_name,
    state_of,
    verb_of,
    watched_text,
)

_CAUSES = {
    Role.STOP: tr_later("Stop hit: {trade}"),
    Role.TARGET: tr_later("Target reached: {trade}"),
    Role.LIQUIDATION: tr_later("Liquidated: {trade}"),
}
# Slippage is a few hundredths of a percent; more than this is a gap.
_GAP = Decimal("0.002")


def fill_title(order: Order, outside: bool = False) -> str:
    assert order.fill is not None
    what = counted(order.instrument, order.filled)
    if order.role is Role.EXPIRY and order.fill.price:
        return tr("Expired: {what}, worth {value}", what=what, value=dollars(order.filled * order.fill.price))
    if order.role is Role.EXPIRY:
        return tr("Expired: {what}, worthless", what=what)
    if order.unfilled > 0:
        whole = counted(order.instrument, order.quantity)
        what = tr_context("a part", "{part} of {whole}", part=units(order.filled), whole=whole)
    fill = tr_context("a fill", "{what} at {price}", what=what, price=quoted(order.instrument, order.fill.price))
    trade = f"{past_verb_of(order)} {fill}"
    if outside and order.role is not Role.LIQUIDATION:
        return tr("Outside the desk: {trade}", trade=trade)
    if order.role in _CAUSES:
        return tr(_CAUSES[order.role], trade=trade)
    return f"{past_verb_of(order).capitalize()} {fill}"


def gap_sentence(order: Order) -> str | None:
    if order.fill and order.stop and (1 - order.fill.price / order.stop) * order.direction > _GAP:
        if order.direction == LONG:
            return tr(
                "The price gapped past your stop of {stop}, so it sold at the next price.", stop=level(order.stop)
            )
        return tr("The price gapped past your stop of {stop}, so it covered at the next price.", stop=level(order.stop))
    return None


def gain_row(order: Order) -> tuple[str, str] | None:
    if order.fill is None or order.is_entry:
        return None
    name = tr("P&L before fees") if order.fill.commission is None else tr("P&L")
    return name, tr("unknown") if order.fill.realised is None else signed_dollars(order.fill.realised)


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
    rows = [(tr_context("of a fill", "Value"), dollars(fill.quantity * fill.price))]
    if order.is_entry and order.leverage:
        margin = dollars(fill.quantity * fill.price / order.leverage)
        rows.append(
            (
                tr_context("of a perpetual", "Margin"),
                tr("{margin} at {leverage}x", margin=margin, leverage=units(order.leverage)),
            )
        )
    if order.role is Role.LIQUIDATION:
        why = tr("The price reached the liquidation price before a stop could fill, and the position's margin is lost.")
    if fill.commission:
        rows.append(
            (tr("Liquidation fee") if order.role is Role.LIQUIDATION else tr("Commission"), dollars(fill.commission))
        )
    rows += filter(None, [gain_row(order)])
    if order.is_entry:
        rows += _exit_rows(order, group[1:], planned)
    blocks: list[Block] = [Fields(rows)]
    blocks += [Text(each) for each in (why, gap_sentence(order)) if each]
    blocks.append(Text(f"{book_label} · {market_time(fill.at)}", "quiet"))
    unprotected = outside and order.is_entry and not any(each.stop for each in group[1:])
    buttons = [*([Button(tr_context("a missing stop", "Fix"), f"/fix ${order.symbol}")] * unprotected), *_next()]
    rows_of_buttons = [
        buttons,
        [Button(tr("Write a thesis"), f"/thesis ${underlying_symbol(order.instrument)}")] * wants_thesis,
    ]
    return Card("fill", fill_title(order, outside), blocks, rows_of_buttons, order_data(order), about=[order.symbol])


def exits_card(instrument: Instrument, working: Sequence[Order], watched: Sequence[Exit], why: str | None) -> Card:
    """How a position is protected, after a change."""
    symbol, lines = instrument.symbol, [why] if why else []
    groups = list(grouped(working).values())
    first = next((each for each in working if each.stop), next(iter(working), None))
    if first:
        lines.append(tr("At the broker: {exits}.", exits=exits_text(list(map(Exit.of, groups)), instrument)))
    if watched:
        lines.append(watched_text(watched, instrument))
    if first:
        assert first.price is not None, "an exit rests at a price"
        price, holding = quoted(instrument, first.price), counted(instrument, first.quantity)
        return Card(
            "order",
            tr("Stop in place: {price} on {holding}", price=price, holding=holding)
            if first.stop
            else tr("Target in place: {price} on {holding}", price=price, holding=holding),
            [Text("\n".join(lines))],
            [_next()],
            order_data(first),
            about=[symbol],
        )
    title = (
        tr("The exits of {symbol} are with the desk", symbol=symbol)
        if watched
        else tr("{symbol} has no exits now", symbol=symbol)
    )
    return Card(
        "notice", title, [Text("\n".join(lines) or tr("No stop or target is working."))], [_next()], about=[symbol]
    )


def order_card(order: Order, group: Sequence[Order]) -> Card:
    tied = [each for each in group if each.client_id != order.client_id]
    if order.status is OrderStatus.WORKING:
        title = tr("Sent, not filled yet: {order}", order=order_text(order))
        lines = [
            tr("{role} {price}: {state}", role=role_name(each.role), price=level(each.price), state=_standing(each))
            for each in tied
            if each.price
        ]
        if order.worked:
            lines.append(tr("I move its limit each minute until it fills or the market closes. /orders can cancel it."))
        elif order.expires_at:
            lines.append(tr("It is cancelled if it has not filled by {time}.", time=short_time(order.expires_at)))
    elif order.status is OrderStatus.CANCELLED:
        title, lines = (
            tr("Cancelled: {order}", order=order_text(order)),
            [tr("And with it: {order}", order=order_text(each)) for each in tied],
        )
    elif order.status is OrderStatus.EXPIRED:
        title = tr("Ended unfilled: {order}", order=order_text(order))
        if order.fill:
            title = tr("Ended with {filled} filled: {order}", filled=units(order.filled), order=order_text(order))
        # Any other note is in the words that it came in.
        note = tr(SESSION_ENDED) if order.note == SESSION_ENDED else order.note
        lines = [
            tr("It was cancelled because {note}.", note=note) if note else tr("It was cancelled because it expired.")
        ]
    else:
        title = tr("Not placed: {order}", order=order_text(order))
        lines = [
            tr("The broker refused it: {note}.", note=order.note)
            if order.note
            else tr("It never reached the broker, and it is too late to send.")
        ]
        if not order.is_entry:
            lines.append(tr("Check that you have the stop you want."))
        else:
            lines.append(tr("Nothing was bought.") if order.direction == LONG else tr("Nothing was sold short."))
    return Card("order", title, [Text("\n".join(lines))], [_next()], order_data(order), about=[order.symbol])


def action_card(action: CorporateAction, position: Position, paid: Decimal | None) -> Card:
    symbol, held = position.instrument.symbol, units(position.quantity)
    if paid is not None:
        return Card(
            "notice",
            tr("{symbol} paid a dividend of {paid}", symbol=symbol, paid=dollars(paid))
            if paid >= 0
            else tr("Your {symbol} short owed a dividend of {paid}", symbol=symbol, paid=dollars(-paid)),
            [Text(tr("${value} a share on {held}.", value=units(action.value), held=held))],
        )
    text = tr(
        "You now hold {held} at a cost of {average_cost}. Your open orders were adjusted to match.",
        held=held,
        average_cost=level(position.average_cost),
    )
    return Card(
        "notice",
        tr("{symbol} split {ratio}", symbol=symbol, ratio=ratio_text(action.value)),
        [Text(text)],
        [_next()],
        about=[symbol],
    )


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


def _next() -> list[Button]:
    return [Button(tr("Positions"), "/positions"), Button(tr("Orders"), "/orders")]


def _standing(order: Order) -> str:
    return tr_context("an order's status", "live") if order.status is OrderStatus.WORKING else state_of(order)


def _exit_rows(entry: Order, legs: Sequence[Order], planned: Exit | None) -> list[tuple[str, str]]:
    if legs and entry.status is OrderStatus.FILLED:
        exits = [(each.role, level(each.price), _standing(each)) for each in legs if each.price]
    else:
        levels = planned.levels if planned else Exit.of(legs).levels if legs else (None, None)
        kept = tr("once the rest fills")
        if planned:
            kept = tr("watched by the desk until the rest fills") if entry.is_open else tr("watched by the desk")
        exits = [
            (role, quoted(entry.instrument, price), kept)
            for role, price in zip((Role.STOP, Role.TARGET), levels, strict=True)
            if price
        ]
    rows = [(role_name(role), clauses(parts)) for role, *parts in exits]
    has_stop = any(role is Role.STOP for role, _, _ in exits)
    return rows if has_stop else [*rows, (role_name(Role.STOP), tr("none"))]
