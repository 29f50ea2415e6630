"""Technical indicators, from TA-Lib. NaN marks where there are too few bars for one."""

from collections.abc import Sequence

import numpy as np
import talib
from numpy.typing import NDArray

from core.market import Bar

Series = NDArray[np.float64]


def column(bars: Sequence[Bar], name: str) -> Series:
    values = (getattr(bar, name) for bar in bars)
    return np.array([np.nan if value is None else float(value) for value in values], dtype=np.float64)


def average(values: Series, period: int) -> Series:
    return talib.SMA(values, timeperiod=period)


def exponential_average(values: Series, period: int) -> Series:
    return talib.EMA(values, timeperiod=period)


def rsi(closes: Series, period: int = 14) -> Series:
    return talib.RSI(closes, timeperiod=period)


def readings(bars: Sequence[Bar]) -> dict[str, float | None]:
    """The latest value of each indicator; None where the bars are too few."""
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
