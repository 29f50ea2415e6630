"""The way out to every platform. It stores what a card's buttons mean before anyone can press them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from bot.cards import LIVE, Button, Card, Text
from bot.cards.layout import visible_text
from bot.cards.tracked import leads_to_an_order
from core.clock import Clock
from core.errors import DiskFull, Unavailable
from core.language import in_english, speaking, tr
from core.people import Chat
from core.sources import source_text
from storage import cards, notices, people, threads
from storage.db import Database, Transaction


class Undeliverable(Unavailable):
    """The platform refused this message or this chat; trying again soon will not help."""


class Draft(Protocol):
    """An answer while it is being written. Any preview may be skipped."""

    def show(self, card: Card) -> None: ...

    async def close(self) -> str | None:
        """The message that shows it, for the finished card to replace."""


class Platform(Protocol):
    """Raises `Unavailable` or `Undeliverable`."""

    name: str

    async def send(self, chat: Chat, number: int, card: Card, replacing: str | None) -> str:
        """Returns its name for the message that carries the buttons."""

    async def edit(self, chat: Chat, message: str, card: Card) -> None: ...

    def draft(self, chat: Chat, message: str | None = None) -> Draft:
        """It goes on in `message`, given one."""

    async def private_chat(self, person_id: int) -> Chat | None: ...


class Outbox:
    def __init__(self, db: Database, clock: Clock, replayed_source: str | None) -> None:
        self._db, self._clock, self._replayed_source = db, clock, replayed_source
        self.platforms: dict[str, Platform] = {}
        # By platform: told of a person whose language has changed, where that changes more than their cards.
        self.on_new_language: dict[str, Callable[[int], object]] = {}

    def attach(self, platform: Platform) -> None:
        self.platforms[platform.name] = platform

    async def send(self, person_id: int, chat: Chat, card: Card, replacing: str | None = None) -> str | None:
        person = await people.find(self._db.reader, person_id)
        if person is None:
            # Nothing more is stored for someone who has been erased, and only that fact is sent.
            if card.kind == "erased":
                await self._platform_of(chat).send(chat, 0, card, replacing)
            return None
        try:
            number, card = await self._record(person_id, chat, card)
        except DiskFull:
            # A notice can wait for room, and keep its buttons. An answer cannot.
            if card.key:
                raise
            with speaking(person.language):
                return await self.send_unrecorded(chat, card, replacing)
        try:
            with speaking(person.language):
                message = await self._platform_of(chat).send(chat, number, await self._labelled(card), replacing)
        except Unavailable:
            # A trade card may have arrived all the same, and must then be closed like any other.
            if not card.proposal:
                with suppress(DiskFull):
                    async with self._db.transaction() as tx:
                        await cards.remove(tx, number)
            raise
        if proposal := card.proposal:
            # It has been sent. A press tells which message it is, if that cannot be stored now.
            with suppress(DiskFull):
                async with self._db.transaction() as tx:
                    await cards.set_message(tx, number, message)
                    if person.preferences.notices_to == "both" and card.key is None:
                        # Someone who wants everything on both apps gets the card on the other one too.
                        key = f"mirror:{proposal.id}:{proposal.revision}"
                        facts = {"proposal_id": proposal.id, "why": None, "shown_on": chat.platform}
                        await notices.add(tx, person_id, None, key, "proposal", **facts)
        return message

    async def send_unrecorded(self, chat: Chat, card: Card, replacing: str | None = None) -> str:
        """For a full disk. What its buttons mean cannot be stored, so it has none."""
        if any(card.buttons):
            why = Text(tr("The disk is full, so this card has no buttons."), "quiet")
            card = replace(card, blocks=[*card.blocks, why], buttons=())
        return await self._platform_of(chat).send(chat, 0, await self._labelled(card), replacing)

    async def _record(self, person_id: int, chat: Chat, card: Card) -> tuple[int, Card]:
        """Its number, and the card with buttons that can be pressed."""
        async with self._db.transaction() as tx:
            card = await _without_dead_ends(tx, person_id, card)
            rows = [
                [await _pressable(tx, person_id, card.book_id, button) for button in row] for row in card.buttons if row
            ]
            # A script's `/press Approve` works in any language.
            buttons = [
                (label, button.action)
                for row in rows
                for button in row
                for label in dict.fromkeys([button.label, str(in_english(button.label))])
            ]
            number = await cards.add(tx, person_id, chat, buttons, card.proposal, self._clock.now())
            if thread := await threads.current(tx, person_id, chat):
                if card.about is not None:
                    await threads.set_focus(tx, thread.id, card.about[0] if len(card.about) == 1 else None)
                if card.awaiting:
                    await threads.set_awaiting(tx, thread.id, card.awaiting)
        return number, replace(card, buttons=rows)

    def detach(self, name: str) -> None:
        self.platforms.pop(name, None)
        self.on_new_language.pop(name, None)

    async def edit(self, chat: Chat, message: str, card: Card) -> None:
        await self._platform_of(chat).edit(chat, message, await self._labelled(card))

    def _platform_of(self, chat: Chat) -> Platform:
        if chat.platform not in self.platforms:
            raise Unavailable(tr("{app} is not connected.", app=chat.platform.capitalize()))
        return self.platforms[chat.platform]

    async def _labelled(self, card: Card) -> Card:
        """It names its book where there are several. Any figure might be a price, which must say if it is not live."""
        if card.book_id:
            book = await people.book(self._db.reader, card.book_id)
            if book.label not in visible_text(card) and len(await people.books_of(self._db.reader, book.person_id)) > 1:
                card = replace(card, blocks=[*card.blocks, Text(book.label, "quiet")])
            if book.live:
                card = replace(card, title=f"{tr(LIVE)} · {card.title}".removesuffix(" · "))
        source = self._replayed_source and source_text(self._replayed_source)
        if source and (card.image or re.search(r"\d", visible_text(card))):
            sourced = Text(tr("Prices: {source}.", source=source), "quiet")
            blocks = [each for each in card.blocks if each != sourced]
            return replace(card, blocks=[*blocks, Text(tr("Prices are not live: {source}.", source=source), "quiet")])
        return card


def bound(book_id: int | None, command: str) -> str:
    return f"@{book_id} {command}" if book_id else command


def unbound(stored: str) -> tuple[int | None, str]:
    found = re.match(r"@(\d+) ", stored)
    return (int(found[1]), stored[found.end() :]) if found else (None, stored)


async def _without_dead_ends(tx: Transaction, person_id: int, card: Card) -> Card:
    """No button offers a trade in a tracked book."""
    if not any(leads_to_an_order(button) for row in card.buttons for button in row):
        return card
    books = await people.books_of(tx, person_id)
    tracked, book_id = {each.id for each in books if each.is_tracked}, card.book_id or books[0].id
    kept = [
        [b for b in row if not (leads_to_an_order(b) and (b.book_id or book_id) in tracked)] for row in card.buttons
    ]
    return replace(card, buttons=kept)


async def _pressable(tx: Transaction, person_id: int, book_id: int | None, button: Button) -> Button:
    if not button.action.startswith("/"):
        return button
    command_id = await cards.command_id(tx, person_id, bound(button.book_id or book_id, button.action))
    return replace(button, action=f"{'redo' if button.in_place else 'run'}:{command_id}:0")
