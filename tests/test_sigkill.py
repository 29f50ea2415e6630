"""A real process, killed while its order is at the broker and the reply is not yet back."""

from datetime import timedelta

import pytest

from core.clock import SystemClock
from tests.process import pocketdesk, running
from tests.standins.alpaca import KEY, SECRET, AlpacaServer, Venue
from tests.standins.alpaca.market_data import daily_bar
from tests.standins.telegram import OWNER, TOKEN, buttons
from tests.world import D, until


@pytest.fixture
async def server():
    # A coin trades whatever the real time is.
    async with AlpacaServer(Venue(SystemClock(), {"BTC-USD": 50000})).serving() as served:
        days = [served.venue.clock.now().date() - timedelta(days=n) for n in range(60, 1, -1)]
        served.market.bars["BTC/USD", "1Day"] = [daily_bar(day, 50000) for day in days]
        yield served
    assert served.violations == []


async def test_a_kill_in_mid_order_leaves_one_order_with_its_stop_and_one_notice(server, bot_api):
    settings = {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_BASE_URL": bot_api.url, "TELEGRAM_OWNER_ID": str(OWNER)}
    settings |= {"BROKER_SERVICE": "alpaca", "ALPACA_API_KEY": KEY, "ALPACA_SECRET_KEY": SECRET}
    settings |= {"ALPACA_BASE_URL": server.url, "ALPACA_DATA_URL": server.url}
    venue = server.venue

    async with running("run", **settings) as first:
        await bot_api.sees("Connected: Alpaca paper book")
        bot_api.write("/buy 0.1 btc stop 48000")
        card = await bot_api.sees("Buy 0.1 BTC-USD?")
        approve = buttons(card)["Approve"]
        server.trouble("POST", "/v2/orders", "hang")
        bot_api.tap(card, approve)
        await until(lambda: venue.accepted)
        assert await first.end(kill=True) == -9

    bot_api.tap(card, approve)
    async with running("run", **settings) as second:
        await bot_api.sees(" on 0.09975 BTC-USD")
        assert await second.end() == 0

    assert [each["side"] for each in venue.accepted] == ["buy", "sell"]
    assert venue.working() == [("BTC-USD", "sell", "stop_limit", D("0.09975"), 48000)]
    assert bot_api.count("Bought 0.1 BTC-USD") == 1
    assert pocketdesk("audit", "verify").returncode == 0
    output = first.output + second.output
    assert [each for each in (KEY, SECRET, "Traceback", "Yahoo") if each in output] == []
