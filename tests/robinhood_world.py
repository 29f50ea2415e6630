"""A desk whose book is at the Robinhood stand-in."""

from tests.alpaca_world import NOWHERE
from tests.standins.robinhood import KEY, PRIVATE_KEY, RobinhoodServer, Venue
from tests.world import World

SETTINGS = {
    "broker_service": "robinhood",
    "live_trading": "robinhood",
    "robinhood_api_key": KEY,
    "robinhood_private_key": PRIVATE_KEY,
    "robinhood_base_url": NOWHERE,
}


class RobinhoodWorld(World):
    def __init__(self, path, **settings):
        super().__init__(path, **(SETTINGS | settings))
        self.market.prices |= {"ETH-USD": 2000, "SOL-USD": 100, "LTC-USD": 80.12, "DOGE-USD": 0.2, "ADA-USD": 0.5}
        self.venue = Venue(self.clock, self.market.prices)

    async def connect(self, stack):
        self.server = await stack.enter_async_context(RobinhoodServer(self.venue).serving())
        self.settings = self.settings.model_copy(update={"robinhood_base_url": self.server.url})

    async def do(self, words):
        """Real money takes a second tap."""
        (question,) = await super().do(words)
        return await self.press("Confirm", question)
