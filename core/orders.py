"""Orders, their one transition table, and what a broker offers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Protocol

from core.instruments import AssetKind, Instrument
from core.money import ZERO


class Side(StrEnum):
    BUY = "buy"
    SELL = "sell"


class OrderType(StrEnum):
    MARKET = "market"
    LIMIT = "limit"
    STOP = "stop"


class OrderClass(StrEnum):
    SIMPLE = "simple"
    BRACKET = "bracket"
    ONE_TRIGGERS_OTHER = "oto"
    ONE_CANCELS_OTHER = "oco"


class OrderStatus(StrEnum):
    RECORDED = "recorded"  # committed here; the broker may or may not have it
    HELD = "held"  # an exit that waits for its entry to fill
    WORKING = "working"
    FILLED = "filled"
    CANCELLED = "cancelled"
    EXPIRED = "expired"
    REFUSED = "refused"
    UNSENT = "unsent"


_ENDINGS = {OrderStatus.FILLED, OrderStatus.CANCELLED, OrderStatus.EXPIRED}
# The broker is the truth: it may yet show an order that was given up on, or fill one being cancelled.
TRANSITIONS: dict[OrderStatus, set[OrderStatus]] = {
    OrderStatus.RECORDED: set(OrderStatus),
    OrderStatus.HELD: {OrderStatus.WORKING, OrderStatus.REFUSED, *_ENDINGS},
    OrderStatus.WORKING: {OrderStatus.REFUSED, *_ENDINGS},
    OrderStatus.FILLED: set(),
    OrderStatus.CANCELLED: {OrderStatus.FILLED},
    OrderStatus.EXPIRED: {OrderStatus.FILLED},
    OrderStatus.REFUSED: {OrderStatus.WORKING, *_ENDINGS},
    OrderStatus.UNSENT: {OrderStatus.WORKING, *_ENDINGS},
}
OPEN_STATUSES = (OrderStatus.RECORDED, OrderStatus.HELD, OrderStatus.WORKING)


@dataclass(frozen=True)
class Ticket:
    """What is sent to a broker: one order and the exits tied to it."""

    client_id: str
    instrument: Instrument
    side: Side
    quantity: Decimal
    type: OrderType
    # The limit or the trigger, by `type`.
    price: Decimal | None = None
    stop_loss: Decimal | None = None
    take_profit: Decimal | None = None
    expires_at: datetime | None = None
    is_sale: bool = False

    @property
    def order_class(self) -> OrderClass:
        exits = (self.stop_loss is not None) + (self.take_profit is not None)
        if not exits:
            return OrderClass.SIMPLE
        if self.side is Side.SELL:
            return OrderClass.ONE_CANCELS_OTHER
        return OrderClass.BRACKET if exits == 2 else OrderClass.ONE_TRIGGERS_OTHER

    def as_order(self, status: OrderStatus, now: datetime) -> "Order":
        return Order(
            client_id=self.client_id,
            group_id=self.client_id,
            instrument=self.instrument,
            side=self.side,
            type=self.type,
            order_class=self.order_class,
            quantity=self.quantity,
            price=self.price,
            status=status,
            placed_at=now,
            expires_at=self.expires_at,
            is_sale=self.is_sale,
        )


@dataclass(frozen=True)
class Fill:
    """All that an order has filled so far."""

    quantity: Decimal
    price: Decimal
    at: datetime
    commission: Decimal = ZERO
    # On a sale: its gain after the commissions of both sides.
    realised: Decimal | None = None


@dataclass(frozen=True)
class Order:
    client_id: str
    # The client id of the ticket that this order came from.
    group_id: str
    instrument: Instrument
    side: Side
    type: OrderType
    order_class: OrderClass
    quantity: Decimal
    price: Decimal | None
    status: OrderStatus
    placed_at: datetime
    expires_at: datetime | None = None
    fill: Fill | None = None
    # Why it ended unfilled.
    note: str | None = None
    # The person asked to sell, as against a stop or a target that stands behind a position.
    is_sale: bool = False

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_STATUSES

    @property
    def unfilled(self) -> Decimal:
        return self.quantity - (self.fill.quantity if self.fill else 0)

    @property
    def limit(self) -> Decimal | None:
        return self.price if self.type is OrderType.LIMIT else None

    @property
    def stop(self) -> Decimal | None:
        return self.price if self.type is OrderType.STOP else None

    def may_become(self, report: "Order") -> bool:
        """False for a report older than what is already known."""
        if self.fill and (not report.fill or report.fill.quantity < self.fill.quantity):
            return False
        return report.status is self.status or report.status in TRANSITIONS[self.status]


def grouped(orders: Iterable[Order]) -> dict[str, list[Order]]:
    groups: dict[str, list[Order]] = {}
    for order in orders:
        groups.setdefault(order.group_id, []).append(order)
    return groups


@dataclass(frozen=True)
class Position:
    instrument: Instrument
    quantity: Decimal
    average_cost: Decimal
    # The last price that the broker saw, for when there is no quote.
    last_price: Decimal


@dataclass(frozen=True)
class Balance:
    cash: Decimal
    realised: Decimal


@dataclass(frozen=True)
class Capabilities:
    kinds: frozenset[AssetKind]
    share_step: Decimal
    coin_step: Decimal
    commission_rate: Decimal
    # The longest that an accepted order can stay invisible to a look-up.
    lookup_lag: timedelta

    def step(self, instrument: Instrument) -> Decimal:
        return self.coin_step if instrument.kind is AssetKind.COIN else self.share_step


class Account(Protocol):
    """The side of a broker that can only be read. Raises `Unavailable`."""

    @property
    def capabilities(self) -> Capabilities: ...

    async def open_orders(self) -> Sequence[Order]: ...

    async def positions(self) -> Sequence[Position]: ...

    async def balance(self) -> Balance: ...


class Broker(Account, Protocol):
    """Each call answers with the whole group, the ticket's own order first."""

    async def submit(self, ticket: Ticket) -> Sequence[Order]:
        """Raises `Refused`, as it must for a client id that it has seen before."""

    async def find(self, group_id: str) -> Sequence[Order]:
        """Empty when the broker answered and shows no such order."""

    async def cancel(self, order: Order) -> Sequence[Order]:
        """Cancels the order and its group, or nothing if the order itself has ended. Safe to repeat."""
