"""Fundamentals under Yahoo's field names, which recorded folders use too."""

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal, InvalidOperation

from core.language import tr_later
from core.market import Figure, Unit

# field: (name, unit, what to divide by). The unit of `dividendYield` depends on which request answered, so it
# is never read. A name is kept in English, and put through `tr` where it is shown.
Fields = Mapping[str, tuple[str, Unit, int]]
INFO_FIELDS: Fields = {
    "marketCap": (tr_later("Market cap"), "money", 1),
    "trailingPE": (tr_later("P/E"), "number", 1),
    "forwardPE": (tr_later("Forward P/E"), "number", 1),
    "priceToBook": (tr_later("Price/book"), "number", 1),
    "revenueGrowth": (tr_later("Revenue growth, year on year"), "fraction", 1),
    "earningsGrowth": (tr_later("Earnings growth, year on year"), "fraction", 1),
    "grossMargins": (tr_later("Gross margin"), "fraction", 1),
    "operatingMargins": (tr_later("Operating margin"), "fraction", 1),
    "profitMargins": (tr_later("Net margin"), "fraction", 1),
    "returnOnEquity": (tr_later("Return on equity"), "fraction", 1),
    "debtToEquity": (tr_later("Debt/equity"), "number", 100),
    "freeCashflow": (tr_later("Free cash flow"), "money", 1),
    "trailingAnnualDividendYield": (tr_later("Dividend yield"), "fraction", 1),
    "netExpenseRatio": (tr_later("Expense ratio"), "fraction", 100),
    "beta": (tr_later("Beta"), "number", 1),
}


def figures_in(values: Mapping[str, object], fields: Fields, as_of: date) -> Iterator[Figure]:
    """Leaves out what is absent or is no finite number, such as a P/E of `Infinity`."""
    for field, (name, unit, divisor) in fields.items():
        try:
            value = Decimal(str(values.get(field)))
        except InvalidOperation:
            continue
        if value.is_finite():
            yield Figure(name, value / divisor, unit, as_of)
