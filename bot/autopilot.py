"""Runs the autopilot, on a schedule or on request: claim the run, let the agent decide, and commit what came of it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from agent.autopilot import decide, survey
from agent.budget import Budget, Feature
from agent.evidence import FigureCheck
from agent.tools.autopilot import RunContext
from agent.tools.context import Services
from agent.turns import Agent
from bot.books import Books
from bot.configuration import Configuration
from bot.settings import ALPACA_PAPER, Settings
from core.autopilot import AutopilotRun, Conclusion, Outcome
from core.clock import short_time
from core.errors import DeskError, Unavailable
from core.language import tr, tr_later
from core.people import Book
from core.secrets import Redactor
from storage import autopilot as runs
from storage import mandates, people, threads
from storage.db import Sql, Transaction
from trading.autopilot import HALTED, INTERRUPTED, conclude
from trading.mandates import Mandates
from trading.timetable import Routine, Run

log = logging.getLogger(__name__)

_SURVEY_SECONDS = 60
# For the survey before the turn, and the executor after it.
_BESIDE_THE_TURN_SECONDS = 180
_WIND_DOWN_SECONDS = 3
_STOPPED = Conclusion(Outcome.STOPPED, tr_later("You stopped this run."))
_NOTHING = Conclusion(Outcome.NOTHING_TO_REVIEW, tr_later("You hold nothing and watch nothing, so no model was asked."))


class _Ended(DeskError):
    """A halt or `/autopilot off` has ended the run, perhaps from another process."""


@dataclass
class _Flight:
    run: AutopilotRun
    thread_id: int | None = None
    task: asyncio.Task[None] | None = None
    thinking: asyncio.Task[Conclusion] | None = None
    # Set by whoever cancels the thinking.
    ending: Conclusion | None = None


def is_surely_paper(settings: Settings, book: Book) -> bool:
    """Any address but Alpaca's own paper one could be a proxy for real money, whatever the settings call it."""
    at_alpacas_paper = urlsplit(settings.alpaca_base_url).hostname == urlsplit(ALPACA_PAPER).hostname
    return book.broker == "paper" or (book.broker == "alpaca" and at_alpacas_paper)


class Autopilot:
    def __init__(
        self,
        services: Services,
        settings: Settings,
        configuration: Configuration,
        budget: Budget,
        books: Books,
        redact: Redactor,
    ) -> None:
        self._services, self._db, self._clock = services, services.db, services.clock
        self._configuration, self._budget, self._books, self._redact = configuration, budget, books, redact
        self.mandates = Mandates(services.db, services.clock, lambda book: is_surely_paper(settings, book))
        patience = settings.agent_turn_seconds + _BESIDE_THE_TURN_SECONDS
        self.routine = Routine(tr_later("autopilot run"), "/autopilot now", self._on_schedule, True, patience)
        self._flights: dict[int, _Flight] = {}

    @property
    def awaited(self) -> list[asyncio.Task[None]]:
        """The runs that someone has asked for, and is waiting on."""
        return [each.task for each in self._flights.values() if each.task and each.run.asked_in]

    async def run_now(
        self,
        book: Book,
        cause: str,
        asked_in: int,
        announce: Callable[[], Awaitable[object]],
        deliver: Callable[[], Awaitable[None]],
    ) -> bool:
        """Returns once it has been announced and begun; False if the book has a run under way."""
        if (flight := await self._claim(book, cause, asked_in)) is None:
            return False
        try:
            await announce()
        finally:
            self._start(flight, book, deliver=deliver)
        return True

    def stop(self, thread_ids: Collection[int]) -> list[asyncio.Task[None]]:
        """Those that run in these threads, or were asked for in them. Each then records that it was stopped."""
        return self._cancel(lambda each: each.thread_id in thread_ids or each.run.asked_in in thread_ids, _STOPPED)

    def stop_awaited(self) -> None:
        self._cancel(lambda each: each.run.asked_in is not None, _STOPPED)

    def stop_for(self, person_id: int) -> None:
        self._cancel(lambda each: each.run.person_id == person_id, _STOPPED)

    async def tend(self) -> None:
        """Owns up to runs that a crash cut short, and keeps mandates to their terms."""
        if await self._abandoned(self._db.reader):
            async with self._db.transaction() as tx:
                await self._end_abandoned(tx)
        await self.mandates.tend()

    async def close(self) -> None:
        self._cancel(lambda _: True, INTERRUPTED)
        if tasks := [each.task for each in self._flights.values() if each.task]:
            for late in (await asyncio.wait(tasks, timeout=_WIND_DOWN_SECONDS))[1]:
                late.cancel()
            await asyncio.wait(tasks)

    async def _on_schedule(self, due: Run) -> None:
        """Its notices are committed with the run, so the timetable has none to add."""
        if due.holiday or (flight := await self._claim(due.book, f"due:{due.due.isoformat()}", None)) is None:
            return
        late = (tr("Late: this was due on {time}. It used current prices.", time=short_time(due.due)),) * due.late
        # Shielded, since an order may be on its way when the timetable gives up or shuts down.
        await asyncio.shield(self._start(flight, due.book, late, may_retry=not due.late))

    async def _claim(self, book: Book, cause: str, asked_in: int | None) -> _Flight | None:
        run = None
        try:
            async with self._db.transaction() as tx:
                await self._end_abandoned(tx)
                if run := await runs.claim(tx, book, cause, asked_in, self._clock.now()):
                    # Before the commit, so that it is never seen without its flight and taken for abandoned.
                    self._flights[run.id] = _Flight(run)
        except BaseException:
            self._flights.pop(run.id if run else 0, None)
            raise
        return self._flights[run.id] if run else None

    async def _abandoned(self, sql: Sql) -> list[AutopilotRun]:
        return [each for each in await runs.under_way(sql) if each.id not in self._flights]

    async def _end_abandoned(self, tx: Transaction) -> None:
        for run in await self._abandoned(tx):
            await conclude(tx, run, INTERRUPTED, self.mandates, self._clock.now())

    def _start(
        self,
        flight: _Flight,
        book: Book,
        caveats: tuple[str, ...] = (),
        may_retry: bool = False,
        deliver: Callable[[], Awaitable[None]] | None = None,
    ) -> asyncio.Task[None]:
        async def fly() -> None:
            if deliver is None:
                # The timetable deals with what it raises.
                return await self._fly(flight, book, caveats, may_retry)
            try:
                await self._fly(flight, book, caveats, may_retry)
                await deliver()
            except Exception:
                log.exception("Autopilot run %s could not be finished", flight.run.id)

        flight.thinking = asyncio.create_task(self._think(flight, book))
        if flight.ending:
            flight.thinking.cancel()
        flight.task = asyncio.create_task(fly())
        flight.task.add_done_callback(lambda _: self._flights.pop(flight.run.id))
        return flight.task

    def _cancel(self, chosen: Callable[[_Flight], bool], ending: Conclusion) -> list[asyncio.Task[None]]:
        flights = [each for each in self._flights.values() if chosen(each)]
        stopped = [each for each in flights if each.thinking is None or each.thinking.cancel()]
        for each in stopped:
            each.ending = each.ending or ending
        return [each.task for each in stopped if each.task]

    async def _fly(self, flight: _Flight, book: Book, caveats: tuple[str, ...], may_retry: bool) -> None:
        """With `may_retry`, raises `Unavailable` and leaves no trace where the data was not there to start from."""
        assert flight.thinking is not None
        try:
            conclusion = await flight.thinking
        except asyncio.CancelledError:
            if flight.ending is None:
                raise
            conclusion = flight.ending
        except DeskError as error:
            if may_retry and isinstance(error, Unavailable):
                async with self._db.transaction() as tx:
                    await runs.release(tx, flight.run)
                raise
            conclusion = Conclusion(Outcome.FAILED, str(error))
        except Exception:
            log.exception("Autopilot run %s failed", flight.run.id)
            conclusion = Conclusion(Outcome.FAILED, tr("Something went wrong on my side, and it is in the log."))
        words, caveats = self._redact(conclusion.words), (*caveats, *conclusion.caveats)
        async with self._db.transaction() as tx:
            conclusion = replace(conclusion, words=words, caveats=caveats)
            approved = await conclude(tx, flight.run, conclusion, self.mandates, self._clock.now())
        if approved and (executor := self._books.executors.get(book.id)):
            await executor.run()

    async def _think(self, flight: _Flight, book: Book) -> Conclusion:
        if (await people.get(self._db.reader, book.person_id)).halted:
            return HALTED
        if (agent := self._configuration.agent_for(book.person_id)) is None:
            return Conclusion(Outcome.NO_MODEL, self._configuration.why_no_agent_for(book.person_id))
        try:
            async with asyncio.timeout(_SURVEY_SECONDS):
                found = await survey(self._services, book)
        except TimeoutError:
            raise Unavailable(tr("Your book and its prices took too long to come.")) from None
        if found is None:
            return _NOTHING
        mandate = await mandates.in_force(self._db.reader, book.id, self._clock.now())
        facts = found.facts | ({"larger_needs_the_persons_approval": mandate.terms.size_text} if mandate else {})
        context = await self._context(flight, book, agent)
        conclusion = await decide(agent, context, facts, lambda: _require_under_way(self._db.reader, flight.run))
        return replace(conclusion, caveats=(*conclusion.caveats, *found.caveats), equity=found.equity)

    async def _context(self, flight: _Flight, book: Book, agent: Agent) -> RunContext:
        now = self._clock.now()
        async with self._db.transaction() as tx:
            await _require_under_way(tx, flight.run)
            thread = await threads.start_apart(tx, book.person_id, tr("Autopilot, {time}", time=short_time(now)), now)
        flight.thread_id = thread.id
        return RunContext(
            self._services,
            book,
            thread,
            "/autopilot",
            flight.run.cause,
            agent.model.profile.title,
            self._budget.tab(book.person_id, Feature.AUTOPILOT),
            figures=FigureCheck([], now),
        )


async def _require_under_way(sql: Sql, run: AutopilotRun) -> None:
    if run.id not in [each.id for each in await runs.under_way(sql, run.book_id)]:
        raise _Ended
