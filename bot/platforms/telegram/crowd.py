"""Whether so many people are writing that Telegram's adapter should save requests."""

from collections import deque
from collections.abc import Iterable

_PEOPLE_IN_A_SECOND = 10


class Crowd:
    def __init__(self) -> None:
        self._last_second: deque[tuple[float, int]] = deque()

    def note(self, senders: Iterable[int], now: float) -> None:
        self._last_second.extend((now, each) for each in senders)
        while self._last_second and self._last_second[0][0] < now - 1:
            self._last_second.popleft()

    @property
    def is_here(self) -> bool:
        return len({sender for _, sender in self._last_second}) >= _PEOPLE_IN_A_SECOND
