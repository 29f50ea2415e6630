"""The simulated market's options: modelled quotes, with invented volume and open interest."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from random import Random

from core.chains import Chain, ContractQuote
from core.instruments import US_CALENDAR
from core.market import Bar, Quote
from core.options import Contract, Right
from market import calendar
from market.modelled_chains import modelled_quotes, strikes_around

# Longer than any expiry is listed for.
_LISTED_FOR = timedelta(days=100)
# Interest thins out over about this distance from the money.
_SPREAD_OF_INTEREST = 0.08


def simulated_chain(
    symbol: str, expiry: date, quote: Quote, daily: Sequence[Bar], volatility: float, seed: str
) -> Chain:
    """As of the underlying's quote, so that nothing moves while the market is closed."""
    # As on an exchange, strikes are added as the price moves and none is withdrawn, so a held one stays quoted.
    opens = tuple(bar.open for bar in daily if expiry - _LISTED_FOR <= bar.start.date() and bar.start <= quote.as_of)
    contracts = [Contract(symbol, expiry, right, strike) for right in Right for strike in _strikes(opens)]
    session = calendar.session_at(US_CALENDAR, quote.as_of)
    closes = _closes_before(contracts, quote, volatility, session.opens)
    random = Random(f"{seed}:{expiry}:{session.day}")
    turnover, put_share = random.lognormvariate(math.log(0.15), 0.6), random.lognormvariate(math.log(0.75), 0.3)

    def traded(each: ContractQuote) -> ContractQuote:
        distance = math.log(each.contract.strike / opens[-1]) / _SPREAD_OF_INTEREST
        interest = int((40 + 4000 * math.exp(-(distance**2) / 2)) * random.lognormvariate(0, 0.3))
        volume = int(interest * turnover * (put_share if each.contract.right is Right.PUT else 1))
        return replace(each, volume=volume, open_interest=interest, previous_close=closes.get(each.contract))

    quotes = tuple(map(traded, modelled_quotes(contracts, quote.price, volatility, quote.as_of)))
    return Chain(symbol, expiry, quote.price, quotes, quote.as_of, f"{quote.source}, modelled", quote.stands_until)


@lru_cache(maxsize=64)
def _strikes(prices: tuple[Decimal, ...]) -> list[Decimal]:
    return sorted({strike for price in prices for strike in strikes_around(price)})


def _closes_before(
    contracts: Sequence[Contract], quote: Quote, volatility: float, opened: datetime
) -> dict[Contract, Decimal]:
    if quote.previous_close is None:
        return {}
    closed = calendar.session_at(US_CALENDAR, opened - timedelta(seconds=1)).closes
    return {each.contract: each.mid for each in modelled_quotes(contracts, quote.previous_close, volatility, closed)}
