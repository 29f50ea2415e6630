"""What models have cost, and what is reserved for calls in flight."""

from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_UP, Decimal

from storage.db import Sql, Transaction


@dataclass(frozen=True)
class Use:
    """One person's, on one feature."""

    person_id: int | None
    feature: str
    spent: Decimal
    # With what is reserved.
    committed: Decimal
    runs: int


async def since(
    sql: Sql, start: datetime, now: datetime, without: int | None = None, apart: int | None = None
) -> list[Use]:
    """With a person `apart`, everyone else's uses are summed as nobody's."""
    rows = await sql.all(
        "SELECT iif(person_id = coalesce(?, person_id), person_id, NULL) AS whose, feature, sum(spent), "
        "sum(max(spent, iif(lapses_at > ?, reserved, 0))), count(*) "
        "FROM spending WHERE at >= ? AND id IS NOT ? GROUP BY whose, feature",
        apart,
        now,
        start,
        without,
    )
    return [Use(row[0], row[1], Decimal(row[2]).scaleb(-6), Decimal(row[3]).scaleb(-6), row[4]) for row in rows]


async def add(tx: Transaction, person_id: int | None, feature: str, now: datetime) -> int:
    insert = (
        "INSERT INTO spending (person_id, feature, at, reserved, lapses_at) "
        "VALUES ((SELECT id FROM people WHERE id = ?), ?, ?, 0, ?) RETURNING id"
    )
    return int(await tx.value(insert, person_id, feature, now, now))


async def update(tx: Transaction, row_id: int, spent: Decimal, reserved: Decimal, lapses_at: datetime) -> None:
    await tx.run(
        "UPDATE spending SET spent = ?, reserved = ?, lapses_at = ? WHERE id = ?",
        _millionths(spent),
        _millionths(reserved),
        lapses_at,
        row_id,
    )


async def offer_override(tx: Transaction, person_id: int, command: str, now: datetime) -> int:
    insert = "INSERT INTO overrides (person_id, command, offered_at) VALUES (?, ?, ?) RETURNING id"
    return int(await tx.value(insert, person_id, command, now))


async def override(sql: Sql, person_id: int, override_id: int) -> tuple[str, datetime] | None:
    row = await sql.one("SELECT * FROM overrides WHERE person_id = ? AND id = ?", person_id, override_id)
    return (row["command"], datetime.fromisoformat(row["offered_at"])) if row else None


async def use_override(tx: Transaction, override_id: int) -> None:
    await tx.run("DELETE FROM overrides WHERE id = ?", override_id)


def _millionths(amount: Decimal) -> int:
    return int(amount.scaleb(6).to_integral_value(ROUND_UP))
