"""Writes an archive's daily data as a folder that `--data` reads."""

import csv
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import date
from pathlib import Path

from core.errors import CannotStart, DeskError, NoData
from core.instruments import Instrument
from core.market import Series
from core.money import plain
from market.bars import local_day
from market.macro import file_of
from market.recorded import COMPANIES_FILE
from market.recorded.prices import DAILY_COLUMNS
from market.replay import Archive
from market.tables import read_table

_COMPANY_COLUMNS = ("symbol", "name", "sector")


async def record(
    archive: Archive, folder: Path, symbols: Sequence[str], first: date
) -> AsyncIterator[tuple[str, str | DeskError]]:
    """Yields each symbol and series with what was written, or why nothing was. What fails keeps its old file."""
    known = read_table(folder / COMPANIES_FILE, ("symbol",))
    companies = {each.text("symbol"): [each.text(column) for column in _COMPANY_COLUMNS] for each in known}
    for symbol in symbols:
        try:
            instrument = await archive.lookup(symbol)
            written = await _record_bars(archive, folder, instrument, first)
        except CannotStart:
            raise
        except DeskError as error:
            yield symbol, error
            continue
        try:
            sector = await archive.sector(instrument)
        except DeskError:
            sector, written = companies.get(instrument.symbol, [""] * 3)[2], f"{written}; its sector could not be had"
        companies[instrument.symbol] = [instrument.symbol, instrument.name.lstrip("=+-@"), sector or ""]
        _write(folder / COMPANIES_FILE, _COMPANY_COLUMNS, sorted(companies.values()))
        yield symbol, written
    for series in Series:
        try:
            rows = [(each.day, plain(each.value)) for each in await archive.observations(series) if each.day >= first]
        except DeskError as error:
            yield series.label, error
            continue
        name, column = file_of(series)
        _write(folder / "macro" / name, ("date", column), rows)
        yield series.label, f"{len(rows):,} days"


async def _record_bars(archive: Archive, folder: Path, instrument: Instrument, first: date) -> str:
    rows = [
        (day, *map(plain, (bar.open, bar.high, bar.low, bar.close)), bar.volume)
        for bar in await archive.daily(instrument)
        if (day := local_day(instrument, bar.start)) >= first
    ]
    if not rows:
        raise NoData(f"There are no prices since {first}.")
    _write(folder / "daily" / f"{instrument.symbol}.csv", DAILY_COLUMNS, rows)
    return f"{len(rows):,} days, {rows[0][0]} to {rows[-1][0]}"


def _write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Whole or not at all."""
    partial = path.with_suffix(f".{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([columns, *rows])
        partial.replace(path)
    except OSError as error:
        raise CannotStart(f"Cannot write {path}: {error.strerror}.") from error
