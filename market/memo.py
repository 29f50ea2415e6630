"""Remembers answers for a while, and makes one fetch of concurrent requests for one thing."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar, cast

from core.clock import Clock

T = TypeVar("T")

FOREVER = timedelta.max


class Memo:
    """Holds the `capacity` answers most recently used. A failure is never remembered."""

    def __init__(self, clock: Clock, capacity: int) -> None:
        self._clock, self._capacity = clock, capacity
        self._answers: OrderedDict[Hashable, tuple[datetime, Any]] = OrderedDict()
        self._fetching: dict[Hashable, asyncio.Task[Any]] = {}

    async def get(self, key: Hashable, life: timedelta, fetch: Callable[[], Awaitable[T]]) -> T:
        if key in self._answers and self._clock.now() - self._answers[key][0] < life:
            self._answers.move_to_end(key)
            return cast(T, self._answers[key][1])
        return await self.share(key, partial(self._fetch_and_keep, key, fetch))

    async def share(self, key: Hashable, fetch: Callable[[], Awaitable[T]]) -> T:
        """One fetch for all who ask meanwhile. Its answer is not kept."""
        if key not in self._fetching:
            self._fetching[key] = task = asyncio.create_task(self._fetch(key, fetch))
            # Every caller may have left by the time it fails.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        # One caller giving up must not cancel the fetch for the others.
        return cast(T, await asyncio.shield(self._fetching[key]))

    def last(self, key: Hashable) -> Any:
        """However old; None if there is none."""
        return self._answers.get(key, (None, None))[1]

    async def _fetch(self, key: Hashable, fetch: Callable[[], Awaitable[T]]) -> T:
        try:
            return await fetch()
        finally:
            del self._fetching[key]

    async def _fetch_and_keep(self, key: Hashable, fetch: Callable[[], Awaitable[T]]) -> T:
        answer = await fetch()
        self._answers[key] = (self._clock.now(), answer)
        self._answers.move_to_end(key)
        if len(self._answers) > self._capacity:
            self._answers.popitem(last=False)
        return answer
