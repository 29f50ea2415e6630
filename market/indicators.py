"""Technical indicators. NaN marks where there are too few bars for one.

TA-Lib loads pandas, which takes most of a second, so it is imported only where it is needed.
"""

from collections.abc import Sequence

import numpy as np

from core.daily import Floats
from core.market import Bar


def column(bars: Sequence[Bar], name: str) -> Floats:
    values = (getattr(bar, name) for bar in bars)
    return np.array([np.nan if value is None else float(value) for value in values], dtype=np.float64)


def average(values: Floats, period: int) -> Floats:
    """Unlike a running sum, it recovers after an unknown value and does not depend on where the values start."""
    means = np.full(len(values), np.nan)
    if len(values) >= period:
        means[period - 1 :] = np.convolve(values, np.ones(period), "valid") / period
    return means


def exponential_average(values: Floats, period: int) -> Floats:
    import talib

    return talib.EMA(values, timeperiod=period)


def rsi(closes: Floats, period: int = 14) -> Floats:
    import talib

    return talib.RSI(closes, timeperiod=period)


def highest(values: Floats, period: int) -> Floats:
    import talib

    return talib.MAX(values, timeperiod=period)


def correlation(one: Floats, other: Floats, period: int) -> Floats:
    return covariance(one, other, period) / (deviation(one, period) * deviation(other, period))


def deviation(values: Floats, period: int) -> Floats:
    """Unknown where the values stand still, so that nothing is divided by rounding noise."""
    variance = covariance(values, values, period)
    return np.sqrt(np.where(variance > 1e-12, variance, np.nan))


def covariance(one: Floats, other: Floats, period: int) -> Floats:
    return average(one * other, period) - average(one, period) * average(other, period)


def readings(bars: Sequence[Bar]) -> dict[str, float | None]:
    """The latest value of each indicator; None where the bars are too few."""
    import talib

    high, low, close, volume = (column(bars, name) for name in ("high", "low", "close", "volume"))
    macd, signal, _ = talib.MACD(close)
    upper, _, lower = talib.BBANDS(close, timeperiod=20)
    series = {
        "sma20": average(close, 20),
        "sma50": average(close, 50),
        "sma200": average(close, 200),
        "rsi14": rsi(close),
        "macd": macd,
        "macd_signal": signal,
        "atr14": talib.ATR(high, low, close, timeperiod=14),
        "bollinger_upper": upper,
        "bollinger_lower": lower,
        "average_volume20": average(volume[-20:], 20),
    }
    return {name: None if np.isnan(each[-1]) else float(f"{each[-1]:.6g}") for name, each in series.items()}
