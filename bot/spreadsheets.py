"""CSV for spreadsheets: no text in it can run as a formula, and numbers stay numbers."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from io import StringIO

from core.money import plain

Cell = str | Decimal | date | None

_STARTS_A_FORMULA = frozenset("=+-@−\t\r")
# Where lists are separated by semicolons, Excel ignores our quotes and starts a cell after each of these.
_POSSIBLE_CELLS = re.compile(r"(?<=[;\t\r\n])")


def sheet(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    writer = csv.writer(written := StringIO())
    writer.writerow(columns)
    writer.writerows(map(_written, row) for row in rows)
    # Without the byte-order mark, Excel does not read UTF-8.
    return written.getvalue().encode("utf-8-sig")


def _written(cell: Cell) -> str:
    if isinstance(cell, str):
        return inert(cell)
    return plain(cell) if isinstance(cell, Decimal) else str(cell or "")


def inert(text: str) -> str:
    """With an apostrophe wherever a spreadsheet could find the start of a formula."""
    return "".join("'" + part if _could_run(part) else part for part in _POSSIBLE_CELLS.split(text))


def _could_run(text: str) -> bool:
    # NFKC turns full-width and small signs into plain ones, as some spreadsheets do.
    for character in unicodedata.normalize("NFKC", text):
        if character in _STARTS_A_FORMULA:
            return True
        if character != '"' and unicodedata.category(character)[0] not in "CZ":
            return False
    return False
