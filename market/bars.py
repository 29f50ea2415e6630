"""Making bars, and coarser bars from finer ones."""

from collections.abc import Callable, Hashable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import groupby
from zoneinfo import ZoneInfo

from core.instruments import Instrument
from core.market import Bar

_HOUR = timedelta(hours=1)


def from_float(value: float) -> Decimal:
    """Seven digits are all that a vendor's single-precision price holds: 269.70001220703125 is 269.7."""
    return Decimal(f"{value:.2f}" if abs(value) >= 100_000 else f"{value:.7g}")


def local_day(instrument: Instrument, moment: datetime) -> date:
    return moment.astimezone(ZoneInfo(instrument.timezone)).date()


def weekly(instrument: Instrument, daily: Sequence[Bar]) -> list[Bar]:
    return _joined(daily, lambda bar: local_day(instrument, bar.start).isocalendar()[:2])


def whole_days(instrument: Instrument, intraday: Sequence[Bar]) -> list[Bar]:
    return _joined(intraday, lambda bar: local_day(instrument, bar.start))


def five_minutely(intraday: Sequence[Bar]) -> list[Bar]:
    return _joined(intraday, lambda bar: bar.start.timestamp() // 300)


def hourly(instrument: Instrument, intraday: Sequence[Bar]) -> list[Bar]:
    """Hours are counted from each day's first bar."""
    first_starts: dict[date, datetime] = {}

    def hour_of(bar: Bar) -> Hashable:
        day = local_day(instrument, bar.start)
        return day, (bar.start - first_starts.setdefault(day, bar.start)) // _HOUR

    return _joined(intraday, hour_of)


def _joined(bars: Sequence[Bar], key: Callable[[Bar], Hashable]) -> list[Bar]:
    joined = []
    for _, members in groupby(bars, key):
        run = list(members)
        volumes = [bar.volume for bar in run if bar.volume is not None]
        joined.append(
            Bar(
                run[0].start,
                run[-1].end,
                run[0].open,
                max(bar.high for bar in run),
                min(bar.low for bar in run),
                run[-1].close,
                sum(volumes) if len(volumes) == len(run) else None,
                run[-1].source,
            )
        )
    return joined
