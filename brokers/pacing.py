"""When a real broker is asked again: after it has limited requests, and while an order is settling."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from core.clock import Clock
from core.errors import Unavailable
from core.language import tr
from core.orders import Order

_LONGEST_PAUSE_SECONDS = 60


class Pause:
    """No request goes out during one. Its `message` is marked for the catalogue."""

    def __init__(self, clock: Clock, message: str) -> None:
        self._clock, self._message = clock, message
        self._until: datetime | None = None

    def start(self, seconds: float) -> Unavailable:
        """Gives the error to raise."""
        self._until = self._clock.now() + timedelta(seconds=min(seconds, _LONGEST_PAUSE_SECONDS))
        return Unavailable(tr(self._message))

    def require_over(self) -> None:
        if self._until and self._clock.now() < self._until:
            raise Unavailable(tr(self._message))


async def settled(
    group: list[Order],
    read_again: Callable[[], Awaitable[list[Order]]],
    is_busy: Callable[[Sequence[Order]], bool],
    waits_seconds: Iterable[float],
) -> list[Order]:
    """The group as it was last seen, once it is no longer busy, the waits are used up, or the broker fails."""
    with suppress(Unavailable):
        for seconds in waits_seconds:
            if not is_busy(group):
                break
            await asyncio.sleep(seconds)
            group = await read_again() or group
    return group
