"""Proposals. Every change is conditional on the revision and status that the caller saw, and is audited."""

from dataclasses import replace
from datetime import datetime
from uuid import UUID

from core.plans import Origin, Proposal, ProposalStatus, Review, Step, TradePlan
from core.requests import TradeRequest
from storage import audit
from storage.codec import dump, load
from storage.db import Row, Sql, Transaction, marks

_MANDATE_HOLDS = (
    "SELECT 1 FROM mandates JOIN books ON books.id = book_id JOIN people ON people.id = books.person_id "
    "WHERE mandates.id = ? AND granted_at IS NOT NULL AND ended_at IS NULL AND ends_at > ? AND NOT live AND NOT halted "
    "AND book_id = (SELECT book_id FROM proposals WHERE id = ?)"
)


async def insert(tx: Transaction, draft: Proposal, cause: str, now: datetime) -> Proposal:
    """Gives the draft its id, or returns the proposal that this cause has already made."""
    if earlier := await caused_by(tx, draft.person_id, cause):
        return earlier
    proposal_id = await tx.value(
        "INSERT INTO proposals (uuid, person_id, book_id, thread_id, parent_id, cause, revision, origin, status, "
        "request_json, plan_json, review_json, created_at, expires_at, authority, approved_at) "
        "VALUES (?, ?, ?, (SELECT id FROM threads WHERE id = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        draft.uuid,
        draft.person_id,
        draft.book_id,
        draft.thread_id,
        draft.parent_id,
        cause,
        draft.revision,
        draft.origin,
        draft.status,
        dump(draft.request),
        dump(draft.plan),
        dump(draft.review),
        now,
        draft.expires_at,
        draft.authority,
        now if draft.authority else None,
    )
    proposal = replace(draft, id=proposal_id)
    kind = "blocked" if proposal.status is ProposalStatus.BLOCKED else "authorised" if draft.authority else "proposed"
    await audit.append(tx, now, proposal.person_id, kind, proposal=proposal)
    return proposal


async def revise(tx: Transaction, revised: Proposal, now: datetime) -> bool:
    changed = await tx.run(
        "UPDATE proposals SET revision = ?, request_json = ?, plan_json = ?, review_json = ?, expires_at = ? "
        "WHERE id = ? AND revision = ? AND status = 'pending'",
        revised.revision,
        dump(revised.request),
        dump(revised.plan),
        dump(revised.review),
        revised.expires_at,
        revised.id,
        revised.revision - 1,
    )
    if changed:
        await audit.append(tx, now, revised.person_id, "edited", proposal=revised)
    return bool(changed)


async def arm(tx: Transaction, proposal: Proposal, now: datetime) -> bool:
    """The first of the two taps that real money takes."""
    update = (
        "UPDATE proposals SET armed_revision = revision "
        "WHERE id = ? AND revision = ? AND status = 'pending' AND expires_at > ?"
    )
    return bool(await tx.run(update, proposal.id, proposal.revision, now))


async def approve(
    tx: Transaction,
    proposal_id: int,
    revision: int,
    person_id: int,
    now: datetime,
    send_by: datetime,
    mandate_id: int | None = None,
) -> bool:
    """With `mandate_id`, only while that mandate holds, and never on real money or through a halt."""
    if mandate_id and not await tx.value(_MANDATE_HOLDS, mandate_id, now, proposal_id):
        return False
    changed = await tx.run(
        "UPDATE proposals SET status = 'approved', approved_at = ?, expires_at = ?, mandate_id = ? "
        "WHERE id = ? AND revision = ? AND person_id = ? AND status = 'pending' AND expires_at > ? "
        "AND (armed_revision IS revision OR NOT (SELECT live FROM books WHERE id = book_id))",
        now,
        send_by,
        mandate_id,
        proposal_id,
        revision,
        person_id,
        now,
    )
    if changed:
        kind, by = ("approved_by_mandate", {"mandate_id": mandate_id}) if mandate_id else ("approved", {})
        await audit.append(tx, now, person_id, kind, proposal_id=proposal_id, revision=revision, **by)
    return bool(changed)


async def move(tx: Transaction, proposal: Proposal, to: ProposalStatus, now: datetime, why: object = None) -> bool:
    """Also stores the proposal's review and expiry. False if someone else moved it first."""
    changed = await tx.run(
        "UPDATE proposals SET status = ?, review_json = ?, expires_at = ? WHERE id = ? AND revision = ? AND status = ?",
        to,
        dump(proposal.review),
        proposal.expires_at,
        proposal.id,
        proposal.revision,
        proposal.status,
    )
    if changed:
        await audit.append(
            tx, now, proposal.person_id, to, proposal_id=proposal.id, revision=proposal.revision, why=why
        )
    return bool(changed)


async def begin(tx: Transaction, proposal: Proposal, steps: tuple[Step, ...], now: datetime) -> bool:
    if not await move(tx, proposal, ProposalStatus.EXECUTING, now, steps):
        return False
    await tx.run("UPDATE proposals SET steps_json = ? WHERE id = ?", dump(steps), proposal.id)
    return True


async def steps(sql: Sql, proposal_id: int) -> list[Step]:
    return load(list[Step], await sql.value("SELECT steps_json FROM proposals WHERE id = ?", proposal_id) or "[]")


async def steps_left(sql: Sql, proposal_id: int) -> list[tuple[int, Step]]:
    done = await sql.value("SELECT steps_done FROM proposals WHERE id = ?", proposal_id)
    return list(enumerate(await steps(sql, proposal_id)))[done:]


async def finish_step(tx: Transaction, proposal_id: int, index: int) -> None:
    await tx.run("UPDATE proposals SET steps_done = ? WHERE id = ?", index + 1, proposal_id)


async def get(sql: Sql, person_id: int, proposal_id: int) -> Proposal | None:
    return next(iter(await _where(sql, "person_id = ? AND id = ?", person_id, proposal_id)), None)


async def caused_by(sql: Sql, person_id: int, cause: str) -> Proposal | None:
    return next(iter(await _where(sql, "person_id = ? AND cause = ?", person_id, cause)), None)


async def caused_like(sql: Sql, person_id: int, start: str, status: ProposalStatus | None = None) -> list[Proposal]:
    """Those whose cause begins so, oldest first."""
    condition = "person_id = ? AND cause BETWEEN ? AND ? AND status = coalesce(?, status) ORDER BY id"
    return await _where(sql, condition, person_id, start, f"{start}\uffff", status)


async def with_status(sql: Sql, book_id: int, *statuses: ProposalStatus) -> list[Proposal]:
    """In the order of their approval."""
    condition = f"book_id = ? AND status IN ({marks(statuses)}) ORDER BY approved_at, id"
    return await _where(sql, condition, book_id, *statuses)


async def books_with_approvals_in_hand(sql: Sql) -> set[int]:
    rows = await sql.all("SELECT book_id FROM proposals WHERE status IN ('approved', 'waiting', 'executing')")
    return {row[0] for row in rows}


async def committed(sql: Sql, book_id: int) -> list[Proposal]:
    """Approved and checked, with no entry order recorded yet."""
    return await _where(
        sql,
        "book_id = ? AND status IN ('waiting', 'executing') "
        "AND NOT EXISTS (SELECT 1 FROM orders WHERE proposal_id = proposals.id AND role = 'entry')",
        book_id,
    )


async def overdue(sql: Sql, now: datetime) -> list[Proposal]:
    return await _where(sql, "status = 'pending' AND expires_at <= ?", now)


async def expired_since(sql: Sql, person_id: int, since: datetime) -> list[Proposal]:
    return await _where(sql, "status = 'expired' AND person_id = ? AND expires_at > ?", person_id, since)


async def latest_in_thread(sql: Sql, thread_id: int, count: int) -> list[Proposal]:
    """Newest first."""
    return await _where(sql, "thread_id = ? ORDER BY id DESC LIMIT ?", thread_id, count)


async def on_symbol(sql: Sql, book_id: int, symbol: str, count: int) -> list[tuple[datetime, Proposal]]:
    """Each with the time that it was made, newest first."""
    rows = await sql.all(
        "SELECT * FROM proposals WHERE book_id = ? AND json_extract(plan_json, '$.instrument.symbol') = ? "
        "ORDER BY id DESC LIMIT ?",
        book_id,
        symbol,
        count,
    )
    return [(datetime.fromisoformat(row["created_at"]), _proposal(row)) for row in rows]


async def newest_pending(sql: Sql, thread_id: int) -> Proposal | None:
    return next(
        iter(await _where(sql, "thread_id = ? AND status = 'pending' ORDER BY id DESC LIMIT 1", thread_id)), None
    )


async def _where(sql: Sql, condition: str, *values: object) -> list[Proposal]:
    return [_proposal(row) for row in await sql.all(f"SELECT * FROM proposals WHERE {condition}", *values)]


def _proposal(row: Row) -> Proposal:
    return Proposal(
        id=row["id"],
        uuid=UUID(row["uuid"]),
        person_id=row["person_id"],
        book_id=row["book_id"],
        thread_id=row["thread_id"],
        revision=row["revision"],
        origin=Origin(row["origin"]),
        status=ProposalStatus(row["status"]),
        request=load(TradeRequest, row["request_json"]),
        plan=load(TradePlan, row["plan_json"]),
        review=load(Review, row["review_json"]),
        expires_at=datetime.fromisoformat(row["expires_at"]),
        parent_id=row["parent_id"],
        authority=row["authority"],
        mandate_id=row["mandate_id"],
    )
