"""Runs a roster: stage after stage, the seats of each at once."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

from agent.budget import Budget, Tab
from agent.models.client import Model
from agent.models.faults import ModelDown
from agent.models.protocol import Ending
from agent.research.briefing import ANSWER_TOKENS, DIGEST_BYTES, briefing, opposed_by
from agent.research.forms import Unusable, read_form
from agent.research.grading import Grader
from agent.research.rosters import Roster, Seat
from core.facts import FactSheet
from core.language import spoken, tr
from core.messages import Message, Role
from core.money import ZERO
from core.research import Contribution, Report
from trading.priority import Priority

log = logging.getLogger(__name__)

# Shorter than a reservation's life, which each call renews as it ends.
SEAT_SECONDS = 600


class Run:
    """`report` is whole at every moment, so that a run which is stopped keeps what it has paid for."""

    def __init__(self, roster: Roster, sheet: FactSheet, model: Model, tab: Tab, priority: Priority) -> None:
        self._priority = priority
        self.roster, self._model, self._tab, self._grader = roster, model, tab, Grader(sheet)
        self._most_tokens = min(ANSWER_TOKENS, model.profile.max_tokens)
        stopped = tr("It was stopped before the end.")
        self._report = Report(roster.name, sheet, model.profile.title, shortfall=stopped, language=spoken())
        self.stage = 0

    @property
    def report(self) -> Report:
        return replace(self._report, cost=self._tab.spent)

    async def worst_case(self, budget: Budget) -> Decimal:
        """With one call for each seat. A second try is paid for from what the others leave, or is not made."""
        total = ZERO
        for number, stage in enumerate(self.roster.stages):
            for seat in stage:
                size = briefing(seat, self._report, self._most_tokens).size + DIGEST_BYTES * bool(number)
                total += await budget.worst_case(self._model.profile, size, self._most_tokens)
        return total

    async def play(self, on_progress: Callable[[], None]) -> None:
        async def seat_speaks(seat: Seat, heard: Report) -> None:
            said = await self._hear(seat, heard)
            order = [each.mark for each in self.roster.seats]
            everyone = sorted((*self._report.contributions, said), key=lambda each: order.index(each.seat))
            self._report = replace(self._report, contributions=tuple(everyone))
            on_progress()

        for number, stage in enumerate(self.roster.stages):
            self.stage = number
            on_progress()
            heard = self._report
            async with asyncio.TaskGroup() as speaking:
                for seat in stage:
                    speaking.create_task(seat_speaks(seat, heard))
            if all(each.failure for each in self._report.contributions):
                self._report = replace(self._report, shortfall=self._report.contributions[0].failure)
                return
        self._report = replace(self._report, shortfall=self._shortfall())

    def _shortfall(self) -> str | None:
        last = self._report.contributions[-1]
        if not self.roster.judges:
            return None
        if last.verdict is None:
            why = last.failure or tr("it wrote about {company}.", company=last.mistook_for)
            return tr("{label}: {text}", label=tr(last.title), text=why)
        lost = sum(bool(each.failure or each.mistook_for) for each in self._report.contributions)
        if lost * 3 >= len(self.roster.seats):
            return tr(
                "{lost} of its {seats} seats failed, which is too many for a fair rating.",
                lost=lost,
                seats=len(self.roster.seats),
            )
        if not any(each.is_checked for each in self._report.claims):
            return tr("No claim had a figure that the facts bear out, so a rating would rest on nothing.")
        return None

    async def _hear(self, seat: Seat, heard: Report) -> Contribution:
        await self._priority.give_way()
        opposed, asked = opposed_by(seat, heard), briefing(seat, heard, self._most_tokens)
        failed = Contribution(seat.mark, seat.title, self.stage)
        if seat.gives == ("rebuttals",) and not opposed:
            return replace(failed, summary=tr("No claim was left standing to answer."))
        problem = ""
        for _ in range(2):
            again = [Message(Role.USER, f"{asked.messages[0].text}\n\nAn earlier answer could not be used: {problem}.")]
            try:
                async with self._model.slots, asyncio.timeout(SEAT_SECONDS):
                    answer = await self._model.complete(replace(asked, messages=again) if problem else asked, self._tab)
                if answer.ending is Ending.REFUSED:
                    return replace(
                        failed,
                        failure=tr("{provider} declined to answer.", provider=self._model.profile.provider.title),
                    )
                if answer.warning:
                    return replace(
                        failed, failure=tr("The model saw only part of the facts. Raise its context length.")
                    )
                if answer.ending is not Ending.COMPLETE:
                    raise Unusable("it was too long")
                await self._priority.give_way()
                return self._grader.graded(read_form(answer.message.text, seat, opposed), seat, self.stage, opposed)
            except Unusable as error:
                problem = str(error)
                log.warning("The answer of the %s could not be read: %s", seat.title, problem)
            except ModelDown as error:
                return replace(failed, failure=str(error))
            except TimeoutError:
                return replace(
                    failed, failure=tr("The model gave no answer in {minutes} minutes.", minutes=SEAT_SECONDS // 60)
                )
        return replace(failed, failure=tr("The model's answer could not be read, twice."))
