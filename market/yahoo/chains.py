"""From Yahoo's rows of options to a chain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

from core.chains import Chain, ContractQuote
from core.instruments import Instrument
from core.market import Session
from core.options import Contract
from core.sources import with_delay
from market import calendar
from market.bars import from_float
from market.option_quotes import no_options

# The reply dates only the underlying's price. Its options' quotes are this late.
_DELAY = timedelta(minutes=15)

Row = Mapping[str, Any]


def chain_from(
    underlying: Instrument, expiry: date, stock: Row, rows: Sequence[Row], feed: str, now: datetime
) -> Chain:
    """Raises `NoData` where there are no quotes, or nothing to date them by."""
    price, stamped = stock.get("regularMarketPrice"), stock.get("regularMarketTime")
    if not price or not stamped:
        raise no_options(underlying.symbol, expiry)
    moment = min(datetime.fromtimestamp(stamped, UTC), now - _DELAY)
    # In a session's first minutes, the quotes are still those of the last close.
    session = calendar.session_at(underlying.calendar, moment)
    as_of = min(moment, session.closes)
    if not (quotes := tuple(_quotes(underlying, expiry, rows, session))):
        raise no_options(underlying.symbol, expiry)
    source = with_delay(feed, as_of, calendar.session_at(underlying.calendar, now), now)
    return Chain(underlying.symbol, expiry, from_float(price), quotes, as_of, source)


def _quotes(underlying: Instrument, expiry: date, rows: Sequence[Row], session: Session) -> Iterator[ContractQuote]:
    for row in rows:
        named = row.get("contractSymbol", "")
        found = Contract.from_occ(named)
        contract = found and replace(found, underlying=underlying.symbol, expiry=expiry)
        # A merger or a spin-off leaves contracts of other roots and sizes in the list.
        if not contract or contract.occ != named or row.get("contractSize") != "REGULAR":
            continue
        if "bid" in row and "ask" in row:
            bid, ask = from_float(row["bid"]), from_float(row["ask"])
            interest = int(row["openInterest"]) if "openInterest" in row else None
            yield _with_trades(ContractQuote(contract, bid, ask, open_interest=interest), row, session)


def _with_trades(quote: ContractQuote, row: Row, session: Session) -> ContractQuote:
    """The volume and the change are those of the last day with a trade, however long ago."""
    if "lastTradeDate" not in row:
        return quote
    if row["lastTradeDate"] < session.opens:
        return replace(quote, volume=0)
    # Overnight, Yahoo sets every change to zero.
    has_moved = row.get("change") and "lastPrice" in row
    before = from_float(round(row["lastPrice"] - row["change"], 2)) if has_moved else None
    return replace(quote, volume=int(row["volume"]) if "volume" in row else None, previous_close=before)
