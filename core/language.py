"""The language of the person being served, and the functions that put text into it.

A message is an English literal with `{named}` places, which is how Babel finds it. Values are never templates.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum
from gettext import NullTranslations

from core.patterns import LazyPattern


class Language(StrEnum):
    ENGLISH = "en"
    CHINESE = "zh"

    @classmethod
    def of_locale(cls, code: str | None) -> "Language":
        """From an app's own, such as `zh-hans` or `en_GB`."""
        return cls.CHINESE if (code or "").lower().startswith("zh") else cls.ENGLISH

    @classmethod
    def named(cls, words: str) -> "Language | None":
        """As a person would ask for it."""
        if re.search(r"(?i)^(zh|cn|chinese|mandarin)|[中汉简]", words):
            return cls.CHINESE
        return cls.ENGLISH if re.match(r"(?i)en|英", words) else None


class Translated(str):
    """It remembers its English, for the log."""

    __slots__ = ("english",)
    english: str


# `bot.locales` fills this in, since reading a catalogue is I/O.
CATALOGUES: dict[Language, Callable[[], NullTranslations]] = {}
_spoken = ContextVar("spoken", default=Language.ENGLISH)
_overriding = ContextVar[Language | None]("overriding", default=None)


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """For this task and those that it starts."""
    token = _spoken.set(language)
    try:
        yield
    finally:
        _spoken.reset(token)


@contextmanager
def overriding(language: Language | None) -> Iterator[None]:
    """Meanwhile it stands in for the person's own choice, which stays as it is stored."""
    token = _overriding.set(language)
    try:
        yield
    finally:
        _overriding.reset(token)


def in_force(chosen: Language | None) -> Language:
    return _overriding.get() or chosen or Language.ENGLISH


def spoken() -> Language:
    return _spoken.get()


def tr(message: str, /, **values: object) -> str:
    return _filled(message, lambda catalogue: catalogue.gettext(message), values)


def tr_plural(one: str, many: str, count: object, /, **values: object) -> str:
    """`{count}` is the count, unless `values` words it otherwise."""
    english, form = (one, 1) if count == 1 else (many, 2)
    return _filled(english, lambda catalogue: catalogue.ngettext(one, many, form), {"count": count, **values})


def tr_context(context: str, message: str, /, **values: object) -> str:
    """For English that is the same in two senses, such as the "Close" of a button and that of a day."""
    return _filled(message, lambda catalogue: catalogue.pgettext(context, message), values)


def tr_later(message: str) -> str:
    """Marks a constant for the catalogue. It is put through `tr` where it is shown."""
    return message


def listed(items: Iterable[str]) -> str:
    return tr_context("between the items of a list", ", ").join(items)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves a ticker further on in capitals."""
    return text[:1].upper() + text[1:]


def in_english(value: object) -> object:
    """A translated text, or an error that has one, as it would have been in English."""
    text = value.args[0] if isinstance(value, Exception) and value.args else value
    return text.english if isinstance(text, Translated) else value


def pattern_of(message: str) -> LazyPattern:
    """Matches the message in English once it is filled in, with a group for each of its places."""
    return LazyPattern(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+)", re.escape(message)))


def _filled(english: str, look_up: Callable[[NullTranslations], str], values: Mapping[str, object]) -> str:
    language = _spoken.get()
    if language is Language.ENGLISH:
        return english.format_map(values) if values else english
    template = look_up(CATALOGUES[language]())
    text = Translated(template.format_map(values) if values else template)
    text.english = english.format_map({name: in_english(each) for name, each in values.items()}) if values else english
    return text
