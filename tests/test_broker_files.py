"""Files in the layouts that brokers export. Each figure here was worked out from the file's rows, not by the reader."""

import csv

import pytest

from tests.shared import SHARED
from tests.world import D
from trading.imports.reading import read_portfolio

FOLDER = SHARED / "imports"

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the files in ../shared/imports are not beside this clone")

# By symbol: the quantity, and the cost of each share to the cent.
HELD = {
    "fidelity_portfolio_positions": "ABCD 3 166.67, FDFIX 30 25, FFTGX 100.123 14.98, FXAIX 10.5 190.48",
    "ibkr_activity_statement": "AAPL 50 150.50, GOOGL 50 2800",
    # The 200 ZEPH that were called away are the 200 that were put to it first.
    "robinhood_activity": "OTHR 5 10, ZEPH 10 41.50",
    "schwab_positions_2026": (
        "AAPL 6.0807 168.48, AMD 5 131.16, ARKF 6.0037 32.46, BAC 3.363 38.44, BOXX 3 110.67, GE 5.0113 205.15, "
        "JPM 2.152 152.12, MRVL 4.0172 69.28, MSFT 1.0145 255.62, SNOW 1 112, TSLA 1 340.34"
    ),
    # APE was converted into 34 of the 38 AMC. AVGO split ten for one.
    "schwab_transactions": (
        "AMC 38 ?, ARCC 18.4207 18.82, AVGO 10 168, FMGIX 10.006 16.66, GBDC 10.32 14.50, LCID 50 ?, NEWH 1000 ?, "
        "NFRIX 34.681 17.89, NMFC 33.7106 12.58, SPY 7.0976 422.49, TCPC 36.3353 11.58, TNXP 1 ?, "
        "TSLX 13.5303 19.40, VEA 0.0086 45.33, VNQ 4.4877 72.69, VWO 0.0025 40.21"
    ),
    "trading212_history": "ASTS 0.29764 5.39, CSCO 0.029053 49.96, VICI 0.041014 31.93",
    # Its Share Price is the market's. Only VT's purchases add up to what is held.
    "vanguard_positions_and_transactions": "VOO 100.1 ?, VT 10 70.33, VTI 50.5 ?, VWO 20 ?",
    "yahoo_portfolio": "BTC-USD 0.000009 ?, NVDA 0.77129 194.48, SPYG 8.17808 120.88",
}
LEFT_OUT = {
    "fidelity_portfolio_positions": {2: "money-market", 6: "money-market", 9: "remark"},
    "ibkr_activity_statement": {6: "past transaction", 11: "not in a table", 18: "total"},
    "robinhood_activity": {4: "Options", 8: "No shares", 22: "Options", 26: "remark"},
    "schwab_positions_2026": {15: "Cash", 16: "total"},
    "schwab_transactions": {
        6: "late for FIHBX",
        62: "late for DGLRX",
        100: "money-market",
        113: "No APE",
        121: "total",
    },
    "trading212_history": {6: "late for ASTR", 7: "No shares", 11: "line up", 12: "line up", 14: "line up"},
    "vanguard_positions_and_transactions": {6: "no symbol", 7: "money-market", 23: "past transaction"},
    "yahoo_portfolio": {5: "outside the US", 6: "Cash"},
}
# The titles and headers.
NOT_ROWS = {"ibkr_activity_statement": {1, 5, 10, 15}, "schwab_positions_2026": {1, 3}}
NOT_ROWS |= {"vanguard_positions_and_transactions": {1, 11}}


def test_every_file_has_its_reading():
    assert {each.stem for each in FOLDER.glob("*.csv")} == set(HELD)


@pytest.mark.parametrize("name", HELD)
def test_a_file_gives_what_a_careful_reading_gives(name):
    reading = read_portfolio((FOLDER / f"{name}.csv").read_bytes())
    wanted = [(s, D(n), None if cost == "?" else D(cost)) for s, n, cost in map(str.split, HELD[name].split(","))]
    assert [(e.symbol, e.quantity, e.cost and round(e.cost, 2)) for e in reading.holdings] == wanted
    reasons = {each.row: each.reason for each in reading.skipped}
    assert {row: words for row, words in LEFT_OUT[name].items() if words not in reasons[row]} == {}


@pytest.mark.parametrize("name", HELD)
def test_each_row_is_used_or_listed_once(name):
    path = FOLDER / f"{name}.csv"
    with path.open(newline="", encoding="utf-8-sig") as lines:
        filled = {number for number, cells in enumerate(csv.reader(lines), 1) if any(cells)}
    reading = read_portfolio(path.read_bytes())
    accounted = [*(row for each in reading.holdings for row in each.rows), *(each.row for each in reading.skipped)]
    assert sorted(accounted) == sorted(filled - NOT_ROWS.get(name, {1}))


def test_a_history_that_starts_late_says_which_holdings_are_understated():
    warning = read_portfolio((FOLDER / "schwab_transactions.csv").read_bytes()).notes[-1]
    assert ("SPY" in warning, "AVGO" in warning) == (True, False)
