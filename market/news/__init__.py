"""Headlines from every source that the owner has left on, as one list; and a search of the web."""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence

from core.clock import Clock
from core.errors import NoData, Unavailable
from core.instruments import Instrument
from core.language import listed, tr, tr_later
from core.market import Coverage, Headline, WebPage
from core.sources import source_text
from market.derivatives import subject_of
from market.news.brave import Brave
from market.news.merging import merged
from market.news.source import Source
from market.web import NOT_ANSWERING, Failed
from storage import documents
from storage.db import Database

log = logging.getLogger(__name__)

# What can be switched off. `market` is all the feeds that come with prices.
SOURCES = ("market", "yahoo", "alpaca", "newsapi", "massive", "brave")
_MOST_HEADLINES = 40


class News:
    def __init__(
        self,
        sources: Sequence[Source],
        db: Database,
        clock: Clock,
        switched_off: Callable[[], Collection[str]],
        brave: Brave | None = None,
    ) -> None:
        """Of two copies of a story, the one from the earlier of `sources` is kept."""
        self.sources, self._clock, self._switched_off, self._brave = sources, clock, switched_off, brave
        self._db = db

    @property
    def switched_on(self) -> Sequence[Source]:
        off = self._switched_off()
        return [source for source in self.sources if not any(name in off for name in source.switches)]

    @property
    def can_search(self) -> bool:
        return self._brave is not None

    async def about(self, instrument: Instrument) -> Coverage:
        """Raises `Unavailable` when every source failed, and `NoData` when none is on or has any news to give."""
        instrument = subject_of(instrument)
        if not self.switched_on:
            raise NoData(tr("Every news source is switched off; the owner can switch one on in /settings."))
        asked = [source for source in self.switched_on if source.covers(instrument)]
        if not asked:
            raise NoData(tr("No news source that is switched on covers {symbol}.", symbol=instrument.symbol))
        answers = await asyncio.gather(*(_answer(source, instrument) for source in asked))
        missing = tuple(
            tr(
                "{source} ({why})",
                source=source_text(source.name),
                why=tr(answer.why if isinstance(answer, Failed) else NOT_ANSWERING),
            )
            for source, answer in zip(asked, answers, strict=True)
            if isinstance(answer, Unavailable) and not isinstance(answer, NoData)
        )
        if len(missing) == len(asked):
            raise Unavailable(tr("No news source answered: {sources}. Try again later.", sources=listed(missing)))
        if not missing and isinstance(answers[0], NoData) and all(isinstance(each, NoData) for each in answers):
            raise answers[0]
        now = self._clock.now()
        found = [each for answer in answers if isinstance(answer, list) for each in answer if each.published_at <= now]
        headlines = tuple(merged(found)[:_MOST_HEADLINES])
        async with self._db.transaction() as tx:
            await documents.put_headlines(tx, instrument.symbol, headlines)
        return Coverage(headlines, missing)

    async def search(self, words: str) -> Sequence[WebPage]:
        if self._brave is None:
            raise NoData(tr("Searching the web needs BRAVE_API_KEY, and a desk on live prices."))
        return await self._brave.search(words)


async def _answer(source: Source, instrument: Instrument) -> list[Headline] | Unavailable:
    try:
        return await source.headlines(instrument)
    except Unavailable as error:
        return error
    except Exception:
        # Whatever one vendor sends, the others' news still arrives.
        log.exception("The news of %s could not be read", source.name)
        return Failed(source.name, tr_later("unreadable reply"))
