"""A file that someone sent, as rows of text. Call it off the event loop."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from io import BytesIO, StringIO
from itertools import chain, islice
from zipfile import ZipFile, is_zipfile

from core.errors import BadInput
from core.language import tr
from core.limits import MAX_FILE_ROWS, MAX_UNPACKED_BYTES
from market.cells import Exact
from market.tables import DELIMITERS, rows_in

_MOST_COLUMNS, _LONGEST_CELL = 128, 200
_ROWS_ABOVE_HEADER = 1000
# A title, a header and a footer do not count against the limit.
_SPARE_ROWS = 20
_ROWS_OF_A_WORKSHEET = 1 << 20
# For a file with no byte-order mark. The last two are what Excel saves in China and in the West.
_ENCODINGS = ["utf-8", "gb18030", "cp1252"]
# A real workbook grows about tenfold. One that grows far more is empty cells, each of which takes memory to read.
_MOST_GROWTH, _ALWAYS_UNPACKED = 100, 2_000_000
_END = "\ufdd0"


@dataclass(frozen=True)
class Row:
    # As a spreadsheet numbers it.
    number: int
    cells: Sequence[str]
    # With the empty cells at its end.
    width: int


@dataclass(frozen=True)
class Sheet:
    # Blank ones are left out.
    rows: list[Row]
    # None for a workbook.
    delimiter: str | None = None
    # The names of a workbook's other sheets, which were not read.
    others: list[str] = field(default_factory=list)


def sheet_in(content: bytes, is_header: Callable[[Sequence[str]], bool]) -> Sheet | None:
    """None if it has no such header. Raises `BadInput` for a file that is damaged or past a limit."""
    if is_zipfile(BytesIO(content)):
        return _in_workbook(content, is_header)
    from bs4.dammit import UnicodeDammit

    # Fixed-width exports pad their text with NULs.
    text = (UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or "").replace("\0", "")
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            first = islice(rows_in(StringIO(text, newline=None), delimiter), _ROWS_ABOVE_HEADER)
            if not any(is_header(cells[:_MOST_COLUMNS]) for cells in first):
                continue
            return Sheet(_in_text(text, delimiter), delimiter)
    return None


def _in_text(text: str, delimiter: str) -> list[Row]:
    # A quote that is never closed swallows the rest of the file, and with it this last line.
    rows: list[Row] = []
    try:
        for row in _numbered(rows_in(chain(StringIO(text, newline=None), [_END]), delimiter)):
            rows.append(row)
    except csv.Error:
        raise _unclosed(rows[-1].number + 1 if rows else 1) from None
    if rows[-1].cells != [_END]:
        raise _unclosed(rows[-1].number)
    return rows[:-1]


def _in_workbook(content: bytes, is_header: Callable[[Sequence[str]], bool]) -> Sheet | None:
    from openpyxl import load_workbook

    try:
        # No member is ever unpacked beyond the size that it declares.
        with ZipFile(BytesIO(content)) as archive:
            most = min(MAX_UNPACKED_BYTES, max(_ALWAYS_UNPACKED, _MOST_GROWTH * len(content)))
            if sum(each.file_size for each in archive.infolist()) > most:
                limit = most // 1_000_000
                raise BadInput(tr("That workbook unpacks to more than {limit} MB; save it as CSV.", limit=limit))
        with closing(load_workbook(BytesIO(content), read_only=True, data_only=True, keep_links=False)) as workbook:
            shown = [each for each in workbook.worksheets if each.sheet_state == "visible"]
            for sheet in shown:
                # The size that a sheet states for itself is often wrong.
                values = sheet.iter_rows(max_row=_ROWS_OF_A_WORKSHEET, max_col=_MOST_COLUMNS, values_only=True)
                rows = _numbered(map(_texts, values))
                first = list(islice(rows, _ROWS_ABOVE_HEADER))
                if any(is_header(row.cells) for row in first):
                    return Sheet([*first, *rows], others=[each.title for each in shown if each is not sheet])
    except BadInput:
        raise
    except Exception as error:
        # The library has no error of its own for a damaged workbook.
        raise _not_a_table() from error
    return None


def _texts(values: Sequence[object]) -> list[str]:
    if values.count(None) == len(values):
        return []
    return [
        "" if each is None else Exact(f"{each:.15g}") if isinstance(each, float) else str(each).strip()
        for each in values
    ]


def _numbered(rows: Iterable[Sequence[str]]) -> Iterator[Row]:
    filled = ((number, cells) for number, cells in enumerate(rows, 1) if any(cells))
    for count, (number, cells) in enumerate(filled, 1):
        if count > MAX_FILE_ROWS + _SPARE_ROWS:
            raise BadInput(tr("That file is too long: the limit is {limit} rows.", limit=format(MAX_FILE_ROWS, ",")))
        kept = [each if len(each) <= _LONGEST_CELL else each[:_LONGEST_CELL] for each in cells[:_MOST_COLUMNS]]
        while kept and not kept[-1]:
            kept.pop()
        yield Row(number, kept, len(cells))


def _not_a_table() -> BadInput:
    return BadInput(tr("I cannot read that file as a table. Send it as CSV or xlsx."))


def _unclosed(row: int) -> BadInput:
    return BadInput(
        tr("Row {row} opens a quotation mark that is never closed; remove it and send the file again.", row=row)
    )
