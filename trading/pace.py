"""A job on a timer goes round everyone at a walk, since a thousand books in a row would leave no time for answers."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_LONGEST_REST_SECONDS = 0.1
# Of the time until the job's next run.
_SHARE_AT_REST = 0.4
_seconds_to_spare = ContextVar("seconds_to_spare", default=0.0)


@contextmanager
def paced(every_seconds: float) -> Iterator[None]:
    token = _seconds_to_spare.set(_SHARE_AT_REST * every_seconds)
    try:
        yield
    finally:
        _seconds_to_spare.reset(token)


async def one_by_one(items: Iterable[T]) -> AsyncIterator[T]:
    """Outside `paced`, as in a catch-up or a replay, it only lets other tasks have a turn."""
    everyone = list(items)
    for number, each in enumerate(everyone):
        if number:
            await asyncio.sleep(min(_LONGEST_REST_SECONDS, _seconds_to_spare.get() / len(everyone)))
        yield each
