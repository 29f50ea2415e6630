"""Threads and their messages."""

from collections.abc import Sequence
from datetime import datetime

from core.messages import Message, Turn
from core.people import Chat, Thread
from storage import documents
from storage.codec import dump, load
from storage.db import Row, Sql, Transaction

_TITLE_CHARACTERS = 48


async def current(sql: Sql, person_id: int, chat: Chat) -> Thread | None:
    row = await sql.one(
        "SELECT threads.* FROM current_threads AS c JOIN threads ON threads.id = thread_id "
        "WHERE c.person_id = ? AND c.platform = ? AND c.address = ?",
        person_id,
        *_slot(chat),
    )
    return _thread(row) if row else None


async def enter(tx: Transaction, person_id: int, chat: Chat, now: datetime) -> Thread:
    """The chat's current thread, or a new one. It notes that this is where the person last wrote in it."""
    thread = await current(tx, person_id, chat)
    if thread is None:
        return await start(tx, person_id, chat, now)
    await resume(tx, thread, chat)
    return thread


async def last_private_chat(sql: Sql, person_id: int) -> Chat | None:
    thread = await current(sql, person_id, Chat("", ""))
    return await chat_of(sql, thread.id) if thread else None


async def start(tx: Transaction, person_id: int, chat: Chat, now: datetime) -> Thread:
    (row,) = await tx.all(
        "INSERT INTO threads (person_id, platform, address, updated_at) VALUES (?, ?, ?, ?) RETURNING *",
        person_id,
        chat.platform,
        chat.address,
        now,
    )
    await resume(tx, _thread(row), chat)
    return _thread(row)


async def start_apart(tx: Transaction, person_id: int, title: str, now: datetime) -> Thread:
    """For a job's turn. It is in no chat, and is not listed unless the person resumes it."""
    insert = (
        "INSERT INTO threads (person_id, platform, address, title, updated_at) VALUES (?, '', '', ?, ?) RETURNING *"
    )
    (row,) = await tx.all(insert, person_id, title, now)
    return _thread(row)


async def resume(tx: Transaction, thread: Thread, chat: Chat) -> None:
    await tx.run(
        "INSERT OR REPLACE INTO current_threads VALUES (?, ?, ?, ?)", thread.person_id, *_slot(chat), thread.id
    )
    await tx.run("UPDATE threads SET platform = ?, address = ? WHERE id = ?", chat.platform, chat.address, thread.id)
    if not chat.is_shared:
        # Private matters may now enter it, so it can never again serve a shared chat.
        await tx.run("DELETE FROM current_threads WHERE thread_id = ? AND address LIKE '-%'", thread.id)


async def get(sql: Sql, person_id: int, thread_id: int) -> Thread | None:
    row = await sql.one("SELECT * FROM threads WHERE person_id = ? AND id = ?", person_id, thread_id)
    return _thread(row) if row else None


async def chat_of(sql: Sql, thread_id: int) -> Chat | None:
    row = await sql.one("SELECT platform, address FROM threads WHERE id = ?", thread_id)
    return Chat(*row) if row else None


async def page(sql: Sql, person_id: int, offset: int, count: int) -> list[Thread]:
    """Newest first, without those in which nothing was said."""
    rows = await sql.all(
        "SELECT * FROM threads WHERE person_id = ? AND title IS NOT NULL AND platform != '' "
        "ORDER BY updated_at DESC, id DESC LIMIT ? OFFSET ?",
        person_id,
        count,
        offset,
    )
    return [_thread(row) for row in rows]


async def ids_of(sql: Sql, person_id: int) -> list[int]:
    return [row[0] for row in await sql.all("SELECT id FROM threads WHERE person_id = ?", person_id)]


async def delete(tx: Transaction, thread: Thread) -> None:
    """Its words stay in the file until `Database.scrub`."""
    await tx.run("DELETE FROM threads WHERE id = ?", thread.id)
    # The buttons of a search hold the words that were searched for, which may be this thread's.
    await tx.run("DELETE FROM button_commands WHERE person_id = ? AND command LIKE '/recall %'", thread.person_id)
    await documents.purge(tx)


async def set_focus(tx: Transaction, thread_id: int, symbol: str | None) -> None:
    await tx.run("UPDATE threads SET focus = ? WHERE id = ?", symbol, thread_id)


async def set_awaiting(tx: Transaction, thread_id: int, command: str | None) -> None:
    await tx.run("UPDATE threads SET awaiting = ? WHERE id = ?", command, thread_id)


async def set_summary(tx: Transaction, thread_id: int, summary: str, through_turn: int) -> None:
    await tx.run(
        "UPDATE threads SET summary = ?, summarised_through = ? WHERE id = ?", summary, through_turn, thread_id
    )


async def open_turn(tx: Transaction, thread: Thread, message: Message, said: str, now: datetime) -> int:
    """The first words `said` in a thread become its title."""
    words = " ".join(said.split())
    title = words if len(words) <= _TITLE_CHARACTERS else words[: _TITLE_CHARACTERS - 1] + "…"
    await tx.run("UPDATE threads SET title = coalesce(title, ?), updated_at = ? WHERE id = ?", title, now, thread.id)
    if turn_id := await _insert(tx, thread, None, message, now):
        await documents.put_said(tx, thread, turn_id, said, now)
    return turn_id


async def extend_turn(
    tx: Transaction, thread: Thread, turn_id: int, messages: Sequence[Message], now: datetime
) -> None:
    for message in messages:
        if await _insert(tx, thread, turn_id, message, now):
            await documents.put_answer(tx, thread, turn_id, message, now)


async def latest_messages(sql: Sql, thread_id: int, count: int) -> list[tuple[int, datetime, Message]]:
    """Each with its id and time, oldest first."""
    rows = await sql.all(
        "SELECT id, created_at, message_json FROM messages WHERE thread_id = ? ORDER BY id DESC LIMIT ?",
        thread_id,
        count,
    )
    return [(row[0], datetime.fromisoformat(row[1]), load(Message, row[2])) for row in reversed(rows)]


async def turns(sql: Sql, thread: Thread) -> list[Turn]:
    """Those that the summary does not cover, oldest first."""
    rows = await sql.all(
        "SELECT coalesce(turn_id, id) AS turn, message_json FROM messages "
        "WHERE thread_id = ? AND id > ? AND turn > ? ORDER BY turn, id",
        thread.id,
        thread.summarised_through,
        thread.summarised_through,
    )
    by_turn: dict[int, list[Message]] = {}
    for row in rows:
        by_turn.setdefault(row["turn"], []).append(load(Message, row["message_json"]))
    return [Turn(turn_id, tuple(messages)) for turn_id, messages in by_turn.items()]


async def tokens_used(sql: Sql, thread_id: int) -> int:
    return int(await sql.value("SELECT tokens FROM threads WHERE id = ?", thread_id) or 0)


async def _insert(tx: Transaction, thread: Thread, turn_id: int | None, message: Message, now: datetime) -> int:
    # Selecting from `threads` makes this do nothing if the thread was deleted during the turn.
    message_id = await tx.value(
        "INSERT INTO messages (person_id, thread_id, turn_id, role, message_json, provider, model, input_tokens, "
        "output_tokens, created_at) SELECT person_id, id, ?, ?, ?, ?, ?, ?, ?, ? FROM threads WHERE id = ? "
        "RETURNING id",
        turn_id,
        message.role,
        dump(message),
        message.provider,
        message.model,
        message.usage and message.usage.input_tokens,
        message.usage and message.usage.output_tokens,
        now,
        thread.id,
    )
    if usage := message.usage:
        tokens = usage.input_tokens + usage.output_tokens
        await tx.run("UPDATE threads SET tokens = tokens + ? WHERE id = ?", tokens, thread.id)
    return int(message_id or 0)


def _slot(chat: Chat) -> tuple[str, str]:
    return ("", "") if chat.is_main else (chat.platform, chat.address)


def _thread(row: Row) -> Thread:
    return Thread(
        row["id"],
        row["person_id"],
        row["title"],
        datetime.fromisoformat(row["updated_at"]),
        row["focus"],
        row["awaiting"],
        row["summary"],
        row["summarised_through"],
    )
