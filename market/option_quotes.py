"""An option's quote, which every source makes in the same way from its chain."""

from core.chains import Chain
from core.instruments import Instrument
from core.market import MarketData, Quote
from core.options import Option


async def option_quote(market: MarketData, instrument: Instrument) -> Quote:
    option = Option.of(instrument)
    return quote_in(await market.chain(await market.lookup(option.underlying), option.expiry), option)


def quote_in(chain: Chain, option: Option) -> Quote:
    found = chain.market(option)
    when = (chain.as_of, chain.source, chain.stands_until)
    return Quote(found.mid, found.previous_close, *when, bid=found.bid, ask=found.ask, underlying=chain.price)
