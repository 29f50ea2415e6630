"""Headlines from the sources that the owner has left on."""

from collections.abc import Callable, Collection, Sequence

from core.errors import NoData
from core.instruments import Instrument
from core.market import Headline, MarketData

# The feed that comes with the prices.
SOURCES = ("market",)


class News:
    def __init__(self, market: MarketData, switched_off: Callable[[], Collection[str]]) -> None:
        self._market, self._switched_off = market, switched_off

    async def about(self, instrument: Instrument) -> Sequence[Headline]:
        if "market" in self._switched_off():
            raise NoData("Every news source is switched off; the owner can switch one on in /settings.")
        return await self._market.news(instrument)
