"""Many notices at once, as one message."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.cards import Button, Card, Item, Text, in_rows
from bot.cards.layout import visible_text
from core.language import listed, tr, tr_plural
from core.limits import BURST
from core.people import Notice

# The rest carry a decision, or were asked for.
_FOLDED = ("alert", "fill", "order", "exits", "action", "text")
_MOST_BUTTONS = 18


def bursts(waiting: Sequence[Notice]) -> list[list[Notice]]:
    """In order. Each is one notice, or enough to fold, in the place of the first of them."""
    together: dict[object, list[Notice]] = {}
    for each in waiting:
        together.setdefault(each.replayed_at if each.kind in _FOLDED else each.id, []).append(each)
    groups = [g for group in together.values() for g in ([group] if len(group) >= BURST else [[e] for e in group])]
    return sorted(groups, key=lambda group: group[0].id)


def as_item(card: Card) -> Item:
    return Item(card.title, [line for line in visible_text(replace(card, title="")).splitlines() if line])


def burst_card(cards: Sequence[Card]) -> Card:
    """Nothing that they say is lost. Each is numbered, and keeps its first button for as many as fit."""
    alerts, fills = ([each.data for each in cards if each.kind == kind] for kind in ("alert", "fill"))
    others = len(cards) - len(alerts) - len(fills)
    counts = {
        tr_plural("{count} alert", "{count} alerts", len(alerts)): len(alerts),
        tr_plural("{count} fill", "{count} fills", len(fills)): len(fills),
        tr_plural("{count} notice", "{count} notices", others): others,
    }
    title = tr("At once: {counts}", counts=listed(text for text, count in counts.items() if count))
    items = [as_item(replace(each, title=f"{number}. {each.title}".strip())) for number, each in enumerate(cards, 1)]
    kept, left_out = _buttons(cards)
    more = Text(tr("The rest are behind All alerts.") if alerts and left_out else "", "quiet")
    buttons = [*in_rows(kept, 3), [Button(tr("All alerts"), "/alerts fired")] * bool(alerts)]
    data = {**next(iter(alerts), {}), "alerts": alerts, "fills": fills}
    return Card("alert" if alerts else "notice", title, [*items, more], buttons, data, about=())


def _buttons(cards: Sequence[Card]) -> tuple[list[Button], bool]:
    """In order, and whether any had no room. Ways out get room first, and then the alerts that have one."""
    ranked: dict[object, tuple[int, Button]] = {}
    for number, card in enumerate(cards, 1):
        row = card.buttons[0] if card.buttons else []
        for button in row if card.kind == "alert" else row[:1]:
            rank = 0 if button.style == "danger" else 1 if any(each.style == "danger" for each in row) else 2
            ranked.setdefault((button.action, card.book_id), (rank, _numbered(button, number, card)))
    chosen = {button for _, button in sorted(ranked.values(), key=lambda each: each[0])[:_MOST_BUTTONS]}
    return [button for _, button in ranked.values() if button in chosen], len(chosen) < len(ranked)


def _numbered(button: Button, number: int, card: Card) -> Button:
    """It goes on acting on its own book, and names its symbol where its label alone would not."""
    symbol = re.search(r"\$(\S+)", button.action)
    label = f"{button.label} {symbol[1]}" if symbol and symbol[1] not in button.label else button.label
    return replace(button, label=f"{number}. {label}", book_id=card.book_id)
