"""`pocketdesk record`, through the real yfinance and FRED clients."""

from datetime import date

import pytest

from bot import data_cli
from bot.settings import Settings
from core.clock import SystemClock
from core.market import Series
from market import yahoo
from market.recorded import RecordedFolder
from tests.standins.fred import FredServer
from tests.standins.yahoo import YahooTransport, chart
from tests.world import D, at


@pytest.fixture
async def recording(tmp_path, monkeypatch, capsys):
    from yfinance.data import YfData

    wire, real = YahooTransport(), yahoo.Yahoo
    rows = [(at(f"2026-03-0{day}T09:30"), 20, 30, 19.5, close) for day, close in ((4, 21), (5, 21.5), (6, 25.1))]
    wire.charts = {each: chart(each, rows) for each in ("KO", "SPY", "^VIX")}
    wire.charts["HOOD"] = chart("HOOD", rows, longName='=Robin, "Hood"')
    monkeypatch.setattr(yahoo, "Yahoo", lambda folder, clock: real(folder, clock, wire.session, backoff_seconds=0))
    async with FredServer().serving() as fred:
        fred.series = {
            each: [("2026-03-04", "3"), ("2026-03-05", "3.1")] for each in ("BAMLH0A0HYM2", "DGS10", "DGS3MO")
        }

        async def record(symbols):
            YfData.cache_get.cache_clear()
            status = await data_cli.record(Settings(fred_base_url=fred.url), tmp_path / "data", symbols, "2026-03-05")
            return status, capsys.readouterr().out

        yield record, wire, fred
    assert fred.violations == []


async def test_what_it_writes_is_what_data_reads(recording, tmp_path):
    status, said = await recording[0]("ko, hood")
    assert (status, "✓ KO: 2 days, 2026-03-05 to 2026-03-06" in said) == (0, True)
    folder = RecordedFolder(tmp_path / "data", SystemClock())
    assert (await folder.lookup("HOOD")).name == 'Robin, "Hood"'
    for symbol in ("KO", "HOOD", "SPY"):
        bars = await folder.daily(await folder.lookup(symbol))
        assert [(each.low, each.close, each.volume) for each in bars] == [
            (D("19.5"), D(e), 1000) for e in ("21.5", "25.1")
        ]
    found = {series: [(e.day, e.value) for e in await folder.observations(series)] for series in Series}
    assert found[Series.HIGH_YIELD_SPREAD] == [(date(2026, 3, 5), D("3.1"))]
    assert found[Series.VIX][-1] == (date(2026, 3, 6), D("25.1"))


async def test_what_fails_is_named_and_keeps_its_old_file(recording, tmp_path):
    record, wire, fred = recording
    await record("ko")
    before = {each: each.read_bytes() for each in (tmp_path / "data").rglob("*.csv")}
    del wire.charts["KO"]
    fred.outage = (503, "Down")
    status, said = await record("ko zzzz")
    assert (status, said.count("✗"), "✗ ZZZZ" in said, "✓ SPY" in said) == (1, 5, True, True)
    assert {each: each.read_bytes() for each in (tmp_path / "data").rglob("*") if each.is_file()} == before
