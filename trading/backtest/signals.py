"""When each method wants to buy: a strength for each day, which is NaN where it does not."""

import numpy as np

from core.daily import Daily, Floats, earlier
from core.limits import ADMITTED_AT
from core.market import Series
from market.indicators import average
from trading import strategies
from trading.backtest.history import History
from trading.backtest.setup import Method

FAST, SLOW = 20, 50


def signals(method: Method, symbol: str, daily: Daily, history: History) -> Floats:
    if method is Method.SMA_CROSS:
        lead = (average(daily.close, FAST) / average(daily.close, SLOW) - 1).round(12)
        return np.where((lead > 0) & (earlier(lead, 1) <= 0), 1, np.nan)
    consensus = consensus_of(symbol, daily, history)
    return np.where(consensus >= ADMITTED_AT, consensus, np.nan)


def consensus_of(symbol: str, daily: Daily, history: History) -> Floats:
    inputs = strategies.Inputs(
        daily,
        history.spy.on(daily.days),
        backdrop_of(history).climate(daily.days),
        strategies.days_to_earnings(daily.days, history.earnings_days.get(symbol, ())),
    )
    return strategies.consensus(inputs)


def backdrop_of(history: History) -> strategies.Backdrop:
    return strategies.Backdrop(history.spy, history.series(Series.VIX), history.series(Series.HIGH_YIELD_SPREAD))
