"""Sends waiting notices, and closes cards whose proposal has moved on. Both survive outages and restarts."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from bot.cards.proposals import closed_card
from bot.notifying import loudness
from bot.outbox import Outbox, Platform, Undeliverable
from bot.presenter import Presenter
from core.clock import Clock, times_shown_in
from core.errors import Unavailable
from core.people import Chat, Notice, Person
from core.plans import ProposalStatus
from storage import cards, notices, people, threads
from storage.db import Database

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
_REFUSED_PAUSE_SECONDS = 300
_DOWN_SECONDS = 60
_STILL_CHANGING = (ProposalStatus.APPROVED, ProposalStatus.WAITING, ProposalStatus.EXECUTING, ProposalStatus.EXPIRED)


@dataclass(frozen=True, eq=False)
class _Visit:
    person_id: int
    chat: Chat
    pressed: bool


class Delivery:
    """Each platform is served by itself, so that one that is slow or down holds up no other."""

    def __init__(
        self, db: Database, clock: Clock, outbox: Outbox, presenter: Presenter, zone_of: Callable[[Person], ZoneInfo]
    ) -> None:
        self._db, self._clock, self._outbox, self._presenter, self._zone_of = db, clock, outbox, presenter, zone_of
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._visits: list[_Visit] = []
        # When a platform was last down, and when it last refused a person or one notice.
        self._down_at: dict[str, float] = {}
        self._refused_at: dict[tuple[str, int, int], float] = {}

    async def run(self, platform: str) -> None:
        """Polls, because another process (`pocketdesk do /halt`) can leave work too."""
        while True:
            try:
                await self.flush(platform)
            except Exception:
                log.exception("Delivery failed; it will be tried again")
            await asyncio.sleep(_POLL_SECONDS)

    async def flush(self, name: str) -> None:
        """In order, and at least once: a notice is marked only after its platform has taken it."""
        async with self._locks[name]:
            if (platform := self._outbox.platforms.get(name)) is None:
                return
            try:
                await self._close_cards(platform)
                for notice in await notices.waiting(self._db.reader):
                    if person := await people.find(self._db.reader, notice.person_id):
                        with times_shown_in(self._zone_of(person)):
                            await self._deliver(platform, person, notice)
            except Unavailable:
                # What is left stays in the database, for the next pass or for another app.
                self._down_at[name] = time.monotonic()

    @contextmanager
    def visiting(self, person_id: int, chat: Chat, pressed: bool) -> Iterator[None]:
        """While a person is being answered, their notices are part of the answer, and come to that chat."""
        visit = _Visit(person_id, chat, pressed)
        # Someone who writes has evidently unblocked the bot.
        self._refused_at = {key: at for key, at in self._refused_at.items() if key[:2] != (chat.platform, person_id)}
        self._visits.append(visit)
        try:
            yield
        finally:
            self._visits.remove(visit)

    async def _close_cards(self, platform: Platform) -> None:
        for card in await cards.outdated(self._db.reader, platform.name):
            if person := await people.find(self._db.reader, card.shown.person_id):
                with suppress(Undeliverable), times_shown_in(self._zone_of(person)):
                    await self._outbox.edit(card.chat, card.message, closed_card(card.shown, card.status))
            async with self._db.transaction() as tx:
                await cards.set_shown(tx, card.number, card.status if card.status in _STILL_CHANGING else None)

    async def _deliver(self, platform: Platform, person: Person, notice: Notice) -> None:
        visit = next((v for v in reversed(self._visits) if v.person_id == person.id and not v.chat.is_shared), None)
        level = loudness(notice, person.preferences, self._clock.now().astimezone(self._zone_of(person)).time())
        homes = {
            name: chat for name, each in self._outbox.platforms.items() if (chat := await each.private_chat(person.id))
        }
        if not homes:
            return
        # The outcome of a tap is an answer, whatever the person has switched off.
        muted = level == "off" and not (visit and visit.pressed)
        owed = set() if muted else await self._owed(person, notice, homes, visit)
        taken = set(notice.taken_by)
        if platform.name in owed - taken and not self._was_refused(platform.name, notice):
            discussed = await threads.chat_of(self._db.reader, notice.thread_id) if notice.thread_id else None
            places = (visit.chat if visit else discussed, homes[platform.name])
            chats = dict.fromkeys(c for c in places if c and c.platform == platform.name and not c.is_shared)
            if not await self._send(notice, list(chats), silent=level != "on"):
                return
            async with self._db.transaction() as tx:
                taken = await notices.mark_taken(tx, notice.id, platform.name)
        if owed <= taken:
            async with self._db.transaction() as tx:
                await notices.mark_delivered(tx, notice.id)

    async def _owed(self, person: Person, notice: Notice, homes: dict[str, Chat], visit: _Visit | None) -> set[str]:
        """The apps that should get it. If the chosen one cannot take it, another does."""
        wish = person.preferences.notices_to
        if wish == "both" or notice.key.startswith("access:"):
            return set(homes) - {notice.facts.get("shown_on")}
        if notice.taken_by or "shown_on" in notice.facts:
            return set()
        last = await threads.last_private_chat(self._db.reader, person.id)
        liked = [visit.chat.platform if visit else wish, wish, last.platform if last else wish, *homes]
        order = [name for name in liked if name in homes]
        able = (name for name in order if not self._is_down(name) and not self._was_refused(name, notice))
        return {next(able, order[0])}

    async def _send(self, notice: Notice, chats: list[Chat], silent: bool) -> bool:
        for chat in chats:
            try:
                card = await self._presenter.notice(notice)
                await self._outbox.send(notice.person_id, chat, replace(card, silent=silent, key=f"notice{notice.id}"))
            except Exception as error:
                if isinstance(error, Unavailable) and not isinstance(error, Undeliverable):
                    raise
                # One notice that cannot be sent must not hold up those behind it.
                log.warning("Notice %s was not sent on %s", notice.id, chat.platform, exc_info=error)
            else:
                self._down_at.pop(chat.platform, None)
                return True
        self._refused_at[chats[0].platform, notice.person_id, notice.id] = time.monotonic()
        return False

    def _is_down(self, platform: str) -> bool:
        return time.monotonic() - self._down_at.get(platform, -math.inf) < _DOWN_SECONDS

    def _was_refused(self, platform: str, notice: Notice) -> bool:
        return (
            time.monotonic() - self._refused_at.get((platform, notice.person_id, notice.id), -math.inf)
            < _REFUSED_PAUSE_SECONDS
        )
