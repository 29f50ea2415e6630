"""Orders, isolated positions, matching and liquidation. The mark price and the last price are one."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from uuid import uuid4

D = Decimal
FEE, MAINTENANCE = D("0.00055"), D("0.005")
# By symbol: the quantity's step and the price's.
CONTRACTS = {"BTCUSDT": ("0.001", "0.10"), "ETHUSDT": ("0.01", "0.01")}
OPEN = ("New", "PartiallyFilled", "Untriggered")


@dataclass
class Order:
    symbol: str
    sign: int
    quantity: Decimal
    created: datetime
    price: Decimal | None = None
    trigger: Decimal | None = None
    rises: bool = False
    link: str = ""
    parent: str = ""
    reduces: bool = False
    kind: str = ""
    made_by: str = "CreateByUser"
    stop_loss: Decimal | None = None
    take_profit: Decimal | None = None
    mode: str = ""
    trigger_by: str = ""
    # Shared by a stop and a target of which one ends the other.
    pair: str | None = None
    filled: Decimal = Decimal(0)
    value: Decimal = Decimal(0)
    fee: Decimal = Decimal(0)
    cancelled_by: str = "UNKNOWN"
    rejected_for: str = "EC_NoError"

    def __post_init__(self):
        self.id, self.updated = str(uuid4()), self.created
        self.status = "Untriggered" if self.trigger else "New"

    @property
    def is_open(self):
        return self.status in OPEN


@dataclass
class Position:
    # Negative when short.
    size: Decimal = Decimal(0)
    cost: Decimal = Decimal(0)
    leverage: Decimal = Decimal(10)

    @property
    def sign(self):
        return (self.size > 0) - (self.size < 0)

    @property
    def bankruptcy(self):
        return self.cost * (1 - self.sign / self.leverage)

    @property
    def liquidation(self):
        return self.bankruptcy + self.sign * self.cost * MAINTENANCE

    @property
    def margin(self):
        """With the fee for closing, which is set aside too."""
        return round(abs(self.size) * (self.cost / self.leverage + self.bankruptcy * FEE), 8)


class Engine:
    def __init__(self, clock, prices):
        """`prices` is by the desk's symbols, and is read at each request."""
        self.clock, self.prices = clock, prices
        self.wallet = D(100_000)
        self.orders, self.positions = [], {}
        # How much more can fill before the book is empty. None is no limit.
        self.depth = None
        # How long a cancel or an amendment takes after its acknowledgement.
        self.slowness = timedelta(0)
        self._queued = []

    def price(self, symbol):
        return D(str(self.prices[symbol.removesuffix("USDT") + "-PERP"]))

    def position(self, symbol):
        return self.positions.setdefault(symbol, Position())

    def open_orders(self, symbol=None):
        return [each for each in self.orders if each.is_open and symbol in (None, each.symbol)]

    @property
    def position_margin(self):
        return sum((each.margin for each in self.positions.values()), D(0))

    @property
    def order_margin(self):
        return sum((self.cost_of(each) for each in self.open_orders() if not each.trigger), D(0))

    def cost_of(self, order):
        position = self.position(order.symbol)
        closes = abs(position.size) if position.sign == -order.sign else 0
        opens = 0 if order.reduces else max(0, order.quantity - order.filled - closes)
        return round(opens * (order.price or self.price(order.symbol)) * (1 / position.leverage + 2 * FEE), 8)

    def place(self, order):
        self.orders.append(order)
        self._match(order, arriving=True)
        return order

    def later(self, order, change):
        self._queued.append((self.clock.now() + self.slowness, order, change))
        self.catch_up()

    def catch_up(self):
        for symbol, position in list(self.positions.items()):
            if position.size and (self.price(symbol) - position.liquidation) * position.sign <= 0:
                self._liquidate(symbol, position)
        for order in self.open_orders():
            self._match(order)
        due = [each for each in self._queued if each[0] <= self.clock.now()]
        self._queued = [each for each in self._queued if each[0] > self.clock.now()]
        for _, order, change in due:
            if order.is_open:
                change()
                order.updated = self.clock.now()
                self._match(order, arriving=True)

    def cancel(self, order, why="CancelByUser"):
        for each in (order, *self._partners(order)):
            self._end(each, why)

    def add_exits(self, symbol, quantity, stop, target, mode="Partial", parent=""):
        """As Bybit makes them, with no client id."""
        sign, pair = -self.position(symbol).sign, str(uuid4())
        for name, level, rises in (("StopLoss", stop, sign > 0), ("TakeProfit", target, sign < 0)):
            if level:
                kind = name if mode == "Full" else f"Partial{name}"
                made = {"kind": kind, "made_by": f"CreateBy{kind}", "mode": mode, "pair": pair, "parent": parent}
                order = Order(symbol, sign, D(quantity), self.clock.now(), None, D(level), rises, reduces=True, **made)
                self.orders.append(order)

    def _partners(self, order):
        return [each for each in self.open_orders() if order.pair and each.pair == order.pair and each is not order]

    def _end(self, order, why):
        order.status = "Deactivated" if order.status == "Untriggered" else "Cancelled"
        order.cancelled_by, order.updated = why, self.clock.now()

    def _match(self, order, arriving=False):
        if not order.is_open:
            return
        price, position = self.price(order.symbol), self.position(order.symbol)
        if order.status == "Untriggered":
            if (price - order.trigger) * (1 if order.rises else -1) < 0:
                return
            order.status, arriving = "New", True
            by_stop = "StopLoss" in order.kind
            for each in self._partners(order):
                self._end(
                    each, "CancelByOCOTpCanceledBySlTriggered" if by_stop else "CancelByOCOSlCanceledByTpTriggered"
                )
        if order.price and (order.price - price) * order.sign < 0:
            return
        if order.reduces:
            if position.sign != -order.sign:
                self._end(order, "CancelByReduceOnly")
                return
            order.quantity = min(order.quantity, order.filled + abs(position.size))
        quantity = order.quantity - order.filled
        if self.depth is not None:
            quantity = min(quantity, self.depth - self.depth % D(CONTRACTS[order.symbol][0]))
            self.depth -= quantity
        if quantity:
            self._fill(order, quantity, price if arriving or not order.price else order.price)
        if order.is_open and not order.price:
            # A market order is immediate or cancelled.
            self._end(order, "UNKNOWN")
            order.rejected_for = "EC_NoImmediateQtyToFill"

    def _fill(self, order, quantity, price):
        position, fee = self.position(order.symbol), quantity * price * FEE
        closed = min(quantity, abs(position.size)) if position.sign == -order.sign else 0
        self.wallet += closed * (price - position.cost) * position.sign - fee
        kept = abs(position.size) - closed
        if opened := quantity - closed:
            position.cost = round((kept * position.cost + opened * price) / (kept + opened), 8)
        position.size += quantity * order.sign
        order.filled, order.value, order.fee = order.filled + quantity, order.value + quantity * price, order.fee + fee
        order.status = "Filled" if order.filled == order.quantity else "PartiallyFilled"
        order.updated = self.clock.now()
        if closed and not kept:
            # The documentation promises nothing of a conditional order, so it is left for the desk to find.
            for each in self.open_orders(order.symbol):
                if each.reduces and each.kind != "Stop":
                    self._end(each, "CancelByTpSlTsClear" if each.kind else "CancelByReduceOnly")
        if opened:
            self.add_exits(order.symbol, opened, order.stop_loss, order.take_profit, order.mode, order.link)

    def _liquidate(self, symbol, position):
        for each in self.open_orders(symbol):
            self._end(each, "CancelAllBeforeLiq")
        order = Order(
            symbol, -position.sign, abs(position.size), self.clock.now(), made_by="CreateByTakeOver_PassThrough"
        )
        self.orders.append(order)
        self._fill(order, order.quantity, position.bankruptcy)
