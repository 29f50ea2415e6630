"""The five strategies, as pure functions of whole arrays. A day's score reads nothing from a later day.

A strategy's score is the mean of its signs. Each sign is a straight line between the points given for it, from 0
(against buying) through 0.5 (no opinion) to 1. The points are round figures, and were not fitted to any data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from math import floor, nan

import numpy as np
from numpy.typing import ArrayLike

from core.daily import Daily, Dated, Days, Floats, days_of, earlier
from core.limits import ADMITTED_AT, EARNINGS_FORESEEABLE_DAYS, LEAST_WEIGHT
from core.regime import Regime, Strategy, regime_of
from market.indicators import average, correlation, deviation, highest, rsi

_WINDOW = 60
_PLACES = 4


@dataclass(frozen=True)
class Backdrop:
    """What the whole market did. The spread is under the day that it is for, not the one on which it came out."""

    spy: Dated
    vix: Dated
    spread: Dated

    def climate(self, days: Days) -> "Climate":
        vix, spread = self.vix, self.spread.a_day_late()
        vix_changes = Dated(vix.days, vix.values / earlier(vix.values, 5) - 1)
        spread_changes = Dated(spread.days, spread.values - earlier(spread.values, 20))
        return Climate(vix.on(days), vix_changes.on(days), spread.on(days), spread_changes.on(days))


@dataclass(frozen=True)
class Climate:
    """What was known at the close of each day; or one value that stands for every day."""

    vix: Floats
    vix_change: Floats
    spread: Floats
    spread_change: Floats

    @property
    def regimes(self) -> list[Regime]:
        return list(map(regime_of, self.vix.tolist(), self.spread.tolist()))


@dataclass(frozen=True)
class OptionFlow:
    """The last day's volume in one expiry: of puts against calls, and of both against the open interest."""

    put_call: float
    turnover: float


NO_FLOW = OptionFlow(nan, nan)


@dataclass(frozen=True)
class Inputs:
    daily: Daily
    # On each of its days.
    spy: Floats
    climate: Climate
    days_to_earnings: Floats
    # There is no history of it, so a backtest does without.
    flow: OptionFlow = NO_FLOW


@dataclass(frozen=True)
class Sign:
    # In English, as is its figure. `core.fact_wording` has each for showing.
    label: str
    form: str
    values: Floats
    scores: Floats
    # Without a needed sign the strategy abstains. Any other is left out of the mean.
    needed: bool = True


@dataclass(frozen=True)
class Opinion:
    strategy: Strategy
    weight: float
    # None: it abstains.
    score: float | None
    # Each sign's label, figure and score. The last two are None where it could not be had.
    reasons: tuple[tuple[str, str | None, float | None], ...]


@dataclass(frozen=True)
class Assessment:
    regime: Regime
    opinions: tuple[Opinion, ...]
    # None where too few strategies have a score.
    consensus: float | None
    rsi: float | None

    @property
    def is_admitted(self) -> bool:
        return self.consensus is not None and self.consensus >= ADMITTED_AT

    @property
    def span(self) -> tuple[float, float]:
        """The least and the most that the consensus could be, whatever the exotic strategy makes of it."""
        if self.consensus is None:
            return 0, 1
        sway = self.regime.weights[Strategy.EXOTIC] / LEAST_WEIGHT
        return self.consensus * (1 - sway), self.consensus * (1 - sway) + sway


def score_text(score: float | None) -> str:
    """Rounded down, so that one which falls short never reads as the threshold."""
    return "none" if score is None else f"{floor(round(score * 100, 6)) / 100:.2f}"


def _sign(label: str, form: str, values: Floats, points: dict[float, float], needed: bool = True) -> Sign:
    return Sign(label, form, values, np.interp(values, list(points), list(points.values())), needed)


def momentum(inputs: Inputs) -> list[Sign]:
    close, volume = inputs.daily.close, inputs.daily.volume
    fast, slow, usual = average(close, 20), average(close, 50), average(volume, 20)
    heaviness = volume / np.where(usual > 0, usual, np.nan)
    # Heavy trading confirms the day's move, whichever way that was.
    confirmed = 0.5 + np.sign(close - earlier(close, 1)) * np.interp(heaviness, [1, 1.5], [0, 0.5])
    return [
        _sign("Close against its 20-day average", "{:+.1%}", close / fast - 1, {-0.04: 0, 0.04: 1}),
        _sign("20-day against 50-day average", "{:+.1%}", fast / slow - 1, {-0.03: 0, 0.03: 1}),
        _sign("RSI(14)", "{:.0f}", rsi(close), {35: 0, 50: 0.5, 60: 1, 70: 1, 85: 0.5}),
        Sign("Volume against its average", "{:.2f}x", heaviness, confirmed, needed=False),
    ]


def macro(inputs: Inputs) -> list[Sign]:
    now = inputs.climate
    return [
        _sign("VIX", "{:.1f}", now.vix, {12: 1, 28: 0}),
        _sign("VIX over 5 days", "{:+.0%}", now.vix_change, {-0.2: 1, 0.2: 0}, needed=False),
        _sign("High-yield spread", "{:.2f}%", now.spread, {3: 1, 7: 0}, needed=False),
        _sign("Spread over 20 days", "{:+.2f} points", now.spread_change, {-0.5: 1, 0.5: 0}, needed=False),
    ]


def stat_arb(inputs: Inputs) -> list[Sign]:
    own, spy = np.log(inputs.daily.close), np.log(inputs.spy)
    gap = own - spy
    z_score = (gap - average(gap, _WINDOW)) / deviation(gap, _WINDOW)
    tie = correlation(own - earlier(own, 1), spy - earlier(spy, 1), _WINDOW)
    # A gap to SPY is expected to close only as far as the two move together.
    scores = 0.5 + np.interp(z_score, [-2, 2], [0.5, -0.5]) * np.interp(tie, [0.2, 0.6], [0, 1])
    return [
        Sign("Z-score against SPY", "{:+.1f}", z_score, scores),
        Sign("Correlation with SPY", "{:.2f}", tie, scores),
    ]


def contrarian(inputs: Inputs) -> list[Sign]:
    close = inputs.daily.close
    fall = close / highest(inputs.daily.high, _WINDOW) - 1
    return [
        _sign("RSI(14)", "{:.0f}", rsi(close), {30: 1, 50: 0.5, 80: 0}),
        _sign(f"Close against its {_WINDOW}-day high", "{:+.1%}", fall, {-0.2: 1, 0: 0.5}),
        _sign("VIX", "{:.1f}", inputs.climate.vix, {20: 0.5, 35: 1}, needed=False),
    ]


def exotic(inputs: Inputs) -> list[Sign]:
    # Shares tend to firm in the weeks before a report, and the last week risks a gap.
    points: dict[float, float] = {7: 0, 8: 0.75, 30: 0.75, 31: 0.5}
    ratio, turnover = np.array([inputs.flow.put_call]), np.array([inputs.flow.turnover])
    # A company's calls usually trade more than its puts.
    leaning = _sign("Put/call ratio", "{:.2f}", ratio, {0.4: 1, 0.7: 0.5, 1.3: 0}, needed=False)
    # Unusual volume confirms that leaning, whichever way it is.
    confirmed = 0.5 + (leaning.scores - 0.5) * np.interp(turnover, [0.25, 1], [0, 1])
    return [
        _sign("Days to earnings", "{:.0f}", inputs.days_to_earnings, points, needed=False),
        leaning,
        Sign("Option volume against open interest", "{:.2f}x", turnover, confirmed, needed=False),
    ]


_STRATEGIES: dict[Strategy, Callable[[Inputs], list[Sign]]] = dict(
    zip(Strategy, (momentum, macro, stat_arb, contrarian, exotic), strict=True)
)


def days_to_earnings(days: Days, earnings_days: Sequence[date]) -> Floats:
    """Unknown where the next date on record is too far off to be the next report."""
    reports = days_of([*sorted(earnings_days), date.max])
    gaps = (reports[np.searchsorted(reports, days)] - days).astype(np.float64)
    return np.where(gaps <= EARNINGS_FORESEEABLE_DAYS, gaps, np.nan)


def consensus(inputs: Inputs) -> Floats:
    """For every day. NaN where the regime is unknown, or the strategies that have a score weigh too little."""
    scores = [_score(strategy(inputs), len(inputs.daily)) for strategy in _STRATEGIES.values()]
    return _weighed(np.array(scores), inputs.climate.regimes)


def assess(inputs: Inputs) -> Assessment:
    """The last day's consensus, with all that went into it."""
    regime, signs = inputs.climate.regimes[-1], {name: each(inputs) for name, each in _STRATEGIES.items()}
    scores = np.array([_score(each, 1) for each in signs.values()])
    opinions = tuple(
        Opinion(strategy, regime.weights[strategy], _known(score), tuple(map(_reason, signs[strategy])))
        for strategy, score in zip(signs, scores, strict=True)
    )
    return Assessment(regime, opinions, _known(_weighed(scores, [regime])), _known(rsi(inputs.daily.close)))


def _score(signs: Sequence[Sign], days: int) -> Floats:
    """For the last so many days."""
    scores = np.empty((len(signs), days))
    for row, sign in zip(scores, signs, strict=True):
        row[:] = sign.scores[-days:]
    known = ~np.isnan(scores)
    speaks = known[[each.needed for each in signs]].all(axis=0) & known.any(axis=0)
    return _mean(scores, known, speaks)


def _weighed(scores: Floats, regimes: Sequence[Regime]) -> Floats:
    rows = {regime: list(regime.weights.values()) for regime in set(regimes)}
    weights = np.array([rows[each] for each in regimes]).T * ~np.isnan(scores)
    return _mean(scores, weights, weights.sum(axis=0).round(_PLACES) >= LEAST_WEIGHT)


def _mean(scores: Floats, weights: ArrayLike, counts: ArrayLike) -> Floats:
    """Rounded, so that the noise of floats cannot put one history over the line and a longer one under it."""
    means: Floats = np.nansum(scores * np.asarray(weights), axis=0) / np.where(counts, np.sum(weights, axis=0), np.nan)
    return means.round(_PLACES)


def _reason(sign: Sign) -> tuple[str, str | None, float | None]:
    value = _known(sign.values)
    return sign.label, None if value is None else sign.form.format(value), _known(sign.scores)


def _known(values: Floats) -> float | None:
    return None if np.isnan(values[-1]) else float(values[-1])
