"""An answer as one message that is edited while it grows, and more slowly the longer it takes."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.cards import Card

_SLOWEST_SECONDS = 8

# Given the message so far, if any: shows the card in it if it can, and returns the message.
Preview = Callable[[str | None, Card], Awaitable[str | None]]


class EditedDraft:
    def __init__(self, preview: Preview, pause_seconds: float, message: str | None) -> None:
        self._preview, self._message = preview, message
        self._card: Card | None = None
        self._has_words = False
        self._is_closed, self._hurry = False, asyncio.Event()
        self._task = asyncio.create_task(self._keep_current(pause_seconds))

    def show(self, card: Card) -> None:
        """The first words of an answer do not wait out the pause."""
        if card.kind == "reply" and not self._has_words:
            self._has_words = True
            self._hurry.set()
        self._card = card

    async def close(self) -> str | None:
        # A request in flight is waited for: cancelled, it could leave a message that nothing replaces.
        self._is_closed = True
        self._hurry.set()
        await self._task
        return self._message

    async def _keep_current(self, pause: float) -> None:
        shown = None
        while not self._is_closed:
            self._hurry.clear()
            if self._card and self._card != shown:
                shown = self._card
                self._message = await self._preview(self._message, shown)
                pause = min(pause * 1.05, _SLOWEST_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._hurry.wait()
