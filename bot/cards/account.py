"""Cards that show a book."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Item, Text, in_rows, paging, refresh
from bot.cards.proposals import press
from core.clock import market_time
from core.exits import Exit, covered
from core.money import ZERO, dollars, level, signed_dollars, signed_percent, to_cents, units
from core.orders import Order, Position, Side, grouped
from core.plans import Proposal
from core.snapshot import Snapshot
from core.wording import role_of, state_of
from storage.orders import Tracked

MOST_BUTTONS = 24


def balance_card(snapshot: Snapshot) -> Card:
    cash, equity = snapshot.balance.cash, to_cents(snapshot.equity)
    unrealised = sum(map(snapshot.unrealised, snapshot.positions.values()), ZERO)
    rows = [("Cash", dollars(cash))]
    if snapshot.commitments:
        rows.append(("Not on order", dollars(snapshot.free_cash)))
    gains = snapshot.day_gains.values()
    day = f"{signed_dollars(snapshot.known_day_gain)} ({signed_percent(snapshot.day_return)})"
    rows += [
        ("Positions", dollars(equity - cash)),
        ("Day", "unknown" if gains and all(gain is None for gain in gains) else day),
        ("Unrealised P&L", signed_dollars(unrealised)),
        ("Realised P&L", signed_dollars(snapshot.balance.realised)),
    ]
    return Card(
        "balance",
        f"Equity {dollars(equity)}",
        [Fields(rows), *_caveats(snapshot)],
        [[refresh("/balance"), Button("Positions", "/positions"), Button("Allocation", "/chart book")]],
        {"cash": cash, "equity": equity, "unrealised": to_cents(unrealised), "realised": snapshot.balance.realised},
    )


def positions_card(snapshot: Snapshot) -> Card:
    positions = sorted(snapshot.positions.values(), key=snapshot.value, reverse=True)
    symbols = [each.instrument.symbol for each in positions]
    total = sum(map(snapshot.value, positions), ZERO)
    sells = [Button(f"Sell {symbol}", f"/sell ${symbol}") for symbol in symbols[:MOST_BUTTONS]]
    more = Button("Allocation", "/chart book") if positions else Button("Buy", "/buy")
    return Card(
        "positions",
        f"{len(positions)} position{'s' * (len(positions) > 1)}, worth {dollars(total)}"
        if positions
        else "No positions",
        [*(position_item(snapshot, each) for each in positions), *_caveats(snapshot)],
        [*in_rows(sells, 3), [refresh("/positions"), more]],
        {
            "positions": [
                {
                    "symbol": symbol,
                    "quantity": each.quantity,
                    "average_cost": each.average_cost,
                    "stop": next((exit_.stop for exit_ in snapshot.exits(symbol)), None),
                    "price": quote.price if (quote := snapshot.quotes.get(symbol)) else None,
                }
                for symbol, each in zip(symbols, positions, strict=True)
            ]
        },
        about=symbols,
    )


def position_item(snapshot: Snapshot, position: Position) -> Item:
    symbol, price = position.instrument.symbol, snapshot.price(position)
    day, exits = snapshot.day_gain(symbol), snapshot.exits(symbol)
    now = f"{'now' if snapshot.fresh_quote(symbol) else 'last known'} {level(price)}"
    gain = f"{signed_dollars(snapshot.unrealised(position))} ({signed_percent(price / position.average_cost - 1)})"
    stops = _levels([(each.stop, each) for each in exits], position.quantity)
    protection = f"Stop {stops}" if stops else "No stop, by your choice" if symbol in snapshot.no_stop else "⚠️ No stop"
    if stops and (bare := position.quantity - covered(each for each in exits if each.stop)):
        protection += f" · ⚠️ {units(bare)} with none"
    if targets := _levels([(each.target, each) for each in exits], position.quantity):
        protection += f" · target {targets}"
    return Item(
        f"{units(position.quantity)} {symbol} · {dollars(snapshot.value(position))}",
        [
            f"Cost {level(position.average_cost)} · {now}",
            f"P&L {gain} · day {'unknown' if day is None else signed_dollars(day)}",
            protection,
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
                    "limit": each.limit,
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
        what = "buy" if first.side is Side.BUY else "exits" if tied and not first.is_sale else role_of(first)
        label = f"Cancel {units(first.unfilled)} {first.symbol} {what}" + (
            f" {level(first.price)}" if first.price else ""
        )
        buttons.append(Button(label, f"/cancel #{first.client_id}"))
    buttons += [press(f"Cancel: {each.plan.title}", "withdraw", each) for each in waiting]
    return in_rows(buttons[:MOST_BUTTONS], 1)


def history_card(fills: Sequence[Tracked], command: str, page: int, has_more: bool) -> Card:
    blocks, trades = [], []
    for tracked in fills:
        order, fill = tracked.order, tracked.order.fill
        assert fill is not None
        by = f", sold by its {role}" if (role := role_of(order)) in ("stop", "target") else ""
        verb = "Bought" if order.side is Side.BUY else "Sold"
        lines = [market_time(fill.at)]
        if fill.realised is not None:
            lines.append(f"P&L {signed_dollars(fill.realised)}{by}")
        lines.append(tracked.reason or "Placed outside the desk")
        blocks.append(Item(f"{verb} {units(fill.quantity)} {order.symbol} at {level(fill.price)}", lines))
        trade = {"symbol": order.symbol, "side": order.side, "quantity": fill.quantity, "price": fill.price}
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
    if first.side is Side.BUY:
        structure = {1: "", 2: ", then one exit", 3: ", bracket"}[len(group)]
    else:
        structure = ", one cancels the other" if len(group) > 1 else ""
    lines = [
        f"{role_of(each).capitalize()} {level(each.price) if each.price else 'at market'}: {state_of(each)}"
        for each in group
    ]
    unfilled = f"Unfilled: {units(first.unfilled)} of {units(first.quantity)}"
    return Item(f"{first.side.capitalize()} {units(first.quantity)} {first.symbol}{structure}", [*lines, unfilled])


def _levels(prices: Sequence[tuple[Decimal | None, Exit]], held: Decimal) -> str:
    quantities: dict[Decimal, Decimal] = {}
    for price, each in prices:
        if price:
            quantities[price] = quantities.get(price, ZERO) + each.quantity
    return ", ".join(level(price) + (f" on {units(n)}" if n != held else "") for price, n in quantities.items())


def _caveats(snapshot: Snapshot) -> list[Block]:
    lines = []
    if snapshot.unpriced:
        lines.append(f"⚠️ No fresh price for {', '.join(snapshot.unpriced)}: counted at the last known one.")
    if unknown := [symbol for symbol, gain in snapshot.day_gains.items() if gain is None]:
        lines.append(f"⚠️ The day's change is unknown for {', '.join(unknown)}.")
    if snapshot.book.name != snapshot.book.broker:
        lines.append(f"{snapshot.book.label}.")
    if snapshot.halted:
        lines.append("Trading is halted; /resume allows entries again.")
    return [Text("\n".join(lines))]
