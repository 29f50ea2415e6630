"""Whether a record was made with hindsight."""

from core.market import MarketData
from market.replay import ReplayMarket
from market.simulated import SimulatedArchive


def is_hindsight(market: MarketData) -> bool:
    """Whether its prices are those of a real past, which a model may have read about."""
    return isinstance(market, ReplayMarket) and market.source != SimulatedArchive.source
