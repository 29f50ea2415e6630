"""Brave Search, for headlines and for pages of the web. Both draw on one allowance."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from core.clock import Clock
from core.errors import BadInput
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.market import Headline, WebPage
from market import web
from market.memo import Memo
from market.news.allowance import Allowance, FreePlan
from market.news.names import names_of
from market.news.plain import TITLE_LENGTH, plain_text, web_address

# The month's free credit buys 1,000 requests, and beyond it Brave bills rather than refuses.
PLAN = FreePlan("Brave", 32, timedelta(days=1), life=timedelta(hours=1), rest=timedelta(minutes=10))
# Older keys allow one request a second.
SPACING_SECONDS = 1.1
_HEADLINES, _PAGES, _SNIPPET_LENGTH = 20, 6, 400
_LONGEST_QUERY, _MOST_WORDS = 400, 50


class _Result(BaseModel):
    title: str
    url: str
    description: str | None = None
    page_age: str | None = None

    @property
    def published_at(self) -> datetime | None:
        try:
            moment = datetime.fromisoformat(self.page_age or "")
        except ValueError:
            return None
        # Brave leaves the zone out.
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class _Results(BaseModel):
    results: list[object]


class _Search(BaseModel):
    type: Literal["search"]
    # Left out when nothing is found.
    web: _Results | None = None


class Brave:
    def __init__(self, access: web.Access, allowance: Allowance, clock: Clock) -> None:
        self._access, self._allowance, self._clock = access, allowance, clock
        # What people searched for stays out of the database.
        self._searches = Memo(clock, capacity=64)
        self._queue = asyncio.Lock()

    async def headlines(self, instrument: Instrument) -> Sequence[Headline]:
        """Only those with a date: an undated story could be of any age."""
        context = {AssetKind.COIN: "crypto", AssetKind.REFERENCE: ""}.get(instrument.kind, f"{instrument.symbol} stock")
        query = {"q": f"{names_of(instrument)[0]} {context}".strip(), "count": str(_HEADLINES), "freshness": "pw"}
        async with self._allowance.one_request():
            reply = await self._get("/res/v1/news/search", query)
            results = reply.each_of(reply.read(_Results).results, _Result)
        return [
            Headline(each.title, (urlsplit(url).hostname or "").removeprefix("www."), each.published_at, url)
            for each in results
            if each.published_at and (url := web_address(each.url))
        ]

    async def search(self, words: str) -> Sequence[WebPage]:
        """Best first, as plain text."""
        words = " ".join(words.split())
        if not words or len(words) > _LONGEST_QUERY or len(words.split()) > _MOST_WORDS:
            raise BadInput(
                tr(
                    "A search needs 1 to {words} words, in {characters} characters at most.",
                    words=_MOST_WORDS,
                    characters=_LONGEST_QUERY,
                )
            )
        pages = await self._searches.get(words.casefold(), PLAN.life, lambda: self._pages(words))
        return [each for each in pages if each.published_at is None or each.published_at <= self._clock.now()]

    async def _pages(self, words: str) -> list[WebPage]:
        async with self._allowance.one_request():
            reply = await self._get("/res/v1/web/search", {"q": words, "count": str(_PAGES)})
            found = reply.read(_Search).web
            results = reply.each_of(found.results if found else [], _Result)
        return [
            WebPage(title, url, plain_text(each.description or "", _SNIPPET_LENGTH), each.published_at)
            for each in results[:_PAGES]
            if (url := web_address(each.url)) and (title := plain_text(each.title, TITLE_LENGTH))
        ]

    async def _get(self, path: str, query: dict[str, str]) -> web.Reply:
        headers = {"X-Subscription-Token": self._access.key, "Accept": "application/json"}
        reply = await web.get(PLAN.service, self._access.at(path), query, headers)
        if reply.status == 429 and "RATE_LIMITED" in reply.text:
            async with self._queue:
                await asyncio.sleep(SPACING_SECONDS)
                reply = await web.get(PLAN.service, self._access.at(path), query, headers)
        # A bad key is a 422, like a bad parameter.
        if reply.status == 401 or (reply.status == 422 and "SUBSCRIPTION_TOKEN_INVALID" in reply.text):
            raise web.KeyRefused(PLAN.service, "BRAVE_API_KEY")
        return reply
