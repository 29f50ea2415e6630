"""Starts research as an errand, or answers with a recent result."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from agent.budget import Budget, OverBudget
from agent.models.client import Model
from agent.research.engine import Run
from agent.research.rosters import ROSTERS
from agent.research.sheet import gather_sheet
from agent.tools.context import Services, Study
from agent.tools.registry import as_data
from bot.cards import Button, Card, Text, error_card
from bot.cards.layout import labelled
from bot.cards.research import for_the_agent, progress_card, result_card, trouble_of
from bot.configuration import Configuration
from bot.errands import Errands, Place
from core.errors import BadInput, Unavailable
from core.fact_wording import phrase_text
from core.facts import Section
from core.language import spoken, tr, tr_context
from core.limits import REPORT_OUTRUN_BY, REPORT_REUSED_FOR
from core.messages import Message, Role
from core.money import ZERO
from core.options import Option
from core.people import Book
from core.research import Report
from core.webhook_events import verdict_event
from storage import people, reports, spending, stakes, threads, webhooks
from storage.reports import Stored
from trading.snapshots import known


@dataclass(frozen=True)
class Asked:
    study: Study
    book: Book
    place: Place
    past_the_budget: bool = False

    @property
    def command(self) -> str:
        return f"/{self.study.roster} ${self.study.instrument.symbol} fresh"


class Studies:
    def __init__(self, services: Services, configuration: Configuration, budget: Budget, errands: Errands) -> None:
        self._services, self._configuration, self._budget, self._errands = services, configuration, budget, errands

    async def start(self, asked: Asked) -> Card | None:
        """The answer, where there is one at once. Otherwise the progress card has been sent."""
        if option := Option.named(asked.study.instrument.symbol):
            underlying = await self._services.market.lookup(option.underlying)
            asked = replace(asked, study=replace(asked.study, instrument=underlying))
        study = asked.study
        try:
            model: Model | None = self._configuration.model_for("research", asked.book.person_id)
        except BadInput as missing:
            if ROSTERS[study.roster].judges:
                facts = Button(tr("Analyze by rules"), f"/analyze ${study.instrument.symbol}")
                return error_card(
                    tr("A {research} needs a model. {why}", research=ROSTERS[study.roster].noun, why=missing), [[facts]]
                )
            model = None
        if recent := await self._recent(asked):
            return await self.shown(recent, asked.place.thread_id)
        try:
            await self._errands.start(_Research(self._services, self._budget, asked, model), asked.place)
        except BadInput as refusal:
            return error_card(labelled(study.instrument.symbol, str(refusal)))
        return None

    async def shown(self, stored: Stored, thread_id: int) -> Card:
        return await _shown(self._services, stored, thread_id)

    async def _recent(self, asked: Asked) -> Stored | None:
        """A whole result that was made for the same position, horizon and language, near the present price."""
        sql, book, symbol = self._services.db.reader, asked.book, asked.study.instrument.symbol
        stored = None if asked.study.fresh else await reports.latest(sql, book, asked.study.roster, symbol)
        if (
            stored is None
            or stored.report.shortfall
            or not stored.report.model
            or stored.report.language is not spoken()
        ):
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


class _Research:
    def __init__(self, services: Services, budget: Budget, asked: Asked, model: Model | None) -> None:
        self._services, self._budget, self._asked, self._model = services, budget, asked, model
        self._roster = ROSTERS[asked.study.roster]
        self._outcome: Run | Report | OverBudget | None = None

    @property
    def identity(self) -> Hashable:
        return replace(self._asked.study, fresh=False)

    def progress(self) -> Card:
        so_far = (self._outcome.report, self._outcome.stage) if isinstance(self._outcome, Run) else ()
        return progress_card(self._roster, self._asked.study.instrument, *so_far)

    async def work(self, on_progress: Callable[[], None]) -> None:
        asked, roster = self._asked, self._roster
        await self._services.priority.give_way()
        sheet = await gather_sheet(self._services, asked.book, asked.study.instrument, roster.reads(Section.SIGNS))
        if sheet.price is None:
            why = next(each for each in sheet.gaps if each.startswith("Price: ")).removeprefix("Price: ")
            raise Unavailable(
                tr(
                    "There is no price for {symbol}, so no model was asked. {why}",
                    symbol=sheet.instrument.symbol,
                    why=phrase_text(why),
                )
            )
        by_rules = Report(roster.name, sheet, None, language=spoken())
        if self._model is None:
            self._outcome = by_rules
            return
        tab = self._budget.tab(asked.book.person_id, roster.feature, asked.past_the_budget)
        run = Run(roster, sheet, self._model, tab, self._services.priority)
        try:
            async with tab.settling():
                await tab.hold(await run.worst_case(self._budget))
                self._outcome = run
                await run.play(on_progress)
        except OverBudget as refusal:
            self._outcome = refusal if roster.judges else replace(by_rules, shortfall=str(refusal))

    async def result(self) -> Card:
        outcome = self._outcome
        if outcome is None:
            return Card(
                "notice", tr_context("a run", "Stopped"), [Text(tr("No model had been asked yet, so it cost nothing."))]
            )
        if isinstance(outcome, OverBudget):
            return await self._refusal(outcome)
        async with self._services.db.transaction() as tx:
            stored = await reports.add(tx, self._asked.book, outcome.report if isinstance(outcome, Run) else outcome)
            if verdict := stored.report.verdict:
                event = verdict_event(stored.id, stored.report, verdict, self._services.clock.now())
                await webhooks.add(tx, self._asked.book.person_id, event, event.at)
        return await _shown(self._services, stored, self._asked.place.thread_id)

    async def _refusal(self, error: OverBudget) -> Card:
        buttons, hint, person_id = [Button(tr_context("of models", "Cost"), "/cost")], "", self._asked.book.person_id
        async with self._services.db.transaction() as tx:
            if (await people.get(tx, person_id)).role == "owner":
                offer = await spending.offer_override(tx, person_id, self._asked.command, self._budget.clock.now())
                buttons.insert(0, Button(tr("Override once"), f"override:{offer}:0", "danger"))
                hint = " " + tr("Override arms in 3 seconds.")
        return error_card(tr("{error} Nothing was spent.", error=error) + hint, [buttons])


async def _shown(services: Services, stored: Stored, thread_id: int) -> Card:
    """Its card. The thread is told, so that the agent and "where did you get that?" can follow on."""
    db, now, report = services.db, services.clock.now(), stored.report
    person_id = (await people.book(db.reader, stored.book_id)).person_id
    async with db.transaction() as tx:
        if thread := await threads.get(tx, person_id, thread_id):
            note, said = Message(Role.DESK, as_data(for_the_agent(report))), report.sheet.instrument.symbol
            message_id = await threads.open_turn(tx, thread, note, f"/{report.roster} {said}", now)
            await reports.note_shown(tx, stored.id, thread_id, message_id)
    return result_card(stored, now)
