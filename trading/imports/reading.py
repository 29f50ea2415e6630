"""From a file's bytes to holdings. It asks nothing of the market or the database, so call it off the event loop."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from core.errors import BadInput
from core.language import listed, tr
from core.limits import MAX_HOLDINGS
from core.money import ZERO, plain
from market.sheets import sheet_in
from trading.imports.columns import COSTS, is_header
from trading.imports.history import is_history, read_history
from trading.imports.positions import read_positions
from trading.imports.results import Found, Reading, Skipped, shown
from trading.imports.tables import Table, tables_in

_COST_DIGITS = 12
_MOST_NAMED = 5


def read_portfolio(content: bytes, answers: Sequence[str] = ()) -> Reading:
    """Each row under a header ends in a holding or among the skipped. Raises `BadInput`, of which `Doubt` is one."""
    sheet = sheet_in(content, is_header)
    tables, skipped = tables_in(sheet, answers) if sheet else ([], [])
    if not sheet or not tables:
        raise BadInput(
            tr(
                "I found no table of holdings in that file. It needs a header with a column for the symbol and one "
                "for the quantity, and rows under it, such as: Symbol, Quantity, Average cost. "
                "Save it as xlsx or as “CSV UTF-8”."
            )
        )
    histories, listings = list[Table](), list[Table]()
    for table in tables:
        (histories if is_history(table) else listings).append(table)
    # A statement has other tables of symbols and quantities, such as its accrued dividends.
    has_costs = any(each.all(*COSTS) for each in listings)
    for table in (each for each in listings if has_costs and not each.all(*COSTS)):
        skipped += [Skipped(row.number, tr("Its table has no costs, and another one has")) for row in table.rows]
    parts = [read_positions(each) for each in listings if each.all(*COSTS) or not has_costs]
    holdings = [each for part in parts for each in part.holdings]
    if holdings and histories:
        holdings, unused = _with_costs_from(histories, holdings)
        skipped += unused
    elif histories:
        parts.append(read_history(histories))
        holdings = list(parts[-1].holdings)
    skipped += [each for part in parts for each in part.skipped]

    summed = _summed(holdings)
    for each in (each for each in summed if not each.quantity):
        skipped += [Skipped(row, tr("No {symbol} is left by the end", symbol=each.symbol)) for row in each.rows]
    kept = tuple(each for each in summed if each.quantity)
    if len(kept) > MAX_HOLDINGS:
        raise BadInput(tr("A tracked book holds {limit} symbols at most.", limit=MAX_HOLDINGS))
    notes = [note for part in parts for note in part.notes]
    if len(summed) < len(holdings):
        notes.append(tr("Rows of one symbol, from several lots or accounts, are added together."))
    if sheet.others:
        notes.append(tr("Sheets that I did not read: {names}.", names=listed(map(shown, sheet.others[:_MOST_NAMED]))))
    otherwise = next((part.otherwise for part in parts if part.otherwise), None)
    return Reading(kept, tuple(sorted(skipped, key=lambda each: each.row)), tuple(dict.fromkeys(notes)), otherwise)


def _with_costs_from(histories: Sequence[Table], holdings: list[Found]) -> tuple[list[Found], list[Skipped]]:
    """The positions are the truth. A history gives a missing cost only if it accounts for every share."""
    lacking = {each.symbol: each.quantity for each in _summed(holdings) if each.cost is None}
    traded = read_history(histories).holdings if lacking else ()
    costed = {each.symbol: each for each in traded if each.cost and each.quantity == lacking.get(each.symbol)}
    used = {row for each in costed.values() for row in each.rows}
    reason = tr("It is a past transaction, and the file lists the positions themselves")
    unused = [Skipped(row.number, reason) for table in histories for row in table.rows if row.number not in used]
    for index, each in enumerate(holdings):
        if source := costed.get(each.symbol):
            holdings[index] = replace(each, cost=source.cost, rows=(*each.rows, *source.rows))
            costed[each.symbol] = replace(source, rows=())
    return holdings, unused


def _summed(holdings: Iterable[Found]) -> list[Found]:
    by_symbol = defaultdict[str, list[Found]](list)
    for each in holdings:
        by_symbol[each.symbol].append(each)
    return [_sum(lots) for _, lots in sorted(by_symbol.items())]


def _sum(lots: Sequence[Found]) -> Found:
    quantity, cost = sum((each.quantity for each in lots), ZERO), None
    # What is left of a long and a short has no one cost.
    if quantity and all(each.cost and each.quantity * quantity > 0 for each in lots):
        exact = sum((each.quantity * each.cost for each in lots if each.cost), ZERO) / quantity
        cost = Decimal(plain(Decimal(f"{exact:.{_COST_DIGITS}g}")))
    price = next((each.price for each in lots if each.price), None)
    rows = tuple(sorted(row for each in lots for row in each.rows))
    return Found(lots[0].symbol, Decimal(plain(quantity)), cost, price, rows)
