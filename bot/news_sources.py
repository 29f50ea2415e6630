"""From settings and a market to the desk's sources of news."""

from collections.abc import Callable, Collection
from datetime import timedelta

from pydantic import SecretStr

from bot.settings import Settings, names_in
from core.clock import Clock
from core.market import MarketData
from market.alpaca import AlpacaMarket
from market.cache import NEWS_LIFE, CachedMarket
from market.news import News, brave, massive, newsapi
from market.news.allowance import Allowance, FreePlan
from market.news.source import Source
from market.replay import ReplayMarket
from market.stored_memo import StoredMemo
from market.web import Access
from storage.db import Database


def news_for(
    settings: Settings, market: MarketData, db: Database, clock: Clock, switched_off: Callable[[], Collection[str]]
) -> News:
    """A replay or a demo gets its own headlines and nothing else, whatever keys are set."""

    def memory(life: timedelta) -> StoredMemo:
        return StoredMemo(db, clock, life)

    def parts(plan: FreePlan, url: str, key: SecretStr) -> tuple[Access, Allowance, Clock]:
        paid = plan.service.lower() in names_in(settings.news_paid_plans)
        return Access(url, key.get_secret_value()), Allowance(plan, db, clock, paid), clock

    sources = _with_prices(market, memory(NEWS_LIFE))
    if isinstance(market, ReplayMarket):
        return News(sources, db, clock, switched_off)
    if settings.massive_api_key:
        fetch = massive.Massive(*parts(massive.PLAN, settings.massive_base_url, settings.massive_api_key)).headlines
        sources.append(Source(massive.PLAN.service, ("massive",), fetch, massive.covers, memory(massive.PLAN.life)))
    if settings.newsapi_key:
        fetch = newsapi.NewsApi(*parts(newsapi.PLAN, settings.newsapi_base_url, settings.newsapi_key)).headlines
        sources.append(Source(newsapi.PLAN.service, ("newsapi",), fetch, memory=memory(newsapi.PLAN.life)))
    search = None
    if settings.brave_api_key:
        search = brave.Brave(*parts(brave.PLAN, settings.brave_base_url, settings.brave_api_key))
        sources.append(Source(brave.PLAN.service, ("brave",), search.headlines, memory=memory(brave.PLAN.life)))
    return News(sources, db, clock, switched_off, search)


def _with_prices(market: MarketData, memory: StoredMemo) -> list[Source]:
    """Prices come from one source or the other; news comes from both."""
    if not isinstance(market, CachedMarket):
        return [Source(market.source, ("market",), lambda instrument: market.news(instrument))]
    live, sources = market.live, []
    if isinstance(live, AlpacaMarket):
        sources.append(Source("Alpaca", ("market", "alpaca"), live.own_news, lambda each: each.is_tradable, memory))
        live = live.behind
    return [*sources, Source(live.source, ("market", "yahoo"), live.news, memory=memory)]
