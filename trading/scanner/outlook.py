"""The market's climate now."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from core.clock import market_day
from core.daily import NOTHING_DATED, Dated, days_of
from core.dates import date_text
from core.errors import Unavailable
from core.language import tr
from core.market import MarketData, Observation, Series
from core.regime import Regime
from trading.strategies import Backdrop, Climate

_DAYS = 370


@dataclass(frozen=True)
class Outlook:
    today: date
    climate: Climate
    # A year of each input that has a recent value; and for each other, why not.
    series: Mapping[Series, Sequence[Observation]]
    missing: Mapping[Series, str]

    @property
    def regime(self) -> Regime:
        return self.climate.regimes[-1]


async def read_outlook(market: MarketData, now: datetime) -> Outlook:
    today, found, missing = market_day(now), {}, {}

    async def read(series: Series) -> Dated:
        try:
            found[series] = await market.macro(series, _DAYS)
        except Unavailable as error:
            missing[series] = str(error)
        return Dated.of(found.get(series, ()))

    vix, spread = await asyncio.gather(read(Series.VIX), read(Series.HIGH_YIELD_SPREAD))
    climate = Backdrop(NOTHING_DATED, vix, spread).climate(days_of([today]))
    for series, value in ((Series.VIX, climate.vix), (Series.HIGH_YIELD_SPREAD, climate.spread)):
        if series in found and np.isnan(value[-1]):
            day = found.pop(series)[-1].day
            missing[series] = tr(
                "Its latest value is from {day}, which is too old to go by.", day=date_text(day, with_year=True)
            )
    return Outlook(today, climate, dict(sorted(found.items(), reverse=True)), missing)
