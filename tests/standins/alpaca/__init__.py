"""A strict stand-in for Alpaca. Where its documents allow two readings, this takes the less convenient one."""

from tests.standins.alpaca.server import KEY, SECRET, AlpacaServer
from tests.standins.alpaca.venue import Venue
from tests.standins.alpaca.wire import Refusal

__all__ = ["KEY", "SECRET", "AlpacaServer", "Refusal", "Venue"]
