"""Runs research in the background, behind one progress card that becomes its result."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace

from agent.budget import Budget, OverBudget
from agent.models.client import Model
from agent.research.engine import Run
from agent.research.rosters import ROSTERS
from agent.research.sheet import gather_sheet
from agent.tools.context import Services, Study
from agent.tools.registry import as_data
from bot.cards import Button, Card, Text, error_card
from bot.cards.research import for_the_agent, progress_card, result_card, trouble_of
from bot.configuration import Configuration
from bot.outbox import Outbox
from core.errors import BadInput, Unavailable
from core.limits import MAX_STUDIES_AT_ONCE, REPORT_OUTRUN_BY, REPORT_REUSED_FOR
from core.messages import Message, Role
from core.money import ZERO
from core.people import Book, Chat
from core.research import Report
from storage import people, reports, spending, stakes, threads
from storage.reports import Stored
from trading.snapshots import known

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Asked:
    study: Study
    book: Book
    chat: Chat
    thread_id: int
    # A message for the progress card to take the place of.
    placeholder: str | None = None
    past_the_budget: bool = False

    @property
    def command(self) -> str:
        return f"/{self.study.roster} ${self.study.instrument.symbol} fresh"


@dataclass(frozen=True)
class Running:
    # What its Stop button carries. It is random, so that a button from before a restart stops nothing.
    number: int
    asked: Asked
    stopping: asyncio.Event

    @property
    def thread_id(self) -> int:
        return self.asked.thread_id


class Studies:
    def __init__(self, services: Services, configuration: Configuration, budget: Budget, outbox: Outbox) -> None:
        self._services, self._configuration, self._budget, self._outbox = services, configuration, budget, outbox
        self.tasks: dict[asyncio.Task[None], Running] = {}

    @property
    def thread_ids(self) -> set[int]:
        return {each.thread_id for each in self.tasks.values()}

    async def start(self, asked: Asked) -> Card | None:
        """The answer, where there is one at once. Otherwise the progress card has been sent."""
        study, person_id = asked.study, asked.book.person_id
        try:
            model: Model | None = self._configuration.model_for("research")
        except BadInput as missing:
            if ROSTERS[study.roster].judges:
                facts = Button("Analyze by rules", f"/analyze ${study.instrument.symbol}")
                return error_card(f"A {study.roster} needs a model. {missing}", [[facts]])
            model = None
        if recent := await self._recent(asked):
            return await self.shown(recent, asked.thread_id)
        theirs = [each.asked.study for each in self.tasks.values() if each.asked.book.person_id == person_id]
        if replace(study, fresh=False) in [replace(each, fresh=False) for each in theirs]:
            return error_card(f"That run on {study.instrument.symbol} is already going; its card shows how far.")
        if len(theirs) >= MAX_STUDIES_AT_ONCE:
            return error_card(f"You can have {MAX_STUDIES_AT_ONCE} runs going at once. Wait for one, or /stop them.")
        running, shown = Running(secrets.randbelow(10**12), asked, asyncio.Event()), asyncio.Event()
        task = asyncio.create_task(self._see_through(running, model, shown))
        self.tasks[task] = running
        task.add_done_callback(self.tasks.pop)
        task.add_done_callback(lambda _: shown.set())
        await shown.wait()
        return None

    def stop(self, chosen: Callable[[Running], bool]) -> list[asyncio.Task[None]]:
        stopped = [task for task, running in self.tasks.items() if chosen(running)]
        for task in stopped:
            self.tasks[task].stopping.set()
        return stopped

    async def shown(self, stored: Stored, thread_id: int) -> Card:
        """Its card. The thread is told, so that the agent and "where did you get that?" can follow on."""
        db, now, report = self._services.db, self._services.clock.now(), stored.report
        person_id = (await people.book(db.reader, stored.book_id)).person_id
        async with db.transaction() as tx:
            if thread := await threads.get(tx, person_id, thread_id):
                note = Message(Role.DESK, as_data(for_the_agent(report)))
                message_id = await threads.open_turn(
                    tx, thread, note, f"/{report.roster} {report.sheet.instrument.symbol}", now
                )
                await reports.note_shown(tx, stored.id, thread_id, message_id)
        return result_card(stored, now)

    async def _recent(self, asked: Asked) -> Stored | None:
        """A whole result that was made for the same position and horizon, near the present price."""
        sql, book, symbol = self._services.db.reader, asked.book, asked.study.instrument.symbol
        stored = None if asked.study.fresh else await reports.latest(sql, book, asked.study.roster, symbol)
        if stored is None or stored.report.shortfall or not stored.report.model:
            return None
        quote = (await known(self._services.market.quote, [asked.study.instrument])).get(symbol)
        moved = (
            quote and stored.report.sheet.price and abs(quote.price / stored.report.sheet.price - 1) > REPORT_OUTRUN_BY
        )
        if moved or any(map(trouble_of, stored.report.contributions)):
            return None
        sheet, stake = stored.report.sheet, await stakes.get(sql, book.id, symbol)
        now_as = (stake.quantity if stake else ZERO, await reports.horizon(sql, book.person_id, symbol))
        is_recent = self._services.clock.now() - sheet.fetched_at < REPORT_REUSED_FOR
        return stored if is_recent and (sheet.held, sheet.horizon) == now_as else None

    async def _see_through(self, running: Running, model: Model | None, shown: asyncio.Event) -> None:
        asked, runs = running.asked, list[Run]()
        person_id, roster = asked.book.person_id, ROSTERS[asked.study.roster]

        def progress() -> Card:
            return progress_card(
                roster, asked.study.instrument, running.number, *((runs[0].report, runs[0].stage) if runs else ())
            )

        try:
            message = await self._outbox.send(person_id, asked.chat, progress(), asked.placeholder)
            shown.set()
            draft = self._outbox.platforms[asked.chat.platform].draft(asked.chat, message)
            work = asyncio.create_task(self._work(asked, model, runs, lambda: draft.show(progress())))
            stopping = asyncio.create_task(running.stopping.wait())
            try:
                await asyncio.wait([work, stopping], return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in (work, stopping):
                    task.cancel()
                await asyncio.wait([work, stopping])
                message = await draft.close()
            await self._outbox.send(person_id, asked.chat, await self._ending(asked, work, runs), message)
        except Unavailable as error:
            log.warning("Research could not be delivered; /reports has any result: %s", error)
        except Exception:
            log.exception("Research failed")

    async def _work(
        self, asked: Asked, model: Model | None, runs: list[Run], on_progress: Callable[[], None]
    ) -> Report:
        roster = ROSTERS[asked.study.roster]
        sheet = await gather_sheet(self._services, asked.book, asked.study.instrument)
        if sheet.price is None:
            why = next(each for each in sheet.gaps if each.startswith("Price: ")).removeprefix("Price: ")
            raise Unavailable(f"There is no price for {sheet.instrument.symbol}, so no model was asked. {why}")
        if model is None:
            return Report(roster.name, sheet, None)
        tab = self._budget.tab(asked.book.person_id, roster.feature, asked.past_the_budget)
        run = Run(roster, sheet, model, tab)
        try:
            async with tab.settling():
                await tab.hold(await run.worst_case(self._budget))
                runs.append(run)
                await run.play(on_progress)
        except OverBudget as refusal:
            if roster.judges:
                raise
            return Report(roster.name, sheet, None, shortfall=str(refusal))
        return run.report

    async def _ending(self, asked: Asked, work: asyncio.Task[Report], runs: list[Run]) -> Card:
        error = None if work.cancelled() else work.exception()
        if isinstance(error, OverBudget):
            return await self._refusal(asked.book.person_id, asked.command, error)
        if isinstance(error, Unavailable):
            return error_card(str(error))
        if error:
            log.error("Research failed", exc_info=error)
            return error_card("Something went wrong in the research, and it is in the log. No order was sent.")
        if work.cancelled() and not runs:
            return Card("notice", "Stopped", [Text("No model had been asked yet, so it cost nothing.")])
        async with self._services.db.transaction() as tx:
            stored = await reports.add(tx, asked.book, runs[0].report if work.cancelled() else work.result())
        return await self.shown(stored, asked.thread_id)

    async def _refusal(self, person_id: int, command: str, error: OverBudget) -> Card:
        buttons, hint, now = [Button("Cost", "/cost")], "", self._budget.clock.now()
        async with self._services.db.transaction() as tx:
            if (await people.get(tx, person_id)).role == "owner":
                offer = await spending.offer_override(tx, person_id, command, now)
                buttons.insert(0, Button("Override once", f"override:{offer}:0", "danger"))
                hint = " Override arms in 3 seconds."
        return error_card(f"{error} Nothing was spent.{hint}", [buttons])
