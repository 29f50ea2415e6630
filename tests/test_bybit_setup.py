"""Connecting Bybit: its settings, `setup` and `doctor`, real money, and the account that a book is bound to."""

import sys

import pytest

from bot.app import Mode, open_desk
from bot.brokers import venues_in
from bot.cards import LIVE
from bot.settings import BYBIT_LIVE, BYBIT_TEST, Settings
from bot.settings_loading import load_settings
from core.clock import SystemClock
from core.errors import CannotStart
from tests.bybit_world import SETTINGS
from tests.folders import make_folder
from tests.standins.bybit import KEY, SECRET, BybitServer, Venue
from tests.standins.telegram import TOKEN
from tests.test_running import call, loopback  # noqa: F401
from tests.world import text


@pytest.fixture
async def server(monkeypatch):
    async with BybitServer(Venue(SystemClock(), {})).serving() as serving:
        monkeypatch.setenv("BYBIT_BASE_URL", serving.url)
        yield serving
    assert serving.violations == []


@pytest.mark.parametrize(
    ("live_trading", "url", "book"),
    [("", BYBIT_TEST, "bybit"), ("alpaca", BYBIT_TEST, "bybit"), ("alpaca,bybit", BYBIT_LIVE, "bybit-live")],
)
def test_it_is_the_test_venue_unless_live_trading_names_it(live_trading, url, book):
    settings = Settings(**SETTINGS | {"bybit_base_url": None, "live_trading": live_trading})
    assert (settings.bybit_url, [each.book_name for each in venues_in(settings)]) == (url, [book])


@pytest.mark.parametrize(
    ("changed", "why"),
    [
        ({"bybit_base_url": BYBIT_LIVE}, "LIVE_TRADING=bybit"),
        ({"bybit_base_url": "https://api.bytick.com"}, "LIVE_TRADING=bybit"),
        ({"bybit_base_url": "https://api.bybit.nl"}, "LIVE_TRADING=bybit"),
        ({"bybit_secret": None}, "needs BYBIT_SECRET"),
    ],
)
def test_no_book_opens_without_its_keys_or_on_real_money_that_was_not_asked_for(changed, why):
    with pytest.raises(CannotStart, match=why):
        venues_in(Settings(**SETTINGS | changed))


async def test_the_desk_does_not_start_without_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ccxt", None)
    with pytest.raises(CannotStart, match=r"“perps” extra, .* install .*\[[a-z,]*perps"):
        async with open_desk(Settings(**SETTINGS), Mode(data=make_folder(tmp_path / "data"))):
            pass


async def test_setup_checks_and_saves_the_keys_and_leaves_real_money_off(server):
    done = await call("setup", typed=[TOKEN, "", "", "bybit", KEY, "wrong", "bybit", KEY, SECRET])
    assert (done.exit_code, "Bybit refused the keys" in done.output) == (0, True)
    assert "Bybit took the keys of a test account" in done.output
    # Away from a terminal, the test runner echoes what is typed.
    assert KEY not in done.output.replace(f"Bybit key: {KEY}", "")
    settings = load_settings()
    assert (settings.broker_service, settings.live_trading) == ("bybit", "")
    assert {KEY, SECRET} <= set(settings.secrets)
    assert {method for method, _, _ in server.requests} == {"GET"}


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("user_id", 7, "$100,000.00 in cash"),
        ("read_only", True, "cannot trade"),
        ("permissions", ["Order"], "Orders and Positions"),
        ("margin_mode", "REGULAR_MARGIN", "margin mode to Isolated"),
    ],
)
async def test_doctor_says_what_to_change_at_bybit(server, monkeypatch, tmp_path, name, value, words):
    for setting in ("broker_service", "bybit_api_key", "bybit_secret"):
        monkeypatch.setenv(setting.upper(), SETTINGS[setting])
    setattr(server.venue, name, value)
    done = await call("doctor", "--data", make_folder(tmp_path / "data"))
    assert (done.exit_code, words in " ".join(done.output.split())) == (int(name != "user_id"), True), done.output


async def test_a_real_money_book_is_its_own_and_says_live(open_at):
    world = await open_at("bybit", live_trading="bybit")
    assert (world.book.name, LIVE in text(await world.say("/balance"))) == ("bybit-live", True)


async def test_keys_for_another_account_are_asked_nothing_but_whose_they_are(open_at):
    world = await open_at("bybit")
    world.venue.user_id += 1
    world.server.requests.clear()
    await world.restart()
    assert "another Bybit account" in text(await world.say("/balance"))
    assert {path for _, path, _ in world.server.requests} == {"/v5/user/query-api"}


async def test_keys_that_are_pasted_in_a_chat_are_not_kept(open_at):
    world = await open_at("bybit")
    card = await world.say(f"here you go {KEY} {SECRET}")
    stored = b"".join(each.read_bytes() for each in world.path.parent.glob("bybit.db*"))
    assert (card.kind, KEY.encode() in stored, SECRET.encode() in stored) == ("error", False, False)
