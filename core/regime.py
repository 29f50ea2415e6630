"""The market's regime, and the weight that it gives each strategy."""

from enum import StrEnum
from math import isnan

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
        return "StatArb" if self is Strategy.STAT_ARB else self.capitalize()


class Regime(StrEnum):
    PANIC = "panic_crisis"
    BEAR = "high_vol_bear"
    BULL = "bull_trend"
    NEUTRAL = "neutral_range"
    UNKNOWN = "unknown"

    @property
    def label(self) -> str:
        return _TABLE[self][0]

    def why(self, has_spread: bool) -> str:
        _, of_vix, of_spread, _ = _TABLE[self]
        return of_vix + of_spread * has_spread

    @property
    def weights(self) -> dict[Strategy, float]:
        return dict(zip(Strategy, _TABLE[self][3], strict=True))


_TABLE = {
    Regime.PANIC: ("Panic crisis", f"VIX is over {PANIC_VIX}", "", (0.05, 0.25, 0.20, 0.45, 0.05)),
    Regime.BEAR: (
        "High-volatility bear",
        f"VIX is over {BEAR_VIX}",
        f", or the spread is over {BEAR_SPREAD}%",
        (0.10, 0.40, 0.20, 0.25, 0.05),
    ),
    Regime.BULL: (
        "Bull trend",
        f"VIX is under {BULL_VIX}",
        f" and the spread is under {BULL_SPREAD}%",
        (0.45, 0.20, 0.15, 0.10, 0.10),
    ),
    Regime.NEUTRAL: (
        "Neutral range",
        f"Neither stressed nor calm. A bull trend needs VIX under {BULL_VIX}",
        f" and the spread under {BULL_SPREAD}%",
        (0.25, 0.25, 0.20, 0.20, 0.10),
    ),
    Regime.UNKNOWN: ("Unknown", "There is no recent VIX", "", (0, 0, 0, 0, 0)),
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
