"""Macro series: live from Yahoo and FRED, replayed from a folder, and simulated."""

import traceback
from datetime import date

import pytest

from bot.markets import market_for
from bot.settings import Settings
from core.clock import ManualClock
from core.errors import NoData, Unavailable
from core.market import Observation, Series
from market.cache import CachedMarket
from market.fred import Fred
from market.recorded import RecordedFolder
from market.replay import ReplayMarket
from market.simulated import DEMO_START, SimulatedArchive
from market.yahoo import Yahoo
from market.yahoo.archive import YahooArchive
from tests.folders import make_folder, write
from tests.shared import MARKET, needs_recordings
from tests.standins.fred import KEY, FredServer
from tests.standins.yahoo import YahooTransport, chart
from tests.world import MONDAY, D, at

SPREAD = Series.HIGH_YIELD_SPREAD


def values(observations):
    return [(str(each.day), str(each.value)) for each in observations]


@pytest.fixture
def clock():
    return ManualClock(MONDAY)


@pytest.fixture
async def server():
    async with FredServer().serving() as server:
        server.series = {
            "BAMLH0A0HYM2": [("2026-01-05", "2.9"), ("2026-03-04", "3.1"), ("2026-03-05", None), ("2026-03-06", "3.2")],
            "DGS3MO": [("2026-03-05", "-0.01"), ("2026-03-06", "0.00")],
            "DGS10": [("2026-03-06", None)],
            "VIXCLS": [("2026-03-06", "24.9")],
        }
        yield server
    assert server.violations == []


@pytest.fixture(params=[KEY, None], ids=["key", "keyless"])
def fred(request, server, clock):
    return Fred(clock, request.param, server.url)


@pytest.fixture
def wire():
    wire = YahooTransport()
    rows = [(at(f"2026-03-0{day}T03:00"), 20, 30, 19, close) for day, close in ((5, 21.5), (6, 25.1), (9, 28))]
    wire.charts["^VIX"] = chart("^VIX", rows, instrumentType="INDEX", exchangeTimezoneName="America/Chicago")
    return wire


@pytest.fixture
def yahoo(wire, clock, tmp_path):
    return Yahoo(tmp_path, clock, wire.session, backoff_seconds=0)


async def test_a_day_without_a_value_is_left_out_and_a_true_zero_is_kept(fred):
    assert await fred.macro(SPREAD, 10) == [
        Observation(date(2026, 3, 4), D("3.1"), "FRED"),
        Observation(date(2026, 3, 6), D("3.2"), "FRED"),
    ]
    assert values(await fred.macro(Series.THREE_MONTH_YIELD, 10)) == [("2026-03-05", "-0.01"), ("2026-03-06", "0.00")]
    with pytest.raises(NoData, match="no 10-year"):
        await fred.macro(Series.TEN_YEAR_YIELD, 10)


async def test_the_csv_is_read_whatever_its_date_column_is_called(server, clock):
    server.date_column = "DATE"
    assert len(await Fred(clock, None, server.url).macro(SPREAD, 100)) == 3


@pytest.mark.parametrize(
    "outage",
    [
        (200, "<html>Down for maintenance</html>"),
        (200, ""),
        (200, "observation_date,BAMLH0A0HYM2\n2026-03-06,NaN\n"),
        (200, "observation_date,DGS10\n2026-03-06,4.1\n"),
        (200, {"observations": [{"date": "Friday", "value": "3"}]}),
        (429, {"error_code": 429, "error_message": "Too Many Requests."}),
        (500, f"Failed on api_key={KEY}"),
        "drop",
        "hang",
    ],
)
async def test_an_outage_is_not_missing_data_and_shows_no_key(fred, server, outage, monkeypatch, caplog):
    if outage == "hang":
        monkeypatch.setattr("market.web.TIMEOUT_SECONDS", 0.05)
    server.outage = outage
    with pytest.raises(Unavailable, match="FRED") as raised:
        await fred.macro(SPREAD, 10)
    assert not isinstance(raised.value, NoData)
    assert KEY not in caplog.text + "".join(traceback.format_exception(raised.value))


async def test_a_refused_key_names_its_setting(server, clock):
    with pytest.raises(Unavailable, match=r"key refused.*FRED_API_KEY"):
        await Fred(clock, "b" * 32, server.url).macro(SPREAD, 10)


async def test_the_settings_reach_fred_and_its_answer_is_kept_for_an_hour(server, clock, db, tmp_path):
    market = market_for(Settings(fred_api_key=KEY, fred_base_url=server.url, pocketdesk_home=tmp_path), None, db, clock)
    for moment, requests in (("10:00", 1), ("10:59", 1), ("11:01", 2)):
        clock.move_to(at(f"2026-03-09T{moment}"))
        assert (await market.macro(SPREAD, 10))[-1].value == D("3.2")
        assert [each.path for each in server.requests] == ["/fred/series/observations"] * requests


async def test_vix_comes_from_yahoo_and_from_fred_when_yahoo_is_down(yahoo, wire, fred, server, db, clock):
    market = CachedMarket(yahoo, db, clock, fred)
    found = await market.macro(Series.VIX, 3)
    assert (values(found), found[0].source) == ([("2026-03-06", "25.1"), ("2026-03-09", "28")], "Yahoo Finance")
    assert server.requests == []
    wire.outage = (500, "Oops")
    assert await market.macro(Series.VIX, 30) == [Observation(date(2026, 3, 6), D("24.9"), "FRED")]


async def test_a_replay_of_yahoos_history_has_only_what_was_known(yahoo, server, clock):
    then = ManualClock(at("2026-03-06T15:59"))
    market = ReplayMarket(YahooArchive(yahoo, then, Fred(clock, None, server.url)), then)
    assert values(await market.macro(Series.VIX, 30)) == [("2026-03-05", "21.5")]
    assert values(await market.macro(SPREAD, 30)) == [("2026-03-04", "3.1")]


@pytest.mark.parametrize(
    ("now", "vix", "spread"),
    [("14T15:59", 13, 12), ("14T16:00", 14, 13), ("16T12:00", 14, 13), ("17T15:59", 14, 13), ("17T16:00", 17, 14)],
)
async def test_a_replay_knows_vix_at_the_close_and_fred_a_session_later(tmp_path, now, vix, spread):
    folder, clock = make_folder(tmp_path / "data"), ManualClock(at(f"2026-08-{now}"))
    rows = "".join(f"2026-08-{day},{day}\n" for day in (18, 12, 13, 14, 17))
    write(folder / "macro" / "VIX.csv", f"date,close\n{rows}")
    write(folder / "macro" / "BAMLH0A0HYM2.csv", f"date,value\n2026-01-02,1\n2026-08-10,.\n2026-08-11,\n{rows}")
    market = ReplayMarket(RecordedFolder(folder, clock), clock)
    assert (await market.macro(Series.VIX, 30))[-1] == Observation(date(2026, 8, vix), D(vix), market.source)
    assert [each.value for each in await market.macro(SPREAD, 30)] == list(range(12, spread + 1))
    with pytest.raises(NoData, match="no 10-year"):
        await market.macro(Series.TEN_YEAR_YIELD, 30)


@needs_recordings
async def test_march_2020_is_replayed():
    clock = ManualClock(at("2020-03-24T16:30"))
    market = ReplayMarket(RecordedFolder(MARKET, clock), clock)
    assert values(await market.macro(SPREAD, 30))[-1] == ("2020-03-23", "10.87")
    assert max(each.value for each in await market.macro(Series.VIX, 30)) == D("82.69")


@pytest.mark.parametrize("series", Series)
async def test_the_demos_series_are_seeded_labelled_and_end_before_its_clock(series):
    clock = ManualClock(DEMO_START)
    first, again, other = [await ReplayMarket(SimulatedArchive(clock, s), clock).macro(series, 400) for s in (7, 7, 8)]
    assert first == again != other
    assert {each.source for each in first} == {"simulated market"}
    assert first[-1].day == date(2026, 6, 8 if series is Series.VIX else 5)
    assert all((8 < each.value < 70) if series is Series.VIX else (1 < each.value < 9) for each in first)
