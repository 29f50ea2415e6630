"""A stand-in for version 2 of Robinhood's crypto API."""

from tests.standins.robinhood.server import KEY, PRIVATE_KEY, PUBLIC_KEY, RobinhoodServer
from tests.standins.robinhood.venue import ACCOUNT, Venue

__all__ = ["ACCOUNT", "KEY", "PRIVATE_KEY", "PUBLIC_KEY", "RobinhoodServer", "Venue"]
