"""Reading documents. Whatever a search reads goes through a `Scope`, which is what keeps people apart."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from storage.codec import dump
from storage.db import Sql, Transaction, marks
from storage.documents import Document, Kind, spaced

# Other readers share the connection, and get their turn between batches.
_VECTORS_AT_ONCE = 2000
_IN_SCOPE = "(d.person_id = ? OR d.person_id IS NULL) AND d.at <= ? AND d.kind = coalesce(?, d.kind)"


@dataclass(frozen=True)
class Scope:
    """A person's own documents and the public ones, up to a time."""

    person_id: int
    until: datetime
    kind: Kind | None = None

    @property
    def values(self) -> tuple[object, ...]:
        return self.person_id, self.until, self.kind


@dataclass(frozen=True)
class Passage:
    document_id: int
    start: int
    vector: bytes


async def count(sql: Sql, scope: Scope) -> tuple[int, int]:
    """All of them, and those that have no vectors yet."""
    (row,) = await sql.all(f"SELECT count(*), total(NOT embedded) FROM documents AS d WHERE {_IN_SCOPE}", *scope.values)
    return row[0], int(row[1])


async def holding(sql: Sql, scope: Scope, phrases: Sequence[str]) -> dict[int, float]:
    """The ids of those with any of the phrases, each with its BM25 score: the higher, the better."""
    if not phrases:
        return {}
    # Inside double quotes nothing is FTS5 syntax.
    match = " OR ".join('"' + spaced(each).replace('"', '""') + '"' for each in phrases)
    rows = await sql.all(
        "SELECT d.id, -bm25(document_words) FROM document_words CROSS JOIN documents AS d "
        f"ON d.id = document_words.rowid WHERE document_words MATCH ? AND {_IN_SCOPE}",
        match,
        *scope.values,
    )
    return {row[0]: row[1] for row in rows}


async def filed_under(sql: Sql, scope: Scope, symbol: str) -> list[int]:
    rows = await sql.all(f"SELECT id FROM documents AS d WHERE symbol = ? AND {_IN_SCOPE}", symbol, *scope.values)
    return [row[0] for row in rows]


async def passages(sql: Sql, scope: Scope) -> AsyncIterator[list[Passage]]:
    after = 0
    while rows := await sql.all(
        "SELECT v.id, document_id, start, vector FROM document_vectors AS v CROSS JOIN documents AS d "
        f"ON d.id = document_id WHERE v.id > ? AND {_IN_SCOPE} ORDER BY v.id LIMIT ?",
        after,
        *scope.values,
        _VECTORS_AT_ONCE,
    ):
        after = rows[-1][0]
        yield [Passage(*row[1:]) for row in rows]


async def own_among(sql: Sql, person_id: int, ids: Iterable[int]) -> set[int]:
    select = "SELECT d.id FROM json_each(?) CROSS JOIN documents AS d ON d.id = value WHERE person_id = ?"
    return {row[0] for row in await sql.all(select, dump(list(ids)), person_id)}


async def read(sql: Sql, scope: Scope, ids: Sequence[int]) -> list[Document]:
    rows = await sql.all(
        "SELECT id, kind, text, at, author, symbol, thread_id, turn_id, report_id FROM documents AS d "
        f"WHERE id IN ({marks(ids)}) AND {_IN_SCOPE}",
        *ids,
        *scope.values,
    )
    return [Document(row[0], row[1], row[2], datetime.fromisoformat(row[3]), *row[4:]) for row in rows]


async def to_embed(sql: Sql, most: int) -> dict[int, str]:
    """Anyone's, newest first."""
    rows = await sql.all("SELECT id, text FROM documents WHERE NOT embedded ORDER BY id DESC LIMIT ?", most)
    return {row[0]: row[1] for row in rows}


async def put_vectors(tx: Transaction, document_id: int, embedded: Sequence[Passage]) -> None:
    """Does nothing if the document was deleted while it was being embedded."""
    if await tx.run("UPDATE documents SET embedded = 1 WHERE id = ? AND NOT embedded", document_id):
        for each in embedded:
            insert = "INSERT INTO document_vectors (document_id, start, vector) VALUES (?, ?, ?)"
            await tx.run(insert, document_id, each.start, each.vector)
