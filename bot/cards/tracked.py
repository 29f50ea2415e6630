"""How cards differ for a book that never trades."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Item, Table, Text, account, refresh, safety
from core.language import listed, tr
from core.money import ZERO, dollars, percent, signed_dollars, units
from core.snapshot import Snapshot

TRADING_COMMANDS = (
    "buy",
    "sell",
    "short",
    "cover",
    "close",
    "spread",
    "stoploss",
    "cancel",
    "fix",
    "buyback",
    "sentinel",
)
_TRADES = re.compile(rf"/(?:{'|'.join(TRADING_COMMANDS)})\b|/fired \d+ (?:sell|trim|buy|card)|/reports \d+ trade")
_A_FALL = Decimal("0.1")
_LARGEST = 10


def leads_to_an_order(button: Button) -> bool:
    return _TRADES.match(button.action) is not None


def balance_card(snapshot: Snapshot) -> Card:
    card = account.balance_card(snapshot)
    # Its first row is the cash.
    blocks = [Fields(each.rows[1:]) if isinstance(each, Fields) else each for each in card.blocks]
    no_cash = Text(tr("Cash is not tracked, so this is the worth of the holdings alone."), "quiet")
    return replace(card, blocks=[*blocks, *_uncounted(snapshot), no_cash], data={**card.data, "cash": None})


def positions_card(snapshot: Snapshot) -> Card:
    card, uncounted = account.positions_card(snapshot), snapshot.balance.uncounted
    counted = card.data["positions"]
    assert isinstance(counted, list)
    unknown = dict.fromkeys(("average_cost", "stop", "price"))
    return replace(
        card,
        title=card.title if counted or not uncounted else tr("No holding has a price yet"),
        blocks=[*card.blocks, *_uncounted(snapshot)],
        buttons=[*card.buttons, [Button(tr("Update"), "/import")]],
        data={"positions": [*counted, *({"symbol": symbol, "quantity": n, **unknown} for symbol, n in uncounted)]},
    )


def risk_card(snapshot: Snapshot) -> Card:
    """With no stops to add up, its risk is how much rests on each holding."""
    card = safety.risk_card(snapshot)
    values = sorted(((symbol, snapshot.value(e)) for symbol, e in snapshot.positions.items()), key=lambda e: -abs(e[1]))
    gross = sum((abs(value) for _, value in values), ZERO)
    lines = [
        f"{symbol}: {dollars(value)} ({percent(abs(value) / gross)})" for symbol, value in values[:_LARGEST] if gross
    ]
    blocks: list[Block] = [Item(tr("Largest holdings"), lines)] if lines else []
    blocks += [each for each in card.blocks if isinstance(each, Table)]
    if stale := snapshot.unpriced:
        blocks.append(Text(tr("⚠️ No fresh price for {symbols}: counted at the last known one.", symbols=listed(stale))))
    advice = tr("I cannot see or place stops at your broker. /alert tells you when a price reaches a level.")
    change = signed_dollars(-snapshot.equity * _A_FALL)
    return replace(
        card,
        title=tr("If every price falls {fall}: {change}", fall=percent(_A_FALL), change=change)
        if values
        else tr("No holding has a price yet"),
        blocks=[*blocks, *_uncounted(snapshot), Text(advice, "quiet")],
        buttons=[[refresh("/risk"), Button(tr("Positions"), "/positions"), Button(tr("Set an alert"), "/alert")]],
        data={**card.data, "loss_at_stops": None},
    )


def _uncounted(snapshot: Snapshot) -> Iterator[Text]:
    if held := [f"{units(quantity)} {symbol}" for symbol, quantity in snapshot.balance.uncounted]:
        yield Text(tr("⚠️ Held, but left out of every total until I have a price: {symbols}.", symbols=listed(held)))
