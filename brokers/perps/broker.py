"""Bybit's USDT perpetuals as a broker: one-way positions, on isolated margin."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

from brokers.pacing import settled
from brokers.perps import rows, wire
from brokers.perps.account import may_trade, setting_of
from brokers.perps.client import Call, Declined, Json
from brokers.perps.groups import LEVELS, Group
from brokers.perps.listing import Ledger, Listing, pages
from core.broker import Balance, Capabilities, Dealing, Position
from core.clock import Clock
from core.errors import Refused, Unavailable
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.money import plain
from core.orders import Order, OrderClass, OrderStatus, OrderType, Role, Ticket
from core.performance import History
from core.stakes import Stakes

# Bybit only acknowledges a request. It has usually acted within these, which saves waiting for the next poll.
SETTLING_SECONDS = (0.2, 0.4, 0.9)
_TERMS_KEPT = timedelta(hours=1)
_BAD_PARAMETER, _LEVERAGE_UNCHANGED, _ID_TAKEN = 10001, 110043, 110072
_ALREADY_ENDED = (110001, 110008, 110010)


class BybitBroker:
    capabilities = Capabilities(
        kinds=frozenset({AssetKind.PERPETUAL}),
        # The dearest rate: a taker's, with no discount.
        commission_rate=Decimal("0.00055"),
        lookup_lag=timedelta(seconds=10),
        tends_orders=False,
    )

    def __init__(
        self, call: Call, clock: Clock, admit: Callable[[str], Awaitable[None]], stakes: Stakes, ledger: Ledger
    ) -> None:
        """`admit` is given the account's id before anything else is asked, and raises for the wrong one."""
        self._send, self._clock, self._admit, self._stakes, self._ledger = call, clock, admit, stakes, ledger
        # None until the account has been admitted.
        self._may_trade: bool | None = None
        self._dealings: dict[str, tuple[datetime, Dealing]] = {}
        self._missed: dict[str, datetime] = {}

    async def dealing(self, instrument: Instrument) -> Dealing:
        if instrument.kind is not AssetKind.PERPETUAL:
            return replace(
                wire.not_traded(instrument), refusal=tr("This book trades only perpetuals, such as BTC-PERP.")
            )
        now, kept = self._clock.now(), self._dealings.get(instrument.symbol)
        # A refusal is not kept, so that the person can put it right and try again.
        if kept is None or kept[1].refusal or now - kept[0] > _TERMS_KEPT:
            kept = self._dealings[instrument.symbol] = now, await self._terms(instrument)
        return kept[1]

    async def balance(self) -> Balance:
        wallets = await self._read("/v5/account/wallet-balance", {"accountType": "UNIFIED", "coin": wire.SETTLED_IN})
        return wire.balance_from(wallets["list"], blocked=not self._may_trade)

    async def history(self, first: date, latest: date) -> History:
        raise Unavailable(tr("Bybit keeps no history of an account's value."))

    async def positions(self) -> list[Position]:
        shown = [each async for page in pages(self._read, "/v5/position/list", wire.EVERY_SYMBOL) for each in page]
        return [wire.position_from(each) for each in shown if wire.is_ours(each) and Decimal(each["size"])]

    async def open_orders(self) -> list[Order]:
        listing = self._listing()
        await listing.read_open()
        groups = [group.in_order(await self._listed(group)) for group in listing.groups]
        return [order for group in groups for order in group if order.is_open]

    async def placed_since(self, moment: datetime) -> list[list[Order]]:
        listing = self._listing()
        await listing.read_open()
        await listing.read_ended(moment)
        placed = [
            group.id
            for group in listing.groups
            if any(wire.time_of(row, "createdTime") >= moment for name in group.shown for row in group.parts(name))
        ]
        groups = [await self._whole(await listing.complete(each)) for each in placed]
        return sorted(filter(None, groups), key=lambda group: group[0].placed_at)

    async def find(self, group_id: str) -> list[Order]:
        return await self._whole(await self._listing().complete(group_id))

    async def submit(self, ticket: Ticket) -> list[Order]:
        if ticket.role is Role.ENTRY:
            await self._prepare(ticket)
        tied = [await self._tie_a_stop(ticket)] if ticket.order_class is OrderClass.ONE_CANCELS_OTHER else []
        await self._call("POST", "/v5/order/create", {**wire.LINEAR, **wire.request_for(ticket)})
        acknowledged = [ticket.as_order(OrderStatus.WORKING, self._clock.now()), *tied]

        def is_busy(group: Sequence[Order]) -> bool:
            unlisted = len(group) < sum(each.is_open for each in acknowledged)
            return unlisted or any(each.changing or (each.is_open and each.type is OrderType.MARKET) for each in group)

        shown = {each.client_id: each for each in await self._settled(ticket.client_id, is_busy)}
        return list(({each.client_id: each for each in acknowledged} | shown).values())

    async def cancel(self, order: Order) -> list[Order]:
        group = await self._listing().complete(order.group_id)
        before = await self._whole(group)
        seen = next((each for each in before if each.client_id == order.client_id), None)
        if seen is None or not seen.is_open:
            return before
        # What an entry has filled keeps its exits. Otherwise the order itself goes last, so that a repeat finishes.
        ids = [seen.client_id] if seen.is_entry else sorted(group.shown, key=lambda each: each == seen.client_id)
        await self._cancel(group, ids)
        after = await self._settled(group.id, lambda now: any(each.is_open and each.client_id in ids for each in now))
        return _changing(after or before, ids)

    async def move(self, order: Order, price: Decimal, client_id: str) -> list[Order]:
        """Bybit changes an order in place, so the new id is not needed."""
        group = await self._listing().complete(order.group_id)
        before = await self._whole(group)
        seen = next((each for each in before if each.client_id == order.client_id), None)
        if seen is None or not seen.is_open or seen.changing or seen.price == price:
            return before
        if seen.status is OrderStatus.HELD and group.head:
            await self._change("/v5/order/amend", group.head, {LEVELS[seen.role]: plain(price)})
        for row in group.parts(seen.client_id):
            field = "triggerPrice" if wire.number(row, "triggerPrice") else "price"
            if not rows.has_ended(row) and wire.number(row, field) != price:
                await self._change("/v5/order/amend", row, {field: plain(price)})

        def is_busy(now: Sequence[Order]) -> bool:
            return any(each.client_id == order.client_id and each.is_open and each.price != price for each in now)

        after = await self._settled(group.id, is_busy) or before
        return _changing(after, [order.client_id] if is_busy(after) else [])

    async def _terms(self, instrument: Instrument) -> Dealing:
        query = {**wire.LINEAR, "symbol": wire.symbol_of(instrument)}
        try:
            contracts = (await self._call("GET", "/v5/market/instruments-info", query))["list"]
        except Declined as refusal:
            if refusal.code != _BAD_PARAMETER:
                raise Unavailable(
                    tr(
                        "Bybit would not show the terms of {symbol}: {refusal}.",
                        symbol=instrument.symbol,
                        refusal=refusal,
                    )
                ) from None
            contracts = []
        if not contracts:
            return wire.not_traded(instrument)
        tiers = (await self._read("/v5/market/risk-limit", query))["list"]
        dealing = wire.dealing_from(instrument, contracts[0], tiers)
        return dealing if dealing.refusal else replace(dealing, refusal=(await setting_of(self._read, instrument))[1])

    async def _prepare(self, entry: Ticket) -> None:
        """Read afresh for each entry: the person can change any of it in Bybit's app."""
        if entry.leverage is None:
            raise Refused(tr("the order names no leverage"))
        position, refusal = await setting_of(self._read, entry.instrument)
        if refusal:
            self._dealings.pop(entry.instrument.symbol, None)
            raise Refused(refusal.removesuffix("."))
        leverage, wanted = wire.number(position, "leverage"), plain(entry.leverage)
        if leverage == entry.leverage:
            return
        listing = self._listing()
        await listing.read_open()
        others = [order for group in listing.groups for order in (await self._listed(group)).values() if order.is_entry]
        if Decimal(position["size"]) or any(each.symbol == entry.instrument.symbol for each in others):
            raise Refused(
                tr(
                    "Bybit has one leverage for all of {symbol}, and {wanted}x would change what is already held or "
                    "on order at {leverage}x",
                    symbol=entry.instrument.symbol,
                    wanted=wanted,
                    leverage=position["leverage"],
                )
            )
        change = {**wire.LINEAR, "symbol": position["symbol"], "buyLeverage": wanted, "sellLeverage": wanted}
        try:
            await self._call("POST", "/v5/position/set-leverage", change)
        except Declined as declined:
            if declined.code != _LEVERAGE_UNCHANGED:
                raise

    async def _tie_a_stop(self, offer: Ticket) -> Order:
        """Bybit's own way to add a pair of exits takes no client id, so a resend would double them.

        The stop is an order of its own instead. It goes first: the ticket is resent until the offer is found, and
        so neither can be lost.
        """
        link = rows.tied_id(offer.client_id)
        assert link is not None
        stop = replace(offer, client_id=link, type=OrderType.STOP, price=offer.stop_loss, role=Role.STOP)
        order = stop.as_order(OrderStatus.WORKING, self._clock.now())
        order = replace(order, client_id=rows.leg_id(offer.client_id, Role.STOP), group_id=offer.client_id)
        try:
            await self._call("POST", "/v5/order/create", {**wire.LINEAR, **wire.request_for(stop)})
        except Declined as refusal:
            if refusal.code != _ID_TAKEN:
                return replace(order, status=OrderStatus.REFUSED, note=str(refusal))
        return order

    async def _cancel(self, group: Group, client_ids: Sequence[str]) -> None:
        for row in (row for name in client_ids for row in group.parts(name) if not rows.has_ended(row)):
            await self._change("/v5/order/cancel", row, {})

    async def _change(self, path: str, row: Json, change: Json) -> None:
        try:
            await self._call(
                "POST", path, {**wire.LINEAR, "symbol": row["symbol"], "orderId": row["orderId"], **change}
            )
        except Declined as refusal:
            if refusal.code not in _ALREADY_ENDED:
                raise

    async def _settled(self, group_id: str, is_busy: Callable[[Sequence[Order]], bool]) -> list[Order]:
        """Empty if it could not be read."""
        with suppress(Unavailable):
            return await settled(await self.find(group_id), lambda: self.find(group_id), is_busy, SETTLING_SECONDS)
        return []

    async def _listed(self, group: Group) -> dict[str, Order]:
        head, before, opposes = group.head, group.known.get(group.id), False
        if before:
            opposes = not before.is_entry
        elif head:
            # In one-way mode any order against a position reduces it, and the app's order form does not say so.
            stake = (await self._stakes()).get(wire.instrument_of(head).symbol)
            is_later = stake is not None and wire.time_of(head, "updatedTime") >= stake.opened_at
            opposes = bool(stake and is_later and (stake.quantity > 0) == (head["side"] == "Sell"))
        return group.listed(opposes, self._clock.now())

    async def _whole(self, group: Group) -> list[Order]:
        """It also does what Bybit does not for a pair that the desk tied: once one has filled, it cancels the other."""
        orders = group.whole(await self._listed(group), self._missed, self._clock.now())
        outlived = group.outlived(orders)
        # As long as it is marked as changing, the next poll comes back to it.
        with suppress(Refused, Unavailable):
            await self._cancel(group, outlived)
        return _changing(orders, outlived)

    def _listing(self) -> Listing:
        return Listing(self._read, self._ledger, self._clock.now())

    async def _read(self, path: str, query: Json) -> Json:
        try:
            return await self._call("GET", path, query)
        except Refused as refusal:
            raise Unavailable(tr("Bybit would not show the account: {refusal}.", refusal=refusal)) from None

    async def _call(self, method: str, path: str, data: Json) -> Json:
        if self._may_trade is None:
            try:
                key = await self._send("GET", "/v5/user/query-api", {})
            except Refused as refusal:
                raise Unavailable(tr("Bybit would not say whose keys these are: {refusal}.", refusal=refusal)) from None
            await self._admit(str(key["userID"]))
            self._may_trade = may_trade(key)
        return await self._send(method, path, data)


def _changing(group: Sequence[Order], asked: Collection[str]) -> list[Order]:
    return [replace(each, changing=True) if each.is_open and each.client_id in asked else each for each in group]
