"""Cards that bring a portfolio in: the preview of a file, and what it leaves out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import groupby

from bot.cards import Block, Button, Card, File, Item, Text
from bot.spreadsheets import sheet
from core.holdings import Holding, held_text
from core.language import listed, tr, tr_plural
from core.limits import MAX_FILE_BYTES
from trading.imports.books import dropped_by
from trading.imports.results import Skipped

_MOST_REASONS, _MOST_RUNS = 12, 30
# A cost this many times the price, or this small a part of it, may be a total or from before a split.
_FAR = 8


def how_to_card() -> Card:
    return Card(
        "question",
        tr("Send me your broker's file"),
        [
            Text(
                tr(
                    "A CSV or xlsx of your positions or your transactions, up to {limit} MB; or any table with a "
                    "symbol, a quantity and a cost. You see a preview before anything is kept. In the terminal, use "
                    "/send PATH.",
                    limit=MAX_FILE_BYTES // 1_000_000,
                )
            ),
            Text(tr("Or by hand: /import add 10 KO at 60, and /import remove KO.")),
            Text(_what_it_is(), "quiet"),
        ],
    )


def reading_card(
    title: str,
    held: Sequence[Holding],
    skipped: Sequence[Skipped],
    notes: Sequence[str],
    buttons: Sequence[Sequence[Button]] = (),
) -> Card:
    reasons = defaultdict[str, list[int]](list)
    for each in skipped:
        reasons[each.reason].append(each.row)
    runs = {reason: list(_runs(rows)) for reason, rows in reasons.items()}
    is_cut = len(runs) > _MOST_REASONS or any(len(each) > _MOST_RUNS for each in runs.values())
    lines = [
        tr_plural(
            "Row {rows}: {reason}",
            "Rows {rows}: {reason}",
            len(reasons[reason]),
            reason=reason,
            rows=listed([*rows[:_MOST_RUNS], *["…"] * (len(rows) > _MOST_RUNS)]),
        )
        for reason, rows in list(runs.items())[:_MOST_REASONS]
    ]
    blocks: list[Block] = [Text("\n".join(map(holding_line, held))), *map(Text, [*_cautions(held), *notes])]
    if skipped:
        lines += [tr("The attached file lists every one.")] * is_cut
        blocks.append(Item(tr_plural("{count} row left out", "{count} rows left out", len(skipped)), lines))
    whole = sheet(("row", "reason"), ((Decimal(each.row), each.reason) for each in skipped)) if is_cut else None
    return Card(
        "import",
        title,
        blocks,
        buttons,
        {"positions": positions_data(held), "skipped": [{"row": each.row, "reason": each.reason} for each in skipped]},
        file=File("left-out.csv", whole) if whole else None,
        about=(),
    )


def effect(name: str, held: Sequence[Holding], before: Mapping[str, Holding] | None) -> str:
    """`before` is None for a book that is yet to be made."""
    if before is None:
        return tr("Confirm makes the tracked book “{name}” and switches to it.", name=name) + " " + _what_it_is()
    sentences = [tr("Confirm puts these in place of what “{name}” holds.", name=name)]
    changed = [e.symbol for e in held if e.symbol in before and before[e.symbol].quantity != e.quantity]
    dropped = dropped_by(held, before)
    kept = sorted(before.keys() - {each.symbol for each in held} - set(dropped))
    if changed:
        sentences.append(tr("New quantities: {symbols}.", symbols=listed(changed)))
    if dropped:
        sentences.append(tr("⚠️ Removed, since the file lacks them: {symbols}.", symbols=listed(dropped)))
    if kept:
        sentences.append(tr("Kept, since you added them by hand: {symbols}.", symbols=listed(kept)))
    return " ".join(sentences)


def changed_card(title: str, text: str, held: Sequence[Holding], book_id: int) -> Card:
    looks = [Button(tr("Positions"), "/positions"), Button(tr("Risk"), "/risk"), Button(tr("Brief"), "/brief")]
    about = [each.symbol for each in held]
    return Card(
        "notice", title, [Text(text)], [looks], {"positions": positions_data(held)}, book_id=book_id, about=about
    )


def holding_line(holding: Holding) -> str:
    return held_text(holding.symbol, holding.quantity, holding.cost)


def positions_data(held: Sequence[Holding]) -> list[dict[str, object]]:
    return [
        {"symbol": e.symbol, "quantity": e.quantity, "average_cost": e.cost, "stop": None} for e in held if e.quantity
    ]


def _what_it_is() -> str:
    return tr("A tracked book never trades. Positions, risk, theses, alerts, briefs and research work on it.")


def _cautions(held: Sequence[Holding]) -> Iterator[str]:
    if far := [e.symbol for e in held if e.cost and e.first_price and not 1 / _FAR < e.cost / e.first_price < _FAR]:
        yield tr(
            "⚠️ The cost is far from today's price, so check it and any split since: {symbols}.", symbols=listed(far)
        )
    if unquoted := [each.symbol for each in held if each.position and not each.first_price]:
        yield tr(
            "⚠️ I have no quote for these, so they count at the file's figure: {symbols}.", symbols=listed(unquoted)
        )
    if unpriced := [each.symbol for each in held if not each.position]:
        yield tr("⚠️ Held, but left out of every total until I have a price: {symbols}.", symbols=listed(unpriced))


def _runs(rows: Sequence[int]) -> Iterator[str]:
    """2, 3, 4 and 9 are two runs."""
    for _, run in groupby(enumerate(rows), lambda each: each[1] - each[0]):
        first, *rest = (row for _, row in run)
        yield f"{first}–{rest[-1]}" if rest else str(first)
