"""Runs the agent's turns as tasks, one at a time in a thread, and shows them as they are written."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field

from agent.budget import OverBudget, Tab
from agent.loop import Answer
from agent.models.faults import ModelDown
from agent.tools.context import Changed, Services, Study, ToolContext
from agent.turns import Agent
from bot.autopilot import Autopilot
from bot.cards import Button, Card, Prose, Text, error_card
from bot.cards.replies import halt_offer
from bot.errands import Errands, Place
from bot.outbox import Draft, Outbox
from bot.presenter import Presenter
from bot.studies import Asked, Studies
from core.charts import ChartRequest
from core.errors import DeskError, Unavailable
from core.language import capitalised, tr, tr_context, tr_later
from core.people import Book, Chat, Thread
from core.plans import Proposal
from core.secrets import Redactor
from storage import threads

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 3
_PREVIEW_CHARACTERS = 1400
_STILL_WORKS = tr_later("{failure} No order was sent. Commands, buttons and plain orders still work.")


@dataclass(frozen=True)
class Question:
    agent: Agent
    book: Book
    chat: Chat
    thread: Thread
    text: str
    cause: str
    tab: Tab
    # What code can do about it, should the model be down.
    fallback: Callable[[], Awaitable[None]] | None = None
    # Asks it again in private, and gives the card to leave in the shared chat.
    move_to_private: Callable[[], Awaitable[Card]] | None = None


@dataclass
class _Queue:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    turns: set[asyncio.Task[None]] = field(default_factory=set)
    # What `/stop` cancels: the thinking of the turn in progress, and all of those behind it.
    stoppable: set[asyncio.Task[object]] = field(default_factory=set)


@dataclass
class _Preview:
    draft: Draft
    text: str = ""

    def writing(self, text: str) -> None:
        if text:
            self.text = text
            shown = text if len(text) <= _PREVIEW_CHARACTERS else "…" + text[-_PREVIEW_CHARACTERS:]
            self.draft.show(Card("reply", "", [Prose(shown)]))

    def working(self, activities: Sequence[str]) -> None:
        self.text = ""
        lines = (f"{capitalised(each)}…" for each in dict.fromkeys(activities or [tr("thinking")]))
        self.draft.show(Card("progress", "", [Prose("\n".join(lines))]))


class Answers:
    def __init__(
        self,
        services: Services,
        outbox: Outbox,
        presenter: Presenter,
        redact: Redactor,
        errands: Errands,
        studies: Studies,
        autopilot: Autopilot,
    ) -> None:
        self._services, self._outbox, self._presenter = services, outbox, presenter
        self._redact, self._studies, self._autopilot = redact, studies, autopilot
        self._errands = errands
        self._queues: dict[int, _Queue] = {}

    def ask(self, question: Question) -> None:
        """Returns at once, so that buttons and commands never wait for a model."""
        queue = self._queues.setdefault(question.thread.id, _Queue())
        turn = asyncio.create_task(self._take_turn(queue, question))
        queue.turns.add(turn)
        queue.stoppable.add(turn)

        def forget(_: object) -> None:
            queue.turns.discard(turn)
            queue.stoppable.discard(turn)
            if not queue.turns:
                del self._queues[question.thread.id]

        turn.add_done_callback(forget)

    def is_busy(self, thread_id: int) -> bool:
        return thread_id in self._queues

    def stop(self, thread_id: int) -> bool:
        """Returns whether there was anything to stop."""
        queue = self._queues.get(thread_id)
        stopped = [task for task in queue.stoppable if task.cancel()] if queue else []
        errands = self._errands.stop(lambda each: each.place.thread_id == thread_id)
        return bool([*stopped, *errands, *self._autopilot.stop([thread_id])])

    async def idle(self) -> None:
        while turns := [*(turn for queue in self._queues.values() for turn in queue.turns), *self._beside]:
            await asyncio.wait(turns)
            await asyncio.sleep(0)

    @property
    def _beside(self) -> list[asyncio.Task[None]]:
        return [*self._errands.tasks, *self._autopilot.awaited]

    def stop_all(self) -> None:
        self._errands.stop(lambda _: True)
        self._autopilot.stop_awaited()
        for thread_id in self._queues:
            self.stop(thread_id)

    async def end(self, thread_ids: Collection[int]) -> None:
        """Stops these threads' turns, errands and autopilot runs, and waits until they have said so."""
        queues = {each: self._queues[each] for each in thread_ids if each in self._queues}
        errands = self._errands.stop(lambda each: each.place.thread_id in thread_ids)
        runs = self._autopilot.stop(thread_ids)
        for thread_id in queues:
            self.stop(thread_id)
        if turns := [*errands, *runs, *(turn for queue in queues.values() for turn in queue.turns)]:
            for late in (await asyncio.wait(turns, timeout=_SHUTDOWN_SECONDS))[1]:
                late.cancel()
            await asyncio.wait(turns)

    async def close(self) -> None:
        await self._autopilot.close()
        await self.end({*self._queues, *self._errands.thread_ids})

    async def _take_turn(self, queue: _Queue, question: Question) -> None:
        async with queue.lock:
            queue.stoppable.discard(asyncio.current_task())
            try:
                await self._answer(queue, question)
            except Unavailable as error:
                log.warning("An answer could not be delivered: %s", error)
            except Exception:
                log.exception("An answer failed")

    async def _answer(self, queue: _Queue, question: Question) -> None:
        person_id, chat = question.book.person_id, question.chat
        thread = await threads.get(self._services.db.reader, person_id, question.thread.id)
        if thread is None:
            return
        context = ToolContext(
            self._services,
            question.book,
            thread,
            question.text,
            question.cause,
            question.agent.model.profile.title,
            question.tab,
            chat.is_shared,
        )
        preview = _Preview(self._outbox.platforms[chat.platform].draft(chat))
        preview.working([])
        thinking = asyncio.create_task(question.agent.answer(context, preview))
        queue.stoppable.add(thinking)
        try:
            await asyncio.wait([thinking])
        finally:
            queue.stoppable.discard(thinking)
            message = await preview.draft.close()

        if not thinking.cancelled() and not thinking.exception() and thinking.result().needs_privacy:
            assert question.move_to_private is not None
            await self._outbox.send(person_id, chat, await question.move_to_private(), replacing=message)
            return
        await self._outbox.send(person_id, chat, self._outcome(thinking, preview, context), replacing=message)
        for attachment in dict.fromkeys(context.attachments):
            if thinking.cancelled() and isinstance(attachment, ChartRequest | Study):
                continue
            if isinstance(attachment, Study):
                asked = Asked(attachment, question.book, Place(person_id, chat, thread.id))
                if card := await self._studies.start(asked):
                    await self._outbox.send(person_id, chat, card)
            else:
                await self._outbox.send(
                    person_id, chat, await self._card_for(None if chat.is_shared else question.book, attachment)
                )
        if question.fallback and not thinking.cancelled() and thinking.exception() and not context.attachments:
            await question.fallback()

    def _outcome(self, thinking: asyncio.Task[Answer], preview: _Preview, context: ToolContext) -> Card:
        if thinking.cancelled():
            answer = Answer(preview.text, tr("Stopped."))
        elif isinstance(error := thinking.exception(), OverBudget):
            buttons = [halt_offer(context.said), [Button(tr_context("of models", "Cost"), "/cost")]]
            return error_card(tr(_STILL_WORKS, failure=error), buttons)
        elif isinstance(error, ModelDown):
            failure = self._redact(str(error))
            return error_card(tr(_STILL_WORKS, failure=failure), [halt_offer(context.said)])
        elif error:
            log.error("The agent failed", exc_info=error)
            return error_card(
                tr("Something went wrong while I was answering. No order was sent; try again, or use a command.")
            )
        else:
            answer = thinking.result()
        silence = (
            tr("Here it is.") if context.attachments else tr("The model gave no answer. Try other words, or a command.")
        )
        text = self._redact(answer.text) or ("" if answer.caveat else silence)
        return Card("reply", "", [Prose(text), Text(answer.caveat or "", "quiet")], [halt_offer(context.said)])

    async def _card_for(self, book: Book | None, attachment: ChartRequest | Proposal | Changed) -> Card:
        if isinstance(attachment, Changed):
            return Card("notice", "", [Text(attachment.what)], [[Button(tr("Undo"), attachment.undo)]])
        if not isinstance(attachment, ChartRequest):
            return await self._presenter.proposal(attachment)
        try:
            return await self._presenter.chart(book, attachment)
        except DeskError as error:
            return error_card(tr("No chart: {error}", error=error))
