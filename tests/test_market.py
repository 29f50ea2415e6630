"""Names, hours, replay and the recorded folder, and one suite that every source passes."""

from contextlib import closing
from datetime import date, timedelta
from itertools import pairwise

import pytest

from brokers.alpaca.client import AlpacaClient
from core.clock import ManualClock
from core.errors import Ambiguous, NoData, UnknownSymbol
from core.instruments import US_CALENDAR
from core.market import Earnings, Timeframe
from core.sources import with_delay
from market import calendar, indicators
from market.alpaca import AlpacaMarket
from market.directory import DIRECTORY
from market.recorded import RecordedFolder
from market.replay import ReplayMarket
from market.simulated import SimulatedArchive
from market.symbols import resolve, spelled
from market.yahoo import Yahoo
from tests import us_sessions
from tests.folders import make_folder, write
from tests.shared import MARKET, needs_recordings
from tests.standins.alpaca import KEY, SECRET, AlpacaServer, Venue
from tests.standins.alpaca.market_data import daily_bar
from tests.standins.yahoo import YahooTransport, chart
from tests.world import D, SetMarket, at, bar

NVDA, AAPL, KO = (DIRECTORY[each].instrument for each in ("NVDA", "AAPL", "KO"))


@pytest.fixture
def clock():
    return ManualClock(at("2026-08-18T11:02"))


def replay(folder, clock):
    return ReplayMarket(RecordedFolder(folder, clock), clock)


@pytest.fixture(params=["yahoo", "alpaca", "simulated", "folder", pytest.param("recorded", marks=needs_recordings)])
async def source(request, clock, tmp_path):
    """A market, and the source that its quotes must name."""
    if request.param in ("yahoo", "alpaca"):
        wire = YahooTransport()
        days = calendar.sessions_between("XNYS", date(2026, 7, 1), date(2026, 8, 18))
        wire.charts["NVDA"] = chart(
            "NVDA", [(each.opens, 220, 222, 219, 221) for each in days], regularMarketTime=int(clock.now().timestamp())
        )
        yahoo = Yahoo(tmp_path, clock, wire.session)
    if request.param == "yahoo":
        yield yahoo, "Yahoo Finance, live"
    elif request.param == "alpaca":
        async with AlpacaServer(Venue(clock, {"NVDA": 230})).serving() as server:
            server.market.bars["NVDA", "1Day"] = [daily_bar(each.day, 229, 232, 228, 230) for each in days]
            with closing(AlpacaClient(KEY, SECRET, server.url, server.url, clock=clock)) as client:
                yield AlpacaMarket(client.data, yahoo, clock), "Alpaca IEX, live"
        assert server.violations == []
    elif request.param == "simulated":
        market = ReplayMarket(SimulatedArchive(clock), clock)
        yield market, market.source
    else:
        market = replay(MARKET if request.param == "recorded" else make_folder(tmp_path), clock)
        yield market, market.source


async def test_every_source_gives_a_fresh_quote_sane_bars_and_a_clear_no(source, clock):
    source, named = source
    nvidia, now = await resolve(source, "nvidia"), clock.now()
    quote = await source.quote(nvidia)
    assert (nvidia.symbol, await source.sector(nvidia), quote.source) == ("NVDA", "Technology", named)
    assert quote.as_of <= now
    assert not quote.is_stale(calendar.session_at("XNYS", now), now)
    for timeframe in (Timeframe.WEEK, Timeframe.DAY):
        bars = await source.bars(nvidia, timeframe, 40)
        assert all(
            0 < each.low <= min(each.open, each.close) <= max(each.open, each.close) <= each.high for each in bars
        )
        assert all(earlier.end <= later.start <= now for earlier, later in pairwise(bars))
    assert quote.previous_close == [each for each in bars if each.end <= now][-1].close
    with pytest.raises(UnknownSymbol):
        await resolve(source, "ZZZZQ")


@pytest.mark.parametrize(
    ("symbol", "spellings"),
    [
        ("NVDA", "nvda|$nvda|nvidia|NVIDIA Corp.|nvidia's|ＮＶＤＡ"),
        ("BRK-B", "brk.b|BRK/B|brk b|berkshire"),
        ("BTC-USD", "btc|$BTC|BTC/USD|btcusdt|bitcoin"),
        ("ETH-USD", "ETH-USD|ether"),
        ("7203.T", "7203.t"),
        ("VOD.L", "vod.l"),
        ("F", "ford"),
        ("FORD", "$ford"),
        ("MCD", "mcdonalds|McDonald’s"),
        ("GC=F", "XAUUSD"),
    ],
)
def test_names_as_people_type_them(symbol, spellings):
    assert {spelled(each) for each in spellings.split("|")} == {symbol}


@pytest.mark.parametrize(
    ("typo", "meant"), [("nvdia", "NVDA"), ("NDVA", "NVDA"), ("appl", "AAPL"), ("mircosoft", "MSFT")]
)
async def test_a_typo_is_suggested_and_never_assumed(typo, meant, clock):
    with pytest.raises(UnknownSymbol) as unknown:
        await resolve(SetMarket(clock), typo)
    assert unknown.value.choices[0].words == meant


def test_gold_is_asked_about():
    with pytest.raises(Ambiguous) as asked:
        spelled("gold")
    assert [spelled(choice.words) for choice in asked.value.choices] == ["GLD", "GC=F", "GOLD"]


def test_the_table_of_us_sessions_is_what_exchange_calendars_publishes():
    span = (US_CALENDAR, us_sessions.FIRST - timedelta(days=30), us_sessions.LAST + timedelta(days=30))
    assert calendar.sessions_between(*span) == calendar.published_sessions(*span), "run `make calendar`"


def test_hours_know_holidays_early_closes_and_the_turn_of_an_era():
    assert calendar.session_at("XNYS", at("2026-11-26T12:00")).day == date(2026, 11, 25)
    assert calendar.next_close("XNYS", at("2026-11-26T12:00")) == at("2026-11-27T13:00")
    assert calendar.next_session("XNYS", at("2023-12-30T12:00")).opens == at("2024-01-02T09:30")
    assert calendar.session_at("XTKS", at("2026-03-08T21:00")).is_open(at("2026-03-08T21:00"))


@pytest.mark.parametrize(
    ("as_of", "now", "delay"),
    [
        ("18T11:01", "18T11:02", "live"),
        ("18T10:47", "18T11:02", "15 min late"),
        ("18T15:50", "18T16:05", "15 min late"),
        ("18T16:00", "18T16:05", "at the close"),
        ("18T15:50", "19T08:00", "at the close"),
        ("17T16:00", "18T11:02", "19 hours old"),
        ("10T16:00", "18T20:00", "8 days old"),
    ],
)
def test_a_quotes_delay_is_its_own_age(as_of, now, delay):
    as_of, now = at(f"2026-08-{as_of}"), at(f"2026-08-{now}")
    assert with_delay("Feed", as_of, calendar.session_at("XNYS", now), now) == f"Feed, {delay}"


def test_indicators_are_unknown_without_enough_bars():
    readings = indicators.readings([bar(at("2026-03-02T09:30"), n, n + 1, n - 1, n) for n in range(2, 32)])
    assert (readings["sma20"], readings["rsi14"], readings["atr14"], readings["sma50"]) == (21.5, 100, 2, None)


async def test_a_symbol_in_full_width_letters_is_the_same_symbol(tmp_path, clock):
    write(make_folder(tmp_path) / "earnings.csv", "symbol,date\n\uff2e\uff36\uff24\uff21,2026-08-26\n")
    assert await replay(tmp_path, clock).earnings(NVDA) == Earnings(date(2026, 8, 26))


async def test_replay_gives_the_open_until_the_close_and_nothing_from_the_future(tmp_path, clock):
    market = replay(make_folder(tmp_path), clock)
    assert ((await market.quote(NVDA)).price, (await market.bars(NVDA, Timeframe.DAY, 9))[-1].close) == (220, 220)
    assert await market.path(NVDA, clock.now() - timedelta(hours=1)) == []
    assert [each.title for each in await market.news(NVDA)] == ["Known on Friday"]
    assert await market.earnings(NVDA) == Earnings(date(2026, 8, 26))
    clock.move_to(at("2026-08-18T16:00"))
    assert (
        (await market.quote(NVDA)).price,
        [each.low for each in await market.path(NVDA, at("2026-08-18T11:02"))],
    ) == (216, [215])
    clock.move_to(at("2026-10-01T11:00"))
    assert (await market.quote(NVDA)).is_stale(calendar.session_at("XNYS", clock.now()), clock.now())
    clock.move_to(at("2025-01-06T11:00"))
    with pytest.raises(NoData):
        await market.quote(NVDA)


async def test_intraday_bars_as_traded_are_scaled_to_an_adjusted_daily_file(tmp_path, clock):
    rows = "time,open,high,low,close\n2026-08-18T13:30:00Z,160,162,159,161\n2026-08-18T19:55:00Z,161,161,160,160\n"
    write(make_folder(tmp_path) / "intraday" / "KO_5m.csv", rows)
    assert (await replay(tmp_path, clock).quote(KO)).price == D("80.5")


@pytest.mark.parametrize("close", ["100", "101"])
async def test_a_quote_does_not_depend_on_the_close_to_come(close, tmp_path, clock):
    write(tmp_path / "daily" / "KO.csv", f"date,open,high,low,close\n2026-08-18,100.2,102,99,{close}\n")
    rows = "time,open,high,low,close\n2026-08-18T13:30:00Z,100,100,100,100\n2026-08-18T19:55:00Z,100,100,100,100\n"
    write(tmp_path / "intraday" / "KO_5m.csv", rows)
    assert (await replay(tmp_path, clock).quote(KO)).price == 100


@needs_recordings
async def test_the_recorded_folder_gives_the_last_finished_bar_and_only_figures_known_by_then(clock):
    market = replay(MARKET, clock)
    row = next(
        line
        for line in (MARKET / "intraday/AAPL_5m.csv").read_text().splitlines()
        if line.startswith("2026-08-18T14:55")
    )
    quote = await market.quote(AAPL)
    assert (quote.price, quote.as_of) == (D(row.split(",")[4]), at("2026-08-18T11:00"))
    assert {each.as_of for each in (await market.fundamentals(AAPL)).figures} == {date(2026, 6, 29), date(2026, 8, 14)}
    clock.move_to(at("2020-03-16T10:00"))
    assert await market.news(AAPL) == []
    with pytest.raises(NoData):
        await market.fundamentals(AAPL)


async def test_the_simulated_market_is_the_same_every_time_and_its_bars_agree(clock):
    day = (await SimulatedArchive(clock).daily(NVDA))[1500]
    assert (
        day
        == (await SimulatedArchive(clock).daily(NVDA))[1500]
        != (await SimulatedArchive(clock, seed=8).daily(NVDA))[1500]
    )
    within = await SimulatedArchive(clock).intraday(NVDA, day)
    assert (within[0].open, max(b.high for b in within), min(b.low for b in within), within[-1].close) == (
        day.open,
        day.high,
        day.low,
        day.close,
    )


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffDate,Open,High,Low,Close,Adj Close,Volume\r\n2026-08-17,1200.5,1300,1100,1250.25,1,9\r\n,,,,,,\r\n",
        "My prices\n\ndate;open;high;low;close;volume\n2026-08-17;1.200,50;1.300;1.100;1\u00a0250,25;9\n",
        'close\tlow\thigh\topen\tvolume\tdate\n"$1,250.25"\t1100\t1300\t1200.5\t9\t17 Aug 2026\n'
        "null\tnull\tnull\tnull\t\t14 Aug 2026\n",
    ],
)
async def test_a_daily_file_as_people_save_it(saved, tmp_path, clock):
    write(tmp_path / "daily" / "ko.csv", saved)
    (only,) = await RecordedFolder(tmp_path, clock).daily(KO)
    assert (only.end, only.open, only.high, only.close, only.volume) == (
        at("2026-08-17T16:00"),
        D("1200.5"),
        1300,
        D("1250.25"),
        9,
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("03/04/2026,1,2,1,2", "line 2: date is “03/04/2026”"),
        ("2026-08-17,1,2,,2", "line 2: low is “”"),
        ("2026-08-17,1,2,0,2", "above zero"),
        ("2026-08-17,1,5,2,5,1,5,2,5", "more cells"),
        ("2026-08-17;1,250;1,300;1,200;1,275", "could be grouping thousands"),
        ("2026-08-17,1,2,1,2\n2026-08-17,1,3,1,2", "twice"),
    ],
)
async def test_a_daily_file_that_is_ambiguous_or_wrong_names_the_cause(rows, cause, tmp_path, clock):
    header = "date;open;high;low;close" if ";" in rows else "date,open,high,low,close"
    write(tmp_path / "daily" / "KO.csv", f"{header}\n{rows}\n")
    with pytest.raises(NoData, match=cause):
        await RecordedFolder(tmp_path, clock).daily(KO)
