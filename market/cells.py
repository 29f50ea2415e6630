"""Numbers and dates as people and spreadsheets write them in a cell."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal

_DAY_FORMATS = (
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y%m%d", "%Y年%m月%d日"),
    *("%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%d %b %Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"),
)
_POINT_NUMBER = re.compile(r"[-+]?(?=\.?\d)(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d{1,2})?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_SWAP_MARKS = str.maketrans(",.", ".,")
_DECORATION = str.maketrans("−", "-", "$ '’\u00a0\u202f")


class Exact(str):
    """A number that a workbook holds as one, so that its point is a decimal point whatever the other cells use."""

    __slots__ = ()


def number_in(cell: str, decimal_comma: bool) -> Decimal | None:
    typed = _bare(cell)
    typed = typed.translate(_SWAP_MARKS) if decimal_comma and not isinstance(cell, Exact) else typed
    return Decimal(typed.replace(",", "")) if _POINT_NUMBER.fullmatch(typed) else None


def could_be_thousands(cell: str) -> bool:
    """Such as 1.234, which has two readings."""
    return not isinstance(cell, Exact) and re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", _bare(cell)) is not None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Those shown by the numbers that have one reading only."""
    marks = set()
    for cell in cells:
        if ("," in cell or "." in cell) and not isinstance(cell, Exact):
            point, comma = number_in(cell, decimal_comma=False), number_in(cell, decimal_comma=True)
            if (point is None) != (comma is None):
                marks.add("," if point is None else ".")
            elif point is not None and not could_be_thousands(cell):
                # No number is grouped as 0,125.
                marks.add("," if "," in cell else ".")
    return marks


def moment_in(cell: str, day_first: bool | None) -> datetime | None:
    """UTC unless it gives an offset. None too for a date such as 01/02/2024, unless `day_first` settles it."""
    # Exchanges export Unix time, in seconds or milliseconds. Some of those would pass for ISO dates of the 1700s.
    if re.fullmatch(r"1\d{9}(\d{3})?", cell):
        return datetime.fromtimestamp(int(cell[:10]), UTC)
    try:
        found = datetime.fromisoformat(cell)
        return found if found.tzinfo else found.replace(tzinfo=UTC)
    except ValueError:
        pass
    spellings: Iterable[str] = _DAY_FORMATS
    if day_first is not None and (parts := _YEAR_LAST.fullmatch(cell)):
        cell, spellings = " ".join(parts.groups()), ["%d %m %Y" if day_first else "%m %d %Y"]
    for spelling in spellings:
        try:
            return datetime.strptime(cell, spelling).replace(tzinfo=UTC)
        except ValueError:
            continue
    return None


def puts_the_day_first(cells: Iterable[str]) -> bool | None:
    """A figure over 12 cannot be a month. None if no date has one, or the dates disagree."""
    dates = filter(None, map(_YEAR_LAST.fullmatch, cells))
    places = {place for found in dates for place in (1, 2) if int(found[place]) > 12}
    return places == {1} if len(places) == 1 else None


def _bare(cell: str) -> str:
    """Accounts write a negative as (50.00) or 50.00-."""
    typed = cell.translate(_DECORATION)
    if typed.startswith("(") and typed.endswith(")"):
        return "-" + typed[1:-1]
    return "-" + typed[:-1] if typed.endswith("-") else typed
