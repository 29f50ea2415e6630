"""Cards that list a book's orders: those that are open, and those that have filled."""

from collections.abc import Sequence

from bot.cards import Block, Button, Card, Item, in_rows, paging, refresh
from bot.cards.account import MOST_BUTTONS
from bot.cards.notices import gain_row
from bot.cards.proposals import press
from core.clock import market_time
from core.language import tr, tr_context, tr_later, tr_plural
from core.money import units
from core.naming import counted, trade_title
from core.options import as_quoted, quoted
from core.orders import LONG, Order, Role, grouped
from core.plans import Proposal
from core.wording import clauses, fill_text, past_verb_of, role_name, state_of, verb_of
from storage.orders import Tracked

_UNASKED = {Role.EXPIRY: tr_later("Settled at expiry"), Role.LIQUIDATION: tr_later("Liquidated")}
_AFTER_AN_ENTRY = {2: tr_later("{trade}, then one exit"), 3: tr_later("{trade}, bracket")}


def orders_card(orders: Sequence[Order], waiting: Sequence[Proposal], pending: Sequence[Proposal]) -> Card:
    groups = list(grouped(orders).values())
    blocks: list[Block] = [_group_item(group) for group in groups]
    blocks += [Item(each.plan.title, [tr("Approved; it waits in the desk for the open.")]) for each in waiting]
    return Card(
        "orders",
        tr_plural("{count} open order", "{count} open orders", len(blocks)) if blocks else tr("No open orders"),
        blocks,
        [
            *cancel_buttons(orders, waiting),
            *([press(tr("Show card: {title}", title=each.plan.title), "show", each)] for each in pending[-5:]),
            [refresh("/orders")],
        ],
        {
            "orders": [
                {
                    "symbol": each.symbol,
                    "side": each.side,
                    "type": each.type,
                    "quantity": each.quantity,
                    "unfilled": each.unfilled,
                    "limit": each.limit and as_quoted(each.instrument, each.limit),
                    "stop": each.stop,
                    "status": each.status,
                }
                for each in orders
            ],
            "waiting": [
                {"symbol": p.plan.symbol, "action": p.plan.action, "quantity": p.plan.quantity} for p in waiting
            ],
        },
        about=sorted({each.symbol for each in orders} | {each.plan.symbol for each in waiting}),
    )


def cancel_buttons(orders: Sequence[Order], waiting: Sequence[Proposal]) -> list[Sequence[Button]]:
    buttons = []
    for first, *tied in grouped(orders).values():
        holding = counted(first.instrument, first.unfilled)
        label = tr("Cancel {holding} {kind}", holding=holding, kind=_kind_of(first, bool(tied)))
        label += f" {quoted(first.instrument, first.price)}" if first.price else ""
        buttons.append(Button(label, f"/cancel #{first.client_id}"))
    buttons += [press(tr("Cancel: {title}", title=each.plan.title), "withdraw", each) for each in waiting]
    return in_rows(buttons[:MOST_BUTTONS], 1)


def _kind_of(order: Order, is_tied: bool) -> str:
    if order.is_entry:
        return tr_context("an entry", "buy") if order.direction == LONG else tr_context("an entry", "short")
    return tr_context("orders", "exits") if is_tied and order.role is not Role.SALE else role_name(order.role).lower()


def history_card(fills: Sequence[Tracked], command: str, page: int, has_more: bool) -> Card:
    blocks, trades = [], []
    for tracked in fills:
        order, fill = tracked.order, tracked.order.fill
        assert fill is not None
        price = as_quoted(order.instrument, fill.price)
        lines = [market_time(fill.at)]
        if gain := gain_row(order):
            parts = [" ".join(gain)]
            if order.role in (Role.STOP, Role.TARGET):
                parts.append(tr("{sold} by its {role}", sold=past_verb_of(order), role=role_name(order.role).lower()))
            lines.append(clauses(parts))
        lines.append(tracked.reason or tr(_UNASKED.get(order.role, tr_later("Placed outside the desk"))))
        blocks.append(Item(f"{past_verb_of(order).capitalize()} {fill_text(order)}", lines))
        trade = {"symbol": order.symbol, "side": order.side, "quantity": fill.quantity, "price": price}
        trades.append({**trade, "at": fill.at, "realised": fill.realised, "reason": tracked.reason})
    title = (
        tr("Trades, page {page}", page=page)
        if fills
        else tr("No trades yet")
        if page == 1
        else tr("No trades on page {page}", page=page)
    )
    return Card(
        "history",
        title,
        blocks,
        [[*paging(command, page, has_more), refresh(f"{command} page {page}")]],
        {"trades": trades},
    )


def _group_item(group: Sequence[Order]) -> Item:
    first = group[0]
    title = trade_title(verb_of(first), counted(first.instrument, first.quantity))
    if len(group) > 1:
        title = (
            tr(_AFTER_AN_ENTRY[len(group)], trade=title)
            if first.is_entry
            else tr("{trade}, one cancels the other", trade=title)
        )
    prices = [quoted(each.instrument, each.price) if each.price else tr("at market") for each in group]
    lines = [
        tr("{role} {price}: {state}", role=role_name(each.role), price=price, state=state_of(each))
        for each, price in zip(group, prices, strict=True)
    ]
    return Item(
        title,
        [
            *lines,
            tr("Unfilled: {unfilled} of {quantity}", unfilled=units(first.unfilled), quantity=units(first.quantity)),
        ],
    )
