"""What is stored for recall, and that it goes without trace."""

import random
from datetime import timedelta

import pytest

from core.market import Headline
from core.messages import Message, Role, ToolCall
from storage import documents, people, personal_data, threads
from storage.codec import dump
from storage.db import open_database, shipped_migrations
from tests.world import CHAT, MONDAY

TURN = [
    Message(Role.ASSISTANT, "Let me look.", (ToolCall("1", "quote", "{}"),), provider="p"),
    Message(Role.TOOL, "a result", call_id="1"),
    Message(Role.ASSISTANT, "I decline.", failed=True, provider="p"),
    Message(Role.ASSISTANT, "an answer", provider="p"),
]


def on_disk(folder):
    """In small letters, as the index keeps them."""
    return b"".join(path.read_bytes() for path in folder.glob("*.db*")).lower()


async def indexed(db):
    return [row[0] for row in await db.reader.all("SELECT words FROM document_words ORDER BY rowid")]


async def test_what_was_said_and_answered_is_indexed_and_nothing_else(db):
    async with db.transaction() as tx:
        thread = await threads.start(tx, (await people.ensure_owner(tx, MONDAY)).id, CHAT, MONDAY)
        turn = await threads.open_turn(tx, thread, Message(Role.USER, "a question"), "a question", MONDAY)
        await threads.extend_turn(tx, thread, turn, TURN, MONDAY)
        for said in ("/positions", "/buy 1 KO because yield", "sell half ko"):
            await threads.open_turn(tx, thread, Message(Role.DESK, "{}"), said, MONDAY)
    assert await indexed(db) == ["a question", "an answer", "/buy 1 KO because yield", "sell half ko"]
    async with db.transaction() as tx:
        await threads.delete(tx, thread)
        await threads.extend_turn(tx, thread, turn, TURN, MONDAY)
    assert await indexed(db) == []


async def test_an_upgrade_indexes_the_conversations_that_were_there(tmp_path):
    async with open_database(tmp_path / "old.db", shipped_migrations()[:2]) as db, db.transaction() as tx:
        thread = await threads.start(tx, (await people.ensure_owner(tx, MONDAY)).id, CHAT, MONDAY)
        columns = "person_id, thread_id, role, message_json, provider, created_at"
        insert = f"INSERT INTO messages ({columns}) VALUES (1, ?, ?, ?, ?, ?)"
        for each in (Message(Role.USER, "a question"), *TURN):
            await tx.run(insert, thread.id, each.role, dump(each), each.provider, MONDAY)
    async with open_database(tmp_path / "old.db") as db:
        assert await indexed(db) == ["a question", "an answer"]


async def test_storing_again_adds_nothing(db):
    headlines = [Headline("Cola  sales\nrise", "Wire", MONDAY), Headline("Half \ud83d", "\ud83d", MONDAY)]
    async with db.transaction() as tx:
        owner = await people.ensure_owner(tx, MONDAY)
        for wording in ("A draft", "A report"):
            await documents.put_headlines(tx, "KO", headlines * 2)
            await documents.put_report(tx, owner.id, 7, "KO", wording, MONDAY)
    assert await indexed(db) == ["Cola sales rise", "Half ?", "A report"]


async def test_housekeeping_bounds_headlines_by_age_and_number_and_spares_the_rest(world, monkeypatch):
    async with world.db.transaction() as tx:
        await documents.put_report(tx, 1, 1, "KO", "A report", MONDAY - timedelta(days=900))
        aged = [Headline(f"{days} days", "Wire", MONDAY - timedelta(days=days)) for days in (1, 300, 2, 400)]
        await documents.put_headlines(tx, "KO", aged)
    await world.tick()
    assert await indexed(world.db) == ["A report", "1 days", "300 days", "2 days"]
    monkeypatch.setattr(documents, "MOST_HEADLINES", 2)
    await world.tick()
    assert await indexed(world.db) == ["A report", "1 days", "2 days"]


@pytest.mark.parametrize("how", ["thread", "reports", "person"])
async def test_deleted_words_leave_no_trace_among_many_pages_and_segments(db, tmp_path, how):
    """The mark ends each word, since the index leaves out the start that a word shares with the one before."""
    luck, owned = random.Random(3), {}
    async with db.transaction() as tx:
        for mark in range(6):
            person_id = await tx.value("INSERT INTO people (role, created_at) VALUES ('member', '') RETURNING id")
            owned[f"qq{mark}zz"] = await threads.start(tx, person_id, CHAT, MONDAY)
    for number in range(100):
        async with db.transaction() as tx:
            for mark, thread in luck.choices(list(owned.items()), k=6):
                said = " ".join(f"w{luck.randrange(999)}{mark}" for _ in range(luck.randrange(1, 60)))
                if how == "reports":
                    await documents.put_report(tx, thread.person_id, number * 10 + thread.id, "KO", said, MONDAY)
                else:
                    await threads.open_turn(tx, thread, Message(Role.USER, said), said, MONDAY)
    for mark, thread in owned.items():
        assert any(mark.encode() in row[0] for row in await db.reader.all("SELECT block FROM document_words_data"))
        async with db.transaction() as tx:
            if how == "thread":
                await threads.delete(tx, thread)
            elif how == "person":
                await personal_data.erase(tx, thread.person_id, MONDAY, keep_access=False)
            for number in range(100 if how == "reports" else 0):
                await documents.drop_report(tx, number * 10 + thread.id)
        await db.scrub()
        assert on_disk(tmp_path).count(mark.encode()) == 0
