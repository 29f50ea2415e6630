"""The tables in a sheet, and the figures in their cells."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from core.errors import BadInput, Choice
from core.language import tr
from core.money import plain
from market.cells import could_be_thousands, decimal_marks, number_in
from market.sheets import Row, Sheet
from trading.imports.columns import COSTS, CURRENCIES, Column, Meaning, columns_in, is_header
from trading.imports.results import Doubt, LeftOut, Skipped, shown

_FIGURES = (Meaning.QUANTITY, *COSTS, Meaning.PRICE, Meaning.MARKET_PRICE, Meaning.VALUE, Meaning.GAIN, Meaning.AMOUNT)
_ABSENT = frozenset({"", "-", "--", "---", "—", "–", "n/a", "#n/a", "not available", "unknown", "incomplete"})
_NO_FIGURE = _ABSENT | {"na", "nan", "null", "none", "$-", "$ -", "?", "未知"}
_CURRENCY = re.compile(rf"{CURRENCIES}|(?:us|ca?|au?|hk|s|nz|r)\$|[€£¥₹]|美元|港元|元", re.IGNORECASE)
_DOLLARS = ("USD", "US$", "$", "美元", "US DOLLAR", "US DOLLARS")
# Robinhood marks shares that were given up with an S.
_UNIT = re.compile(r"(?i)(?<=\d) ?(?:s|sh|shs|shares?|units?|股)$")
SMALLEST, LARGEST = Decimal("1e-12"), Decimal("1e12")
# A title or a remark has fewer cells than this.
_CELLS_OF_A_TABLE = 3


@dataclass
class Table:
    header: Row
    columns: list[Column]
    delimiter: str | None
    # Words such as `comma`, by which the person has settled a doubt.
    answers: Collection[str]
    rows: list[Row] = field(default_factory=list)

    def all(self, *meanings: Meaning) -> list[Column]:
        return [each for each in self.columns if each.heading.meaning in meanings]

    @cached_property
    def best(self) -> dict[Meaning, Column]:
        return {each.heading.meaning: each for each in reversed(self.columns)}

    @cached_property
    def labels(self) -> list[Column]:
        return self.all(Meaning.LABEL)

    def text(self, row: Row, meaning: Meaning) -> str:
        cell = column.of(row.cells) if (column := self.best.get(meaning)) else ""
        return "" if cell.casefold() in _ABSENT else cell

    def figure(self, row: Row, column: Column | None) -> Decimal | None:
        """None for an empty cell. Raises `LeftOut`, or `Doubt` for one such as 1.234 that nothing settles."""
        if column is None or (cell := column.of(row.cells)).casefold() in _NO_FIGURE:
            return None
        typed = _bare(cell)
        point, comma = number_in(typed, decimal_comma=False), number_in(typed, decimal_comma=True)
        number = point if comma is None else comma if point is None else self._either(row, column, point, comma)
        if number is None or (number and not SMALLEST <= abs(number) < LARGEST):
            raise LeftOut(
                tr("“{cell}” under “{column}” is not a number that I can use", cell=shown(cell), column=column.name)
            )
        return number

    def hint(self, row: Row, meaning: Meaning) -> Decimal | None:
        """A figure that the row can do without."""
        try:
            return self.figure(row, self.best.get(meaning))
        except (LeftOut, Doubt):
            return None

    def require_dollars(self, row: Row, *columns: Column | None) -> None:
        named = [self.text(row, Meaning.CURRENCY)]
        for column in filter(None, columns):
            in_cell = _CURRENCY.search(column.of(row.cells))
            named += [column.heading.currency or "", in_cell[0] if in_cell else ""]
        if other := next((each for each in named if each and each.upper() not in _DOLLARS), None):
            raise LeftOut(tr("It is in {currency}, and a book counts in US dollars", currency=shown(other).upper()))

    def require_aligned(self, row: Row) -> None:
        if len(row.cells) > self.header.width:
            raise LeftOut(tr("Its cells do not line up with the header"))

    def _either(self, row: Row, column: Column, point: Decimal, comma: Decimal) -> Decimal:
        cell = column.of(row.cells)
        if point == comma or not could_be_thousands(_bare(cell)):
            return comma if "," in cell else point
        if self._decimal_mark:
            return comma if self._decimal_mark == "," else point
        raise Doubt(
            tr(
                "Row {row} has “{cell}” under “{column}”, and nothing in the file tells whether that mark groups "
                "thousands or starts the decimals. Which number is it?",
                row=row.number,
                cell=shown(cell),
                column=column.name,
            ),
            Choice(plain(point), "point"),
            Choice(plain(comma), "comma"),
        )

    @cached_property
    def _decimal_mark(self) -> str | None:
        if "comma" in self.answers or "point" in self.answers:
            return "," if "comma" in self.answers else "."
        marks = decimal_marks(_bare(column.of(row.cells)) for column in self.all(*_FIGURES) for row in self.rows)
        # Where commas part the cells, they are not the decimal mark unless a cell shows it.
        return marks.pop() if len(marks) == 1 else "." if not marks and self.delimiter == "," else None


def tables_in(sheet: Sheet, answers: Collection[str]) -> tuple[list[Table], list[Skipped]]:
    """With the rows that are in none. A header that comes again, as for each account, continues its table."""
    tables: dict[tuple[str, ...], Table] = {}
    skipped, current, started = [], None, False
    for row in sheet.rows:
        if _is_a_header(row.cells):
            started, current = True, None
            if is_header(row.cells):
                table = Table(row, columns_in(row.cells), sheet.delimiter, answers)
                current = tables.setdefault(tuple(each.casefold() for each in row.cells), table)
                _require_distinct(current)
        elif current:
            current.rows.append(row)
        elif started or sum(map(bool, row.cells)) >= _CELLS_OF_A_TABLE:
            skipped.append(Skipped(row.number, tr("It is not in a table of holdings or trades")))
    return [each for each in tables.values() if each.rows], skipped


def _is_a_header(cells: Sequence[str]) -> bool:
    """Of any table. A statement in sections names each header as one."""
    if any(number_in(each, decimal_comma=False) is not None for each in cells):
        return False
    is_named = len(cells) > 1 and cells[1].casefold() == "header"
    return is_named or is_header(cells) or len({each.heading.meaning for each in columns_in(cells)}) > _CELLS_OF_A_TABLE


def _require_distinct(table: Table) -> None:
    for meaning in (Meaning.SYMBOL, Meaning.QUANTITY):
        first, *others = table.all(meaning)
        if others and others[0].heading.rank == first.heading.rank:
            raise BadInput(
                tr(
                    "Row {row} has the columns “{one}” and “{other}”, and I cannot tell which to use. "
                    "Remove one, and send the file again.",
                    row=table.header.number,
                    one=first.name,
                    other=others[0].name,
                )
            )


def _bare(cell: str) -> str:
    if cell.isascii() and cell[-1:].isdigit() and cell[0].isdigit():
        return cell
    typed = _UNIT.sub("", _CURRENCY.sub("", unicodedata.normalize("NFKC", cell)).strip('="'))
    # What needs no change is kept, since a workbook's own numbers are known by their type.
    return cell if typed == cell else typed
