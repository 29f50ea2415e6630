"""The account behind a tracked book. It can only be read: it has no method that could place an order."""

from collections.abc import Sequence
from datetime import date, timedelta

from core.broker import SHARE_STEP, Balance, Capabilities, Dealing, Position
from core.errors import NoData
from core.instruments import Instrument
from core.language import tr
from core.money import ZERO
from core.orders import Order
from core.performance import History
from storage import holdings
from storage.db import Database


class TrackedAccount:
    capabilities = Capabilities(frozenset(), ZERO, timedelta(), tends_orders=True, read_only=True)

    def __init__(self, db: Database, book_id: int) -> None:
        self._db, self._book_id = db, book_id

    async def dealing(self, instrument: Instrument) -> Dealing:
        return Dealing(SHARE_STEP, refusal=tr("A tracked book does not trade."), holds_exits=False)

    async def open_orders(self) -> Sequence[Order]:
        return ()

    async def positions(self) -> Sequence[Position]:
        held = await holdings.of_book(self._db.reader, self._book_id)
        return [position for each in held.values() if (position := each.position)]

    async def balance(self) -> Balance:
        """Its cash is no part of the book, so its equity is that of its holdings."""
        held = await holdings.of_book(self._db.reader, self._book_id)
        uncounted = tuple((symbol, each.quantity) for symbol, each in held.items() if each.position is None)
        return Balance(ZERO, None, can_short=False, uncounted=uncounted)

    async def history(self, first: date, latest: date) -> History:
        raise NoData(tr("A tracked book has no history from before its import."))
