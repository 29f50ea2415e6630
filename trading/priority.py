"""Research and scans share the event loop with orders, and take it in slices so that no tap waits behind them."""

import asyncio
import time
from contextlib import AbstractContextManager

from storage.db import writing_first

_SLICE_SECONDS, _REST_SECONDS = 0.005, 0.001
# About as long as an approval needs the loop. The rest of its time goes on waiting for the broker.
_HEAD_START_SECONDS = 0.15


class Priority:
    def __init__(self) -> None:
        self._turns = asyncio.Lock()
        self._slice_ends = self._clear_at = 0.0

    def going_first(self) -> AbstractContextManager[None]:
        """For an approval or a halt that has just arrived."""
        self._slice_ends, self._clear_at = 0.0, time.monotonic() + _HEAD_START_SECONDS
        return writing_first()

    async def give_way(self) -> None:
        """Before each piece of work that can wait. However many taps come, it waits out only one."""
        async with self._turns:
            if (now := time.monotonic()) >= self._slice_ends:
                await asyncio.sleep(max(_REST_SECONDS, self._clear_at - now))
                self._slice_ends = time.monotonic() + _SLICE_SECONDS
