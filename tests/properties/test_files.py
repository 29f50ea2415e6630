"""Imported portfolios, and the files of a `--data` folder."""

import asyncio
import csv
from io import BytesIO, StringIO

from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from core.clock import ManualClock
from core.errors import NoData
from core.market import Series
from core.money import level
from market.recorded import RecordedFolder
from tests.properties.strategies import ODD_FIGURES, ODD_MARKS, amounts, examples, read_or_refused
from tests.world import at
from trading.imports.reading import read_portfolio

PORTFOLIOS = [
    "Symbol,Quantity,Avg cost,Price,Value,Gain\nKO,10,60,70,700,100\nAMD,-5,100,90,-450,50",
    "Date,Action,Symbol,Quantity,Price,Amount\n2024-01-02,Buy,KO,10,60,600\n2024-01-03,Split,KO,10,,\n"
    "2024-01-04,Sell,KO,5,40,200",
]
FOLDER = {
    "daily/KO.csv": "date,open,high,low,close,volume\n2026-08-14,80,81,79,80,1000\n2026-08-17,80,81,79,80,1000",
    "intraday/KO_5m.csv": "time,open,high,low,close,volume\n2026-08-17T13:30Z,80,81,79,80,10",
    "news/KO.csv": "published_at,source,headline\n2026-08-14T12:00:00Z,Wire,Sales rise",
    "earnings.csv": "symbol,date\nKO,2026-10-20",
    "fundamentals/statements.csv": "symbol,period,period_end,revenue\nKO,quarterly,2026-03-31,1200",
    "fundamentals/valuation_2026-08-01.csv": "symbol,market_cap,pe_ratio\nKO,3000,25",
    "options/KO_2026-08-17.csv": "expiration,type,strike,bid,ask,volume,underlying_price\n2026-09-18,call,80,2,3,3,80",
    "crypto/BTC-PERP_1d.csv": "date,open,high,low,close\n2026-08-16,600,605,595,600",
    "crypto/BTC-PERP_1m.csv": "time,open,high,low,close\n2026-08-17T00:00Z,600,605,595,600",
    "crypto/BTCUSDT_funding_8h.csv": "time,funding_rate\n2026-08-16T08:00Z,0.0001",
    "macro/VIX.csv": "date,close\n2026-08-14,15.5",
}
_MOMENTS = ["0001-01-01T00:00+14:00", "9999-12-31T23:59-12:00", "9999-12-31", "0001-01-01", "1e99", "1e-99"]
EVENING = at("2026-08-17T17:00")

odd_cells = st.sampled_from(["", *ODD_FIGURES, *(each for each in ODD_MARKS if each != "\ud800")])
holdings = st.dictionaries(st.sampled_from(["KO", "AMD", "SPY"]), st.tuples(st.integers(1, 999), amounts), min_size=1)


@st.composite
def damaged(draw, table):
    """With another value in one or two of its cells."""
    rows = [line.split(",") for line in table.split("\n")]
    for _ in range(draw(st.integers(1, 2))):
        row = rows[draw(st.integers(1, len(rows) - 1))]
        row[draw(st.integers(0, len(row) - 1))] = draw(odd_cells | st.sampled_from(_MOMENTS))
    return rows


def as_csv(rows, delimiter=",", encoding="utf-8"):
    csv.writer(written := StringIO(), delimiter=delimiter).writerows(rows)
    return written.getvalue().encode(encoding)


def as_workbook(rows):
    workbook = Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(written := BytesIO())
    return written.getvalue()


_SAVERS = [as_csv, as_workbook, lambda rows: as_csv(rows, "\t", "utf-16"), lambda rows: as_csv(rows, ";", "utf-8-sig")]


@examples(15)
@given(holdings, st.permutations(range(3)), st.sampled_from(_SAVERS))
def test_holdings_are_the_same_in_any_order_of_columns_and_any_format(held, order, save):
    rows = [("Symbol", "Quantity", "Average cost"), *((symbol, *figures) for symbol, figures in held.items())]
    reading = read_portfolio(save([[row[each] for each in order] for row in rows]))
    assert {each.symbol: (each.quantity, each.cost) for each in reading.holdings} == held


@examples(60)
@given(st.sampled_from(PORTFOLIOS).flatmap(damaged))
def test_any_cells_give_holdings_that_can_be_shown_or_a_refusal(rows):
    reading = read_or_refused(read_portfolio, as_csv(rows))
    for each in reading.holdings if reading else ():
        assert each.quantity.is_finite()
        assert each.cost is None or (each.cost > 0 and level(each.cost))


@examples(15)
@given(st.sampled_from(_SAVERS), st.integers(0, 5000), st.binary(max_size=8), st.booleans())
def test_a_file_that_is_cut_short_or_corrupt_is_read_or_refused(save, place, noise, is_cut):
    content = save([("Symbol", "Quantity"), ("KO", 10)])
    place %= len(content)
    reading = read_or_refused(read_portfolio, content[:place] + noise + content[place + len(noise) :] * (not is_cut))
    assert reading is None or len(reading.holdings) <= 2


async def _prices_in(folder):
    """Reads every file."""
    archive = RecordedFolder(folder, ManualClock(EVENING))
    stock, perpetual = await archive.lookup("KO"), await archive.lookup("BTC-PERP")
    for read in (archive.headlines, archive.figures, archive.earnings_days):
        await read(stock)
    await archive.funding_rates(perpetual)
    bars = [*await archive.daily(perpetual), *await archive.daily(stock)]
    bars += await archive.intraday(stock, bars[-1])
    chains = [await archive.chain(stock, each, EVENING, None) for each in await archive.expiries(stock, EVENING)]
    return [
        *(price for each in bars for price in (each.low, each.high)),
        *(price for chain in chains for each in chain.quotes for price in (each.contract.strike, each.bid, each.ask)),
        *(each.value for each in await archive.observations(Series.VIX)),
    ]


def _folder_with(folder, changed):
    for name, table in FOLDER.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(table, encoding="utf-8")
    for name, content in changed.items():
        (folder / name).write_bytes(content)
    return folder


async def test_the_undamaged_folder_is_read_whole_beside_a_file_named_for_no_day(tmp_path):
    folder = _folder_with(tmp_path, {"fundamentals/info_2026-99-99.csv": b"symbol\nKO"})
    assert len(await _prices_in(folder)) == 14


@examples(60)
@given(st.sampled_from(list(FOLDER)).flatmap(lambda name: st.tuples(st.just(name), damaged(FOLDER[name]))))
def test_any_cell_of_recorded_data_gives_prices_that_can_be_shown_or_names_its_file(tmp_path_factory, damage):
    name, rows = damage
    folder, complaint = _folder_with(tmp_path_factory.mktemp("data"), {name: as_csv(rows)}), name
    try:
        assert all(map(level, asyncio.run(_prices_in(folder))))
    except NoData as error:
        complaint = str(error)
    assert name in complaint
