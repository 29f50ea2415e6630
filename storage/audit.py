"""The append-only audit trail: a hash chain over the hashes of its payloads."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from storage.codec import dump
from storage.db import Sql, Transaction, stamp

_BATCH = 1000


@dataclass(frozen=True)
class Verdict:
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


async def verify(sql: Sql) -> Verdict:
    written = await sql.value("SELECT seq FROM sqlite_sequence WHERE name = 'audit'") or 0
    erasures = await sql.all("SELECT person_id, max(id) FROM audit WHERE kind = 'erased' GROUP BY person_id")
    erased_through = {row[0]: row[1] for row in erasures}
    count, previous = 0, ""
    while rows := await sql.all(
        "SELECT audit.*, payload FROM audit LEFT JOIN audit_payloads ON audit_id = id WHERE id > ? ORDER BY id LIMIT ?",
        count,
        _BATCH,
    ):
        for row in rows:
            fields = (row["at"], row["person_id"], row["kind"], row["payload_hash"])
            if row["id"] != count + 1 or row["hash"] != _digest(previous, *fields):
                return Verdict(count, previous, f"entry {count + 1} was changed or removed")
            erased = row["payload"] is None and row["id"] <= erased_through.get(row["person_id"], 0)
            if not erased and _digest(row["payload"]) != row["payload_hash"]:
                return Verdict(count, previous, f"the details of entry {row['id']} were changed or removed")
            count, previous = row["id"], row["hash"]
    return Verdict(count, previous, f"the entries after {count} were removed" if count < written else None)


def _digest(*parts: object) -> str:
    return sha256("\n".join(map(str, parts)).encode()).hexdigest()
