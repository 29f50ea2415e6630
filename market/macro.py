"""What every source of macro series shares: their names, and when a day's value can be known."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta

from core.clock import market_day
from core.errors import NoData
from core.instruments import US_CALENDAR, AssetKind, Instrument
from core.language import tr
from core.market import Bar, Observation, Series
from market import calendar
from market.bars import local_day

VIX = Instrument("^VIX", "Cboe Volatility Index", AssetKind.REFERENCE, timezone="America/Chicago")
FRED_IDS = {
    Series.VIX: "VIXCLS",
    Series.HIGH_YIELD_SPREAD: "BAMLH0A0HYM2",
    Series.TEN_YEAR_YIELD: "DGS10",
    Series.THREE_MONTH_YIELD: "DGS3MO",
}


def file_of(series: Series) -> tuple[str, str]:
    """Its name in a recorded folder, and the column that holds it."""
    return ("VIX.csv", "close") if series is Series.VIX else (f"{FRED_IDS[series]}.csv", "value")


def known_at(series: Series, day: date) -> datetime:
    """VIX is known at its day's close. FRED publishes in the course of the next session, so its close is safe."""
    if series is Series.VIX:
        return calendar.session_on(VIX, day).closes
    return calendar.sessions_between(US_CALENDAR, day + timedelta(days=1), day + timedelta(days=30))[0].closes


def first_day(now: datetime, days: int) -> date:
    return market_day(now) - timedelta(days=days)


def vix_closes(bars: Iterable[Bar], source: str) -> list[Observation]:
    return [Observation(local_day(VIX, bar.start), bar.close, source) for bar in bars]


def recent(series: Series, found: Iterable[Observation], now: datetime, days: int, who: str) -> Sequence[Observation]:
    """Those of the last `days` days, oldest first. Raises `NoData` if that is none."""
    first, today = first_day(now, days), first_day(now, 0)
    by_day = {each.day: each for each in found if first <= each.day <= today}
    if not by_day:
        raise NoData(tr("{source} has no {series} for that period.", source=who, series=series.label))
    return [by_day[day] for day in sorted(by_day)]
