"""Yahoo Finance as an archive of daily bars, for replay."""

from collections.abc import Sequence
from datetime import date, datetime

from core.chains import Chain
from core.clock import Clock
from core.daily import Daily
from core.errors import NoData
from core.instruments import Instrument
from core.language import tr
from core.market import Bar, Figure, Headline, Listing, Observation, Quote, Series
from market.fred import Fred
from market.funding import Settled
from market.macro import VIX, vix_closes
from market.memo import FOREVER, Memo
from market.option_quotes import no_options
from market.yahoo import Yahoo

_MACRO_DAYS = 40 * 365


class YahooArchive:
    """Replay with no folder. Yahoo keeps no past news, fundamentals, chains or intraday bars."""

    source = "Yahoo Finance history (replay)"

    def __init__(self, yahoo: Yahoo, clock: Clock, fred: Fred) -> None:
        self._yahoo, self._fred = yahoo, fred
        self._memo = Memo(clock, capacity=256)

    async def lookup(self, symbol: str) -> Instrument:
        return await self._memo.get(symbol, FOREVER, lambda: self._yahoo.lookup(symbol))

    async def search(self, name: str) -> Sequence[Listing]:
        return await self._yahoo.search(name)

    async def sector(self, instrument: Instrument) -> str | None:
        return await self._memo.get(("sector", instrument), FOREVER, lambda: self._yahoo.sector(instrument))

    async def daily(self, instrument: Instrument) -> Sequence[Bar]:
        return await self._memo.get(instrument, FOREVER, lambda: self._yahoo.whole_history(instrument))

    async def columns(self, instrument: Instrument) -> Daily:
        return Daily.of(instrument.timezone, await self.daily(instrument))

    async def intraday(self, instrument: Instrument, day: Bar) -> Sequence[Bar]:
        return ()

    async def headlines(self, instrument: Instrument) -> Sequence[Headline]:
        raise NoData(tr("A replay of Yahoo's history has no news; a --data folder can supply some."))

    async def figures(self, instrument: Instrument) -> Sequence[Figure]:
        return ()

    async def earnings_days(self, instrument: Instrument) -> Sequence[date]:
        return ()

    async def expiries(self, underlying: Instrument, now: datetime) -> Sequence[date]:
        return ()

    async def chain(self, underlying: Instrument, expiry: date, now: datetime, quote: Quote) -> Chain:
        raise no_options(underlying.symbol)

    async def funding_rates(self, perpetual: Instrument) -> Sequence[Settled]:
        return ()

    async def observations(self, series: Series) -> Sequence[Observation]:
        if series is Series.VIX:
            return vix_closes(await self.daily(VIX), self.source)
        return await self._memo.get(series, FOREVER, lambda: self._fred.macro(series, _MACRO_DAYS))
