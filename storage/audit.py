"""The append-only audit trail: a hash chain over the hashes of its payloads."""

import secrets
import sqlite3
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256

from storage.codec import dump
from storage.db import Row, Sql, Transaction, stamp

_BATCH = 1000


@dataclass(frozen=True)
class Verification:
    entries: int
    last_hash: str
    fault: str | None = None


async def append(tx: Transaction, at: datetime, person_id: int, kind: str, **facts: object) -> None:
    # The salt keeps an erased payload from being guessed from its hash.
    payload = dump({"salt": secrets.token_hex(8), **facts})
    previous = await tx.value("SELECT hash FROM audit ORDER BY id DESC LIMIT 1") or ""
    fields = (stamp(at), person_id, kind, _digest(payload))
    audit_id = await tx.value(
        "INSERT INTO audit (at, person_id, kind, payload_hash, hash) VALUES (?, ?, ?, ?, ?) RETURNING id",
        *fields,
        _digest(previous, *fields),
    )
    await tx.run("INSERT INTO audit_payloads VALUES (?, ?, ?)", audit_id, person_id, payload)


async def verify(sql: Sql) -> Verification:
    """Holds `sql` at one moment throughout, so give it a connection that nothing else is reading."""
    await sql.all("SAVEPOINT verifying")
    try:
        chain = await _follow_chain(sql)
        return chain if chain.fault else replace(chain, fault=await _fault_beside_chain(sql, chain.entries))
    except sqlite3.DatabaseError as error:
        return Verification(0, "", f"the trail cannot be read ({error})")
    finally:
        await sql.all("RELEASE verifying")


async def entries_of(sql: Sql, person_id: int) -> AsyncIterator[list[Row]]:
    """In batches, oldest first, each entry with all that it takes to work out its hashes again."""
    after = 0
    while rows := await sql.all(
        "SELECT audit.id, audit.at, audit.person_id, audit.kind, payload, audit.payload_hash, "
        "coalesce(previous.hash, '') AS previous_hash, audit.hash FROM audit "
        "LEFT JOIN audit_payloads ON audit_id = audit.id LEFT JOIN audit AS previous ON previous.id = audit.id - 1 "
        "WHERE audit.person_id = ? AND audit.id > ? ORDER BY audit.id LIMIT ?",
        person_id,
        after,
        _BATCH,
    ):
        yield rows
        after = rows[-1]["id"]


async def _follow_chain(sql: Sql) -> Verification:
    erasures = await sql.all("SELECT person_id, max(id) FROM audit WHERE kind = 'erased' GROUP BY person_id")
    erased_through = {row[0]: row[1] for row in erasures}
    count, previous = 0, ""
    while rows := await sql.all(
        "SELECT id, at, audit.person_id, kind, payload_hash, hash, payload, audit_payloads.person_id AS payload_of "
        "FROM audit LEFT JOIN audit_payloads ON audit_id = id WHERE id > ? ORDER BY id LIMIT ?",
        count,
        _BATCH,
    ):
        for row in rows:
            fields = (row["at"], row["person_id"], row["kind"], row["payload_hash"])
            if row["id"] != count + 1 or row["hash"] != _digest(previous, *fields):
                return Verification(count, previous, f"entry {count + 1} was changed or removed")
            if row["id"] <= (erasure := erased_through.get(row["person_id"], 0)):
                # A true erasure takes everything, so it cannot be used to hide one entry.
                if row["payload"] is not None:
                    return Verification(
                        count, previous, f"the erasure in entry {erasure} left entry {row['id']} behind"
                    )
            elif _digest(row["payload"]) != row["payload_hash"] or row["payload_of"] != row["person_id"]:
                return Verification(count, previous, f"the details of entry {row['id']} were changed or removed")
            count, previous = row["id"], row["hash"]
    return Verification(count, previous)


async def _fault_beside_chain(sql: Sql, count: int) -> str | None:
    """What the rest of the database says against a chain whose links all hold."""
    written = await sql.value("SELECT seq FROM sqlite_sequence WHERE name = 'audit'") or 0
    if written != count:
        return f"the entries after {count} were removed, or the count of entries was changed"
    if await sql.value("SELECT count(*) FROM audit") != count:
        return "an entry was added before the first"
    if stray := await sql.one("SELECT audit_id FROM audit_payloads WHERE audit_id NOT BETWEEN 1 AND ?", count):
        return f"there are details for entry {stray[0]}, which is not in the trail"
    if not count and await sql.one("SELECT 1 FROM books"):
        return "every entry was removed"
    # After a true erasure a member is gone, and the owner has only the paper books opened since.
    if forged := await sql.one(
        "SELECT audit.id FROM audit JOIN people ON people.id = audit.person_id WHERE kind = 'erased' AND ("
        "role != 'owner' OR (SELECT count(*) FROM books WHERE person_id = people.id AND broker = 'paper') > ("
        "SELECT count(*) FROM audit AS opened JOIN audit_payloads ON audit_id = opened.id "
        "WHERE opened.person_id = people.id AND opened.kind = 'book_opened'))"
    ):
        return f"the erasure in entry {forged[0]} did not happen: that person's data is still here"
    return None


def _digest(*parts: object) -> str:
    return sha256("\n".join(map(str, parts)).encode()).hexdigest()
