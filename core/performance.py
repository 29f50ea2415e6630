"""A book's equity by day, and what it earned once the money paid in and taken out is set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from itertools import groupby, pairwise

from core.instruments import SWEEP_FUND
from core.language import tr_later
from core.metrics import CurveMetrics, TradeMetrics, curve_metrics
from core.money import ONE, ZERO
from core.orders import Fill, Order

# Fewer trades, ideas or verdicts than this cannot tell skill from luck.
ENOUGH = 30
HINDSIGHT = tr_later("This is a replay: a model may know how this period went, and so may you.")


@dataclass(frozen=True)
class Mark:
    """A book at one session's close."""

    day: date
    equity: Decimal
    # Paid in since the mark before, less what was taken out.
    flow: Decimal = ZERO


@dataclass(frozen=True)
class History:
    # Oldest first. The first is where measuring starts, and the others are all before the latest session.
    marks: tuple[Mark, ...]
    # Fit to follow "from", such as `Alpaca's portfolio history`.
    source: str
    # Since the last mark.
    latest_flow: Decimal = ZERO
    # Commissions and fees, which the equity is net of. None where the broker does not say.
    fees: Decimal | None = None
    # Symbols that counted at their last known price on some day.
    estimated: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tally:
    """What a book held when the desk marked it."""

    at: datetime
    cash: Decimal
    quantities: dict[str, Decimal]
    prices: dict[str, Decimal]
    # By client id, the recent and the partial fills that it already holds.
    counted: dict[str, Fill]


@dataclass(frozen=True)
class Point:
    day: date
    equity: Decimal
    # Since the first point: the dollars earned, and what $1 has become in the book and in the benchmark.
    gain: Decimal
    growth: Decimal
    benchmark: Decimal | None


class Period(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    def start(self, day: date) -> date:
        if self is Period.MONTH:
            return day.replace(day=1)
        return day - timedelta(days=day.weekday() if self is Period.WEEK else 0)


@dataclass(frozen=True)
class Stretch:
    """What one day, week or month made."""

    start: date
    gain: Decimal
    change: Decimal | None
    benchmark: Decimal | None


@dataclass(frozen=True)
class Record:
    """A book's performance. The last point is the present."""

    points: tuple[Point, ...]
    history: History
    trades: TradeMetrics
    # Trades whose cost the desk never saw.
    unknown_trades: int
    # Sessions within the curve that have no mark.
    missing_days: int
    # By the person, on all of their books. It is not taken off the equity.
    model_cost: Decimal

    @property
    def whole(self) -> Stretch:
        return _stretch(self.points[0].day, self.points[0], self.points[-1])

    @property
    def sessions(self) -> int:
        return len({each.day for each in self.points}) - 1 + self.missing_days

    @property
    def paid_in(self) -> Decimal:
        return self.points[-1].equity - self.points[0].equity - self.points[-1].gain

    @property
    def curve(self) -> CurveMetrics:
        return curve_metrics([float(each.growth) for each in self.points])

    @property
    def benchmark_curve(self) -> CurveMetrics | None:
        known = [float(each.benchmark) for each in self.points if each.benchmark]
        return curve_metrics(known) if self.points[-1].benchmark else None

    def by(self, period: Period) -> list[Stretch]:
        """Oldest first. They chain to the whole."""
        ends = {start: list(days)[-1] for start, days in groupby(self.points[1:], lambda each: period.start(each.day))}
        spans = pairwise([self.points[0], *ends.values()])
        return [_stretch(start, *span) for start, span in zip(ends, spans, strict=True)]


def time_weighted(marks: Sequence[Mark], benchmark: Mapping[date, Decimal]) -> tuple[Point, ...]:
    """A deposit counts from the start of its day, and a withdrawal until the end of its."""
    base = benchmark.get(marks[0].day)

    def beside(day: date) -> Decimal | None:
        return benchmark[day] / base if base and day in benchmark else None

    points = [Point(marks[0].day, marks[0].equity, ZERO, ONE, beside(marks[0].day))]
    for before, mark in pairwise(marks):
        # An empty account earns nothing, whether or not its broker calls the first money a deposit.
        flow = mark.equity if not before.equity and mark.flow <= 0 else mark.flow
        gain, invested = mark.equity - before.equity - flow, before.equity + max(flow, ZERO)
        growth = points[-1].growth * max(ZERO, 1 + gain / invested) if invested > 0 else points[-1].growth
        points.append(Point(mark.day, mark.equity, points[-1].gain + gain, growth, beside(mark.day)))
    return tuple(points)


def trade_results(fills: Sequence[Order]) -> list[Decimal | None]:
    """One for all that was closed of a symbol between one entry and the next. `fills` are oldest first."""
    trades: list[list[Decimal | None]] = []
    closing: dict[str, list[Decimal | None]] = {}
    for order in fills:
        if order.is_entry:
            closing.pop(order.symbol, None)
        elif order.fill and order.symbol != SWEEP_FUND:
            if order.symbol not in closing:
                trades.append(closing.setdefault(order.symbol, []))
            closing[order.symbol].append(order.fill.realised)
    return [None if None in parts else sum(filter(None, parts), ZERO) for parts in trades]


def _stretch(start: date, first: Point, last: Point) -> Stretch:
    change = last.growth / first.growth - 1 if first.growth else None
    benchmark = last.benchmark / first.benchmark - 1 if first.benchmark and last.benchmark else None
    return Stretch(start, last.gain - first.gain, change, benchmark)
