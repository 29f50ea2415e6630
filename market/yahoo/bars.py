"""Yahoo's charts: what range to ask for, and how its rows become bars."""

from datetime import UTC, date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from core.instruments import Instrument
from core.market import Bar, split_ratio
from market import calendar
from market.bars import from_float

if TYPE_CHECKING:
    from market.yahoo.client import Chart

HUNDREDTHS = {"GBp": "GBP", "ZAc": "ZAR", "ILA": "ILS"}
_MINUTES = {"1m": 1, "5m": 5, "1h": 60}
# Yahoo's named ranges, with the calendar days that each is sure to cover.
RANGES = (("5d", 4), ("1mo", 27), ("3mo", 88), ("6mo", 180), ("1y", 364), ("2y", 729), ("5y", 1825), ("10y", 3650))


def range_for(days: int) -> str:
    return next((name for name, covers in RANGES if days <= covers), "max")


def divisor_of(chart: "Chart") -> int:
    return 100 if chart.meta["currency"] in HUNDREDTHS else 1


def is_previous_session(instrument: Instrument, day: date, today: date) -> bool:
    if instrument.calendar is None:
        return (today - day).days <= 4
    return not calendar.sessions_between(instrument.calendar, day + timedelta(1), today - timedelta(1))


def has_prices(row: tuple[Any, ...]) -> bool:
    """Yahoo can write zeros or nothing for a day that it lacks."""
    return all(price > 0 for price in row[1:5])


def ratio_from(split: float) -> Decimal:
    """yfinance has divided the new shares by the old, and a float cannot hold a third."""
    return split_ratio(*Fraction(split).limit_denominator().as_integer_ratio())


def bar_from(instrument: Instrument, row: tuple[Any, ...], interval: str, divisor: int, source: str) -> Bar:
    open_, high, low, close = (from_float(price) / divisor for price in row[1:5])
    if interval in _MINUTES:
        start = row[0].to_pydatetime().astimezone(UTC)
        end = start + timedelta(minutes=_MINUTES[interval])
    else:
        session = calendar.session_on(instrument, row[0].date())
        start, end = session.opens, session.closes
    # yfinance turns a missing volume into 0, which no bar has if its price moved.
    volume = None if not row[5] and high > low else int(row[5])
    return Bar(start, end, open_, high, low, close, volume, source)
