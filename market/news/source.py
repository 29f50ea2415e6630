"""One source of headlines, with its own time limit and its own memory."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from core.instruments import Instrument
from core.language import tr_later
from core.market import Headline
from market.news.plain import TITLE_LENGTH, plain_text, web_address
from market.stored_memo import StoredMemo
from market.web import Failed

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
    memory: StoredMemo | None = None

    async def headlines(self, instrument: Instrument) -> list[Headline]:
        """As plain text, each naming its source."""
        if self.memory is None:
            return await self._tidied(instrument)
        key = f"news:{self.name}:{instrument.symbol}"
        return await self._in_time(self.memory.get(key, list[Headline], lambda: self._tidied(instrument)))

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
