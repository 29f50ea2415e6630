"""A table of transactions, read into events and folded into holdings."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from core.errors import Choice
from core.language import listed, tr
from market.cells import moment_in, puts_the_day_first
from market.sheets import Row
from trading.imports.actions import Act, act_in, is_outward
from trading.imports.assets import NoTicker, symbol_of
from trading.imports.columns import Column, Meaning
from trading.imports.folding import Event, Fold
from trading.imports.results import Doubt, Found, LeftOut, Reading, Skipped, shown
from trading.imports.tables import Table

_TRADES = (Act.BUY, Act.REINVEST, Act.SELL, Act.SHORT, Act.COVER)
_ADDING = (Act.BUY, Act.REINVEST)
_NEVER_HAPPENED = re.compile(r"(?i)cancell?ed|rejected|failed|pending|已撤单?|废单")
_TIME = re.compile(r"(?i)[ ,;T]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?.*")
_SHORT_YEAR = re.compile(r"^(\d\d?[-/.]\d\d?[-/.])(\d\d)$")
_UNDATED = datetime.min.replace(tzinfo=UTC)
# A spreadsheet's date that has lost its format is the days since this one.
_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
_MOST_NAMED = 12


class _NoShares(LeftOut):
    """It leaves the position as it was."""


def action_column(table: Table) -> Column | None:
    """Told by its cells: a column called Type can hold Buy and Sell, but also Cash and Margin, or Long and Short."""
    for column in table.labels:
        words = {column.of(row.cells).casefold() for row in table.rows}
        # Buy, Hold and Sell are opinions.
        if set(map(act_in, words)) - {None, Act.SHORT, Act.CASH} and not words & {"hold", "持有"}:
            return column
    return None


def is_history(table: Table) -> bool:
    """Without a word for what happened, it takes dates and prices, and nothing that only a position has."""
    of_positions = table.all(Meaning.VALUE, Meaning.MARKET_PRICE, Meaning.COST_EACH, Meaning.COST, Meaning.COST_TOTAL)
    of_positions += [] if Meaning.AMOUNT in table.best else table.all(Meaning.BASIS)
    return bool(
        action_column(table) or (Meaning.DATE in table.best and Meaning.PRICE in table.best and not of_positions)
    )


def read_history(tables: Sequence[Table]) -> Reading:
    """Raises `Doubt`."""
    events, skipped = list[Event](), list[Skipped]()
    # By symbol: why its quantity cannot be known.
    spoilt: dict[str, str] = {}
    has_strays = False
    for table in tables:
        action = action_column(table)
        for row in table.rows:
            symbol = None
            try:
                symbol = _symbol(table, row, action)
                events.append(_event(table, row, symbol, action))
            except LeftOut as reason:
                skipped.append(Skipped(row.number, str(reason)))
                has_strays |= isinstance(reason, NoTicker)
                if symbol and not isinstance(reason, _NoShares):
                    spoilt.setdefault(
                        symbol, tr("{symbol} cannot be added up without row {row}", symbol=symbol, row=row.number)
                    )

    fold, dated = _folded(events, tables[0].answers)
    rows, firsts = defaultdict[str, list[int]](list), dict[str, Act]()
    needs_order = {each.symbol for each in events if each.act not in _ADDING}
    for moment, event in dated:
        symbol = event.symbol or fold.placed.get(event.row)
        if symbol is None:
            skipped.append(Skipped(event.row, tr("It retires shares that have no symbol in the file")))
            continue
        rows[symbol].append(event.row)
        firsts.setdefault(symbol, event.act)
        if moment == _UNDATED and symbol in needs_order and (event.date or event.act not in _TRADES):
            unplaced = tr(
                "The order of {symbol}'s rows is unknown: row {row} has no date that I can read",
                symbol=symbol,
                row=event.row,
            )
            spoilt.setdefault(symbol, unplaced)
    holdings, outcome = [], fold.outcome
    for symbol, numbers in rows.items():
        if symbol in outcome and symbol not in spoilt:
            holdings.append(Found(symbol, *outcome[symbol], None, tuple(numbers)))
        else:
            why = spoilt.get(symbol) or fold.unknown.get(symbol) or tr("No {symbol} is left by the end", symbol=symbol)
            skipped += [Skipped(number, why) for number in numbers]
    notes = [tr("This is a history, so shares from before its first row are missing. The oldest count as sold first.")]
    if has_strays:
        notes.append(tr("⚠️ Some trades have no symbol that I can read, so check that none belongs to these holdings."))
    if older := sorted(each.symbol for each in holdings if firsts[each.symbol] is Act.REINVEST):
        named = listed([*older[:_MOST_NAMED], *["…"] * (len(older) > _MOST_NAMED)])
        notes.append(
            tr(
                "⚠️ You hold more of these than it shows, since they start with a reinvested dividend: {symbols}. "
                "Your broker's file of positions has them all.",
                symbols=named,
            )
        )
    return Reading(tuple(holdings), tuple(skipped), tuple(notes))


def _symbol(table: Table, row: Row, action: Column | None) -> str | None:
    try:
        return symbol_of(table, row)
    except LeftOut as reason:
        word, has_quantity = action.of(row.cells) if action else "", table.hint(row, Meaning.QUANTITY)
        if isinstance(reason, NoTicker) and has_quantity and act_in(word) in (Act.SPLIT, Act.EXCHANGE):
            return None
        if isinstance(reason, NoTicker) and word and (not has_quantity or act_in(word) is Act.CASH):
            raise _no_shares() from None
        raise


def _no_shares() -> _NoShares:
    return _NoShares(tr("No shares changed hands"))


def _event(table: Table, row: Row, symbol: str | None, action: Column | None) -> Event:
    word, labels = action.of(row.cells) if action else "", [each.of(row.cells) for each in table.labels]
    act, column = act_in(word), table.best[Meaning.QUANTITY]
    if act is Act.CASH or any(map(_NEVER_HAPPENED.fullmatch, labels)):
        raise _no_shares()
    if any(each.casefold() == "closedlot" for each in labels):
        raise _NoShares(tr("It is a lot that another row sums up"))
    table.require_aligned(row)
    if not (quantity := table.figure(row, column)):
        if not _is_blank_or_a_price(table, row):
            raise LeftOut(tr("Its cells do not line up with the header"))
        if act not in (None, Act.REINVEST, Act.TRANSFER):
            raise LeftOut(tr("It has no quantity"))
        raise _no_shares()
    if act is None and word:
        raise LeftOut(tr("I do not know what “{action}” does to a position", action=shown(word)))
    act = act or (Act.BUY if quantity > 0 else Act.SELL)
    if act in _TRADES:
        # A purchase with a minus sign is a correction of one.
        change = -abs(quantity) if act in (Act.SELL, Act.SHORT) else abs(quantity) if act is Act.COVER else quantity
        price = _price(table, row, quantity)
    else:
        table.require_dollars(row)
        goes = is_outward(word) or column.of(row.cells).upper().endswith("S")
        change, price = -abs(quantity) if goes else quantity, None
    issuer = table.text(row, Meaning.NAME).partition(" ")[0].casefold()
    return Event(row.number, symbol, issuer, act, change, price, table.text(row, Meaning.DATE))


def _is_blank_or_a_price(table: Table, row: Row) -> bool:
    return not table.text(row, Meaning.PRICE) or table.hint(row, Meaning.PRICE) is not None


def _price(table: Table, row: Row, quantity: Decimal) -> Decimal | None:
    """Before commission, as the desk's own costs are."""
    for meaning in (Meaning.COST_EACH, Meaning.PRICE, Meaning.COST_TOTAL, Meaning.BASIS, Meaning.AMOUNT, Meaning.COST):
        if figure := table.figure(row, column := table.best.get(meaning)):
            assert column is not None
            table.require_dollars(row, column)
            is_each = meaning in (Meaning.COST_EACH, Meaning.PRICE)
            return abs(
                figure if is_each or (meaning is Meaning.COST and _is_each(table, column)) else figure / quantity
            )
    table.require_dollars(row)
    return None


def _is_each(table: Table, column: Column) -> bool:
    each, total = f"each{column.index}", f"total{column.index}"
    if each in table.answers or total in table.answers:
        return each in table.answers
    raise Doubt(
        tr("“{column}” could be the price of each share or of the whole trade. Which is it?", column=column.name),
        Choice(tr("“{column}” is for each share", column=column.name), each),
        Choice(tr("“{column}” is the total", column=column.name), total),
    )


def _folded(events: Sequence[Event], answers: Collection[str]) -> tuple[Fold, list[tuple[datetime, Event]]]:
    """Dates such as 01/02/2024 are in doubt only if their two readings give different holdings."""
    times = {cell: _day_and_time(cell) for cell in {each.date for each in events}}
    days = {day for day, _ in times.values()}

    def in_order(day_first: bool) -> list[tuple[datetime, Event]]:
        starts = {day: _start_of(day, day_first) for day in days}
        dated = [((start + times[e.date][1] if (start := starts[times[e.date][0]]) else _UNDATED), e) for e in events]
        # A file that has the newest day first has that day's newest row first.
        if dated and dated[0][0] > dated[-1][0]:
            dated.reverse()
        return sorted(dated, key=lambda each: (each[0], each[1].act))

    settled = "day" in answers if "day" in answers or "month" in answers else puts_the_day_first(days)
    fold = Fold(dated := in_order(bool(settled)))
    if settled is None and (other := in_order(day_first=True)) != dated and Fold(other).outcome != fold.outcome:
        event = next(e for e in events if _start_of(times[e.date][0], True) != _start_of(times[e.date][0], False))
        raise Doubt(
            tr(
                "Row {row} has the date “{date}”, and nothing in the file tells whether the day or the month comes "
                "first. That changes the order of your trades, so which is it?",
                row=event.row,
                date=shown(event.date),
            ),
            Choice(tr("Month first"), "month"),
            Choice(tr("Day first"), "day"),
        )
    return fold, dated


def _day_and_time(cell: str) -> tuple[str, timedelta]:
    # "07/15/2024 as of 07/12/2024" is a row that was booked late.
    cell, time = cell.casefold().rpartition(" as of ")[2], timedelta()
    if found := _TIME.search(cell):
        hours = int(found[1]) % 12 + 12 * (found[4] == "pm") if found[4] else int(found[1])
        cell, time = cell[: found.start()], timedelta(hours=hours, minutes=int(found[2]), seconds=float(found[3] or 0))
    return _SHORT_YEAR.sub(r"\g<1>20\2", cell), time


def _start_of(day: str, day_first: bool) -> datetime | None:
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", day):
        return _DAY_ZERO + timedelta(days=float(day.replace(",", ".")))
    found = moment_in(day, day_first)
    return found if found and 1900 < found.year < 2200 else None
