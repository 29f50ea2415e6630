"""A desk whose book is at the Bybit stand-in."""

from tests.alpaca_world import NOWHERE
from tests.standins.bybit import KEY, SECRET, BybitServer, Venue
from tests.world import World

SETTINGS = {"broker_service": "bybit", "bybit_api_key": KEY, "bybit_secret": SECRET, "bybit_base_url": NOWHERE}


class BybitWorld(World):
    def __init__(self, path, **settings):
        super().__init__(path, **(SETTINGS | settings))
        self.venue = Venue(self.clock, self.market.prices)

    async def connect(self, stack):
        self.server = await stack.enter_async_context(BybitServer(self.venue).serving())
        self.settings = self.settings.model_copy(update={"bybit_base_url": self.server.url})
