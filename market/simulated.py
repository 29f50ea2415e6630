"""A seeded, invented market for the demo: the same on every machine, and never mistaken for a real one."""

import asyncio
import math
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import accumulate, pairwise
from random import Random

from core.chains import Chain
from core.clock import Clock
from core.daily import Daily
from core.errors import UnknownSymbol
from core.instruments import SWEEP_FUND, US_CALENDAR, AssetKind, Instrument
from core.market import Bar, Figure, Headline, Listing, Observation, Quote, Series, Session
from core.money import to_tick
from market import calendar
from market.bars import local_day
from market.derivatives import subject_of
from market.directory import DIRECTORY
from market.figures import INFO_FIELDS, figures_in
from market.funding import Settled
from market.memo import FOREVER, Memo
from market.modelled_chains import weekly_expiries
from market.simulated_chains import simulated_chain
from market.symbols import listings_named

DEMO_START = datetime(2026, 6, 9, 15, 0, tzinfo=UTC)

_FIRST_DAY, _LAST_DAY = date(2020, 1, 1), date(2031, 12, 31)
_FIVE_MINUTES = timedelta(minutes=5)
_QUARTER = timedelta(weeks=13)
# Prices at the start of the demo, so that familiar names look familiar.
_ANCHORS = {"NVDA": 215, "AAPL": 290, "MSFT": 430, "KO": 80, "SPY": 700, "QQQ": 620, "TSLA": 380, "AMD": 180}
_ANCHORS |= {"BTC-USD": 75_000, "ETH-USD": 2_500, "SOL-USD": 110, "XRP-USD": 2, SWEEP_FUND: 100}
_DAILY_VOLATILITY = {AssetKind.STOCK: 0.017, AssetKind.FUND: 0.009, AssetKind.COIN: 0.03}
# Each wanders about its usual level, by this fraction a day, and is pulled back by this fraction of the gap.
_MACRO = {
    Series.VIX: (17, 0.06, 0.05),
    Series.HIGH_YIELD_SPREAD: (3.4, 0.015, 0.01),
    Series.TEN_YEAR_YIELD: (4.2, 0.01, 0.005),
    Series.THREE_MONTH_YIELD: (3.8, 0.004, 0.002),
}
_FUNDING_HOURS, _USUAL_FUNDING = 8, 0.0001
_GOOD_NEWS = ("{} climbs as analysts lift their targets", "Buyers return to {}", "{} gains on heavy volume")
_BAD_NEWS = ("{} slips after a downgrade", "Profit-taking weighs on {}", "{} falls as the mood sours")


class SimulatedArchive:
    source = "simulated market"

    def __init__(self, clock: Clock, seed: int = 7) -> None:
        self._seed = seed
        self._memo = Memo(clock, capacity=512)
        self._chains = Memo(clock, capacity=32)

    async def lookup(self, symbol: str) -> Instrument:
        if symbol not in DIRECTORY:
            raise UnknownSymbol(symbol)
        return DIRECTORY[symbol].instrument

    async def search(self, name: str) -> Sequence[Listing]:
        return listings_named(name, (each.instrument for each in DIRECTORY.values()))

    async def sector(self, instrument: Instrument) -> str | None:
        return DIRECTORY[instrument.symbol].sector

    async def daily(self, instrument: Instrument) -> Sequence[Bar]:
        # Here a perpetual trades at the price of its coin.
        instrument = subject_of(instrument)
        return await self._memo.get(instrument, FOREVER, lambda: asyncio.to_thread(self._daily, instrument))

    async def columns(self, instrument: Instrument) -> Daily:
        return Daily.of(instrument.timezone, await self.daily(instrument))

    async def intraday(self, instrument: Instrument, day: Bar) -> Sequence[Bar]:
        instrument = subject_of(instrument)
        return await self._memo.get(
            (instrument, day), FOREVER, lambda: asyncio.to_thread(self._intraday, instrument, day)
        )

    async def headlines(self, instrument: Instrument) -> Sequence[Headline]:
        random = self._random(instrument, "news")
        return [
            Headline(
                random.choice(_GOOD_NEWS if bar.close > before.close else _BAD_NEWS).format(instrument.name),
                "Simulated Wire",
                bar.end,
            )
            for before, bar in pairwise(await self.daily(instrument))
            if random.random() < 0.45
        ]

    async def figures(self, instrument: Instrument) -> Sequence[Figure]:
        random = self._random(instrument, "figures")
        margin, multiple = random.uniform(0.08, 0.35), random.uniform(14, 40)
        figures: list[Figure] = []
        for day in await self.earnings_days(instrument):
            values = {
                "trailingPE": round(multiple * random.uniform(0.9, 1.1), 1),
                "revenueGrowth": round(random.gauss(0.09, 0.06), 3),
                "grossMargins": round(2 * margin + random.gauss(0, 0.01), 3),
                "profitMargins": round(margin + random.gauss(0, 0.01), 3),
            }
            figures += figures_in(values, INFO_FIELDS, day)
        return figures

    async def earnings_days(self, instrument: Instrument) -> Sequence[date]:
        if instrument.kind is not AssetKind.STOCK:
            return ()
        random = self._random(instrument, "earnings")
        first = date(2020, 1, 21) + timedelta(weeks=random.randrange(5), days=random.randrange(3))
        return [first + quarter * _QUARTER for quarter in range((_LAST_DAY - first) // _QUARTER)]

    async def observations(self, series: Series) -> Sequence[Observation]:
        return await self._memo.get(series, FOREVER, lambda: asyncio.to_thread(self._observations, series))

    async def expiries(self, underlying: Instrument, now: datetime) -> Sequence[date]:
        has_options = underlying.can_split and underlying.symbol != SWEEP_FUND
        return weekly_expiries(local_day(underlying, now)) if has_options else ()

    async def chain(self, underlying: Instrument, expiry: date, now: datetime, quote: Quote) -> Chain:
        # Options cost a little more than the moves that follow turn out to be worth.
        premium = self._random(underlying, "options").uniform(1, 1.25)
        volatility = _DAILY_VOLATILITY[underlying.kind] * math.sqrt(252) * premium
        symbol, daily = underlying.symbol, await self.daily(underlying)
        parts = (symbol, expiry, quote, daily, volatility, f"{self._seed}:{symbol}")
        return await self._chains.get(parts[:3], FOREVER, lambda: asyncio.to_thread(simulated_chain, *parts))

    async def funding_rates(self, perpetual: Instrument) -> Sequence[Settled]:
        key = (perpetual, "funding")
        return await self._memo.get(key, FOREVER, lambda: asyncio.to_thread(self._funding_rates, perpetual))

    def _funding_rates(self, perpetual: Instrument) -> list[Settled]:
        random, found, gap = self._random(perpetual, "funding"), [], 0.0
        for session in calendar.sessions_between(perpetual.calendar, _FIRST_DAY, _LAST_DAY):
            for hour in range(0, 24, _FUNDING_HOURS):
                gap = 0.9 * gap + random.gauss(0, _USUAL_FUNDING / 2)
                rate = Decimal(f"{_USUAL_FUNDING + gap:.6f}")
                found.append(Settled(session.opens + timedelta(hours=hour), rate, _FUNDING_HOURS))
        return found

    def _observations(self, series: Series) -> list[Observation]:
        random, (usual, volatility, pull) = Random(f"{self._seed}:{series}"), _MACRO[series]
        found, gap = [], 0.0
        for session in calendar.sessions_between(US_CALENDAR, _FIRST_DAY, _LAST_DAY):
            gap += random.gauss(0, volatility) - pull * gap
            found.append(Observation(session.day, Decimal(f"{usual * math.exp(gap):.2f}"), self.source))
        return found

    def _random(self, instrument: Instrument, purpose: object) -> Random:
        return Random(f"{self._seed}:{instrument.symbol}:{purpose}")

    def _daily(self, instrument: Instrument) -> list[Bar]:
        random = self._random(instrument, "daily")
        sessions = calendar.sessions_between(instrument.calendar, _FIRST_DAY, _LAST_DAY)
        volatility = 0.0001 if instrument.symbol == SWEEP_FUND else _DAILY_VOLATILITY[instrument.kind]
        logs = list(accumulate(random.gauss(volatility / 40, volatility) for _ in sessions))
        anchor = _ANCHORS.get(instrument.symbol) or random.uniform(40, 400)
        at_start = logs[next(i for i, each in enumerate(sessions) if each.closes > DEMO_START)]
        closes = [anchor * math.exp(each - at_start) for each in logs]
        gap = 0 if instrument.kind is AssetKind.COIN else volatility / 3
        return [
            _bar(session, before * math.exp(random.gauss(0, gap)), close, volatility, random)
            for session, (before, close) in zip(sessions[1:], pairwise(closes), strict=True)
        ]

    def _intraday(self, instrument: Instrument, day: Bar) -> list[Bar]:
        """A wander from the day's open to its close that touches its high and its low."""
        random = self._random(instrument, day.start)
        count = (day.end - day.start) // _FIVE_MINUTES
        extremes = zip(random.sample(range(4, count - 3), 2), (day.high, day.low), strict=True)
        pins = sorted([(0, day.open), *extremes, (count, day.close)])
        noise = float(day.high - day.low) / math.sqrt(count) / 2
        prices = [day.open]
        for (start, begin), (end, finish) in pairwise(pins):
            walk = list(accumulate(random.gauss(0, noise) for _ in range(end - start)))
            for step, wander in enumerate(walk[:-1], 1):
                price = float(begin) + wander + (float(finish - begin) - walk[-1]) * step / len(walk)
                prices.append(min(day.high, max(day.low, _price(price))))
            prices.append(finish)
        return [
            Bar(
                day.start + index * _FIVE_MINUTES,
                day.start + (index + 1) * _FIVE_MINUTES,
                open_,
                max(open_, close),
                min(open_, close),
                close,
                int((day.volume or 0) / count * random.uniform(0.5, 1.5)),
            )
            for index, (open_, close) in enumerate(pairwise(prices))
        ]


def _bar(session: Session, open_: float, close: float, volatility: float, random: Random) -> Bar:
    high = max(open_, close) * (1 + abs(random.gauss(0, volatility / 2.5)))
    low = min(open_, close) * (1 - abs(random.gauss(0, volatility / 2.5)))
    volume = int(random.lognormvariate(16, 0.3) * (1 + abs(close / open_ - 1) / volatility / 2))
    return Bar(session.opens, session.closes, _price(open_), _price(high), _price(low), _price(close), volume)


def _price(value: float) -> Decimal:
    return to_tick(Decimal(value))
