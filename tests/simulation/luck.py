"""All that can go wrong between the desk and the world, drawn from one seed."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing
from datetime import timedelta
from functools import partial
from urllib.parse import unquote

from brokers.perps.client import Declined
from core.errors import Refused, Unavailable
from storage.db import Connection, Database, open_database
from tests.standins.bybit.venue import Malformed, No
from tests.world import Screen

# With the venue's own lag, this stays inside the broker's `lookup_lag`, on which the desk relies.
LATEST_ARRIVAL_SECONDS = 4


class Crash(BaseException):
    """The process dies here."""


class Luck:
    def __init__(self, random, tally):
        self.random, self.tally = random, tally
        self.severity = 0
        self.dead = False

    def strikes(self, chance, what):
        """Nothing more is written or sent by a process that has died, not even from a `finally`."""
        if self.dead:
            raise Crash
        struck = self.random.random() < chance * self.severity
        self.tally[what] += struck
        return struck

    def may_crash(self, chance):
        if self.strikes(chance, "crashes"):
            self.dead = True
            raise Crash


class Line:
    """Between the desk and a broker."""

    def __init__(self, clock, luck):
        self.clock, self.luck = clock, luck
        # Requests still on their way, each with the time at which it arrives.
        self.in_transit = []

    async def carry(self, only_reads, arrive):
        await asyncio.sleep(0)
        luck, chance = self.luck, 0.01 if only_reads else 0.2
        self.set_out(chance)
        if not only_reads and luck.strikes(chance, "late arrivals"):
            delay = timedelta(seconds=luck.random.randint(1, LATEST_ARRIVAL_SECONDS))
            self.in_transit.append((self.clock.now() + delay, arrive))
            luck.may_crash(chance)
            raise Unavailable("The request timed out.")
        return self.come_back(chance, arrive())

    def set_out(self, chance):
        self.luck.may_crash(chance / 3)
        if self.luck.strikes(chance / 2, "lost requests"):
            raise Unavailable("The request was lost.")

    def come_back(self, chance, answer):
        self.luck.may_crash(chance / 2)
        if self.luck.strikes(chance, "lost replies"):
            raise Unavailable("The reply was lost.")
        return answer


class AlpacaLine(Line):
    """Stands where `AlpacaClient` does."""

    def __init__(self, venue, luck, on_accepted):
        super().__init__(venue.clock, luck)
        self.venue, self.on_accepted = venue, on_accepted

    async def trade(self, method, path, data=None):
        status, answer = await self.carry(method == "GET", partial(self._arrive, method, path, data))
        if 400 <= status != 404:
            raise Refused(answer["message"])
        return None if status == 404 else answer

    def _arrive(self, method, path, data):
        status, answer = self.venue.call(method, path, data)
        if (method, status) == ("POST", 200):
            self.on_accepted(data)
        return status, answer

    async def listen(self, wake):
        raise AssertionError("polling alone must be enough")


class BybitLine(Line):
    """Stands where `BybitClient` does."""

    def __init__(self, venue, luck):
        super().__init__(venue.clock, luck)
        self.venue, self.malformed = venue, []

    async def call(self, method, path, data):
        given = dict(data) if method == "POST" else {name: str(value) for name, value in data.items()}
        answer = await self.carry(method == "GET", partial(self._arrive, method, path, given))
        if isinstance(answer, No):
            raise Declined(answer.code, answer.message)
        return answer

    def _arrive(self, method, path, given):
        if "cursor" in given:
            given = given | {"cursor": unquote(given["cursor"])}
        try:
            return self.venue.call(method, path, given)
        except No as refusal:
            self.malformed += [f"{path} {given}: {refusal.message}"] * isinstance(refusal, Malformed)
            return refusal

    def close(self):
        """There is no connection to end."""


class PaperLine(Line):
    """Stands before the paper broker. That is in the same process, so nothing reaches it late."""

    def before(self, broker):
        self.broker, self.capabilities = broker, broker.capabilities
        return self

    def __getattr__(self, name):
        async def call(*arguments):
            chance = 0.2 if name in ("submit", "cancel", "move") else 0.01
            self.set_out(chance)
            return self.come_back(chance, await getattr(self.broker, name)(*arguments))

        return call


class Phone(Screen):
    def __init__(self, luck):
        super().__init__()
        self.luck = luck

    async def send(self, chat, number, card, replacing):
        self.luck.may_crash(0.02)
        if self.luck.strikes(0.05, "lost messages"):
            raise Unavailable("The chat app is down.")
        sent = await super().send(chat, number, card, replacing)
        self.luck.may_crash(0.02)
        return sent


class NoThread:
    """In place of SQLite's, so that a seed always gives the same run. The process can die around any commit."""

    def __init__(self, connection, luck):
        connection.row_factory = sqlite3.Row
        self.connection, self.luck = connection, luck

    async def execute_fetchall(self, statement, values):
        return self.connection.execute(statement, values).fetchall()

    async def commit(self):
        self.luck.may_crash(0.008)
        self.connection.commit()
        self.luck.may_crash(0.008)


@asynccontextmanager
async def mortal_database(path, luck):
    if not path.exists():
        async with open_database(path):
            pass
    with (
        closing(sqlite3.connect(path, isolation_level=None)) as writer,
        closing(sqlite3.connect(path, isolation_level=None)) as reader,
    ):
        # It is the process that dies here and never the disk, so there is no need to wait for one.
        writer.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF")
        yield Database(Connection(writer, NoThread(writer, luck)), reader, NoThread(reader, luck))
