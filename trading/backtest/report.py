"""What a test came to, and how far to trust it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import numpy as np

from core.daily import Daily, Days, Floats
from core.instruments import AssetKind, Instrument
from core.language import listed, tr, tr_later, tr_plural
from core.market import Series
from core.metrics import SESSIONS_A_YEAR, CurveMetrics, TradeMetrics, curve_metrics, trade_metrics
from core.money import ZERO
from market.directory import SPY
from trading.backtest.account import Trade
from trading.backtest.history import History
from trading.backtest.setup import Method, Setup
from trading.backtest.signals import backdrop_of
from trading.backtest.traders import NO_EARNINGS_DATA
from trading.backtest.walk import Walked, walk

FEW_TRADES = 30
# A larger change in a day is more often a split that the prices were not adjusted for.
_JUMP = 0.45
_MOST_NAMED = 12
_NOT_SIMULATED = (tr_later("ladder"), tr_later("sweep"), tr_later("margin"))
# A weekend with a holiday or a storm is shorter.
_LONGEST_CLOSURE = np.timedelta64(7, "D")


@dataclass(frozen=True)
class Part:
    name: str
    trades: int
    result: Decimal
    is_modelled: bool


@dataclass(frozen=True)
class Report:
    setup: Setup
    source: str
    symbols: Sequence[str]
    walked: Walked
    curve: CurveMetrics
    trades: TradeMetrics
    # SPY's closes on the same days, and its figures. None unless it has them all.
    spy: Floats | None
    benchmark: CurveMetrics | None
    by_kind: Sequence[Part]
    by_ending: Sequence[Part]
    bars: int
    # What is wrong with the data, each as a sentence.
    faults: Sequence[str]
    caveats: Sequence[str]

    @property
    def period(self) -> tuple[date, date]:
        return self.walked.days[0].item(), self.walked.days[-1].item()


def run(setup: Setup, history: History) -> Report:
    walked = walk(setup, history)
    days, riskless = walked.days, np.nan_to_num(walked.cash_returns[1:])
    tested = {each: daily.between(days[0].item(), days[-1].item()) for each, daily in history.daily.items()}
    a_year = 365 if any(each.kind is AssetKind.COIN and len(daily) for each, daily in tested.items()) else None
    spy = history.spy.on(days)
    has_spy = not np.isnan(spy).any()
    faults = [*_unread(history), *_shortfalls(setup, days), *_faults(tested, history, days)]
    return Report(
        setup,
        history.source,
        [each.symbol for each, daily in tested.items() if len(daily)],
        walked,
        curve_metrics(walked.equity, a_year or SESSIONS_A_YEAR, riskless),
        trade_metrics([each.result for each in walked.trades]),
        spy if has_spy else None,
        curve_metrics(spy, a_year or SESSIONS_A_YEAR, riskless) if has_spy else None,
        _parts(walked.trades, lambda trade: trade.instrument.kind),
        _parts(walked.trades, lambda trade: trade.ending),
        sum(map(len, tested.values())),
        faults + [tr("SPY's prices do not cover the period.")] * (not has_spy),
        list(_caveats(setup, history, walked)),
    )


def _parts(trades: Sequence[Trade], name_of: Callable[[Trade], str]) -> list[Part]:
    """Those at recorded prices first."""
    results: dict[tuple[bool, str], list[Decimal]] = {}
    for trade in trades:
        results.setdefault((trade.is_modelled, str(name_of(trade))), []).append(trade.result)
    return [Part(name, len(each), sum(each, ZERO), modelled) for (modelled, name), each in sorted(results.items())]


def _unread(history: History) -> Iterator[str]:
    for cause in dict.fromkeys(history.unread.values()):
        names = [name for name, why in history.unread.items() if why == cause]
        yield tr("Left out: {names} ({cause}).", names=_some(names), cause=cause.rstrip("."))


def _shortfalls(setup: Setup, days: Days) -> Iterator[str]:
    if setup.first and days[0] - np.datetime64(setup.first) > _LONGEST_CLOSURE:
        yield tr("The period starts on {first}, but its prices only on {days}.", first=setup.first, days=days[0])
    if setup.last and np.datetime64(setup.last) - days[-1] > _LONGEST_CLOSURE:
        yield tr("The period ends on {last}, but its prices stop on {days}.", last=setup.last, days=days[-1])


def _faults(tested: dict[Instrument, Daily], history: History, days: Days) -> Iterator[str]:
    sessions: dict[str | None, Days] = {
        name: np.unique(np.concatenate([daily.days for each, daily in tested.items() if each.calendar == name]))
        for name in {each.calendar for each in tested}
    }
    # SPY shows up the days that all the tested stocks lack.
    of_spy = history.spy.days[(history.spy.days >= days[0]) & (history.spy.days <= days[-1])]
    sessions[SPY.calendar] = np.union1d(sessions.get(SPY.calendar, of_spy), of_spy)
    for instrument, daily in tested.items():
        symbol, usual = instrument.symbol, sessions[instrument.calendar]
        if not len(daily):
            yield tr("{symbol} has no prices in the period.", symbol=symbol)
            continue
        if daily.days[0] > usual[0] and history.daily[instrument].days[0] == daily.days[0]:
            yield tr("{symbol} starts late, on {days}.", symbol=symbol, days=daily.days[0])
        if daily.days[-1] < usual[-1]:
            yield tr("{symbol} ends early, on {days}; a position keeps that price.", symbol=symbol, days=daily.days[-1])
        if missing := np.count_nonzero((usual >= daily.days[0]) & (usual <= daily.days[-1])) - len(daily):
            yield tr("{symbol} lacks {missing} that the others have.", symbol=symbol, missing=_days(missing))
        elif len(gaps := np.flatnonzero(np.diff(daily.days) > _LONGEST_CLOSURE)):
            yield tr(
                "{symbol} has no prices between {days} and {other_days}.",
                symbol=symbol,
                days=daily.days[gaps[0]],
                other_days=daily.days[gaps[0] + 1],
            )
        if still := np.count_nonzero(~(daily.volume > 0)):
            yield tr("{symbol} has no volume on {still}.", symbol=symbol, still=_days(still))
        changes = daily.close[1:] / daily.close[:-1]
        jumps = np.flatnonzero((changes < 1 - _JUMP) | (changes > 1 / (1 - _JUMP)))
        if len(jumps) and instrument.kind is not AssetKind.COIN:
            change, day = changes[jumps[0]] - 1, daily.days[jumps[0] + 1]
            yield tr(
                "{symbol} moved {change:+.0%} on {day}; check for a split that the prices are not adjusted for.",
                symbol=symbol,
                change=change,
                day=day,
            )


def _caveats(setup: Setup, history: History, walked: Walked) -> Iterator[str]:
    if setup.is_hybrid:
        yield from _of_the_model(history, walked)
    yield tr("Survivorship: symbols that are picked today have already done well, which flatters any test on them.")
    if len(walked.trades) < FEW_TRADES:
        yield tr("Under {few_trades} trades is too few to tell skill from luck.", few_trades=FEW_TRADES)
    days = len(walked.days)
    if setup.needs_consensus:
        climate = backdrop_of(history).climate(walked.days)
        if blind := np.count_nonzero(np.isnan(climate.vix)):
            is_consensus = setup.method is Method.CONSENSUS
            so = tr("nothing was admitted") if is_consensus else tr("auto routing chose no spread")
            yield tr(
                "No VIX on {blind} of {days:,}: the regime was unknown, and {so}.", blind=_days(blind), days=days, so=so
            )
        if alone := np.count_nonzero(np.isnan(climate.spread) & ~np.isnan(climate.vix)):
            yield tr(
                "No high-yield spread on {alone} of {days:,}: VIX alone set the regime.", alone=_days(alone), days=days
            )
        yield tr("There is no history of options, so the exotic strategy went by earnings dates alone.")
    if unchecked := walked.unchecked[NO_EARNINGS_DATA]:
        yield tr(
            "The earnings rule had no dates for {unchecked:,} of the ideas, and they went ahead without it.",
            unchecked=unchecked,
        )
    if unpaid := np.count_nonzero(np.isnan(walked.cash_returns)):
        yield tr(
            "No 3-month Treasury yield on {unpaid} of {days:,}: cash earned nothing then.",
            unpaid=_days(unpaid),
            days=days,
        )
    if not setup.plain:
        stocks = (each.symbol for each in history.daily if each.kind is AssetKind.STOCK)
        if unsorted := [each for each in stocks if each not in history.sectors]:
            yield tr("No sector for {unsorted}: they shared one cap.", unsorted=_some(unsorted))
        if left := [tr(name) for name in _NOT_SIMULATED if getattr(setup.rules, name)]:
            but = f" {tr('Spreads always have the ladder.')}" * (setup.is_hybrid and setup.rules.ladder)
            yield tr("Not simulated: your {rules}.", rules=tr(" and ").join(left)) + but
    yield tr(
        "Fills come from daily bars, with no taxes or limits on volume. A day that touches both exits hits the stop."
    )


def _of_the_model(history: History, walked: Walked) -> Iterator[str]:
    yield (
        tr(
            "Option prices are modelled, and nobody traded at them: Black-Scholes on the past year's "
            "volatility, scaled by VIX, with a modelled bid and offer. There is no skew, no rise before "
            "earnings and no early exercise, and real markets are often wider."
        )
    )
    days = len(walked.days)
    if blind := np.count_nonzero(np.isnan(history.series(Series.VIX).on(walked.days))):
        yield tr("Options were priced without VIX on {blind} of {days:,}.", blind=_days(blind), days=days)


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    named = listed(names[:_MOST_NAMED])
    return tr("{names} and {count:,} more", names=named, count=more) if more > 0 else named


def _days(count: int | np.integer) -> str:
    return tr_plural("{count:,} day", "{count:,} days", int(count))
