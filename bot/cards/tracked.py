"""How cards differ for a book that never trades."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from bot.cards import Block, Button, Card, Item, Text, refresh
from core.language import listed, tr
from core.money import ZERO, dollars, percent, signed_dollars, units
from core.snapshot import Snapshot

TRADING_COMMANDS = ("buy", "sell", "short", "cover", "close", "spread", "stoploss", "cancel", "fix", "buyback", "sentinel")
_TRADES = re.compile(rf"/(?:{'|'.join(TRADING_COMMANDS)})\b|/fired \d+ (?:sell|trim|buy|card)")
_A_FALL = Decimal("0.1")
_LARGEST = 10


def leads_to_an_order(button: Button) -> bool:
    return _TRADES.match(button.action) is not None


def caveats(snapshot: Snapshot) -> Iterator[str]:
    if uncounted := [f"{units(quantity)} {symbol}" for symbol, quantity in snapshot.balance.uncounted]:
        yield tr("⚠️ Held, but left out of every total until I have a price: {symbols}.", symbols=listed(uncounted))


def tracked_risk_card(card: Card, snapshot: Snapshot, sectors: Sequence[Block]) -> Card:
    """With no stops to add up, its risk is how much rests on each holding."""
    values = sorted(((symbol, snapshot.value(e)) for symbol, e in snapshot.positions.items()), key=lambda e: -abs(e[1]))
    gross = sum((abs(value) for _, value in values), ZERO)
    lines = [f"{symbol}: {dollars(value)} ({percent(abs(value) / gross)})" for symbol, value in values[:_LARGEST] if gross]
    blocks: list[Block] = [Item(tr("Largest holdings"), lines)] if lines else []
    if stale := snapshot.unpriced:
        blocks.append(Text(tr("⚠️ No fresh price for {symbols}: counted at the last known one.", symbols=listed(stale))))
    advice = tr("I cannot see or place stops at your broker. /alert tells you when a price reaches a level.")
    title = tr("If every holding falls {fall}: {change}", fall=percent(_A_FALL), change=signed_dollars(-snapshot.equity * _A_FALL))
    return replace(
        card,
        title=title if values else card.title,
        blocks=[*blocks, *sectors, *map(Text, caveats(snapshot)), Text(advice, "quiet")],
        buttons=[[refresh("/risk"), Button(tr("Positions"), "/positions"), Button(tr("Set an alert"), "/alert")]],
        data={**card.data, "loss_at_stops": None},
    )
