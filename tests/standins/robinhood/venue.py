"""One account: its pairs, cash, coins and orders. It shares no code with the desk's own matching."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

D = Decimal
ACCOUNT = "555000111222"
_PRICES = {
    "market": (),
    "limit": ("limit_price",),
    "stop_loss": ("stop_price",),
    "stop_limit": ("stop_price", "limit_price"),
}


class Invalid(Exception):
    """A 400. `malformed` is a fault of the client, as against a state of the account that it could not know."""

    def __init__(self, attr, detail, malformed=True):
        self.attr, self.detail, self.malformed = attr, detail, malformed


def pair(symbol, asset_increment, quote_increment, least="1", most="1000000"):
    return {
        "symbol": symbol,
        "asset_code": symbol.removesuffix("-USD"),
        "quote_code": "USD",
        "asset_increment": padded(D(asset_increment)),
        "quote_increment": padded(D(quote_increment)),
        "min_order_amount": least,
        "max_order_size": padded(D(most)),
        "status": "tradable",
        "is_api_tradable": True,
    }


def padded(figure):
    return f"{figure:.18f}"


def stamp(moment):
    return moment.astimezone(ZoneInfo("America/New_York")).isoformat(timespec="microseconds")


@dataclass
class Placed:
    client_order_id: str | None
    symbol: str
    side: str
    type: str
    terms: dict
    created_at: datetime
    updated_at: datetime
    id: str = field(default_factory=lambda: str(uuid4()))
    state: str = "open"
    triggered: bool = False
    cancels_at: datetime | None = None
    # Each a quantity, a price and a time.
    executions: list = field(default_factory=list)
    fee: Decimal = Decimal(0)

    @property
    def is_open(self):
        return self.state in ("pending", "open", "partially_filled")

    @property
    def filled(self):
        return sum((quantity for quantity, _, _ in self.executions), D(0))

    @property
    def price(self):
        return self.terms.get("limit_price") or self.terms.get("stop_price")

    @property
    def unfilled(self):
        return (self.terms.get("asset_quantity") or self.terms["quote_amount"] / self.price) - self.filled

    def shown(self):
        """Text in some places and numbers in others, as Robinhood has it."""
        value = sum(quantity * price for quantity, price, _ in self.executions)
        return {
            "id": self.id,
            "account_number": ACCOUNT,
            "client_order_id": self.client_order_id,
            "symbol": self.symbol,
            "side": self.side,
            "type": self.type,
            "state": self.state,
            "executions": [
                {"effective_price": padded(price), "quantity": padded(quantity), "timestamp": stamp(at)}
                for quantity, price, at in self.executions
            ],
            "average_price": float(value / self.filled) if self.filled else None,
            "filled_asset_quantity": float(self.filled),
            "fee_charged": float(self.fee),
            "created_at": stamp(self.created_at),
            "updated_at": stamp(self.updated_at),
            f"{self.type}_order_config": {name: padded(figure) for name, figure in self.terms.items()},
        }


class Venue:
    def __init__(self, clock, prices):
        self.clock, self.prices = clock, prices
        self.cash, self.coins, self.orders = D(100_000), {}, []
        self.fee_ratio = D("0.005")
        self.account = {"account_number": ACCOUNT, "status": "active", "is_api_tradable": True}
        listed = [
            pair("BTC-USD", "0.00000001", "0.01", most="20"),
            pair("ETH-USD", "0.000001", "0.01", least="5"),
            pair("SOL-USD", "0.00001", "0.01"),
            pair("LTC-USD", "0.001", "0.05"),
            pair("DOGE-USD", "1", "0.000001"),
        ]
        self.pairs = {each["symbol"]: each for each in listed}
        # How long a new order stays out of lists, and how long a cancel takes.
        self.listing_lag = self.cancel_lag = timedelta(0)
        # The most of an order that can fill, if there is a limit.
        self.depth = None
        # Robinhood does not say what a repeated client id gets: refuse, echo or accept.
        self.on_repeat = "refuse"

    def price(self, symbol):
        return D(str(self.prices[symbol]))

    @property
    def buying_power(self):
        buying = (each for each in self.orders if each.is_open and each.side == "buy")
        return self.cash - sum(each.unfilled * (each.price or self.price(each.symbol)) for each in buying)

    def available(self, symbol):
        selling = (each for each in self.orders if each.is_open and (each.side, each.symbol) == ("sell", symbol))
        return self.coins.get(symbol, D(0)) - sum(each.unfilled for each in selling)

    def listed(self):
        """Newest first."""
        return [each for each in reversed(self.orders) if each.created_at + self.listing_lag <= self.clock.now()]

    def outside(self, symbol, side, kind="market", ago=timedelta(0), **terms):
        """As from Robinhood's app, which gives no client id. One from `ago` has filled then or not at all."""
        then = self.clock.now() - ago
        order = Placed(None, symbol, side, kind, {name: D(str(each)) for name, each in terms.items()}, then, then)
        self.orders.append(order)
        self._match(order, then)
        return order

    def place(self, body):
        kind, symbol, side = body.get("type"), body.get("symbol"), body.get("side")
        for name, known in (("type", _PRICES), ("symbol", self.pairs), ("side", ("buy", "sell"))):
            if body.get(name) not in known:
                raise Invalid(name, "That is not one of the choices.")
        if set(body) != {"client_order_id", "symbol", "side", "type", f"{kind}_order_config"}:
            raise Invalid("non_field_errors", "The fields do not fit the type of order.")
        try:
            UUID(body["client_order_id"])
        except ValueError:
            raise Invalid("client_order_id", "It is not a UUID.") from None
        earlier = next((each for each in self.orders if each.client_order_id == body["client_order_id"]), None)
        if earlier and self.on_repeat == "echo":
            return earlier
        if earlier and self.on_repeat == "refuse":
            raise Invalid("client_order_id", "It has been used.", malformed=False)
        now = self.clock.now()
        terms = self._terms(kind, body[f"{kind}_order_config"], self.pairs[symbol])
        order = Placed(body["client_order_id"], symbol, side, kind, terms, now, now)
        self._require_allowed(order)
        self.orders.append(order)
        return order

    def _terms(self, kind, config, rules):
        where, config = f"{kind}_order_config", dict(config)
        if kind != "market" and config.pop("time_in_force", None) != "gtc":
            raise Invalid(f"{where}.time_in_force", "It is required.")
        if set(config) != {"asset_quantity", *_PRICES[kind]} or not all(isinstance(v, str) for v in config.values()):
            raise Invalid(where, "The fields do not fit the type of order.")
        for name, figure in config.items():
            step = D(rules["asset_increment" if name == "asset_quantity" else "quote_increment"])
            if "e" in figure.lower() or D(figure) <= 0 or D(figure) % step:
                raise Invalid(f"{where}.{name}", f"It must be a multiple of {step.normalize():f}.")
        return {name: D(figure) for name, figure in config.items()}

    def _require_allowed(self, order):
        rules, where = self.pairs[order.symbol], f"{order.type}_order_config.asset_quantity"
        value, is_buy = order.unfilled * (order.price or self.price(order.symbol)), order.side == "buy"
        if not rules["is_api_tradable"] or rules["status"] not in ("tradable", "sellonly" * (not is_buy)):
            raise Invalid("symbol", "It cannot be traded.", malformed=False)
        if value < D(rules["min_order_amount"]):
            raise Invalid(where, "The order is under the minimum.", malformed=is_buy)
        if order.unfilled > D(rules["max_order_size"]):
            raise Invalid(where, "The order is over the maximum.", malformed=False)
        if is_buy and value * (1 + self.fee_ratio) > self.buying_power:
            raise Invalid("non_field_errors", "There is not enough buying power.", malformed=False)
        if not is_buy and order.unfilled > self.available(order.symbol):
            raise Invalid("non_field_errors", "There are not enough coins to sell.", malformed=False)

    def cancel(self, order):
        if not order.is_open:
            raise Invalid("non_field_errors", "The order has ended.", malformed=False)
        order.cancels_at = order.cancels_at or self.clock.now() + self.cancel_lag

    def end(self, order, state):
        order.state, order.updated_at = state, self.clock.now()

    def work(self):
        """Before each request, so that no reply to an order or a cancel holds its outcome."""
        for order in (each for each in self.orders if each.is_open):
            if order.cancels_at and order.cancels_at <= self.clock.now():
                self.end(order, "canceled")
            else:
                self._match(order, self.clock.now())

    def _match(self, order, now):
        price, sign = self.price(order.symbol), 1 if order.side == "buy" else -1
        stop, limit = order.terms.get("stop_price"), order.terms.get("limit_price")
        order.triggered |= stop is None or (price - stop) * sign >= 0
        quantity = order.unfilled if self.depth is None else min(order.unfilled, self.depth - order.filled)
        if not order.triggered or (limit and (price - limit) * sign > 0) or quantity <= 0:
            return
        fee = round(quantity * price * self.fee_ratio, 2)
        order.executions.append((quantity, price, now))
        order.fee += fee
        order.state, order.updated_at = "partially_filled" if order.unfilled else "filled", now
        self.cash -= sign * quantity * price + fee
        self.coins[order.symbol] = self.coins.get(order.symbol, D(0)) + sign * quantity
