"""Criteria: what a person says would matter, as conditions that code can check."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from enum import StrEnum

from core.language import tr_later
from core.money import ZERO, to_tick

BELOW, ABOVE = -1, 1


class Measure(StrEnum):
    PRICE = "price"
    # Fractions by which the price stands over something.
    CHANGE = "change"  # the close `days` sessions before, or the last before this `period`
    FROM_START = "from_start"  # the price when the criterion was written
    FROM_ENTRY = "from_entry"
    FROM_HIGH = "from_high"  # of `days` sessions; with none, since it was written
    FROM_LOW = "from_low"
    FROM_AVERAGE = "from_average"
    # Known only at a close.
    RSI = "rsi"
    VOLUME = "volume"
    VOLUME_MULTIPLE = "volume_multiple"  # of the average of the `days` sessions before
    STRENGTH = "strength"  # its return over `days` sessions, less SPY's
    # From the company's figures.
    REVENUE_GROWTH = "revenue_growth"
    EARNINGS_GROWTH = "earnings_growth"
    GROSS_MARGIN = "gross_margin"
    OPERATING_MARGIN = "operating_margin"
    NET_MARGIN = "net_margin"
    RETURN_ON_EQUITY = "return_on_equity"
    DEBT_TO_EQUITY = "debt_to_equity"
    FREE_CASH_FLOW = "free_cash_flow"
    PE = "pe"
    FORWARD_PE = "forward_pe"
    PRICE_TO_BOOK = "price_to_book"
    PRICE_TO_SALES = "price_to_sales"
    MARKET_CAP = "market_cap"
    VIX = "vix"
    DATE = "date"  # days since `day`
    EARNINGS = "earnings"  # days until the next report


class Due(StrEnum):
    """A condition that is due is a goal, and what is watched for is that it is missed."""

    BY = "by"  # at any time up to its `day`
    ON = "on"  # at that day's close


# The names that a source may give each figure, the usual one first.
FIGURES = {
    Measure.REVENUE_GROWTH: (tr_later("Revenue growth, year on year"),),
    Measure.EARNINGS_GROWTH: (tr_later("Earnings growth, year on year"),),
    Measure.GROSS_MARGIN: (tr_later("Gross margin"), tr_later("Gross margin, last quarter")),
    Measure.OPERATING_MARGIN: (tr_later("Operating margin"),),
    Measure.NET_MARGIN: (tr_later("Net margin"),),
    Measure.RETURN_ON_EQUITY: (tr_later("Return on equity"),),
    Measure.DEBT_TO_EQUITY: (tr_later("Debt/equity"),),
    Measure.FREE_CASH_FLOW: (tr_later("Free cash flow"),),
    Measure.PE: (tr_later("P/E"),),
    Measure.FORWARD_PE: (tr_later("Forward P/E"),),
    Measure.PRICE_TO_BOOK: (tr_later("Price/book"),),
    Measure.PRICE_TO_SALES: (tr_later("Price/sales"),),
    Measure.MARKET_CAP: (tr_later("Market cap"),),
}
RATES = (
    Measure.REVENUE_GROWTH,
    Measure.EARNINGS_GROWTH,
    Measure.GROSS_MARGIN,
    Measure.OPERATING_MARGIN,
    Measure.NET_MARGIN,
    Measure.RETURN_ON_EQUITY,
)
# These change only with a report, so "in a row" counts reports.
REPORTED = (*RATES, Measure.DEBT_TO_EQUITY, Measure.FREE_CASH_FLOW)
FROM_BARS = (Measure.FROM_HIGH, Measure.FROM_LOW, Measure.FROM_AVERAGE)
MOVES = (Measure.CHANGE, Measure.FROM_START, Measure.FROM_ENTRY, *FROM_BARS)
AT_THE_CLOSE = (Measure.RSI, Measure.VOLUME, Measure.VOLUME_MULTIPLE, Measure.STRENGTH)
OF_PRICES = frozenset((Measure.PRICE, *MOVES, *AT_THE_CLOSE))


@dataclass(frozen=True)
class Condition:
    measure: Measure
    side: int
    threshold: Decimal = ZERO
    or_equal: bool = False
    days: int = 0
    on_close: bool = False
    in_a_row: int = 1
    # Against an average: the shorter average that stands in for the price, and whether both are exponential.
    fast_days: int = 0
    exponential: bool = False
    day: date | None = None
    due: Due | None = None
    # A week, month or year of the calendar.
    period: str = ""

    @property
    def needs_quote(self) -> bool:
        return self.measure in OF_PRICES and not self.on_close

    @property
    def needs_closes(self) -> bool:
        looks_back = self.measure in FROM_BARS or (self.measure is Measure.CHANGE and self.days != 1)
        return looks_back or ((self.on_close or self.due is not None) and self.measure in OF_PRICES)

    @property
    def trails(self) -> bool:
        """A fall from a high counts the day's own high. A new high must pass those of earlier days."""
        away = {Measure.FROM_HIGH: BELOW, Measure.FROM_LOW: ABOVE}.get(self.measure)
        return bool(self.threshold) and self.side == away

    def period_start(self, day: date) -> date | None:
        """For a change that counts afresh each session, week, month or year: when the one that holds `day` began."""
        if self.measure is not Measure.CHANGE or not self.period:
            return day if self.measure is Measure.CHANGE and self.days == 1 else None
        if self.period == "week":
            return day - timedelta(days=day.weekday())
        return day.replace(month=1 if self.period == "year" else day.month, day=1)

    def holds_for(self, value: Decimal) -> bool:
        return (value - self.threshold) * self.side > 0 or (self.or_equal and value == self.threshold)

    def after_split(self, ratio: Decimal) -> "Condition":
        if self.measure is Measure.PRICE:
            return replace(self, threshold=to_tick(self.threshold / ratio))
        return replace(self, threshold=self.threshold * ratio) if self.measure is Measure.VOLUME else self


# It is met when all the conditions of any one of its alternatives hold.
Rule = tuple[tuple[Condition, ...], ...]


@dataclass(frozen=True)
class Criterion:
    """With no rule it is a matter of judgement, which a model makes from headlines."""

    words: str
    rule: Rule = ()

    @property
    def conditions(self) -> Iterator[Condition]:
        return (condition for alternative in self.rule for condition in alternative)

    @property
    def needs_closes(self) -> bool:
        """A missed close of VIX is set beside that day's price."""
        measures = {each.measure for each in self.conditions}
        beside_vix = Measure.VIX in measures and bool(measures & OF_PRICES)
        return beside_vix or any(each.needs_closes for each in self.conditions)

    @property
    def meaning(self) -> Rule | str:
        """The same for two ways of saying one thing."""
        return self.rule or self.words.casefold()

    def after_split(self, ratio: Decimal) -> "Criterion":
        return replace(self, rule=tuple(tuple(each.after_split(ratio) for each in group) for group in self.rule))
