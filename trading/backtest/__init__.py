"""The backtester: signals over whole arrays, then a walk through the days with the rules of live trading."""
