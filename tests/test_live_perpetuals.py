"""One suite for both venues' public data, each through the desk's own wiring."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from bot.markets import market_for
from bot.settings import Settings
from core.clock import ManualClock
from core.errors import NoData, Unavailable, UnknownSymbol
from core.market import Funding, FundingRate, Timeframe
from market.directory import DIRECTORY
from market.perpetuals import HOUR, milliseconds
from market.perpetuals.hyperliquid import Hyperliquid
from market.symbols import resolve
from tests.shared import CONTRACTS, needs_recordings
from tests.standins.perpetuals import QUESTION, BybitMarketServer, HyperliquidServer, Listed
from tests.world import D

BTC = DIRECTORY["BTC-PERP"].instrument
MIDNIGHT = datetime(2026, 3, 9, tzinfo=UTC)
NOW = MIDNIGHT + timedelta(hours=16, minutes=30, seconds=20)
only_hyperliquid = pytest.mark.parametrize("server", [HyperliquidServer], indirect=True)
only_bybit = pytest.mark.parametrize("server", [BybitMarketServer], indirect=True)


@pytest.fixture
def clock():
    return ManualClock(NOW)


@pytest.fixture(params=[HyperliquidServer, BybitMarketServer])
async def server(request, clock):
    async with request.param(clock).serving() as server:
        server.coins["BTC"] = Listed("60600.0", earlier={milliseconds(MIDNIGHT - timedelta(days=1)): "60000.0"})
        yield server
    assert server.violations == []


@pytest.fixture
def market(server, db, clock):
    settings = Settings(hyperliquid_base_url=server.url, bybit_base_url=server.url)
    brokers = "paper,bybit" if isinstance(server, BybitMarketServer) else "paper"
    return market_for(settings.model_copy(update={"broker_service": brokers}), None, db, clock)


async def test_a_quote_has_its_funding_and_the_change_since_midnight(market, server):
    quote = await market.quote(await resolve(market, "btc perp"))
    assert (quote.price, quote.change, quote.as_of) == (60600, D("0.01"), NOW)
    assert quote.funding == FundingRate(D("0.0001"), server.hours)
    assert quote.source == {1: "Hyperliquid, live", 8: "Bybit testnet, live"}[server.hours]


async def test_a_missing_rate_is_unknown_and_not_zero(market, server):
    server.coins["BTC"].rate = None
    assert (await market.quote(BTC)).funding is None
    with pytest.raises(NoData, match="no record of the funding"):
        await market.funding(BTC, NOW - timedelta(days=2))


async def test_the_venue_says_what_is_listed(market, server):
    server.coins |= {"HYPE": Listed("30"), "FTM": Listed("0.5", trading=False)}
    assert (await market.quote(await resolve(market, "hype-perp"))).price == 30
    for symbol in ("FTM-PERP", "NOPE-PERP"):
        with pytest.raises(UnknownSymbol):
            await resolve(market, symbol)
    with pytest.raises(NoData, match="no perpetual on ETH"):
        await market.quote(await market.lookup("ETH-PERP"))


@pytest.mark.parametrize(
    "outage", [(500, "null"), (429, "slow down"), (200, "<html>"), (200, {}), (200, []), (403, "no"), "drop"]
)
async def test_an_outage_is_never_an_unknown_symbol_or_an_empty_history(outage, market, server, clock):
    await market.quote(BTC)
    clock.move_to(NOW + timedelta(hours=2))
    server.outage = outage
    last = await market.quote(BTC)
    assert (last.price, last.from_outage, last.as_of) == (60600, True, NOW)
    for ask in (lambda: market.lookup("HYPE-PERP"), lambda: market.path(BTC, NOW), lambda: market.funding(BTC, NOW)):
        with pytest.raises(Unavailable) as raised:
            await ask()
        assert not isinstance(raised.value, NoData)


async def test_a_price_does_without_its_previous_close(market, server):
    async def failing_for_candles():
        request = server.requests[-1]
        is_for_candles = request.path.endswith("kline") or "req" in (request.get(QUESTION) or {})
        server.outage = (500, "null") if is_for_candles else None

    server.gate = failing_for_candles
    quote = await market.quote(BTC)
    assert (quote.price, quote.previous_close, quote.from_outage) == (60600, None, False)


@pytest.mark.parametrize(
    ("timeframe", "days", "minutes"),
    [(Timeframe.FIVE_MINUTES, 5, 5), (Timeframe.HOUR, 27, 60), (Timeframe.DAY, 1200, 1440)],
)
async def test_bars_cover_the_period_with_no_gap_or_repeat(timeframe, days, minutes, market):
    bars = await market.bars(BTC, timeframe, days)
    assert bars[0].start <= NOW - timedelta(days=days)
    assert bars[-1].start <= NOW < bars[-1].end
    assert [each.start for each in bars] == [bars[0].start + timedelta(minutes=minutes * n) for n in range(len(bars))]
    assert (bars[-1].close, bars[-1].volume) == (60600, 30300)


async def test_weeks_begin_on_monday(market):
    assert {each.start.weekday() for each in (await market.bars(BTC, Timeframe.WEEK, 60))[1:]} == {0}


@pytest.mark.parametrize(("days", "minutes"), [(0.1, 1), (3, 1), (4, 5), (30, 60), (300, 1440)])
async def test_a_path_is_as_fine_as_the_venue_keeps_and_holds_nothing_from_before(days, minutes, market, server):
    since = NOW - timedelta(days=days)
    server.coins["BTC"].dips = {milliseconds(since) - 1: "1", milliseconds(NOW - timedelta(minutes=7)): "55000"}
    bars = await market.path(BTC, since)
    assert {each.end - each.start for each in bars} == {timedelta(minutes=minutes)}
    assert bars[0].start - since < timedelta(minutes=minutes)
    assert min(each.low for each in bars) == 55000


async def test_every_payment_comes_once_on_its_hour_at_that_hours_price(market, server):
    paid = await market.funding(BTC, MIDNIGHT - timedelta(days=80))
    steps = range(server.hours, 80 * 24 + 17, server.hours)
    assert [each.at for each in paid] == [MIDNIGHT - timedelta(days=80) + HOUR * each for each in steps]
    assert Funding(MIDNIGHT - 8 * HOUR, D("0.0001"), 60000) in paid
    assert paid[-1] == Funding(MIDNIGHT + 16 * HOUR, D("0.0001"), 60600)
    assert await market.funding(BTC, paid[-1].at) == []


@only_hyperliquid
async def test_one_reply_prices_every_coin_whatever_its_spelling(market, server):
    server.coins["kPEPE"] = Listed("0.0041")
    pepe = await resolve(market, "kpepe perp")
    assert [(await market.quote(each)).price for each in (pepe, BTC)] == [D("0.0041"), 60600]
    assert [each[QUESTION]["type"] for each in server.requests].count("metaAndAssetCtxs") == 1


@only_bybit
@pytest.mark.parametrize(
    ("outage", "cause"),
    [
        ((403, "blocked"), "does not serve some countries"),
        ((200, {"retCode": 10006, "retMsg": "Too many visits!", "result": {}}), "limit reached"),
        ((200, {"retCode": 10016, "retMsg": "Server error", "result": {}}), "error 10016"),
    ],
)
async def test_bybits_refusals_are_named(outage, cause, market, server):
    server.outage = outage
    with pytest.raises(Unavailable, match=cause):
        await market.quote(BTC)


@needs_recordings
@only_hyperliquid
async def test_hyperliquids_recorded_exchanges_are_asked_and_read(server, clock):
    venue = Hyperliquid(server.url, clock)
    server.coins["kPEPE"] = Listed("0.0016")
    await venue.ticker("BTC")
    candles, rates = (
        json.loads((CONTRACTS / "hyperliquid" / f"{name}.json").read_text())
        for name in ("candles_snapshot", "funding_history")
    )

    def period(asked):
        return (datetime.fromtimestamp(asked[name] / 1000, UTC) for name in ("startTime", "endTime"))

    server.outage = (200, candles["body"])
    bars = await venue.candles("KPEPE", HOUR, *period(candles["request"]["req"]))
    assert [(milliseconds(e.end) - 1, e.low) for e in bars] == [(e["T"], D(e["l"])) for e in candles["body"]]
    server.outage = (200, rates["body"])
    found = await venue.rates("BTC", *period(rates["request"]))
    assert [each.rate for each in found] == [D(each["fundingRate"]) for each in rates["body"]]
    assert [each[QUESTION] for each in server.requests[1:]] == [candles["request"], rates["request"]]
