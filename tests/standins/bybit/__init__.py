"""Bybit's v5 API for USDT perpetuals in a unified account, written from its documentation."""

from tests.standins.bybit.server import KEY, SECRET, BybitServer
from tests.standins.bybit.venue import Venue

__all__ = ["KEY", "SECRET", "BybitServer", "Venue"]
