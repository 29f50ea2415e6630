"""A copy of the account's orders. Robinhood cannot look one up by its client id, so the desk looks here."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from brokers.robinhood import wire
from brokers.robinhood.account import BoundAccount
from brokers.robinhood.client import Denied, RobinhoodClient, TooLong
from brokers.robinhood.wire import OrderRow
from core.clock import Clock
from core.orders import Order, OrderStatus

PATH = "trading/orders/"
# Robinhood's clock is not ours, and it can list a change late.
_OVERLAP = timedelta(minutes=5)
_FIRST_LOOK_BACK = wire.ORDER_LIFE + timedelta(days=10)
_HISTORY_PAGES = 20


class OrderCopy:
    """Each read is whole or raises `Unavailable`, so an order that is missing after one was not listed."""

    def __init__(self, client: RobinhoodClient, account: BoundAccount, clock: Clock) -> None:
        self._client, self._account, self._clock = client, account, clock
        # By the name that the desk knows it by, and that name by Robinhood's id.
        self._rows: dict[str, OrderRow] = {}
        self._names: dict[str, str] = {}
        self._orders: dict[str, Order] = {}
        self._read_at: datetime | None = None
        self._whole_since = clock.now()
        self._histories: set[str] = set()
        self._lock = asyncio.Lock()

    @property
    def all(self) -> Iterable[Order]:
        return self._orders.values()

    def get(self, client_id: str) -> Order | None:
        return self._orders.get(client_id)

    def id_of(self, client_id: str) -> str:
        return self._rows[client_id].id

    async def refresh(self) -> None:
        """Asks only for what has changed, which is one request where asking by state would be three."""
        async with self._lock:
            began = self._clock.now()
            since = min(self._read_at, began) - _OVERLAP if self._read_at else began - _FIRST_LOOK_BACK
            self.add(await self._read(updated_at_start=wire.time_text(since)))
            self._read_at, self._whole_since = began, min(self._whole_since, since)

    async def reach_back(self, moment: datetime) -> None:
        """After `refresh`, makes sure of all that was placed since then."""
        if moment < self._whole_since:
            await self.search(moment)
            self._whole_since = min(self._whole_since, moment)

    async def search(self, placed_at: datetime) -> None:
        self.add(await self._read(created_at_start=wire.time_text(placed_at - _OVERLAP)))

    async def read_history(self, symbol: str) -> None:
        """Once. One that is too long is left out whole, since a part could add up to a wrong cost."""
        if symbol not in self._histories:
            query = {**await self._account.query(), "symbol": symbol}
            with suppress(TooLong, Denied):
                self.add(await self._client.read(PATH, OrderRow, query, _HISTORY_PAGES))
            self._histories.add(symbol)

    def add(self, rows: Iterable[OrderRow]) -> None:
        for row in sorted(rows, key=lambda each: each.created_at):
            if row.id not in self._names:
                # One with no client id, or with another's, must be followed all the same.
                own = row.client_order_id
                self._names[row.id] = own if own and own not in self._rows else row.id
            name = self._names[row.id]
            if name not in self._rows or _progress(row) >= _progress(self._rows[name]):
                self._rows[name], self._orders[name] = row, wire.order_from(row, name)

    async def _read(self, **filters: str) -> list[OrderRow]:
        return await self._client.read(PATH, OrderRow, await self._account.query() | filters)


def _progress(row: OrderRow) -> tuple[object, ...]:
    """A list can be older than a reply that came before it."""
    return row.filled_asset_quantity or 0, row.status is not OrderStatus.WORKING, row.updated_at
