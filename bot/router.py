"""Takes events from every platform: in order, once each, and within the limits."""

import asyncio
import logging
import time
from collections import Counter, defaultdict, deque
from contextlib import nullcontext, suppress
from datetime import UTC, datetime

from bot.cards import Card, error_card
from bot.cards.replies import still_halted_card
from bot.commands import COMMANDS
from bot.commands.declare import Call, Command
from bot.desk import Desk
from bot.dispatch import Exchange
from bot.incoming import Incoming
from bot.intents import BUTTON, command_named_by, proposal_approved_by
from bot.voice_notes import as_if_typed, is_voice_note
from core.clock import times_shown_in
from core.errors import DiskFull, Unavailable
from core.language import speaking, tr
from core.limits import MAX_MESSAGE_CHARACTERS, MAX_MESSAGES_PER_MINUTE
from core.people import Chat
from storage import cards, events, people, threads

log = logging.getLogger(__name__)


class Router:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self._in_order: defaultdict[tuple[int, Chat], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._recent: defaultdict[int, deque[float]] = defaultdict(deque)
        self._throttled: set[int] = set()
        self._halts: Counter[int] = Counter()
        self._in_hand: Counter[int] = Counter()

    async def handle(self, incoming: Incoming) -> None:
        """Never raises. Messages of one chat run in order; presses, `/halt` and `/stop` wait for nothing."""
        command = None if incoming.press else COMMANDS.get(command_named_by(incoming.text or ""))
        person_id, is_decisive = incoming.person_id, _halts_or_approves(incoming, command)
        # It may pass other people's work, but nothing that its own sender did before it.
        with self.desk.priority.going_first() if is_decisive and not self._in_hand[person_id] else nullcontext():
            self._in_hand[person_id] += 1
            try:
                await self._handle(incoming, command)
            finally:
                self._in_hand[person_id] -= 1

    async def _handle(self, incoming: Incoming, command: Command | None) -> None:
        urgent, person_id = bool(command and command.urgent), incoming.person_id
        queued = not urgent and incoming.press is None
        self._halts[person_id] += command is COMMANDS["halt"]
        halts_on_arrival = self._halts[person_id]
        try:
            if queued and incoming.rate_limited and await self._too_fast(incoming):
                return
            async with self._in_order[person_id, incoming.chat] if queued else nullcontext():
                if not urgent:
                    await self.desk.caught_up.wait()
                # A halt jumps the queue, and a resume that was sent before it must not undo it.
                overtaken = command is COMMANDS["resume"] and self._halts[person_id] != halts_on_arrival
                # These two are safe to repeat, and a crash must not swallow them: they count as seen once done.
                repeatable = _halts_or_approves(incoming, command)
                await self.desk.disk.halt_those_owed()
                try:
                    call = await self._begin(incoming, claim=not repeatable)
                except DiskFull:
                    call = await self._begin_unrecorded(incoming, command)
                if call:
                    with times_shown_in(self.desk.configuration.zone_of(call.person)), speaking(call.person.language):
                        if overtaken:
                            await self._tell(incoming, still_halted_card())
                        elif is_voice_note(incoming):
                            await self._hear(Exchange(call, incoming), halts_on_arrival)
                        else:
                            await Exchange(call, incoming).answer()
                if call and repeatable:
                    with suppress(DiskFull):
                        async with self.desk.db.transaction() as tx:
                            await events.claim(tx, incoming.key, datetime.now(UTC))
        except Unavailable as error:
            log.warning("A reply could not be delivered: %s", error)
        except Exception:
            log.exception("A message could not be handled")

    async def _hear(self, note: Exchange, halts_on_arrival: int) -> None:
        """Only now is it known whether the note is a halt, or a resume that a halt has overtaken."""
        if not (typed := await as_if_typed(note)):
            return
        command, person_id = COMMANDS.get(command_named_by(typed.call.said)), note.call.person_id
        if command is COMMANDS["resume"] and self._halts[person_id] != halts_on_arrival:
            await self._tell(note.incoming, still_halted_card())
        else:
            await typed.answer()

    async def _too_fast(self, incoming: Incoming) -> bool:
        recent, now = self._recent[incoming.person_id], time.monotonic()
        while recent and now - recent[0] > 60:
            recent.popleft()
        if len(recent) < MAX_MESSAGES_PER_MINUTE:
            recent.append(now)
            self._throttled.discard(incoming.person_id)
            return False
        if incoming.person_id not in self._throttled or incoming.placeholder:
            self._throttled.add(incoming.person_id)
            with speaking(await people.language_of(self.desk.db.reader, incoming.person_id)):
                sentence = tr(
                    "The limit is {most} messages a minute, so I am skipping them for now; "
                    "/halt and buttons still work.",
                    most=MAX_MESSAGES_PER_MINUTE,
                )
            await self._tell(incoming, error_card(sentence))
        return True

    async def _tell(self, incoming: Incoming, card: Card) -> None:
        await self.desk.outbox.send(incoming.person_id, incoming.chat, card, incoming.placeholder)

    async def _begin(self, incoming: Incoming, claim: bool) -> Call | None:
        """None for an event that was taken up before, or whose sender has since been removed."""
        desk, person_id, chat = self.desk, incoming.person_id, incoming.chat
        async with desk.db.transaction() as tx:
            person = await people.find(tx, person_id)
            if person is None or await events.seen(tx, incoming.key):
                return None
            if claim:
                await events.claim(tx, incoming.key, datetime.now(UTC))
            person = await people.adopt_language(tx, person, incoming.locale)
            thread = await threads.enter(tx, person_id, chat, desk.clock.now())
            # A question stands for one message only.
            await threads.set_awaiting(tx, thread.id, None)
            pressed = BUTTON.fullmatch(incoming.press or "")
            if pressed and pressed[1] in ("approve", "confirm", "edit", "reject") and incoming.message:
                await cards.learn_message(tx, person_id, chat, int(pressed[2]), int(pressed[3]), incoming.message)
            book = (await people.books_of(tx, person_id))[0]
        return Call(desk, person, book, chat, thread, COMMANDS, _typed(incoming), incoming.key)

    async def _begin_unrecorded(self, incoming: Incoming, command: Command | None) -> Call | None:
        """On a full disk only what reads, and what is urgent, goes ahead. The rest is told why not."""
        desk, sql, chat = self.desk, self.desk.db.reader, incoming.chat
        if (person := await people.find(sql, incoming.person_id)) is None:
            return None
        if command and (command.reads or command.urgent) and (thread := await threads.current(sql, person.id, chat)):
            book = (await people.books_of(sql, person.id))[0]
            return Call(desk, person, book, chat, thread, COMMANDS, _typed(incoming), incoming.key)
        with speaking(person.language):
            card = await desk.disk.answer(person.id, chat, proposal_approved_by(incoming))
            await desk.outbox.send_unrecorded(chat, card, incoming.placeholder)
        return None


def _halts_or_approves(incoming: Incoming, command: Command | None) -> bool:
    return command is COMMANDS["halt"] or proposal_approved_by(incoming) is not None


def _typed(incoming: Incoming) -> str:
    return (incoming.text or "")[: MAX_MESSAGE_CHARACTERS + 1].encode(errors="replace").decode().strip()
