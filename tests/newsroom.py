"""A desk wired as in live mode, with all five sources of news on stand-ins."""

from contextlib import AsyncExitStack, asynccontextmanager, closing

from brokers.alpaca.client import AlpacaClient
from market.alpaca import AlpacaMarket
from market.cache import CachedMarket
from market.yahoo import Yahoo
from storage.db import open_database
from tests.standins import fred
from tests.standins.alpaca import KEY, SECRET, AlpacaServer, Venue
from tests.standins.news import BraveServer, MassiveServer, NewsApiServer
from tests.standins.yahoo import YahooTransport
from tests.world import World

KEYS = {
    "newsapi_key": NewsApiServer.KEY,
    "massive_api_key": MassiveServer.KEY,
    "brave_api_key": BraveServer.KEY,
    "fred_api_key": fred.KEY,
}


@asynccontextmanager
async def newsroom(folder, market=None, **settings):
    """`market` makes another market of the clock. The stand-ins are in the world's `servers`."""
    world = World(folder / "world.db")
    clock = world.clock
    world.servers = servers = {
        "newsapi": NewsApiServer(clock),
        "massive": MassiveServer(clock),
        "brave": BraveServer(clock),
        "fred": fred.FredServer(),
    }
    world.yahoo, world.alpaca_server = YahooTransport(), AlpacaServer(Venue(clock, {"KO": 80}))
    async with AsyncExitStack() as stack:
        for server in (*servers.values(), world.alpaca_server):
            await stack.enter_async_context(server.serving())
        addresses = {f"{name}_base_url": server.url for name, server in servers.items()}
        world.settings = type(world.settings)(**KEYS | addresses | settings)
        url = world.alpaca_server.url
        client = stack.enter_context(closing(AlpacaClient(KEY, SECRET, url, url, clock=clock)))
        live = AlpacaMarket(client.data, Yahoo(folder, clock, world.yahoo.session, backoff_seconds=0), clock)
        db = await stack.enter_async_context(open_database(folder / "prices.db"))
        world.market = market(clock) if market else CachedMarket(live, db, clock)
        await world.start()
        stack.push_async_callback(world.stop)
        yield world
    assert [each for server in (*servers.values(), world.alpaca_server) for each in server.violations] == []
