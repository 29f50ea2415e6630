"""Answers that are kept in the database, because each `pocketdesk do` is a new process and quotas are small."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from core.clock import Clock
from core.errors import DiskFull, Unavailable
from market.memo import Memo
from storage import market_cache
from storage.codec import dump, load
from storage.db import Database

T = TypeVar("T")


class StoredMemo:
    def __init__(self, db: Database, clock: Clock, life: timedelta, outlasts_an_outage: bool = False) -> None:
        self._db, self._clock, self._life, self._outlasts_an_outage = db, clock, life, outlasts_an_outage
        self._under_way = Memo(clock, capacity=0)

    async def get(self, key: str, kind: type[T], fetch: Callable[[], Awaitable[T]]) -> T:
        """An answer that comes after its caller gave up still serves the next one."""
        return await self._under_way.share(key, lambda: self._read_or_fetch(key, kind, fetch))

    async def _read_or_fetch(self, key: str, kind: type[T], fetch: Callable[[], Awaitable[T]]) -> T:
        stored = await market_cache.get(self._db.reader, key)
        if stored and timedelta(0) <= self._clock.now() - stored[1] < self._life:
            return load(kind, stored[0])
        try:
            answer = await fetch()
        except Unavailable:
            if stored and self._outlasts_an_outage:
                return load(kind, stored[0])
            raise
        # The book can still be read on a full disk.
        with suppress(DiskFull):
            async with self._db.transaction() as tx:
                await market_cache.put(tx, key, dump(answer), self._clock.now())
        return answer
