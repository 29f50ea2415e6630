"""A folder of recorded CSV files, as an archive. docs/market-data.md gives the layout."""

import asyncio
import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from math import isnan
from pathlib import Path
from typing import TypeVar

from core.chains import Chain
from core.clock import Clock
from core.daily import Daily
from core.errors import CannotStart, UnknownSymbol
from core.instruments import INDEX_FUNDS, AssetKind, Instrument, coin
from core.language import tr, tr_later
from core.market import Bar, Figure, Headline, Listing, Observation, Quote, Series
from core.money import exactly
from market import calendar, sp500
from market.cells import moment_in
from market.derivatives import perpetual_named
from market.directory import DIRECTORY
from market.exchanges import listing_abroad
from market.figures import INFO_FIELDS, Fields, figures_in
from market.funding import Settled
from market.macro import file_of
from market.memo import FOREVER, Memo
from market.recorded.chains import chain_files, closed_at, read_chains
from market.recorded.perpetuals import NO_FILES, PerpetualFiles, perpetual_files, read_timed_bars
from market.recorded.prices import PRICES, read_daily
from market.symbols import listings_named
from market.tables import Record, read_table

T = TypeVar("T")

COMPANIES_FILE = "companies.csv"
_FIVE_MINUTES = timedelta(minutes=5)
_ROUNDING, _ODD_OPEN = Decimal("0.0005"), Decimal("0.005")
# A statement bears the end of its quarter, and is public about this much later.
_FILING_DELAY = timedelta(days=45)
_VALUATION_FIELDS: Fields = {
    "market_cap": (tr_later("Market cap"), "money", 1),
    "pe_ratio": (tr_later("P/E"), "number", 1),
    "forward_pe": (tr_later("Forward P/E"), "number", 1),
    "price_to_sales": (tr_later("Price/sales"), "number", 1),
}
_STATEMENT_FIELDS: Fields = {
    "revenue": (tr_later("Revenue, last quarter"), "money", 1),
    "net_income": (tr_later("Net income, last quarter"), "money", 1),
    "gross_margin": (tr_later("Gross margin, last quarter"), "fraction", 1),
}
# Index lists use GICS sector names; the desk uses Yahoo's.
_SECTORS = {
    "Information Technology": "Technology",
    "Consumer Discretionary": "Consumer Cyclical",
    "Consumer Staples": "Consumer Defensive",
    "Financials": "Financial Services",
    "Health Care": "Healthcare",
    "Materials": "Basic Materials",
}


@dataclass(frozen=True)
class _Company:
    name: str
    sector: str | None


class RecordedFolder:
    source = "recorded data (replay)"

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._folder = folder
        self._files = {each.stem.upper(): each for each in (folder / "daily").glob("*.[cC][sS][vV]")}
        if not self._files:
            raise CannotStart(
                tr("--data needs a folder with daily/SYMBOL.csv files, and {folder} has none.", folder=folder)
            )
        self._chains, self._perpetuals = chain_files(folder), perpetual_files(folder)
        self._symbols = {*self._files, *(key for key, each in self._perpetuals.items() if each.days or each.minutes)}
        self._memo = Memo(clock, capacity=256)

    async def lookup(self, symbol: str) -> Instrument:
        if symbol not in self._symbols:
            raise UnknownSymbol(symbol)
        if perpetual := perpetual_named(symbol):
            return perpetual
        if symbol in DIRECTORY:
            return DIRECTORY[symbol].instrument
        company = (await self._read(self._companies)).get(symbol)
        name = company.name if company else symbol
        if symbol.endswith("-USD"):
            return coin(symbol, name)
        kind = AssetKind.FUND if symbol in INDEX_FUNDS else AssetKind.STOCK
        return listing_abroad(symbol, name) or Instrument(symbol, name, kind)

    async def search(self, name: str) -> Sequence[Listing]:
        return listings_named(name, [await self.lookup(symbol) for symbol in sorted(self._symbols)])

    async def sector(self, instrument: Instrument) -> str | None:
        company = (await self._read(self._companies)).get(instrument.symbol)
        entry = DIRECTORY.get(instrument.symbol)
        return (company and company.sector) or (entry.sector if entry else None)

    async def daily(self, instrument: Instrument) -> Sequence[Bar]:
        if instrument.symbol in self._files:
            return await self._read(self._daily, instrument)
        return await self._read(self._crypto(instrument).read_days, instrument)

    async def columns(self, instrument: Instrument) -> Daily:
        if instrument.symbol not in self._files:
            return Daily.of(instrument.timezone, await self.daily(instrument))
        return await self._read(self._columns, instrument)

    async def intraday(self, instrument: Instrument, day: Bar) -> Sequence[Bar]:
        bars = await self._read(self._intraday, instrument)
        first, after = (bisect_left(bars, edge, key=lambda bar: bar.start) for edge in (day.start, day.end))
        within = bars[first:after]
        if not within:
            return within
        # Intraday files hold prices as traded, and daily files are adjusted for later splits and dividends.
        # An open can be a little off by itself; an adjustment shows in the close before it too.
        scale, daily = day.open / within[0].open, await self.daily(instrument)
        before = daily[bisect_left(daily, day.start, key=lambda bar: bar.start) - 1]
        if first and bars[first - 1].end == before.end:
            adjusted = min(abs(scale - 1), abs(before.close / bars[first - 1].close - 1)) > _ROUNDING
        else:
            adjusted = abs(scale - 1) > _ODD_OPEN
        return [_scaled(bar, scale) for bar in within] if adjusted else within

    async def headlines(self, instrument: Instrument) -> Sequence[Headline]:
        return await self._read(self._headlines, instrument)

    async def figures(self, instrument: Instrument) -> Sequence[Figure]:
        return (await self._read(self._figures)).get(instrument.symbol, [])

    async def earnings_days(self, instrument: Instrument) -> Sequence[date]:
        return (await self._read(self._earnings)).get(instrument.symbol, [])

    async def observations(self, series: Series) -> Sequence[Observation]:
        return await self._read(self._observations, series)

    async def expiries(self, underlying: Instrument, now: datetime) -> Sequence[date]:
        return list(await self._last_chains(underlying, now))

    async def chain(self, underlying: Instrument, expiry: date, now: datetime, quote: Quote) -> Chain:
        return (await self._last_chains(underlying, now))[expiry]

    async def funding_rates(self, perpetual: Instrument) -> Sequence[Settled]:
        return await self._read(self._crypto(perpetual).read_funding)

    async def _last_chains(self, underlying: Instrument, now: datetime) -> dict[date, Chain]:
        files = self._chains.get(underlying.symbol, {})
        day = max((each for each in files if each <= now.date() and closed_at(underlying, each) <= now), default=None)
        return await self._read(read_chains, files[day], underlying, day, self.source) if day else {}

    async def _read(self, read: Callable[..., T], *arguments: Hashable) -> T:
        return await self._memo.get((read, *arguments), FOREVER, lambda: asyncio.to_thread(read, *arguments))

    def _crypto(self, instrument: Instrument) -> PerpetualFiles:
        return self._perpetuals.get(instrument.symbol, NO_FILES)

    def _columns(self, instrument: Instrument) -> Daily:
        return read_daily(self._files[instrument.symbol])

    def _daily(self, instrument: Instrument) -> list[Bar]:
        days, *prices, volumes = (column.tolist() for column in vars(self._columns(instrument)).values())
        sessions = calendar.sessions_on(instrument, days)
        return [
            Bar(session.opens, session.closes, open_, high, low, close, None if isnan(volume) else int(volume))
            for session, open_, high, low, close, volume in zip(
                sessions, *(map(exactly, column) for column in prices), volumes, strict=True
            )
        ]

    def _intraday(self, instrument: Instrument) -> list[Bar]:
        path = self._folder / "intraday" / f"{instrument.symbol}_5m.csv"
        return self._crypto(instrument).minute_bars or read_timed_bars(path, _FIVE_MINUTES)

    def _headlines(self, instrument: Instrument) -> list[Headline]:
        records = read_table(self._folder / "news" / f"{instrument.symbol}.csv", ("published_at", "headline"))
        headlines = (
            Headline(each.text("headline"), each.text("source"), each.moment("published_at")) for each in records
        )
        return sorted({each.title: each for each in headlines}.values(), key=lambda each: each.published_at)

    def _observations(self, series: Series) -> list[Observation]:
        name, column = file_of(series)
        found = (
            Observation(record.day("date"), record.number(column), self.source)
            for record in read_table(self._folder / "macro" / name, ("date", column))
            # FRED writes a full stop for a day without a value.
            if record.has(column) and record.text(column) != "."
        )
        return sorted(found, key=lambda each: each.day)

    def _earnings(self) -> dict[str, list[date]]:
        days: dict[str, list[date]] = {}
        for record in read_table(self._folder / "earnings.csv", ("symbol", "date")):
            days.setdefault(record.symbol, []).append(record.day("date"))
        return {symbol: sorted(each) for symbol, each in days.items()}

    def _companies(self) -> dict[str, _Company]:
        companies = {}
        lists = (self._folder / sp500.FILE, self._folder / COMPANIES_FILE)
        for path in (*lists, *sorted((self._folder / "fundamentals").glob("info_*.csv"))):
            for record in read_table(path, ("symbol",)):
                name, sector = record.text("name") or record.text("shortName"), record.text("sector")
                companies[record.symbol] = _Company(name or record.symbol, _SECTORS.get(sector, sector) or None)
        return companies

    def _figures(self) -> dict[str, list[Figure]]:
        figures: dict[str, list[Figure]] = {}

        def keep(record: Record, fields: Fields, as_of: date) -> None:
            values = {field: record.number(field) for field in fields if re.search(r"\d", record.text(field))}
            figures.setdefault(record.symbol, []).extend(figures_in(values, fields, as_of))

        folder = self._folder / "fundamentals"
        for prefix, fields in (("info", INFO_FIELDS), ("valuation", _VALUATION_FIELDS)):
            for path in folder.glob(f"{prefix}_????-??-??.csv"):
                if named := moment_in(path.stem[-10:], day_first=None):
                    for record in read_table(path, ("symbol",)):
                        keep(record, fields, named.date())
        for record in read_table(folder / "statements.csv", ("symbol", "period", "period_end")):
            if record.text("period").lower() == "quarterly":
                keep(record, _STATEMENT_FIELDS, record.day("period_end") + _FILING_DELAY)
        return figures


def _scaled(bar: Bar, scale: Decimal) -> Bar:
    return replace(bar, **{name: round(getattr(bar, name) * scale, 4) for name in PRICES})
