"""The files that /export sends. Making one can take a while, so call these off the event loop."""

import json
from collections.abc import Sequence
from datetime import UTC
from io import BytesIO
from pathlib import PurePath
from zipfile import ZIP_DEFLATED, ZipFile

from bot.cards import File
from bot.spreadsheets import sheet
from storage.db import Row
from storage.orders import Tracked

# Under what both apps take.
_LARGEST_PLAIN_EXPORT = 8_000_000
_COLUMNS = ("time", "book", "symbol", "side", "quantity", "price", "commission", "realised", "reason")


def everything(data: object) -> File:
    return _file("pocketdesk.json", json.dumps(data, indent=1, ensure_ascii=False).encode())


def trades(fills: Sequence[tuple[str, Tracked]]) -> File:
    """Oldest first."""
    filled = [(fill, book, each) for book, each in fills if (fill := each.order.fill)]
    rows = (
        (
            # Excel reads a time with a `T` or an offset as text.
            f"{fill.at.astimezone(UTC):%Y-%m-%d %H:%M:%S}",
            *(book, each.order.symbol, each.order.side),
            *(fill.quantity, fill.price, fill.commission, fill.realised),
            each.reason,
        )
        for fill, book, each in sorted(filled, key=lambda row: row[0].at)
    )
    return _file("pocketdesk-trades.csv", sheet(_COLUMNS, rows))


def trail(entries: Sequence[Row]) -> File:
    """Each payload stays the very text that was hashed."""
    return _file("pocketdesk-audit.jsonl", "".join(json.dumps(dict(each)) + "\n" for each in entries).encode())


def _file(name: str, content: bytes) -> File:
    if len(content) <= _LARGEST_PLAIN_EXPORT:
        return File(name, content)
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return File(f"{PurePath(name).stem}.zip", packed.getvalue())
