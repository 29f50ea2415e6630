"""ccxt against the stand-in: signatures, clocks, and what each failure is taken to mean."""

import logging
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import pytest
from aiohttp import web

from brokers.perps.client import BybitClient, Declined
from core.clock import ManualClock
from core.errors import CannotStart, Unavailable
from core.language import Language, speaking
from tests.standins.bybit import KEY, SECRET, BybitServer, Venue
from tests.world import MONDAY

CREATE = "/v5/order/create"
ORDER = {"category": "linear", "symbol": "BTCUSDT", "side": "Buy", "orderType": "Market", "qty": "0.1"}


@pytest.fixture
async def server():
    async with BybitServer(Venue(ManualClock(MONDAY), {"BTC-PERP": 50000})).serving() as serving:
        yield serving
    assert serving.violations == []


def client_of(server, key=KEY, secret=SECRET, **more):
    return closing(BybitClient(key, secret, server.url, server.venue.clock, **more))


@pytest.fixture
def client(server):
    with client_of(server) as opened:
        yield opened


async def test_a_signed_order_is_taken_and_a_signed_query_finds_it(client):
    sent = await client.call("POST", CREATE, ORDER | {"orderLinkId": "one"})
    query = {"category": "linear", "settleCoin": "USDT", "orderLinkId": "one"}
    (row,) = (await client.call("GET", "/v5/order/realtime", query))["list"]
    assert (row["orderId"], row["cumExecQty"]) == (sent["orderId"], "0.1")


@pytest.mark.parametrize("wrong", [{"key": "anotherKey00000000"}, {"secret": "another-secret"}])
async def test_wrong_keys_are_named_and_never_quoted(server, wrong):
    with client_of(server, **wrong) as client, pytest.raises(Unavailable, match="BYBIT_API_KEY") as raised:
        await client.call("POST", CREATE, ORDER)
    assert KEY not in str(raised.value)
    assert server.venue.orders == []


@pytest.mark.parametrize("seconds", [-40, 40])
async def test_a_clock_that_is_out_is_corrected_once_and_makes_one_order(server, client, seconds):
    server.ahead = timedelta(seconds=seconds)
    await client.call("POST", CREATE, ORDER)
    await client.call("GET", "/v5/account/info", {})
    assert (len(server.venue.orders), len(server.requests)) == (1, 3)


@pytest.mark.parametrize("fault", ["504 after", "timeout code", "drop", "hang"])
async def test_a_lost_reply_is_no_refusal_and_the_order_is_sent_once(server, fault):
    server.trouble(CREATE, fault)
    with client_of(server, timeout_seconds=2) as client, pytest.raises(Unavailable):
        await client.call("POST", CREATE, ORDER)
    assert len(server.sent(CREATE)) == len(server.venue.orders) == 1


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda: 10016, "not answering properly"),
        (lambda: 10010, "other IP addresses"),
        (lambda: 33004, "have not expired"),
        (lambda: web.Response(status=401), "refused the keys"),
        (lambda: web.Response(status=403, text="blocked"), "United States"),
        (lambda: web.Response(status=404), "not answering properly"),
        (lambda: web.Response(text=""), "not answering properly"),
        (lambda: web.Response(text="<html>Sign in to this network</html>"), "not answering properly"),
        (lambda: web.json_response({"retCode": 0, "result": None}), "not answering properly"),
        (lambda: web.Response(status=307, headers={"Location": CREATE}), "not answering properly"),
    ],
)
async def test_an_answer_that_decides_nothing_says_what_to_do(server, client, fault, words):
    server.trouble(CREATE, fault())
    with pytest.raises(Unavailable, match=words):
        await client.call("POST", CREATE, ORDER)
    assert len(server.requests) == 1


async def test_nothing_is_asked_for_a_while_after_a_rate_limit(server, client):
    server.trouble(CREATE, 10006)
    for _ in range(2):
        with pytest.raises(Unavailable, match="limiting"):
            await client.call("POST", CREATE, ORDER)
    server.venue.clock.move_to(MONDAY + timedelta(seconds=5))
    await client.call("POST", CREATE, ORDER)
    assert len(server.requests) == 2


async def test_a_broken_connection_is_told_in_the_persons_language(server, client):
    server.trouble(CREATE, web.Response(status=307, headers={"Location": CREATE}))
    with speaking(Language.CHINESE), pytest.raises(Unavailable) as raised:
        await client.call("POST", CREATE, ORDER)
    assert not str(raised.value).isascii()


async def test_no_key_reaches_a_refusal_or_the_log(server, client, caplog):
    caplog.set_level(logging.DEBUG)
    server.trouble(CREATE, 110007)
    with pytest.raises(Declined) as raised:
        await client.call("POST", CREATE, ORDER)
    assert (raised.value.code, str(raised.value)) == (110007, "refused for … (Bybit's code 110007)")
    assert KEY not in caplog.text
    assert SECRET not in caplog.text


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ccxt", None)
    with pytest.raises(CannotStart, match=r"“perps” extra, .* install .*\[[a-z,]*perps"):
        BybitClient(KEY, SECRET, "http://127.0.0.1:9", ManualClock(MONDAY))


def test_ccxt_is_not_loaded_until_the_first_request():
    script = (
        "import sys, bot.app, core.clock, brokers.perps.broker, brokers.perps.client as c;"
        "c.BybitClient('key', 'secret', 'http://127.0.0.1:9', core.clock.SystemClock()); print('ccxt' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
