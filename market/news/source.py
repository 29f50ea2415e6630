"""One source of headlines, with its own time limit and its own memory."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from core.clock import Clock
from core.instruments import Instrument
from core.language import tr_later
from core.market import Headline
from market.memo import Memo
from market.news.plain import TITLE_LENGTH, plain_text, web_address
from market.web import Failed
from storage import market_cache
from storage.codec import dump, load
from storage.db import Database

Fetch = Callable[[Instrument], Awaitable[Sequence[Headline]]]

PATIENCE_SECONDS = 10.0
_PUBLISHER_LENGTH = 60


@dataclass(frozen=True)
class Source:
    name: str
    # Any of these, switched off, silences it.
    switches: tuple[str, ...]
    fetch: Fetch
    covers: Callable[[Instrument], bool] = lambda _: True
    # None for what is read from this machine.
    memory: "Memory | None" = None

    async def headlines(self, instrument: Instrument) -> list[Headline]:
        """As plain text, each naming its source."""
        if self.memory is None:
            return await self._tidied(instrument)
        key = f"news:{self.name}:{instrument.symbol}"
        return await self._in_time(self.memory.get(key, lambda: self._tidied(instrument)))

    async def fresh_headlines(self, instrument: Instrument) -> list[Headline]:
        """Never from memory, so that it shows whether the source works now."""
        return await self._in_time(self._tidied(instrument))

    async def _in_time(self, work: Awaitable[list[Headline]]) -> list[Headline]:
        try:
            return await asyncio.wait_for(work, PATIENCE_SECONDS)
        except TimeoutError:
            raise Failed(self.name, tr_later("timed out")) from None

    async def _tidied(self, instrument: Instrument) -> list[Headline]:
        tidied = (
            replace(
                each,
                title=plain_text(each.title, TITLE_LENGTH),
                publisher=plain_text(each.publisher, _PUBLISHER_LENGTH) or self.name,
                url=web_address(each.url),
                source=each.source or self.name,
            )
            for each in await self.fetch(instrument)
            # A time with no zone cannot be set against the clock.
            if each.published_at.tzinfo
        )
        return [each for each in tidied if each.title]


class Memory:
    """Kept in the database, because each `pocketdesk do` is a new process and quotas are small."""

    def __init__(self, db: Database, clock: Clock, life: timedelta) -> None:
        self._db, self._clock, self._life = db, clock, life
        self._under_way = Memo(clock, capacity=0)

    async def get(self, key: str, fetch: Callable[[], Awaitable[list[Headline]]]) -> list[Headline]:
        async def read_or_fetch() -> list[Headline]:
            stored = await market_cache.get(self._db.reader, key)
            if stored and timedelta(0) <= self._clock.now() - stored[1] < self._life:
                return list(load(tuple[Headline, ...], stored[0]))
            headlines = await fetch()
            async with self._db.transaction() as tx:
                await market_cache.put(tx, key, dump(tuple(headlines)), self._clock.now())
            return headlines

        # An answer that comes after its caller gave up still serves the next one.
        return await self._under_way.share(key, read_or_fetch)
