"""The regime: its state, its inputs and its weights."""

from bot.cards import Button, Card, Fields, Table, Text
from bot.charts.pictures import Gauges
from core.daily import Dated, days_of
from core.market import Series
from core.regime import BEAR_SPREAD, BEAR_VIX, BULL_SPREAD, BULL_VIX, PANIC_VIX, Regime
from trading.scanner.outlook import Outlook

_SPREAD = Series.HIGH_YIELD_SPREAD
_NAMES = {Series.VIX: "VIX", _SPREAD: "High-yield spread"}
_LEVELS = {Series.VIX: (BULL_VIX, BEAR_VIX, PANIC_VIX), _SPREAD: (BULL_SPREAD, BEAR_SPREAD)}


def regime_card(outlook: Outlook) -> Card:
    regime, latest = outlook.regime, {series: each[-1] for series, each in outlook.series.items()}
    inputs = [
        (_NAMES[series], f"{each.value:.2f}{'%' * (series is _SPREAD)} on {each.day.day} {each.day:%b}")
        for series, each in latest.items()
    ]
    weights = {} if regime is Regime.UNKNOWN else regime.weights
    return Card(
        "regime",
        f"Regime: {regime.label.lower()}",
        [
            Text(f"{regime.why(_SPREAD in latest)}."),
            Fields(inputs),
            Text(missing_text(outlook)),
            Table([["Strategy", "Weight"], *([k.label, f"{v:.0%}"] for k, v in weights.items())] if weights else []),
            Text(_sources(outlook), "quiet"),
        ],
        [[Button("Scan", "/scan")] if weights else []],
        {
            "regime": regime,
            "vix": latest[Series.VIX].value if Series.VIX in latest else None,
            "high_yield_spread": latest[_SPREAD].value if _SPREAD in latest else None,
            "weights": {str(strategy): weight for strategy, weight in weights.items()},
        },
    )


def missing_text(outlook: Outlook) -> str:
    if why := outlook.missing.get(Series.VIX):
        return f"Without VIX the scanner admits nothing. {why}"
    why = outlook.missing.get(_SPREAD)
    return f"There is no high-yield spread, so VIX alone decides. {why}" if why else ""


def regime_chart(outlook: Outlook) -> Gauges:
    days = sorted({each.day for found in outlook.series.values() for each in found})
    names = {series: _NAMES[series] + ", %" * (series is _SPREAD) for series in outlook.series}
    lines = {names[series]: Dated.of(found).on(days_of(days)).tolist() for series, found in outlook.series.items()}
    levels = {name: list(map(float, _LEVELS[series])) for series, name in names.items()}
    title, subtitle = f"Regime: {outlook.regime.label.lower()}", "The last year · dashes mark where a regime changes"
    return Gauges(title, subtitle, _sources(outlook), days, dict(lines), dict(levels))


def _sources(outlook: Outlook) -> str:
    named = "; ".join(dict.fromkeys(each[-1].source for each in outlook.series.values()))
    return named[:1].upper() + named[1:]
