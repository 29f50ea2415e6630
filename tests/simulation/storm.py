"""What every seeded run shares: a person trades through a storm, the storm passes, and the promises are checked."""

import asyncio
import logging
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import timedelta
from random import Random

from core.instruments import US_CALENDAR
from market import calendar
from tests.simulation import promises
from tests.simulation.luck import Crash, Luck, Phone, mortal_database
from tests.world import text

TURNS = 14


class Storm:
    """Mixed into a `World`. Each kind of run adds its `line`, its `witness`, its turns and its fall."""

    def __init__(self, path, seed, **settings):
        super().__init__(path, **settings)
        self.random, self.tally = Random(seed), Counter()
        self.luck = Luck(self.random, self.tally)
        self.screen = Phone(self.luck)

    def open_database(self):
        return mortal_database(self.path, self.luck)

    async def play(self):
        """Raises `Broken`."""
        with _errors_logged() as errors, self._patched():
            await self.start()
            try:
                await self._prepare()
                self.luck.severity = self.random.choice([0.3, 1, 1, 1.6])
                for _ in range(TURNS):
                    await self._turn()
                await self._calm()
                await self.witness.check_the_books()
                await self._fall()
                await self.witness.check_the_fall()
            finally:
                await self.stop()
        promises.require(not errors, "no unexpected error", errors)
        self.tally["orders"] = len(self.witness.sent)

    async def _turn(self):
        random = self.random
        self._thin_the_market(random.choice([False, False, False, True]))
        turns = self._turns() | {self._tap_an_old_card: 1, self._halt: 0.5, self._go_away: 0.7}
        await random.choices(list(turns), list(turns.values()))[0]()
        for _ in range(random.choice([0, 1, 1, 2])):
            await self.wait(random.choice([1, 2, 6, 11, 11, 61]))

    async def _go_away(self):
        """The desk is down while the market moves, perhaps overnight."""
        self._reprice(self._a_holding(), self.random.choice([-6, 0, 9]))
        await self._be_down(self.random.choice([20 * 60, 7 * 3600, 24 * 3600]))

    async def _be_down(self, seconds):
        self._pass(seconds)
        self.luck.dead = True
        await self._surviving(asyncio.sleep(0))

    async def _tap_an_old_card(self):
        cards = [each for each in self.screen.cards if each.kind == "proposal"]
        await self._tap(self.random.choice(cards) if cards else None)

    async def _halt(self):
        await self._surviving(self.send(text="/halt"))
        await self.wait(self.random.choice([1, 11]))
        await self._surviving(self.send(text="/resume"))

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
        waiting, end = self.line.in_transit, self.clock.now() + timedelta(seconds=seconds)
        for request in sorted((each for each in waiting if each[0] <= end), key=lambda each: each[0]):
            waiting.remove(request)
            self.clock.move_to(request[0])
            request[1]()
        self.clock.move_to(end)
        self._step()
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
        self.luck.severity = 0
        self._thin_the_market(False)
        now = self.clock.now()
        if calendar.session_at(US_CALENDAR, now).closes - now < timedelta(hours=2):
            self._pass((calendar.next_session(US_CALENDAR, now).opens - now).total_seconds())
        await self._let_it_settle()

    async def _let_it_settle(self):
        for seconds in (11, 45, 11, 61, 61, 16 * 60, 61, 61, 11, 11):
            await self.wait(seconds)

    def story(self):
        """What the person saw and the broker took, for whoever has to mend a failure."""
        cards = (" | ".join(filter(None, text(each).splitlines())) for each in self.screen.cards)
        return "\n".join([*cards, *self._orders_taken()])


@contextmanager
def _errors_logged():
    errors, handler = [], logging.Handler(logging.ERROR)
    handler.emit = lambda record: errors.append(handler.format(record))
    logging.root.addHandler(handler)
    try:
        yield errors
    finally:
        logging.root.removeHandler(handler)
