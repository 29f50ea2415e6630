"""Sends and edits Telegram messages, within its flood limits."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from telegram import Bot, InlineKeyboardMarkup, InputMediaPhoto, LinkPreviewOptions, Message
from telegram.error import BadRequest, ChatMigrated, Forbidden, RetryAfter, TelegramError, TimedOut

from bot.cards import Card
from bot.outbox import Undeliverable
from bot.platforms.drafts import EditedDraft
from bot.platforms.telegram.rendering import CAPTION_LIMIT, Part, keyboard, parts
from core.errors import Unavailable
from core.people import Chat
from storage import people
from storage.db import Database

T = TypeVar("T")

NAME = "telegram"
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
_PHOTO = ":photo"
_NETWORK_TRIES = 3
_FLOOD_TRIES = 8
_PREVIEW_SECONDS, _GROUP_PREVIEW_SECONDS = 1.2, 3.5


def chat_of(message: Message) -> Chat:
    """A topic is a chat of its own. Reply chains have a thread id too, and are not topics."""
    topic = message.message_thread_id if message.is_topic_message else None
    return Chat(NAME, f"{message.chat_id}/{topic}" if topic and topic != 1 else str(message.chat_id))


def name_of(message: Message) -> str:
    return f"{message.message_id}{_PHOTO * bool(message.photo)}"


def flood_seconds(error: RetryAfter) -> float:
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


class TelegramSender:
    name = NAME

    def __init__(self, bot: Bot, db: Database, backoff_seconds: float = 1) -> None:
        self._bot, self._db, self._backoff_seconds = bot, db, backoff_seconds
        self._quiet_until: dict[int, float] = {}

    async def send(self, chat: Chat, number: int, card: Card, replacing: str | None) -> str:
        pieces, buttons = parts(card), keyboard(card)
        place: dict[str, Any] = _place(chat) | ({"disable_notification": True} if card.silent else {})
        if file := card.file:
            await self._call(chat, lambda: self._bot.send_document(document=file.content, filename=file.name, **place))
        if card.image and len(pieces) == 1 and pieces[0].length <= CAPTION_LIMIT:
            sent = [await _or_plain(partial(self._photo, chat, place, card.image), pieces[0], buttons, replacing)]
        else:
            sent = [await self._photo(chat, place, card.image, Part("", 0, []), None, None)] if card.image else []
            for piece in pieces:
                last_buttons, in_place = buttons if piece is pieces[-1] else None, None if sent else replacing
                sent.append(await _or_plain(partial(self._text, chat, place), piece, last_buttons, in_place))
        if replacing and replacing not in sent:
            # It could not become this card, as a run's progress cannot become a chart.
            with suppress(Unavailable):
                await self._call(chat, partial(self._bot.delete_message, **_target(chat, replacing)), patient=False)
        return sent[-1]

    async def edit(self, chat: Chat, message: str, card: Card) -> None:
        await self._edit(chat, message, parts(card)[0], keyboard(card))

    def draft(self, chat: Chat, message: str | None = None) -> EditedDraft:
        pause = _GROUP_PREVIEW_SECONDS if chat.is_shared else _PREVIEW_SECONDS
        return EditedDraft(partial(self._preview, chat), pause, message)

    async def private_chat(self, person_id: int) -> Chat | None:
        user_id = await people.user_id_on(self._db.reader, NAME, person_id)
        return Chat(NAME, user_id) if user_id else None

    async def _preview(self, chat: Chat, message: str | None, card: Card) -> str | None:
        """One try, and none while Telegram asks for quiet. Returns the message that shows a preview."""
        if self._quiet_until.get(_chat_id(chat), 0) > time.monotonic():
            return message
        piece = parts(card)[-1]
        with suppress(Unavailable):
            if message is None:
                return await self._text(chat, _place(chat), piece, keyboard(card), None, patient=False)
            await self._edit(chat, message, piece, keyboard(card), patient=False)
        return message

    async def _text(
        self,
        chat: Chat,
        place: dict[str, Any],
        piece: Part,
        buttons: InlineKeyboardMarkup | None,
        replacing: str | None,
        patient: bool = True,
    ) -> str:
        if replacing and (not replacing.endswith(_PHOTO) or piece.length <= CAPTION_LIMIT):
            # If the person has deleted that message, a new one takes its place.
            with suppress(Undeliverable):
                await self._edit(chat, replacing, piece, buttons)
                return replacing
        sent = await self._call(
            chat,
            lambda: self._bot.send_message(
                text=piece.text,
                entities=piece.entities,
                link_preview_options=_NO_PREVIEW,
                reply_markup=buttons,
                **place,
            ),
            patient,
        )
        return name_of(sent)

    async def _photo(
        self,
        chat: Chat,
        place: dict[str, Any],
        image: bytes,
        caption: Part,
        buttons: InlineKeyboardMarkup | None,
        replacing: str | None,
    ) -> str:
        if replacing and replacing.endswith(_PHOTO):
            media = InputMediaPhoto(image, caption.text, caption_entities=caption.entities, filename="chart.png")
            with suppress(Undeliverable):
                await self._change(
                    chat, lambda: self._bot.edit_message_media(media, reply_markup=buttons, **_target(chat, replacing))
                )
                return replacing
        sent = await self._call(
            chat,
            lambda: self._bot.send_photo(
                photo=image,
                filename="chart.png",
                caption=caption.text or None,
                caption_entities=caption.entities or None,
                reply_markup=buttons,
                **place,
            ),
        )
        return name_of(sent)

    async def _edit(
        self, chat: Chat, message: str, piece: Part, buttons: InlineKeyboardMarkup | None, patient: bool = True
    ) -> None:
        where = {**_target(chat, message), "reply_markup": buttons}

        def request() -> Awaitable[object]:
            if message.endswith(_PHOTO):
                return self._bot.edit_message_caption(caption=piece.text, caption_entities=piece.entities, **where)
            return self._bot.edit_message_text(
                piece.text, entities=piece.entities, link_preview_options=_NO_PREVIEW, **where
            )

        await self._change(chat, request, patient)

    async def _change(self, chat: Chat, request: Callable[[], Awaitable[object]], patient: bool = True) -> None:
        try:
            await self._call(chat, request, patient, repeatable=True)
        except Undeliverable as error:
            if "not modified" not in str(error).lower():
                raise

    async def _call(
        self, chat: Chat, request: Callable[[], Awaitable[T]], patient: bool = True, repeatable: bool = False
    ) -> T:
        """A send that timed out may have arrived, so only a `repeatable` request is tried again after one."""
        chat_id, floods, failures = _chat_id(chat), 0, 0
        while True:
            await asyncio.sleep(max(0, self._quiet_until.get(chat_id, 0) - time.monotonic()))
            try:
                return await request()
            except RetryAfter as error:
                self._quiet_until[chat_id] = time.monotonic() + flood_seconds(error)
                if not patient or (floods := floods + 1) >= _FLOOD_TRIES:
                    raise Unavailable("Telegram is limiting messages.") from None
            # These come first: BadRequest is a kind of NetworkError.
            except (BadRequest, Forbidden, ChatMigrated) as error:
                raise Undeliverable(f"Telegram refused the message: {error.message}") from None
            except TelegramError as error:
                failures += 1
                if not patient or failures >= _NETWORK_TRIES or (isinstance(error, TimedOut) and not repeatable):
                    raise Unavailable(f"Telegram is not answering ({type(error).__name__}).") from None
                await asyncio.sleep(self._backoff_seconds * failures)


async def _or_plain(
    send: Callable[[Part, InlineKeyboardMarkup | None, str | None], Awaitable[str]],
    piece: Part,
    buttons: InlineKeyboardMarkup | None,
    replacing: str | None,
) -> str:
    """Styles that Telegram refuses must not cost the text, or the parts after it."""
    try:
        return await send(piece, buttons, replacing)
    except Undeliverable as error:
        if "entit" not in str(error).lower():
            raise
    return await send(replace(piece, entities=[]), buttons, replacing)


def _chat_id(chat: Chat) -> int:
    return int(chat.address.partition("/")[0])


def _place(chat: Chat) -> dict[str, Any]:
    topic = chat.address.partition("/")[2]
    return {"chat_id": _chat_id(chat), "message_thread_id": int(topic) if topic else None}


def _target(chat: Chat, message: str) -> dict[str, Any]:
    return {"chat_id": _chat_id(chat), "message_id": int(message.removesuffix(_PHOTO))}
