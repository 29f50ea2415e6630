"""Black-Scholes, with no dividends and no early exercise. Prices are per share."""

from datetime import date, datetime, time

from blackscholes import BlackScholesCall, BlackScholesPut

from core.chains import Chain, Greeks
from core.clock import NEW_YORK
from core.options import SHARES_A_CONTRACT, Contract, Option, Right

# Over some weeks the rate moves a price by cents, so one figure serves.
RATE = 0.04
_LEAST_VOLATILITY, _MOST_VOLATILITY = 0.01, 5.0
_YEAR_SECONDS = 365 * 24 * 3600


def years_until(expiry: date, now: datetime) -> float:
    return max(0, (datetime.combine(expiry, time(16), NEW_YORK) - now).total_seconds() / _YEAR_SECONDS)


def value(contract: Contract, price: float, years: float, volatility: float) -> float:
    if years <= 0:
        return max(0, (price - float(contract.strike)) * contract.right.sign)
    return float(_model(contract, price, years, volatility).price())


def greeks(option: Option, chain: Chain, now: datetime) -> Greeks | None:
    """At the volatility that each leg's quote implies, since vendors' figures can be absurd. None if one has none."""
    price, years, totals = float(chain.price), years_until(option.expiry, now), [0.0] * 4
    for contract, side in option.legs:
        volatility = _implied(contract, price, years, float(chain.by_contract[contract].mid))
        if volatility is None:
            return None
        leg = _model(contract, price, years, volatility)
        figures = (leg.delta(), leg.gamma(), leg.theta() / 365, leg.vega() / 100)
        totals = [total + each * side * float(SHARES_A_CONTRACT) for total, each in zip(totals, figures, strict=True)]
    return Greeks(*totals)


def _implied(contract: Contract, price: float, years: float, quoted: float) -> float | None:
    low, high = _LEAST_VOLATILITY, _MOST_VOLATILITY
    if not value(contract, price, years, low) < quoted < value(contract, price, years, high):
        return None
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if value(contract, price, years, middle) < quoted else (low, middle)
    return low


def _model(contract: Contract, price: float, years: float, volatility: float) -> BlackScholesCall | BlackScholesPut:
    kind = BlackScholesCall if contract.right is Right.CALL else BlackScholesPut
    return kind(price, float(contract.strike), years, RATE, volatility)
