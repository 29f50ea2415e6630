"""Keeps people's schedules, and runs each one that falls due exactly once, whatever its kind."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

from core.clock import Clock, ManualClock, short_time, times_shown_in
from core.errors import DeskError, DiskFull, Unavailable
from core.instruments import US_CALENDAR
from core.language import speaking, tr
from core.market import Session
from core.people import Book, Person
from core.schedules import Schedule, is_holiday
from market import calendar
from storage import notices, people, schedules
from storage.db import Database
from storage.schedules import Scheduled

log = logging.getLogger(__name__)

# Until then a service that is down is tried again; from then on a run says that it is late.
LATE_AFTER = timedelta(minutes=10)


@dataclass(frozen=True)
class Run:
    book: Book
    # The latest of the times that it stands for, which are several after downtime.
    due: datetime
    late: bool
    # Every one of those times fell on a market holiday.
    holiday: bool


@dataclass(frozen=True)
class Told:
    """The notice that a run ends with."""

    kind: str
    facts: Mapping[str, object]


@dataclass(frozen=True)
class Routine:
    """One kind of schedule. `work` may be cut short and run again, so it must be safe to repeat."""

    # In English, and marked for the catalogue.
    name: str
    # Does the same at once; offered when a run fails.
    command: str
    work: Callable[[Run], Awaitable[Told | None]]
    # For the next run that is read back. `work` is still called on a holiday, and decides what is left to do.
    skips_holidays: bool = False
    patience_seconds: float = 120


def session_on(day: date) -> Session | None:
    return next(iter(calendar.sessions_between(US_CALENDAR, day, day)), None)


class Timetable:
    def __init__(
        self, db: Database, clock: Clock, zone_of: Callable[[Person], ZoneInfo], routines: Mapping[str, Routine]
    ) -> None:
        self._db, self._clock, self._zone_of, self.routines = db, clock, zone_of, dict(routines)
        self._running: dict[int, asyncio.Task[None]] = {}

    async def put(
        self, person_id: int, kind: str, schedule: Schedule | None, book_id: int | None = None
    ) -> Schedule | None:
        """None switches it off. Returns the schedule that it had."""
        async with self._db.transaction() as tx:
            before = await schedules.get(tx, person_id, kind, book_id)
            if schedule is None:
                await schedules.remove(tx, person_id, kind, book_id)
            else:
                zone = self._zone_of(await people.get(tx, person_id))
                next_at = schedule.next_run(self._clock.now(), zone, session_on)
                await schedules.put(tx, person_id, kind, book_id, schedule, zone.key, next_at)
        return before.schedule if before else None

    async def upcoming(self, person_id: int, kind: str, book_id: int | None = None) -> tuple[Schedule, datetime] | None:
        """The schedule, and the next run that the person can count on."""
        if (found := await schedules.get(self._db.reader, person_id, kind, book_id)) is None:
            return None
        zone, on_holidays = ZoneInfo(found.zone), not self.routines[kind].skips_holidays
        return found.schedule, found.schedule.next_run(self._clock.now(), zone, session_on, on_holidays)

    async def next_due(self) -> datetime | None:
        return await schedules.first_after(self._db.reader, self._clock.now())

    async def follow_zones(self) -> None:
        """Moves the next run of anyone whose time zone has changed. One that is already owed stays owed."""
        now = self._clock.now()
        for each in await schedules.everyones(self._db.reader):
            person = await people.find(self._db.reader, each.person_id)
            if person and each.next_at > now and (zone := self._zone_of(person)).key != each.zone:
                async with self._db.transaction() as tx:
                    await schedules.move(tx, each, zone.key, each.schedule.next_run(now, zone, session_on))

    async def run_due(self) -> None:
        """Each run is a task of its own, so that slow data holds up no other person and no other job."""
        await self.follow_zones()
        self._running = {key: task for key, task in self._running.items() if not task.done()}
        started = []
        for each in await schedules.due(self._db.reader, self._clock.now()):
            if each.id not in self._running and each.kind in self.routines:
                self._running[each.id] = asyncio.create_task(self._guarded(each))
                started.append(self._running[each.id])
        if started and isinstance(self._clock, ManualClock):
            # A replay's clock must not move on under them.
            await asyncio.wait(started)

    async def close(self) -> None:
        """A run that is cut short is still due at the next start."""
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _guarded(self, scheduled: Scheduled) -> None:
        try:
            if person := await people.find(self._db.reader, scheduled.person_id):
                with times_shown_in(zone := self._zone_of(person)), speaking(person.language):
                    await self._run(scheduled, zone)
        except DiskFull:
            # It is still due.
            return
        except Exception:
            log.exception("Schedule %s could not be run; it is still due", scheduled.id)

    async def _run(self, scheduled: Scheduled, zone: ZoneInfo) -> None:
        now, schedule, routine = self._clock.now(), scheduled.schedule, self.routines[scheduled.kind]
        since = schedule.runs_after(scheduled.next_at, zone, session_on)
        owed = [scheduled.next_at, *takewhile(lambda each: each <= now, since)]
        ordinary = [each for each in owed if not is_holiday(each, session_on)]
        due = (ordinary if routine.skips_holidays and ordinary else owed)[-1]
        books = await people.books_of(self._db.reader, scheduled.person_id)
        book = next(each for each in books if scheduled.book_id in (None, each.id))
        run = Run(book, due, late=now - due >= LATE_AFTER, holiday=not ordinary)
        try:
            async with asyncio.timeout(routine.patience_seconds):
                told = await routine.work(run)
        except DiskFull:
            raise
        except (DeskError, TimeoutError) as error:
            if isinstance(error, Unavailable | TimeoutError) and not run.late:
                return
            told = _failure(routine, run, str(error) or tr("Its data took too long to come."))
        except Exception:
            log.exception("A %s failed", routine.name)
            told = _failure(routine, run, tr("Something went wrong on my side, and it is in the log."))
        async with self._db.transaction() as tx:
            if await schedules.move(tx, scheduled, zone.key, schedule.next_run(now, zone, session_on)) and told:
                key = f"{scheduled.kind}:{scheduled.id}:{due.isoformat()}"
                await notices.add(tx, book.person_id, None, key, told.kind, book_id=book.id, **told.facts)


def _failure(routine: Routine, run: Run, why: str) -> Told:
    title = tr("I could not make your {name} of {time}", name=tr(routine.name), time=short_time(run.due))
    text = tr("{why} The schedule carries on.", why=why)
    return Told("text", {"title": title, "text": text, "buttons": [(tr("Try now"), routine.command)]})
