"""One stock's call options through a test. There is no history of them, so every quote here is modelled."""

from datetime import date, datetime
from decimal import Decimal
from math import isnan

import numpy as np

from core.chains import Chain
from core.daily import Daily, Dated, Floats, earlier
from core.limits import SPREAD_WIDTH
from core.market import Quote
from core.metrics import SESSIONS_A_YEAR
from core.money import exactly
from core.options import Contract, Option, Right
from core.spreads import NothingFits, Wish, candidates, expiries_for
from market.modelled_chains import fridays, modelled_quotes, strikes_around
from market.option_quotes import quote_in
from trading.backtest.tape import Moment, Tape

_USUAL = Wish(is_spread=True)
_FEWEST_DAYS = 40
# No usual spread has a leg further from the price, and each strike costs time.
_LISTED_WITHIN = 2 * SPREAD_WIDTH


def volatilities(daily: Daily, vix: Dated) -> Floats:
    """For each bar, from the closes before it. NaN until there are enough, or while the price has never moved.

    A year's realised variance is slow to notice a panic or a calm, so it is scaled by VIX over its own year's mean.
    """
    variance = _mean_of_a_year(np.log(daily.close / earlier(daily.close, 1)) ** 2) * SESSIONS_A_YEAR
    fear = vix.on(daily.days)
    variance *= np.nan_to_num(fear / _mean_of_a_year(fear), nan=1)
    # A position must still be valued after a year of one price.
    latest = np.maximum.accumulate(np.where(variance > 1e-12, np.arange(len(daily)), 0))
    return earlier(np.sqrt(variance[latest]), 1)


def _mean_of_a_year(values: Floats) -> Floats:
    """Of those that are known."""
    sums, counts = (np.cumsum(each, dtype=float) for each in (np.nan_to_num(values), ~np.isnan(values)))
    sums, counts = (each - np.nan_to_num(earlier(each, SESSIONS_A_YEAR)) for each in (sums, counts))
    means: Floats = sums / np.where(counts >= _FEWEST_DAYS, counts, np.nan)
    return means


class Chains:
    def __init__(self, tape: Tape, vix: Dated) -> None:
        self.tape = tape
        self._volatilities: list[float] = volatilities(tape.daily, vix).tolist()

    def usual_spreads(self, at: Moment) -> list[tuple[Option, Quote]]:
        """At a close: the best first, then narrower ones. Raises `NothingFits`."""
        row, price, symbol = self.tape.row(at), exactly(self.tape.price(at)), self.tape.symbol
        if isnan(self._volatilities[row]):
            raise NothingFits("its volatility is unknown")
        expiry = expiries_for(_USUAL, fridays(at.day), at.now)[0]
        listed = [Contract(symbol, expiry, Right.CALL, strike) for strike in strikes_around(price, _LISTED_WITHIN)]
        chain = self._chain(listed, expiry, row, price, at.now)
        options = candidates(_USUAL, chain)
        if abs(options[0].long.strike / price - 1) > SPREAD_WIDTH:
            # Prices that are adjusted for later splits can be cents, where no stock with options traded.
            raise NothingFits("no strike is near the price")
        return [(each, quote_in(chain, each)) for each in options]

    def quote(self, option: Option, row: int, price: Decimal, now: datetime) -> Quote:
        """In the session of that bar, with the stock at that price."""
        return quote_in(self._chain([each for each, _ in option.legs], option.expiry, row, price, now), option)

    def _chain(self, contracts: list[Contract], expiry: date, row: int, price: Decimal, now: datetime) -> Chain:
        quotes = modelled_quotes(contracts, price, self._volatilities[row], now)
        return Chain(self.tape.symbol, expiry, price, quotes, now, "backtest, modelled")
