"""Recorded perpetuals: bars of a day or a minute, and funding rates, in `crypto/`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from pathlib import Path

from core.instruments import Instrument
from core.language import tr
from core.market import Bar
from market.bars import whole_days
from market.derivatives import PERPETUAL_SUFFIX
from market.funding import Settled
from market.recorded.prices import read_bars
from market.tables import Record, read_table

# Such as BTC-PERP_1m_2022-01.csv and BTCUSDT_binance_funding_8h.csv. The other words are free.
_NAME = re.compile(r"([A-Z0-9]+?)(?:-PERP|USD[TC]?)_(?:.+_)?(?:(1D|1M)|FUNDING_([1-9]\d?)H)(?:_.+)?\.CSV")
_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)
# No venue's cap is higher.
_LARGEST_RATE = Decimal("0.05")


@dataclass(eq=False)
class PerpetualFiles:
    days: list[Path] = field(default_factory=list)
    minutes: list[Path] = field(default_factory=list)
    # Each with the hours between its payments.
    funding: list[tuple[int, Path]] = field(default_factory=list)

    def read_days(self, perpetual: Instrument) -> list[Bar]:
        """A day that has no daily bar is made of its minutes."""

        def span(record: Record) -> tuple[datetime, datetime]:
            midnight = datetime.fromisoformat(f"{record.day('date')}T00:00Z")
            return midnight, midnight + _DAY

        series = [*(read_bars(path, "date", span) for path in self.days), whole_days(perpetual, self.minute_bars)]
        return _merged(series, lambda bar: bar.start.toordinal())

    @cached_property
    def minute_bars(self) -> list[Bar]:
        return _merged([read_timed_bars(path, _MINUTE) for path in self.minutes], lambda bar: bar.start.timestamp())

    def read_funding(self) -> list[Settled]:
        """Where files overlap, the one that pays more often holds, so that no hour is charged twice."""
        taken: list[list[Settled]] = []
        for hours, path in sorted(self.funding):
            spans = [(each[0].at - each[0].period, each[-1].at) for each in taken if each]
            rates = _read_rates(path, hours)
            taken.append([e for e in rates if all(e.at <= first or e.at - e.period >= last for first, last in spans)])
        return sorted((each for rates in taken for each in rates), key=lambda each: each.at)


NO_FILES = PerpetualFiles()


def perpetual_files(folder: Path) -> dict[str, PerpetualFiles]:
    found: dict[str, PerpetualFiles] = {}
    for path in sorted((folder / "crypto").glob("*")):
        if named := _NAME.fullmatch(path.name.upper()):
            files = found.setdefault(named[1] + PERPETUAL_SUFFIX, PerpetualFiles())
            if named[3]:
                files.funding.append((int(named[3]), path))
            else:
                (files.days if named[2] == "1D" else files.minutes).append(path)
    return found


def read_timed_bars(path: Path, length: timedelta) -> list[Bar]:
    return read_bars(path, "time", lambda record: (start := record.moment("time"), start + length))


def _merged(series: Sequence[Sequence[Bar]], place: Callable[[Bar], float]) -> list[Bar]:
    """The earlier series holds where two have a bar."""
    bars = {place(bar): bar for each in reversed(series) for bar in each}
    return [bars[each] for each in sorted(bars)]


def _read_rates(path: Path, hours: int) -> list[Settled]:
    found: dict[datetime, Settled] = {}
    for record in read_table(path, ("time", "funding_rate")):
        # Spreadsheets add notes and totals.
        if record.is_total("time") or not (re.search(r"\d", record.text("time")) or record.has("funding_rate")):
            continue
        # Venues stamp a payment some milliseconds after the hour.
        rate = Settled(record.moment("time").replace(second=0, microsecond=0), record.number("funding_rate"), hours)
        if abs(rate.rate) > _LARGEST_RATE:
            raise record.fault("funding_rate", tr("a fraction, such as 0.0001 for 0.01%"))
        if found.setdefault(rate.at, rate) != rate:
            raise record.fault("time", tr("in the file once, not twice with different rates"))
    return [found[at] for at in sorted(found)]
