"""Gathers what criteria are checked against: once for each symbol, and no more often than it changes."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeVar

from core.clock import Clock, short_time
from core.criteria import FIGURES, OF_PRICES, Measure
from core.dates import day_text
from core.errors import DeskError
from core.instruments import US_CALENDAR, Instrument
from core.language import tr, tr_later
from core.limits import SLOW_CHECKS_EVERY, STALE_AFTER
from core.market import Earnings, Figure, MarketData, Observation, Quote, Series, Session, Timeframe
from core.stakes import Split
from core.tripwires import Tripwire
from market import calendar
from market.directory import SPY
from trading.watching.history import History
from trading.watching.unknowns import Missing

T = TypeVar("T")

# As the charts ask, so that one fetch serves both.
_HISTORY_DAYS = 380
_VIX_DAYS = 45
_PATIENCE_SECONDS = 15
_RETRY_AFTER = timedelta(minutes=5)
# Where trading hours are unknown, a weekend looks like an outage.
_LONG_WEEKEND = timedelta(days=4)
# By then a source has adjusted its bars for a split.
_ADJUSTED_WITHIN = timedelta(days=7)
_COULD_BE_A_SPLIT = Decimal("0.3")

# A pass asks the same question for every symbol.
_session_at = lru_cache(maxsize=32)(calendar.session_at)


_NOT_NEEDED = Missing(lambda: tr("It was not looked up."))


@dataclass
class Evidence:
    instrument: Instrument
    now: datetime
    session: Session
    quote: Quote | Missing = _NOT_NEEDED
    # The lowest and highest of this session's quotes.
    range_seen: tuple[Decimal, ...] = ()
    history: History | Missing = _NOT_NEEDED
    benchmark: History | Missing = _NOT_NEEDED
    figures: Mapping[str, Figure] | Missing = _NOT_NEEDED
    earnings: Earnings | Missing = _NOT_NEEDED
    vix: Sequence[Observation] | Missing = _NOT_NEEDED
    # The last day whose VIX is a close.
    vix_settled_through: date = date.min
    splits: Sequence[Split] = ()
    # Why a move might be a split that nobody has listed. In English, and marked for the catalogue.
    doubt: str | None = None


@dataclass
class _Kept:
    """By kind: what an answer is good for, when it was had, and the answer."""

    answers: dict[str, tuple[object, datetime, Any]] = field(default_factory=dict)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    range_seen: tuple[date, Decimal, Decimal] | None = None
    jumped_on: date | None = None
    splits_from: datetime | None = None


class Gatherer:
    """It never raises for want of data: what could not be had is `Missing`, with the reason."""

    def __init__(self, market: MarketData, clock: Clock, settles_after: timedelta) -> None:
        """A day's bar is taken as final `settles_after` its close."""
        self.market, self._clock, self._settles_after = market, clock, settles_after
        self._kept: dict[str, _Kept] = {}
        self._of_the_market = _Kept()
        self.fetches = 0

    def keep_only(self, symbols: Collection[str]) -> None:
        self._kept = {name: kept for name, kept in self._kept.items() if name in symbols}

    async def gather(self, instrument: Instrument, tripwires: Collection[Tripwire]) -> Evidence:
        conditions = [each for tripwire in tripwires for each in tripwire.criterion.conditions]
        measures, now = {each.measure for each in conditions}, self._clock.now()
        kept = self._kept.setdefault(instrument.symbol, _Kept())
        evidence = Evidence(instrument, now, self._session(instrument.calendar, now))
        async with kept.lock:
            if any(each.needs_quote for each in conditions) or _trail_from_today(tripwires, evidence.session):
                await self._add_quote(evidence, kept)
            if any(each.criterion.needs_closes for each in tripwires):
                evidence.history = await self._history(instrument, kept, now)
            if instrument.can_split and (measures & OF_PRICES or any(each.plan for each in tripwires)):
                await self._add_splits(evidence, kept, min(each.levels_as_of for each in tripwires) - _ADJUSTED_WITHIN)
            if measures & FIGURES.keys():
                evidence.figures = await self._ask(
                    kept, "figures", lambda: self._figures(instrument), SLOW_CHECKS_EVERY
                )
            if Measure.EARNINGS in measures:
                ask = self.market.earnings
                evidence.earnings = await self._ask(kept, "earnings", lambda: ask(instrument), SLOW_CHECKS_EVERY)
        if measures & {Measure.STRENGTH, Measure.VIX}:
            await self._add_the_market(evidence, measures)
        return evidence

    async def moves_within_the_day(self, instrument: Instrument) -> bool:
        """Whether its market is open, and has lately had intraday bars."""
        session, kept = self._session(instrument.calendar, self._clock.now()), self._kept.get(instrument.symbol)

        async def has_bars() -> bool:
            return bool(await self.market.bars(instrument, Timeframe.FIVE_MINUTES, _LONG_WEEKEND.days))

        if kept is None or not session.is_open(self._clock.now()):
            return session.is_open(self._clock.now())
        return await self._ask(kept, "intraday", has_bars, timedelta.max, session.day) is True

    async def _add_the_market(self, evidence: Evidence, measures: Collection[Measure]) -> None:
        kept, now = self._of_the_market, evidence.now
        async with kept.lock:
            if Measure.STRENGTH in measures:
                evidence.benchmark = await self._history(SPY, kept, now)
            if Measure.VIX in measures:
                settled = self._session(US_CALENDAR, now, finished=True)
                life = timedelta(minutes=1) if self._session(US_CALENDAR, now) != settled else SLOW_CHECKS_EVERY
                evidence.vix = await self._ask(kept, "vix", lambda: self._vix(settled), life, settled.day)
                evidence.vix_settled_through = settled.day

    async def _add_quote(self, evidence: Evidence, kept: _Kept) -> None:
        instrument, session, now = evidence.instrument, evidence.session, evidence.now
        before = kept.answers.get("quote", (None, None, None))[2]
        # Once the closing price is in, there is no other until the open.
        is_final = now >= session.closes + STALE_AFTER
        life = timedelta.max if is_final else timedelta(0)
        evidence.quote = quote = await self._ask(
            kept, "quote", lambda: self._quote(instrument, session), life, is_final and session.day
        )
        if isinstance(quote, Missing):
            return
        earlier = (quote.previous_close, before.price if isinstance(before, Quote) else None)
        if any(each and abs(quote.price / each - 1) >= _COULD_BE_A_SPLIT for each in earlier):
            kept.jumped_on = session.day
        if quote.as_of >= session.opens:
            seen = kept.range_seen[1:] if kept.range_seen and kept.range_seen[0] == session.day else ()
            kept.range_seen = (session.day, min((*seen, quote.price)), max((*seen, quote.price)))
            evidence.range_seen = kept.range_seen[1:]

    async def _add_splits(self, evidence: Evidence, kept: _Kept, since: datetime) -> None:
        instrument, session, history = evidence.instrument, evidence.session, evidence.history
        jumped = kept.jumped_on == session.day
        kept.splits_from = asked_from = min(since, kept.splits_from or since)

        async def fetch() -> list[Split]:
            actions = await self.market.actions(instrument, asked_from)
            return [Split(each.value, each.effective) for each in actions if each.kind == "split"]

        # Once at the open and once with the close, unless the price has jumped.
        good_for = ((session.day, isinstance(history, History) and history.days[-1]), asked_from)
        splits = await self._ask(kept, "splits", fetch, timedelta(0) if jumped else timedelta.max, good_for)
        if isinstance(splits, Missing):
            evidence.doubt = tr_later("I could not check for a split.")
            return
        evidence.splits = splits
        for split in splits:
            day = calendar.session_at(instrument.calendar, split.at).day
            if isinstance(history, History):
                history.allow_for_split(day, float(split.ratio))
                if history.days[-1] < day:
                    evidence.history = Missing(lambda: tr("It split today, so this waits for the close."))
            if isinstance(evidence.quote, Quote) and evidence.quote.as_of < split.at:
                evidence.quote = Missing(lambda: tr("It has split, and there is no price since."))
        if jumped and not any(each.at >= session.opens for each in splits):
            evidence.doubt = tr_later("A move this large could be a split that the data source has not listed yet.")

    async def _history(self, instrument: Instrument, kept: _Kept, now: datetime) -> History | Missing:
        settled = self._session(instrument.calendar, now, finished=True)

        async def fetch() -> History | Missing:
            bars = await self.market.bars(instrument, Timeframe.DAY, _HISTORY_DAYS)
            finished = [bar for bar in bars if bar.end + self._settles_after <= now]
            history = History(instrument, finished) if finished else None
            if not history or history.days[-1] < settled.day - _LONG_WEEKEND * (instrument.calendar is None):
                return Missing(
                    lambda: tr(
                        "There is no close of {symbol} for {day}.", symbol=instrument.symbol, day=day_text(settled.day)
                    )
                )
            return history

        return await self._ask(kept, "history", fetch, timedelta.max, settled.day)

    async def _quote(self, instrument: Instrument, session: Session) -> Quote | Missing:
        quote, now = await self.market.quote(instrument), self._clock.now()
        if quote.is_stale(session, now) and (instrument.calendar or now - quote.as_of > _LONG_WEEKEND):
            return Missing(
                lambda: tr(
                    "The last price of {symbol} is from {time}.", symbol=instrument.symbol, time=short_time(quote.as_of)
                )
            )
        return quote

    async def _figures(self, instrument: Instrument) -> dict[str, Figure]:
        return {each.name: each for each in (await self.market.fundamentals(instrument)).figures}

    async def _vix(self, settled: Session) -> Sequence[Observation] | Missing:
        found = await self.market.macro(Series.VIX, _VIX_DAYS)
        if found[-1].day < settled.day - _LONG_WEEKEND:
            return Missing(lambda: tr("The last VIX is from {day}.", day=day_text(found[-1].day)))
        # Its publisher also gives values on some holidays, which are no closes.
        days = {each.day for each in calendar.sessions_between(US_CALENDAR, found[0].day, found[-1].day)}
        return [each for each in found if each.day in days] or found

    async def _ask(
        self,
        kept: _Kept,
        kind: str,
        fetch: Callable[[], Awaitable[T | Missing]],
        life: timedelta,
        good_for: object = None,
    ) -> T | Missing:
        now, answer = self._clock.now(), None
        if kind in kept.answers:
            was_for, at, answer = kept.answers[kind]
            if was_for != good_for or now - at >= min(life, _RETRY_AFTER if isinstance(answer, Missing) else life):
                answer = None
        if answer is None:
            self.fetches += 1
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    answer = await fetch()
            except DeskError as error:
                answer = Missing.by(error)
            except TimeoutError:
                answer = Missing(lambda: tr("The data source did not answer in time."))
            kept.answers[kind] = (good_for, now, answer)
        return answer

    def _session(self, hours: str | None, now: datetime, finished: bool = False) -> Session:
        """The one in progress or else the last; or with `finished`, the last whose close has settled."""
        moment = (now - self._settles_after * finished).replace(second=0, microsecond=0)
        session = _session_at(hours, moment)
        if finished and session.is_open(moment):
            return self._session(hours, session.opens - timedelta(minutes=1))
        return session


def _trail_from_today(tripwires: Collection[Tripwire], session: Session) -> bool:
    """The first day's bar cannot tell whether its high came after a criterion was set, and quotes can."""
    new = (each for each in tripwires if session.is_open(each.set_at))
    return any(each.trails and not each.days for tripwire in new for each in tripwire.criterion.conditions)
