"""Plays a transcript that was written in English for someone who has chosen Chinese.

The app really shows Chinese. What it shows is put back into English by the very messages that made it, so every
expectation of the transcript still holds it to account, and any English that was shown as it is fails the test.
"""

import re
import unicodedata
from dataclasses import replace
from functools import cache

from bot.locales import FILES
from core import language
from market.directory import DIRECTORY
from tests import catalogue
from tests.apps import Person

_ENGLISH = re.compile(r"(?<![\w/$.-])[A-Za-z][a-z']+(?: [a-z][a-z']*)*(?![\w.]?[A-Za-z0-9_])")
_COMMAND = re.compile(r"(?:https:/)?/[a-z]+[ -~]*")
# The heading of /lang is in both languages, and a model's profile goes by its name.
_NAMES = "Language default"


class Loose(str):
    """Capitals cannot be told on the way back, since Chinese has none, and it pads and punctuates in its own way."""

    def __contains__(self, part):
        return _loosely(part) in _loosely(self)

    def __eq__(self, other):
        return _loosely(self) == _loosely(other)

    def __hash__(self):
        return hash(_loosely(self))


class InChinese(Person):
    def __init__(self, person, monkeypatch):
        super().__init__()
        self._person, self._said, self._english, self._seen = person, [], {}, {}
        filled = language._filled

        def noting(*arguments):
            text = filled(*arguments)
            if isinstance(text, language.Translated) and not text.isascii():
                self._english[text.replace(" ", "")] = text.english
            return text

        monkeypatch.setattr(language, "_filled", noting)

    async def say(self, text):
        self._said.append(text)
        await self._person.say(text)

    async def send_file(self, name, content):
        self._said += [name, content.decode(errors="ignore")]
        await self._person.send_file(name, content)

    async def press(self, seen, label):
        index = next(n for n, each in enumerate(seen.buttons) if each.casefold().startswith(label.casefold()))
        await self._person.press(seen.raw, seen.raw.buttons[index])

    async def catch_up(self):
        await self._person.catch_up()

    def shown(self):
        return [
            replace(each, text=self._back(each.text), buttons=list(map(self._back, each.buttons)), raw=each)
            for each in self._person.shown()
        ]

    def left_in_english(self, given):
        """`given` is what came from outside the desk, such as a model's words and headlines."""
        allowed = " ".join([_kept_on_purpose(), _NAMES, *self._said, *given]).casefold()
        return sorted(
            {
                each
                for text in self._seen
                for each in _ENGLISH.findall(_COMMAND.sub("", text))
                if each.casefold() not in allowed
            }
        )

    def _back(self, shown):
        if shown not in self._seen:
            text, before = shown, None
            while text != before and (made := [each for each in self._english if each in text.replace(" ", "")]):
                pattern = "|".join(" *".join(map(re.escape, each)) for each in sorted(made, key=len, reverse=True))
                text, before = re.sub(pattern, lambda found: self._english[found[0].replace(" ", "")], text), text
            self._seen[shown] = Loose(text)
        return self._seen[shown]


def _loosely(text):
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


@cache
def _kept_on_purpose():
    """Commands' own words, and names."""
    chinese = (each.string for each in catalogue.read(FILES[language.Language.CHINESE]) if each.id)
    return " ".join([*map(str, chinese), *(each.instrument.name for each in DIRECTORY.values())])
