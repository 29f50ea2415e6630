"""Chains from a model, for the simulated market and for backtests. No real order is ever priced by one."""

from calendar import FRIDAY
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from decimal import ROUND_DOWN, ROUND_UP, Decimal

from core.chains import ContractQuote
from core.instruments import US_CALENDAR
from core.money import CENT, ZERO, plain
from core.options import Contract
from market import calendar
from market.option_pricing import value, years_until

_WEEKS = 13
# Each side of the middle, as a share of it.
_HALF_SPREAD = Decimal("0.015")
_STEPS = tuple(Decimal(each) for each in ("0.5", "1", "2.5", "5", "10"))


def fridays(today: date) -> list[date]:
    first = today + timedelta(days=(FRIDAY - today.weekday()) % 7)
    return [first + timedelta(weeks=week) for week in range(_WEEKS)]


def weekly_expiries(today: date) -> list[date]:
    """The coming Fridays. One that is a holiday gives way to the session before it."""
    week = timedelta(weeks=1)
    days = (calendar.sessions_between(US_CALENDAR, friday - week, friday)[-1].day for friday in fridays(today))
    return [day for day in days if day >= today]


def strikes_around(price: Decimal, reach: Decimal = Decimal("0.25")) -> list[Decimal]:
    """At the widest usual step that is under 2% of the price."""
    step = max((each for each in _STEPS if each <= price / 50), default=_STEPS[0])
    first, last = (int(price * (1 + way * reach) / step) for way in (-1, 1))
    return [Decimal(plain(step * number)) for number in range(max(1, first), last + 2)]


def modelled_quotes(
    contracts: Iterable[Contract], price: Decimal, volatility: float, now: datetime
) -> tuple[ContractQuote, ...]:
    quotes = []
    for contract in contracts:
        mid = Decimal(value(contract, float(price), years_until(contract.expiry, now), volatility))
        half = max(CENT, mid * _HALF_SPREAD)
        bid, ask = max(ZERO, mid - half).quantize(CENT, ROUND_DOWN), (mid + half).quantize(CENT, ROUND_UP)
        quotes.append(ContractQuote(contract, bid, ask))
    return tuple(quotes)
