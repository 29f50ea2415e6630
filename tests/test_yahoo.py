"""Real yfinance against made and recorded replies."""

import asyncio
import json
from datetime import UTC, date, datetime, timedelta

import pytest
import requests

from core.broker import SHARE_STEP
from core.clock import ManualClock
from core.errors import NoData, Unavailable, UnknownSymbol
from core.instruments import AssetKind, Instrument
from core.market import Earnings, Timeframe
from core.money import round_down
from core.options import Option
from market import calendar
from market.cache import CachedMarket
from market.directory import DIRECTORY
from market.fred import Fred
from market.replay import ReplayMarket
from market.symbols import resolve
from market.yahoo import Yahoo
from market.yahoo.archive import YahooArchive
from tests.shared import CONTRACTS, MARKET, needs_recordings
from tests.standins.yahoo import YahooTransport, chart, options
from tests.world import MONDAY, D, at

KO = Instrument("KO", "KO Inc.")
DAYS = [(at(f"2026-03-0{day}T09:30"), 79, 81, 78, close) for day, close in ((5, 79.5), (6, 80.0), (9, 80.80000305))]


AAPL, BTC = (DIRECTORY[each].instrument for each in ("AAPL", "BTC-USD"))
APRIL = date(2026, 4, 17)
SPREAD = Option.named("KO-17APR26-80/82.5C").instrument
TODAY, LAST_WEEK = ({"lastTradeDate": int((MONDAY - timedelta(minutes=each)).timestamp())} for each in (20, 6000))
LISTED = {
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


def split_on(moment, new, old):
    day = int(moment.timestamp())
    return {"splits": {str(day): {"date": day, "numerator": new, "denominator": old, "splitRatio": f"{new}:{old}"}}}


def recorded(name):
    return json.loads((MARKET / "yahoo-replies" / f"{name}.json").read_text())


@pytest.fixture
def wire():
    transport = YahooTransport()
    transport.charts["KO"] = chart("KO", DAYS, regularMarketPrice=80.8)
    transport.options["KO"] = options(80.25, MONDAY, LISTED)
    return transport


@pytest.fixture
def clock():
    return ManualClock(MONDAY)


@pytest.fixture
def yahoo(wire, clock, tmp_path):
    return Yahoo(tmp_path, clock, wire.session, backoff_seconds=0)


@pytest.fixture
def cached(yahoo, db, clock):
    return CachedMarket(yahoo, db, clock)


async def test_a_quote_and_its_previous_close_come_from_one_reply(yahoo, wire):
    quote = await yahoo.quote(await yahoo.lookup("KO"))
    assert (quote.price, quote.previous_close, quote.change, quote.as_of) == (D("80.8"), 80, D("0.01"), MONDAY)
    assert [query["range"] for _, query in wire.requests].count("5d") == 1


@pytest.mark.parametrize("missing", [None, 0])
async def test_a_missing_day_gives_no_change_rather_than_a_wrong_one(yahoo, wire, missing):
    wire.charts["KO"] = chart("KO", [DAYS[0], (DAYS[1][0], *[missing] * 4), DAYS[2]])
    quote = await yahoo.quote(KO)
    assert (quote.previous_close, quote.change) == (None, None)


async def test_a_day_that_traded_with_no_volume_given_has_an_unknown_one(yahoo, wire):
    wire.charts["KO"] = chart("KO", [DAYS[0], (DAYS[1][0], 79.5, 79.5, 79.5, 79.5), DAYS[2]])
    wire.charts["KO"]["chart"]["result"][0]["indicators"]["quote"][0]["volume"] = [None, 0, 1000]
    assert [bar.volume for bar in await yahoo.bars(KO, Timeframe.DAY, 20)] == [None, 0, 1000]


@pytest.mark.parametrize(("new", "old", "after"), [(1, 3, 100), (4, 3, 400), (2, 3, 200), (3, 2, 450), (1, 150, 2)])
async def test_a_split_leaves_whole_shares_whole(yahoo, wire, new, old, after):
    wire.charts["KO"] = chart("KO", DAYS, split_on(DAYS[1][0], new, old))
    (action,) = await yahoo.actions(KO, DAYS[0][0])
    assert round_down(300 * action.value, SHARE_STEP) == after


async def test_a_split_counts_from_its_open_though_its_day_has_no_prices(yahoo, wire, clock):
    opens = DAYS[2][0]
    wire.charts["KO"] = chart("KO", [*DAYS[:2], (opens, None, None, None, None)], split_on(opens, 2, 1))
    assert [(each.effective, each.value) for each in await yahoo.actions(KO, DAYS[0][0])] == [(opens, 2)]
    assert len(await yahoo.bars(KO, Timeframe.DAY, 20)) == 2
    clock.move_to(opens - timedelta(minutes=1))
    assert await yahoo.actions(KO, DAYS[0][0]) == []


@pytest.mark.parametrize(
    "outage",
    [
        (429, "Too Many Requests"),
        (500, "<html>Oops</html>"),
        (500, {"chart": {"result": None, "error": {"code": "Internal", "description": "Internal error"}}}),
        (401, {"finance": {"result": None, "error": {"code": "Unauthorized", "description": "Invalid Crumb"}}}),
        (200, "Will be right back"),
        requests.ConnectionError(),
    ],
)
async def test_an_outage_is_not_an_unknown_symbol_and_is_not_remembered(yahoo, wire, outage):
    wire.outage = outage
    for ask in (
        yahoo.lookup("KO"),
        yahoo.earnings(KO),
        yahoo.fundamentals(KO),
        yahoo.search("coke"),
        yahoo.news(KO),
        yahoo.actions(KO, MONDAY),
    ):
        with pytest.raises(Unavailable, match="Try again") as raised:
            await ask
        assert not isinstance(raised.value, NoData)
    wire.outage = None
    assert (await yahoo.lookup("KO")).name == "KO Inc."
    with pytest.raises(UnknownSymbol):
        await yahoo.lookup("ZZZZQ")


async def test_two_429s_are_waited_out_and_a_longer_outage_gives_the_last_quote_labelled(cached, wire, clock):
    wire.faults = [(429, "Too Many Requests")] * 2
    assert not (await cached.quote(KO)).from_outage
    wire.outage = (429, "Too Many Requests")
    clock.move_to(MONDAY + timedelta(minutes=1))
    quote = await cached.quote(KO)
    assert (quote.from_outage, quote.as_of) == (True, MONDAY)


async def test_concurrent_requests_make_one_fetch_even_if_one_caller_gives_up(cached, wire):
    asking = [asyncio.create_task(cached.bars(KO, Timeframe.DAY, 80)) for _ in range(20)]
    await asyncio.sleep(0)
    asking[0].cancel()
    assert {len(bars) for bars in await asyncio.gather(*asking[1:])} == {3}
    assert [query["range"] for _, query in wire.requests].count("3mo") == 1


async def test_earnings_are_kept_24_hours_across_restarts(yahoo, wire, db, clock):
    wire.summaries["KO"] = {"calendarEvents": {"earnings": {"earningsDate": [int(at("2026-04-28T12:00").timestamp())]}}}
    for hours, fetches in ((0, 1), (23, 1), (25, 2)):
        clock.move_to(MONDAY + timedelta(hours=hours))
        assert await CachedMarket(yahoo, db, clock).earnings(KO) == Earnings(date(2026, 4, 28))
        assert len(wire.requests) == fetches


async def test_an_orders_path_leaves_out_the_minute_in_which_it_was_placed(yahoo, wire):
    minutes = [(at(f"2026-03-09T09:5{n}"), 80, 81, 70 + n, 80) for n in range(5, 9)]
    wire.charts["KO", "1m"] = chart("KO", minutes, interval="1m")
    assert [each.low for each in await yahoo.path(KO, at("2026-03-09T09:56:30"))] == [77, 78]


async def test_news_survives_empty_and_broken_stories(yahoo, wire):
    story = {
        "__typename": "Story",
        "id": "1",
        "title": "Coke rises",
        "contentAttributes": {"publishTime": "2026-03-09T12:00:00Z"},
    }
    wire.stories = [None, {"__typename": "AssetError"}, {"__typename": "Video", "title": "Undated"}, story]
    assert [(each.title, each.publisher, each.url) for each in await yahoo.news(KO)] == [
        ("Coke rises", "Yahoo Finance", None)
    ]


async def test_a_replay_of_yahoos_history_hides_the_future(yahoo):
    replay = ManualClock(at("2026-03-06T11:00"))
    market = ReplayMarket(YahooArchive(yahoo, replay, Fred(replay)), replay)
    assert ((await market.quote(KO)).price, len(await market.bars(KO, Timeframe.DAY, 30))) == (79, 1)


@needs_recordings
class TestRecordedReplies:
    @pytest.mark.parametrize(
        ("reply", "symbol", "kind", "currency", "tradable"),
        [
            ("chart-AAPL-6mo", "AAPL", "stock", "USD", True),
            ("chart-AAPL-dividend-split", "AAPL", "stock", "USD", True),
            ("chart-NVDA-1y-split", "NVDA", "stock", "USD", True),
            ("chart-QQQ-etf", "QQQ", "fund", "USD", True),
            ("chart-BTC-USD", "BTC-USD", "coin", "USD", True),
            ("chart-WSU.DE-eur", "WSU.DE", "stock", "EUR", False),
            ("chart-OCDO.L-pence", "OCDO.L", "stock", "GBP", False),
            ("chart-EURUSD-fx", "EURUSD=X", "reference", "USD", False),
            ("chart-GC-future", "GC=F", "reference", "USD", False),
            ("chart-fund", "0P000071W8.TO", "reference", "CAD", False),
        ],
    )
    async def test_every_chart(self, yahoo, wire, reply, symbol, kind, currency, tradable):
        wire.charts[symbol] = recorded(reply)
        result = recorded(reply)["chart"]["result"][0]
        scale = 100 if currency == "GBP" else 1
        instrument = await resolve(yahoo, symbol.lower())
        assert (instrument.kind, instrument.currency, instrument.is_tradable) == (kind, currency, tradable)
        quote, bars = await yahoo.quote(instrument), await yahoo.bars(instrument, Timeframe.DAY, 30)
        assert quote.price * scale == D(str(result["meta"]["regularMarketPrice"]))
        assert float(bars[0].close * scale) == pytest.approx(result["indicators"]["quote"][0]["close"][0])
        # Only that recording has the day before its own price.
        assert (quote.previous_close is not None) == (reply == "chart-AAPL-6mo")

    async def test_no_bars_and_an_unknown_symbol(self, yahoo, wire):
        wire.charts |= {"AAPL": recorded("chart-AAPL-1m-no-bars"), "NOPE": recorded("chart-404-unknown-symbol")}
        with pytest.raises(NoData):
            await yahoo.bars(Instrument("AAPL", "Apple"), Timeframe.FIVE_MINUTES, 1)
        with pytest.raises(UnknownSymbol):
            await yahoo.lookup("NOPE")

    async def test_splits_and_dividends(self, yahoo, wire):
        wire.charts["AAPL"] = recorded("chart-AAPL-dividend-split")
        actions = await yahoo.actions(Instrument("AAPL", "Apple"), at("2020-08-28T10:00"))
        assert [(each.kind, each.effective, each.value) for each in actions] == [
            ("split", at("2020-08-31T09:30"), 4),
            ("dividend", at("2020-11-06T09:30"), D("0.205")),
        ]

    @staticmethod
    def load_info(wire, symbol, summary, quote):
        wire.summaries[symbol] = recorded(summary)["quoteSummary"]["result"][0]
        if quote:
            wire.quotes[symbol] = json.loads((CONTRACTS / "yahoo/yahoo-finance2" / f"quote-{symbol}.json").read_text())[
                "body"
            ]

    @pytest.mark.parametrize("with_quote", [True, False])
    async def test_units_do_not_depend_on_which_request_answered(self, yahoo, wire, clock, with_quote):
        self.load_info(wire, "AAPL", "quoteSummary-AAPL", with_quote)
        figures = {
            each.name: float(each.value) for each in (await yahoo.fundamentals(Instrument("AAPL", "Apple"))).figures
        }
        assert figures["Dividend yield"] == pytest.approx(0.0041, abs=0.0002)
        assert (figures["Debt/equity"], figures["Revenue growth, year on year"]) == (1.45, 0.04)
        assert await yahoo.earnings(Instrument("AAPL", "Apple")) == Earnings(None)
        clock.move_to(datetime(2025, 2, 24, tzinfo=UTC))
        assert await yahoo.earnings(Instrument("AAPL", "Apple")) == Earnings(date(2025, 4, 30), estimated=True)

    @pytest.mark.parametrize(
        ("instrument", "summary", "figure", "low", "high"),
        [
            (Instrument("OCDO.L", "Ocado", currency="GBP"), "quoteSummary-OCDO.L-pence", "Market cap", 1e9, 1e10),
            (Instrument("QQQ", "QQQ", AssetKind.FUND), "quoteSummary-QQQ-etf", "Expense ratio", 0.0019, 0.0021),
            (Instrument("BTC-USD", "Bitcoin", AssetKind.COIN), "quoteSummary-BTC-USD", "Market cap", 1e12, 3e12),
        ],
    )
    async def test_pence_funds_and_coins(self, yahoo, wire, instrument, summary, figure, low, high):
        self.load_info(wire, instrument.symbol, summary, quote=True)
        assert (
            low
            < next(each.value for each in (await yahoo.fundamentals(instrument)).figures if each.name == figure)
            < high
        )
        assert await yahoo.sector(instrument) == {"OCDO.L": "Consumer Defensive"}.get(instrument.symbol)

    @pytest.mark.parametrize(
        ("symbol", "quote"), [("ADH", None), ("SIX", "quote-SIX-delisted-empty"), ("SI", "quote-SI-delisted")]
    )
    async def test_dead_symbols_have_no_figures_and_no_date(self, yahoo, wire, symbol, quote):
        self.load_info(wire, "ADH", "quoteSummary-ADH-dead", quote=False)
        wire.quotes |= {symbol: recorded(quote)} if quote else {}
        with pytest.raises(NoData):
            await yahoo.fundamentals(Instrument(symbol, symbol))
        assert await yahoo.earnings(Instrument(symbol, symbol)) == Earnings(None)

    async def test_a_name_is_found_by_search_and_a_loose_match_is_only_suggested(self, yahoo, wire):
        wire.charts["OCDO.L"] = recorded("chart-OCDO.L-pence")
        wire.searches |= {
            "ocado": recorded("search-OCDO.L"),
            "an isin": recorded("search-by-isin"),
            "a sedol": recorded("search-by-sedol"),
        }
        assert (await resolve(yahoo, "ocado")).symbol == "OCDO.L"
        for typed, suggested in (("an isin", []), ("a sedol", ["MNTN.L"])):
            with pytest.raises(UnknownSymbol) as unknown:
                await resolve(yahoo, typed)
            assert [choice.words for choice in unknown.value.choices] == suggested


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
    wire.options["KO"] = options(80.25, at(f"2026-03-{priced}"), LISTED)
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
    clock.move_to(MONDAY + timedelta(minutes=1))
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
    wire.options["KO"] = options(81, MONDAY, LISTED)
    clock.move_to(MONDAY + timedelta(seconds=10))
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
