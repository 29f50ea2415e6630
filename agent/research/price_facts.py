"""Facts and rule-of-thumb readings from daily bars."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import groupby
from zoneinfo import ZoneInfo

import numpy as np

from core.facts import Section
from core.instruments import Instrument
from core.language import listed, tr, tr_later
from core.market import Bar
from core.money import compact, level, percent, priced, signed_percent
from market import indicators

# A section, a label and a text.
Line = tuple[Section, str, str]

_SPANS = {"1-week": 7, "1-month": 30, "3-month": 91, "6-month": 182, "1-year": 365}
_YEAR = timedelta(weeks=52)
_OVERBOUGHT, _OVERSOLD = 70, 30
_MONTHS_SHOWN = 12
_TRENDS = (tr_later("Trend: down ({where})"), tr_later("Trend: mixed ({where})"), tr_later("Trend: up ({where})"))
_RSI_STATES = (tr_later("RSI {rsi}: oversold"), tr_later("RSI {rsi}: neutral"), tr_later("RSI {rsi}: overbought"))


def returns(bars: Sequence[Bar], price: Decimal, at: datetime) -> dict[str, Decimal]:
    """From the last close on or before that many calendar days ago, where the bars go back so far."""
    starts = {name: at - timedelta(days=days) + timedelta(hours=8) for name, days in _SPANS.items()}
    starts["Year-to-date"] = at.replace(month=1, day=1, hour=6)
    bases = {name: next((bar for bar in reversed(bars) if bar.end <= start), None) for name, start in starts.items()}
    return {name: price / bar.close - 1 for name, bar in bases.items() if bar}


def price_lines(instrument: Instrument, bars: Sequence[Bar], price: Decimal, at: datetime) -> Iterator[Line]:
    """`bars` are finished ones, and `price` is the latest, from `at`."""

    def money(amount: Decimal) -> str:
        return priced(amount, instrument.currency)

    def against(amount: Decimal) -> str:
        return f"{money(amount)} (price is {signed_percent(price / amount - 1)} from it)"

    for name, change in returns(bars, price, at).items():
        yield Section.PRICE, f"{name} return", signed_percent(change)
    if bars[0].start <= at - _YEAR:
        year = [bar for bar in bars if bar.start >= at - _YEAR]
        yield Section.RISK, "52-week high", against(max(price, *(bar.high for bar in year)))
        yield Section.RISK, "52-week low", against(min(price, *(bar.low for bar in year)))

    latest = _indicators(bars)
    for days in (20, 50, 200):
        if average := latest.get(f"sma{days}"):
            yield Section.TREND, f"{days}-day average", against(average)
    if "rsi14" in latest:
        yield Section.TREND, "RSI(14)", f"{latest['rsi14']:.1f}"
    for name, label in (("macd", "MACD"), ("macd_signal", "MACD signal")):
        if name in latest:
            yield Section.TREND, label, f"{'-' if latest[name] < 0 else '+'}{level(abs(latest[name]))}"
    for name, label in (("bollinger_upper", "Upper Bollinger band"), ("bollinger_lower", "Lower Bollinger band")):
        if latest.get(name, 0) > 0:
            yield Section.TREND, label, money(latest[name])
    if "atr14" in latest:
        yield Section.RISK, "ATR(14)", f"{money(latest['atr14'])} ({percent(latest['atr14'] / price)} of price)"
    is_coin = instrument.is_crypto
    if len(bars) > 20:
        moves = np.diff(np.log(indicators.column(bars[-21:], "close")))
        yearly = Decimal(float(moves.std(ddof=1) * np.sqrt(365 if is_coin else 252)))
        yield Section.RISK, "Volatility, annualised", percent(yearly)
    # Vendors count a coin's volume in different units.
    if (usual := latest.get("average_volume20")) and bars[-1].volume and not is_coin:
        volume = Decimal(bars[-1].volume)
        yield Section.TREND, "Volume", f"{compact(volume, '')} shares ({volume / usual:.2f}x usual)"
        yield Section.TREND, "Average volume", f"{compact(usual, '')} shares"


def month_lines(instrument: Instrument, bars: Sequence[Bar]) -> Iterator[Line]:
    """So that a story about an earlier bounce can be checked. The first month may be only partly there."""
    zone = ZoneInfo(instrument.timezone)
    months = [(name, list(days)) for name, days in groupby(bars, lambda bar: f"{bar.start.astimezone(zone):%b %Y}")]
    for name, days in months[1:][-_MONTHS_SHOWN:]:
        low, high = min(bar.low for bar in days), max(bar.high for bar in days)
        yield Section.HISTORY, name, f"{level(low)} to {level(high)}"


def readings(bars: Sequence[Bar], price: Decimal) -> Iterator[str]:
    latest = _indicators(bars)
    sides = {days: price > latest[f"sma{days}"] for days in (20, 50, 200) if f"sma{days}" in latest}
    if sides:
        where = listed(
            tr("above the {days}-day", days=days) if above else tr("below the {days}-day", days=days)
            for days, above in sides.items()
        )
        yield tr(_TRENDS[all(sides.values()) + any(sides.values())], where=where)
    if (rsi := latest.get("rsi14")) is not None:
        yield tr(_RSI_STATES[(rsi > _OVERSOLD) + (rsi >= _OVERBOUGHT)], rsi=round(rsi))
    if "macd" in latest and "macd_signal" in latest:
        yield tr("MACD: above its signal") if latest["macd"] > latest["macd_signal"] else tr("MACD: below its signal")


def _indicators(bars: Sequence[Bar]) -> dict[str, Decimal]:
    return {name: Decimal(str(value)) for name, value in indicators.readings(bars).items() if value is not None}
