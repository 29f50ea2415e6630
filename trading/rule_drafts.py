"""From words to a draft of rule changes. Nothing here can confirm one."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from core.cooling import ReadBack, judge
from core.errors import BadInput, UnknownSymbol
from core.house_rules import EARNINGS, Change, present
from core.instruments import Instrument
from core.language import tr
from core.people import Book
from core.rule_words import Reading, read_rules
from market.symbols import known_symbol
from storage import rule_drafts
from storage.db import Transaction

Resolve = Callable[[str], Awaitable[Instrument]]

_MOST_CHANGES = 20


async def read(words: str, book: Book, resolve: Resolve) -> Reading:
    """With each banned name resolved. Raises `BadInput`, or `Unavailable` if a name cannot be looked up."""
    reading = read_rules(words, lambda name: _is_symbol(name) or name.upper() in book.rules.banned)
    changes: dict[tuple[str, str], Change] = {}
    for typed in reading.changes:
        subjects = await _symbols(typed.subject, book, resolve) if typed.field == "banned" else [typed.subject]
        for change in (replace(typed, subject=subject) for subject in subjects):
            if changes.setdefault(change.key, change) != change:
                raise BadInput(tr("That sets “{label}” twice; say it once. Nothing was changed.", label=change.label))
        if len(changes) > _MOST_CHANGES:
            raise BadInput(tr("One card can change {most} rules at most. Nothing was changed.", most=_MOST_CHANGES))
    return Reading(tuple(changes.values()), reading.unread)


async def draft(tx: Transaction, book_id: int, reading: Reading, cause: str, by: str, now: datetime) -> ReadBack:
    """One `cause` makes one draft. A draft that would change nothing is not stored, and has the id 0."""
    standing = await rule_drafts.standing(tx, book_id, now)
    book, effects = standing.book, judge(standing, reading.changes)
    assumed = tuple(_assumed(book, reading.changes))
    shown = ReadBack(0, book.id, book.label, effects, now, assumed, reading.unread)
    if all(effect.is_idle for effect in effects):
        return shown
    stored = await rule_drafts.add(tx, book, reading.changes, reading.unread, cause, by, now)
    return replace(shown, draft_id=stored.id, expires_at=stored.expires_at)


def _assumed(book: Book, changes: Sequence[Change]) -> list[str]:
    window, block = (next((each for each in changes if each.field == field), None) for field in EARNINGS)
    days = present(book, EARNINGS[0]).shown
    return [tr("{days} before earnings", days=days)] if block and block.figure and not window else []


def _is_symbol(name: str) -> bool:
    return bool(known_symbol(name) or re.fullmatch(r"\$[A-Za-z][\w.-]{0,11}|[A-Z]{1,5}(?:[.-][A-Z]{1,3})?", name))


async def _symbols(typed: str, book: Book, resolve: Resolve) -> list[str]:
    words = typed.split()
    if len(words) > _MOST_CHANGES:
        raise BadInput(tr("One card can change {most} rules at most. Nothing was changed.", most=_MOST_CHANGES))
    if len(words) > 1 and (known_symbol(typed) or not any(map(_is_symbol, words))):
        with suppress(UnknownSymbol):
            return [(await resolve(typed)).symbol]
    # A ban can be lifted even when the data source no longer knows the symbol.
    return [
        symbol if (symbol := word.upper().removeprefix("$")) in book.rules.banned else (await resolve(word)).symbol
        for word in words
    ]
