"""Orders, and their one transition table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from core.instruments import Instrument
from core.language import tr_later
from core.money import ZERO

# A position's direction.
LONG, SHORT = 1, -1
SESSION_ENDED = tr_later("it had not filled by the end of its session")


class Side(StrEnum):
    BUY = "buy"
    SELL = "sell"

    @classmethod
    def towards(cls, direction: int) -> "Side":
        return cls.BUY if direction == LONG else cls.SELL

    @property
    def sign(self) -> int:
        return LONG if self is Side.BUY else SHORT


class Role(StrEnum):
    ENTRY = "entry"
    # The person asked to sell or cover, as against a stop or a target that stands behind a position.
    SALE = "sale"
    STOP = "stop"
    TARGET = "target"
    # The broker closed it of its own accord.
    EXPIRY = "expiry"
    LIQUIDATION = "liquidation"


class OrderType(StrEnum):
    MARKET = "market"
    LIMIT = "limit"
    STOP = "stop"


# For an order that closes, where a broker tells only its type.
EXIT_ROLES = {OrderType.MARKET: Role.SALE, OrderType.LIMIT: Role.TARGET, OrderType.STOP: Role.STOP}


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
    role: Role = Role.ENTRY
    # On the entry of a perpetual.
    leverage: Decimal | None = None
    # An option's stand-in for a market order: the desk sends it again at a new limit until it fills.
    worked: bool = False

    @property
    def order_class(self) -> OrderClass:
        exits = (self.stop_loss is not None) + (self.take_profit is not None)
        if not exits:
            return OrderClass.SIMPLE
        if self.role is not Role.ENTRY:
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
            role=self.role,
            expires_at=self.expires_at,
            leverage=self.leverage,
            worked=self.worked,
        )


@dataclass(frozen=True)
class Fill:
    """All that an order has filled so far."""

    quantity: Decimal
    price: Decimal
    at: datetime
    # None where the broker does not say.
    commission: Decimal | None = None
    # On an exit: its gain, after the commissions of both sides where they are known.
    realised: Decimal | None = None


@dataclass(frozen=True)
class Order:
    """It keeps its client id when the broker replaces it."""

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
    role: Role
    # The end of an entry's session.
    expires_at: datetime | None = None
    fill: Fill | None = None
    # Why it ended unfilled.
    note: str | None = None
    # When the broker will drop it of its own accord.
    lapses_at: datetime | None = None
    # The worst price that a triggered stop accepts.
    stop_limit: Decimal | None = None
    trails: bool = False
    # The dollars of an order that names no quantity.
    notional: Decimal | None = None
    # A cancel or a new price has been asked for, and it can still fill as it was.
    changing: bool = False
    leverage: Decimal | None = None
    worked: bool = False

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_STATUSES

    @property
    def is_entry(self) -> bool:
        return self.role is Role.ENTRY

    @property
    def takes_any_price(self) -> bool:
        return self.worked or self.type is OrderType.MARKET

    @property
    def direction(self) -> int:
        """Of the position that it opens or closes."""
        return self.side.sign if self.is_entry else -self.side.sign

    @property
    def filled(self) -> Decimal:
        return self.fill.quantity if self.fill else ZERO

    @property
    def unfilled(self) -> Decimal:
        return self.quantity - self.filled

    @property
    def limit(self) -> Decimal | None:
        return self.price if self.type is OrderType.LIMIT else None

    @property
    def stop(self) -> Decimal | None:
        return self.price if self.type is OrderType.STOP else None

    def may_become(self, report: "Order") -> bool:
        """False for a report older than what is already known."""
        if report.filled < self.filled:
            return False
        return report.status is self.status or report.status in TRANSITIONS[self.status]

    def updated_by(self, report: "Order") -> "Order":
        """The broker's report, with what only the desk knows of the order."""
        return replace(
            report,
            instrument=self.instrument,
            role=self.role,
            expires_at=self.expires_at,
            leverage=self.leverage,
            worked=self.worked,
            fill=self.fill if report.filled == self.filled else report.fill,
        )


def grouped(orders: Iterable[Order]) -> dict[str, list[Order]]:
    groups: dict[str, list[Order]] = {}
    for order in orders:
        groups.setdefault(order.group_id, []).append(order)
    return groups
