"""The desk's routine work. Every job is safe to run twice, so a timer or a replay only has to wake it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bot.books import Books
from bot.health import Health
from core.clock import ManualClock
from core.errors import Unavailable
from market import calendar
from storage import events, replay_clock
from storage.db import Database
from trading.proposals import Proposals
from trading.snapshots import Snapshots

log = logging.getLogger(__name__)

# Telegram redelivers for a day.
_EVENTS_KEPT = timedelta(days=7)


@dataclass(frozen=True)
class Job:
    name: str
    every_seconds: float
    work: Callable[[], Awaitable[None]]


class Jobs:
    def __init__(self, db: Database, books: Books, snapshots: Snapshots, drafts: Proposals, health: Health) -> None:
        self._db, self._books, self._snapshots, self._health = db, books, snapshots, health
        self.all = (
            Job("paper matching", 60, self._match),
            Job("reconciliation", 10, self._reconcile),
            Job("card expiry", 15, drafts.expire_overdue),
            Job("daily loss", 300, self._watch_losses),
            Job("housekeeping", 86_400, self._tidy),
        )
        self._advancing = asyncio.Lock()

    async def run_all(self) -> None:
        for job in self.all:
            await self._run(job)

    @asynccontextmanager
    async def scheduled(self) -> AsyncIterator[None]:
        from apscheduler.schedulers.asyncio import AsyncIOScheduler

        scheduler = AsyncIOScheduler(timezone=UTC)
        for job in self.all:
            # By default a job that is a second late is skipped.
            scheduler.add_job(
                self._run, "interval", [job], seconds=job.every_seconds, name=job.name, misfire_grace_time=None
            )
        scheduler.start()
        try:
            yield
        finally:
            # Shutting down cancels a running job, so order work is finished first.
            scheduler.pause()
            await self._books.drain()
            scheduler.shutdown(wait=False)
            await asyncio.sleep(0)

    async def advance(self, clock: ManualClock, by: timedelta) -> None:
        """Stops at every open and close. Fills in between are found in the bars, with their own times."""
        async with self._advancing:
            target = clock.now() + by
            bells = await asyncio.to_thread(lambda: list(calendar.bells(clock.now(), target)))
            for moment in dict.fromkeys([*bells, target]):
                async with self._db.transaction() as tx:
                    await replay_clock.put(tx, moment)
                clock.move_to(moment)
                await self.run_all()

    async def _run(self, job: Job) -> None:
        try:
            await job.work()
            self._health.note_job(job.name)
        except Unavailable as error:
            log.warning("The %s job waits: %s", job.name, error)
            self._health.note_job(job.name, str(error))
        except Exception:
            log.exception("The %s job failed", job.name)
            self._health.note_job(job.name, "failed; see the log")

    async def _match(self) -> None:
        await self._for_each_book(lambda book_id: self._books.papers[book_id].match())

    async def _reconcile(self) -> None:
        await self._for_each_book(lambda book_id: self._books.executors[book_id].run())

    async def _watch_losses(self) -> None:
        # Taking a snapshot of the whole book is what latches the limit.
        await self._for_each_book(self._snapshots.take)

    async def _for_each_book(self, work: Callable[[int], Awaitable[object]]) -> None:
        """One book's trouble must not keep the others waiting; it is raised once they have had their turn."""
        failures = []
        for book_id in list(self._books.executors):
            try:
                if book_id in self._books.executors:
                    await work(book_id)
            except Exception as error:  # noqa: BLE001
                failures.append(error)
        if failures:
            raise failures[0]

    async def _tidy(self) -> None:
        async with self._db.transaction() as tx:
            await events.forget_before(tx, datetime.now(UTC) - _EVENTS_KEPT)
