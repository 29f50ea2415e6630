"""Cards that show a book."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Item, Text, in_rows, paging, refresh
from bot.cards.derivatives import position_lines
from bot.cards.notices import gain_row
from bot.cards.proposals import press
from core.broker import Position
from core.clock import market_time
from core.exits import Exit
from core.instruments import SWEEP_FUND
from core.language import listed, tr, tr_context, tr_later, tr_plural
from core.money import ZERO, dollars, signed_dollars, signed_percent, to_cents, units
from core.naming import counted, label_of, trade_title
from core.options import as_quoted, quoted
from core.orders import LONG, Order, Role, grouped
from core.plans import Proposal
from core.requests import Action
from core.snapshot import Snapshot
from core.sources import source_text
from core.wording import clauses, exits_text, fill_text, past_verb_of, role_name, state_of, verb_of
from storage.orders import Tracked

MOST_BUTTONS = 24
_SHORT_SYMBOL = 10
_UNASKED = {Role.EXPIRY: tr_later("Settled at expiry"), Role.LIQUIDATION: tr_later("Liquidated")}
_AFTER_AN_ENTRY = {2: tr_later("{trade}, then one exit"), 3: tr_later("{trade}, bracket")}


def balance_card(snapshot: Snapshot) -> Card:
    cash, equity = snapshot.balance.cash, to_cents(snapshot.equity)
    unrealised = sum(map(snapshot.unrealised, snapshot.positions.values()), ZERO)
    rows = [(tr("Cash"), dollars(cash))]
    if snapshot.free_cash != cash:
        rows.append((tr("Free to spend"), dollars(snapshot.free_cash)))
    gains = snapshot.day_gains.values()
    day = f"{signed_dollars(snapshot.known_day_gain)} ({signed_percent(snapshot.day_return)})"
    rows += [
        (tr_context("their value", "Positions"), dollars(equity - cash)),
        (tr_context("its gain", "Day"), tr("unknown") if gains and all(gain is None for gain in gains) else day),
        (tr("Unrealised P&L"), signed_dollars(unrealised)),
    ]
    if snapshot.balance.realised is not None:
        rows.append((tr("Realised P&L"), signed_dollars(snapshot.balance.realised)))
    return Card(
        "balance",
        tr("Equity {equity}", equity=dollars(equity)),
        [Fields(rows), *_caveats(snapshot)],
        [[refresh("/balance"), Button(tr("Positions"), "/positions"), Button(tr("Allocation"), "/chart book")]],
        {"cash": cash, "equity": equity, "unrealised": to_cents(unrealised), "realised": snapshot.balance.realised},
    )


def positions_card(snapshot: Snapshot) -> Card:
    positions = sorted(snapshot.positions.values(), key=lambda each: abs(snapshot.value(each)), reverse=True)
    symbols = [each.instrument.symbol for each in positions]
    total = sum(map(snapshot.value, positions), ZERO)
    sells = [
        Button(trade_title(Action.closing(each.direction), label_of(each.instrument)), f"/close ${symbol}")
        for symbol, each in zip(symbols[:MOST_BUTTONS], positions, strict=False)
        if each.instrument.is_tradable
    ]
    more = Button(tr("Allocation"), "/chart book") if positions else Button(tr("Buy"), "/buy")
    return Card(
        "positions",
        tr_plural(
            "{count} position, worth {total}", "{count} positions, worth {total}", len(positions), total=dollars(total)
        )
        if positions
        else tr("No positions"),
        [*(position_item(snapshot, each) for each in positions), *_caveats(snapshot)],
        [
            *in_rows(sells, 3 if all(len(each) <= _SHORT_SYMBOL for each in symbols) else 1),
            [refresh("/positions"), more],
        ],
        {"positions": [_position_data(snapshot, each) for each in positions]},
        about=symbols,
    )


def _position_data(snapshot: Snapshot, position: Position) -> dict[str, object]:
    symbol = position.instrument.symbol
    prices = {
        "average_cost": position.average_cost if position.cost_known else None,
        "stop": next((each.stop for each in snapshot.exits(symbol)), None),
        "price": quote.price if (quote := snapshot.quotes.get(symbol)) else None,
    }
    data: dict[str, object] = {"symbol": symbol, "quantity": position.quantity}
    data |= {name: price and as_quoted(position.instrument, price) for name, price in prices.items()}
    if position.leverage:
        data |= {"leverage": position.leverage, "margin": position.margin, "liquidation": position.liquidation}
    return data


def position_item(snapshot: Snapshot, position: Position) -> Item:
    instrument, price = position.instrument, snapshot.price(position)
    symbol, cost = instrument.symbol, quoted(instrument, position.average_cost)
    day, exits = snapshot.day_gain(symbol), snapshot.exits(symbol)
    shown = quoted(instrument, price)
    now = tr("now {price}", price=shown) if snapshot.fresh_quote(symbol) else tr("last known {price}", price=shown)
    held = snapshot.protection(symbol)
    stops = _levels([(each.stop, each) for each in exits], position)
    protection = (
        tr("Stop {stops}", stops=stops)
        if stops
        else tr("No stop, by your choice")
        if snapshot.chose_no_stop(symbol)
        else tr("⚠️ No stop")
    )
    if stops and held.unprotected:
        protection += " · " + tr("⚠️ {unprotected} with none", unprotected=units(held.unprotected))
    if targets := _levels([(each.target, each) for each in exits], position):
        protection += " · " + tr("target {level}", level=targets)
    if not position.instrument.is_tradable:
        protection = tr("The desk counts it, and cannot trade or protect it")
    elif symbol == SWEEP_FUND and snapshot.book.rules.sweep and not exits:
        protection = tr("Your swept cash")
    size, watched = counted(instrument, held.size), exits_text(held.watched, instrument)
    if position.quantity < 0:
        size = tr_context("a position", "Short {what}", what=size)
    gain = _gain_text(position, snapshot.unrealised(position))
    return Item(
        f"{size} · {dollars(snapshot.value(position))}",
        [
            tr("Cost {cost} · {now}", cost=cost, now=now)
            if position.cost_known
            else tr("Cost unknown; P&L is from {cost}, when first seen · {now}", cost=cost, now=now),
            tr("P&L {gain} · day {day}", gain=gain, day=tr("unknown") if day is None else signed_dollars(day)),
            *position_lines(position, held.stake, snapshot.now),
            *[protection] * (not snapshot.book.is_tracked),
            *([tr("Only while the desk runs: {watched}", watched=watched)] if held.watched else []),
        ],
    )


def _gain_text(position: Position, gain: Decimal) -> str:
    amount, cost = signed_dollars(gain), abs(position.quantity) * position.average_cost
    if position.margin:
        return tr("{gain} ({share} on margin)", gain=amount, share=signed_percent(gain / position.margin))
    return f"{amount} ({signed_percent(gain / cost)})" if cost else amount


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


def _levels(prices: Sequence[tuple[Decimal | None, Exit]], position: Position) -> str:
    quantities: dict[Decimal, Decimal] = {}
    for price, each in prices:
        if price:
            quantities[price] = quantities.get(price, ZERO) + each.quantity
    shown = ((quoted(position.instrument, price), count) for price, count in quantities.items())
    return listed(
        price if count == abs(position.quantity) else tr("{levels} on {quantity}", levels=price, quantity=units(count))
        for price, count in shown
    )


def _caveats(snapshot: Snapshot) -> list[Block]:
    lines = []
    if snapshot.unpriced:
        lines.append(
            "⚠️ " + tr("No fresh price for {symbols}: counted at the last known one.", symbols=listed(snapshot.unpriced))
        )
    if unknown := [symbol for symbol, gain in snapshot.day_gains.items() if gain is None]:
        lines.append(tr("⚠️ The day's change is unknown for {symbols}.", symbols=listed(unknown)))
    if snapshot.halted:
        lines.append(tr("Trading is halted; /resume allows entries again."))
    return [Text("\n".join(lines)), Text(price_sources(snapshot), "quiet")]


def price_sources(snapshot: Snapshot) -> str:
    sources = sorted({quote.source for symbol, quote in snapshot.quotes.items() if symbol in snapshot.positions})
    return tr("Prices: {sources}.", sources=source_text("; ".join(sources))) if sources else ""
