"""Taking a person's data out of the desk: as files, or for good."""

import asyncio
import json
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from bot.cards import Button, Card, File, Text
from bot.commands.declare import Call, Subject
from storage import people, personal_data, threads

commands = Subject("Books and data")

# Under what both apps take.
_LARGEST_PLAIN_EXPORT = 8_000_000


@commands.command("export", reads=True)
async def export(call: Call) -> Card:
    """Get all that the desk stores about you, as a file."""
    data = await personal_data.export(call.desk.db.reader, call.person_id)
    file = await asyncio.to_thread(_as_file, data)
    return Card("export", "Your data", [Text("Books, orders, cards, threads, notes and your audit trail.")], file=file)


@commands.command("erase")
async def erase(call: Call) -> Card:
    """Erase all that the desk stores about you."""
    is_owner = call.person.role == "owner"
    if call.words.lower() != "confirm":
        after = (
            "You stay the owner, with a new paper book." if is_owner else "You will need a new invitation to come back."
        )
        text = f"Your books, orders, threads, notes and watchlist go for good. {after} Messages stay in the chat app."
        buttons = [[Button("Export first", "/export"), Button("Erase everything", "/erase confirm", "danger")]]
        return Card("question", "Erase all of your data?", [Text(text)], buttons)
    await erase_person(call, call.person_id)
    return Card("erased", "Your data has been erased")


async def erase_person(call: Call, person_id: int) -> None:
    person = await people.get(call.desk.db.reader, person_id)
    await call.desk.answers.end(await threads.ids_of(call.desk.db.reader, person_id))
    await call.desk.books.erase(person)


def _as_file(data: object) -> File:
    name, content = "pocketdesk.json", json.dumps(data, indent=1, ensure_ascii=False).encode()
    if len(content) <= _LARGEST_PLAIN_EXPORT:
        return File(name, content)
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return File("pocketdesk.zip", packed.getvalue())
