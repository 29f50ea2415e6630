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
from core.money import ZERO, dollars, signed_dollars, signed_percent, to_cents, units
from core.options import as_quoted, quoted
from core.orders import Order, Role, grouped
from core.plans import Proposal
from core.requests import Action
from core.snapshot import Snapshot
from core.wording import exits_text, fill_text, past_verb_of, state_of, verb_of
from storage.orders import Tracked

MOST_BUTTONS = 24
_SHORT_SYMBOL = 10
_UNASKED = {Role.EXPIRY: "Settled at expiry", Role.LIQUIDATION: "Liquidated"}


def balance_card(snapshot: Snapshot) -> Card:
    cash, equity = snapshot.balance.cash, to_cents(snapshot.equity)
    unrealised = sum(map(snapshot.unrealised, snapshot.positions.values()), ZERO)
    rows = [("Cash", dollars(cash))]
    if snapshot.free_cash != cash:
        rows.append(("Free to spend", dollars(snapshot.free_cash)))
    gains = snapshot.day_gains.values()
    day = f"{signed_dollars(snapshot.known_day_gain)} ({signed_percent(snapshot.day_return)})"
    rows += [
        ("Positions", dollars(equity - cash)),
        ("Day", "unknown" if gains and all(gain is None for gain in gains) else day),
        ("Unrealised P&L", signed_dollars(unrealised)),
    ]
    if snapshot.balance.realised is not None:
        rows.append(("Realised P&L", signed_dollars(snapshot.balance.realised)))
    return Card(
        "balance",
        f"Equity {dollars(equity)}",
        [Fields(rows), *_caveats(snapshot)],
        [[refresh("/balance"), Button("Positions", "/positions"), Button("Allocation", "/chart book")]],
        {"cash": cash, "equity": equity, "unrealised": to_cents(unrealised), "realised": snapshot.balance.realised},
    )


def positions_card(snapshot: Snapshot) -> Card:
    positions = sorted(snapshot.positions.values(), key=lambda each: abs(snapshot.value(each)), reverse=True)
    symbols = [each.instrument.symbol for each in positions]
    total = sum(map(snapshot.value, positions), ZERO)
    sells = [
        Button(f"{Action.closing(each.direction).capitalize()} {each.instrument.label}", f"/close ${symbol}")
        for symbol, each in zip(symbols[:MOST_BUTTONS], positions, strict=False)
        if each.instrument.is_tradable
    ]
    more = Button("Allocation", "/chart book") if positions else Button("Buy", "/buy")
    return Card(
        "positions",
        f"{len(positions)} position{'s' * (len(positions) > 1)}, worth {dollars(total)}"
        if positions
        else "No positions",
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
    now = f"{'now' if snapshot.fresh_quote(symbol) else 'last known'} {quoted(instrument, price)}"
    change = (
        f" ({signed_percent((price / position.average_cost - 1) * position.direction)})"
        if position.average_cost
        else ""
    )
    held = snapshot.protection(symbol)
    stops = _levels([(each.stop, each) for each in exits], position)
    protection = (
        f"Stop {stops}" if stops else "No stop, by your choice" if snapshot.chose_no_stop(symbol) else "⚠️ No stop"
    )
    if stops and held.unprotected:
        protection += f" · ⚠️ {units(held.unprotected)} with none"
    if targets := _levels([(each.target, each) for each in exits], position):
        protection += f" · target {targets}"
    if not position.instrument.is_tradable:
        protection = "The desk counts it, and cannot trade or protect it"
    elif symbol == SWEEP_FUND and snapshot.book.rules.sweep and not exits:
        protection = "Your swept cash"
    size, watched = "Short " * (position.quantity < 0) + units(held.size), exits_text(held.watched, instrument)
    return Item(
        f"{size} {instrument.label} · {dollars(snapshot.value(position))}",
        [
            f"Cost {cost} · {now}"
            if position.cost_known
            else f"Cost unknown; P&L is from {cost}, when first seen · {now}",
            f"P&L {signed_dollars(snapshot.unrealised(position))}{change}"
            f" · day {'unknown' if day is None else signed_dollars(day)}",
            *position_lines(position, held.stake, snapshot.now),
            *[protection] * (not snapshot.book.is_tracked),
            *([f"Only while the desk runs: {watched}"] if held.watched else []),
        ],
    )


def orders_card(orders: Sequence[Order], waiting: Sequence[Proposal], pending: Sequence[Proposal]) -> Card:
    groups = list(grouped(orders).values())
    blocks: list[Block] = [_group_item(group) for group in groups]
    blocks += [Item(each.plan.title, ["Approved; it waits in the desk for the open."]) for each in waiting]
    return Card(
        "orders",
        f"{len(blocks)} open order{'s' * (len(blocks) > 1)}" if blocks else "No open orders",
        blocks,
        [
            *cancel_buttons(orders, waiting),
            *([press(f"Show card: {each.plan.title}", "show", each)] for each in pending[-5:]),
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
        what = verb_of(first) if first.is_entry else "exits" if tied and first.role is not Role.SALE else first.role
        label = f"Cancel {units(first.unfilled)} {first.instrument.label} {what}" + (
            f" {quoted(first.instrument, first.price)}" if first.price else ""
        )
        buttons.append(Button(label, f"/cancel #{first.client_id}"))
    buttons += [press(f"Cancel: {each.plan.title}", "withdraw", each) for each in waiting]
    return in_rows(buttons[:MOST_BUTTONS], 1)


def history_card(fills: Sequence[Tracked], command: str, page: int, has_more: bool) -> Card:
    blocks, trades = [], []
    for tracked in fills:
        order, fill = tracked.order, tracked.order.fill
        assert fill is not None
        by = f", {past_verb_of(order)} by its {order.role}" if order.role in (Role.STOP, Role.TARGET) else ""
        verb, price = past_verb_of(order).capitalize(), as_quoted(order.instrument, fill.price)
        lines = [market_time(fill.at)]
        if gain := gain_row(order):
            lines.append(" ".join(gain) + by)
        lines.append(tracked.reason or _UNASKED.get(order.role, "Placed outside the desk"))
        blocks.append(Item(f"{verb} {fill_text(order)}", lines))
        trade = {"symbol": order.symbol, "side": order.side, "quantity": fill.quantity, "price": price}
        trades.append({**trade, "at": fill.at, "realised": fill.realised, "reason": tracked.reason})
    title = f"Trades, page {page}" if fills else "No trades yet" if page == 1 else f"No trades on page {page}"
    return Card(
        "history",
        title,
        blocks,
        [[*paging(command, page, has_more), refresh(f"{command} page {page}")]],
        {"trades": trades},
    )


def _group_item(group: Sequence[Order]) -> Item:
    first = group[0]
    if first.is_entry:
        structure = {1: "", 2: ", then one exit", 3: ", bracket"}[len(group)]
    else:
        structure = ", one cancels the other" if len(group) > 1 else ""
    lines = [
        f"{each.role.capitalize()} {quoted(each.instrument, each.price) if each.price else 'at market'}: "
        + state_of(each)
        for each in group
    ]
    unfilled = f"Unfilled: {units(first.unfilled)} of {units(first.quantity)}"
    return Item(
        f"{verb_of(first).capitalize()} {units(first.quantity)} {first.instrument.label}{structure}", [*lines, unfilled]
    )


def _levels(prices: Sequence[tuple[Decimal | None, Exit]], position: Position) -> str:
    quantities: dict[Decimal, Decimal] = {}
    for price, each in prices:
        if price:
            quantities[price] = quantities.get(price, ZERO) + each.quantity
    held, instrument = abs(position.quantity), position.instrument
    return ", ".join(quoted(instrument, price) + f" on {units(n)}" * (n != held) for price, n in quantities.items())


def _caveats(snapshot: Snapshot) -> list[Block]:
    lines = []
    if snapshot.unpriced:
        lines.append(f"⚠️ No fresh price for {', '.join(snapshot.unpriced)}: counted at the last known one.")
    if unknown := [symbol for symbol, gain in snapshot.day_gains.items() if gain is None]:
        lines.append(f"⚠️ The day's change is unknown for {', '.join(unknown)}.")
    if snapshot.halted:
        lines.append("Trading is halted; /resume allows entries again.")
    return [Text("\n".join(lines)), Text(price_sources(snapshot), "quiet")]


def price_sources(snapshot: Snapshot) -> str:
    sources = sorted({quote.source for symbol, quote in snapshot.quotes.items() if symbol in snapshot.positions})
    return f"Prices: {'; '.join(sources)}." if sources else ""
