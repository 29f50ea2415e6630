"""Which source gives the desk its prices."""

from bot.archives import Source
from bot.settings import Settings, names_in
from brokers.alpaca.client import AlpacaClient
from core.clock import Clock
from core.market import MarketData
from market.alpaca import AlpacaMarket
from market.cache import CachedMarket
from market.fred import Fred
from market.perpetuals import Perpetuals, Venue
from market.perpetuals.bybit import Bybit
from market.perpetuals.hyperliquid import Hyperliquid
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
    live = AlpacaMarket(alpaca.data, yahoo, clock) if alpaca else yahoo
    return CachedMarket(live, db, clock, fred, Perpetuals(_venue(settings, clock), clock))


def _venue(settings: Settings, clock: Clock) -> Venue:
    """An order must be priced where it will trade, and a test venue has prices of its own."""
    if "bybit" in names_in(settings.broker_service):
        return Bybit(settings.bybit_url, clock, is_test=not settings.bybit_is_live)
    return Hyperliquid(settings.hyperliquid_base_url, clock)
