"""One notice when a service has been down for a while, and one when it is back, also across a restart."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from core.clock import Clock
from core.language import speaking, tr
from core.people import Book
from storage import notices, people
from storage.db import Database, stamp

WORTH_TELLING = timedelta(minutes=5)

# A title and a text. It is called in the language of each reader.
Words = Callable[[], tuple[str, str]]


class ServiceOutage:
    """The notice that it is down is also the record of who knows, and is deleted when it is back."""

    def __init__(self, db: Database, clock: Clock, service: str, book: Book | None = None) -> None:
        self._db, self._clock, self._service, self._book = db, clock, service, book
        self._since: datetime | None = None
        self._told: dict[int, str] | None = None

    async def is_open(self) -> bool:
        return bool(await self._keys_by_person() or self._since)

    def failed(self) -> bool:
        """Notes a failure, and returns whether they have gone on long enough to tell."""
        self._since = self._since or self._clock.now()
        return self._clock.now() - self._since >= WORTH_TELLING

    async def tell(self, person_ids: Iterable[int], words: Words) -> None:
        """Those who have not been told yet."""
        told, key = await self._keys_by_person(), f"{self._prefix}{stamp(self._since or self._clock.now())}"
        if untold := dict.fromkeys(set(person_ids) - told.keys(), key):
            await self._write(untold, words, is_over=False)
            told |= untold

    async def worked(self, words: Words) -> None:
        self._since = None
        if told := await self._keys_by_person():
            await self._write(told, words, is_over=True)
            told.clear()

    @property
    def _prefix(self) -> str:
        return f"outage:{self._service}:"

    async def _keys_by_person(self) -> dict[int, str]:
        if self._told is None:
            person_id = self._book.person_id if self._book else None
            self._told = await notices.keys_starting(self._db.reader, self._prefix, person_id)
        return self._told

    async def _write(self, keys: dict[int, str], words: Words, is_over: bool) -> None:
        async with self._db.transaction() as tx:
            for person in filter(None, [await people.find(tx, each) for each in keys]):
                key = keys[person.id]
                if is_over:
                    # One that could not be sent in time is no longer true.
                    await notices.remove(tx, person.id, key)
                    key = key.replace("outage", "outage_over", 1)
                with speaking(person.language):
                    (title, text), button = words(), (tr("Status"), "/status")
                facts = {"title": title, "text": text, "button": button, "book_id": self._book and self._book.id}
                await notices.add(tx, person.id, None, key, "text", **facts)
