"""The alerts that have fired, and what their person did about each."""

from datetime import datetime, timedelta

from core.orders import Role
from core.people import Book
from core.tripwires import Finding, Firing, Purpose, Response, Tripwire
from core.webhook_events import alert_event
from storage import audit, webhooks
from storage.codec import dump, load
from storage.db import Sql, Transaction, moment

_OPEN = "response IN ('pending', 'acknowledged')"
# A purchase long after an alert has other causes.
_ENTRY_ANSWERS_WITHIN = timedelta(days=7)


async def add(tx: Transaction, tripwire: Tripwire, book_id: int, finding: Finding, now: datetime) -> int:
    enters = finding.plan.action.is_entry if finding.plan else finding.purpose is Purpose.ENTRY
    calls_for_a_trade = finding.plan or finding.purpose is not Purpose.ALERT
    firing_id: int = await tx.value(
        "INSERT INTO firings (person_id, book_id, tripwire_id, thesis_id, symbol, at, finding_json, answered_by, "
        "owes_card) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        tripwire.person_id,
        book_id,
        tripwire.id,
        tripwire.thesis_id,
        finding.instrument.symbol,
        now,
        dump(finding),
        (Role.ENTRY if enters else Role.SALE) if calls_for_a_trade else None,
        finding.plan is not None,
    )
    await audit.append(tx, now, tripwire.person_id, "alert", alert=firing_id, finding=finding)
    await webhooks.add(tx, tripwire.person_id, alert_event(firing_id, tripwire.thesis_id, finding, now), now)
    return firing_id


async def respond(
    tx: Transaction, firing: Firing, response: Response, now: datetime, snoozed_until: datetime | None = None
) -> None:
    await tx.run("UPDATE firings SET response = ?, snoozed_until = ? WHERE id = ?", response, snoozed_until, firing.id)
    kind = "alert_snoozed" if snoozed_until else f"alert_{response.name.lower()}"
    await audit.append(tx, now, firing.person_id, kind, alert=firing.id, until=snoozed_until)


async def note_fill(tx: Transaction, book: Book, symbol: str, role: Role, at: datetime) -> None:
    """The trade that an alert called for has been made. A stop that fills is not the person's doing."""
    since = at - _ENTRY_ANSWERS_WITHIN if role is Role.ENTRY else ""
    condition = f"person_id = ? AND symbol = ? AND book_id = ? AND answered_by = ? AND at BETWEEN ? AND ? AND {_OPEN}"
    for firing in await _where(tx, condition, book.person_id, symbol, book.id, role, since, at):
        await respond(tx, firing, Response.ACTED_ON, at)


async def reword(tx: Transaction, firing_id: int, finding: Finding) -> None:
    await tx.run("UPDATE firings SET finding_json = ? WHERE id = ?", dump(finding), firing_id)


async def settle_card(tx: Transaction, firing_id: int) -> bool:
    return bool(await tx.run("UPDATE firings SET owes_card = 0 WHERE id = ? AND owes_card", firing_id))


async def get(sql: Sql, person_id: int, firing_id: int) -> Firing | None:
    return next(iter(await _where(sql, "person_id = ? AND id = ?", person_id, firing_id)), None)


async def latest(sql: Sql, person_id: int, offset: int, count: int) -> list[Firing]:
    return await _where(sql, "person_id = ? ORDER BY id DESC LIMIT ? OFFSET ?", person_id, count, offset)


async def newest_open(sql: Sql, person_id: int, symbol: str | None) -> Firing | None:
    condition = f"person_id = ? AND (? IS NULL OR symbol = ?) AND {_OPEN} ORDER BY id DESC LIMIT 1"
    return next(iter(await _where(sql, condition, person_id, symbol, symbol)), None)


async def since(sql: Sql, person_id: int, start: datetime) -> list[Firing]:
    return await _where(sql, "person_id = ? AND at >= ? ORDER BY id", person_id, start)


async def snoozed(sql: Sql) -> list[Firing]:
    return await _where(sql, "snoozed_until IS NOT NULL ORDER BY snoozed_until")


async def open_for(sql: Sql, tripwire_id: int) -> list[Firing]:
    return await _where(sql, f"tripwire_id = ? AND {_OPEN}", tripwire_id)


async def owing_cards(sql: Sql) -> list[Firing]:
    return await _where(sql, "owes_card ORDER BY id")


async def _where(sql: Sql, condition: str, *values: object) -> list[Firing]:
    return [
        Firing(
            row["id"],
            row["person_id"],
            row["book_id"],
            row["tripwire_id"],
            row["thesis_id"],
            datetime.fromisoformat(row["at"]),
            load(Finding, row["finding_json"]),
            Response(row["response"]),
            moment(row["snoozed_until"]),
        )
        for row in await sql.all(f"SELECT * FROM firings WHERE {condition}", *values)
    ]
