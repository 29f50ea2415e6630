"""Alpaca's market data through the real SDK, with prices that a test sets standing behind it."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest
from aiohttp import web

from agent.tools import market as tools
from brokers.alpaca.client import AlpacaClient
from core.charts import DEFAULT_SPAN
from core.clock import ManualClock
from core.errors import NoData, Unavailable
from core.instruments import AssetKind, Instrument
from core.market import CorporateAction, Headline, Timeframe
from market import calendar
from market.alpaca import AlpacaMarket
from market.cache import CachedMarket
from market.directory import DIRECTORY
from tests.standins.alpaca import KEY, SECRET, AlpacaServer, Venue
from tests.standins.alpaca.market_data import bar, bid_and_ask, daily_bar, dividend, split, story, trade
from tests.world import MONDAY, TOYOTA, D, SetMarket, World, at, text
from tests.world import bar as their_bar

KO, BRK, BTC, AMD = (DIRECTORY[each].instrument for each in ("KO", "BRK-B", "BTC-USD", "AMD"))
THURSDAY, FRIDAY, TODAY = date(2026, 3, 5), date(2026, 3, 6), MONDAY.date()
BEHIND, MINUTE = SetMarket.source, timedelta(minutes=1)


def today(time):
    return at(f"2026-03-09T{time}")


def snapshot(latest, close=81, previous=80, days=(TODAY, FRIDAY)):
    return {"latestTrade": latest, "dailyBar": daily_bar(days[0], close), "prevDailyBar": daily_bar(days[1], previous)}


def year_of_days():
    return [daily_bar(each.day, 80, 82, 79, 81) for each in calendar.sessions_between("XNYS", date(2025, 1, 2), TODAY)]


@pytest.fixture
def clock():
    return ManualClock(MONDAY)


@pytest.fixture
async def server(clock):
    async with AlpacaServer(Venue(clock, {"KO": 80, "BRK-B": 500, "BTC-USD": 60_000})).serving() as serving:
        yield serving
    assert serving.violations == []


@pytest.fixture
def feed(server):
    return server.market


@pytest.fixture
def behind(clock):
    return SetMarket(clock)


@pytest.fixture
def market(server, behind, clock):
    with closing(AlpacaClient(KEY, SECRET, server.url, server.url, clock=clock)) as client:
        yield AlpacaMarket(client.data, behind, clock)


@pytest.fixture
async def desk(market, clock, db, tmp_path):
    world = World(tmp_path / "world.db")
    world.clock, world.market = clock, CachedMarket(market, db, clock)
    await world.start()
    yield world
    await world.stop()


async def test_a_quote_and_its_previous_close_come_from_one_reply(market, feed):
    feed.snapshots["KO"] = snapshot(trade(MONDAY, 80.8)) | {"latestQuote": bid_and_ask(MONDAY, 0, 190.21)}
    quote = await market.quote(KO)
    assert (quote.price, quote.change, quote.as_of, quote.source) == (D("80.8"), D("0.01"), MONDAY, "Alpaca IEX, live")
    assert feed.queries == [("/v2/stocks/snapshots", {"symbols": "KO", "feed": "iex"})]


async def test_share_classes_and_coins_are_spelt_alpacas_way(market, feed):
    assert [(await market.quote(each)).price for each in (BRK, BTC)] == [500, 60_000]
    await market.news(BTC)
    assert [query["symbols"] for _, query in feed.queries] == ["BRK.B", "BTC/USD", "BTCUSD"]


@pytest.mark.parametrize(
    ("days", "previous"), [((FRIDAY, THURSDAY), 81), ((TODAY, THURSDAY), None), ((TODAY, FRIDAY), 80)]
)
async def test_the_previous_close_is_the_previous_sessions_or_unknown(market, feed, days, previous):
    feed.snapshots["KO"] = snapshot(trade(MONDAY, 80.8), days=days)
    assert (await market.quote(KO)).previous_close == previous


@pytest.mark.parametrize(
    "given",
    [
        None,
        {},
        {"latestQuote": bid_and_ask(MONDAY, 0, 0)},
        snapshot(trade(MONDAY, 0)),
        snapshot(trade(MONDAY - 3 * MINUTE, 80)),
        snapshot(trade(MONDAY, 80) | {"u": "canceled"}),
    ],
)
async def test_with_no_fresh_price_at_alpaca_the_whole_quote_comes_from_behind(market, feed, given):
    feed.snapshots["KO"] = given
    quote = await market.quote(KO)
    assert (quote.price, quote.previous_close, quote.source) == (100, 100, BEHIND)


@pytest.mark.parametrize("behind_is_down", [False, True])
@pytest.mark.parametrize(
    ("now", "traded", "conditions"),
    [
        ("2026-03-09T09:30:20", "2026-03-09T09:29:50", "@"),
        ("2026-03-09T09:30:20", "2026-03-09T09:30:01", "@T"),
        ("2026-03-09T16:01", "2026-03-09T16:00:30", "@"),
        ("2026-03-09T18:00", "2026-03-09T17:40", "@T"),
        ("2026-03-10T08:00", "2026-03-10T07:40", "@T"),
        ("2026-11-27T13:05", "2026-11-27T13:04", "@"),
    ],
)
async def test_an_extended_hours_trade_never_passes_for_the_price(
    market, feed, behind, clock, now, traded, conditions, behind_is_down
):
    clock.move_to(at(now))
    feed.snapshots["KO"] = {"latestTrade": trade(at(traded), 55, conditions=conditions)}
    if behind_is_down:
        behind.down.add("all")
        with pytest.raises(Unavailable):
            await market.quote(KO)
    else:
        assert (await market.quote(KO)).price == 100


async def test_after_hours_the_price_is_the_days_close(market, feed, clock):
    clock.move_to(today("18:00"))
    feed.delayed_snapshots["KO"] = snapshot(trade(today("17:40"), 55, conditions="T"))
    quote = await market.quote(KO)
    assert (quote.price, quote.previous_close, quote.as_of) == (81, 80, today("16:00"))
    assert quote.source == "Alpaca SIP, at the close"

    clock.move_to(at("2026-03-10T08:00"))
    early = trade(at("2026-03-10T07:40"), 55, conditions="T")
    feed.delayed_snapshots["KO"] = snapshot(early, 55, 81, days=(date(2026, 3, 10), TODAY))
    assert (await market.quote(KO)).price == 81


async def test_with_iex_stale_and_nothing_behind_the_newest_late_price_says_how_late(market, feed, behind):
    behind.down.add("all")
    feed.delayed_snapshots["KO"] = snapshot(trade(MONDAY - 15 * MINUTE, 79))
    for age, price, source in ((25, 79, "Alpaca SIP, 15 min late"), (5, 78, "Alpaca IEX, 5 min late")):
        feed.snapshots["KO"] = snapshot(trade(MONDAY - age * MINUTE, 78))
        quote = await market.quote(KO)
        assert (quote.price, quote.source) == (price, source)


@pytest.mark.parametrize(
    ("bid", "ask", "price"), [(60_000, 60_010, 60_005), (0, 60_010, 50_000), (60_000, 0, 50_000), (55e3, 65e3, 50_000)]
)
async def test_a_quiet_coin_takes_a_midpoint_only_from_a_real_and_narrow_market(market, feed, bid, ask, price):
    old = trade(MONDAY - 30 * MINUTE, 59_000, coin=True)
    feed.snapshots["BTC/USD"] = {"latestTrade": old, "latestQuote": bid_and_ask(MONDAY, bid, ask, coin=True)}
    assert (await market.quote(BTC)).price == price


@pytest.mark.parametrize(("actions", "previous"), [([split("KO", TODAY, 10, 1)], None), ([], 80)])
async def test_a_split_is_not_shown_as_a_crash_and_a_crash_is(market, feed, actions, previous):
    feed.snapshots["KO"], feed.actions = snapshot(trade(MONDAY, 8)), actions
    assert (await market.quote(KO)).previous_close == previous


@pytest.mark.parametrize("fault", ["504 before", "429", "drop", 403, "nonsense"])
async def test_when_alpaca_fails_every_figure_comes_from_behind(market, server, behind, fault):
    behind.daily["KO"] = behind.tape["KO"] = [their_bar(MONDAY - 5 * MINUTE, 1, 1, 1, 1)]
    behind.headlines["KO"] = [Headline("Coke rises", "Reuters", MONDAY)]
    behind.corporate["KO"] = [CorporateAction("split", today("09:30"), D(2))]
    for _ in range(5):
        replies = {403: web.json_response({"message": "no"}, status=403), "nonsense": web.json_response({"KO": 7})}
        server.trouble("GET", "*", replies.get(fault, fault))
    assert (await market.quote(KO)).source == BEHIND
    assert await market.bars(KO, Timeframe.DAY, 9) == await market.path(KO, today("09:40")) == behind.daily["KO"]
    assert await market.news(KO) == behind.headlines["KO"]
    assert await market.actions(KO, today("09:00")) == behind.corporate["KO"]


async def test_an_outage_is_never_reported_as_no_data_or_no_split(market, server, behind):
    server.trouble("GET", "*", "504 before")
    with pytest.raises(Unavailable, match="Alpaca is not answering") as raised:
        await market.bars(KO, Timeframe.DAY, 9)
    assert not isinstance(raised.value, NoData)
    with pytest.raises(NoData):
        await market.bars(KO, Timeframe.DAY, 9)
    server.trouble("GET", "*", "504 before")
    behind.down.add("all")
    with pytest.raises(Unavailable):
        await market.actions(KO, today("09:00"))


async def test_alpaca_is_never_asked_for_what_it_does_not_carry(market, server, behind):
    behind.prices["^VIX"] = 20
    for each in (TOYOTA, Instrument("^VIX", "VIX", AssetKind.REFERENCE)):
        assert (await market.quote(each)).source == BEHIND
        await market.news(each), await market.actions(each, MONDAY), await market.path(each, MONDAY)
    assert (await market.lookup("KO"), await market.sector(KO)) == (KO, await behind.sector(KO))
    assert (await market.earnings(KO), await market.actions(BTC, MONDAY)) == (await behind.earnings(KO), ())
    assert server.requests == []


async def test_bars_are_of_all_exchanges_adjusted_and_paged_to_the_end(market, feed):
    feed.bars["KO", "1Day"], feed.page_size = year_of_days(), 100
    bars = await market.bars(KO, Timeframe.DAY, 380)
    assert bars[0].start <= MONDAY - timedelta(days=380)
    assert (bars[-1].start, bars[-1].end, bars[-1].volume) == (today("09:30"), today("16:00"), 1000)
    assert {each.source for each in bars} == {"Alpaca SIP, 15 min late"}
    assert [(query["feed"], query["adjustment"], "end" in query) for _, query in feed.queries] == 3 * [
        ("sip", "split", False)
    ]


async def test_a_page_that_leads_to_itself_ends(market, server):
    for _ in range(2):
        server.trouble("GET", "*", web.json_response({"bars": {}, "next_page_token": "1"}))
    with pytest.raises(Unavailable, match="cannot read"):
        await market.bars(KO, Timeframe.DAY, 9)


async def test_bars_leave_out_extended_hours_and_zeros_and_hours_start_at_the_bell(market, feed, clock):
    prices = {"09:00": 1, "09:30": 80, "10:00": 81, "10:30": 82, "11:00": 0, "15:30": 83, "16:00": 2}
    feed.bars["KO", "30Min"] = [bar(today(time), price) for time, price in prices.items()]
    feed.bars["KO", "1Day"] = [daily_bar(TODAY, 80), daily_bar(date(2026, 3, 10), 1)]
    clock.move_to(at("2026-03-10T09:40"))
    assert [(each.start, each.open, each.close) for each in await market.bars(KO, Timeframe.HOUR, 5)] == [
        (today("09:30"), 80, 81),
        (today("10:30"), 82, 82),
        (today("15:30"), 83, 83),
    ]
    assert [each.close for each in await market.bars(KO, Timeframe.DAY, 5)] == [80]


async def test_bars_that_stopped_long_ago_give_way(market, feed, behind):
    feed.bars["KO", "1Day"], behind.daily["KO"] = year_of_days()[:-20], [their_bar(MONDAY, 1, 1, 1, 1)]
    assert await market.bars(KO, Timeframe.DAY, 380) == behind.daily["KO"]


async def test_a_coins_bars_have_no_volume_rather_than_zero(market, feed):
    feed.bars["BTC/USD", "1Day"] = [bar(datetime(2026, 3, 8, tzinfo=UTC), 60_000, volume=0.4)]
    (only,) = await market.bars(BTC, Timeframe.DAY, 5)
    assert (only.end, only.volume, only.source) == (datetime(2026, 3, 9, tzinfo=UTC), None, "Alpaca crypto, live")


async def test_a_path_is_of_all_exchanges_as_far_as_allowed_and_then_iex(market, feed):
    for name, price in (("sip", 80), ("iex", 81)):
        feed.bars["KO", "1Min", name] = [bar(today("09:20") + n * MINUTE, price) for n in range(40)]
    path = await market.path(KO, today("09:00"))
    assert [each.start for each in path] == [today("09:30") + n * MINUTE for n in range(30)]
    assert [each.close for each in path] == [80] * 15 + [81] * 15
    assert (await market.path(KO, today("09:50:00.5")))[0].start == today("09:51")


async def test_a_path_that_iex_cannot_finish_comes_from_behind_if_it_can(market, feed, behind):
    feed.bars["KO", "1Min", "sip"] = [bar(today("09:40"), 80)]
    behind.tape["KO"] = [their_bar(today("09:55"), 1, 1, 1, 1)]
    assert await market.path(KO, today("09:35")) == behind.tape["KO"]
    behind.down.add("all")
    assert [each.close for each in await market.path(KO, today("09:35"))] == [80]


async def test_actions_count_from_their_ex_date_whenever_alpaca_processes_them(market, feed):
    paid = date(2026, 4, 1)
    feed.page_size, feed.actions = (
        1,
        [
            split("KO", TODAY, 2, 1),
            split("KO", TODAY, 2, 1),
            split("KO", date(2026, 3, 10), 5, 1),
            split("KO", date(2026, 2, 27), 7, 1),
            dividend("KO", FRIDAY, 0.5, paid),
            dividend("KO", FRIDAY, 2, paid),
        ],
    )
    assert await market.actions(KO, at("2026-03-02T12:00")) == [
        CorporateAction("dividend", at("2026-03-06T09:30"), D("1.25")),
        CorporateAction("split", today("09:30"), D(2)),
    ]


async def test_a_reverse_split_loses_no_share_to_rounding(market, feed):
    feed.actions = [split("BRK.B", TODAY, 1, 3)]
    (action,) = await market.actions(BRK, today("09:00"))
    assert int(300 * action.value) == 100


async def test_news_reaches_back_past_today_and_is_ordered_by_publication(market, feed):
    feed.page_size, feed.stories = (
        1,
        [
            story("Old, and edited", at("2026-03-02T12:00"), ["KO"], updated=MONDAY),
            story("Coke&#39;s Friday", at("2026-03-06T12:00"), ["KO"], url="https://example.com/a"),
        ],
    )
    assert [(each.title, each.publisher, each.url) for each in await market.news(KO)] == [
        ("Coke's Friday", "Benzinga", "https://example.com/a"),
        ("Old, and edited", "Benzinga", None),
    ]


async def test_a_remembered_quote_stops_saying_live_in_an_outage(desk, server, behind, clock):
    await desk.market.quote(KO)
    clock.move_to(MONDAY + MINUTE)
    server.trouble("GET", "*", "504 before")
    behind.down.add("all")
    quote = await desk.market.quote(KO)
    assert (quote.from_outage, quote.as_of, quote.source) == (True, MONDAY, "Alpaca IEX, last known price")


async def test_cards_and_charts_name_the_source_that_gave_each_figure(desk, feed, behind):
    feed.bars["KO", "1Day"], feed.stories = year_of_days(), [story("Coke rises", MONDAY, ["KO"])]
    behind.headlines["AMD"] = [Headline("AMD falls", "Reuters", MONDAY, source=BEHIND)]
    assert "Alpaca IEX, live" in text(await desk.say("/quote ko"))
    assert f"KO: Alpaca IEX, live.\nAMD: {BEHIND}." in text(await desk.say("/quote ko amd"))
    assert "From Alpaca, up to 15 min late." in text(await desk.say("/news ko"))
    assert f"From {BEHIND}." in text(await desk.say("/news amd"))
    picture = await desk.desk.charts.candles(None, KO, DEFAULT_SPAN)
    assert picture.source.startswith("Alpaca SIP, 15 min late; Alpaca IEX, live · ")


async def test_the_agents_tools_name_the_source_that_gave_each_figure(desk, feed, behind):
    feed.bars["KO", "1Day"], feed.stories = year_of_days(), [story("Coke rises", MONDAY, ["KO"])]
    behind.daily["KO"] = [replace(their_bar(MONDAY, 1, 1, 1, 1), source=BEHIND)]
    context = SimpleNamespace(services=desk.desk, resolve=desk.market.lookup, quoted=set())
    history = await tools.price_history(context, "KO", ["1d", "5m"])
    assert (history["1d"]["source"], history["5m"]["source"]) == ("Alpaca SIP, 15 min late", BEHIND)
    assert (await tools.quote(context, "KO"))["source"] == "Alpaca IEX, live"
    assert (await tools.news(context, "KO"))["source"] == "Alpaca, up to 15 min late"


async def test_yesterdays_change_from_one_feed_is_never_laid_on_the_close_from_another(market, feed, behind):
    friday = trade(at("2026-03-06T15:59"), 44.82)
    feed.snapshots["KO"] = snapshot(friday, close=44.82, previous=28.39, days=(FRIDAY, THURSDAY))
    behind.prices["KO"], behind.previous_closes["KO"] = 45, 44.82
    quote = await market.quote(KO)
    assert (quote.price, quote.previous_close, quote.as_of, quote.source) == (45, D("44.82"), MONDAY, BEHIND)
