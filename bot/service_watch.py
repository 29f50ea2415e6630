"""Watches the prices, the model and the chat apps for outages. Each executor watches its own broker."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from agent.models.client import Model
from bot.health import Health
from core.clock import Clock
from core.errors import Unavailable
from core.language import tr
from core.market import MarketData
from market import calendar
from market.cache import CachedMarket
from market.directory import DIRECTORY
from storage import people, stakes
from storage.db import Database
from trading.service_outages import ServiceOutage
from trading.watching.watcher import Watcher

_APPS = ("Telegram", "Discord")


class ServiceWatch:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        market: MarketData,
        watcher: Watcher,
        health: Health,
        owner_id: int,
        model_of: Callable[[int], Model | None],
    ) -> None:
        self._db, self._clock, self._market, self._watcher = db, clock, market, watcher
        self._health, self._owner_id, self._model_of = health, owner_id, model_of
        self._outages = {name: ServiceOutage(db, clock, name) for name in ("prices", "model", *_APPS)}
        self._model_calls = 0

    async def run(self) -> None:
        for app in _APPS:
            await self._watch_app(app)
        await self._watch_model()
        if isinstance(self._market, CachedMarket):
            await self._watch_prices(self._market)

    async def _watch_app(self, app: str) -> None:
        outage, outcome = self._outages[app], self._health.report.services.get(app)
        if outcome and not outcome.problem:
            await outage.worked(partial(_app_is_back, app))
        elif outcome and outage.failed():
            await outage.tell([self._owner_id], partial(_app_is_down, app))

    async def _watch_model(self) -> None:
        """A call costs money, so none is made to find out: only those made since the last look count."""
        outage, model = self._outages["model"], self._model_of(self._owner_id)
        if model is None or model.calls in (0, self._model_calls):
            return
        self._model_calls = model.calls
        if not model.is_failing:
            await outage.worked(_model_is_back)
        elif outage.failed():
            await outage.tell([self._owner_id], _model_is_down)

    async def _watch_prices(self, market: CachedMarket) -> None:
        outage = self._outages["prices"]
        if not (market.is_failing or await outage.is_open()):
            return
        # One symbol's trouble is no outage, and nobody may be asking when it ends.
        with suppress(Unavailable):
            if not (await market.quote(DIRECTORY["SPY"].instrument)).from_outage:
                await outage.worked(_prices_are_back)
                return
        if outage.failed():
            await outage.tell(await self._following_an_open_market(), _prices_are_down)

    async def _following_an_open_market(self) -> set[int]:
        """Nobody is woken for prices that are not moving."""
        sql, now = self._db.reader, self._clock.now()
        followed = {(each.person_id, each.instrument.calendar) for each in await self._watcher.tripwires()}
        for book in await people.all_books(sql):
            followed |= {
                (book.person_id, each.instrument.calendar) for each in (await stakes.of_book(sql, book.id)).values()
            }
        return {person_id for person_id, hours in followed if calendar.session_at(hours, now).is_open(now)}


def _app_is_down(app: str) -> tuple[str, str]:
    text = tr("Trading goes on. Notices wait for it, or go to another app where one is linked.")
    return tr("I cannot reach {app}", app=app), text


def _app_is_back(app: str) -> tuple[str, str]:
    return tr("{app} is back", app=app), tr("No notice was lost. Send again any message that got no answer.")


def _model_is_down() -> tuple[str, str]:
    text = tr("Chat, research, the autopilot and the reading of headlines need it. Commands, orders and stops do not.")
    return tr("The model is not answering"), text


def _model_is_back() -> tuple[str, str]:
    return tr("The model is back"), tr("Chat and research work again.")


def _prices_are_down() -> tuple[str, str]:
    text = tr(
        "Entries, alerts, paper fills and the stops that I watch myself wait. Orders at a real broker still work."
    )
    return tr("I cannot get prices"), text


def _prices_are_back() -> tuple[str, str]:
    return tr("Prices are back"), tr("I am checking your stops and alerts again.")
