"""A table of positions or lots, and which of its columns is the cost of what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from core.errors import Choice
from core.language import tr
from core.money import CENT, ONE, priced, units
from market.sheets import Row
from trading.imports.assets import symbol_of
from trading.imports.columns import COSTS, Column, Meaning
from trading.imports.results import Doubt, Found, LeftOut, Reading, Skipped
from trading.imports.tables import Table

# Two columns that differ by less than this differ by rounding or a commission.
_ROUGHLY, _A_COMMISSION = Decimal("0.02"), Decimal(10)
# With this many shares a total and a cost for each are far apart, and a price can tell which is which.
_TELLING, _NEAR = Decimal(5), Decimal(2)


@dataclass(frozen=True)
class _Line:
    row: Row
    symbol: str
    quantity: Decimal
    # By the index of their column.
    costs: dict[int, Decimal]
    price: Decimal | None


@dataclass(frozen=True)
class _Way:
    """One way to read one column."""

    column: Column
    is_total: bool

    def each(self, line: _Line) -> Decimal | None:
        cost = line.costs.get(self.column.index)
        return cost / abs(line.quantity) if cost and self.is_total else cost

    @property
    def answer(self) -> str:
        return f"{'total' if self.is_total else 'each'}{self.column.index}"

    @property
    def other(self) -> "_Way":
        return replace(self, is_total=not self.is_total)

    @property
    def choice(self) -> Choice:
        name = self.column.name
        if self.is_total:
            return Choice(tr("“{column}” is the total", column=name), self.answer)
        return Choice(tr("“{column}” is for each share", column=name), self.answer)


def read_positions(table: Table) -> Reading:
    """One holding for each row. Raises `Doubt`."""
    lines, skipped, columns = [], [], table.all(*COSTS)
    has_summaries = any(_is(table, row, "summary") for row in table.rows)
    for row in table.rows:
        try:
            if has_summaries and _is(table, row, "lot"):
                raise LeftOut(tr("It is a lot that another row sums up"))
            lines.append(_line(table, row, columns))
        except LeftOut as reason:
            skipped.append(Skipped(row.number, str(reason)))
    ways = _ways(table, [each for each in columns if any(each.index in line.costs for line in lines)], lines)
    holdings = tuple(
        Found(e.symbol, e.quantity, next(filter(None, (way.each(e) for way in ways)), None), e.price, (e.row.number,))
        for e in lines
    )
    reading = Reading(holdings, tuple(skipped))
    if len(ways) == 1 and (way := ways[0]).column.heading.meaning in (Meaning.BASIS, Meaning.COST):
        note = (
            tr("I read “{column}” as the cost of the whole position.", column=way.column.name)
            if way.is_total
            else tr("I read “{column}” as the cost of each share.", column=way.column.name)
        )
        return replace(reading, notes=(note,), otherwise=way.other.choice)
    if (price := table.best.get(Meaning.PRICE)) and not ways and Meaning.VALUE not in table.best:
        as_cost = _Way(price, is_total=False)
        if as_cost.answer in table.answers:
            return replace(reading, holdings=tuple(replace(each, cost=each.price, price=None) for each in holdings))
        note = tr("“{column}” could be today's price, so I did not take it for your cost.", column=price.name)
        choice = Choice(tr("“{column}” is what I paid", column=price.name), as_cost.answer)
        return replace(reading, notes=(note,), otherwise=choice)
    return reading


def _is(table: Table, row: Row, *words: str) -> bool:
    return any(each.of(row.cells).casefold() in words for each in table.labels)


def _line(table: Table, row: Row, columns: Sequence[Column]) -> _Line:
    symbol = symbol_of(table, row)
    table.require_aligned(row)
    quantity = table.figure(row, table.best[Meaning.QUANTITY])
    if not quantity:
        raise LeftOut(tr("It has no quantity") if quantity is None else tr("Its quantity is zero"))
    table.require_dollars(row, *columns, table.best.get(Meaning.MARKET_PRICE), table.best.get(Meaning.PRICE))
    # Brokers write 0 for a cost that they do not know, and a short's as a negative.
    costs = {each.index: abs(cost) for each in columns if (cost := table.figure(row, each))}
    value = table.hint(row, Meaning.VALUE)
    price = table.hint(row, Meaning.MARKET_PRICE) or table.hint(row, Meaning.PRICE) or (value and value / quantity)
    quantity = -abs(quantity) if _is(table, row, "short", "空头") else quantity
    return _Line(row, symbol, quantity, costs, abs(price) if price else None)


def _ways(table: Table, columns: Sequence[Column], lines: Sequence[_Line]) -> list[_Way]:
    """Those to use, the most exact first."""
    for answer in reversed(list(table.answers)):
        for way in (_Way(column, is_total) for column in columns for is_total in (True, False)):
            if way.answer == answer:
                return [way]
    ways = [_Way(each, each.heading.meaning is not Meaning.COST_EACH) for each in columns]
    if not ways or all(abs(line.quantity) == ONE and len(line.costs) < 2 for line in lines):
        return ways
    if len(ways) == 1:
        return [_checked(table, ways[0], lines)]
    # A column whose heading is plain shows what a vague one is.
    plain = next((each for each in ways if each.column.heading.meaning in COSTS[:2]), ways[0])
    for index, way in enumerate(ways):
        if line := _disagreement(plain, way, lines):
            if way.column.heading.meaning in COSTS[:2] or _disagreement(plain, way.other, lines):
                raise _which_column(line, plain, way)
            ways[index] = way.other
    if all(each.is_total for each in ways) and all(each.heading.meaning is Meaning.COST for each in columns):
        return [_checked(table, ways[0], lines)]
    return sorted(ways, key=lambda each: not each.is_total)


def _disagreement(one: _Way, other: _Way, lines: Sequence[_Line]) -> _Line | None:
    for line in lines:
        if (first := one.each(line)) and (second := other.each(line)):
            slack = (
                max(first, second) * _ROUGHLY + CENT + min(_A_COMMISSION / abs(line.quantity), min(first, second) / 2)
            )
            if abs(first - second) > slack:
                return line
    return None


def _checked(table: Table, way: _Way, lines: Sequence[_Line]) -> _Way:
    """The file's own sums settle it. Its prices can only raise a doubt, since a share can rise a hundredfold."""
    lines = [line for line in lines if way.each(line) and abs(line.quantity) != ONE]
    if not lines:
        return way
    summed = [(line, cost) for line in lines if (cost := _value_less_gain(table, line))]
    fitting = [e for e in (way, way.other) if all(_within(e.each(line), cost, 1 + _ROUGHLY) for line, cost in summed)]
    if len(fitting) == 1:
        return fitting[0]
    telling = [line for line in lines if line.price and not 1 / _TELLING < abs(line.quantity) < _TELLING]
    looks_wrong = telling and all(_within(way.other.each(line), line.price, _NEAR) for line in telling)
    if looks_wrong or way.column.heading.meaning is Meaning.COST:
        raise _each_or_total((telling or lines)[0], way.column)
    return way


def _value_less_gain(table: Table, line: _Line) -> Decimal | None:
    value, gain = table.hint(line.row, Meaning.VALUE), table.hint(line.row, Meaning.GAIN)
    return None if value is None or gain is None else abs((value - gain) / line.quantity)


def _within(one: Decimal | None, other: Decimal | None, factor: Decimal) -> bool:
    return bool(one and other and 1 / factor <= one / other <= factor)


def _each_or_total(line: _Line, column: Column) -> Doubt:
    each, total = _Way(column, is_total=False), _Way(column, is_total=True)
    message = tr(
        "“{column}” could be the cost of each share or of the whole position. In row {row}, your {quantity} {symbol} "
        "cost either {each} or {shared} a share. Which is it?",
        column=column.name,
        row=line.row.number,
        quantity=units(abs(line.quantity)),
        symbol=line.symbol,
        each=priced(line.costs[column.index]),
        shared=priced(line.costs[column.index] / abs(line.quantity)),
    )
    return Doubt(message, each.choice, total.choice)


def _which_column(line: _Line, one: _Way, other: _Way) -> Doubt:
    message = tr(
        "Both “{one}” and “{other}” could be your cost, and in row {row} they disagree. Which shall I use?",
        one=one.column.name,
        other=other.column.name,
        row=line.row.number,
    )
    vague = [each.other for each in (one, other) if each.column.heading.meaning is Meaning.COST]
    return Doubt(message, *(each.choice for each in (one, other, *vague)))
