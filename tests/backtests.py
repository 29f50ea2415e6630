"""The terms of the backtest that is compared with other engines, and its option model beside real quotes."""

from datetime import date
from decimal import Decimal

from core.clock import SystemClock
from core.critic import criticise_expiry
from core.market import Series
from core.requests import Size, SizeKind
from core.spreads import Wish, candidates, expiries_for
from market.option_quotes import quote_in
from market.recorded import RecordedFolder
from market.recorded.chains import chain_files, closed_at, read_chains
from tests.shared import MARKET
from trading.backtest.chains import Chains
from trading.backtest.history import read_history
from trading.backtest.setup import Method, Setup
from trading.backtest.tape import Tape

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


async def spreads_beside_the_model():
    """The usual spread in each recorded chain that has one at about 28 days: its name, real quote and model's."""
    files, wish, pairs = chain_files(MARKET), Wish(is_spread=True), []
    history = await history_of(Setup(symbols=tuple(sorted(files))))
    for stock, daily in history.daily.items():
        ((day, path),) = files[stock.symbol].items()
        chains, now = read_chains(path, stock, day, "recorded"), closed_at(stock, day)
        chain = chains[expiries_for(wish, list(chains), now)[0]]
        option = candidates(wish, chain)[0]
        if not any(criticise_expiry(option.days_left(now))):
            model = Chains(Tape(stock, daily, daily.days), history.series(Series.VIX))
            modelled = model.quote(option, len(daily.between(date.min, day)) - 1, chain.price, now)
            pairs.append((option.instrument.name, quote_in(chain, option), modelled))
    return pairs
