"""The members of the S&P 500 today, from a public list or from a `--data` folder's copy of one."""

import asyncio
import re
from collections.abc import Iterable
from pathlib import Path

from core.errors import NoData
from core.instruments import Instrument
from core.language import tr, tr_later
from market.directory import DIRECTORY
from market.tables import Record, read_table, table_in

FILE = "sp500.csv"
_SERVICE = tr_later("The S&P 500 list")
# A download with another count was cut short, or is some other list.
_PLAUSIBLE = range(480, 521)


async def download(url: str) -> list[Instrument]:
    """Raises `Unavailable`."""
    from market import web

    reply = await web.get(tr(_SERVICE), url, {})
    text = reply.checked()
    try:
        members = _members(table_in(text, Path(FILE), ("symbol",)))
    except NoData:
        members = []
    if len(members) not in _PLAUSIBLE:
        raise reply.unreadable()
    return members


async def read(folder: Path) -> list[Instrument]:
    if members := await asyncio.to_thread(lambda: _members(read_table(folder / FILE, ("symbol",)))):
        return members
    raise NoData(tr("The data folder has no {file} with a column of symbols, so the S&P 500 is unknown.", file=FILE))


def _members(records: Iterable[Record]) -> list[Instrument]:
    names = {each.symbol: each.text("name") or each.text("security") or each.symbol for each in records}
    return [
        DIRECTORY[symbol].instrument if symbol in DIRECTORY else Instrument(symbol, name[:60])
        for symbol, name in sorted(names.items())
        if re.fullmatch(r"(?!TOTAL$)[A-Z]{1,5}(-[A-Z])?", symbol)
    ]
