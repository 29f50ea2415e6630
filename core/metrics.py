"""How an equity curve and a run of trades are measured. What cannot be measured is None."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.money import ZERO, to_cents

SESSIONS_A_YEAR = 252
# Ratios and yearly rates from less than this mislead.
_FEWEST_RETURNS = 20


@dataclass(frozen=True)
class CurveMetrics:
    total_return: float
    # The deepest fall from a peak, as a positive fraction.
    max_drawdown: float
    cagr: float | None
    sharpe: float | None
    sortino: float | None


@dataclass(frozen=True)
class TradeMetrics:
    count: int
    win_rate: Decimal | None
    # Gains over losses; None with no loss.
    profit_factor: Decimal | None
    # The mean result of a trade, in dollars.
    expectancy: Decimal | None


def drawdowns(values: ArrayLike) -> NDArray[np.float64]:
    """Each value's distance from the peak so far: zero or negative."""
    curve = np.asarray(values, dtype=np.float64)
    return curve / np.maximum.accumulate(curve) - 1


def curve_metrics(values: ArrayLike, periods_a_year: int = SESSIONS_A_YEAR, riskless: ArrayLike = 0.0) -> CurveMetrics:
    """`values` start with the opening one. `riskless` is each period's return on cash, or one figure for all."""
    curve = np.asarray(values, dtype=np.float64)
    growth, deepest = float(curve[-1] / curve[0]), abs(float(drawdowns(curve).min()))
    excess = curve[1:] / curve[:-1] - 1 - np.asarray(riskless, dtype=np.float64)
    if len(excess) < _FEWEST_RETURNS or growth <= 0:
        return CurveMetrics(growth - 1, deepest, None, None, None)

    def ratio(risk: float) -> float | None:
        # Interest is paid in cents, which leaves a curve of cash alone with a trace of risk.
        return float(excess.mean() / risk * periods_a_year**0.5) if risk > 1e-6 else None

    cagr = growth ** (periods_a_year / len(excess)) - 1 if len(excess) >= periods_a_year else None
    downside = np.sqrt(np.mean(np.minimum(excess, 0) ** 2))
    return CurveMetrics(growth - 1, deepest, cagr, ratio(excess.std(ddof=1)), ratio(downside))


def trade_metrics(results: Sequence[Decimal]) -> TradeMetrics:
    if not results:
        return TradeMetrics(0, None, None, None)
    wins, lost = [each for each in results if each > 0], -sum((each for each in results if each < 0), ZERO)
    won, count = sum(wins, ZERO), len(results)
    return TradeMetrics(count, Decimal(len(wins)) / count, won / lost if lost else None, to_cents((won - lost) / count))
