"""The regime: its state, its inputs and its weights."""

from bot.cards import Button, Card, Fields, Table, Text
from bot.charts.pictures import Gauges
from core.daily import Dated, days_of
from core.dates import date_text
from core.language import capitalised, tr, tr_context
from core.market import Series
from core.regime import BEAR_SPREAD, BEAR_VIX, BULL_SPREAD, BULL_VIX, PANIC_VIX, Regime
from core.sources import source_text
from trading.scanner.outlook import Outlook

_SPREAD = Series.HIGH_YIELD_SPREAD
_LEVELS = {Series.VIX: (BULL_VIX, BEAR_VIX, PANIC_VIX), _SPREAD: (BULL_SPREAD, BEAR_SPREAD)}


def regime_card(outlook: Outlook) -> Card:
    regime, latest = outlook.regime, {series: each[-1] for series, each in outlook.series.items()}
    values = {series: f"{each.value:.2f}{'%' * (series is _SPREAD)}" for series, each in latest.items()}
    inputs = [
        (_name(series), tr("{value} on {day}", value=values[series], day=date_text(each.day)))
        for series, each in latest.items()
    ]
    weights = {} if regime is Regime.UNKNOWN else regime.weights
    return Card(
        "regime",
        tr("Regime: {regime}", regime=regime.label.lower()),
        [
            Text(regime.why(_SPREAD in latest)),
            Fields(inputs),
            Text(missing_text(outlook)),
            Table(
                [
                    [tr("Strategy"), tr_context("of a strategy", "Weight")],
                    *([k.label, f"{v:.0%}"] for k, v in weights.items()),
                ]
                if weights
                else []
            ),
            Text(_sources(outlook), "quiet"),
        ],
        [[Button(tr("Scan"), "/scan")] if weights else []],
        {
            "regime": regime,
            "vix": latest[Series.VIX].value if Series.VIX in latest else None,
            "high_yield_spread": latest[_SPREAD].value if _SPREAD in latest else None,
            "weights": {str(strategy): weight for strategy, weight in weights.items()},
        },
    )


def missing_text(outlook: Outlook) -> str:
    if why := outlook.missing.get(Series.VIX):
        return tr("Without VIX the scanner admits nothing. {why}", why=why)
    why = outlook.missing.get(_SPREAD)
    return tr("There is no high-yield spread, so VIX alone decides. {why}", why=why) if why else ""


def regime_chart(outlook: Outlook) -> Gauges:
    days = sorted({each.day for found in outlook.series.values() for each in found})
    names = {series: _name(series) + ", %" * (series is _SPREAD) for series in outlook.series}
    lines = {names[series]: Dated.of(found).on(days_of(days)).tolist() for series, found in outlook.series.items()}
    levels = {name: list(map(float, _LEVELS[series])) for series, name in names.items()}
    title, subtitle = (
        tr("Regime: {regime}", regime=outlook.regime.label.lower()),
        tr("The last year · dashes mark where a regime changes"),
    )
    return Gauges(title, subtitle, _sources(outlook), days, dict(lines), dict(levels))


def _name(series: Series) -> str:
    return tr("High-yield spread") if series is _SPREAD else "VIX"


def _sources(outlook: Outlook) -> str:
    named = source_text("; ".join(dict.fromkeys(each[-1].source for each in outlook.series.values())))
    return capitalised(named)
