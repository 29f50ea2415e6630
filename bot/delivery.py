"""Sends waiting notices, and closes cards whose proposal has moved on. Both survive outages and restarts."""

import asyncio
import logging
import time
from contextlib import suppress

from bot.cards.proposals import closed_card
from bot.outbox import Outbox, Platform, Undeliverable
from bot.presenter import Presenter
from core.errors import Unavailable
from core.people import Chat, Notice
from core.plans import ProposalStatus
from storage import cards, notices, threads
from storage.db import Database

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
_REFUSED_PAUSE_SECONDS = 300
_STILL_CHANGING = (ProposalStatus.APPROVED, ProposalStatus.WAITING, ProposalStatus.EXECUTING, ProposalStatus.EXPIRED)


class Delivery:
    def __init__(self, db: Database, outbox: Outbox, presenter: Presenter) -> None:
        self._db, self._outbox, self._presenter = db, outbox, presenter
        self._lock = asyncio.Lock()
        self._refused_at: dict[int, float] = {}

    async def run(self) -> None:
        """Polls, because another process (`pocketdesk do /halt`) can leave work too."""
        while True:
            try:
                await self.flush()
            except Exception:
                log.exception("Delivery failed; it will be tried again")
            await asyncio.sleep(_POLL_SECONDS)

    async def flush(self) -> None:
        """In order, and at least once: a notice is marked only after its platform has taken it."""
        async with self._lock:
            for platform in self._outbox.platforms.values():
                # What is left stays in the database for the next pass.
                with suppress(Unavailable):
                    await self._close_cards(platform)
                    for notice in await notices.waiting(self._db.reader):
                        await self._deliver(platform, notice)

    def try_again(self) -> None:
        """A person who writes has evidently unblocked the bot."""
        self._refused_at.clear()

    async def _close_cards(self, platform: Platform) -> None:
        for card in await cards.outdated(self._db.reader, platform.name):
            with suppress(Undeliverable):
                await self._outbox.edit(card.chat, card.message, closed_card(card.shown, card.status))
            async with self._db.transaction() as tx:
                await cards.set_shown(tx, card.number, card.status if card.status in _STILL_CHANGING else None)

    async def _deliver(self, platform: Platform, notice: Notice) -> None:
        refused_at = self._refused_at.get(notice.id)
        if refused_at and time.monotonic() - refused_at < _REFUSED_PAUSE_SECONDS:
            return
        for chat in await self._chats(platform, notice):
            try:
                await self._outbox.send(notice.person_id, chat, await self._presenter.notice(notice))
            except Exception as error:
                if isinstance(error, Unavailable) and not isinstance(error, Undeliverable):
                    raise
                # One notice that cannot be sent must not hold up those behind it.
                log.warning("Notice %s was not sent", notice.id, exc_info=error)
                self._refused_at[notice.id] = time.monotonic()
                continue
            async with self._db.transaction() as tx:
                await notices.mark_delivered(tx, notice.id)
            self._refused_at.pop(notice.id, None)
            return

    async def _chats(self, platform: Platform, notice: Notice) -> list[Chat]:
        """Where the trade was discussed, and failing that in private."""
        discussed = await threads.chat_of(self._db.reader, notice.thread_id) if notice.thread_id else None
        chats = (discussed, await platform.private_chat(notice.person_id))
        return list(dict.fromkeys(chat for chat in chats if chat and chat.platform == platform.name))
