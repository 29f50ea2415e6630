"""Many notices at once, as one message."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.cards import Button, Card, Item, Text, in_rows
from bot.cards.layout import visible_text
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
    """Nothing that they say is lost, and each keeps its first button, for as many as fit."""
    alerts, fills = ([each.data for each in cards if each.kind == kind] for kind in ("alert", "fill"))
    counts = {"alert": len(alerts), "fill": len(fills), "notice": len(cards) - len(alerts) - len(fills)}
    title = ", ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items() if count)
    firsts = list(dict.fromkeys(_first_button(each) for each in cards if each.buttons and each.buttons[0]))
    more = Text("The rest are behind All alerts." if alerts and len(firsts) > _MOST_BUTTONS else "", "quiet")
    buttons = [*in_rows(firsts[:_MOST_BUTTONS], 3), [Button("All alerts", "/alerts fired")] * bool(alerts)]
    data = {**next(iter(alerts), {}), "alerts": alerts, "fills": fills}
    return Card(
        "alert" if alerts else "notice", f"At once: {title}", [*map(as_item, cards), more], buttons, data, about=()
    )


def _first_button(card: Card) -> Button:
    """It goes on acting on its own book, and names its symbol where its label alone would not."""
    button, symbol = card.buttons[0][0], re.search(r"\$(\S+)", card.buttons[0][0].action)
    label = f"{button.label} {symbol[1]}" if symbol and symbol[1] not in button.label else button.label
    return replace(button, label=label, book_id=card.book_id)
