"""What a person does with options and perpetuals, whatever the broker."""

import sqlite3
from contextlib import ExitStack, closing
from datetime import datetime, time, timedelta
from decimal import Decimal
from unittest.mock import patch

from core.clock import NEW_YORK
from core.options import Option
from market.modelled_chains import fridays
from tests.simulation.storm import Storm
from tests.world import STRIKES

# The first two share their long leg.
OPTIONS = ("AAPL-{}-300/310C", "AAPL-{}-300/320C", "KO-{}-100/95P", "NVDA-{}-200C")
PERPETUALS = ("BTC-PERP", "ETH-PERP")
# A whole chain is priced for each quote, so it lists no more than is traded.
LISTED = {"AAPL": (300, 310, 320), "KO": (95, 100), "NVDA": (200,)}


class Derivatives(Storm):
    """A broker's run adds `subjects`, and reads its `placed` orders and what is `held`, leg by leg."""

    def _patched(self):
        stack = ExitStack()
        stack.enter_context(patch.dict(STRIKES, LISTED))
        return stack

    async def _prepare(self):
        # An option's ladder is part of its card.
        self.witness.standing_rules = {"rule:ladder"}
        await self.rule(f"shorting on{', ladder on' * (self.random.random() < 0.2)}")
        self._ways = {each: self.random.choice(["buy", "short"]) for each in PERPETUALS}

    def _turns(self):
        turns = {self._enter: 7, self._manage: 6, self._move_a_price: 4, self._let_minutes_pass: 2}
        return turns | {self._go_to_the_expiry: 0.6 * (OPTIONS[0] in self.subjects)}

    async def _enter(self):
        random, held = self.random, self.stakes()
        symbol = random.choice([each for each in held if each in self._symbols()] + self._symbols())
        if Option.named(symbol):
            resting = f"at {self.price_of(symbol) * Decimal('0.0095'):.1f}"
            words = (
                f"/buy {random.randint(2, 3)} {symbol} {random.choice(['', '', '', 'stop 20%', 'no stop', resting])}"
            )
        else:
            verb = self._ways[symbol]
            resting = f"at {self.price_of(symbol) * Decimal('1.01' if verb == 'short' else '0.99'):.0f}"
            size = random.choice(["margin 1%", "margin 2%", "risk 200"])
            levels = random.choice(["", "stop 4%", "stop 8%", "stop 3% target 5%", resting])
            words = f"/{verb} {symbol} {size} {5 if symbol == PERPETUALS[0] else 3}x {levels}"
        await self._tap(await self._ask(words))

    async def _manage(self):
        random, symbol = self.random, self._a_holding()
        sell, is_option = "cover" if self.stakes().get(symbol, 0) < 0 else "sell", bool(Option.named(symbol))
        offer = self.price_of(symbol) * Decimal("0.98" if sell == "cover" else "1.02")
        near, far = (20, 40) if is_option else (3, 7)
        wishes = {
            f"/{sell} half {symbol}": 5,
            f"/{sell} half {symbol} at {f'{offer / 100:.1f}' if is_option else f'{offer:.0f}'}": 1,
            f"/close {symbol}": 2,
            f"/stoploss {symbol} {random.choice([near, far])}%": 2,
            f"/stoploss {symbol} {far}% target {near}%": 1,
            f"/cancel {symbol}": 1.5,
            "/close everything": 0.5,
        }
        await self._tap(await self._ask(random.choices(list(wishes), list(wishes.values()))[0]))

    async def _move_a_price(self):
        symbol = self._a_holding()
        moves = [-4.5, -2, -0.5, 0.5, 1, 2, 4] if Option.named(symbol) else [-35, -9, -5, -2, 2, 5, 9, 35]
        self._reprice(symbol, self.random.choice(moves))
        await self.wait(self.random.choice([1, 61]))

    async def _let_minutes_pass(self):
        """Enough for a closing order to be worked, or for funding to fall due."""
        for seconds in self.random.choice([[61] * 2, [61] * 4, [3600]]):
            await self.wait(seconds)

    async def _go_to_the_expiry(self):
        """The desk is down until the guard's first day, the last day, or the Monday after."""
        option = Option.named(self._a_holding()) or Option.named(self._symbols()[0])
        day = option.expiry + timedelta(days=self.random.choice([-2, 0, 3]))
        await self._be_down(max(0, (datetime.combine(day, time(10), NEW_YORK) - self.clock.now()).total_seconds()))

    async def _let_it_settle(self):
        """Long enough to find a short leg, and to work an order to the bid behind slow cancels."""
        for seconds in (11, 45, 11, 61, 16 * 60, *[61] * 9, 11):
            await self.wait(seconds)

    async def _fall(self):
        """Each underlying goes through every stop on it, and each perpetual through its own."""
        held = self.stakes()
        for symbol, way in (("AAPL", -1), ("NVDA", -1), ("KO", 1)):
            furthest = max(self.witness.prices_seen[symbol], key=lambda each: each * way)
            self._set_price(symbol, round(furthest * (1 + way * Decimal("0.045")), 2))
        for symbol in PERPETUALS:
            way = 1 if held.get(symbol, 0) < 0 else -1
            furthest = max(self.witness.prices_seen[symbol], key=lambda each: each * way)
            self._set_price(symbol, round(furthest * (1 + way * Decimal("0.12"))))
        await self._let_it_settle()

    def _symbols(self):
        expiry = fridays(self.clock.now().astimezone(NEW_YORK).date())[1]
        return [each.format(f"{expiry.day}{expiry:%b%y}".upper()) for each in self.subjects]

    def _a_holding(self):
        return self.random.choice([each for each in self.stakes() if each not in LISTED] or self._symbols())

    def _reprice(self, symbol, percent):
        option = Option.named(symbol)
        symbol = option.underlying if option else symbol
        self._set_price(symbol, round(self.price_of(symbol) * (1 + Decimal(str(percent)) / 100), 2 if option else 0))

    def _set_price(self, symbol, price):
        self.witness.look()
        self._jump(symbol, price)
        self.witness.look()
        self._step()

    def _jump(self, symbol, price):
        self.market.prices[symbol] = price

    def price_of(self, symbol):
        """An option's is the middle, in dollars for the whole."""
        return sum(self.market_in(symbol)) / 2 if Option.named(symbol) else Decimal(str(self.market.prices[symbol]))

    def market_in(self, symbol):
        """An option's bid and ask."""
        long, *short = self.market.contract_quotes([contract for contract, _ in Option.named(symbol).legs])
        return 100 * (long.bid - sum(e.ask for e in short)), 100 * (long.ask - sum(e.bid for e in short))

    def stakes(self):
        """What the person would see in /positions."""
        rows = self.read("SELECT symbol, json_extract(stake_json, '$.quantity') FROM stakes ORDER BY symbol")
        return {symbol: Decimal(quantity) for symbol, quantity in rows}

    def read(self, query):
        """Even while the desk is down."""
        with closing(sqlite3.connect(self.path)) as connection:
            return connection.execute(query).fetchall()

    def _orders_taken(self):
        return map(str, self.placed())
