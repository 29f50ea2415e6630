"""Market data sources, all behind `core.market.MarketData`."""
