"""One turn of the agent, from a person's message to a checked answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent import memory
from agent.grounding import CORRECTION, NO_ORDERS, Ledger, without_false_orders
from agent.loop import Answer, Audience, react
from agent.models.client import Model
from agent.tools.context import ToolContext
from agent.tools.registry import Toolbox
from core.charts import ChartRequest
from core.limits import MAX_AGENT_STEPS, MAX_TURN_SECONDS
from core.messages import Message, Role
from core.plans import Proposal, ProposalStatus
from storage import orders, people, proposals, threads

_RECENT_FILLS = 200


@dataclass(frozen=True)
class Agent:
    model: Model
    toolbox: Toolbox
    history_tokens: int
    max_steps: int = MAX_AGENT_STEPS
    turn_seconds: float = MAX_TURN_SECONDS

    async def answer(self, context: ToolContext, audience: Audience) -> Answer:
        """Raises `ModelDown`. Whatever the ending, `context.attachments` holds what the person must see."""
        db, clock, thread = context.services.db, context.services.clock, context.thread
        older, recent = memory.split_for_summary(await threads.turns(db.reader, thread), self.history_tokens)
        async with db.transaction() as tx:
            turn_id = await threads.open_turn(tx, thread, Message(Role.USER, context.said), context.said, clock.now())
        checked = _Checked(audience, context, await _ledger(context))

        async def save(messages: Sequence[Message]) -> None:
            async with db.transaction() as tx:
                await threads.extend_turn(tx, thread, turn_id, messages, clock.now())

        try:
            async with asyncio.timeout(self.turn_seconds):
                summary = thread.summary
                if older:
                    audience.working(["summarising earlier messages"])
                    summary = await memory.summarise(db, self.model, thread, older, self.history_tokens)
                prompt = await memory.build_prompt(context, recent, summary, self.toolbox.specs)
                answer = await react(self.model, self.toolbox, context, prompt, checked, save, self.max_steps)
        except TimeoutError:
            limit = f"{self.turn_seconds:g} seconds"
            answer = Answer(
                checked.shown, f"I stopped at the limit of {limit} for one answer. Ask for less, or try again."
            )
        finally:
            async with db.transaction() as tx:
                only = next(iter(context.instruments)).symbol if len(context.instruments) == 1 else None
                await threads.set_focus(tx, thread.id, only)
        if len(context.quoted) == 1 and not context.attachments:
            # Small models forget the chart, and a price means little without one.
            context.attachments.append(ChartRequest(tuple(context.quoted)))
        text, struck = checked.check(answer.text)
        return replace(
            answer, text=text, caveat=" ".join(filter(None, (CORRECTION if struck else None, answer.caveat))) or None
        )


@dataclass
class _Checked:
    """Holds the streamed text to the same check as the final one."""

    audience: Audience
    context: ToolContext
    ledger: Ledger
    shown: str = ""

    def check(self, text: str) -> tuple[str, bool]:
        proposed = [each.plan.symbol for each in self.context.attachments if isinstance(each, Proposal)]
        return without_false_orders(text, replace(self.ledger, unsent=[*self.ledger.unsent, *proposed]))

    def writing(self, text: str) -> None:
        self.shown = self.check(text)[0]
        self.audience.writing(self.shown)

    def working(self, activities: Sequence[str]) -> None:
        self.shown = ""
        self.audience.working(activities)


async def _ledger(context: ToolContext) -> Ledger:
    sql, book_id = context.services.db.reader, context.book.id
    if context.shared:
        return NO_ORDERS
    on_record = [*await orders.history(sql, book_id, 0, _RECENT_FILLS), *await orders.still_open(sql, book_id)]
    newest = await proposals.latest_in_thread(sql, context.thread.id, 1)
    return Ledger(
        ordered={each.order.symbol for each in on_record},
        unsent=[each.plan.symbol for each in newest if each.status is not ProposalStatus.DONE],
        halted=(await people.get(sql, context.book.person_id)).halted,
    )
