"""Headlines from Massive, formerly Polygon, which files them by US ticker."""

import re
from collections.abc import Sequence
from datetime import timedelta

from pydantic import AwareDatetime, BaseModel

from core.clock import Clock
from core.instruments import AssetKind, Instrument
from core.language import tr, tr_later
from core.market import Headline
from market import web
from market.news.allowance import Allowance, FreePlan

PLAN = FreePlan("Massive", 5, timedelta(minutes=1), life=timedelta(minutes=15), rest=timedelta(minutes=1))
_WINDOW, _COUNT = timedelta(days=14), 20


class _Publisher(BaseModel):
    name: str = ""


class _Article(BaseModel):
    title: str
    published_utc: AwareDatetime
    article_url: str | None = None
    publisher: _Publisher = _Publisher()


class _Articles(BaseModel):
    status: str
    # Left out when nothing is found.
    results: list[object] | None = None


def covers(instrument: Instrument) -> bool:
    # Yahoo numbers the coins that share a ticker, and Massive's coin of that ticker may be another.
    return instrument.is_tradable and not re.search(r"\d{4}-USD$", instrument.symbol)


class Massive:
    def __init__(self, access: web.Access, allowance: Allowance, clock: Clock) -> None:
        self._access, self._allowance, self._clock = access, allowance, clock

    async def headlines(self, instrument: Instrument) -> Sequence[Headline]:
        # A bare BTC is a fund.
        is_coin, symbol = instrument.kind is AssetKind.COIN, instrument.symbol
        query = {
            "ticker": f"X:{symbol.replace('-', '')}" if is_coin else instrument.exchange_symbol,
            "published_utc.gte": str((self._clock.now() - _WINDOW).date()),
            "sort": "published_utc",
            "order": "desc",
            "limit": str(_COUNT),
        }
        async with self._allowance.one_request():
            reply = await web.get(PLAN.service, self._access.at("/v2/reference/news"), query, self._headers)
            if reply.status == 401:
                raise web.KeyRefused(PLAN.service, "MASSIVE_API_KEY")
            if reply.status == 403:
                raise web.Failed(
                    PLAN.service, tr_later("not in the plan"), tr("The owner should check the plan at Massive.")
                )
            found = reply.read(_Articles)
            if found.status not in ("OK", "DELAYED"):
                raise reply.unreadable()
            articles = reply.each_of(found.results or [], _Article)
        return [Headline(each.title, each.publisher.name, each.published_utc, each.article_url) for each in articles]

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._access.key}"}
