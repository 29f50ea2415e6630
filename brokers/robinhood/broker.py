"""Robinhood's crypto API as a broker. Every order stands alone, so each group is one order."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

from brokers.pacing import settled
from brokers.robinhood import wire
from brokers.robinhood.account import BoundAccount
from brokers.robinhood.client import RobinhoodClient, parsed
from brokers.robinhood.holdings import Holdings
from brokers.robinhood.orders import PATH, OrderCopy
from core.broker import Balance, Capabilities, Dealing, Position
from core.clock import Clock
from core.errors import NoData, Refused, Unavailable
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.money import ZERO
from core.orders import Order, OrderClass, Ticket
from core.performance import History
from core.stakes import Stakes

# Robinhood publishes no figure, so this is generous.
LOOKUP_LAG = timedelta(seconds=20)
# A cancel or an order at the market usually settles within these, which saves waiting for the next reconciliation.
SETTLING_SECONDS = (0.3, 0.7, 1.5)
# What an entry leaves room for while the account's own fee is unknown.
_ASSUMED_FEE = Decimal("0.01")
_CAPABILITIES = Capabilities(frozenset({AssetKind.COIN}), _ASSUMED_FEE, LOOKUP_LAG, tends_orders=False)


class RobinhoodBroker:
    def __init__(
        self,
        client: RobinhoodClient,
        clock: Clock,
        admit: Callable[[str], Awaitable[None]],
        stakes: Stakes,
        recorded: Callable[[str], Awaitable[Order | None]],
    ) -> None:
        """`recorded` gives the desk's own record of an order, which says how far back to look for it."""
        self._client, self._clock, self._recorded = client, clock, recorded
        self._account = BoundAccount(client, admit)
        self._orders = OrderCopy(client, self._account, clock)
        self._holdings = Holdings(client, self._account, self._orders, clock, stakes)
        self._started = clock.now()
        # By client id: when a request ended whose order has not been seen.
        self._sent_at: dict[str, datetime] = {}

    @property
    def capabilities(self) -> Capabilities:
        tier = self._account.latest.fee_tier_status if self._account.latest else None
        fee = tier.fee_ratio if tier else None
        return _CAPABILITIES if fee is None else replace(_CAPABILITIES, commission_rate=fee)

    async def dealing(self, instrument: Instrument) -> Dealing:
        return wire.dealing_from(instrument.symbol, (await self._holdings.pairs()).get(instrument.symbol))

    async def balance(self) -> Balance:
        """Robinhood gives only buying power, from which open purchases have been taken already."""
        set_aside = sum(
            (each.unfilled * (each.price or ZERO) for each in await self.open_orders() if each.is_entry), ZERO
        )
        account = await self._account.read()
        return Balance(
            cash=account.buying_power + set_aside,
            realised=None,
            coin_buying_power=account.buying_power,
            can_short=False,
            blocked=not account.can_trade,
        )

    async def history(self, first: date, latest: date) -> History:
        raise NoData(tr("Robinhood keeps no history of an account's value."))

    async def positions(self) -> list[Position]:
        return await self._holdings.positions()

    async def open_orders(self) -> list[Order]:
        await self._orders.refresh()
        return [each for each in self._orders.all if each.is_open]

    async def placed_since(self, moment: datetime) -> list[list[Order]]:
        await self._orders.refresh()
        await self._orders.reach_back(moment)
        return [[each] for each in self._orders.all if each.placed_at >= moment]

    async def find(self, group_id: str) -> list[Order]:
        await self._orders.refresh()
        if self._orders.get(group_id) is None and (recorded := await self._recorded(group_id)):
            await self._orders.search(recorded.placed_at)
        order = self._orders.get(group_id)
        return [order] if order else []

    async def submit(self, ticket: Ticket) -> list[Order]:
        if ticket.order_class is not OrderClass.SIMPLE:
            raise Refused(tr("Robinhood cannot tie one order to another"))
        await self._require_unsent(ticket.client_id)
        query = await self._account.query()
        try:
            reply = await self._client.post(PATH, query, wire.request_for(ticket))
        finally:
            self._sent_at[ticket.client_id] = self._clock.now()
        self._orders.add([parsed(wire.OrderRow, reply)])
        if (order := self._orders.get(ticket.client_id)) is None:
            raise Unavailable(tr("Robinhood answered with another order than the one that was sent."))
        del self._sent_at[ticket.client_id]
        # An entry's limit is usually through the market, and its stop cannot be placed until it has filled.
        return await self._settled(order) if ticket.price is None or order.is_entry else [order]

    async def cancel(self, order: Order) -> list[Order]:
        found = await self.find(order.client_id)
        if not found or not found[0].is_open:
            return found
        # The reply says only that the request was taken.
        await self._client.post(f"{PATH}{self._orders.id_of(order.client_id)}/cancel/")
        return await self._settled(found[0])

    async def move(self, order: Order, price: Decimal, client_id: str) -> list[Order]:
        raise Refused(tr("Robinhood cannot give an order a new price"))

    async def _require_unsent(self, client_id: str) -> None:
        """What Robinhood does with an id that it has is not documented, so none goes again until it would show."""
        sent_at = self._sent_at.get(client_id)
        if sent_at is None and (recorded := await self._recorded(client_id)) and recorded.placed_at < self._started:
            # The desk may have sent it just before it stopped.
            sent_at = self._started
        could_be_hidden = sent_at and self._clock.now() - sent_at < LOOKUP_LAG
        if self._orders.get(client_id) or (sent_at and not could_be_hidden and await self.find(client_id)):
            raise Refused(tr("Robinhood has this order already"))
        if could_be_hidden:
            raise Unavailable(tr("Robinhood may have this order and not show it yet, so it was not sent again."))

    async def _settled(self, order: Order) -> list[Order]:
        return await settled([order], lambda: self.find(order.client_id), lambda now: now[0].is_open, SETTLING_SECONDS)
