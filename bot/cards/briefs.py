"""A brief, a review or the day's result as a card."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from bot.cards import Block, Button, Card, Item, Table, Text, in_rows
from bot.cards.layout import PHONE_COLUMNS, fits_a_phone
from core.briefs import Brief
from core.language import tr
from core.money import ZERO
from core.naming import label_for

_MOST_ROWS = 12
# Each has a button, and Discord takes five rows of them.
_MOST_POINTS = 12
_LONGEST_NAME = 10

Row = tuple[str, Sequence[Decimal | None]]


def brief_card(brief: Brief, book_id: int) -> Card:
    points = [each for each in brief.points if not each.aside]
    shown, rest = points[:_MOST_POINTS], points[_MOST_POINTS:]
    blocks: list[Block] = [Text("\n".join(brief.lead))]
    blocks += [_table(brief)] if brief.rows else []
    blocks += [Item(each.heading, each.lines) for each in shown]
    blocks += [Item(tr("And {count} more", count=len(rest)), [each.heading for each in rest])] if rest else []
    blocks.append(Text(" ".join(each.heading for each in brief.points if each.aside), "quiet"))
    buttons = list(dict.fromkeys(Button(each.label, each.command) for each in shown if each.command))
    more = [Button(tr("Positions"), "/positions"), Button(tr("Risk"), "/risk")] if rest else []
    rows = [*in_rows(buttons, 2 if len(buttons) <= 8 else 3), more]
    return Card(brief.kind, brief.title, blocks, [row for row in rows if row], brief.data, book_id=book_id, about=())


def _table(brief: Brief) -> Table:
    rows: list[Row] = list(brief.rows)
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS - 1 :] = [_sum(tr("{count} more", count=len(rows) - _MOST_ROWS + 1), rows[_MOST_ROWS - 1 :])]
    rows += [_sum(tr("Total"), brief.rows)] if len(rows) > 1 else []
    # Cents where they fit a phone, else dollars, else thousands.
    forms: dict[str, Callable[[Decimal], str]] = {
        "$": lambda amount: f"{amount + 0:+,.2f}",
        tr("Whole $"): lambda amount: f"{round(amount):+,}",
        tr("$1000s"): lambda amount: f"{round(amount / 1000):+,}",
    }
    for unit, written in forms.items():
        cells = [(unit, *brief.columns)]
        cells += [(name[:_LONGEST_NAME], *("?" if x is None else written(x) for x in row)) for name, row in rows]
        if fits_a_phone(cells):
            break
    # A longer name gets a line of its own.
    names = [unit, *(label_for(name)[:PHONE_COLUMNS] for name, _ in rows)]
    return Table([(name, *row[1:]) for name, row in zip(names, cells, strict=True)])


def _sum(name: str, rows: Sequence[Row]) -> Row:
    """Of the holdings whose result is known. A part that is unknown for one of them is unknown in all."""
    known = [amounts for _, amounts in rows if amounts[0] is not None] or [rows[0][1]]
    return name, [None if None in column else sum(filter(None, column), ZERO) for column in zip(*known, strict=True)]
