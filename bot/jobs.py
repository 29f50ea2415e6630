"""The desk's routine work. Every job is safe to run twice, so a timer or a replay only has to wake it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from bot.books import Books
from bot.disk_watch import DiskWatch
from bot.health import Health
from bot.rounds import Rounds
from core.clock import Clock, ManualClock
from core.errors import DiskFull, Unavailable
from core.language import in_english, tr_later
from market import calendar
from storage import cards, documents, events, notices, replay_clock
from storage.db import Database
from trading.downtime import Downtime
from trading.house_rules import apply_due
from trading.pace import paced
from trading.proposals import Proposals
from trading.snapshots import Snapshots

log = logging.getLogger(__name__)

# Runs until cancelled, calling its argument on each event.
Stream = Callable[[Callable[[], None]], Coroutine[object, None, None]]

_STREAM_PAUSE_SECONDS = 2
# Telegram redelivers for a day.
_EVENTS_KEPT = timedelta(days=7)
_CARDS_KEPT = timedelta(days=30)
_SENT_NOTICES_KEPT = 1000


@dataclass(frozen=True)
class Job:
    name: str
    every_seconds: float
    work: Callable[[], Awaitable[None]]
    # For a job that keeps times of its own: the next one after now, at which a replay stops.
    next_due: Callable[[], Awaitable[datetime | None]] | None = None
    # For one that follows prices: when they next move, at which a replay runs it alone.
    next_look: Callable[[], Awaitable[datetime | None]] | None = None
    # It can take long, or wait on a service, so the desk answers people without waiting for its first run.
    is_slow: bool = False


class Jobs:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        books: Books,
        snapshots: Snapshots,
        drafts: Proposals,
        health: Health,
        disk: DiskWatch,
        streams: Sequence[Stream],
        others: Sequence[Job] = (),
    ) -> None:
        self._db, self._clock, self._books = db, clock, books
        self._health, self._streams, self._downtime = health, streams, Downtime(db, clock)
        self._disk, self._rounds = disk, Rounds(db, clock, books, snapshots)
        self.all = (
            Job("paper matching", 60, self._rounds.match),
            Job("reconciliation", 10, self._rounds.reconcile),
            Job("card expiry", 15, drafts.expire_overdue),
            Job("waiting rules", 60, partial(apply_due, db, clock)),
            Job("reminders", 30, self._remind),
            Job("daily loss", 300, self._rounds.watch_losses),
            Job("housekeeping", 86_400, self._tidy, is_slow=True),
            *others,
            Job("disk space", 10, disk.run),
        )
        self._advancing, self._catching_up = asyncio.Lock(), asyncio.Lock()

    async def run_each(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            await self._run(job)

    async def catch_up(self) -> None:
        """Every job but the slow ones, and then one report of what they found if the desk has been down."""
        async with self._catching_up:
            await self._is_catch_up_owed()
            # Answers wait for it.
            with paced(0):
                await self.run_each(each for each in self.all if not each.is_slow)
            with suppress(DiskFull):
                await self._downtime.report()

    @asynccontextmanager
    async def scheduled(self) -> AsyncIterator[None]:
        from apscheduler.schedulers.asyncio import AsyncIOScheduler

        scheduler = AsyncIOScheduler(timezone=UTC)
        for job in self.all:
            # By default a job that is a second late is skipped.
            first = datetime.now(UTC) + timedelta(seconds=0 if job.is_slow else job.every_seconds)
            timing = {"seconds": job.every_seconds, "next_run_time": first, "misfire_grace_time": None}
            scheduler.add_job(self._on_timer, "interval", [job], name=job.name, **timing)
        scheduler.start()
        following = [asyncio.create_task(self._follow(stream)) for stream in self._streams]
        try:
            yield
        finally:
            # Shutting down cancels a running job, so order work is finished first.
            scheduler.pause()
            await self._books.drain()
            scheduler.shutdown(wait=False)
            for task in following:
                task.cancel()
            await asyncio.gather(*following, return_exceptions=True)
            await asyncio.sleep(0)

    async def advance(
        self,
        clock: ManualClock,
        by: timedelta,
        was_down: bool = False,
        at_each_stop: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Stops at every open and close, and whenever a job is due. Fills in between are found in the bars.

        With `was_down`, as when a replay is resumed later, jobs that keep times of their own run once, at the end.
        """
        async with self._advancing:
            target = clock.now() + by
            bells = await asyncio.to_thread(lambda: list(calendar.bells(clock.now(), target)))
            for stop in dict.fromkeys([*bells, target]):
                awake = [job for job in self.all if not (was_down and job.next_due and stop < target)]
                moment = None
                while moment != stop:
                    sooner = await self._next_stop(was_down)
                    moment, jobs = sooner if sooner and sooner[0] < stop else (stop, awake)
                    await self._run_at(clock, moment, jobs)
                    if at_each_stop:
                        await at_each_stop()

    async def _next_stop(self, was_down: bool) -> tuple[datetime, Sequence[Job]] | None:
        stops: list[tuple[datetime | None, Sequence[Job]]] = []
        if not was_down:
            stops += [(await job.next_due(), self.all) for job in self.all if job.next_due]
        stops += [(await job.next_look(), [job]) for job in self.all if job.next_look]
        coming = [(moment, jobs) for moment, jobs in stops if moment and moment > self._clock.now()]
        return min(coming, key=lambda each: each[0], default=None)

    async def _run_at(self, clock: ManualClock, moment: datetime, jobs: Sequence[Job]) -> None:
        async with self._db.transaction() as tx:
            await replay_clock.put(tx, moment)
        clock.move_to(moment)
        await self.run_each(jobs)

    async def wake(self, job: Job) -> None:
        # A machine that has slept is down as surely as one that was switched off.
        if self._catching_up.locked():
            return
        await (self.catch_up() if await self._is_catch_up_owed() else self._run(job))

    async def _on_timer(self, job: Job) -> None:
        # The scheduler would log a shutdown as the job's failure.
        with paced(job.every_seconds), suppress(asyncio.CancelledError):
            await self.wake(job)

    async def _is_catch_up_owed(self) -> bool:
        try:
            return await self._downtime.note_running()
        except DiskFull:
            # The jobs go on, since one of them tells of it. If it lasts, it ends as downtime does.
            return False

    async def _follow(self, stream: Stream) -> None:
        """A broker's stream only brings the next reconciliation forward: it can miss events, so it is no record."""
        news = asyncio.Event()
        listening = asyncio.create_task(stream(news.set))
        try:
            while await news.wait():
                news.clear()
                await self.wake(Job("reconciliation", 0, self._rounds.reconcile_real_books))
                # One order gives several events, and each look spends the broker's rate limit.
                await asyncio.sleep(_STREAM_PAUSE_SECONDS)
        finally:
            listening.cancel()
            await asyncio.wait([listening])

    async def _run(self, job: Job) -> None:
        try:
            await self._disk.halt_those_owed()
            await job.work()
            self._health.note_job(job.name)
        except DiskFull:
            self._health.note_job(job.name, tr_later("the disk is full"))
        except Unavailable as error:
            log.warning("The %s job waits: %s", job.name, error)
            self._health.note_job(job.name, str(in_english(error)))
        except Exception:
            log.exception("The %s job failed", job.name)
            self._health.note_job(job.name, tr_later("failed; see the log"))

    async def _remind(self) -> None:
        async with self._db.transaction() as tx:
            await notices.release_reminders(tx, self._clock.now())

    async def _tidy(self) -> None:
        async with self._db.transaction() as tx:
            await events.forget_before(tx, datetime.now(UTC) - _EVENTS_KEPT)
            await documents.prune_headlines(tx, self._clock.now())
            await cards.forget_before(tx, self._clock.now() - _CARDS_KEPT)
        # One at a time: a statement over everyone's would hold the event loop for seconds on a large desk.
        for person_id in await notices.people_with_more_than(self._db.slow_reader, _SENT_NOTICES_KEPT):
            async with self._db.transaction() as tx:
                await notices.forget_sent(tx, person_id, keep=_SENT_NOTICES_KEPT)
