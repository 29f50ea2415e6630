"""The files that /export sends. Making one can take a while, so call these off the event loop."""

import csv
import json
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC
from io import BytesIO, StringIO
from pathlib import PurePath
from zipfile import ZIP_DEFLATED, ZipFile

from bot.cards import File
from core.money import plain
from storage.db import Row
from storage.orders import Tracked

# Under what both apps take.
_LARGEST_PLAIN_EXPORT = 8_000_000
_COLUMNS = ("time", "book", "symbol", "side", "quantity", "price", "commission", "realised", "reason")
_STARTS_A_FORMULA = frozenset("=+-@−\t\r")
# Where lists are separated by semicolons, Excel ignores our quotes and starts a cell after each of these.
_POSSIBLE_CELLS = re.compile(r"(?<=[;\t\r\n])")


def everything(data: object) -> File:
    return _file("pocketdesk.json", json.dumps(data, indent=1, ensure_ascii=False).encode())


def trades(fills: Sequence[tuple[str, Tracked]]) -> File:
    """Oldest first. No text in it can run as a formula, and numbers stay numbers."""
    filled = [(fill, book, each) for book, each in fills if (fill := each.order.fill)]
    writer = csv.writer(written := StringIO())
    writer.writerow(_COLUMNS)
    for fill, book, each in sorted(filled, key=lambda row: row[0].at):
        numbers = (fill.quantity, fill.price, fill.commission, fill.realised)
        writer.writerow(
            [
                # Excel reads a time with a `T` or an offset as text.
                f"{fill.at.astimezone(UTC):%Y-%m-%d %H:%M:%S}",
                *map(inert, (book, each.order.symbol, each.order.side)),
                *("" if number is None else plain(number) for number in numbers),
                inert(each.reason or ""),
            ]
        )
    # Without the byte-order mark, Excel does not read UTF-8.
    return _file("pocketdesk-trades.csv", written.getvalue().encode("utf-8-sig"))


def trail(entries: Sequence[Row]) -> File:
    """Each payload stays the very text that was hashed."""
    return _file("pocketdesk-audit.jsonl", "".join(json.dumps(dict(each)) + "\n" for each in entries).encode())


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


def _file(name: str, content: bytes) -> File:
    if len(content) <= _LARGEST_PLAIN_EXPORT:
        return File(name, content)
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return File(f"{PurePath(name).stem}.zip", packed.getvalue())
