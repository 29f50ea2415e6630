"""The cost guard: every model call reserves its worst case first, and settles afterwards."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import TypeVar

from agent.models.faults import ModelDown
from agent.models.plan_faults import owners_only
from agent.models.prices import Prices
from agent.models.protocol import Completion, Fault, OnText, Prompt
from agent.models.providers import Profile
from core.clock import Clock, day_start, short_time
from core.language import tr, tr_context, tr_later, tr_plural
from core.limits import MEMBER_SHARE, MONITORING_SHARE, RESERVATION_LIFE, CostCaps
from core.messages import Usage
from core.money import ZERO, cost_text
from storage import people, spending
from storage.db import Database, Transaction

T = TypeVar("T")

# Figures and JSON run to about 2.5 bytes a token, and prose to 4.
_FEWEST_BYTES_A_TOKEN, _USUAL_BYTES_A_TOKEN = 2, 3
# What a provider adds around a prompt.
_FRAMING_TOKENS = 500


class Feature(StrEnum):
    CHAT = "chat"
    ANALYZE = "analyze"
    DEBATE = "debate"
    COMMITTEE = "committee"
    PANEL = "panel"
    PROCEDURE = "procedure"
    AUTOPILOT = "autopilot"
    MONITORING = "monitoring"
    CHECKS = "checks"
    VOICE = "voice"

    @property
    def label(self) -> str:
        return {
            Feature.CHAT: tr_context("a use of a model", "chat"),
            Feature.ANALYZE: tr_context("a use of a model", "analyze"),
            Feature.DEBATE: tr_context("a use of a model", "debate"),
            Feature.COMMITTEE: tr_context("a use of a model", "committee"),
            Feature.PANEL: tr_context("a use of a model", "panel"),
            Feature.PROCEDURE: tr_context("a use of a model", "procedure"),
            Feature.AUTOPILOT: tr_context("a use of a model", "autopilot"),
            Feature.MONITORING: tr_context("a use of a model", "monitoring"),
            Feature.CHECKS: tr_context("a use of a model", "checks"),
            Feature.VOICE: tr_context("a use of a model", "voice"),
        }[self]


RESEARCH = (Feature.ANALYZE, Feature.DEBATE, Feature.COMMITTEE, Feature.PANEL)
_BUDGETS = {
    ("desk", "day"): tr_later("The desk's model budget for the day"),
    ("desk", "week"): tr_later("The desk's model budget for the week"),
    ("desk", "month"): tr_later("The desk's model budget for the month"),
    ("own", "day"): tr_later("Your share of the model budget for the day"),
    ("own", "week"): tr_later("Your share of the model budget for the week"),
    ("own", "month"): tr_later("Your share of the model budget for the month"),
}


class OverBudget(ModelDown):
    """The call was not made."""


@dataclass(frozen=True)
class Period:
    name: str
    start: datetime
    end: datetime
    cap: Decimal


class Budget:
    """Its clock is the real one even in a replay, since the money is real."""

    def __init__(self, db: Database, clock: Clock, prices: Prices, caps: Callable[[], CostCaps]) -> None:
        self.db, self.clock, self.prices, self.caps = db, clock, prices, caps

    def periods(self) -> list[Period]:
        caps = self.caps()
        day = day_start(self.clock.now())
        week, month = day - timedelta(days=day.weekday()), day.replace(day=1)
        return [
            Period("day", day, day + timedelta(days=1), caps.day),
            Period("week", week, week + timedelta(weeks=1), caps.week),
            Period("month", month, (month + timedelta(days=31)).replace(day=1), caps.month),
        ]

    async def worst_case(self, profile: Profile, prompt_bytes: int, most_tokens: int) -> Decimal:
        tokens = prompt_bytes // _FEWEST_BYTES_A_TOKEN + _FRAMING_TOKENS
        # The price list takes a moment to load.
        cost = self.prices.cost
        return await asyncio.to_thread(cost, profile, Usage(tokens, most_tokens, 0, tokens), self.clock.now())

    def tab(self, person_id: int | None, feature: Feature, override: bool = False) -> "Tab":
        return Tab(self, person_id, feature, override)


class Tab:
    """What one turn or one run spends."""

    def __init__(self, budget: Budget, person_id: int | None, feature: Feature, override: bool) -> None:
        self._budget, self._person_id, self._feature, self._override = budget, person_id, feature, override
        self._row: int | None = None
        self._held = self._in_flight = self.spent = ZERO
        self._turns = asyncio.Lock()

    async def hold(self, amount: Decimal) -> None:
        """For a run as a whole, so that none stops halfway for want of money. Raises `OverBudget`."""
        await self._reserve(held=amount)

    @asynccontextmanager
    async def settling(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            self._held = ZERO
            await asyncio.shield(self._settle(ZERO, ZERO))

    async def pay_for(
        self, profile: Profile, prompt: Prompt, call: Callable[[OnText], Awaitable[Completion]], on_text: OnText
    ) -> Completion:
        """Raises `OverBudget`. A call that reports no usage is charged by the size of what passed."""
        budget, size, written = self._budget, prompt.size, ""
        if profile.provider.is_plan:
            await self._require_the_owner()
        worst = await budget.worst_case(profile, size, prompt.most_tokens or profile.max_tokens)
        await self._reserve(more=worst)

        def note(text: str) -> None:
            nonlocal written
            written = text
            on_text(text)

        usage, billed = None, True
        try:
            completion = await call(note)
            usage = completion.message.usage
            written += "".join(each.arguments for each in completion.message.calls)
            return completion
        except Fault:
            billed = bool(written)
            raise
        finally:
            guess = Usage(size // _USUAL_BYTES_A_TOKEN, len(written.encode(errors="replace")) // _USUAL_BYTES_A_TOKEN)
            cost = budget.prices.cost(profile, usage or guess, budget.clock.now()) if billed else ZERO
            await asyncio.shield(self._settle(worst, cost))

    async def pay_up_to(self, worst: Decimal, call: Callable[[], Awaitable[tuple[T, Decimal]]]) -> T:
        """For a call that is not priced by tokens, and gives its own cost. Raises `OverBudget`."""
        await self._reserve(more=worst)
        cost = worst
        try:
            result, cost = await call()
            return result
        except Fault:
            cost = ZERO
            raise
        finally:
            await asyncio.shield(self._settle(worst, cost))

    async def _require_the_owner(self) -> None:
        """Every call passes here, so no feature can lend the owner's plan to a member. A check has no person."""
        if self._person_id is not None:
            person = await people.find(self._budget.db.reader, self._person_id)
            if person is None or person.role != "owner":
                raise ModelDown(owners_only())

    async def _reserve(self, held: Decimal | None = None, more: Decimal = ZERO) -> None:
        async with self._turns:
            holding = self._held if held is None else held
            wanted = max(holding, self.spent + self._in_flight + more)
            # A call within what its run has reserved needs no commit.
            if self._row is None or wanted > self._reserved:
                async with self._budget.db.transaction() as tx:
                    if not self._override:
                        await self._require_room(tx, wanted)
                    now = self._budget.clock.now()
                    row = self._row or await spending.add(tx, self._person_id, self._feature, now)
                    await spending.update(tx, row, self.spent, wanted, now + RESERVATION_LIFE)
                self._row = row
            self._held, self._in_flight = holding, self._in_flight + more

    async def _settle(self, worst: Decimal, cost: Decimal) -> None:
        async with self._turns:
            self._in_flight, self.spent = self._in_flight - worst, self.spent + cost
            if self._row:
                lapses_at = self._budget.clock.now() + RESERVATION_LIFE
                async with self._budget.db.transaction() as tx:
                    await spending.update(tx, self._row, self.spent, self._reserved, lapses_at)

    @property
    def _reserved(self) -> Decimal:
        return max(self._held, self.spent + self._in_flight)

    async def _require_room(self, tx: Transaction, wanted: Decimal) -> None:
        budget = self._budget
        person = await people.find(tx, self._person_id) if self._person_id else None
        for period in budget.periods():
            uses = await spending.since(tx, period.start, budget.clock.now(), self._row, apart=self._person_id)
            renews = tr("It starts again on {time}.", time=short_time(period.end))
            runs, most = sum(each.runs for each in uses if each.feature in RESEARCH), budget.caps().runs
            if period.name == "day" and self._feature in RESEARCH and self._row is None and 0 < most <= runs:
                used = tr_plural(
                    "The desk has had its {count} research run for the day.",
                    "The desk has had its {count} research runs for the day.",
                    most,
                )
                raise OverBudget(f"{used} {renews}")
            rooms = [("desk", period.cap - sum(each.committed for each in uses))]
            if self._feature is not Feature.MONITORING:
                others = sum(each.committed for each in uses if each.feature != Feature.MONITORING)
                rooms.append(("desk", period.cap * (1 - MONITORING_SHARE) - others))
            if person and person.role == "member":
                own = sum(each.committed for each in uses if each.person_id == person.id)
                rooms.append(("own", period.cap * MEMBER_SHARE - own))
            whose, room = min(rooms, key=lambda each: each[1])
            if period.cap and wanted > max(room, self.spent):
                if wanted > period.cap * (MEMBER_SHARE if person and person.role == "member" else 1 - MONITORING_SHARE):
                    renews = tr(
                        "That is more than it ever allows: it takes a higher cap, a cheaper model or less work."
                    )
                needs, left = cost_text(wanted - self.spent), cost_text(max(ZERO, room - self.spent))
                raise OverBudget(
                    tr(
                        "{budget} has {left} left, and this could cost {needs}. {renews}",
                        budget=tr(_BUDGETS[whose, period.name]),
                        left=left,
                        needs=needs,
                        renews=renews,
                    )
                )
