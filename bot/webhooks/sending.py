"""Delivers the webhooks' notices, at least once. Like each chat app, each endpoint has a task of its own."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from bot.webhooks.endpoints import Endpoint, Failure
from core.clock import Clock
from storage import webhooks
from storage.db import Database
from storage.webhooks import Standing, Waiting

log = logging.getLogger(__name__)

GONE = "410"
_POLL_SECONDS, _LAST_WORDS_SECONDS = 1, 3
_WAIT_SECONDS = (5, 30, 120, 600, 1800, 3600)
# An endpoint rests for less than an event waits, so that one which it always refuses holds up no other for long.
_LONGEST_REST_SECONDS = 60


class Webhooks:
    """Its clock is the real one, since a receiver checks the time."""

    def __init__(self, db: Database, clock: Clock, endpoints: Sequence[Endpoint], is_muted: bool) -> None:
        self._db, self._clock, self.endpoints, self.is_muted = db, clock, endpoints, is_muted
        self._served = {} if is_muted else {each: asyncio.Lock() for each in endpoints}

    async def listen(self) -> None:
        """For the serving process, before anything can happen."""
        async with self._db.transaction() as tx:
            await webhooks.listen(tx, [each.id for each in self._served], self._clock.now())
        await self._expire()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(self._run(each)) for each in self._served]
        try:
            yield
            # What is due goes now if it can, and else at the next start.
            with suppress(TimeoutError):
                await asyncio.wait_for(self.flush(), _LAST_WORDS_SECONDS)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def flush(self) -> None:
        await asyncio.gather(*map(self._serve, self._served))

    async def standing(self, endpoint: Endpoint) -> Standing:
        return await webhooks.standing(self._db.reader, endpoint.id, self._clock.now())

    async def _run(self, endpoint: Endpoint) -> None:
        while True:
            await self._serve(endpoint)
            await asyncio.sleep(_POLL_SECONDS)

    async def _serve(self, endpoint: Endpoint) -> None:
        async with self._served[endpoint]:
            try:
                # An event whose delivery cannot be stored would go again at every poll.
                if not await self._db.has_room():
                    return
                await self._expire()
                while event := await webhooks.next_due(self._db.reader, endpoint.id, self._clock.now()):
                    await self._note(
                        endpoint, event, await endpoint.post(event.event_id, event.body, self._clock.now())
                    )
            except Exception:
                log.exception("Webhook %s could not be served; it will be tried again", endpoint.number)

    async def _note(self, endpoint: Endpoint, event: Waiting, failure: Failure | None) -> None:
        now = self._clock.now()
        async with self._db.transaction() as tx:
            if failure is None:
                await webhooks.mark_taken(tx, endpoint.id, event.notice_id, now)
                return
            log.warning("Webhook %s did not take %s: %s", endpoint.number, event.event_id, failure.trouble)
            wait = _WAIT_SECONDS[min(event.tries, len(_WAIT_SECONDS) - 1)]
            rest = max(min(wait, _LONGEST_REST_SECONDS), min(failure.asked_wait_seconds, _WAIT_SECONDS[-1]))
            again_at, rests_until = now + timedelta(seconds=wait), now + timedelta(seconds=rest)
            await webhooks.mark_failed(tx, endpoint.id, event.notice_id, failure.trouble, again_at, rests_until)
            if failure.trouble == GONE:
                await webhooks.stop_listening(tx, endpoint.id)

    async def _expire(self) -> None:
        if await webhooks.any_expired(self._db.reader, now := self._clock.now()):
            async with self._db.transaction() as tx:
                await webhooks.expire(tx, now)
