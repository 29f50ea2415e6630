"""Taking a person's data out of the desk: as files, or for good."""

import asyncio
import logging
import sqlite3

from bot import exports
from bot.cards import Button, Card, Text
from bot.commands.declare import Call, Subject
from core.errors import BadInput
from core.language import tr
from storage import audit, people, personal_data, threads

log = logging.getLogger(__name__)

commands = Subject("Books and data")


@commands.command("export", "/export · /export trades · /export audit", reads=True)
async def export(call: Call) -> Card:
    """Get your data, your trades or your audit trail as a file."""
    sql, person_id = call.desk.db.slow_reader, call.person_id
    match call.words.lower().removeprefix("my ").split():
        case [] | ["all" | "data" | "everything" | "json"]:
            file = await asyncio.to_thread(exports.everything, await personal_data.export(sql, person_id))
            text = tr("Books, orders, cards, threads, notes and your audit trail.")
            others = [Button(tr("Trades (CSV)"), "/export trades"), Button(tr("Audit trail"), "/export audit")]
            return Card("export", tr("Your data"), [Text(text)], [others], file=file)
        case ["trades" | "fills" | "csv"] | ["trades", "csv"]:
            fills = await personal_data.fills(sql, person_id)
            file = await asyncio.to_thread(exports.trades, fills)
            text = tr("Fills in all of your books: {count:,}. Times are UTC.", count=len(fills))
            return Card("export", tr("Your trades"), [Text(text)], data={"rows": len(fills)}, file=file)
        case ["audit"] | ["audit", "trail"]:
            entries = [each async for batch in audit.entries_of(sql, person_id) for each in batch]
            file = await asyncio.to_thread(exports.trail, entries)
            text = tr("Entries: {count:,}, one a line, each with the hashes to check it.", count=len(entries))
            return Card("export", tr("Your audit trail"), [Text(text)], data={"rows": len(entries)}, file=file)
    raise BadInput(tr("I can export everything (/export), your trades (/export trades) or your trail (/export audit)."))


@commands.command("erase")
async def erase(call: Call) -> Card:
    """Erase all that the desk stores about you."""
    is_owner = call.person.role == "owner"
    if real := [
        each.name for each in await people.books_of(call.desk.db.reader, call.person_id) if each.is_at_a_broker
    ]:
        raise BadInput(
            tr(
                "The desk is watching {book}, and erasing would drop its exits and rules. Take that broker out of "
                "BROKER_SERVICE and restart first. Nothing was erased.",
                book=real[0],
            )
        )
    if call.words.lower() != "confirm":
        after = (
            tr("You stay the owner, with a new paper book.")
            if is_owner
            else tr("You will need a new invitation to come back.")
        )
        text = tr(
            "Your books, orders, threads, notes and watchlist go for good. {after} Messages stay in the chat app.",
            after=after,
        )
        buttons = [[Button(tr("Export first"), "/export"), Button(tr("Erase everything"), "/erase confirm", "danger")]]
        backups = Text(tr("Backups made before now keep their copy."), "quiet")
        return Card("question", tr("Erase all of your data?"), [Text(text), backups], buttons)
    caveats = await erase_person(call, call.person_id)
    return Card("erased", tr("Your data has been erased"), caveats)


async def erase_person(call: Call, person_id: int) -> list[Text]:
    """Returns what `scrub` does."""
    person = await people.get(call.desk.db.reader, person_id)
    await call.desk.answers.end(await threads.ids_of(call.desk.db.reader, person_id))
    await call.desk.books.erase(person)
    return await scrub(call)


async def scrub(call: Call) -> list[Text]:
    """After a deletion, which stands even if this fails. Returns what to say of that."""
    try:
        await call.desk.db.scrub()
    except sqlite3.Error as error:
        log.warning("The database could not be rewritten after a deletion: %s", error)
        caveat = tr(
            "Traces may stay in the database file, which I could not rewrite; the disk may be short of room, "
            "or a backup running. Deleting any thread tries again."
        )
        return [Text(caveat, "quiet")]
    return []
