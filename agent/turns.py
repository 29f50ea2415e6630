"""One turn of the agent, from a person's message to a checked answer."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent import memory
from agent.evidence import FigureCheck
from agent.grounding import CORRECTION, NO_ORDERS, Ledger, without_false_orders
from agent.loop import Answer, Audience, Unattended, react
from agent.models.client import Model
from agent.models.protocol import Prompt
from agent.prompts import in_their_language, prompt
from agent.tools.context import ToolContext
from agent.tools.registry import Toolbox, as_data
from core.charts import ChartRequest
from core.language import tr, tr_plural
from core.limits import MAX_AGENT_STEPS, MAX_TURN_SECONDS
from core.messages import Message, Role, Turn
from core.plans import Proposal, ProposalStatus
from storage import orders, people, proposals, threads

_RECENT_FILLS, _MESSAGES_REMEMBERED = 200, 60
# A streamed answer is checked and shown again when it has grown by this share.
_CHECKED_EVERY = 0.05
_DESK_DATA = re.compile(r"<desk>[{\"].*?</desk>")


@dataclass(frozen=True)
class Agent:
    model: Model
    toolbox: Toolbox
    history_tokens: int
    max_steps: int = MAX_AGENT_STEPS
    turn_seconds: float = MAX_TURN_SECONDS
    # Instructions to follow in place of a conversation. Such an agent sees nothing of the thread.
    procedure: str | None = None

    async def answer(self, context: ToolContext, audience: Audience, unattended: Unattended | None = None) -> Answer:
        """Raises `ModelDown`. Whatever the ending, `context.attachments` holds what the person must see."""
        db, clock, thread = context.services.db, context.services.clock, context.thread
        earlier = [] if self.procedure else await threads.turns(db.reader, thread)
        stored = await threads.latest_messages(db.reader, thread.id, _MESSAGES_REMEMBERED) if earlier else []
        figures = (
            unattended.figures if unattended else FigureCheck([(at, message) for _, at, message in stored], clock.now())
        )
        async with db.transaction() as tx:
            turn_id = await threads.open_turn(tx, thread, Message(Role.USER, context.said), context.said, clock.now())
        checked = _Checked(audience, context, await _ledger(context), figures)

        async def save(messages: Sequence[Message]) -> None:
            figures.learn(messages)
            async with db.transaction() as tx:
                await threads.extend_turn(tx, thread, turn_id, list(map(checked.as_shown, messages)), clock.now())

        try:
            async with asyncio.timeout(self.turn_seconds):
                asked = await self._prompt(context, earlier, audience, unattended)
                notes, cards = (_DESK_DATA.findall(each) for each in (asked.system, asked.messages[-1].text))
                said = self.procedure or context.said
                figures.learn([Message(Role.USER, "".join([*notes, *cards[-1:], said]))])
                answer = await react(
                    self.model, self.toolbox, context, asked, checked, save, self.max_steps, unattended
                )
        except TimeoutError:
            seconds = f"{self.turn_seconds:g}"
            caveat = tr(
                "I stopped at the limit of {seconds} seconds for one answer. Ask for less, or try again.",
                seconds=seconds,
            )
            answer = Answer(
                checked.shown, caveat, cut_short=tr("The model did not finish in {seconds} seconds.", seconds=seconds)
            )
        finally:
            async with db.transaction() as tx:
                only = next(iter(context.instruments)).symbol if len(context.instruments) == 1 else None
                await threads.set_focus(tx, thread.id, only)
        if len(context.quoted) == 1 and not context.attachments:
            # Small models forget the chart, and a price means little without one.
            context.attachments.append(ChartRequest(tuple(context.quoted)))
        text, corrections = checked.check(answer.text)
        return replace(answer, text=text, caveat=" ".join(filter(None, (*corrections, answer.caveat))) or None)

    async def _prompt(
        self, context: ToolContext, earlier: Sequence[Turn], audience: Audience, unattended: Unattended | None
    ) -> Prompt:
        if self.procedure:
            task = f"<desk>{as_data({'now': context.services.clock.now()})}</desk>\n{self.procedure}"
            system = in_their_language(prompt(unattended.prompt_name if unattended else "procedure"))
            return Prompt(system, [Message(Role.USER, task)], self.toolbox.specs)
        older, recent = memory.split_for_summary(earlier, self.history_tokens)
        summary = context.thread.summary
        if older:
            audience.working([tr("summarising earlier messages")])
            summary = await memory.summarise(context, self.model, older, self.history_tokens)
        return await memory.build_prompt(context, recent, summary, self.toolbox.specs)


@dataclass
class _Checked:
    """Holds the streamed text, and what is stored, to the same checks as the final one."""

    audience: Audience
    context: ToolContext
    ledger: Ledger
    figures: FigureCheck
    shown: str = ""
    checked_length: int = 0

    def check(self, text: str) -> tuple[str, list[str]]:
        """What is left of it, and what to say of the rest."""
        proposed = [each.plan.symbol for each in self.context.attachments if isinstance(each, Proposal)]
        text, acted = without_false_orders(text, replace(self.ledger, unsent=[*self.ledger.unsent, *proposed]))
        text, struck = self.figures.without_unsupported(text)
        removed = tr_plural(
            "I removed a sentence with a figure that no source gave.",
            "I removed {count} sentences with a figure that no source gave.",
            struck,
        )
        return text, [tr(CORRECTION)] * acted + [removed] * bool(struck)

    def as_shown(self, message: Message) -> Message:
        """Or a later turn, or a search, would bring a struck figure back."""
        text, corrections = self.check(message.text) if message.role is Role.ASSISTANT else ("", [])
        return replace(message, text=text or corrections[0], raw=None) if corrections and not message.calls else message

    def writing(self, text: str) -> None:
        """All of it is checked each time, so doing that for every token would grow with the square of its length."""
        if abs(len(text) - self.checked_length) >= self.checked_length * _CHECKED_EVERY:
            self.shown, self.checked_length = self.check(text)[0], len(text)
            self.audience.writing(self.shown)

    def working(self, activities: Sequence[str]) -> None:
        self.shown, self.checked_length = "", 0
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
