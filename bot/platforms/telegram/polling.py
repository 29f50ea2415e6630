"""Takes Telegram's updates, identifies their senders, and hands them to the router."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from httpx import create_ssl_context
from telegram import Bot, CallbackQuery, Message, Update
from telegram.constants import ChatType
from telegram.error import Conflict, InvalidToken, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from bot.incoming import Incoming
from bot.intents import command_named_by
from bot.platforms.telegram.crowd import Crowd
from bot.platforms.telegram.files import attachment_of
from bot.platforms.telegram.menus import Menus
from bot.platforms.telegram.sending import NAME, TelegramSender, chat_of, flood_seconds, name_of
from bot.router import Router
from core.errors import CannotStart, Unavailable
from core.language import tr_later
from core.people import Chat
from storage import people

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_SECONDS = 25
_LONGEST_BACKOFF_SECONDS = 30
# A press is acknowledged this soon, whether or not its work is done.
_ACKNOWLEDGE_SECONDS = 0.8
_DRAIN_SECONDS = 10
# A poll costs as much as an answer, so in a crowd each waits to bring several updates.
_GATHERING_SECONDS = 0.06
_TOKEN_SHAPE = re.compile(r"[0-9]+:[A-Za-z0-9_-]+")
# The library's own message holds the token.
_REFUSED = "Telegram refused TELEGRAM_BOT_TOKEN. Copy it again from @BotFather."


def _connect(token: str, base_url: str) -> tuple[Bot, tuple[HTTPXRequest, HTTPXRequest]]:
    # Each client would otherwise read the trusted certificates for itself.
    trust = {"verify": create_ssl_context()}
    requests = (
        HTTPXRequest(connection_pool_size=32, read_timeout=20, write_timeout=20, pool_timeout=10, httpx_kwargs=trust),
        HTTPXRequest(httpx_kwargs=trust),
    )
    return Bot(token, f"{base_url.rstrip('/')}/bot", f"{base_url.rstrip('/')}/file/bot", *requests), requests


async def check(token: str, base_url: str) -> str:
    """The bot's username. Raises `CannotStart` or `Unavailable`."""
    if not _TOKEN_SHAPE.fullmatch(token):
        raise CannotStart(_REFUSED)
    bot, requests = _connect(token, base_url)
    try:
        return (await bot.get_me()).username or ""
    except InvalidToken:
        raise CannotStart(_REFUSED) from None
    except TelegramError as error:
        raise Unavailable(
            f"Telegram could not be reached ({type(error).__name__}). Check the network and TELEGRAM_BASE_URL."
        ) from None
    finally:
        for request in requests:
            await request.shutdown()


class Telegram:
    name = NAME

    def __init__(
        self,
        router: Router,
        token: str,
        base_url: str,
        owner_id: int | None,
        announce: Callable[[str], None],
        backoff_seconds: float = 1,
    ) -> None:
        self._router, self._desk, self._owner_id = router, router.desk, owner_id
        self._announce, self._backoff_seconds = announce, backoff_seconds
        self._bot, self._requests = _connect(token, base_url)
        self._menus, self._crowd = Menus(self._bot, self._desk.db), Crowd()
        # Set once any halt that was sent while the desk was down is in force.
        self.ready = asyncio.Event()
        self._handling: set[asyncio.Task[None]] = set()

    async def serve(self) -> None:
        """Until cancelled, through any outage. Raises `CannotStart` if Telegram refuses the token."""
        desk, publishing = self._desk, asyncio.create_task(self._publish_menus())
        try:
            if not _TOKEN_SHAPE.fullmatch(self._bot.token):
                raise CannotStart(_REFUSED)
            if self._owner_id:
                await desk.access.bind_owner(NAME, str(self._owner_id), desk.owner_id)
            await self._insist(self._bot.initialize)
            await self._insist(self._bot.delete_webhook)
            desk.outbox.attach(TelegramSender(self._bot, desk.db, self._backoff_seconds))
            desk.outbox.on_new_language[NAME] = lambda person_id: self._start(self._menus.follow(person_id))
            desk.access.ways_in[NAME] = lambda code: f"https://t.me/{self._bot.username}?start={code}"
            self._announce(f"Pocketdesk is on Telegram as @{self._bot.username}.")
            await self._poll()
        finally:
            publishing.cancel()
            if self._handling:
                for late in (await asyncio.wait(self._handling, timeout=_DRAIN_SECONDS))[1]:
                    late.cancel()
            desk.outbox.detach(NAME)
            for request in self._requests:
                await request.shutdown()

    async def _publish_menus(self) -> None:
        """Whoever was waiting for the desk is answered first, since this loads every language."""
        await self.ready.wait()
        await self._desk.caught_up.wait()
        if self._handling:
            await asyncio.wait(self._handling)
        # Polling reports a token that is refused.
        with suppress(CannotStart):
            await self._insist(self._menus.publish)

    async def _poll(self) -> None:
        offset: int | None = None

        # Edited messages are not asked for, so an edit can never run a command again.
        def fetch() -> Awaitable[tuple[Update, ...]]:
            wait = _POLL_SECONDS if self.ready.is_set() else 0
            return self._bot.get_updates(offset, timeout=wait, allowed_updates=["message", "callback_query"])

        while True:
            if code := await self._desk.access.owner_code(NAME, self._desk.owner_id):
                link = self._desk.access.ways_in[NAME](code)
                self._announce(f"To become its owner, open this link within the hour. It works once:\n{link}")
            updates = await self._insist(fetch)
            self._desk.health.note("Telegram")
            # After a quiet week the ids restart at random, so an old offset must not linger.
            offset = updates[-1].update_id + 1 if updates else None
            self._crowd.note((each.effective_user.id for each in updates if each.effective_user), time.monotonic())
            for update in updates:
                try:
                    await self._take(update)
                except Exception:
                    log.exception("An update could not be taken up")
            if not updates:
                self.ready.set()
            if self._crowd.is_here:
                await asyncio.sleep(_GATHERING_SECONDS)

    async def _take(self, update: Update) -> None:
        if update.callback_query:
            await self._take_press(update.callback_query)
        elif update.message:
            await self._take_message(update.message)

    async def _insist(self, request: Callable[[], Awaitable[T]]) -> T:
        failures = 0
        while True:
            try:
                return await request()
            except InvalidToken:
                raise CannotStart(_REFUSED) from None
            except RetryAfter as error:
                await asyncio.sleep(flood_seconds(error))
            except TelegramError as error:
                rival = tr_later("another program is using this bot's token; stop it")
                trouble = rival if isinstance(error, Conflict) else tr_later("not answering")
                self._desk.health.note("Telegram", trouble)
                if not failures:
                    log.warning("Telegram: %s (%s). Retrying.", trouble, error)
                failures += 1
                await asyncio.sleep(min(self._backoff_seconds * failures, _LONGEST_BACKOFF_SECONDS))

    async def _take_message(self, message: Message) -> None:
        # An anonymous admin or a channel could be anyone.
        if message.from_user is None or message.sender_chat:
            return
        text = message.caption if message.document else message.text
        user, private = message.from_user, message.chat.type == ChatType.PRIVATE
        person, just_admitted = await self._desk.access.admit(
            NAME, str(user.id), user.full_name, (private and text) or ""
        )
        text = "/start" if just_admitted else text
        first = (text or "").partition(" ")[0]
        addressee = first.partition("@")[2] if first.startswith("/") else ""
        if person is None or addressee.lower() not in ("", self._bot.username.lower()):
            return
        # A voice note cannot name the bot, so in a group it must be a reply to one of the bot's messages.
        answered = message.reply_to_message.from_user if message.voice and message.reply_to_message else None
        spoken_to = answered is not None and answered.id == self._bot.id
        if text is None and not (message.effective_attachment and (private or spoken_to)):
            return
        # A bot that administers a group is shown every file in it, and most are not for the desk.
        if message.document and not private and not (first.startswith("/") or f"@{self._bot.username}" in (text or "")):
            return

        async def delete() -> bool:
            with suppress(TelegramError):
                return await message.delete()
            return False

        incoming = Incoming(
            person.id,
            chat_of(message),
            key=f"{NAME}:{self._bot.id}:{message.chat_id}:{message.message_id}",
            text=text and text.replace(f"@{self._bot.username}", ""),
            message=name_of(message.reply_to_message) if message.reply_to_message else None,
            age=datetime.now(UTC) - message.date,
            rate_limited=True,
            locale=user.language_code,
            delete=delete,
            attachment=attachment_of(message),
        )
        handling = self._handle(incoming)
        if not self.ready.is_set() and command_named_by(incoming.text or "") == "halt":
            await asyncio.wait([handling])

    async def _take_press(self, query: CallbackQuery) -> None:
        person = await people.identified(self._desk.db.reader, NAME, str(query.from_user.id))
        if person and query.data:
            self._start(self._press(query, person.id))

    async def _press(self, query: CallbackQuery, person_id: int) -> None:
        answered = False

        async def answer(text: str | None = None) -> bool:
            nonlocal answered
            if answered:
                return False
            answered = True
            with suppress(TelegramError):
                return await query.answer(text)
            return False

        # Telegram leaves out a message that is too old to reach.
        message = query.message if isinstance(query.message, Message) else None
        incoming = Incoming(
            person_id,
            chat_of(message) if message else Chat(NAME, str(query.from_user.id)),
            key=f"{NAME}:press:{query.id}",
            press=query.data,
            message=name_of(message) if message else None,
            locale=query.from_user.language_code,
            toast=answer,
        )
        handling = self._handle(incoming)
        await asyncio.wait([handling], timeout=_ACKNOWLEDGE_SECONDS)
        await answer()

    def _handle(self, incoming: Incoming) -> asyncio.Task[None]:
        """The menu follows, since this may be the event that gives the person their language."""
        handling = self._start(self._router.handle(incoming))

        async def follow() -> None:
            await asyncio.wait([handling])
            await self._menus.follow(incoming.person_id)

        # It can wait for their next message.
        if not self._crowd.is_here:
            self._start(follow())
        return handling

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._handling.add(task)
        task.add_done_callback(self._handling.discard)
        return task
