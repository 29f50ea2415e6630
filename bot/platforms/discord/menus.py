"""The words of the slash commands in every language. Discord shows each person those of their app."""

from collections.abc import Callable

import discord
from discord import app_commands

from core.language import Language, speaking

_LONGEST_DESCRIPTION = 100


def in_each_language(text: Callable[[], str]) -> app_commands.locale_str:
    worded = {}
    for language in Language:
        with speaking(language):
            worded[language] = text()[:_LONGEST_DESCRIPTION]
    return app_commands.locale_str(worded.pop(Language.ENGLISH), others=worded)


class Translator(app_commands.Translator):
    async def translate(
        self, string: app_commands.locale_str, locale: discord.Locale, context: app_commands.TranslationContextTypes
    ) -> str | None:
        """Names have no translation: they are typed."""
        found: str | None = string.extras.get("others", {}).get(Language.of_locale(locale.value))
        return found
