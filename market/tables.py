"""CSV files as people and spreadsheets save them. Whatever cannot be read is named by file, line and value."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from operator import eq
from pathlib import Path
from unicodedata import normalize

from core.errors import NoData
from core.language import listed, tr
from market.cells import could_be_thousands, moment_in, number_in, puts_the_day_first

DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20
# Past these a figure or a day is a slip, which sums and calendars cannot work with.
SMALLEST, LARGEST, YEARS = Decimal("1e-18"), Decimal("1e18"), range(1900, 2200)
_ABSENT = frozenset({"", "null", "nan", "n/a", "na", "#n/a", "none", "-"})


class Malformed(NoData):
    """The file is there, and its owner must correct it."""


@dataclass(frozen=True)
class Record:
    path: Path
    line: int
    cells: dict[str, str]
    # None where nothing in the file tells.
    decimal_comma: bool | None
    day_first: bool | None

    def text(self, column: str) -> str:
        return self.cells.get(_column_key(column), "")

    @property
    def symbol(self) -> str:
        return re.sub(r"\.([ABC])$", r"-\1", normalize("NFKC", self.text("symbol")).upper())

    def has(self, column: str) -> bool:
        return self.text(column).lower() not in _ABSENT

    def is_total(self, column: str) -> bool:
        """Spreadsheets add such rows."""
        return re.match(r"(grand |sub)?total", self.text(column).lower()) is not None

    def number(self, column: str) -> Decimal:
        typed = self.text(column)
        if self.decimal_comma is None and could_be_thousands(typed):
            raise self.fault(
                column, tr("written with two or four decimals, since its mark could be grouping thousands")
            )
        if (number := number_in(typed, bool(self.decimal_comma))) is None:
            raise self.fault(
                column, tr("a number such as {example}", example="1234,50" if self.decimal_comma else "1234.50")
            )
        if number and not SMALLEST < abs(number) < LARGEST:
            raise self.fault(column, tr("a number from {least} to {most} in size", least=SMALLEST, most=LARGEST))
        return number

    def day(self, column: str) -> date:
        return self._when(column).date()

    def moment(self, column: str) -> datetime:
        """UTC unless it gives an offset."""
        return self._when(column).astimezone(UTC)

    def fault(self, column: str, wanted: str) -> Malformed:
        return Malformed(
            tr(
                "{file}, line {line}: {column} is “{value}”; it must be {wanted}.",
                file=_named(self.path),
                line=self.line,
                column=column,
                value=self.text(column)[:40],
                wanted=wanted,
            )
        )

    def _when(self, column: str) -> datetime:
        if not (found := moment_in(self.text(column), self.day_first)):
            raise self.fault(column, tr("written year first (2026-08-21), so that day and month cannot be confused"))
        if found.year not in YEARS:
            raise self.fault(column, tr("in a year from {first} to {last}", first=YEARS[0], last=YEARS[-1]))
        return found


def read_table(path: Path, required: Sequence[str]) -> Iterator[Record]:
    """Nothing for a file that is absent. The header is the first line that has all the `required` columns."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return
    except (OSError, UnicodeDecodeError) as error:
        raise Malformed(
            tr("{file} cannot be read as UTF-8 text; save it as “CSV UTF-8”.", file=_named(path))
        ) from error
    yield from table_in(text, path, required)


def table_in(text: str, path: Path, required: Sequence[str]) -> Iterator[Record]:
    """`path` only names it in an error."""
    lines = re.split(r"\r\n?|\n", text)
    above, delimiter, columns = _header(path, lines, required)
    reader = csv.reader((f"{line}\n" for line in lines[above + 1 :]), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(above + 1 + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise Malformed(
            tr("{file}, line {line}: {error}.", file=_named(path), line=above + 1 + reader.line_num, error=error)
        ) from error
    cells = [cell for _, row in rows for cell in row]
    decimal_comma, day_first = _uses_decimal_comma(cells, delimiter), puts_the_day_first(cells)
    for line, row in rows:
        is_the_header_again = len(row) == len(columns) and all(map(eq, map(_column_key, row), columns))
        if not any(row) or row[0].startswith("#") or is_the_header_again:
            continue
        if any(row[len(columns) :]):
            raise Malformed(
                tr("{file}, line {line}: it has more cells than the header has columns.", file=_named(path), line=line)
            )
        yield Record(path, line, dict(zip(columns, row, strict=False)), decimal_comma, day_first)


def rows_in(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Raises `csv.Error`."""
    return ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _uses_decimal_comma(cells: Sequence[str], delimiter: str) -> bool | None:
    """A mark before one, two or four digits cannot be grouping thousands. With semicolons, either is common."""
    for mark in ",.":
        decimals = re.compile(rf"\$?-?[\d.,\s]*\d[{mark}](\d{{1,2}}|\d{{4,}})")
        if any(decimals.fullmatch(cell) and cell.count(mark) == 1 for cell in cells):
            return mark == ","
    return None if delimiter == ";" else False


def _header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    wanted = {_column_key(column) for column in required}
    for above, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for delimiter in DELIMITERS:
            cells = next(rows_in([line[:4096]], delimiter), [])
            columns = [_column_key(cell) for cell in cells]
            if wanted <= set(columns):
                if any(columns.count(column) > 1 for column in wanted):
                    raise Malformed(
                        tr("{file}, line {line}: a column is named twice.", file=_named(path), line=above + 1)
                    )
                return above, delimiter, columns
    raise Malformed(
        tr("{file} needs a header with the columns {columns}.", file=_named(path), columns=listed(required))
    )


@lru_cache(maxsize=256)
def _column_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _named(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"
