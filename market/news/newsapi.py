"""Headlines from NewsAPI, which searches by words."""

from collections.abc import Sequence
from datetime import timedelta

from pydantic import AwareDatetime, BaseModel, Field

from core.clock import Clock
from core.instruments import AssetKind, Instrument
from core.market import Headline
from market import web
from market.news.allowance import Allowance, FreePlan
from market.news.names import names_of

# Its free plan is a day late, so asking often would gain nothing.
PLAN = FreePlan("NewsAPI", 50, timedelta(hours=12), life=timedelta(hours=3), rest=timedelta(hours=1))
_WINDOW, _COUNT = timedelta(days=7), 20
# Without these, Apple is a fruit and Avalanche a hockey team.
_CONTEXT = {
    AssetKind.STOCK: "stock OR shares OR earnings OR investors",
    AssetKind.COIN: "crypto OR cryptocurrency OR token OR blockchain",
}
_WITHDRAWN = "[Removed]"


class _Outlet(BaseModel):
    name: str | None = None


class _Article(BaseModel):
    title: str
    published_at: AwareDatetime = Field(alias="publishedAt")
    url: str | None = None
    source: _Outlet = _Outlet()


class _Articles(BaseModel):
    articles: list[object]


class NewsApi:
    def __init__(self, access: web.Access, allowance: Allowance, clock: Clock) -> None:
        self._access, self._allowance, self._clock = access, allowance, clock

    async def headlines(self, instrument: Instrument) -> Sequence[Headline]:
        names, context = " OR ".join(f'"{name}"' for name in names_of(instrument)), _CONTEXT.get(instrument.kind)
        query = {
            "q": f"({names}) AND ({context})" if context else names,
            "searchIn": "title,description",
            "from": str((self._clock.now() - _WINDOW).date()),
            "language": "en",
            "sortBy": "publishedAt",
            "pageSize": str(_COUNT),
        }
        async with self._allowance.one_request():
            reply = await web.get(PLAN.service, self._access.at("/v2/everything"), query, self._headers)
            if reply.status != 200 and "apiKeyExhausted" in reply.text:
                raise web.LimitReached(PLAN.service)
            if reply.status == 401:
                raise web.KeyRefused(PLAN.service, "NEWSAPI_KEY")
            articles = reply.each_of(reply.read(_Articles).articles, _Article)
        return [
            Headline(each.title, each.source.name or "", each.published_at, each.url)
            for each in articles
            if each.title != _WITHDRAWN
        ]

    @property
    def _headers(self) -> dict[str, str]:
        return {"X-Api-Key": self._access.key}
