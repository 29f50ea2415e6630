"""Bringing a portfolio: a file, its preview and its Confirm."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from bot.cards import Button, Card, Text, in_rows
from bot.cards.imports import changed_card, effect, how_to_card, reading_card
from bot.commands import holdings as by_hand
from bot.commands.books import is_a_name
from bot.commands.declare import Call, Subject
from core.errors import BadInput
from core.language import tr, tr_later, tr_plural
from core.limits import MAX_BOOKS
from storage import holdings, people, uploads
from storage.uploads import Preview, Upload
from trading.imports.books import digest_of, state_of
from trading.imports.reading import read_portfolio
from trading.imports.results import Doubt, shown

commands = Subject("Books and data")

_ID = r"([0-9]{1,15})"
_MOST_ANSWERS = 8


@commands.command(
    "import",
    "/import · /import add 10 KO at 60 · /import remove KO",
    notes=tr_later(
        "Send a CSV or xlsx file at any time. With the caption /import ira, it goes to a book of that name."
    ),
)
async def bring(call: Call) -> Card:
    """Track a portfolio from your broker's file, or by hand."""
    verb, _, rest = call.words.partition(" ")
    if call.attachment:
        return await _receive(call, call.attachment.name, await call.attachment.read())
    if verb.lower() in by_hand.VERBS:
        return await by_hand.VERBS[verb.lower()](call, rest)
    if found := re.fullmatch(rf"confirm {_ID} {_ID}", call.words):
        return await _confirm(call, int(found[1]), int(found[2]))
    if found := re.fullmatch(rf"read {_ID} (\S+)((?: \w+)*)", call.words):
        upload = await uploads.get(call.desk.db.reader, call.person_id, int(found[1]))
        name = "" if found[2] == "-" else _book_name(found[2])
        return await _preview(call, upload, name, found[3].split()[-_MOST_ANSWERS:]) if upload else _dealt_with()
    if found := re.fullmatch(rf"cancel {_ID}", call.words):
        async with call.desk.db.transaction() as tx:
            was_waiting = await uploads.remove(tx, call.person_id, int(found[1]))
        return Card("notice", tr("Nothing was imported, and I have deleted the file")) if was_waiting else _dealt_with()
    return how_to_card()


async def _receive(call: Call, file_name: str, content: bytes) -> Card:
    name = call.words and _book_name(call.words)
    async with call.desk.db.transaction() as tx:
        upload = await uploads.add(tx, call.person_id, shown(file_name), content, call.desk.clock.now())
    return await _preview(call, upload, name, ())


async def _preview(call: Call, upload: Upload, name: str, answers: Sequence[str]) -> Card:
    """The file is kept only while its card has a button."""
    card = None
    try:
        card = await _read(call, upload, name, answers)
        return card
    finally:
        if not (card and card.buttons):
            async with call.desk.db.transaction() as tx:
                await uploads.remove(tx, call.person_id, upload.id)


async def _read(call: Call, upload: Upload, name: str, answers: Sequence[str]) -> Card:
    desk, sql = call.desk, call.desk.db.reader
    cancel = Button(tr("Cancel"), f"/import cancel {upload.id}", in_place=True)

    def again(label: str, book_name: str, *more: str) -> Button:
        return Button(
            label, " ".join(["/import read", str(upload.id), book_name or "-", *answers, *more]), in_place=True
        )

    try:
        async with desk.tracked.reading:
            reading = await asyncio.to_thread(read_portfolio, upload.content, answers)
    except Doubt as doubt:
        choices = in_rows([again(each.label, name, each.words) for each in doubt.choices], 1)
        return Card("question", tr("That file has two readings"), [Text(str(doubt))], [*choices, [cancel]], about=())
    held, skipped = await desk.tracked.identify(reading)
    if not held:
        return await asyncio.to_thread(reading_card, tr("That file has no holding that I can track"), held, skipped, ())

    books, digest = await people.books_of(sql, call.person_id), digest_of(reading.holdings)
    otherwise = [again(other.label, name, other.words)] if (other := reading.otherwise) else []
    for book in books:
        if name in ("", book.name) and await holdings.digest_of(sql, book.id) == digest:
            title = tr("“{name}” has had this file already, so nothing changes", name=book.name)
            buttons = [otherwise, [cancel]] if otherwise else []
            return await asyncio.to_thread(reading_card, title, held, skipped, reading.notes, buttons)
    target, book_name = by_hand.target_among(books, name)
    async with desk.db.transaction() as tx:
        before = await holdings.of_book(tx, target.id) if target else None
        preview = Preview(book_name, tuple(held), digest, await state_of(tx, target), tuple(answers))
        if (revision := await uploads.set_preview(tx, upload.id, preview)) is None:
            return _dealt_with()
    confirm = Button(tr("Confirm"), f"/import confirm {upload.id} {revision}", "success", in_place=True)
    apart = [again(tr("As a new book"), by_hand.free_name(books))] if target and len(books) < MAX_BOOKS else []
    title = tr_plural("Import {count} holding?", "Import {count} holdings?", len(held))
    notes = [*reading.notes, effect(book_name, held, before)]
    return await asyncio.to_thread(reading_card, title, held, skipped, notes, [[confirm, cancel], otherwise, apart])


async def _confirm(call: Call, upload_id: int, revision: int) -> Card:
    desk = call.desk
    async with desk.db.transaction() as tx:
        if (preview := await uploads.preview(tx, call.person_id, upload_id, revision)) is None:
            return _dealt_with()
        target, _ = by_hand.target_among(await people.books_of(tx, call.person_id), preview.book_name)
        if await state_of(tx, target) == preview.before:
            book = target or await desk.books.track(tx, call.person_id, preview.book_name)
            await uploads.remove(tx, call.person_id, upload_id)
            await desk.tracked.replace_all(tx, book, preview.holdings, preview.digest)
            await people.activate(tx, book)
            upload = None
        else:
            upload = await uploads.get(tx, call.person_id, upload_id)
    if upload:
        card = await _preview(call, upload, preview.book_name, preview.answers)
        why = Text(tr("That book has changed since the preview, so nothing was imported. This is how it stands now."))
        return replace(card, blocks=[why, *card.blocks])
    desk.books.serve(book)
    title = tr_plural(
        "Tracking {count} holding in “{name}”",
        "Tracking {count} holdings in “{name}”",
        len(preview.holdings),
        name=book.name,
    )
    text = tr("It is now your active book; /account switches back. Send a newer file whenever you have traded.")
    return changed_card(title, text, preview.holdings, book.id)


def _book_name(words: str) -> str:
    name = "-".join(words.lower().split())
    if not is_a_name(name):
        raise BadInput(tr("Name the book in one word, such as /import ira."))
    return name


def _dealt_with() -> Card:
    text = tr("It was confirmed, cancelled or replaced, or it is over a day old. Send the file again for a new one.")
    return Card("notice", tr("That preview is closed, so nothing changed"), [Text(text)])
