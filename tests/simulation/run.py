"""One seeded run: a person trades through a storm, the storm passes, and the promises are checked."""

import asyncio
import logging
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import timedelta
from decimal import Decimal
from random import Random
from unittest.mock import patch

from core.instruments import US_CALENDAR
from market import calendar
from tests.alpaca_world import AlpacaWorld
from tests.simulation import promises
from tests.simulation.luck import Crash, Line, Luck, Phone, mortal_database
from tests.standins.alpaca import Refusal
from tests.world import text

STOCKS = ("NVDA", "AAPL", "AMD", "KO")
COIN = "BTC-USD"
TURNS = 14


class Run(AlpacaWorld):
    def __init__(self, path, seed):
        super().__init__(path)
        self.random, self.tally = Random(seed), Counter()
        self.luck = Luck(self.random, self.tally)
        self.witness = promises.Witness(self)
        self.screen = Phone(self.luck)
        self.alpaca = Line(self.venue, self.luck, self.witness.accepted)

    def open_database(self):
        return mortal_database(self.path, self.luck)

    async def play(self):
        """Raises `Broken`."""
        await self.start()
        try:
            with _errors_logged() as errors, patch("brokers.alpaca.broker.SETTLING_SECONDS", (0,)):
                await self._prepare()
                self.luck.severity = self.random.choice([0.3, 1, 1, 1.6])
                for _ in range(TURNS):
                    await self._turn()
                await self._calm()
                await self.witness.check_the_books()
                await self._fall()
                await self.witness.check_the_fall()
            promises.require(not errors, "no unexpected error", errors)
            self.tally["orders"] = len(self.witness.sent)
        finally:
            await self.stop()

    async def _prepare(self):
        switches = [name for name in ("ladder", "auto_stop", "sweep") if self.random.random() < 0.2]
        self.witness.standing_rules = {f"rule:{name}" for name in switches}
        wishes = [f"sector {promises.SECTOR_CAP:%}", "shorting on", *(f"{name} on" for name in switches)]
        await self.rule(", ".join(wishes).replace("_", ""))
        self.venue.lookup_lag = timedelta(seconds=self.random.choice([0, 2, 5]))
        self.venue.position_lag = timedelta(seconds=self.random.choice([0, 0, 3]))
        self.venue.cancel_delay = timedelta(seconds=self.random.choice([0, 0, 3, 40]))
        self.venue.replace_delay = timedelta(seconds=self.random.choice([0, 3]))

    async def _turn(self):
        random = self.random
        self.venue.fill_cap = random.choice([None, None, None, 3])
        turns = {self._enter: 6, self._rush: 2, self._manage: 6, self._move_a_price: 4, self._meddle: 2}
        turns |= {self._tap_an_old_card: 1, self._halt: 0.5, self._go_away: 0.7}
        await random.choices(list(turns), list(turns.values()))[0]()
        for _ in range(random.choice([0, 1, 1, 2])):
            await self.wait(random.choice([1, 2, 6, 11, 11, 61]))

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

    async def _tap_an_old_card(self):
        cards = [each for each in self.screen.cards if each.kind == "proposal"]
        await self._tap(self.random.choice(cards) if cards else None)

    async def _halt(self):
        await self._surviving(self.send(text="/halt"))
        await self.wait(self.random.choice([1, 11]))
        await self._surviving(self.send(text="/resume"))

    async def _go_away(self):
        """The desk is down while the market moves, perhaps overnight."""
        self._reprice(self._a_holding(), self.random.choice([-6, 0, 9]))
        self._pass(self.random.choice([20 * 60, 7 * 3600, 24 * 3600]))
        self.luck.dead = True
        await self._surviving(asyncio.sleep(0))

    def _a_holding(self):
        symbols = (*STOCKS, COIN)
        return self.random.choice([each for each in symbols if self.venue.held(each)] or symbols)

    def _reprice(self, symbol, percent):
        self.witness.look()
        self.market.prices[symbol] = round(self.venue.price(symbol) * (1 + Decimal(str(percent)) / 100), 2)
        self.venue.step()

    async def _ask(self, words):
        before = len(self.screen.cards)
        await self._surviving(self.send(text=words))
        return next((each for each in reversed(self.screen.cards[before:]) if each.kind == "proposal"), None)

    async def _tap(self, card):
        if card is None or self.random.random() < 0.08:
            return
        self.witness.tapped(card.proposal)
        taps = self.random.choice([1, 1, 2, 3])
        self.tally["repeated taps"] += taps - 1
        await self._surviving(*(self.press("Approve", card) for _ in range(taps)))

    async def wait(self, seconds):
        self._pass(seconds)
        await self._surviving(self.tick())

    def _pass(self, seconds):
        line, end = self.alpaca, self.clock.now() + timedelta(seconds=seconds)
        for request in sorted((each for each in line.in_transit if each[0] <= end), key=lambda each: each[0]):
            line.in_transit.remove(request)
            self.clock.move_to(request[0])
            line.arrive(*request[1:])
        self.clock.move_to(end)
        self.venue.step()
        self.witness.look()

    async def tick(self):
        return await self._shown(self.desk.jobs.catch_up())

    async def _surviving(self, *work):
        outcomes = await asyncio.gather(*work, return_exceptions=True)
        for error in outcomes:
            if isinstance(error, Exception):
                raise error
        while self.luck.dead:
            await self.stop()
            self.luck.dead = False
            self._pass(self.random.choice([0, 1, 3, 12, 30] * 6 + [1000]))
            with suppress(Crash):
                await self.start()

    async def _calm(self):
        self.luck.severity, self.venue.fill_cap = 0, None
        now = self.clock.now()
        if calendar.session_at(US_CALENDAR, now).closes - now < timedelta(hours=2):
            self._pass((calendar.next_session(US_CALENDAR, now).opens - now).total_seconds())
        await self._let_it_settle()

    async def _let_it_settle(self):
        for seconds in (11, 45, 11, 61, 61, 16 * 60, 61, 61, 11, 11):
            await self.wait(seconds)

    async def _fall(self):
        """Every price goes through every stop."""
        for symbol in (*STOCKS, COIN):
            self._reprice(symbol, 70 if self.venue.held(symbol) < 0 else -50)
        await self._let_it_settle()

    def story(self):
        """What the person saw and the broker took, for whoever has to mend a failure."""
        return "\n".join(
            [
                *(" | ".join(filter(None, text(each).splitlines())) for each in self.screen.cards),
                *(
                    f"{o.created_at:%d %T} {o.client_order_id[:8]} {o.side} {o.filled_qty}/{o.qty} {o.symbol} {o.type} "
                    f"{o.stop_price or o.limit_price} {o.order_class} {o.status} {o.updated_at:%d %T}"
                    for o in self.venue.orders
                ),
            ]
        )


@contextmanager
def _errors_logged():
    errors, handler = [], logging.Handler(logging.ERROR)
    handler.emit = lambda record: errors.append(handler.format(record))
    logging.root.addHandler(handler)
    try:
        yield errors
    finally:
        logging.root.removeHandler(handler)
