"""The desk's own history of a book whose broker keeps none: a mark after each close."""

import logging
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal

from core.broker import Account
from core.clock import Clock
from core.errors import BadInput, Unavailable
from core.instruments import US_CALENDAR
from core.market import MarketData
from core.money import ZERO, to_cents
from core.performance import History, Mark, Tally
from core.snapshot import Snapshot
from market import calendar
from storage import equity_marks, orders, people
from storage.db import Database
from trading.snapshots import Snapshots

log = logging.getLogger(__name__)

# Of what was traded. A difference as small as this is a fee that the broker did not itemise.
_LARGEST_FEE = Decimal("0.01")


class Marks:
    def __init__(
        self, db: Database, market: MarketData, clock: Clock, snapshots: Snapshots, accounts: Mapping[int, Account]
    ) -> None:
        self._db, self._market, self._clock, self._snapshots, self._accounts = db, market, clock, snapshots, accounts

    async def take(self) -> None:
        for book_id, account in list(self._accounts.items()):
            if not account.capabilities.keeps_history:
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
        return History(tuple(each for each in marks if each.day < today), "the desk's own daily marks", flow)

    async def _mark(self, book_id: int) -> None:
        """A book's first mark is taken at once, and stands for the close before."""
        now, latest = self._clock.now(), await equity_marks.latest(self._db.reader, book_id)
        session = calendar.session_at(US_CALENDAR, now)
        if latest and (session.is_open(now) or latest[0].day >= session.day):
            return
        # A fill that the desk has yet to hear of would pass for a transfer.
        if not (await people.book(self._db.reader, book_id)).reconciled:
            return
        if session.is_open(now):
            session = calendar.session_at(US_CALENDAR, session.opens - timedelta(seconds=1))
        snapshot = await self._snapshots.take(book_id)
        if unpriced := [each for each in snapshot.unpriced if snapshot.positions[each].instrument.is_tradable]:
            raise Unavailable(f"There is no fresh price for {', '.join(unpriced)}.")
        mark = Mark(session.day, to_cents(snapshot.equity), await self._flow(latest[1], snapshot) if latest else ZERO)
        async with self._db.transaction() as tx:
            await equity_marks.add(tx, book_id, mark, _tally(snapshot))

    async def _flow(self, before: Tally, snapshot: Snapshot) -> Decimal:
        """The cash and holdings that came or went with no fill, split or dividend to explain them."""
        after, cash, held, traded = _tally(snapshot), before.cash, dict(before.quantities), ZERO
        prices = dict(before.prices)
        fills = [each.order for each in await orders.filled_since(self._db.reader, snapshot.book.id, before.at)]
        instruments = {symbol: each.instrument for symbol, each in snapshot.positions.items() if symbol in held}
        instruments |= {each.symbol: each.instrument for each in fills}
        for symbol, instrument in instruments.items():
            actions = await self._market.actions(instrument, before.at) if instrument.is_tradable else ()
            events = [(each.effective, 0, each.value, None, each.kind) for each in actions]
            own = [(each.side.sign, each.fill) for each in fills if each.symbol == symbol and each.fill]
            quantity = held.get(symbol, ZERO)
            for at, sign, value, fill, kind in sorted(
                [*events, *((f.at, sign, f.price, f, "fill") for sign, f in own)], key=lambda each: each[0]
            ):
                if fill and at > before.at:
                    quantity, traded = quantity + sign * fill.quantity, traded + fill.quantity * value
                    cash, prices[symbol] = cash - sign * fill.quantity * value - (fill.commission or ZERO), value
                elif kind == "split":
                    quantity *= value
                elif kind == "dividend":
                    cash += quantity * value
            held[symbol] = quantity
        prices |= after.prices
        moved = ((after.quantities.get(each, ZERO) - held.get(each, ZERO)) * price for each, price in prices.items())
        flow = to_cents(after.cash - cash + sum(moved, ZERO))
        return ZERO if -_LARGEST_FEE * traded <= flow <= 0 else flow


def _tally(snapshot: Snapshot) -> Tally:
    positions = snapshot.positions.items()
    quantities = {symbol: each.quantity for symbol, each in positions}
    return Tally(snapshot.now, snapshot.balance.cash, quantities, {s: snapshot.price(each) for s, each in positions})
