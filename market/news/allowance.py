"""Keeps the desk's requests to a service within its free plan."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from core.clock import Clock
from core.language import tr
from market.web import NOT_ANSWERING, Failed, KeyRefused, LimitReached
from storage import market_cache
from storage.db import Database, Transaction


@dataclass(frozen=True)
class FreePlan:
    """A service's free plan, and how the desk stays within it."""

    service: str
    requests: int
    within: timedelta
    # How long an answer is used again.
    life: timedelta
    # How long the service is left alone once it says that its limit is reached.
    rest: timedelta


class Allowance:
    """The count is in the database, so it holds across restarts and between processes."""

    def __init__(self, plan: FreePlan, db: Database, clock: Clock, paid: bool = False) -> None:
        self._plan, self._db, self._clock, self._paid = plan, db, clock, paid
        self._key = f"requests:{plan.service}"
        self._resting_until: datetime | None = None

    @asynccontextmanager
    async def one_request(self) -> AsyncIterator[None]:
        """Raises `LimitReached` in place of a request that would be one too many."""
        now = self._clock.now()
        if self._resting_until and now < self._resting_until:
            raise LimitReached(self._plan.service)
        if not self._paid:
            await self._take(now.timestamp())
        try:
            yield
        except Failed as error:
            if isinstance(error, LimitReached):
                self._resting_until = self._clock.now() + self._plan.rest
            elif isinstance(error, KeyRefused) or error.why == NOT_ANSWERING:
                # The service did not count it, and a mended key should work at once.
                await self._give_back(now.timestamp())
            raise

    async def _take(self, moment: float) -> None:
        async with self._db.transaction() as tx:
            made = await self._made(tx)
            if len(made) < self._plan.requests:
                await market_cache.put(tx, self._key, json.dumps([*made, moment]), self._clock.now())
                return
        remedy = tr(
            "The desk has used its free plan for now. On a paid plan, the owner can name it in NEWS_PAID_PLANS."
        )
        raise LimitReached(self._plan.service, remedy)

    async def _give_back(self, moment: float) -> None:
        async with self._db.transaction() as tx:
            if moment in (made := await self._made(tx)):
                made.remove(moment)
                await market_cache.put(tx, self._key, json.dumps(made), self._clock.now())

    async def _made(self, tx: Transaction) -> list[float]:
        stored, since = await market_cache.get(tx, self._key), (self._clock.now() - self._plan.within).timestamp()
        return [each for each in json.loads(stored[0]) if each > since] if stored else []
