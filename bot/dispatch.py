"""Answers one event: by a button's verb, a command, plain words or the agent, and in private where it must be."""

import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from difflib import get_close_matches

from agent.budget import Feature
from agent.tools.registry import as_data
from bot import buttons
from bot.access import is_only_a_code
from bot.answers import Question
from bot.cards import Card, error_card
from bot.cards.replies import (
    choices_card,
    in_private_card,
    key_card,
    not_understood_card,
    too_late_card,
    unworkable_card,
)
from bot.cards.tracked import TRADING_COMMANDS
from bot.commands import COMMANDS
from bot.commands.declare import Call, Command
from bot.incoming import Incoming
from bot.intents import BUTTON, IN_PLACE, command_named_by, proposal_approved_by, split_command
from bot.outbox import Undeliverable, bound, unbound
from bot.plain_words import Situation, understand
from core.errors import BadInput, DeskError, DiskFull, Unavailable, Unclear, Unworkable
from core.holdings import require_trading
from core.language import tr
from core.limits import MAX_MESSAGE_AGE, MAX_MESSAGE_CHARACTERS
from core.messages import Message, Role
from core.people import Book
from core.plans import ProposalStatus
from core.typed_text import tidy
from storage import cards, people, proposals, rewinding, threads
from trading.approvals import Closed

log = logging.getLogger(__name__)

_TOLD_TO_THE_AGENT = ("Market", "Trading", "Account", "Safety", "Watching")

Work = Callable[["Exchange"], Awaitable[Card | None]]


@dataclass(frozen=True)
class Exchange:
    call: Call
    incoming: Incoming

    async def answer(self, work: Work | None = None) -> None:
        """Any error becomes a card. Raises `Unavailable` only if the card cannot be delivered."""
        call, incoming, desk = self.call, self.incoming, self.call.desk
        with desk.delivery.visiting(call.person_id, call.chat, pressed=incoming.press is not None):
            card = await self._outcome(work or Exchange._dispatch)
            if desk.serving:
                await desk.delivery.flush(call.chat.platform, call.person_id)
        if card is None and incoming.press is not None and desk.db.is_full:
            # Its outcome is in notices, which wait for room.
            card = await self._disk_is_full()
        if card:
            in_place = (incoming.press or "").startswith(IN_PLACE) and card.kind != "error"
            replacing = incoming.message if in_place and card.kind != "private" else None
            await desk.outbox.send(call.person_id, call.chat, card, replacing or incoming.placeholder)

    async def _disk_is_full(self) -> Card:
        return await self.call.desk.disk.answer(
            self.call.person_id, self.call.chat, proposal_approved_by(self.incoming)
        )

    async def _outcome(self, work: Work) -> Card | None:
        toast = self.incoming.toast
        try:
            return await work(self)
        except Unavailable as error:
            return error_card(tr("{error} No order was sent.", error=error))
        except DiskFull:
            return await self._disk_is_full()
        except DeskError as error:
            passing = isinstance(error, Closed) or self.call.chat.is_shared
            return None if passing and toast and await toast(str(error)) else error_card(str(error))
        except Exception:
            log.exception("A command failed")
            fate = (
                tr("Check /orders before you try again.")
                if self.incoming.press
                else tr("No order was sent; try again.")
            )
            return error_card(tr("Something went wrong on my side, and it is in the log. {fate}", fate=fate))

    async def _dispatch(self) -> Card | None:
        call, incoming = self.call, self.incoming
        if len(incoming.text or "") > MAX_MESSAGE_CHARACTERS:
            raise BadInput(
                tr("That message is too long: the limit is {most:,} characters.", most=MAX_MESSAGE_CHARACTERS)
            )
        if call.desk.redact.finds_a_key_in(call.said):
            return key_card(deleted=bool(incoming.delete and await incoming.delete()))
        if incoming.press is not None:
            return await self._press(incoming.press)
        if (file := incoming.attachment) and file.kind == "document" and command_named_by(call.said) != "halt":
            with_it = replace(self, call=replace(call, attachment=file))
            return await with_it._command(tidy(call.said) if call.said.startswith("/") else "/import")
        if incoming.text is None:
            raise BadInput(tr("I can read only text, voice notes and tables, so please type it."))
        if is_only_a_code(call.said):
            raise BadInput(
                tr("You are already on this desk here, so that code was not used. It is for another account.")
            )
        if (text := tidy(call.said)).startswith("/"):
            return await self._command(text)

        meaning = understand(call.said, await self.situation())
        why_no_agent = call.desk.configuration.why_no_agent_for(call.person_id)
        if meaning and (meaning.sure or why_no_agent):
            return await self._command(meaning.command)
        if await self._is_too_late():
            return too_late_card(call.said)
        if why_no_agent or not text:
            return not_understood_card(call.said, why_no_agent)
        return await self._ask_the_agent(meaning.command if meaning else None)

    async def _is_too_late(self) -> bool:
        """A restored backup does not know whether a message from before it was acted on already."""
        age = self.incoming.age
        restored_at = await rewinding.restored_at(self.call.desk.db.reader) if age else None
        return age > MAX_MESSAGE_AGE or (restored_at is not None and datetime.now(UTC) - age < restored_at)

    async def _ask_the_agent(self, fallback: str | None = None) -> Card | None:
        call, agent = self.call, self.call.desk.configuration.agent_for(self.call.person_id)
        call.require_serving()
        if agent is None:
            return not_understood_card(call.said, call.desk.configuration.why_no_agent_for(call.person_id))

        async def by_code() -> None:
            await self.answer(lambda exchange: exchange._command(fallback or ""))

        async def ask_again(private: Exchange) -> Card | None:
            await private._tell_the_agent({"the_next_message_was_written_in_a_shared_chat_about": call.thread.focus})
            return await private._ask_the_agent()

        async def move_to_private() -> Card:
            return await self._in_private(ask_again)

        question = Question(
            agent,
            call.book,
            call.chat,
            call.thread,
            call.said,
            call.cause,
            call.desk.budget.tab(call.person_id, Feature.CHAT),
            by_code if fallback else None,
            move_to_private,
        )
        call.desk.answers.ask(question)
        return None

    async def _in_private(self, work: Work) -> Card:
        """Does the work in the person's private chat, and gives the card to leave in the shared one."""
        call, desk = self.call, self.call.desk
        chat = await desk.outbox.platforms[call.chat.platform].private_chat(call.person_id)
        assert chat is not None, "whoever was identified has a private chat"
        async with desk.db.transaction() as tx:
            thread = await threads.enter(tx, call.person_id, chat, desk.clock.now())
        moved = replace(self.incoming, chat=chat, message=None, placeholder=None)
        try:
            await Exchange(replace(call, chat=chat, thread=thread), moved).answer(work)
        except Undeliverable:
            return in_private_card(delivered=False)
        return in_private_card(delivered=True)

    async def _press(self, data: str) -> Card | None:
        call, found = self.call, BUTTON.fullmatch(data)
        if found and found[1] not in ("run", "redo"):
            if call.chat.is_shared:
                return await self._in_private(lambda private: private._press(data))
            if found[1] == "override":
                command = await buttons.take_override(call, int(found[2]))
                return await replace(self, call=replace(call, past_the_budget=True))._command(command)
            return await buttons.press(call, found[1], int(found[2]), int(found[3]), tidy(call.said))
        stored = await cards.command(call.desk.db.reader, call.person_id, int(found[2])) if found else None
        if not stored and call.chat.is_shared:
            raise BadInput(tr("That button is for whoever asked. Send the command yourself, such as /quote KO."))
        if not stored:
            raise BadInput(tr("I do not know that button, so nothing was done."))
        said = re.sub(r"\$(?=[A-Z])", "", unbound(stored)[1])
        return await replace(self, call=replace(call, said=said))._command(stored)

    async def _command(self, text: str) -> Card | None:
        book_id, typed = unbound(text)
        call, (name, words) = self.call, split_command(typed)
        command = COMMANDS.get(name)
        if command is None:
            near = get_close_matches(name, [each.name for each in COMMANDS.values() if each.listed], n=1)
            if near:
                raise BadInput(tr("There is no /{name} command; did you mean /{near}?", name=name[:32], near=near[0]))
            raise BadInput(tr("There is no /{name} command; see /help.", name=name[:32]))
        if call.chat.is_shared and not command.is_public(words):
            return await self._in_private(lambda private: private._command(text))
        if command.owner_only:
            call.require_owner()
        if not (command.reads or command.urgent):
            call.require_serving()
            # A file only ever gives a preview.
            if await self._is_too_late() and not (call.attachment and name == "import"):
                return too_late_card(call.said, typed)
        book = await self._book_for(command, book_id)
        try:
            if name in TRADING_COMMANDS:
                require_trading(book)
            card = await command.handler(
                replace(call, book=book, name=name, words=words, placeholder=self.incoming.placeholder)
            )
        except Unclear as error:
            card = choices_card(error, name, words)
        except Unworkable as error:
            card = unworkable_card(error)
        except Unavailable as error:
            if not command.reads:
                raise
            return error_card(str(error))
        if card is None:
            return None
        if command.subject in _TOLD_TO_THE_AGENT:
            # The command has done its work, and must not be reported as failed.
            with suppress(DiskFull):
                await self._tell_the_agent({"person_sent": call.said[:300], "code_answered": card.title})
        if command.is_about_a_book and not card.book_id:
            card = replace(card, book_id=book.id)
        if card.awaiting and book.id != call.book.id:
            card = replace(card, awaiting=bound(book.id, card.awaiting))
        return card

    async def _book_for(self, command: Command, book_id: int | None) -> Book:
        """A button acts on the book that its card was about, whichever is active now."""
        call = self.call
        if book_id is None or book_id == call.book.id:
            return call.book
        books = await people.books_of(call.desk.db.reader, call.person_id)
        if book := next((each for each in books if each.id == book_id), None):
            return book
        if command.is_about_a_book:
            raise BadInput(
                tr("That button was for a book that is no longer in use, so nothing was done. See /account.")
            )
        return call.book

    async def situation(self) -> Situation:
        call, desk, thread, message = self.call, self.call.desk, self.call.thread, self.incoming.message
        familiar = [each.symbol for each in await desk.snapshots.familiar(call.book)]
        if desk.answers.is_busy(thread.id):
            # The answer being written may be about to change what "it" means.
            return Situation(familiar=familiar)
        replied_to = await cards.proposal_in(desk.db.reader, call.person_id, call.chat, message) if message else None
        editing = re.match(r"/edit #(\d+)", thread.awaiting or "")
        named = replied_to or (editing and int(editing[1]))
        if named and (card := await proposals.get(desk.db.reader, call.person_id, named)):
            pending = card if card.status is ProposalStatus.PENDING else None
            return Situation(card.plan.symbol, familiar, pending, thread.awaiting if pending else None)
        return Situation(
            thread.focus, familiar, await proposals.newest_pending(desk.db.reader, thread.id), thread.awaiting
        )

    async def _tell_the_agent(self, facts: dict[str, object]) -> None:
        call = self.call
        async with call.desk.db.transaction() as tx:
            await threads.open_turn(
                tx, call.thread, Message(Role.DESK, as_data(facts)), call.said, call.desk.clock.now()
            )
