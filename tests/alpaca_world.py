"""A desk whose book is at the Alpaca stand-in."""

from brokers.alpaca.client import AlpacaClient
from tests.standins.alpaca import KEY, SECRET, AlpacaServer, Venue
from tests.world import STRIKES, World

# The discard port: a desk that is given a client of its own never uses these.
NOWHERE = "http://127.0.0.1:9"
SETTINGS = {
    "broker_service": "alpaca",
    "alpaca_api_key": KEY,
    "alpaca_secret_key": SECRET,
    "alpaca_base_url": NOWHERE,
    "alpaca_data_url": NOWHERE,
}


class AlpacaWorld(World):
    def __init__(self, path, **settings):
        super().__init__(path, **(SETTINGS | settings))
        self.venue = Venue(self.clock, self.market.prices)
        self.venue.strikes, self.venue.option_quotes = dict(STRIKES), self.market.option_quotes

    async def connect(self, stack):
        """Through the real SDK, to a server that checks both sides against Alpaca's contract."""
        self.server = await stack.enter_async_context(AlpacaServer(self.venue).serving())
        self.alpaca = AlpacaClient(KEY, SECRET, self.server.url, self.server.url, clock=self.clock)
        stack.callback(self.alpaca.close)
