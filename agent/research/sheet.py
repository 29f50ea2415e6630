"""Gathers the fact sheet. Each source is asked at once and fails alone, leaving a gap."""

import asyncio
import re
from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from typing import TypeVar

from agent.record import record_lines
from agent.research import price_facts, strategy_facts
from agent.tools.context import Services
from core.clock import NEW_YORK, market_day
from core.errors import DeskError
from core.facts import Fact, FactSheet, Section
from core.instruments import AssetKind, Instrument
from core.language import Language, speaking, spoken
from core.market import Bar, Coverage, Earnings, Fundamentals, Observation, Quote, Series, Timeframe
from core.money import ZERO, dollars, level, percent, priced, signed_dollars, signed_percent, units
from core.people import Book
from core.snapshot import Snapshot
from core.sources import sources_of
from core.wording import figure_text
from market import calendar
from market.directory import DIRECTORY, SPY
from storage import notes, reports, settlements

T = TypeVar("T")

_PATIENCE_SECONDS = 15
_DAYS = 420
_HEADLINES, _LONGEST_HEADLINE, _NOTES = 8, 140, 4
_OLD_NEWS = timedelta(days=30)
_MACRO = {Series.VIX: "", Series.HIGH_YIELD_SPREAD: "%", Series.TEN_YEAR_YIELD: "%"}
_DESK = "your desk"


class _Gatherer:
    def __init__(self, services: Services, instrument: Instrument) -> None:
        self.services, self.instrument, self.now = services, instrument, services.clock.now()
        self.gaps: list[str] = []
        # Why a source failed is said in the person's language.
        self.language = spoken()

    async def maybe(self, what: str, answer: Awaitable[T]) -> T | None:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                with speaking(self.language):
                    return await answer
        except (DeskError, TimeoutError) as error:
            self.gaps.append(f"{what}: {str(error) or 'no answer in time.'}")
            return None

    async def prices(self) -> tuple[Quote | None, Sequence[Bar], list[Fact]]:
        market, instrument = self.services.market, self.instrument
        quote, bars, market_bars = await asyncio.gather(
            self.maybe("Price", market.quote(instrument)),
            self.maybe("Price history", market.bars(instrument, Timeframe.DAY, _DAYS)),
            self.maybe("SPY", market.bars(SPY, Timeframe.DAY, _DAYS))
            if instrument.symbol != SPY.symbol
            else _nothing(),
        )
        bars = [bar for bar in bars or () if bar.end <= self.now]
        facts = list(self._quoted(quote)) if quote else []
        if bars:
            price, at = (quote.price, quote.as_of) if quote else (bars[-1].close, bars[-1].end)
            lines = (*price_facts.price_lines(instrument, bars, price, at), *price_facts.month_lines(instrument, bars))
            source = f"{sources_of(bars, market.source)}; worked out from daily bars"
            facts += [Fact(label, text, source, at, section) for section, label, text in lines]
            if len(bars) < 200:
                self.gaps.append(f"Price history: only {len(bars)} days, too few for the longer measures.")
        return quote, bars, facts + self._returns_of("SPY", market_bars, Section.MACRO)

    def _quoted(self, quote: Quote) -> Iterator[Fact]:
        if quote.from_outage or quote.is_stale(calendar.session_at(self.instrument.calendar, self.now), self.now):
            self.gaps.append(f"Price: the latest is stale, from {quote.as_of.astimezone(NEW_YORK):%d %b %Y}.")
        yield Fact("Price", priced(quote.price, self.instrument.currency), quote.source, quote.as_of, Section.PRICE)
        if quote.change is not None:
            yield Fact("Change on the day", signed_percent(quote.change), quote.source, quote.as_of, Section.PRICE)

    async def business(self) -> list[Fact]:
        market, instrument, kind = self.services.market, self.instrument, self.instrument.kind
        if instrument.is_crypto:
            self.gaps.append("A coin has no accounts or earnings, and the desk has no on-chain or funding data.")
            return await self._against_bitcoin()
        sector, found, earnings = await asyncio.gather(
            self.maybe("Sector", market.sector(instrument)),
            self.maybe("Fundamentals", market.fundamentals(instrument)),
            self.maybe("Earnings date", market.earnings(instrument)) if kind is AssetKind.STOCK else _nothing(),
        )
        facts = [Fact("Sector", sector, market.source, self.now, Section.FUNDAMENTALS)] if sector else []
        return [*facts, *(_figures(found) if found else ()), *(self._earnings(earnings) if earnings else ())]

    async def _against_bitcoin(self) -> list[Fact]:
        market, bitcoin = self.services.market, DIRECTORY["BTC-USD"].instrument
        is_other = self.instrument.symbol != bitcoin.symbol
        bars = await self.maybe("Bitcoin", market.bars(bitcoin, Timeframe.DAY, _DAYS)) if is_other else None
        return self._returns_of("Bitcoin", bars, Section.FUNDAMENTALS)

    def _returns_of(self, name: str, bars: Sequence[Bar] | None, section: Section) -> list[Fact]:
        """For what the instrument is compared with."""
        if not bars:
            return []
        at, source = min(bars[-1].end, self.now), sources_of(bars, self.services.market.source)
        changes = price_facts.returns(bars, bars[-1].close, at)
        spans = (span for span in ("1-month", "1-year") if span in changes)
        return [Fact(f"{name} {span} return", signed_percent(changes[span]), source, at, section) for span in spans]

    def _earnings(self, earnings: Earnings) -> Iterator[Fact]:
        if (day := earnings.day) is None:
            self.gaps.append("Earnings date: none is announced.")
            return
        days = (day - market_day(self.now)).days
        text = f"{day.day} {day:%b %Y}, in {days} days" + " (estimated)" * earnings.estimated
        yield Fact(
            "Next earnings", text, earnings.source or self.services.market.source, self.now, Section.FUNDAMENTALS
        )

    async def news(self) -> list[Fact]:
        coverage: Coverage | None = await self.maybe("News", self.services.news.about(self.instrument))
        if coverage is None:
            return []
        recent = [each for each in coverage.headlines if self.now - each.published_at < _OLD_NEWS]
        # Feeds tag a story with every ticker that it mentions, so those that name it come first.
        names = (
            self.instrument.symbol.partition("-")[0],
            self.instrument.name.removeprefix("The ").split()[0].strip(","),
        )
        naming = re.compile(rf"\b(?:{re.escape(names[0])}|(?i:{re.escape(names[1])}))\b")
        recent = sorted(recent, key=lambda each: not naming.search(each.title))[:_HEADLINES]
        if coverage.missing:
            self.gaps.append(f"News: nothing from {', '.join(coverage.missing)}.")
        if not recent:
            self.gaps.append("News: no headline in the last 30 days.")
        return [
            Fact(
                f"Headline, {each.published_at.astimezone(NEW_YORK):%d %b}",
                each.title[:_LONGEST_HEADLINE],
                f"{each.publisher}, by way of {each.source or self.services.market.source}",
                each.published_at,
                Section.NEWS,
            )
            for each in recent
        ]

    async def macro(self) -> list[Fact]:
        asked = (self.maybe(each.label, self.services.market.macro(each, 10)) for each in _MACRO)
        found: list[Sequence[Observation] | None] = await asyncio.gather(*asked)
        return [
            _dated(series.label, f"{seen[-1].value:.2f}{unit}", seen[-1].source, seen[-1].day, Section.MACRO)
            for (series, unit), seen in zip(_MACRO.items(), found, strict=True)
            if seen
        ]


async def gather_sheet(services: Services, book: Book, instrument: Instrument, with_signs: bool = False) -> FactSheet:
    """The signs behind the strategies' scores are left out unless asked for: a stray figure could match one."""
    gatherer = _Gatherer(services, instrument)
    # Models and code read the facts, and `core.fact_wording` translates them for showing.
    with speaking(Language.ENGLISH):
        return await _gathered(gatherer, book, with_signs)


async def _gathered(gatherer: _Gatherer, book: Book, with_signs: bool) -> FactSheet:
    services, instrument, sql = gatherer.services, gatherer.instrument, gatherer.services.db.reader
    (quote, bars, priced_facts), business, news, macro, scored, snapshot = await asyncio.gather(
        gatherer.prices(),
        gatherer.business(),
        gatherer.news(),
        gatherer.macro(),
        gatherer.maybe("Strategy scores", services.scanner.score(instrument)),
        gatherer.maybe("Your position", services.snapshots.take(book.id)),
    )
    horizon = await reports.horizon(sql, book.person_id, instrument.symbol)
    own = [("Horizon", horizon or "not given"), *(_own(snapshot, instrument) if snapshot else ())]
    own += [("Note", each) for each in list((await notes.of(sql, book.person_id)).values())[-_NOTES:]]
    own += record_lines(await settlements.of_person(sql, book.person_id, gatherer.now, instrument.symbol))
    facts = [*priced_facts, *business, *news, *macro, *(strategy_facts.facts(scored, with_signs) if scored else ())]
    facts += [Fact(label, text, _DESK, gatherer.now, Section.PERSON) for label, text in own]
    facts.sort(key=lambda each: list(Section).index(each.section or Section.PRICE))
    price = quote.price if quote else bars[-1].close if bars else None
    with speaking(gatherer.language):
        readings = list(price_facts.readings(bars, price) if bars and price else ())
        readings += strategy_facts.readings(scored) if scored else ()
    return FactSheet(
        instrument,
        gatherer.now,
        tuple(replace(each, id=f"F{number}") for number, each in enumerate(facts, 1)),
        tuple(sorted(gatherer.gaps)),
        price,
        snapshot.held(instrument.symbol) if snapshot else ZERO,
        horizon,
        tuple(readings),
    )


def _figures(found: Fundamentals) -> Iterator[Fact]:
    for figure in found.figures:
        text = figure_text(figure, found.currency)
        signed = f"+{text}" if "growth" in figure.name and figure.value > 0 else text
        yield _dated(figure.name, signed, found.source, figure.as_of, Section.FUNDAMENTALS)


def _own(snapshot: Snapshot, instrument: Instrument) -> Iterator[tuple[str, str]]:
    rules, position = snapshot.book.rules, snapshot.positions.get(instrument.symbol)
    if position is None:
        yield "Your position", "none"
    else:
        size = "short " * (position.quantity < 0) + units(abs(position.quantity))
        yield "Your position", f"{size}, worth {dollars(abs(snapshot.value(position)))}"
        yield "Your average cost", level(position.average_cost) if position.cost_known else "unknown"
        if snapshot.equity > 0:
            yield "Your weight", percent(abs(snapshot.value(position)) / snapshot.equity)
        gain, cost = snapshot.unrealised(position), abs(position.quantity) * position.average_cost
        if position.cost_known:
            yield "Your P&L", signed_dollars(gain) + (f" ({signed_percent(gain / cost)})" if cost else "")
        stops = dict.fromkeys(level(each.stop) for each in snapshot.exits(instrument.symbol) if each.stop)
        yield "Your stop", ", ".join(stops) or ("unknown" if snapshot.book.is_tracked else "none")
    limits = [f"{percent(rules.symbol_cap)} in one symbol", f"{percent(rules.sector_cap)} in one sector"]
    limits += [f"{percent(rules.trade_risk_cap)} at risk in one trade"] if rules.trade_risk_cap else []
    limits += [f"{dollars(rules.trade_risk_dollars)} at risk in one trade"] if rules.trade_risk_dollars else []
    limits += ["no shorts"] * (not rules.shorting) + ["this symbol is banned"] * (instrument.symbol in rules.banned)
    yield "Your limits", ", ".join(limits)


def _dated(label: str, text: str, source: str, day: date, section: Section) -> Fact:
    return Fact(label[0].upper() + label[1:], text, source, datetime.combine(day, time(), UTC), section, day_only=True)


async def _nothing() -> None:
    return None
