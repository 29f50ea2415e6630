"""Alpaca as a broker."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from brokers.alpaca import option_orders, wire
from brokers.alpaca.fields import Json
from brokers.alpaca.history import history
from brokers.alpaca.listing import Listing
from brokers.alpaca.option_dealing import listed_dealing, refusal_now
from brokers.alpaca.option_positions import expiries, option_stakes, with_spreads
from brokers.pacing import settled
from core.broker import Balance, Capabilities, Dealing, Position
from core.clock import Clock
from core.errors import Refused, Unavailable
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.money import ZERO
from core.options import Option
from core.orders import Order, OrderType, Ticket
from core.performance import History
from core.stakes import Stakes

# `AlpacaClient.trade`.
Trade = Callable[[str, str, Mapping[str, Any] | None], Awaitable[Any]]

PAGE = 500
# Alpaca publishes no figure; users report about a second.
LOOKUP_LAG = timedelta(seconds=10)
# A cancel or a market order usually settles within these, which saves waiting for the next reconciliation.
SETTLING_SECONDS = (0.2, 0.4, 0.9)
_ASSETS_KEPT = timedelta(hours=1)


class AlpacaBroker:
    capabilities = Capabilities(
        kinds=frozenset({AssetKind.STOCK, AssetKind.FUND, AssetKind.COIN, AssetKind.OPTION}),
        commission_rate=ZERO,
        lookup_lag=LOOKUP_LAG,
        tends_orders=False,
        keeps_history=True,
    )

    def __init__(self, trade: Trade, clock: Clock, admit: Callable[[str], Awaitable[None]], stakes: Stakes) -> None:
        """`admit` is given the account's id before anything else is asked, and raises for the wrong one."""
        self._trade, self._clock, self._admit, self._stakes = trade, clock, admit, stakes
        self._admitted = False
        self._dealings: dict[str, tuple[datetime, Dealing]] = {}

    async def dealing(self, instrument: Instrument) -> Dealing:
        now, kept = self._clock.now(), self._dealings.get(instrument.symbol)
        if kept is None or now - kept[0] > _ASSETS_KEPT:
            kept = self._dealings[instrument.symbol] = now, await self._listed_dealing(instrument)
        if instrument.kind is not AssetKind.OPTION or kept[1].refusal:
            return kept[1]
        return replace(kept[1], refusal=refusal_now(Option.of(instrument), option_stakes(await self._stakes()), now))

    async def balance(self) -> Balance:
        account = await self._require("/v2/account")
        if account.get("cash") is None:
            raise Unavailable(
                tr("Alpaca shows no cash figure for this account, whose status is {status}.", status=account["status"])
            )
        return wire.balance_from(account)

    async def history(self, first: date, latest: date) -> History:
        return await history(self._require, first, latest, self._clock.now())

    async def positions(self) -> list[Position]:
        held = [each for each in await self._require("/v2/positions") if Decimal(each["qty"])]
        others = [wire.position_from(each) for each in held if each.get("asset_class") != "us_option"]
        legs = [wire.position_from(each) for each in held if each.get("asset_class") == "us_option"]
        return others + with_spreads(legs, option_stakes(await self._stakes())) if legs else others

    async def open_orders(self) -> list[Order]:
        """The open list leaves out held stops, so each group that has one is read from the full list."""
        shown = [order async for page in self._pages(status="open") for order in page]
        lone = [each for each in shown if wire.stands_alone(each)]
        tied = [each for each in shown if each not in lone]
        listing = self._listing()
        if tied:
            async for page in self._pages(status="all", symbols=",".join(sorted({each["symbol"] for each in tied}))):
                listing.add(page)
                if all(listing.origin(each["id"]) for each in tied):
                    break
        listing.add(lone)
        return [order for group in await self._groups(listing, shown) for order in group if order.is_open]

    async def placed_since(self, moment: datetime) -> list[list[Order]]:
        listing, placed = self._listing(), list[Json]()
        async for page in self._pages(status="all", after=moment.isoformat()):
            listing.add(page)
            placed += page
        # A new version belongs to an order that was open, and so is followed already.
        groups = await self._groups(listing, [each for each in reversed(placed) if not each.get("replaces")])
        # Without the activities, reconciliation still finds that the position has gone.
        with suppress(Unavailable):
            ended = await expiries(self._read, option_stakes(await self._stakes()), self._clock.now())
            groups += [[each] for each in ended]
        return groups

    async def find(self, group_id: str) -> list[Order]:
        members = await self._members(group_id)
        return wire.group_from(members) if members else []

    async def submit(self, ticket: Ticket) -> list[Order]:
        if ticket.instrument.kind is AssetKind.OPTION:
            body = option_orders.request_for(ticket)
        else:
            body = wire.request_for(ticket, await self.dealing(ticket.instrument))
        accepted = await self._call("POST", "/v2/orders", body)
        if accepted is None:
            raise Refused(tr("Alpaca does not know this symbol"))
        listing = self._listing()
        listing.add([accepted])
        group = wire.group_from(await listing.members(accepted["id"]))
        if ticket.type is OrderType.MARKET:
            return await self._settled(group, lambda each: each.is_open)
        return group

    async def cancel(self, order: Order) -> list[Order]:
        members = await self._members(order.group_id)
        current = _current(members, order)
        if current is None or wire.has_ended(current) or current["status"] == "pending_cancel":
            return wire.group_from(members) if members else []
        await self._call("DELETE", f"/v2/orders/{current['id']}")
        return await self._settled(await self.find(order.group_id), lambda each: each.changing)

    async def move(self, order: Order, price: Decimal, client_id: str) -> list[Order]:
        members = await self._members(order.group_id)
        group, current = wire.group_from(members) if members else [], _current(members, order)
        seen = next((each for each in group if each.client_id == order.client_id), None)
        if current is None or seen is None or not seen.is_open or seen.changing or seen.price == price:
            return group
        if option_orders.is_multi_leg(current):
            raise Refused(tr("Alpaca cannot give a closing spread a new price: it must be cancelled and sent again"))
        prices = wire.prices_for(order.instrument, order.type, price, await self.dealing(order.instrument))
        await self._call("PATCH", f"/v2/orders/{current['id']}", {"client_order_id": client_id, **prices})
        # A 200 proves nothing: the new order is rejected if the old one fills first.
        return await self._settled(await self.find(order.group_id), lambda each: each.changing)

    async def _listed_dealing(self, instrument: Instrument) -> Dealing:
        if instrument.kind is AssetKind.OPTION:
            return await listed_dealing(self._read, Option.of(instrument))
        asset = await self._read(f"/v2/assets/{quote(instrument.exchange_symbol, safe='')}")
        return wire.dealing_from(instrument, asset)

    async def _settled(self, group: list[Order], is_busy: Callable[[Order], bool]) -> list[Order]:
        return await settled(
            group, lambda: self.find(group[0].group_id), lambda now: any(map(is_busy, now)), SETTLING_SECONDS
        )

    async def _members(self, group_id: str) -> list[tuple[Json, Json]]:
        first = await self._read("/v2/orders:by_client_order_id", {"client_order_id": group_id})
        if first is None:
            return []
        listing = self._listing()
        if wire.stands_alone(first):
            # Any other is read again by its id, since this look-up leaves out the legs.
            listing.add([first])
        return await listing.members(first["id"])

    async def _groups(self, listing: Listing, orders: Sequence[Json]) -> list[list[Order]]:
        origins = dict.fromkeys([await listing.trace(each["id"]) for each in orders])
        return [wire.group_from(await listing.members(origin)) for origin in origins]

    def _listing(self) -> Listing:
        return Listing(lambda order_id: self._read(f"/v2/orders/{order_id}", {"nested": "true"}))

    async def _pages(self, **query: str) -> AsyncIterator[list[Json]]:
        """Newest first. Alpaca does not let a time and an order's id bound one query."""
        cursor: dict[str, str] = {}
        while True:
            page = await self._require("/v2/orders", {**query, **cursor, "nested": "true", "limit": PAGE})
            yield [each for each in page if wire.is_ours(each)]
            if len(page) < PAGE:
                return
            cursor = {"until": page[-1]["submitted_at"]} if "after" in query else {"before_order_id": page[-1]["id"]}

    async def _require(self, path: str, query: Mapping[str, Any] | None = None) -> Any:
        return _found(await self._read(path, query))

    async def _read(self, path: str, query: Mapping[str, Any] | None = None) -> Any:
        try:
            return await self._call("GET", path, query)
        except Refused as refusal:
            raise Unavailable(tr("Alpaca would not show the account: {refusal}.", refusal=refusal)) from None

    async def _call(self, method: str, path: str, data: Mapping[str, Any] | None = None) -> Any:
        if not self._admitted:
            account = _found(await self._trade("GET", "/v2/account", None))
            await self._admit(account["id"])
            self._admitted = True
        return await self._trade(method, path, data)


def _found(answer: Any) -> Any:
    """For a path that every account has."""
    if answer is None:
        raise Unavailable(tr("Alpaca's API is not at that address. Check ALPACA_BASE_URL."))
    return answer


def _current(members: Sequence[tuple[Json, Json]], order: Order) -> Json | None:
    return next((now for placed, now in members if placed["client_order_id"] == order.client_id), None)
