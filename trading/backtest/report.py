"""What a test came to, and how far to trust it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import numpy as np

from core.daily import Daily, Days, Floats
from core.instruments import AssetKind, Instrument
from core.market import Series
from core.metrics import SESSIONS_A_YEAR, CurveMetrics, TradeMetrics, curve_metrics, trade_metrics
from core.money import ZERO
from market.directory import BENCHMARK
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
        faults + ["SPY's prices do not cover the period."] * (not has_spy),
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
        yield f"Left out: {_some(names)} ({cause.rstrip('.')})."


def _shortfalls(setup: Setup, days: Days) -> Iterator[str]:
    if setup.first and days[0] - np.datetime64(setup.first) > _LONGEST_CLOSURE:
        yield f"The period starts on {setup.first}, but its prices only on {days[0]}."
    if setup.last and np.datetime64(setup.last) - days[-1] > _LONGEST_CLOSURE:
        yield f"The period ends on {setup.last}, but its prices stop on {days[-1]}."


def _faults(tested: dict[Instrument, Daily], history: History, days: Days) -> Iterator[str]:
    sessions: dict[str | None, Days] = {
        name: np.unique(np.concatenate([daily.days for each, daily in tested.items() if each.calendar == name]))
        for name in {each.calendar for each in tested}
    }
    # SPY shows up the days that all the tested stocks lack.
    of_spy = history.spy.days[(history.spy.days >= days[0]) & (history.spy.days <= days[-1])]
    sessions[BENCHMARK.calendar] = np.union1d(sessions.get(BENCHMARK.calendar, of_spy), of_spy)
    for instrument, daily in tested.items():
        symbol, usual = instrument.symbol, sessions[instrument.calendar]
        if not len(daily):
            yield f"{symbol} has no prices in the period."
            continue
        if daily.days[0] > usual[0] and history.daily[instrument].days[0] == daily.days[0]:
            yield f"{symbol} starts late, on {daily.days[0]}."
        if daily.days[-1] < usual[-1]:
            yield f"{symbol} ends early, on {daily.days[-1]}; a position keeps that price."
        if missing := np.count_nonzero((usual >= daily.days[0]) & (usual <= daily.days[-1])) - len(daily):
            yield f"{symbol} lacks {_days(missing)} that the others have."
        elif len(gaps := np.flatnonzero(np.diff(daily.days) > _LONGEST_CLOSURE)):
            yield f"{symbol} has no prices between {daily.days[gaps[0]]} and {daily.days[gaps[0] + 1]}."
        if still := np.count_nonzero(~(daily.volume > 0)):
            yield f"{symbol} has no volume on {_days(still)}."
        changes = daily.close[1:] / daily.close[:-1]
        jumps = np.flatnonzero((changes < 1 - _JUMP) | (changes > 1 / (1 - _JUMP)))
        if len(jumps) and instrument.kind is not AssetKind.COIN:
            change, day = changes[jumps[0]] - 1, daily.days[jumps[0] + 1]
            yield f"{symbol} moved {change:+.0%} on {day}; check for a split that the prices are not adjusted for."


def _caveats(setup: Setup, history: History, walked: Walked) -> Iterator[str]:
    if setup.is_hybrid:
        yield from _of_the_model(history, walked)
    yield "Survivorship: symbols that are picked today have already done well, which flatters any test on them."
    if len(walked.trades) < FEW_TRADES:
        yield f"Under {FEW_TRADES} trades is too few to tell skill from luck."
    days = len(walked.days)
    if setup.needs_consensus:
        climate = backdrop_of(history).climate(walked.days)
        if blind := np.count_nonzero(np.isnan(climate.vix)):
            so = "nothing was admitted" if setup.method is Method.CONSENSUS else "auto routing chose no spread"
            yield f"No VIX on {_days(blind)} of {days:,}: the regime was unknown, and {so}."
        if alone := np.count_nonzero(np.isnan(climate.spread) & ~np.isnan(climate.vix)):
            yield f"No {Series.HIGH_YIELD_SPREAD.label} on {_days(alone)} of {days:,}: VIX alone set the regime."
        yield "There is no history of options, so the exotic strategy went by earnings dates alone."
    if unchecked := walked.unchecked[NO_EARNINGS_DATA]:
        yield f"The earnings rule had no dates for {unchecked:,} of the ideas, and they went ahead without it."
    if unpaid := np.count_nonzero(np.isnan(walked.cash_returns)):
        yield f"No {Series.THREE_MONTH_YIELD.label} on {_days(unpaid)} of {days:,}: cash earned nothing then."
    if not setup.plain:
        stocks = (each.symbol for each in history.daily if each.kind is AssetKind.STOCK)
        if unsorted := [each for each in stocks if each not in history.sectors]:
            yield f"No sector for {_some(unsorted)}: they shared one cap."
        if left := [name for name in ("ladder", "sweep", "margin") if getattr(setup.rules, name)]:
            but = " Spreads always have the ladder." * (setup.is_hybrid and setup.rules.ladder)
            yield f"Not simulated: your {' and '.join(left)}.{but}"
    yield "Fills come from daily bars, with no taxes or limits on volume. A day that touches both exits hits the stop."


def _of_the_model(history: History, walked: Walked) -> Iterator[str]:
    yield (
        "Option prices are modelled, and nobody traded at them: Black-Scholes on the past year's volatility, scaled by "
        "VIX, with a modelled bid and offer. There is no skew, no rise before earnings and no early exercise, and "
        "real markets are often wider."
    )
    if blind := np.count_nonzero(np.isnan(history.series(Series.VIX).on(walked.days))):
        yield f"Options were priced without VIX on {_days(blind)} of {len(walked.days):,}."


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def _days(count: int | np.integer) -> str:
    return f"{count:,} day{'s' * int(count != 1)}"
