"""Sets and removes alerts that belong to no thesis."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime

from core.clock import Clock
from core.criteria import Criterion, Measure
from core.criteria.words import looks_like_a_figure, read_rule
from core.errors import BadInput, Unreadable
from core.han import has_han
from core.holdings import require_trading
from core.instruments import WHOLE_BOOK, AssetKind, Instrument
from core.language import tr, tr_later
from core.limits import MAX_ALERTS, MAX_REASON_CHARACTERS
from core.market import MarketData
from core.order_words import read_order
from core.people import Book
from core.planning import require_tradable
from core.requests import Action, SizeKind, TradeRequest
from core.tripwires import Purpose, Response, Tripwire
from market.macro import VIX
from storage import audit, firings, stakes, tripwires
from storage.db import Database, Transaction
from trading.watching.alert_words import AlertWords
from trading.watching.contexts import context_for

EXAMPLES = tr_later("“below 200”, “down 5% in a day”, “2 closes under the 50-day”, “rsi above 70” or “earnings”")
_PRONOUNS = ("", "it", "that", "them", "shares")

Resolve = Callable[[str], Awaitable[Instrument]]


class NoSymbol(BadInput):
    """The alert needs one, and names none."""


class Alerts:
    """Raises `BadInput`, and then nothing has changed."""

    def __init__(self, db: Database, market: MarketData, clock: Clock) -> None:
        self._db, self._market, self._clock = db, market, clock

    async def read(self, book: Book, words: AlertWords, resolve: Resolve, said: str) -> Tripwire:
        """It is not stored yet."""
        order = read_order(words.order) if words.action else None
        traded = order.subject if order and order.subject.lower() not in _PRONOUNS else ""
        named = words.subject if words.subject.lower() not in _PRONOUNS else traded
        instrument = await resolve(named) if named else None
        if instrument and traded not in ("", named) and await resolve(traded) != instrument:
            raise BadInput(tr("An alert on {symbol} can bring a card for {symbol} only.", symbol=instrument.symbol))
        context = await context_for(self._db.reader, self._market, self._clock, book, instrument)
        context = replace(context, names=context.names | {named.lower().lstrip("$") or "it"})
        criterion = Criterion(words.when, read_rule(words.when, context) or ())
        is_one_word = " " not in words.when and not has_han(words.when)
        if not criterion.rule and (looks_like_a_figure(criterion) or is_one_word):
            raise Unreadable(
                tr(
                    "I cannot compute “{words}”, so no alert was set. Try {examples}.",
                    words=words.when[:60],
                    examples=tr(EXAMPLES),
                )
            )
        measures = {each.measure for each in criterion.conditions}
        instrument = instrument or (None if order else _implied(measures))
        if instrument is None:
            raise NoSymbol(tr("Name a symbol or company, as in /alert TSLA below 200."))
        held = await stakes.anywhere(self._db.reader, book.person_id, instrument.symbol, book.id)
        if Measure.FROM_ENTRY in measures and not held:
            raise BadInput(
                tr(
                    "You hold no {symbol}, so it has no entry. Leave that out to count from now.",
                    symbol=instrument.symbol,
                )
            )
        if Measure.EARNINGS in measures and instrument.kind is not AssetKind.STOCK and instrument is not WHOLE_BOOK:
            raise BadInput(tr("{symbol} reports no earnings.", symbol=instrument.symbol))
        if Measure.FROM_START in measures and context.price is None:
            raise BadInput(
                tr(
                    "I have no price of {symbol} to count from, so no alert was set. Try again later.",
                    symbol=instrument.symbol,
                )
            )
        plan = None
        if words.action and order:
            require_trading(book)
            require_tradable(instrument)
            action = Action.closing(held[1].direction) if words.action.is_sale and held else words.action
            if action.is_entry and order.terms.size and order.terms.size.kind is SizeKind.MULTIPLE:
                raise BadInput(tr("Give the plan a size such as 5, $2k or risk 200."))
            plan = TradeRequest(action, instrument, order.terms, said[:MAX_REASON_CHARACTERS], order.reason)
        now, price = self._clock.now(), context.price if named else None
        return Tripwire(book.person_id, book.id, instrument, Purpose.ALERT, criterion, now, price, plan=plan)

    async def add(self, alert: Tripwire) -> tuple[Tripwire, bool]:
        """With whether it is new: the same alert twice is one alert."""
        async with self._db.transaction() as tx:
            theirs = await tripwires.alerts_of(tx, alert.person_id)
            if same := next((each for each in theirs if _essence(each) == _essence(alert)), None):
                return same, False
            if len(theirs) >= MAX_ALERTS:
                raise BadInput(tr("You can have {most} alerts at most; remove some in /alerts first.", most=MAX_ALERTS))
            added = await tripwires.add(tx, alert)
            await audit.append(tx, self._clock.now(), alert.person_id, "alert_set", alert=added)
            return added, True

    async def remove(self, person_id: int, chosen: Callable[[Tripwire], bool]) -> list[Tripwire]:
        async with self._db.transaction() as tx:
            removed = [each for each in await tripwires.alerts_of(tx, person_id) if chosen(each)]
            for each in removed:
                await stop_watching(tx, each, self._clock.now())
                await audit.append(tx, self._clock.now(), person_id, "alert_removed", alert=each.id)
        return removed


async def stop_watching(tx: Transaction, tripwire: Tripwire, now: datetime) -> None:
    for firing in await firings.open_for(tx, tripwire.id):
        await firings.respond(tx, firing, Response.DISMISSED, now)
    await tripwires.remove(tx, tripwire.id)


def _implied(measures: set[Measure]) -> Instrument | None:
    return VIX if measures == {Measure.VIX} else WHOLE_BOOK if measures == {Measure.EARNINGS} else None


def _essence(alert: Tripwire) -> object:
    counts_from_its_start = any(each.measure is Measure.FROM_START for each in alert.criterion.conditions)
    plan = alert.plan and (alert.book_id, alert.plan.action, alert.plan.terms)
    return alert.symbol, alert.criterion.meaning, plan, counts_from_its_start and alert.start_price
