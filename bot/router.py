"""From a platform's event to a command, plain words or the agent, and from any error to a card."""

import asyncio
import logging
import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches

from agent.tools.registry import as_data
from bot import buttons
from bot.answers import Question
from bot.cards import Card, error_card
from bot.cards.replies import choices_card, not_understood_card, still_halted_card, too_late_card
from bot.commands import COMMANDS
from bot.commands.declare import Call
from bot.desk import Desk
from bot.plain_words import Situation, understand
from core.errors import BadInput, DeskError, Unavailable, Unclear
from core.limits import MAX_MESSAGE_AGE, MAX_MESSAGE_CHARACTERS, MAX_MESSAGES_PER_MINUTE
from core.messages import Message, Role
from core.order_words import tidy
from core.people import Chat
from core.plans import ProposalStatus
from storage import cards, events, people, proposals, threads
from trading.approvals import Closed

log = logging.getLogger(__name__)

_BUTTON = re.compile(r"([a-z0-9]{1,16}):([0-9]{1,15}):([0-9]{1,9})")
_TOLD_TO_THE_AGENT = ("Market", "Trading", "Account")


@dataclass(frozen=True)
class Incoming:
    """From a person whom the platform has identified. With neither text nor a press, it is a file."""

    person_id: int
    chat: Chat
    # The same for a redelivery.
    key: str
    text: str | None = None
    press: str | None = None
    # The message that was pressed or replied to.
    message: str | None = None
    age: timedelta = timedelta()
    rate_limited: bool = False
    # Shows a passing remark on a press, if there is still time. Returns whether it did.
    toast: Callable[[str], Awaitable[bool]] | None = None


class Router:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._in_order: defaultdict[tuple[int, Chat], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._recent: defaultdict[int, deque[float]] = defaultdict(deque)
        self._throttled: set[int] = set()
        self._halts: Counter[int] = Counter()

    async def handle(self, incoming: Incoming) -> None:
        """Never raises. Messages of one chat run in order; presses, `/halt` and `/stop` wait for nothing."""
        command = COMMANDS.get(command_named_by(incoming.text or ""))
        urgent, person_id = bool(command and command.urgent), incoming.person_id
        queued = not urgent and incoming.press is None
        self._halts[person_id] += command is COMMANDS["halt"]
        halts_on_arrival = self._halts[person_id]
        try:
            if queued and incoming.rate_limited and await self._too_fast(incoming):
                return
            async with self._in_order[person_id, incoming.chat] if queued else nullcontext():
                if not urgent:
                    await self._desk.caught_up.wait()
                # A halt jumps the queue, and a resume that was sent before it must not undo it.
                overtaken = command is COMMANDS["resume"] and self._halts[person_id] != halts_on_arrival
                # These two are safe to repeat, and a crash must not swallow them: they count as seen once done.
                repeatable = command is COMMANDS["halt"] or (incoming.press or "").startswith("approve:")
                call = await self._begin(incoming, claim=not repeatable)
                if call and overtaken:
                    await self._desk.outbox.send(person_id, incoming.chat, still_halted_card())
                elif call:
                    await self._respond(call, incoming, self._dispatch(call, incoming))
                if call and repeatable:
                    async with self._desk.db.transaction() as tx:
                        await events.claim(tx, incoming.key, datetime.now(UTC))
        except Unavailable as error:
            log.warning("A reply could not be delivered: %s", error)
        except Exception:
            log.exception("A message could not be handled")

    async def _too_fast(self, incoming: Incoming) -> bool:
        recent, now = self._recent[incoming.person_id], time.monotonic()
        while recent and now - recent[0] > 60:
            recent.popleft()
        if len(recent) < MAX_MESSAGES_PER_MINUTE:
            recent.append(now)
            self._throttled.discard(incoming.person_id)
            return False
        if incoming.person_id not in self._throttled:
            self._throttled.add(incoming.person_id)
            sentence = (
                f"The limit is {MAX_MESSAGES_PER_MINUTE} messages a minute, so I am skipping them for now; "
                "/halt and buttons still work."
            )
            await self._desk.outbox.send(incoming.person_id, incoming.chat, error_card(sentence))
        return True

    async def _begin(self, incoming: Incoming, claim: bool) -> Call | None:
        """None for an event that was taken up before."""
        desk, person_id, chat = self._desk, incoming.person_id, incoming.chat
        async with desk.db.transaction() as tx:
            if await events.seen(tx, incoming.key):
                return None
            if claim:
                await events.claim(tx, incoming.key, datetime.now(UTC))
            thread = await threads.current(tx, person_id, chat) or await threads.start(
                tx, person_id, chat, desk.clock.now()
            )
            # A question stands for one message only.
            await threads.set_awaiting(tx, thread.id, None)
            pressed = _BUTTON.fullmatch(incoming.press or "")
            if pressed and pressed[1] in ("approve", "edit", "reject") and incoming.message:
                await cards.learn_message(tx, person_id, chat, int(pressed[2]), int(pressed[3]), incoming.message)
            book = (await people.books_of(tx, person_id))[0]
        desk.delivery.try_again()
        said = (
            desk.redact((incoming.text or "")[: MAX_MESSAGE_CHARACTERS + 1]).encode(errors="replace").decode().strip()
        )
        return Call(desk, book, chat, thread, COMMANDS, said, incoming.key)

    async def _respond(self, call: Call, incoming: Incoming, work: Awaitable[Card | None]) -> None:
        card: Card | None
        try:
            card = await work
        except Closed as error:
            card = None if incoming.toast and await incoming.toast(str(error)) else error_card(str(error))
        except Unavailable as error:
            card = error_card(f"{error} No order was sent.")
        except DeskError as error:
            card = error_card(str(error))
        except Exception:
            log.exception("A command failed")
            fate = "Check /orders before you try again." if incoming.press else "No order was sent; try again."
            card = error_card(f"Something went wrong on my side, and it is in the log. {fate}")
        if self._desk.serving:
            await self._desk.delivery.flush()
        if card:
            in_place = (incoming.press or "").startswith(("redo:", "reject:")) and card.kind != "error"
            await self._desk.outbox.send(call.person_id, call.chat, card, incoming.message if in_place else None)

    async def _dispatch(self, call: Call, incoming: Incoming) -> Card | None:
        if incoming.press is not None:
            return await self._press(call, incoming.press)
        if incoming.text is None:
            raise BadInput("I can read only text, so please type it.")
        if len(incoming.text) > MAX_MESSAGE_CHARACTERS:
            raise BadInput(f"That message is too long: the limit is {MAX_MESSAGE_CHARACTERS:,} characters.")
        late = incoming.age > MAX_MESSAGE_AGE
        if (text := tidy(call.said)).startswith("/"):
            return await self._command(call, text, late)

        meaning = understand(call.said, await self._situation(call, incoming))
        answers = self._desk.answers
        if meaning and (meaning.sure or not answers.agent):
            return await self._command(call, meaning.command, late)
        if late:
            return too_late_card(call.said)
        if not answers.agent or not text:
            return not_understood_card(call.said, answers.why_no_agent)
        call.require_serving()

        async def fall_back() -> None:
            assert meaning is not None
            await self._respond(call, incoming, self._command(call, meaning.command))

        answers.ask(Question(call.book, call.chat, call.thread, call.said, call.cause, fall_back if meaning else None))
        return None

    async def _press(self, call: Call, data: str) -> Card | None:
        found = _BUTTON.fullmatch(data)
        if found and found[1] not in ("run", "redo"):
            return await buttons.press(call, found[1], int(found[2]), int(found[3]))
        command = found and await cards.command(self._desk.db.reader, call.person_id, int(found[2]))
        if not command:
            raise BadInput("I do not know that button, so nothing was done.")
        return await self._command(replace(call, said=re.sub(r"\$(?=[A-Z])", "", command)), command)

    async def _command(self, call: Call, text: str, late: bool = False) -> Card | None:
        name, words = _split(text)
        command = COMMANDS.get(name)
        if command is None:
            near = get_close_matches(name, [each.name for each in COMMANDS.values() if each.listed], n=1)
            raise BadInput(
                f"There is no /{name[:32]} command; " + (f"did you mean /{near[0]}?" if near else "see /help.")
            )
        if not (command.reads or command.urgent):
            call.require_serving()
            if late:
                return too_late_card(call.said, text)
        try:
            card = await command.handler(replace(call, name=name, words=words))
        except Unclear as error:
            return choices_card(error, name, words)
        except Unavailable as error:
            if not command.reads:
                raise
            return error_card(str(error))
        if command.subject in _TOLD_TO_THE_AGENT:
            await self._tell_the_agent(call, card)
        return card

    async def _situation(self, call: Call, incoming: Incoming) -> Situation:
        desk, thread = self._desk, call.thread
        familiar = [each.symbol for each in await desk.snapshots.familiar(call.book)]
        if desk.answers.is_busy(thread.id):
            # The answer being written may be about to change what "it" means.
            return Situation(familiar=familiar)
        replied_to = (
            await cards.proposal_in(desk.db.reader, call.person_id, call.chat, incoming.message)
            if incoming.message
            else None
        )
        editing = re.match(r"/edit #(\d+)", thread.awaiting or "")
        named = replied_to or (editing and int(editing[1]))
        if named and (card := await proposals.get(desk.db.reader, call.person_id, named)):
            pending = card if card.status is ProposalStatus.PENDING else None
            return Situation(card.plan.symbol, familiar, pending, thread.awaiting if pending else None)
        return Situation(
            thread.focus, familiar, await proposals.newest_pending(desk.db.reader, thread.id), thread.awaiting
        )

    async def _tell_the_agent(self, call: Call, card: Card) -> None:
        entry = Message(Role.DESK, as_data({"person_sent": call.said[:300], "code_answered": card.title}))
        async with self._desk.db.transaction() as tx:
            await threads.open_turn(tx, call.thread, entry, call.said, self._desk.clock.now())


def _split(text: str) -> tuple[str, str]:
    name, _, words = text[1:].partition(" ")
    return name.partition("@")[0].lower(), " ".join(words.split())


def command_named_by(text: str) -> str:
    """As far as the words alone can tell; empty if they cannot."""
    start = tidy(text[:200])
    if start.startswith("/"):
        return _split(start)[0]
    meaning = understand(start, Situation())
    return _split(meaning.command)[0] if meaning else ""
