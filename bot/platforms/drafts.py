"""An answer as one message that is edited while it grows, and more slowly the longer it takes."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.cards import Card, Prose

_SLOWEST_SECONDS = 8
_PREVIEW_CHARACTERS = 1400

# Given the message so far, if any: shows the card in it if it can, and returns the message.
Preview = Callable[[str | None, Card], Awaitable[str | None]]


class EditedDraft:
    def __init__(self, preview: Preview, pause_seconds: float) -> None:
        self._preview, self._text = preview, ""
        self._message: str | None = None
        self._closed = asyncio.Event()
        self._task = asyncio.create_task(self._keep_current(pause_seconds))

    def show(self, text: str) -> None:
        self._text = text

    async def close(self) -> str | None:
        # A request in flight is waited for: cancelled, it could leave a message that nothing replaces.
        self._closed.set()
        await self._task
        return self._message

    async def _keep_current(self, pause: float) -> None:
        shown = ""
        while not self._closed.is_set():
            if self._text != shown:
                shown = self._text
                tail = shown if len(shown) <= _PREVIEW_CHARACTERS else "…" + shown[-_PREVIEW_CHARACTERS:]
                self._message = await self._preview(self._message, Card("reply", "", [Prose(tail)]))
                pause = min(pause * 1.05, _SLOWEST_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closed.wait(), pause)
