"""Which source gives the desk its prices."""

from bot.archives import Source
from bot.settings import Settings
from brokers.alpaca.client import AlpacaClient
from core.clock import Clock
from core.market import MarketData
from market.alpaca import AlpacaMarket
from market.cache import CachedMarket
from market.fred import Fred
from market.replay import ReplayMarket
from market.yahoo import Yahoo
from storage.db import Database


def market_for(
    settings: Settings, archive: Source | None, db: Database, clock: Clock, alpaca: AlpacaClient | None = None
) -> MarketData:
    if archive:
        return ReplayMarket(archive.open(clock), clock)
    yahoo = Yahoo(settings.home / "yahoo", clock)
    fred = Fred(clock, settings.fred_key, settings.fred_base_url)
    return CachedMarket(AlpacaMarket(alpaca.data, yahoo, clock) if alpaca else yahoo, db, clock, fred)
