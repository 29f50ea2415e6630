"""A run in stocks and a coin, at Alpaca's stand-in."""

from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from unittest.mock import patch

from tests.alpaca_world import AlpacaWorld
from tests.simulation.luck import AlpacaLine
from tests.simulation.stock_witness import SECTOR_CAP, StockWitness
from tests.simulation.storm import Storm
from tests.standins.alpaca import Refusal

STOCKS = ("NVDA", "AAPL", "AMD", "KO")
COIN = "BTC-USD"


class Stocks(Storm, AlpacaWorld):
    def __init__(self, path, seed):
        super().__init__(path, seed)
        self.witness = StockWitness(self)
        self.alpaca = self.line = AlpacaLine(self.venue, self.luck, self.witness.accepted)

    def _patched(self):
        return patch("brokers.alpaca.broker.SETTLING_SECONDS", (0,))

    def _turns(self):
        return {self._enter: 6, self._rush: 2, self._manage: 6, self._move_a_price: 4, self._meddle: 2}

    def _thin_the_market(self, is_thin):
        self.venue.fill_cap = 3 if is_thin else None

    def _step(self):
        self.venue.step()

    async def _prepare(self):
        switches = [name for name in ("ladder", "auto_stop", "sweep") if self.random.random() < 0.2]
        self.witness.standing_rules = {f"rule:{name}" for name in switches}
        wishes = [f"sector {SECTOR_CAP:%}", "shorting on", *(f"{name} on" for name in switches)]
        await self.rule(", ".join(wishes).replace("_", ""))
        self.venue.lookup_lag = timedelta(seconds=self.random.choice([0, 2, 5]))
        self.venue.position_lag = timedelta(seconds=self.random.choice([0, 0, 3]))
        self.venue.cancel_delay = timedelta(seconds=self.random.choice([0, 0, 3, 40]))
        self.venue.replace_delay = timedelta(seconds=self.random.choice([0, 3]))

    async def _enter(self):
        await self._tap(await self._ask(self._an_entry(self.random.choice((*STOCKS, COIN)))))

    async def _rush(self):
        """Two cards that each fit the sector's cap, and do not both."""
        wishes = (self._an_entry(symbol, share=0.085) for symbol in self.random.sample(STOCKS[:3], 2))
        for card in [await self._ask(each) for each in wishes]:
            await self._tap(card)

    def _an_entry(self, symbol, share=None):
        random, price = self.random, self.venue.price(symbol)
        worth = 100_000 * (share or random.choice([0.01, 0.02, 0.04]))
        if symbol == COIN:
            return f"/buy {round(Decimal(worth) / price, 3)} {symbol} {random.choice(['', 'stop 5%'])}"
        size = int(Decimal(worth) / price)
        if not share and random.random() < 0.15:
            return f"/buy {size}.5 {symbol}"
        verb = "short" if self.venue.held(symbol) < 0 or (not share and random.random() < 0.15) else "buy"
        resting = f"at {price * Decimal('1.01' if verb == 'short' else '0.99'):.2f}"
        return f"/{verb} {size} {symbol} {random.choice(['', '', '', 'stop 5%', 'stop 5%', 'no stop', resting])}"

    async def _manage(self):
        random, symbol = self.random, self._a_holding()
        sell = "cover" if self.venue.held(symbol) < 0 else "sell"
        offer = self.venue.price(symbol) * Decimal("0.98" if sell == "cover" else "1.02")
        wishes = {
            f"/{sell} half {symbol}": 4,
            f"/{sell} half {symbol} at {offer:.0f}": 1,
            f"/close {symbol}": 2,
            f"/stoploss {symbol} {random.choice([2, 3, 7])}%": 3,
            f"/stoploss {symbol} 6% target 9%": 1,
            f"/cancel {symbol}": 1,
            "/close everything": 0.5,
        }
        await self._tap(await self._ask(random.choices(list(wishes), list(wishes.values()))[0]))

    async def _move_a_price(self):
        self._reprice(self._a_holding(), self.random.choice([-9, -5, -2, -0.4, 0.4, 2, 5, 9, 27]))
        await self.wait(1)

    async def _meddle(self):
        """The person uses the broker's own app."""
        symbol, venue = self._a_holding(), self.venue
        what = self.random.choice(["buy", "cancel", "sell", "transfer"])
        self.tally["outside trades"] += 1
        self.witness.meddled(symbol)
        if what == "transfer":
            self.witness.transferred.add(symbol)
            venue.transfer_out(symbol)
            return
        if what != "buy":
            for order in [each for each in venue.orders if each.symbol == symbol and not each.is_final]:
                venue.call("DELETE", f"/v2/orders/{order.id}")
        if what == "buy" or (what == "sell" and venue.held(symbol) >= 2):
            with suppress(Refusal):
                venue.outside(symbol=symbol, side=what, qty="0.01" if symbol == COIN else "2")

    def _a_holding(self):
        symbols = (*STOCKS, COIN)
        return self.random.choice([each for each in symbols if self.venue.held(each)] or symbols)

    def _reprice(self, symbol, percent):
        self.witness.look()
        self.market.prices[symbol] = round(self.venue.price(symbol) * (1 + Decimal(str(percent)) / 100), 2)
        self.venue.step()

    async def _fall(self):
        """Every price goes through every stop."""
        for symbol in (*STOCKS, COIN):
            self._reprice(symbol, 70 if self.venue.held(symbol) < 0 else -50)
        await self._let_it_settle()

    def _orders_taken(self):
        return (
            f"{o.created_at:%d %T} {o.client_order_id[:8]} {o.side} {o.filled_qty}/{o.qty} {o.symbol} {o.type} "
            f"{o.stop_price or o.limit_price} {o.order_class} {o.status} {o.updated_at:%d %T}"
            for o in self.venue.orders
        )
