"""What every source does in the same way with its chains."""

from collections.abc import Iterable
from datetime import date, datetime

from core.chains import Chain
from core.dates import date_text
from core.errors import NoData, UnknownSymbol
from core.instruments import Instrument
from core.language import tr
from core.market import MarketData, Quote
from core.options import Option
from market import calendar


async def option_quote(market: MarketData, instrument: Instrument) -> Quote:
    option = Option.of(instrument)
    return quote_in(await chain_of(market, option), option)


async def chain_of(market: MarketData, option: Option) -> Chain:
    try:
        underlying = await market.lookup(option.underlying)
    except UnknownSymbol:
        raise no_options(option.underlying) from None
    return await market.chain(underlying, option.expiry)


def quote_in(chain: Chain, option: Option) -> Quote:
    found = chain.market(option)
    when = (chain.as_of, chain.source, chain.stands_until)
    return Quote(found.mid, found.previous_close, *when, bid=found.bid, ask=found.ask, underlying=chain.price)


def has_expired(underlying: Instrument, expiry: date, now: datetime) -> bool:
    # Only a day or so is looked up in the calendar, whose other years are slow to load.
    return expiry <= now.date() and calendar.session_on(underlying, expiry).closes <= now


def unexpired(underlying: Instrument, expiries: Iterable[date], now: datetime) -> list[date]:
    """Soonest first. Raises `NoData` if there are none."""
    if coming := sorted(each for each in expiries if not has_expired(underlying, each, now)):
        return coming
    raise no_options(underlying.symbol)


def no_options(symbol: str, expiry: date | None = None) -> NoData:
    if expiry is None:
        return NoData(tr("There are no quotes for options on {symbol}.", symbol=symbol))
    day = date_text(expiry, with_year=True)
    return NoData(tr("There are no quotes for options on {symbol} that expire on {day}.", symbol=symbol, day=day))
