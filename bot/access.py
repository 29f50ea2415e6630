"""Who may use the desk, and the one-time codes that let someone in."""

import re
import secrets
from collections import OrderedDict
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Literal

from bot.books import Books
from core.clock import Clock
from core.errors import DiskFull
from core.language import speaking, tr
from core.limits import MAX_WRONG_CODES_AN_HOUR
from core.people import Person
from core.typed_text import tidy
from storage import audit, codes, notices, people
from storage.db import Database, Transaction

Kind = Literal["owner", "link", "invite"]

LIFETIMES: dict[Kind, timedelta] = {
    "owner": timedelta(hours=1),
    "link": timedelta(minutes=10),
    "invite": timedelta(days=2),
}
# No letters that pass for digits. Sixteen of these hold 79 bits.
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
_GROUP = f"([{_ALPHABET}]{{4}})"
# With spaces it must be in capitals, or any four short words would be a guess.
_CODE = re.compile(rf"(?<![A-Za-z0-9])(?:(?i:{'-?'.join([_GROUP] * 4)})|{' '.join([_GROUP] * 4)})(?![A-Za-z0-9])")
_GUESSERS_REMEMBERED = 10_000


def code_in(message: str) -> str | None:
    """The first code anywhere in it, with or without its dashes."""
    found = _CODE.search(tidy(message))
    return "-".join(filter(None, found.groups())).upper() if found else None


def is_only_a_code(message: str) -> bool:
    """Alone, or after `/start` or `/link`."""
    return bool(_CODE.fullmatch(re.sub(r"(?i)^/(start|link) ", "", tidy(message)).strip("`'\"“”.!。")))


class Access:
    def __init__(self, db: Database, wall_clock: Clock, books: Books) -> None:
        self._db, self.wall_clock, self._books = db, wall_clock, books
        self._wrong: OrderedDict[tuple[str, str], list[datetime]] = OrderedDict()
        # How to use a code on each running platform, in the spoken language.
        self.ways_in: dict[str, Callable[[str], str]] = {}
        self._owner_code_until: dict[str, datetime] = {}

    async def admit(self, platform: str, user_id: str, name: str, private_message: str) -> tuple[Person | None, bool]:
        """Who this is, and whether their message has just let them in. Nobody else gets any answer."""
        person = await people.identified(self._db.reader, platform, user_id)
        code = code_in(private_message)
        if person or not code or not self._may_guess((platform, user_id)):
            return person, False
        person = await self._redeem(code, platform, user_id, " ".join(name.split())[:40])
        if person is None:
            self._wrong[platform, user_id].append(self.wall_clock.now())
        return person, person is not None

    async def issue(self, kind: Kind, person_id: int) -> str:
        code = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(4))
        now = self.wall_clock.now()
        async with self._db.transaction() as tx:
            if kind == "link":
                await codes.revoke(tx, kind, person_id)
            await codes.add(tx, code, kind, person_id, now + LIFETIMES[kind], now)
        return code

    async def owner_code(self, platform: str, owner_id: int) -> str | None:
        """A code to announce, if the owner is not on this platform yet and the last one has lapsed."""
        now = self.wall_clock.now()
        if now < self._owner_code_until.get(platform, now) or await people.user_id_on(
            self._db.reader, platform, owner_id
        ):
            return None
        try:
            code = await self.issue("owner", owner_id)
        except DiskFull:
            return None
        self._owner_code_until[platform] = now + LIFETIMES["owner"]
        return code

    async def bind_owner(self, platform: str, user_id: str, owner_id: int) -> None:
        # An app that reconnects must not need room on the disk.
        if await people.user_id_on(self._db.reader, platform, owner_id) != user_id:
            async with self._db.transaction() as tx:
                await people.set_identity(tx, platform, user_id, owner_id)

    def _may_guess(self, guesser: tuple[str, str]) -> bool:
        since = self.wall_clock.now() - timedelta(hours=1)
        self._wrong[guesser] = [each for each in self._wrong.pop(guesser, []) if each > since]
        if len(self._wrong) > _GUESSERS_REMEMBERED:
            self._wrong.popitem(last=False)
        return len(self._wrong[guesser]) < MAX_WRONG_CODES_AN_HOUR

    async def _redeem(self, code: str, platform: str, user_id: str, name: str) -> Person | None:
        now, book = self.wall_clock.now(), None
        async with self._db.transaction() as tx:
            kind, issuer_id = await codes.find(tx, code, now) or (None, 0)
            # No code takes over an app that the person is already on.
            if kind is None or (kind != "invite" and await people.user_id_on(tx, platform, issuer_id)):
                return None
            await codes.spend(tx, code)
            if kind == "invite":
                person = await people.add(tx, "member", name, now)
                book = await self._books.create(tx, person.id)
                with speaking(await people.language_of(tx, issuer_id)):
                    title = tr("{name} joined as a member", name=name)
                    await _tell(tx, issuer_id, title, (tr("Members"), "/invite list"))
            else:
                person = await people.get(tx, issuer_id)
                if await people.platforms_of(tx, person.id):
                    with speaking(person.language):
                        title = tr("{name} on {app} is now linked to you", name=name, app=platform.capitalize())
                        await _tell(tx, person.id, title, (tr("Linked apps"), "/link list"))
            await people.set_identity(tx, platform, user_id, person.id)
            await audit.append(tx, now, person.id, "admitted", platform=platform, user_id=user_id, by=kind)
        if book:
            self._books.serve(book)
        return person


async def _tell(tx: Transaction, person_id: int, title: str, button: tuple[str, str]) -> None:
    text = tr("If you did not expect this, remove them.")
    await notices.add(
        tx, person_id, None, f"access:{secrets.token_hex(8)}", "text", title=title, text=text, button=button
    )
