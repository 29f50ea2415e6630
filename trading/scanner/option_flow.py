"""What a stock's options have traded, for the exotic strategy."""

from datetime import date, timedelta
from math import nan

from core.chains import Chain
from core.instruments import Instrument
from core.market import MarketData
from core.options import Right
from market.bars import local_day
from trading.strategies import NO_FLOW, OptionFlow

# One expiry is one request. The nearest is mostly day trades, whose volume is always high.
_AHEAD = timedelta(days=28)
_LEAST_CONTRACTS = 100


async def read_flow(market: MarketData, stock: Instrument, last_close: date) -> OptionFlow:
    """Raises `Unavailable` without a chain. One from before the last close says nothing about it."""
    expiry = min(await market.expiries(stock), key=lambda each: abs(each - last_close - _AHEAD))
    chain = await market.chain(stock, expiry)
    return flow_in(chain) if local_day(stock, chain.as_of) >= last_close else NO_FLOW


def flow_in(chain: Chain) -> OptionFlow:
    """A contract with an unknown figure is left out of both sides of the ratio that needs it."""
    traded = [(each, each.volume) for each in chain.quotes if each.volume is not None]
    calls, puts = ([volume for each, volume in traded if each.contract.right is right] for right in Right)
    if not sum(calls) or not puts or sum(calls) + sum(puts) < _LEAST_CONTRACTS:
        return NO_FLOW
    held = [(volume, each.open_interest) for each, volume in traded if each.open_interest is not None]
    interest = sum(each for _, each in held)
    # Overnight, Yahoo gives nearly every open interest as zero.
    turnover = sum(volume for volume, _ in held) / interest if interest >= _LEAST_CONTRACTS else nan
    return OptionFlow(sum(puts) / sum(calls), turnover)
