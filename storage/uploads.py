"""Files that await a Confirm."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from datetime import datetime

from core.holdings import Holding
from storage.codec import dump, load
from storage.db import Sql, Transaction

_KEPT_FOR_EACH_PERSON = 3


@dataclass(frozen=True)
class Upload:
    id: int
    name: str
    content: bytes


@dataclass(frozen=True)
class Preview:
    """Exactly what Confirm will do."""

    book_name: str
    holdings: tuple[Holding, ...]
    digest: str
    # The book as the card showed it: see `trading.imports.books.state_of`.
    before: str
    answers: tuple[str, ...]


async def add(tx: Transaction, person_id: int, name: str, content: bytes, now: datetime) -> Upload:
    insert = "INSERT INTO uploads (person_id, name, base64, created_at) VALUES (?, ?, ?, ?) RETURNING id"
    (row,) = await tx.all(insert, person_id, name, b64encode(content).decode(), now)
    newest = "SELECT id FROM uploads WHERE person_id = ?1 ORDER BY id DESC LIMIT ?2"
    await tx.run(f"DELETE FROM uploads WHERE person_id = ?1 AND id NOT IN ({newest})", person_id, _KEPT_FOR_EACH_PERSON)
    return Upload(row[0], name, content)


async def get(sql: Sql, person_id: int, upload_id: int) -> Upload | None:
    row = await sql.one("SELECT name, base64 FROM uploads WHERE id = ? AND person_id = ?", upload_id, person_id)
    return Upload(upload_id, row[0], b64decode(row[1])) if row else None


async def set_preview(tx: Transaction, upload_id: int, preview: Preview | None) -> int | None:
    """Its revision; None if the file has been dealt with meanwhile."""
    update = "UPDATE uploads SET preview_json = ?, revision = revision + 1 WHERE id = ? RETURNING revision"
    rows = await tx.all(update, preview and dump(preview), upload_id)
    return rows[0][0] if rows else None


async def preview(sql: Sql, person_id: int, upload_id: int, revision: int) -> Preview | None:
    query = "SELECT preview_json FROM uploads WHERE id = ? AND person_id = ? AND revision = ?"
    stored = await sql.value(query, upload_id, person_id, revision)
    return load(Preview, stored) if stored else None


async def remove(tx: Transaction, person_id: int, upload_id: int) -> bool:
    return bool(await tx.run("DELETE FROM uploads WHERE id = ? AND person_id = ?", upload_id, person_id))


async def any_before(sql: Sql, moment: datetime) -> bool:
    return await sql.one("SELECT 1 FROM uploads WHERE created_at < ?", moment) is not None


async def forget_before(tx: Transaction, moment: datetime) -> None:
    await tx.run("DELETE FROM uploads WHERE created_at < ?", moment)
