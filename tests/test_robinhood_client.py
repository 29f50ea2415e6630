"""Signatures, pages and failures; and connecting Robinhood in the first place."""

from base64 import b64decode, b64encode
from contextlib import aclosing
from datetime import timedelta
from uuid import uuid4

import pytest
from aiohttp import web

from bot import checks
from bot.app import Mode, open_desk
from bot.settings import Settings
from bot.settings_loading import load_settings
from brokers.robinhood.client import RobinhoodClient
from brokers.robinhood.signing import SigningKey
from brokers.robinhood.wire import AccountRow, OrderRow, PairRow
from core.clock import ManualClock, SystemClock
from core.errors import CannotStart, Refused, Unavailable
from core.orders import OrderStatus
from core.secrets import Redactor
from tests.robinhood_world import SETTINGS
from tests.standins.robinhood import ACCOUNT, KEY, PRIVATE_KEY, PUBLIC_KEY, RobinhoodServer, Venue
from tests.standins.robinhood.server import error
from tests.standins.telegram import TOKEN
from tests.test_running import call, loopback  # noqa: F401
from tests.world import MONDAY, D

OTHER_KEY = b64encode(bytes(32)).decode()
ACCOUNTS, PAIRS = "trading/accounts/", "trading/trading_pairs/"


@pytest.fixture
async def server(monkeypatch):
    async with RobinhoodServer(Venue(ManualClock(MONDAY), {"SOL-USD": 100})).serving() as opened:
        monkeypatch.setenv("ROBINHOOD_BASE_URL", opened.url)
        yield opened
    assert opened.violations == []


@pytest.fixture
async def client(server):
    async with aclosing(RobinhoodClient(KEY, PRIVATE_KEY, server.url, server.venue.clock)) as opened:
        yield opened


async def test_each_page_is_signed_anew(server, client):
    server.page_size = 2
    assert [each.symbol for each in await client.read(PAIRS, PairRow)] == list(server.venue.pairs)
    assert server.requests[1:] == [f"GET {PAIRS}?cursor=Mg%3D%3D", f"GET {PAIRS}?cursor=NA%3D%3D"]


async def test_the_next_page_is_asked_of_the_same_server_whatever_the_reply_names(server, client):
    async with RobinhoodServer(server.venue).serving() as other:
        server.trouble("GET *", web.json_response({"results": [], "next": f"{other.url}/x/?cursor=NA%3D%3D"}))
        assert ([each.symbol for each in await client.read(PAIRS, PairRow)], other.requests) == (["DOGE-USD"], [])


@pytest.mark.parametrize(("private_key", "seconds_off"), [(OTHER_KEY, 0), (PRIVATE_KEY, 31)], ids=["key", "clock"])
async def test_a_wrong_key_or_clock_is_refused_and_both_are_named(server, private_key, seconds_off):
    clock = ManualClock(MONDAY - timedelta(seconds=seconds_off))
    async with aclosing(RobinhoodClient(KEY, private_key, server.url, clock)) as client:
        with pytest.raises(Unavailable, match=r"ROBINHOOD_PRIVATE_KEY.*clock"):
            await client.read(ACCOUNTS, AccountRow)


def test_a_private_key_may_be_followed_by_its_public_half():
    assert SigningKey(b64encode(b64decode(PRIVATE_KEY) + b64decode(PUBLIC_KEY)).decode()).public == PUBLIC_KEY


@pytest.mark.parametrize(
    "reply",
    [
        lambda: web.Response(text=""),
        lambda: web.Response(text="<html>"),
        lambda: web.json_response({"detail": "no results here"}),
        lambda: web.json_response({"results": [{"symbol": KEY}]}),
        lambda: web.Response(status=302, headers={"Location": "/api/v2/crypto/trading/trading_pairs/"}),
        lambda: error(404, "Not found."),
        lambda: error(500, "Broken."),
    ],
)
async def test_a_bad_reply_is_never_an_empty_list(server, client, reply, caplog):
    server.trouble("GET *", reply())
    with pytest.raises(Unavailable) as raised:
        await client.read(PAIRS, PairRow)
    assert (KEY in f"{raised.value}{caplog.text}", len(server.requests)) == (False, 1)


async def test_nothing_is_asked_during_a_pause_that_robinhood_has_called_for(server, client):
    server.trouble("GET *", web.Response(status=429, headers={"Retry-After": "30"}))
    for seconds in (0, 29):
        server.venue.clock.move_to(MONDAY + timedelta(seconds=seconds))
        with pytest.raises(Unavailable, match="limiting"):
            await client.read(ACCOUNTS, AccountRow)
    server.venue.clock.move_to(MONDAY + timedelta(seconds=30))
    assert (len(await client.read(ACCOUNTS, AccountRow)), len(server.requests)) == (1, 2)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"client_order_id": "mine"}, "client order id: It is not a UUID"),
        ({"market_order_config": {"asset_quantity": "1.000001"}}, "asset quantity: It must be a multiple of 0.00001"),
        ({"market_order_config": {"asset_quantity": "0.001"}}, "under the minimum"),
        ({"stop_loss_order_config": {"stop_price": "90"}}, "do not fit"),
    ],
)
async def test_the_stand_in_refuses_a_malformed_order_and_notes_it(server, client, change, why):
    order = {"client_order_id": str(uuid4()), "symbol": "SOL-USD", "side": "buy", "type": "market"}
    order["market_order_config"] = {"asset_quantity": "1"}
    with pytest.raises(Refused, match=why):
        await client.post("trading/orders/", {"account_number": ACCOUNT}, order | change)
    assert (server.venue.orders, len(server.violations)) == ([], 1)
    server.violations.clear()


def test_a_fill_with_no_price_yet_keeps_its_order_open():
    shown = Venue(ManualClock(MONDAY), {"SOL-USD": 100}).outside("SOL-USD", "buy", asset_quantity=2).shown()
    from_its_parts = OrderRow.model_validate(shown | {"average_price": None})
    assert (from_its_parts.status, from_its_parts.fill.price) == (OrderStatus.FILLED, D(100))
    assert OrderRow.model_validate(shown | {"average_price": None, "executions": []}).status is OrderStatus.WORKING


@pytest.mark.parametrize(
    ("settings", "mode", "why"),
    [
        ({"live_trading": ""}, Mode(), "only real money.*LIVE_TRADING=robinhood"),
        ({"live_trading": "alpaca"}, Mode(), "LIVE_TRADING=alpaca,robinhood"),
        ({"robinhood_private_key": None}, Mode(), "needs ROBINHOOD_PRIVATE_KEY"),
        ({}, Mode(at=MONDAY), "cannot use a real broker"),
        ({}, Mode(data="prices"), "cannot price real money"),
        ({"robinhood_private_key": "not-a-key"}, Mode(simulated=True), "ROBINHOOD_PRIVATE_KEY must be"),
    ],
)
async def test_the_desk_refuses_to_start(settings, mode, why):
    with pytest.raises(CannotStart, match=why):
        async with open_desk(Settings(**SETTINGS | settings), mode):
            pass


def test_both_keys_are_kept_out_of_logs_and_chats():
    assert Redactor(Settings(**SETTINGS).secrets)(f"{KEY} {PRIVATE_KEY}") == "[secret removed] [secret removed]"
    assert [Redactor().finds_a_key_in(each) for each in (KEY, PRIVATE_KEY)] == [True, True]


async def test_setup_checks_the_keys_and_opens_no_book_until_real_money_is_asked_for(server, monkeypatch):
    server.venue.clock = SystemClock()
    answers = ["robinhood", "short", "robinhood", OTHER_KEY, KEY, "robinhood", PRIVATE_KEY, KEY]
    done = await call("setup", typed=[TOKEN, "", "", *answers, ""])
    assert (done.exit_code, done.output.count("✗"), PUBLIC_KEY in done.output) == (0, 2, True)
    assert "LIVE_TRADING=robinhood" in done.output
    saved = load_settings()
    assert (saved.broker_service, saved.live_trading, set(saved.secrets)) == ("paper", "", {TOKEN, KEY, PRIVATE_KEY})

    monkeypatch.setenv("LIVE_TRADING", "robinhood")
    assert (await call("setup", typed=["", "", "", "robinhood", "", ""])).exit_code == 0
    assert load_settings().broker_service == "robinhood"
    assert set(server.requests) == {f"GET {ACCOUNTS}"}


async def test_doctor_tries_the_keys_and_the_book(open_at):
    world = await open_at("robinhood")
    found = await checks.for_desk(world.desk, world.settings)
    assert await found["Broker “robinhood-live”"]() == "Robinhood live book, $100,000.00 in cash"
    world.venue.clock = SystemClock()
    assert "took the keys" in await found["Robinhood keys"]()
    world.venue.account["is_api_tradable"] = False
    with pytest.raises(Refused, match="cannot trade through the API"):
        await found["Robinhood keys"]()
