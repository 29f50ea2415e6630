"""People, their identities and their books."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from core.errors import BadInput
from core.language import Language, tr
from core.limits import Rules
from core.people import Book, Person, Preferences
from storage.codec import dump, dump_changed, load
from storage.db import Row, Sql, Transaction, moment


async def ensure_owner(tx: Transaction, now: datetime) -> Person:
    row = await tx.one("SELECT * FROM people WHERE role = 'owner'")
    return _person(row) if row else await add(tx, "owner", "", now)


async def add(tx: Transaction, role: str, name: str, now: datetime) -> Person:
    (row,) = await tx.all("INSERT INTO people (role, name, created_at) VALUES (?, ?, ?) RETURNING *", role, name, now)
    return _person(row)


async def get(sql: Sql, person_id: int) -> Person:
    person = await find(sql, person_id)
    if person is None:
        raise BadInput(tr("There is no such person on this desk."))
    return person


async def find(sql: Sql, person_id: int) -> Person | None:
    row = await sql.one("SELECT * FROM people WHERE id = ?", person_id)
    return _person(row) if row else None


async def language_of(sql: Sql, person_id: int) -> Language:
    """For a job, which writes to someone whom nobody is answering."""
    person = await find(sql, person_id)
    return person.language if person else Language.ENGLISH


async def languages(sql: Sql) -> defaultdict[int, Language]:
    """Everyone's, by their id, in one query: for a job that passes over them all."""
    rows = await sql.all(
        "SELECT id, json_extract(preferences_json, '$.language') AS chosen FROM people WHERE chosen != ''"
    )
    return defaultdict(lambda: Language.ENGLISH, {row["id"]: Language(row["chosen"]) for row in rows})


async def members(sql: Sql) -> list[Person]:
    return [_person(row) for row in await sql.all("SELECT * FROM people WHERE role = 'member' ORDER BY id")]


async def relying_on_the_desk(sql: Sql) -> list[int]:
    """The owner, and whoever has a position, an alert or a thesis."""
    rows = await sql.all(
        "SELECT id FROM people WHERE role = 'owner' UNION SELECT person_id FROM tripwires "
        "UNION SELECT person_id FROM books JOIN stakes ON book_id = books.id WHERE NOT closed"
    )
    return [row[0] for row in rows]


async def set_preferences(tx: Transaction, person_id: int, preferences: Preferences) -> None:
    await tx.run("UPDATE people SET preferences_json = ? WHERE id = ?", dump(preferences), person_id)


async def adopt_language(tx: Transaction, person: Person, locale: str | None) -> Person:
    """The first app to show a language sets it, for someone who has none."""
    if person.preferences.language or not locale:
        return person
    preferences = replace(person.preferences, language=Language.of_locale(locale))
    await set_preferences(tx, person.id, preferences)
    return replace(person, preferences=preferences)


async def platforms_of(sql: Sql, person_id: int) -> list[str]:
    return [
        row[0] for row in await sql.all("SELECT platform FROM identities WHERE person_id = ? ORDER BY 1", person_id)
    ]


async def identified(sql: Sql, platform: str, user_id: str) -> Person | None:
    row = await sql.one(
        "SELECT people.* FROM identities JOIN people ON people.id = person_id WHERE platform = ? AND user_id = ?",
        platform,
        user_id,
    )
    return _person(row) if row else None


async def user_id_on(sql: Sql, platform: str, person_id: int) -> str | None:
    user_id: str | None = await sql.value(
        "SELECT user_id FROM identities WHERE platform = ? AND person_id = ?", platform, person_id
    )
    return user_id


async def set_identity(tx: Transaction, platform: str, user_id: str, person_id: int) -> None:
    """Replaces the person's earlier identity on that platform."""
    await remove_identity(tx, platform, person_id)
    await tx.run("INSERT OR REPLACE INTO identities VALUES (?, ?, ?)", platform, user_id, person_id)


async def remove_identity(tx: Transaction, platform: str, person_id: int) -> None:
    await tx.run("DELETE FROM identities WHERE platform = ? AND person_id = ?", platform, person_id)


async def set_halted(tx: Transaction, person_id: int, halted: bool) -> bool:
    """Returns whether that was a change."""
    return bool(await tx.run("UPDATE people SET halted = ? WHERE id = ? AND halted != ?", halted, person_id, halted))


async def book(sql: Sql, book_id: int) -> Book:
    (row,) = await sql.all("SELECT * FROM books WHERE id = ?", book_id)
    return _book(row)


async def halted_books(sql: Sql) -> set[int]:
    rows = await sql.all("SELECT books.id FROM books JOIN people ON people.id = person_id WHERE halted")
    return {row[0] for row in rows}


async def books_of(sql: Sql, person_id: int) -> list[Book]:
    """Those in use, the active one first."""
    rows = await sql.all(
        "SELECT books.* FROM books JOIN people ON people.id = person_id WHERE person_id = ? "
        "AND NOT closed AND NOT dormant "
        "ORDER BY books.id IS NOT active_book_id, books.id",
        person_id,
    )
    return [_book(row) for row in rows]


async def all_books(sql: Sql) -> list[Book]:
    return [_book(row) for row in await sql.all("SELECT * FROM books WHERE NOT closed ORDER BY id")]


async def add_book(tx: Transaction, person_id: int, broker: str, name: str, live: bool = False) -> Book:
    insert = "INSERT INTO books (person_id, broker, name, live) VALUES (?, ?, ?, ?) RETURNING *"
    (row,) = await tx.all(insert, person_id, broker, name, live)
    return _book(row)


async def close_book(tx: Transaction, book_id: int) -> None:
    await tx.run("UPDATE books SET closed = 1 WHERE id = ?", book_id)


async def activate(tx: Transaction, chosen: Book) -> None:
    await tx.run("UPDATE people SET active_book_id = ? WHERE id = ?", chosen.id, chosen.person_id)


async def set_reconciled(tx: Transaction, book_id: int, reconciled: bool) -> None:
    await tx.run("UPDATE books SET reconciled = ? WHERE id = ? AND reconciled != ?", reconciled, book_id, reconciled)


async def set_rules(tx: Transaction, book_id: int, rules: Rules) -> None:
    await tx.run("UPDATE books SET rules_json = ? WHERE id = ?", dump_changed(rules), book_id)


async def lock_for_loss(tx: Transaction, book_id: int, until: datetime) -> None:
    await tx.run("UPDATE books SET loss_locked_until = ? WHERE id = ?", until, book_id)


async def bind(tx: Transaction, book_id: int, account_id: str, now: datetime) -> bool:
    """False if it is bound already."""
    update = "UPDATE books SET account_id = ?, connected_at = ? WHERE id = ? AND account_id IS NULL"
    return bool(await tx.run(update, account_id, now, book_id))


async def seen_through(sql: Sql, book_id: int) -> datetime | None:
    return moment(await sql.value("SELECT seen_through FROM books WHERE id = ?", book_id))


async def set_seen_through(tx: Transaction, book_id: int, through: datetime) -> None:
    await tx.run("UPDATE books SET seen_through = ? WHERE id = ?", through, book_id)


async def set_dormant(tx: Transaction, book_id: int, dormant: bool) -> bool:
    """Returns whether that was a change."""
    return bool(await tx.run("UPDATE books SET dormant = ? WHERE id = ? AND dormant != ?", dormant, book_id, dormant))


def _person(row: Row) -> Person:
    return Person(row["id"], row["role"], row["name"], bool(row["halted"]), load(Preferences, row["preferences_json"]))


def _book(row: Row) -> Book:
    return Book(
        id=row["id"],
        person_id=row["person_id"],
        broker=row["broker"],
        reconciled=bool(row["reconciled"]),
        loss_locked_until=moment(row["loss_locked_until"]),
        name=row["name"],
        rules=load(Rules, row["rules_json"]),
        live=bool(row["live"]),
        account_id=row["account_id"],
        connected_at=moment(row["connected_at"]),
    )
