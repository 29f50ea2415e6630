"""Five sources of news behind one command."""

import asyncio
import json
import logging
from datetime import UTC, datetime, timedelta

import pytest

from core.errors import NoData, Unavailable
from core.instruments import AssetKind, Instrument, coin
from core.market import Coverage, Headline
from market.directory import DIRECTORY
from tests.newsroom import KEYS, newsroom
from tests.shared import CONTRACTS, needs_recordings
from tests.standins.alpaca.market_data import story
from tests.standins.news import Story
from tests.world import MONDAY, TOYOTA, labels, text

KO, BRK, BTC = (DIRECTORY[each].instrument for each in ("KO", "BRK-B", "BTC-USD"))
NAMES = {"newsapi": "NewsAPI", "massive": "Massive", "brave": "Brave"}
ALL = {"Yahoo Finance", "Alpaca, up to 15 min late", *NAMES.values()}


def ago(hours):
    return MONDAY - timedelta(hours=hours)


def on_yahoo(title, moment):
    return {"__typename": "Story", "id": title, "title": title, "contentAttributes": {"publishTime": str(moment)}}


@pytest.fixture
async def room(tmp_path):
    async with newsroom(tmp_path) as world:
        world.yahoo.stories = [on_yahoo("Told by Yahoo", ago(2))]
        world.alpaca_server.market.stories = [story("Told by Alpaca", ago(4), ["KO"])]
        for name, hours in (("newsapi", 30), ("massive", 1), ("brave", 3)):
            world.servers[name].stories = [Story(f"Told in {name}", ago(hours), f"https://{name}.example/1")]
        yield world


async def sources(room):
    coverage = await room.desk.news.about(KO)
    return {each.source for each in coverage.headlines}, list(coverage.missing)


async def test_all_sources_are_merged_newest_first_with_each_story_once(room):
    room.servers["brave"].stories += [
        Story("<strong>Told</strong> by Yahoo - Reuters", ago(5), "https://copy.example/1"),
        Story("Reworded", ago(1), "https://www.massive.example/1?utm_source=brave"),
        Story("Undated", None, "https://brave.example/2"),
    ]
    room.servers["newsapi"].stories += [
        Story("Coke&#39;s <b>long</b> " + "day " * 200, ago(40), "javascript:alert(1)"),
        Story("[Removed]", ago(41), "https://removed.example"),
        Story(None, ago(42), "https://newsapi.example/2"),
    ]
    coverage = await room.desk.news.about(KO)
    assert [(each.title[:15], each.source, each.url) for each in coverage.headlines] == [
        ("Told in massive", "Massive", "https://massive.example/1"),
        ("Told by Yahoo", "Yahoo Finance", "https://copy.example/1"),
        ("Told in brave", "Brave", "https://brave.example/1"),
        ("Told by Alpaca", "Alpaca, up to 15 min late", None),
        ("Told in newsapi", "NewsAPI", "https://newsapi.example/1"),
        ("Coke's long day", "NewsAPI", None),
    ]
    assert (len(coverage.headlines[-1].title), coverage.missing) == (240, ())
    assert "Missing" not in text(await room.say("/news ko"))


async def test_sources_are_asked_at_the_same_time_and_once_for_many_askers(room):
    together = asyncio.Barrier(3)
    for name in NAMES:
        room.servers[name].gate = together.wait
    assert await asyncio.gather(sources(room), sources(room)) == [(ALL, [])] * 2
    assert [len(room.servers[name].requests) for name in NAMES] == [1, 1, 1]


async def test_nothing_dated_after_the_clock_is_returned(room):
    room.servers["massive"].stories.append(Story("Early", MONDAY + timedelta(minutes=1), "https://a.example/1"))
    assert (await room.desk.news.about(KO)).headlines[0].title == "Told in massive"
    await room.tick(minutes=1)
    assert (await room.desk.news.about(KO)).headlines[0].title == "Early"


@pytest.mark.parametrize("name", NAMES)
async def test_each_service_fails_on_its_own_and_no_key_is_shown(room, name, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    server, odd = room.servers[name], [{"headline": "Another format"}]
    for outage, why in (
        ((500, f"No such key: {server.KEY}"), "not answering"),
        ("drop", "not answering"),
        ((200, "<html>Maintenance</html>"), "unreadable reply"),
        ((200, {"error": server.KEY}), "unreadable reply"),
        ((200, {"status": "OK", "articles": odd, "results": odd}), "unreadable reply"),
        ((200, " " * 5_000_000), "unreadable reply"),
        ((302, "", ("Location", f"{room.servers['fred'].url}/elsewhere")), "error 302"),
        ("hang", "timed out"),
        ((429, {"status": "error"}), "limit reached"),
    ):
        server.outage = outage
        monkeypatch.setattr("market.web.TIMEOUT_SECONDS", 0.1 if outage == "hang" else 8)
        assert await sources(room) == (ALL - {NAMES[name]}, [f"{NAMES[name]} ({why})"])
        await room.tick(seconds=15)
    card = await room.say("/news ko")
    assert f"Missing: {NAMES[name]} (limit reached)." in text(card)
    assert [key for key in KEYS.values() if key in caplog.text + text(card)] == []
    assert room.servers["fred"].requests == []


async def test_yahoo_and_alpaca_each_fail_on_their_own(room):
    room.yahoo.outage = (500, "Oops")
    assert await sources(room) == (ALL - {"Yahoo Finance"}, ["Yahoo Finance (not answering)"])
    room.yahoo.outage = None
    await room.tick(minutes=11)
    room.alpaca_server.trouble("GET", "*", "504 before")
    assert await sources(room) == (ALL - {"Alpaca, up to 15 min late"}, ["Alpaca (not answering)"])


async def test_a_source_that_breaks_does_not_take_the_others_with_it(room):
    room.yahoo.stories = [on_yahoo("Bad date", "yesterday")]
    assert await sources(room) == (ALL - {"Yahoo Finance"}, ["Yahoo Finance (unreadable reply)"])


async def test_a_slow_source_is_not_waited_for_and_its_late_answer_is_kept(room, monkeypatch):
    await sources(room)
    await room.tick(minutes=16)
    await room.say("/settings news market off")
    release = asyncio.Event()
    room.servers["massive"].gate = release.wait
    monkeypatch.setattr("market.news.source.PATIENCE_SECONDS", 1)
    assert await sources(room) == ({"NewsAPI", "Brave"}, ["Massive (timed out)"])
    release.set()
    assert await sources(room) == (set(NAMES.values()), [])
    assert len(room.servers["massive"].requests) == 2


async def test_an_outage_of_all_is_an_error_and_no_stories_is_not(room):
    await room.say("/settings news market off")
    for name in NAMES:
        room.servers[name].outage = (503, "Down")
    with pytest.raises(Unavailable, match=r"Massive \(not answering\), NewsAPI .*, Brave ") as raised:
        await room.desk.news.about(KO)
    assert not isinstance(raised.value, NoData)
    room.servers["massive"].outage = None
    assert await room.desk.news.about(BRK) == Coverage((), ("NewsAPI (not answering)", "Brave (not answering)"))


async def test_answers_are_kept_for_each_sources_own_time_across_restarts(room):
    first = await room.desk.news.about(KO)
    await room.restart()
    assert await room.desk.news.about(KO) == first
    for minutes, requests in ((14, [1, 1, 1]), (2, [1, 2, 1]), (45, [1, 3, 2]), (120, [2, 4, 3])):
        await room.tick(minutes=minutes)
        assert await sources(room) == (ALL, [])
        assert [len(room.servers[name].requests) for name in NAMES] == requests


@pytest.mark.parametrize(("name", "free", "minutes"), [("newsapi", 50, 720), ("massive", 5, 1), ("brave", 32, 1440)])
@pytest.mark.parametrize("paid", [False, True])
async def test_a_free_plan_is_never_overdrawn_and_a_paid_one_is_not_held_back(tmp_path, name, free, minutes, paid):
    off = ",".join({"market", *NAMES} - {name})
    async with newsroom(tmp_path, news_sources_off=off, news_paid_plans=name * paid) as room:
        server, many = room.servers[name], [each.instrument for each in DIRECTORY.values()]
        server.paid = paid
        await asyncio.gather(*(room.desk.news.about(each) for each in many[: free + 2]), return_exceptions=True)
        await room.restart()
        assert ("limit reached" in text(await room.say("/news spy"))) is not paid
        assert len(server.requests) == free + 3 * paid
        await room.tick(minutes=minutes)
        assert (await room.say("/news qqq")).kind == "news"


async def test_a_service_at_its_limit_is_left_alone_for_a_while(room):
    server = room.servers["newsapi"]
    server.outage = (401, {"status": "error", "code": "apiKeyExhausted"})
    await sources(room)
    server.outage = None
    await room.tick(minutes=59)
    assert ((await sources(room))[1], len(server.requests)) == (["NewsAPI (limit reached)"], 1)
    await room.tick(minutes=2)
    assert await sources(room) == (ALL, [])


async def test_a_refused_key_uses_none_of_the_allowance(tmp_path):
    async with newsroom(tmp_path, **dict.fromkeys(KEYS, "a-wrong-key")) as room:
        for _ in range(7):
            assert (await sources(room))[1] == [f"{name} (key refused)" for name in ("Massive", "NewsAPI", "Brave")]


async def test_braves_limit_by_the_second_is_waited_out(room, monkeypatch):
    monkeypatch.setattr("market.news.brave.SPACING_SECONDS", 0)
    room.servers["brave"].too_soon = 1
    assert await sources(room) == (ALL, [])


@pytest.mark.parametrize(
    ("instrument", "newsapi", "massive", "brave"),
    [
        (BTC, '("Bitcoin" OR "XBT") AND (crypto', ["X:BTCUSD"], "Bitcoin crypto"),
        (coin("UNI7083-USD", "Uniswap USD"), '("Uniswap") AND (crypto', [], "Uniswap crypto"),
        (BRK, '("Berkshire Hathaway" OR', ["BRK.B"], "Berkshire Hathaway BRK-B stock"),
        (Instrument("HSY", 'The "Hershey" Company'), '("Hershey") AND (stock', ["HSY"], "Hershey HSY stock"),
        (TOYOTA, '("Toyota Motor") AND (stock', [], "Toyota Motor 7203.T stock"),
        (Instrument("^GSPC", "S&P 500", AssetKind.REFERENCE), '"S&P 500"', [], "S&P 500"),
    ],
)
async def test_each_service_is_asked_in_its_own_spelling(room, instrument, newsapi, massive, brave):
    assert (await room.desk.news.about(instrument)).missing == ()
    assert room.servers["newsapi"].requests[0].query["q"].startswith(newsapi)
    assert [each.query["ticker"] for each in room.servers["massive"].requests] == massive
    assert room.servers["brave"].requests[0].query["q"] == brave


async def test_each_source_has_a_switch_and_market_is_both_price_feeds(room):
    assert {"yahoo: on", "alpaca: on", "brave: on"} <= set(labels(await room.say("/settings news")))
    await room.press("brave: on")
    await room.press("alpaca: on")
    assert await sources(room) == ({"Yahoo Finance", "NewsAPI", "Massive"}, [])
    assert room.servers["brave"].requests == []
    await room.press("alpaca: off")
    await room.press("market: on")
    await room.press("newsapi: on")
    assert await sources(room) == ({"Massive"}, [])
    with pytest.raises(NoData, match=r"covers 7203\.T"):
        await room.desk.news.about(TOYOTA)
    await room.press("massive: on")
    assert "switched off" in text(await room.say("/news ko"))


@needs_recordings
async def test_massives_own_sample_reply_is_read(room):
    sample = json.loads((CONTRACTS / "massive" / "news-NFLX.json").read_text())
    room.servers["massive"].outage, (article,) = (200, sample), sample["results"]
    assert (await room.desk.news.about(KO)).headlines[-1] == Headline(
        article["title"], "MarketWatch", datetime(2022, 4, 28, 17, 8, tzinfo=UTC), article["article_url"]
    )
