"""The market's regime, and the weight that it gives each strategy."""

from enum import StrEnum
from math import isnan

from core.language import tr, tr_later

PANIC_VIX, BEAR_VIX, BULL_VIX = 30, 20, 18
# In percent.
BEAR_SPREAD, BULL_SPREAD = 10, 4


class Strategy(StrEnum):
    MOMENTUM = "momentum"
    MACRO = "macro"
    STAT_ARB = "statarb"
    CONTRARIAN = "contrarian"
    EXOTIC = "exotic"

    @property
    def label(self) -> str:
        return tr(_STRATEGY_NAMES[self])


_STRATEGY_NAMES = {
    Strategy.MOMENTUM: tr_later("Momentum"),
    Strategy.MACRO: tr_later("Macro"),
    Strategy.STAT_ARB: tr_later("StatArb"),
    Strategy.CONTRARIAN: tr_later("Contrarian"),
    Strategy.EXOTIC: tr_later("Exotic"),
}


class Regime(StrEnum):
    PANIC = "panic_crisis"
    BEAR = "high_vol_bear"
    BULL = "bull_trend"
    NEUTRAL = "neutral_range"
    UNKNOWN = "unknown"

    @property
    def label(self) -> str:
        return tr(_TABLE[self][0])

    def why(self, has_spread: bool) -> str:
        if self is Regime.UNKNOWN:
            return tr("There is no recent VIX.")
        if self is Regime.PANIC or (self is Regime.BEAR and not has_spread):
            return tr("VIX is over {vix}.", vix=PANIC_VIX if self is Regime.PANIC else BEAR_VIX)
        if self is Regime.BEAR:
            return tr("VIX is over {vix}, or the spread is over {spread}%.", vix=BEAR_VIX, spread=BEAR_SPREAD)
        return tr(_NOT_STRESSED[self][has_spread], vix=BULL_VIX, spread=BULL_SPREAD)

    @property
    def weights(self) -> dict[Strategy, float]:
        return dict(zip(Strategy, _TABLE[self][1], strict=True))


_TABLE = {
    Regime.PANIC: (tr_later("Panic crisis"), (0.05, 0.25, 0.20, 0.45, 0.05)),
    Regime.BEAR: (tr_later("High-volatility bear"), (0.10, 0.40, 0.20, 0.25, 0.05)),
    Regime.BULL: (tr_later("Bull trend"), (0.45, 0.20, 0.15, 0.10, 0.10)),
    Regime.NEUTRAL: (tr_later("Neutral range"), (0.25, 0.25, 0.20, 0.20, 0.10)),
    Regime.UNKNOWN: (tr_later("Unknown"), (0, 0, 0, 0, 0)),
}
# Without the spread, and with it.
_NOT_STRESSED = {
    Regime.BULL: (
        tr_later("VIX is under {vix}."),
        tr_later("VIX is under {vix} and the spread is under {spread}%."),
    ),
    Regime.NEUTRAL: (
        tr_later("Neither stressed nor calm. A bull trend needs VIX under {vix}."),
        tr_later("Neither stressed nor calm. A bull trend needs VIX under {vix} and the spread under {spread}%."),
    ),
}


def regime_of(vix: float, spread: float) -> Regime:
    """NaN is unknown. Without the high-yield spread, VIX alone decides."""
    if isnan(vix):
        return Regime.UNKNOWN
    if vix > PANIC_VIX:
        return Regime.PANIC
    if vix > BEAR_VIX or spread > BEAR_SPREAD:
        return Regime.BEAR
    return Regime.BULL if vix < BULL_VIX and (isnan(spread) or spread < BULL_SPREAD) else Regime.NEUTRAL
