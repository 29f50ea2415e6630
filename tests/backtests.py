"""The terms of the backtest that is compared with other engines."""

from datetime import date
from decimal import Decimal

from core.clock import SystemClock
from core.requests import Size, SizeKind
from market.recorded import RecordedFolder
from tests.shared import MARKET
from trading.backtest.history import read_history
from trading.backtest.setup import Method, Setup

# The first forty recorded stocks by name.
FORTY = tuple(sorted({each.stem for each in MARKET.glob("daily/*.csv")} - {"BTC-USD", "ETH-USD"})[:40])
PLAIN = Setup(
    Method.SMA_CROSS,
    first=date(2016, 8, 12),
    last=date(2026, 8, 21),
    cash=Decimal(1_000_000),
    size=Size(SizeKind.PERCENT, Decimal(10)),
    slippage=Decimal(0),
    plain=True,
)
PLAIN_FLAGS = (
    *("--strategy", "sma-cross", "--from", "2016-08-12", "--to", "2026-08-21"),
    *("--cash", "1000000", "--size", "10%", "--slippage", "0", "--plain", "--json"),
)


async def history_of(setup, folder=MARKET):
    return await read_history(RecordedFolder(folder, SystemClock()), setup, {})
