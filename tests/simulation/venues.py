"""The runs in options and perpetuals: one for each broker, with its own troubles and its own records."""

from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from unittest.mock import patch

from core.clock import NEW_YORK
from core.market import Funding
from core.options import Contract, Option
from core.orders import Order, Role
from storage.codec import load
from storage.paper import Holding
from tests.alpaca_world import AlpacaWorld
from tests.bybit_world import BybitWorld
from tests.simulation.derivative_witness import DerivativeWitness, Placed, by_leg
from tests.simulation.derivatives import LISTED, OPTIONS, PERPETUALS, Derivatives
from tests.simulation.luck import AlpacaLine, BybitLine, PaperLine
from tests.simulation.paper_witness import COMMISSION, PaperWitness
from tests.simulation.promises import require
from tests.standins.alpaca import Refusal
from tests.world import World, bar


class OptionsAtAlpaca(Derivatives, AlpacaWorld):
    subjects = OPTIONS

    def __init__(self, path, seed):
        super().__init__(path, seed)
        self.witness, self._sent = DerivativeWitness(self), set()
        self.alpaca = self.line = AlpacaLine(
            self.venue, self.luck, lambda body: self._sent.add(body["client_order_id"])
        )

    def _patched(self):
        stack = super()._patched()
        stack.enter_context(patch("brokers.alpaca.broker.SETTLING_SECONDS", (0,)))
        return stack

    async def _prepare(self):
        await super()._prepare()
        self.venue.lookup_lag = timedelta(seconds=self.random.choice([0, 2, 5]))
        self.venue.position_lag = timedelta(seconds=self.random.choice([0, 0, 3]))
        self.venue.cancel_delay = timedelta(seconds=self.random.choice([0, 0, 3, 40]))

    def _turns(self):
        return super()._turns() | {self._meddle: 1.5}

    def _thin_the_market(self, is_thin):
        self.venue.fill_cap = 1 if is_thin else None

    def _step(self):
        self.venue.step()

    async def _meddle(self):
        """The person uses Alpaca's app, a spread loses its long leg, or its short one is assigned."""
        option, venue = Option.named(self._a_holding()), self.venue
        what = self.random.choice(["buy", "cancel", "cancel", "lost leg", "lost leg", "assignment"])
        if what == "cancel":
            for order in [each for each in venue.orders if not each.is_final and not each.parent]:
                venue.call("DELETE", f"/v2/orders/{order.id}")
        elif what == "buy" and option.short:
            sides = ((option.long, "buy"), (option.short, "sell"))
            with suppress(Refusal):
                venue.outside(qty="1", legs=[{"symbol": e.occ, "side": side, "ratio_qty": "1"} for e, side in sides])
                self.witness.from_elsewhere.add(option.underlying)
                self.tally["outside trades"] += 1
        elif option.short and venue.held(option.short.occ):
            self.witness.disturbed.add(option.underlying)
            self.tally["lost legs" if what == "lost leg" else "assignments"] += 1
            venue.transfer_out(option.long.occ) if what == "lost leg" else venue.exercise(option.short.occ)

    def held(self):
        return {symbol: self.venue.held(symbol) for symbol in self.venue.values()}

    def placed(self):
        return [self._placed(each) for each in self.venue.orders if not each.parent and not each.replaces]

    def _placed(self, order):
        symbol, sign, scale, opens = order.symbol, order.sign, 1, order.opens
        if symbol not in LISTED:
            long_first = sorted(order.legs or [order], key=lambda each: (each.side == "buy") != opens)
            symbol, scale = Option(*(Contract.from_occ(each.symbol) for each in long_first)).instrument.symbol, 100
        if order.legs:
            sign = 1 if opens else -1
            scale *= sign
        return Placed(
            order.client_order_id if order.client_order_id in self._sent else None,
            symbol,
            sign,
            opens,
            order.qty,
            order.limit_price and order.limit_price * scale,
            order.filled_qty,
            order.filled_value * scale,
            not order.is_final,
            order.created_at,
            order.id,
        )


class PerpetualsAtBybit(Derivatives, BybitWorld):
    subjects = PERPETUALS

    def __init__(self, path, seed):
        super().__init__(path, seed)
        self.witness, self.line = DerivativeWitness(self), BybitLine(self.venue, self.luck)

    def _patched(self):
        stack = super()._patched()
        stack.enter_context(patch("brokers.perps.broker.SETTLING_SECONDS", (0,)))
        stack.enter_context(patch("bot.broker_services.BybitClient", lambda *_, **__: self.line))
        return stack

    async def _prepare(self):
        await super()._prepare()
        self.venue.listing_lag = timedelta(seconds=self.random.choice([0, 2, 5]))
        self.venue.slowness = timedelta(seconds=self.random.choice([0, 0, 3]))

    def _turns(self):
        return super()._turns() | {self._meddle: 1}

    def _thin_the_market(self, is_thin):
        self.venue.depth = Decimal("0.05") if is_thin else None

    def _step(self):
        self.venue.catch_up()
        require(not self.line.malformed, "no request that Bybit cannot read", self.line.malformed)

    async def _meddle(self):
        """The person uses Bybit's app."""
        symbol, venue = self._a_holding().replace("-PERP", "USDT"), self.venue
        what, way = self.random.choice(["add", "cancel", "reduce"]), venue.position(symbol).sign
        self.tally["outside trades"] += 1
        if what == "cancel":
            for order in venue.open_orders(symbol):
                venue.cancel(order)
        elif way:
            venue.by_hand(symbol, "Buy" if (way > 0) == (what == "add") else "Sell", "0.01", reduces=what == "reduce")

    def held(self):
        return {_perpetual(symbol): each.size for symbol, each in self.venue.positions.items() if each.size}

    def placed(self):
        return [
            Placed(
                # A stop that is tied to a limit exit goes under that exit's id.
                each.link if each.link and not each.link.endswith("-sl") else None,
                _perpetual(each.symbol),
                each.sign,
                not each.reduces and "TakeOver" not in each.made_by,
                each.quantity,
                each.price,
                each.filled,
                each.value,
                each.is_open,
                each.created,
                each.pair or each.link.removesuffix("-sl").replace("-", "") or each.id,
                "liquidation" if "TakeOver" in each.made_by else _kind_at_bybit(each),
            )
            for each in self.venue.orders
        ]


class OnPaper(Derivatives, World):
    subjects = (*OPTIONS, *PERPETUALS, *PERPETUALS)

    def __init__(self, path, seed):
        super().__init__(path, seed, paper_commission_rate=COMMISSION)
        self.witness, self.line = PaperWitness(self), PaperLine(self.clock, self.luck)
        self.through, self._hour = self.line.before, self.clock.now()

    def _thin_the_market(self, is_thin):
        """The paper broker fills all of an order or none."""

    def _jump(self, symbol, price):
        self._step()
        self.market.trade(symbol, price)

    def _step(self):
        """Funding falls due every eight hours, and each Friday's close goes on record."""
        while self._hour + timedelta(hours=1) <= self.clock.now():
            self._hour += timedelta(hours=1)
            hour = self._hour.astimezone(NEW_YORK)
            for symbol in PERPETUALS if hour.hour % 8 == 3 else ():
                rate = Decimal(self.random.choice(["0.0005", "0.001", "-0.0004"]))
                self.market.fundings.setdefault(symbol, []).append(Funding(hour, rate, self.price_of(symbol)))
            for symbol in LISTED if (hour.weekday(), hour.hour) == (4, 16) else ():
                day = bar(hour - timedelta(minutes=390), *[self.price_of(symbol)] * 4, minutes=390)
                self.market.daily.setdefault(symbol, []).append(day)

    def holdings(self):
        return [load(Holding, row[0]).position for row in self.read("SELECT holding_json FROM paper_holdings")]

    def held(self):
        return by_leg({each.instrument.symbol: each.quantity for each in self.holdings()})

    def orders(self):
        return [load(Order, row[0]) for row in self.read("SELECT order_json FROM paper_orders ORDER BY rowid")]

    def placed(self):
        return [
            Placed(
                each.client_id
                if each.client_id == each.group_id and not each.client_id.startswith("closed:")
                else None,
                each.symbol,
                each.side.sign,
                each.is_entry,
                each.quantity,
                each.limit,
                each.filled,
                each.filled * each.fill.price if each.fill else 0,
                each.is_open and each.status != "held",
                each.placed_at,
                each.group_id,
                _kind_on_paper(each),
            )
            for each in self.orders()
        ]


def _perpetual(symbol):
    return symbol.replace("USDT", "-PERP")


def _kind_at_bybit(order):
    if order.trigger:
        return "target" if order.rises == (order.sign < 0) else "stop"
    return "target" if order.reduces and order.price else "trade"


def _kind_on_paper(order):
    if order.role in (Role.EXPIRY, Role.LIQUIDATION):
        return str(order.role)
    rests = order.price and not order.is_entry and not Option.named(order.symbol)
    return "stop" if order.stop else "target" if rests else "trade"
