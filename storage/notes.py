"""What a person asked the agent to remember across threads."""

from core.errors import BadInput
from core.language import tr
from core.limits import MAX_NOTE_CHARACTERS, MAX_NOTES
from storage.db import Sql, Transaction


async def of(sql: Sql, person_id: int) -> dict[int, str]:
    rows = await sql.all("SELECT id, text FROM notes WHERE person_id = ? ORDER BY id", person_id)
    return {row["id"]: row["text"] for row in rows}


async def add(tx: Transaction, person_id: int, text: str) -> int:
    text = " ".join(text.split())
    if not 0 < len(text) <= MAX_NOTE_CHARACTERS:
        raise BadInput(tr("A note takes from 1 to {most} characters.", most=MAX_NOTE_CHARACTERS))
    known = {note: note_id for note_id, note in (await of(tx, person_id)).items()}
    if text in known:
        return known[text]
    if len(known) >= MAX_NOTES:
        raise BadInput(tr("I keep {most} notes at most; delete one in /notes first.", most=MAX_NOTES))
    return int(await tx.value("INSERT INTO notes (person_id, text) VALUES (?, ?) RETURNING id", person_id, text))


async def remove(tx: Transaction, person_id: int, note_id: int) -> str:
    text = await tx.value("DELETE FROM notes WHERE person_id = ? AND id = ? RETURNING text", person_id, note_id)
    if text is None:
        raise BadInput(tr("There is no such note; /notes lists them."))
    return str(text)
