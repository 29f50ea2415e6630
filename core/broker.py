"""What a broker holds, what it can do, and the two interfaces to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Protocol

from core.exits import Exit
from core.instruments import AssetKind, Instrument
from core.limits import MIN_ORDER_DOLLARS
from core.money import ONE, ZERO, is_whole, round_down, tick
from core.orders import LONG, SHORT, Order, Ticket
from core.performance import History

SHARE_STEP, COIN_STEP = Decimal("0.000001"), Decimal("0.00000001")


@dataclass(frozen=True)
class Position:
    instrument: Instrument
    # Negative when short.
    quantity: Decimal
    average_cost: Decimal
    # The last price that the broker saw, for when there is no quote.
    last_price: Decimal
    # If not, its cost is the price at which the desk first saw it.
    cost_known: bool = True
    # A perpetual's. Its margin is its own, and is no part of the balance's cash.
    margin: Decimal | None = None
    leverage: Decimal | None = None
    liquidation: Decimal | None = None
    # What it has received since it was opened; negative if it has paid.
    funding: Decimal | None = None

    @property
    def direction(self) -> int:
        return SHORT if self.quantity < 0 else LONG

    def worth(self, price: Decimal) -> Decimal:
        """What it adds to the equity: for a perpetual, its margin and its gain."""
        if self.instrument.kind is not AssetKind.PERPETUAL:
            return self.quantity * price
        return (self.margin or ZERO) + self.quantity * (price - self.average_cost)

    def exposure(self, price: Decimal) -> Decimal:
        """What the caps count: for a perpetual, its margin."""
        return self.margin or abs(self.quantity) * price / (self.leverage or ONE)


@dataclass(frozen=True)
class Balance:
    cash: Decimal
    # None where the broker keeps no such figure.
    realised: Decimal | None
    # What the broker would let it spend on shares and on coins, after the orders that it has.
    buying_power: Decimal | None = None
    coin_buying_power: Decimal | None = None
    # By the broker's own count.
    equity: Decimal | None = None
    can_short: bool = True
    blocked: bool = False
    # 2 allows buying calls and puts, and 3 spreads. None where the broker has no levels.
    options_level: int | None = None
    options_buying_power: Decimal | None = None
    # Symbols and quantities that are held, but have never had a price, and so are in no total.
    uncounted: tuple[tuple[str, Decimal], ...] = ()


@dataclass(frozen=True)
class Capabilities:
    kinds: frozenset[AssetKind]
    commission_rate: Decimal
    # The longest that an accepted order, or the position from a fill, can stay invisible.
    lookup_lag: timedelta
    # It ends entries with their session and adjusts orders for splits, so the desk need not.
    tends_orders: bool
    # It can give the book's past closes. If not, the desk marks the book itself after each one.
    keeps_history: bool = False
    # No order can reach it, so it has no stops, no cash and no limits to enforce.
    read_only: bool = False


@dataclass(frozen=True)
class Dealing:
    """How one broker deals in one instrument."""

    step: Decimal
    # Why it cannot be opened at all.
    refusal: str | None = None
    shortable: bool = False
    least_quantity: Decimal = ZERO
    least_dollars: Decimal = MIN_ORDER_DOLLARS
    most_quantity: Decimal | None = None
    price_step: Decimal = ZERO
    # How far an exit must be from the market and from its entry.
    exit_gap: Decimal = ZERO
    # Whether orders can be tied together, as a bracket or as two exits of which one cancels the other.
    links_orders: bool = True
    # If not, an order for a fraction stands alone and ends with the day.
    keeps_fractions: bool = True
    # A lone order is refused while one on the other side is open.
    refuses_both_sides: bool = False
    # If not, it holds no stop or target, and every order ends with the day.
    holds_exits: bool = True
    # If not, an exit gets a new price by being cancelled and placed again.
    moves_exits: bool = True
    # A perpetual's: the most that the venue allows, and the share of its value under which the margin is taken.
    most_leverage: Decimal = ONE
    maintenance_rate: Decimal = ZERO
    # An order inside the quotes never fills, so an option's closing order starts at the bid.
    fills_only_at_the_quote: bool = False

    def tick(self, price: Decimal) -> Decimal:
        return max(tick(price), self.price_step)

    def rounded(self, price: Decimal) -> Decimal:
        step = self.tick(price)
        return (price / step).quantize(ONE, ROUND_HALF_UP) * step

    def keeps(self, quantity: Decimal) -> bool:
        """Whether an order of this size can stay overnight."""
        return self.holds_exits and (self.keeps_fractions or is_whole(quantity))

    def links(self, quantity: Decimal) -> bool:
        return self.links_orders and self.keeps(quantity)

    def holdable(self, wanted: Exit) -> Exit | None:
        """The part of an exit that the broker can hold. The desk watches the rest."""
        if not self.holds_exits:
            return None
        quantity = wanted.quantity if self.keeps(wanted.quantity) else round_down(wanted.quantity, ONE)
        part = replace(wanted, quantity=quantity)
        if part.stop and not self.links_orders:
            part = replace(part, target=None)
        price = part.stop or part.target or ZERO
        too_small = quantity < self.least_quantity or (self.least_quantity and quantity * price < self.least_dollars)
        return None if too_small or quantity <= 0 else part


# In whole contracts, at a cent a share.
OPTION_DEALING = Dealing(ONE, least_quantity=ONE, price_step=ONE, links_orders=False, holds_exits=False)


class Account(Protocol):
    """The side of a broker that can only be read. Raises `Unavailable`."""

    @property
    def capabilities(self) -> Capabilities: ...

    async def dealing(self, instrument: Instrument) -> Dealing: ...

    async def open_orders(self) -> Sequence[Order]: ...

    async def positions(self) -> Sequence[Position]: ...

    async def balance(self) -> Balance: ...

    async def history(self, first: date, latest: date) -> History:
        """The closes before the session on `latest`. Asked only of one that `keeps_history`.

        An account that is older than its book starts at `first`, the last close before the book was connected.
        """


class Broker(Account, Protocol):
    """Each call answers with the whole group, the ticket's own order first."""

    async def submit(self, ticket: Ticket) -> Sequence[Order]:
        """Raises `Refused`, as it must for a client id that it has seen before."""

    async def find(self, group_id: str) -> Sequence[Order]:
        """Empty when the broker answered and shows no such order."""

    async def cancel(self, order: Order) -> Sequence[Order]:
        """Asks to cancel the order and its group, or nothing if the order itself has ended. Safe to repeat."""

    async def move(self, order: Order, price: Decimal, client_id: str) -> Sequence[Order]:
        """Gives an open exit a new price, with no gap in its cover. Safe to repeat. Raises `Refused`."""

    async def placed_since(self, moment: datetime) -> Sequence[Sequence[Order]]:
        """The groups placed since then, by anyone, where others can place any."""
