"""Threads, and what the agent remembers across them."""

import re

from bot.cards import Block, Button, Card, Item, Text, in_rows, paging
from bot.commands.declare import Call, Subject, always
from bot.commands.personal_data import scrub
from core.clock import short_time
from core.errors import BadInput
from core.language import tr
from storage import notes, threads

commands = Subject("Conversation")

_THREADS_A_PAGE = 5


@commands.command("new", public=always)
async def new(call: Call) -> Card:
    """Start a fresh thread."""
    async with call.desk.db.transaction() as tx:
        await threads.start(tx, call.person_id, call.chat, call.desk.clock.now())
    return Card(
        "notice", tr("New thread"), [Text(tr("Your book and notes carry over. /threads has the earlier ones."))]
    )


@commands.command("threads", "/threads resume 3 · /threads delete 3", reads=True)
async def list_threads(call: Call) -> Card:
    """List, resume and delete threads."""
    if found := re.fullmatch(r"(resume|delete|confirm delete) #?(\d{1,15})", call.words.lower()):
        return await _change(call, found[1], int(found[2]))
    page, rest = call.page()
    if rest:
        raise BadInput(tr("Use /threads, /threads resume 3 or /threads delete 3."))
    listed = await threads.page(call.desk.db.reader, call.person_id, (page - 1) * _THREADS_A_PAGE, _THREADS_A_PAGE + 1)
    shown = listed[:_THREADS_A_PAGE]
    blocks: list[Block] = []
    for each in shown:
        tokens = await threads.tokens_used(call.desk.db.reader, each.id)
        facts = (
            short_time(each.updated_at),
            tokens and tr("{count:,} tokens", count=tokens),
            each.id == call.thread.id and tr("this one"),
        )
        blocks.append(Item(f"{each.id}. {each.title}", [" · ".join(str(fact) for fact in facts if fact)]))
    buttons = [
        [
            Button(tr("Resume {number}", number=each.id), f"/threads resume {each.id}"),
            Button(tr("Delete {number}", number=each.id), f"/threads delete {each.id}"),
        ]
        for each in shown
    ]
    return Card(
        "threads",
        tr("Threads") if shown else tr("No threads here yet"),
        blocks,
        [*buttons, paging("/threads", page, has_more=len(listed) > len(shown))],
        {"threads": [{"id": each.id, "title": each.title} for each in shown]},
    )


@commands.command("stop", urgent=True, public=always)
async def stop(call: Call) -> Card:
    """End the answer or the research that is under way."""
    title = tr("Stopped the answer") if call.desk.answers.stop(call.thread.id) else tr("No answer was being written")
    hint = Text(tr("Trading is not affected. To stop new entries, halt; for a stop-loss, use /stoploss."))
    return Card("notice", title, [hint], [[Button(tr("Halt trading"), "/halt", "danger")]])


@commands.command("notes", reads=True)
async def list_notes(call: Call) -> Card:
    """What the agent remembers about you."""
    kept = await notes.of(call.desk.db.reader, call.person_id)
    return Card(
        "notes",
        tr("What I remember") if kept else tr("No notes"),
        [
            Text(
                "\n".join(f"{number}. {text}" for number, text in kept.items())
                or tr("Say “remember that…” to add one.")
            )
        ],
        in_rows([Button(tr("Forget {number}", number=number), f"/forget {number}") for number in kept], 3),
        {"notes": [{"id": number, "text": text} for number, text in kept.items()]},
    )


@commands.command("remember", "/remember I hold for years", listed=False)
async def remember(call: Call) -> Card:
    """Keep a note for every thread."""
    if not call.words:
        return Card("question", tr("What should I remember?"), awaiting="/remember {}")
    async with call.desk.db.transaction() as tx:
        number = await notes.add(tx, call.person_id, call.words)
    return Card("notice", "", [Text(tr("Noted: {note}", note=call.words))], [[Button(tr("Undo"), f"/forget {number}")]])


@commands.command("forget", "/forget 2", listed=False)
async def forget(call: Call) -> Card:
    """Delete a note."""
    if not re.fullmatch(r"[0-9]{1,15}", call.words):
        return await list_notes(call)
    async with call.desk.db.transaction() as tx:
        text = await notes.remove(tx, call.person_id, int(call.words))
    return Card("notice", "", [Text(tr("Forgot: {note}", note=text))], [[Button(tr("Undo"), f"/remember {text}")]])


async def _change(call: Call, verb: str, thread_id: int) -> Card:
    call.require_serving()
    thread = await threads.get(call.desk.db.reader, call.person_id, thread_id)
    if thread is None:
        raise BadInput(tr("There is no such thread; /threads lists them."))
    title = thread.title or tr("thread {number}", number=thread.id)
    if verb == "delete":
        buttons = [
            [
                Button(tr("Delete for good"), f"/threads confirm delete {thread.id}", "danger", in_place=True),
                Button(tr("Keep"), "/threads", in_place=True),
            ]
        ]
        return Card(
            "question",
            tr("Delete “{title}”?", title=title),
            [Text(tr("Its messages go. Your trades and their reasons stay."))],
            buttons,
        )
    if verb == "resume":
        async with call.desk.db.transaction() as tx:
            await threads.resume(tx, thread, call.chat)
        return Card("notice", tr("Resumed “{title}”", title=title))
    call.desk.answers.stop(thread.id)
    async with call.desk.db.transaction() as tx:
        await threads.delete(tx, thread)
    return Card("notice", tr("Deleted “{title}”", title=title), await scrub(call))
