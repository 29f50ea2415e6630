"""One desk, five people and the weather, a step at a time."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, ExitStack, contextmanager
from datetime import datetime, timedelta
from functools import partial
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import simcord

from bot.app import assemble
from bot.platforms.discord.gateway import Discord
from bot.platforms.telegram.polling import Telegram
from bot.router import Router
from bot.settings import Settings
from core.clock import ManualClock
from core.errors import DiskFull
from market.cache import CachedMarket
from storage import outages, people, proposals
from storage.db import open_database
from tests.alpaca_world import SETTINGS
from tests.apps import in_background
from tests.full_disk import Disk
from tests.soak import checks
from tests.soak.memory import held_by
from tests.soak.people import OnDiscord, OnTelegram, Trader
from tests.soak.services import Feed, Line, Mind
from tests.soak.weather import Weather
from tests.standins.alpaca import Venue
from tests.standins.telegram import OWNER, TOKEN, BotApi
from tests.world import MONDAY, PATIENCE_SECONDS, until

_ACTS_IN_A_STEP = 0.5
# With nothing down. An order can lose its request several times running.
_STUCK_AFTER_STEPS = 4


class Soak:
    def __init__(self, folder, days, seed):
        self.path, self.days, self.tally = folder / "desk.db", days, Counter()
        self.whim, self.clock = Random(f"people {seed}"), ManualClock(MONDAY)
        self.weather = Weather(Random(f"weather {seed}"), MONDAY, days)
        self.feed = Feed(self.clock, Random(f"prices {seed}"))
        self.venue = Venue(self.clock, self.feed.prices)
        self.line = Line(self.venue, Random(f"line {seed}"), self.path, self.tally)
        self.bot_api, self.mind, self.discord = BotApi(), Mind(), None
        self.down, self.stuck, self.memory, self.rows = {}, [], [], []
        self._from_discord, self._undone = [], Counter()

    async def play(self):
        """Returns what each check found."""
        async with AsyncExitStack() as stack:
            stack.enter_context(self._on_its_own_time())
            stack.enter_context(self._noting_errors())
            await stack.enter_async_context(self.bot_api.serving())
            await stack.enter_async_context(self.mind.serving())
            await self._start()
            stack.push_async_callback(self.discord.shutdown)
            stack.push_async_callback(self._stop)
            await self._gather_people()
            for step, moment in enumerate(self.weather.moments):
                await self._step(step, moment)
                if step + 1 in (self.weather.halfway, self.weather.quiet_from, len(self.weather.moments)):
                    self.memory.append(held_by(self.desk, self._telegram, self.discord.bot))
                    self.rows.append(await checks.rows_by_table(self.db.reader))
            return await checks.of(self)

    async def orders_at_the_broker(self, trader, proposal_id):
        """From the broker's own record."""
        sql = self.db.reader
        proposal = await proposals.get(sql, trader.id, proposal_id)
        ids = [proposal.client_id(step) for step in range(len(await proposals.steps(sql, proposal_id)))]
        on_paper = [await sql.one("SELECT 1 FROM paper_orders WHERE client_id = ?", each) for each in ids]
        return sum(map(bool, on_paper)) + sum(each in self.venue.by_client_id for each in ids)

    async def _start(self):
        self._life = life = AsyncExitStack()
        self.db = await life.enter_async_context(open_database(self.path))
        self._disk, self._due = Disk(self.db), defaultdict(self.clock.now)
        life.callback(lambda: self.tally.update({"writes refused": self._disk.refusals}))
        settings = Settings(recall_model_folder="off", **SETTINGS, **self.mind.settings("together"))
        market = CachedMarket(self.feed, self.db, self.clock)
        parts = assemble(settings, self.db, self.clock, market, alpaca=self.line, wall=self.clock)
        self.desk = await life.enter_async_context(parts)
        self._router = Router(self.desk)
        self._telegram = Telegram(
            self._gate(self._handle), TOKEN, self.bot_api.url, OWNER, lambda _: None, backoff_seconds=0.01
        )
        await life.enter_async_context(in_background(self._telegram.serve()))
        client = Discord(self._gate(self._hand_over), "unused", None, lambda _: None).new_client()
        if self.discord:
            await self.discord.restart_bot(client)
        else:
            self.discord = simcord.Env(client, settle_timeout=PATIENCE_SECONDS)
            await self.discord.start()
        await self._wait_for_telegram()
        await self.desk.jobs.catch_up()
        self.desk.caught_up.set()

    async def _stop(self):
        await self._life.aclose()

    def _gate(self, handle):
        return SimpleNamespace(desk=self.desk, handle=handle)

    async def _handle(self, incoming):
        await self._router.handle(incoming)
        self.tally["messages and taps"] += 1

    async def _hand_over(self, incoming):
        """simcord owns the timers of its bot's tasks, and those of a real connection to the model stall it."""
        self._from_discord.append((incoming, handled := asyncio.Event()))
        await self.discord.external_wait(handled.wait(), reason="the router")

    async def handle_discords(self):
        incoming, handled = self._from_discord.pop()
        with self.discord.time_context():
            await self._handle(incoming)
        handled.set()
        await self.discord.settle()

    async def _gather_people(self):
        access, owner_id = self.desk.access, self.desk.owner_id
        self.owner = Trader(self, [OnTelegram(self, OWNER), OnDiscord(self, "olive")], owner_id)
        await access.bind_owner("discord", str(self.owner.apps[1].user_id), owner_id)
        self.traders = [self.owner]
        for app in (OnTelegram(self, 11), OnTelegram(self, 12), OnDiscord(self, "noor"), OnDiscord(self, "pia")):
            code = await access.issue("invite", owner_id)
            person, _ = await access.admit(app.name.lower(), str(app.user_id), "Member", code)
            self.traders.append(Trader(self, [app], person.id))
        for trader in self.traders:
            trader.book_id = (await people.books_of(self.db.reader, trader.id))[0].id
            await trader.settle_in()
        await self.traders[1].say("/autopilot weekdays 10:00")

    async def _step(self, step, moment):
        is_busy, before, calls = step < self.weather.quiet_from, self.down, self.mind.calls
        if restarting := step in self.weather.restarts:
            await self._stop()
        self.feed.move_to(moment)
        self.venue.step()
        if restarting:
            self.tally["restarts"] += 1
            await self._start()
        elif "disk" not in before:
            # For all the runs of the jobs that a step leaves out.
            async with self.db.transaction() as tx:
                await outages.beat(tx, moment)
        await self._turn_to(self.weather.at(step))
        able = [each for each in self.traders if each.app and is_busy]
        someone = self.whim.choice(able + [self.owner] * 2 * (self.owner in able)) if able else None
        if "disk" in self.down and "disk" not in before:
            fill = partial(self._disk.fill, self.whim.choice([None, None, None, *range(10)]))
            await (someone.buy(before_the_tap=fill) if someone else fill())
        elif someone and self.whim.random() < _ACTS_IN_A_STEP:
            await someone.act()
        if someone and any("model" in self.weather.at(step - back) for back in range(3)):
            await someone.chat()
        await self._run_jobs()
        for name, spell in self.down.items():
            is_met = self.db.is_full if name == "disk" else "disk" not in self.down
            is_met &= name != "model" or self.mind.calls > calls
            spell.streak = (0 if restarting else spell.streak) + 1 if is_met else 0
            spell.met = max(spell.met, spell.streak)
        undone = [] if self.down else await checks.left_undone(self)
        self._undone = Counter({each: self._undone[each] + 1 for each in undone})
        self.stuck += [f"{moment:%d %b}: {each}" for each, steps in self._undone.items() if steps == _STUCK_AFTER_STEPS]

    async def _turn_to(self, down):
        before, self.down = self.down, down
        if "disk" in before and "disk" not in down:
            await self._disk.make_room()
        self.mind.is_down, self.line.is_down = "model" in down, "broker" in down
        self.feed.down = {"all"} if "prices" in down else set()
        if ("Discord" in down) != ("Discord" in before):
            self.discord.backend.faults.clear()
            if "Discord" in down:
                self.discord.inject_error("*", "*", status=503, times=None)
            await (self.discord.bot.on_disconnect() if "Discord" in down else self.discord.bot.on_resumed())
        self.bot_api.down = "Telegram" in down
        await self._wait_for_telegram()

    async def _wait_for_telegram(self):
        def has_noticed():
            outcome = self.desk.health.report.services.get("Telegram")
            return outcome and bool(outcome.problem) == self.bot_api.down

        await until(has_noticed, "Telegram's adapter to notice")
        self.bot_api.calls.clear()

    async def _run_jobs(self):
        for job in self.desk.jobs.all:
            if self.clock.now() >= self._due[job.name]:
                self._due[job.name] = self.clock.now() + timedelta(seconds=job.every_seconds)
                await asyncio.wait_for(self.desk.jobs.wake(job), PATIENCE_SECONDS)
        # What one app fails to take goes to the other on the next round.
        for name in ("telegram", "discord", "telegram"):
            await self.desk.delivery.flush(name)

    @contextmanager
    def _on_its_own_time(self):
        """Where the desk reads the machine's clock and not the injected one."""
        clock = self.clock

        class Wall(datetime):
            @classmethod
            def now(cls, tz=None):
                return clock.now()

        steady = SimpleNamespace(monotonic=lambda: clock.now().timestamp(), time=time.time)
        with ExitStack() as stack:
            for module in ("delivery", "router"):
                stack.enter_context(patch(f"bot.{module}.time", steady))
            for module in ("jobs", "router"):
                stack.enter_context(patch(f"bot.{module}.datetime", Wall))
            stack.enter_context(patch("brokers.alpaca.broker.SETTLING_SECONDS", (0,)))
            yield

    @contextmanager
    def _noting_errors(self):
        def note(record):
            is_expected = record.name.startswith(("telegram.", "bot.disk_watch"))
            if not is_expected and not (record.exc_info and isinstance(record.exc_info[1], DiskFull)):
                self.stuck.append(handler.format(record))

        handler = logging.Handler(logging.ERROR)
        handler.emit = note
        logging.root.addHandler(handler)
        try:
            yield
        finally:
            logging.root.removeHandler(handler)
