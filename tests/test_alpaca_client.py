"""The real SDK against the stand-in."""

import asyncio
import logging
import subprocess
import sys
import traceback
from datetime import datetime, timedelta

import pytest
from aiohttp import web

from brokers.alpaca.client import AlpacaClient
from core.clock import NEW_YORK, ManualClock
from core.errors import Refused, Unavailable
from tests.shared import PROJECT
from tests.standins.alpaca import KEY, SECRET, AlpacaServer, Venue
from tests.standins.alpaca.server import RATE_LIMIT_SECONDS

BUY = {"symbol": "KO", "side": "buy", "qty": "10", "type": "limit", "limit_price": "79", "time_in_force": "day"}
SNAPSHOT = ("/v2/stocks/snapshots", {"symbols": "KO"})


@pytest.fixture
async def server():
    venue = Venue(ManualClock(datetime(2026, 8, 17, 10, tzinfo=NEW_YORK)), {"KO": 80, "BTC-USD": 60_000})
    async with AlpacaServer(venue).serving() as serving:
        yield serving
    assert serving.violations == []


@pytest.fixture
def connect(server):
    made = []

    def one(secret=SECRET, suffix="", **options):
        made.append(AlpacaClient(KEY, secret, server.url + suffix, server.url, clock=server.venue.clock, **options))
        return made[-1]

    yield one
    for each in made:
        each.close()


async def test_raw_json_goes_both_ways(server, connect):
    client = connect(suffix="/v2/")
    order = await client.trade("POST", "/v2/orders", BUY)
    assert server.venue.accepted == [BUY]
    assert await client.trade("DELETE", f"/v2/orders/{order['id']}") is None
    assert [each["status"] for each in await client.trade("GET", "/v2/orders", {"status": "all"})] == ["canceled"]
    assert await client.trade("GET", "/v2/orders:by_client_order_id", {"client_order_id": "unused"}) is None
    assert (await client.trade("GET", "/v2/assets/BTC%2FUSD"))["price_increment"] == "1"
    coins = await client.data("/v1beta3/crypto/us/snapshots", {"symbols": "BTC/USD"})
    assert coins["snapshots"]["BTC/USD"]["latestTrade"]["p"] == 60_000


@pytest.mark.parametrize(("fault", "orders"), [("504 after", 1), ("504 before", 0), ("429", 0), ("drop", 1)])
async def test_a_failed_post_is_sent_once(server, connect, fault, orders):
    server.trouble("POST", "/v2/orders", fault)
    with pytest.raises(Unavailable):
        await connect().trade("POST", "/v2/orders", BUY)
    assert (server.requests, len(server.venue.accepted)) == ([("POST", "/v2/orders")], orders)


async def test_silence_times_out(server, connect):
    server.trouble("POST", "/v2/orders", "hang")
    with pytest.raises(Unavailable, match="not answering"):
        await connect(timeout_seconds=0.2).trade("POST", "/v2/orders", BUY)


@pytest.mark.parametrize(
    ("status", "body", "reason"),
    [
        (403, '{"code": 40310000, "message": "insufficient buying power"}', "insufficient buying power"),
        (422, f'{{"message": "bad {KEY} and {SECRET}"}}', "bad … and …"),
        (403, "<html>Forbidden</html>", "no reason was given (status 403)"),
        (400, "[]", "no reason was given (status 400)"),
        (422, '{"message": null}', "no reason was given (status 422)"),
    ],
)
async def test_a_refusal_is_one_whatever_its_shape(server, connect, status, body, reason):
    server.trouble("POST", "/v2/orders", web.Response(status=status, text=body))
    with pytest.raises(Refused) as caught:
        await connect().trade("POST", "/v2/orders", BUY)
    assert str(caught.value) == reason


@pytest.mark.parametrize(("status", "body"), [(200, ""), (200, "null"), (200, "<html>"), (301, ""), (500, "{}")])
async def test_an_unreadable_reply_never_passes_for_not_found(server, connect, status, body):
    server.trouble("GET", "/v2/orders*", web.Response(status=status, text=body))
    with pytest.raises(Unavailable):
        await connect().trade("GET", "/v2/orders:by_client_order_id", {"client_order_id": "a"})


@pytest.mark.parametrize("status", [400, 403, 404])
async def test_any_failure_of_data_is_an_outage(server, connect, status):
    server.trouble("GET", SNAPSHOT[0], web.json_response({"message": "no"}, status=status))
    with pytest.raises(Unavailable):
        await connect().data(*SNAPSHOT)


@pytest.mark.parametrize(
    ("secret", "says"), [("wrong-secret", "ALPACA_SECRET_KEY.*paper"), ("wrong-secret\n", "Alpaca")]
)
async def test_bad_keys_are_explained_and_never_shown(connect, caplog, secret, says):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(Unavailable, match=says) as caught:
        await connect(secret).trade("GET", "/v2/account")
    assert secret.strip() not in caplog.text + "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(("reset", "seconds"), [(None, RATE_LIMIT_SECONDS), ("99999999999", 60), ("soon", 5)])
async def test_a_rate_limit_pauses_that_host_only(server, connect, reset, seconds):
    client, clock = connect(), server.venue.clock
    limited = web.Response(status=429, headers={"X-RateLimit-Reset": reset}) if reset else "429"
    server.trouble("GET", SNAPSHOT[0], limited)
    for wait in (seconds - 1, 1):
        with pytest.raises(Unavailable, match="limiting"):
            await client.data(*SNAPSHOT)
        assert await client.trade("GET", "/v2/account")
        clock.move_to(clock.now() + timedelta(seconds=wait))
    assert server.requests.count(("GET", SNAPSHOT[0])) == 1
    assert await client.data(*SNAPSHOT)


async def test_the_stream_wakes_reconnects_and_closes(server, connect, caplog):
    caplog.set_level(logging.DEBUG)
    woken = asyncio.Event()
    listening = asyncio.create_task(connect().listen(woken.set))
    async with asyncio.timeout(60):
        for _ in range(2):
            await server.drop_streams()
            await server.listening.wait()
            woken.clear()
            server.venue.outside(**BUY)
            await woken.wait()
        listening.cancel()
        with pytest.raises(asyncio.CancelledError):
            await listening
        while server.listening.is_set():  # noqa: ASYNC110 - an event cannot be awaited until it clears
            await asyncio.sleep(0.01)
    assert KEY not in caplog.text
    assert SECRET[-10:] not in caplog.text


def test_the_sdk_is_not_loaded_until_it_is_used():
    code = (
        "import sys; from brokers.alpaca.client import AlpacaClient;"
        "AlpacaClient('k', 's', 'http://127.0.0.1', 'http://127.0.0.1').close(); sys.exit('alpaca' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=PROJECT, check=True)
