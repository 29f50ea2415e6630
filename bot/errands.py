"""Runs long work in the background, behind one progress card that becomes its result."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Protocol

from bot.cards import Button, Card, error_card
from bot.outbox import Outbox
from core.errors import BadInput, DeskError, Unavailable
from core.language import tr, tr_context
from core.limits import MAX_ERRANDS_AT_ONCE
from core.people import Chat

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Place:
    person_id: int
    chat: Chat
    thread_id: int
    # A message for the progress card to take the place of.
    placeholder: str | None = None


class Errand(Protocol):
    @property
    def identity(self) -> Hashable:
        """Equal for two that would do the same work."""

    def progress(self) -> Card: ...

    async def work(self, on_progress: Callable[[], None]) -> None:
        """A `DeskError` from here becomes the result. Stopping the errand cancels it."""

    async def result(self) -> Card:
        """Of as much of the work as was done."""


@dataclass(frozen=True)
class Running:
    errand: Errand
    place: Place
    # What its Stop button carries. It is random, so that a button from before a restart stops nothing.
    number: int = field(default_factory=lambda: secrets.randbelow(10**12))
    shown: asyncio.Event = field(default_factory=asyncio.Event)
    stopping: asyncio.Event = field(default_factory=asyncio.Event)

    def progress(self) -> Card:
        return replace(
            self.errand.progress(), buttons=[[Button(tr_context("a run", "Stop"), f"endrun:{self.number}:0", "danger")]]
        )


class Errands:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self.tasks: dict[asyncio.Task[None], Running] = {}

    @property
    def thread_ids(self) -> set[int]:
        return {each.place.thread_id for each in self.tasks.values()}

    async def start(self, errand: Errand, place: Place) -> None:
        """Returns once the progress card has been sent. Raises `BadInput` for a repeat, or for one too many."""
        theirs = [each.errand.identity for each in self.tasks.values() if each.place.person_id == place.person_id]
        if errand.identity in theirs:
            raise BadInput(tr("That run is already going; its card shows how far."))
        if len(theirs) >= MAX_ERRANDS_AT_ONCE:
            raise BadInput(
                tr("You can have {count} runs going at once. Wait for one, or /stop them.", count=MAX_ERRANDS_AT_ONCE)
            )
        running = Running(errand, place)
        task = asyncio.create_task(self._see_through(running))
        self.tasks[task] = running
        task.add_done_callback(self.tasks.pop)
        task.add_done_callback(lambda _: running.shown.set())
        await running.shown.wait()

    def stop(self, chosen: Callable[[Running], bool]) -> list[asyncio.Task[None]]:
        stopped = [task for task, running in self.tasks.items() if chosen(running)]
        for task in stopped:
            self.tasks[task].stopping.set()
        return stopped

    async def _see_through(self, running: Running) -> None:
        person_id, chat = running.place.person_id, running.place.chat
        try:
            message = await self._outbox.send(person_id, chat, running.progress(), running.place.placeholder)
            running.shown.set()
            draft = self._outbox.platforms[chat.platform].draft(chat, message)
            work = asyncio.create_task(running.errand.work(lambda: draft.show(running.progress())))
            stopping = asyncio.create_task(running.stopping.wait())
            try:
                await asyncio.wait([work, stopping], return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in (work, stopping):
                    task.cancel()
                await asyncio.wait([work, stopping])
                message = await draft.close()
            await self._outbox.send(person_id, chat, await _ending(running.errand, work), message)
        except Unavailable as error:
            log.warning("The result of a run could not be delivered: %s", error)
        except Exception:
            log.exception("A run failed")


async def _ending(errand: Errand, work: asyncio.Task[None]) -> Card:
    try:
        if not work.cancelled():
            work.result()
        return await errand.result()
    except DeskError as error:
        return error_card(str(error))
    except Exception:
        log.exception("A run failed")
        return error_card(tr("Something went wrong in that run, and it is in the log. No order was sent."))
