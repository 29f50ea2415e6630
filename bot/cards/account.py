"""Cards that show a book's balance and its positions."""

from collections.abc import Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Item, Text, in_rows, refresh
from bot.cards.derivatives import position_lines
from core.broker import Position
from core.exits import Exit
from core.instruments import SWEEP_FUND
from core.language import listed, tr, tr_context, tr_plural
from core.money import ZERO, dollars, signed_dollars, signed_percent, to_cents, units
from core.naming import counted, label_of, trade_title
from core.options import as_quoted, quoted
from core.requests import Action
from core.snapshot import Snapshot
from core.sources import source_text
from core.wording import exits_text

MOST_BUTTONS = 24
_SHORT_SYMBOL = 10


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
