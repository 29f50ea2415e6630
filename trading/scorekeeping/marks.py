"""The desk's own history of a book whose broker keeps none: a mark after each close."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from core.broker import Account
from core.clock import Clock
from core.errors import BadInput, Unavailable
from core.instruments import US_CALENDAR, AssetKind
from core.language import listed, tr, tr_later
from core.market import CorporateAction, MarketData
from core.money import ZERO, to_cents
from core.orders import Fill, Order
from core.performance import History, Mark, Tally
from core.snapshot import Snapshot
from market import calendar
from storage import equity_marks, orders, people
from storage.db import Database
from trading.pace import one_by_one
from trading.snapshots import Snapshots

log = logging.getLogger(__name__)

# Of what was traded. A difference as small as this is a fee that the broker did not itemise.
_LARGEST_FEE = Decimal("0.01")
# Of a perpetual's value, for each day. Funding is not itemised either, and can be paid or received.
_LARGEST_FUNDING = Decimal("0.003")
# A fill's time is by the broker's clock and is heard of late, so it cannot say which side of a mark the fill is on.
_OVERLAP = timedelta(hours=1)


class Marks:
    def __init__(
        self, db: Database, market: MarketData, clock: Clock, snapshots: Snapshots, accounts: Mapping[int, Account]
    ) -> None:
        self._db, self._market, self._clock, self._snapshots, self._accounts = db, market, clock, snapshots, accounts

    async def take(self) -> None:
        async for book_id, account in one_by_one(self._accounts.items()):
            if book_id in self._accounts and not account.capabilities.keeps_history:
                try:
                    await self._mark(book_id)
                except (Unavailable, BadInput) as error:
                    log.warning("Book %s has no mark yet for the day: %s", book_id, error)

    async def history(self, snapshot: Snapshot) -> History:
        sql, book_id = self._db.reader, snapshot.book.id
        today = calendar.session_at(US_CALENDAR, snapshot.now).day
        marks, latest = await equity_marks.of_book(sql, book_id), await equity_marks.latest(sql, book_id)
        flow = sum((each.flow for each in marks if each.day >= today), ZERO)
        flow += await self._flow(latest[1], snapshot) if latest else ZERO
        return History(tuple(each for each in marks if each.day < today), tr_later("the desk's own daily marks"), flow)

    async def _mark(self, book_id: int) -> None:
        """A book's first mark is taken at once, and stands for the close before."""
        now, latest = self._clock.now(), await equity_marks.latest(self._db.reader, book_id)
        session = calendar.session_at(US_CALENDAR, now)
        if latest and (session.is_open(now) or latest[0].day >= session.day):
            return
        # A fill that the desk has yet to hear of would pass for a transfer.
        if not (await people.book(self._db.reader, book_id)).reconciled:
            return
        day = calendar.last_closed(US_CALENDAR, now).day
        snapshot = await self._snapshots.take(book_id)
        unpriced = [each for each in snapshot.unpriced if snapshot.positions[each].instrument.is_tradable]
        # A tracked book can hold a delisted share for good.
        if unpriced and not (snapshot.book.is_tracked and len(snapshot.unpriced) < len(snapshot.positions)):
            raise Unavailable(tr("There is no fresh price for {symbols}.", symbols=listed(unpriced)))
        mark = Mark(day, to_cents(snapshot.equity), await self._flow(latest[1], snapshot) if latest else ZERO)
        tally = await self._tally(snapshot)
        async with self._db.transaction() as tx:
            await equity_marks.add(tx, book_id, mark, tally)

    async def _tally(self, snapshot: Snapshot) -> Tally:
        recent = await orders.filled_since(self._db.reader, snapshot.book.id, snapshot.now - _OVERLAP)
        known = [*snapshot.orders, *(each.order for each in recent)]
        # A perpetual counts as if it were paid for in full, so that its margin is no transfer.
        at_market = sum((each.quantity * snapshot.price(each) for each in snapshot.positions.values()), ZERO)
        return Tally(
            snapshot.now,
            snapshot.equity - at_market,
            quantities={symbol: each.quantity for symbol, each in snapshot.positions.items()},
            prices={symbol: snapshot.price(each) for symbol, each in snapshot.positions.items()},
            counted={each.client_id: each.fill for each in known if each.fill},
        )

    async def _flow(self, before: Tally, snapshot: Snapshot) -> Decimal:
        """The cash and holdings that came or went with no fill, split or dividend to explain them."""
        tracked = await orders.filled_since(self._db.reader, snapshot.book.id, before.at - _OVERLAP)
        fills = [new for each in tracked if (new := _beyond(each.order, before.counted.get(each.order.client_id)))]
        instruments = {symbol: each.instrument for symbol, each in snapshot.positions.items()}
        instruments |= {each.symbol: each.instrument for each in fills}
        after = await self._tally(snapshot)
        flow, traded, funded = after.cash - before.cash, ZERO, ZERO
        for symbol in instruments.keys() | before.quantities.keys():
            instrument, own = instruments.get(symbol), [each for each in fills if each.symbol == symbol]
            actions = await self._market.actions(instrument, before.at) if instrument and instrument.is_tradable else ()
            held, cash = _expected(before.quantities.get(symbol, ZERO), own, actions)
            paid = [each.fill for each in own if each.fill]
            price = after.prices.get(symbol) or (paid[-1].price if paid else before.prices.get(symbol, ZERO))
            flow += (after.quantities.get(symbol, ZERO) - held) * price - cash
            traded += sum(each.quantity * each.price for each in paid)
            if instrument and instrument.kind is AssetKind.PERPETUAL:
                funded += max(abs(held), abs(before.quantities.get(symbol, ZERO)), *(e.quantity for e in paid)) * price
        funding = _LARGEST_FUNDING * funded * ((after.at - before.at).days + 1)
        return ZERO if -_LARGEST_FEE * traded - funding <= flow <= funding else to_cents(flow)


def _expected(held: Decimal, fills: Sequence[Order], actions: Sequence[CorporateAction]) -> tuple[Decimal, Decimal]:
    """What should be held of one symbol after these, and the cash that they should have brought."""
    events: list[tuple[datetime, CorporateAction | Order]] = [(each.effective, each) for each in actions]
    events += [(each.fill.at, each) for each in fills if each.fill]
    cash = ZERO
    for _, event in sorted(events, key=lambda each: each[0]):
        match event:
            case CorporateAction(kind="split"):
                held *= event.value
            case CorporateAction():
                cash += held * event.value
            case Order(fill=Fill() as fill):
                held += event.side.sign * fill.quantity
                cash -= event.side.sign * fill.quantity * fill.price + (fill.commission or ZERO)
    return held, cash


def _beyond(order: Order, counted: Fill | None) -> Order | None:
    """With only what it has filled since, as a fill is a running total."""
    if order.fill is None or counted is None:
        return order
    if (more := order.fill.quantity - counted.quantity) <= 0:
        return None
    price = (order.fill.quantity * order.fill.price - counted.quantity * counted.price) / more
    commission = (order.fill.commission or ZERO) - (counted.commission or ZERO)
    return replace(order, fill=Fill(more, price, order.fill.at, commission))
