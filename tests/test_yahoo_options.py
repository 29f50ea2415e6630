"""Option chains through real yfinance."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest

from core.clock import ManualClock
from core.errors import NoData, Unavailable
from core.options import Option
from market import calendar
from market.cache import CachedMarket
from market.directory import DIRECTORY
from market.yahoo import Yahoo
from tests.shared import MARKET, needs_recordings
from tests.standins.yahoo import YahooTransport, chart, options
from tests.world import D, at

KO, AAPL, BTC = (DIRECTORY[each].instrument for each in ("KO", "AAPL", "BTC-USD"))
NOW, APRIL = at("2026-03-09T11:00"), date(2026, 4, 17)
SPREAD = Option.named("KO-17APR26-80/82.5C").instrument
TODAY, LAST_WEEK = ({"lastTradeDate": int((NOW - timedelta(hours=each)).timestamp())} for each in (1, 100))
CONTRACTS = {
    "KO260306C00080000": {"bid": 1, "ask": 1.1},
    "KO260313C00080000": {"bid": 1, "ask": 1.1},
    "KO260417C00080000": {"bid": 2, "ask": 2.1, "volume": 300, "openInterest": 900, "lastPrice": 2.05} | TODAY,
    "KO260417C00082500": {"bid": 0.9, "ask": 1, "volume": 7, "lastPrice": 3, "change": 1} | LAST_WEEK,
    "KO260417C00085000": {"ask": 0.4},
    "KO260417C00090000": {"bid": 0.1, "ask": 0.2, "contractSize": "MINI"},
    "KO1260417C00080000": {"bid": 9, "ask": 9.5},
    "KOX260417C00080000": {"bid": 9, "ask": 9.5},
    "KO260417P00080000": {"bid": 0, "ask": 0.05, "lastPrice": 0.05, "change": -0.25000001} | TODAY,
}


@pytest.fixture
def wire():
    transport = YahooTransport()
    transport.charts["KO"] = chart("KO", [(at("2026-03-09T09:30"), 80, 81, 79, 80.25)])
    transport.options["KO"] = options(80.25, NOW, CONTRACTS)
    return transport


@pytest.fixture
def clock():
    return ManualClock(NOW)


@pytest.fixture
def yahoo(wire, clock, tmp_path):
    return Yahoo(tmp_path, clock, wire.session, backoff_seconds=0)


@pytest.fixture
def cached(yahoo, db, clock):
    return CachedMarket(yahoo, db, clock)


def chain_requests(wire):
    return sum("/options/" in path for path, _ in wire.requests)


async def test_a_chain_has_standard_contracts_and_only_this_sessions_trades(yahoo):
    assert await yahoo.expiries(KO) == [date(2026, 3, 13), APRIL]
    quotes = (await yahoo.chain(KO, APRIL)).quotes
    assert [(e.contract.occ[8:], e.bid, e.ask, e.volume, e.open_interest, e.previous_close) for e in quotes] == [
        ("C00080000", 2, D("2.1"), 300, 900, None),
        ("C00082500", D("0.9"), 1, 0, None, None),
        ("P00080000", 0, D("0.05"), None, None, D("0.3")),
    ]


@pytest.mark.parametrize(
    ("priced", "now", "as_of", "delay", "stale"),
    [
        ("09T11:00", "09T11:00", "09T10:45", "15 min late", False),
        ("09T10:00", "09T11:00", "09T10:00", "60 min late", True),
        ("10T09:35", "10T09:35", "09T16:00", "17 hours old", True),
        ("09T16:00", "09T19:00", "09T16:00", "at the close", False),
    ],
)
async def test_an_options_quote_is_dated_by_yahoos_delay(priced, now, as_of, delay, stale, yahoo, wire, clock):
    wire.options["KO"] = options(80.25, at(f"2026-03-{priced}"), CONTRACTS)
    clock.move_to(now := at(f"2026-03-{now}"))
    quote = await yahoo.quote(await yahoo.lookup(SPREAD.symbol))
    assert (quote.bid, quote.price, quote.ask, quote.underlying) == (100, 110, 120, D("80.25"))
    assert (quote.as_of, quote.source) == (at(f"2026-03-{as_of}"), f"Yahoo Finance, {delay}")
    assert quote.is_stale(calendar.session_at("XNYS", now), now) is stale


async def test_what_is_not_listed_is_no_outage(yahoo, wire):
    for ask in (yahoo.expiries(BTC), yahoo.chain(KO, date(2026, 3, 6))):
        with pytest.raises(NoData, match="no quotes for options"):
            await ask
    assert wire.requests == []
    for ask in (yahoo.expiries(AAPL), yahoo.chain(AAPL, APRIL), yahoo.chain(KO, date(2026, 4, 16))):
        with pytest.raises(NoData, match="no quotes for options"):
            await ask


@pytest.mark.parametrize("outage", [(500, {"optionChain": {"result": []}}), (429, "Too Many Requests"), (200, "<p>")])
async def test_an_outage_is_not_a_lack_of_options(outage, cached, wire, clock):
    await cached.quote(SPREAD)
    clock.move_to(NOW + timedelta(minutes=1))
    wire.outage = outage
    for ask in (lambda: cached.expiries(KO), lambda: cached.chain(KO, APRIL)):
        with pytest.raises(Unavailable) as raised:
            await ask()
        assert not isinstance(raised.value, NoData)
    last = await cached.quote(SPREAD)
    assert (last.price, last.from_outage) == (110, True)


async def test_one_chain_serves_every_quote_of_its_expiry_for_some_seconds(cached, wire, clock):
    await cached.chain(KO, APRIL)
    asked = chain_requests(wire)
    assert (await cached.quote(SPREAD)).price == 110
    assert (await cached.quote(await cached.lookup("KO260417P00080000"))).bid == 0
    assert await cached.sector(SPREAD) == DIRECTORY["KO"].sector
    assert chain_requests(wire) == asked
    wire.options["KO"] = options(81, NOW, CONTRACTS)
    clock.move_to(NOW + timedelta(seconds=10))
    assert (await cached.quote(SPREAD)).underlying == 81
    with pytest.raises(NoData, match="no usable quote"):
        await cached.quote(await cached.lookup("KO-17APR26-80/85C"))


@needs_recordings
@pytest.mark.parametrize("name", ["AAPL-2025-10-17", "AAPL"])
async def test_recorded_chains_are_read_whole(name, yahoo, wire, clock):
    body = json.loads((MARKET / "yahoo-replies" / f"options-{name}.json").read_text())
    found = wire.options["AAPL"] = body["optionChain"]["result"][0]
    clock.move_to(datetime.fromtimestamp(found["quote"]["regularMarketTime"], UTC) + timedelta(hours=1))
    expiries = await yahoo.expiries(AAPL)
    chain, rows = await yahoo.chain(AAPL, expiries[0]), found["options"][0]
    assert {each.contract.occ: (float(each.bid), float(each.ask)) for each in chain.quotes} == {
        row["contractSymbol"]: (row["bid"], row["ask"]) for row in rows["calls"] + rows["puts"] if "bid" in row
    }
    assert (float(chain.price), chain.source) == (found["quote"]["regularMarketPrice"], "Yahoo Finance, at the close")
    with pytest.raises(NoData):
        await yahoo.chain(AAPL, expiries[1])
