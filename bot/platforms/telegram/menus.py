"""Telegram's menu of commands, in each person's language."""

import asyncio
import logging

from telegram import Bot, BotCommand, BotCommandScopeChat
from telegram.error import TelegramError

from bot.commands import COMMANDS
from bot.platforms.telegram.sending import NAME
from core.language import Language, speaking, tr
from storage import people
from storage.db import Database

log = logging.getLogger(__name__)


class Menus:
    def __init__(self, bot: Bot, db: Database) -> None:
        self._bot, self._db = bot, db
        # By user. It starts empty, so that a release's new commands reach each private chat's own menu.
        self._shown: dict[str, Language] = {}
        self._in_order = asyncio.Lock()

    async def publish(self) -> None:
        """The menus that Telegram picks from by the app's language. English is for all the others."""
        for language in Language:
            code = None if language is Language.ENGLISH else language.value
            await self._bot.set_my_commands(await asyncio.to_thread(_menu, language), language_code=code)

    async def follow(self, person_id: int) -> None:
        """A private chat's own menu outranks those. After a failure, their next message tries again."""
        async with self._in_order:
            person = await people.find(self._db.reader, person_id)
            language = person.preferences.language if person else None
            user_id = language and await people.user_id_on(self._db.reader, NAME, person_id)
            if not language or not user_id or self._shown.get(user_id) is language:
                return
            try:
                await self._bot.set_my_commands(_menu(language), BotCommandScopeChat(int(user_id)))
            except TelegramError as error:
                log.warning("A Telegram menu could not be set (%s)", type(error).__name__)
            else:
                self._shown[user_id] = language


def _menu(language: Language) -> list[BotCommand]:
    with speaking(language):
        return [BotCommand(each.name, tr(each.summary)) for each in COMMANDS.values() if each.listed]
