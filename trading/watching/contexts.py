"""What a person's words about a symbol are read against."""

from core.clock import Clock, market_day
from core.criteria.context import Context
from core.errors import BadInput
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.market import MarketData
from core.money import ONE
from core.options import underlying_symbol
from core.orders import LONG
from core.people import Book
from market.symbols import name_key
from storage import stakes
from storage.db import Sql
from trading.snapshots import known


async def context_for(
    sql: Sql, market: MarketData, clock: Clock, book: Book, instrument: Instrument | None, is_thesis: bool = False
) -> Context:
    today = market_day(clock.now())
    if instrument is None:
        # Whatever needs a price will be refused for want of a symbol.
        return Context(today, price=ONE)
    if instrument.kind is AssetKind.OPTION:
        why = tr(
            "Alerts and theses cannot watch an option. Name {symbol}, or set the option's exits with /stoploss.",
            symbol=underlying_symbol(instrument),
        )
        raise BadInput(why)
    symbol, name = instrument.symbol, name_key(instrument.name)
    quote = (await known(market.quote, [instrument])).get(symbol)
    held = await stakes.anywhere(sql, book.person_id, symbol, book.id)
    return Context(
        today,
        frozenset(filter(None, {symbol.lower(), symbol.lower().removesuffix("-usd"), instrument.name.lower(), name})),
        quote.price if quote else None,
        held[1].direction if held else LONG,
        is_thesis,
        instrument.is_crypto,
    )
