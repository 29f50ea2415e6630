"""What recall searches: conversations and reports, each a person's own, and headlines, which are nobody's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from core.han import HAN
from core.market import Headline
from core.messages import ANSWERED_IN_PRIVATE, Message, Role
from core.people import Thread
from storage.db import Transaction

Kind = Literal["conversation", "report", "headline"]

HEADLINES_KEPT = timedelta(days=365)
MOST_HEADLINES = 20_000
_LONGEST_HEADLINE = 500
# Kana and Chinese characters, which are written with no spaces between words.
UNSPACED = f"\u3040-\u30ff{HAN}"


@dataclass(frozen=True)
class Document:
    id: int
    kind: Kind
    text: str
    at: datetime
    author: str
    symbol: str | None
    thread_id: int | None
    turn_id: int | None
    report_id: int | None


async def put_report(tx: Transaction, person_id: int, report_id: int, symbol: str, text: str, at: datetime) -> None:
    """Takes the place of any earlier text of that report."""
    await drop_report(tx, report_id)
    await _add(tx, "report", text, at, person_id=person_id, report_id=report_id, symbol=symbol)


async def drop_report(tx: Transaction, report_id: int) -> None:
    """Its words stay in the file until `Database.scrub`."""
    if await tx.run("DELETE FROM documents WHERE report_id = ?", report_id):
        await purge(tx)


async def put_headlines(tx: Transaction, symbol: str, headlines: Sequence[Headline]) -> None:
    """Safe to repeat."""
    stored = "SELECT 1 FROM documents WHERE symbol = ? AND at = ? AND kind = 'headline' AND text = ?"
    for each in headlines:
        title = storable(" ".join(each.title.split())[:_LONGEST_HEADLINE])
        if title and not await tx.value(stored, symbol, each.published_at, title):
            await _add(tx, "headline", title, each.published_at, symbol=symbol, author=storable(each.publisher))


async def put_said(tx: Transaction, thread: Thread, turn_id: int, said: str, at: datetime) -> None:
    """A slash command is left out, unless it gives a reason."""
    if not said.startswith("/") or re.search(" because |因为|理由[:：]", said.lower()):
        await _add_to_thread(tx, thread, turn_id, Role.USER, said, at)


async def put_answer(tx: Transaction, thread: Thread, turn_id: int, message: Message, at: datetime) -> None:
    """Does nothing for a tool's call or result."""
    if message.role is Role.ASSISTANT and not (message.calls or message.failed or message.text == ANSWERED_IN_PRIVATE):
        await _add_to_thread(tx, thread, turn_id, Role.ASSISTANT, message.text, at)


async def prune_headlines(tx: Transaction, now: datetime) -> None:
    await tx.run("DELETE FROM documents WHERE person_id IS NULL AND at < ?", now - HEADLINES_KEPT)
    await tx.run(
        "DELETE FROM documents WHERE id IN "
        "(SELECT id FROM documents WHERE person_id IS NULL ORDER BY at DESC LIMIT -1 OFFSET ?)",
        MOST_HEADLINES,
    )


async def purge(tx: Transaction) -> None:
    """FTS5 deletes by adding a marker that spells each word again. Merging all its segments drops both."""
    await tx.run("INSERT INTO document_words (document_words) VALUES ('optimize')")


def spaced(text: str) -> str:
    """FTS5 would take a whole Chinese sentence for one word, so each character is made a word."""
    return re.sub(f"[{UNSPACED}]", r" \g<0> ", text)


def storable(text: str) -> str:
    """A feed or a model can send half of a surrogate pair, which is not UTF-8."""
    return text.encode(errors="replace").decode().replace("\0", " ")


async def _add_to_thread(tx: Transaction, thread: Thread, turn_id: int, role: Role, text: str, at: datetime) -> None:
    if text.strip():
        await _add(
            tx, "conversation", text, at, person_id=thread.person_id, thread_id=thread.id, turn_id=turn_id, author=role
        )


async def _add(tx: Transaction, kind: Kind, text: str, at: datetime, **columns: object) -> None:
    text = storable(text)
    insert = f"INSERT INTO documents (kind, text, at, {', '.join(columns)}) VALUES (?, ?, ?{', ?' * len(columns)})"
    document_id = await tx.value(f"{insert} RETURNING id", kind, text, at, *columns.values())
    await tx.run("INSERT INTO document_words (rowid, words) VALUES (?, ?)", document_id, spaced(text))
