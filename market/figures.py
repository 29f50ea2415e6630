"""Fundamentals under Yahoo's field names, which recorded folders use too."""

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Literal

from core.market import Figure

Unit = Literal["money", "fraction", "number"]

# field: (name, unit, what to divide by). The unit of `dividendYield` depends on which request answered, so it
# is never read.
Fields = Mapping[str, tuple[str, Unit, int]]
INFO_FIELDS: Fields = {
    "marketCap": ("Market cap", "money", 1),
    "trailingPE": ("P/E", "number", 1),
    "forwardPE": ("Forward P/E", "number", 1),
    "priceToBook": ("Price/book", "number", 1),
    "revenueGrowth": ("Revenue growth, year on year", "fraction", 1),
    "earningsGrowth": ("Earnings growth, year on year", "fraction", 1),
    "grossMargins": ("Gross margin", "fraction", 1),
    "operatingMargins": ("Operating margin", "fraction", 1),
    "profitMargins": ("Net margin", "fraction", 1),
    "returnOnEquity": ("Return on equity", "fraction", 1),
    "debtToEquity": ("Debt/equity", "number", 100),
    "freeCashflow": ("Free cash flow", "money", 1),
    "trailingAnnualDividendYield": ("Dividend yield", "fraction", 1),
    "netExpenseRatio": ("Expense ratio", "fraction", 100),
    "beta": ("Beta", "number", 1),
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
