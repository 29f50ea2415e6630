"""Files of bars."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, time
from itertools import pairwise
from pathlib import Path

import numpy as np

from core.daily import Daily
from core.language import tr
from core.market import Bar
from market.tables import LARGEST, SMALLEST, YEARS, Record, read_table

PRICES = ("open", "high", "low", "close")
DAILY_COLUMNS = ("date", *PRICES, "volume")
_ROW = np.dtype([("date", "S11"), *((name, "f8") for name in DAILY_COLUMNS[1:])])


def read_daily(path: Path) -> Daily:
    """Raises `NoData`, naming the line at fault."""

    def span(record: Record) -> tuple[datetime, datetime]:
        midnight = datetime.combine(record.day("date"), time(), UTC)
        return midnight, midnight

    return _read_at_once(path) or Daily.of("UTC", read_bars(path, "date", span))


def _read_at_once(path: Path) -> Daily | None:
    """A file just as `pocketdesk record` writes it. This is some forty times faster than reading line by line."""
    with suppress(ValueError, OSError):
        header, *lines = path.read_text("utf-8-sig").strip().split("\n")
        if header != ",".join(DAILY_COLUMNS) or not lines:
            return None
        rows = np.loadtxt(lines, _ROW, delimiter=",", comments=None, ndmin=1)
        # NumPy would take a month, or eight digits, for a date.
        if not (np.strings.rfind(rows["date"], b"-") == 7).all() or (np.strings.str_len(rows["date"]) != 10).any():
            return None
        daily = Daily(rows["date"].astype("datetime64[D]"), *(rows[name].copy() for name in DAILY_COLUMNS[1:]))
        body = np.sort([daily.open, daily.close], axis=0)
        least, most = float(SMALLEST), float(LARGEST)
        sound = (daily.low > least) & (daily.low <= body[0]) & (body[1] <= daily.high) & (daily.high < most)
        in_order = (daily.days[1:] > daily.days[:-1]).all() and all(
            int(day[:4]) in YEARS for day in rows["date"][[0, -1]]
        )
        if sound.all() and not (abs(daily.volume) >= most).any() and in_order:
            return daily
    return None


def read_bars(path: Path, time_column: str, span: Callable[[Record], tuple[datetime, datetime]]) -> list[Bar]:
    found: list[tuple[Bar, Record]] = []
    for record in read_table(path, (time_column, *PRICES)):
        # Vendors write a row of nulls for a day without trades, and spreadsheets add notes and totals.
        if not any(map(record.has, PRICES)) or record.is_total(time_column):
            continue
        open_, high, low, close = map(record.number, PRICES)
        if not 0 < low <= min(open_, close) <= max(open_, close) <= high:
            raise record.fault("low", tr("above zero, with the open and close between it and the high"))
        volume = int(record.number("volume")) if record.has("volume") else None
        found.append((Bar(*span(record), open_, high, low, close, volume), record))
    found.sort(key=lambda each: each[0].start)
    for (earlier, _), (later, record) in pairwise(found):
        if earlier.start == later.start and earlier != later:
            raise record.fault(time_column, tr("in the file once, not twice with different prices"))
    return list(dict.fromkeys(bar for bar, _ in found))
