"""Sends waiting notices, and closes cards whose proposal has moved on. Both survive outages and restarts."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from bot.cards.bursts import bursts
from bot.cards.proposals import closed_card
from bot.notifying import loudness
from bot.outbox import Outbox, Platform, Undeliverable
from bot.presenter import Presenter
from core.clock import Clock, times_shown_in
from core.errors import DiskFull, Unavailable
from core.language import speaking
from core.people import Chat, Notice, Person
from core.plans import ProposalStatus
from storage import cards, notices, people, threads
from storage.db import Database

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
# Telegram takes about 30 messages a second.
_PEOPLE_A_POLL = 25
_REFUSED_PAUSE_SECONDS = 300
_REFUSALS_OF_A_CLOSED_CHAT = 3
_DOWN_SECONDS = 60
_STILL_CHANGING = (ProposalStatus.APPROVED, ProposalStatus.WAITING, ProposalStatus.EXECUTING, ProposalStatus.EXPIRED)


@dataclass(frozen=True, eq=False)
class _Visit:
    person_id: int
    chat: Chat
    pressed: bool


class Delivery:
    """Each person is served by themselves on each platform, so that a slow chat or app holds up no other."""

    def __init__(
        self, db: Database, clock: Clock, outbox: Outbox, presenter: Presenter, zone_of: Callable[[Person], ZoneInfo]
    ) -> None:
        self._db, self._clock, self._outbox, self._presenter, self._zone_of = db, clock, outbox, presenter, zone_of
        self._locks: defaultdict[tuple[str, int], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._visits: list[_Visit] = []
        # When a platform was last down, and when it last refused a person or one notice.
        self._down_at: dict[str, float] = {}
        self._refused_at: dict[tuple[str, int, int], float] = {}
        # By notice: the apps that took it, so that it is not sent again for want of room to store that.
        self._taken_by: defaultdict[int, set[str]] = defaultdict(set)

    async def run(self, platform: str) -> None:
        """Polls, because another process (`pocketdesk do /halt`) can leave work too."""
        serving: dict[int, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                try:
                    owed = await self._people_owed(platform)
                except Exception:
                    log.exception("Delivery failed; it will be tried again")
                    owed = []
                # Whoever was tried longest ago goes first, so that blocked chats cannot take every turn.
                tried = {person_id: turn for turn, person_id in enumerate(serving)}
                idle = (each for each in owed if each not in serving or serving[each].done())
                for person_id in sorted(idle, key=lambda each: tried.get(each, -1))[:_PEOPLE_A_POLL]:
                    serving.pop(person_id, None)
                    serving[person_id] = group.create_task(self._serve(platform, person_id))
                await asyncio.sleep(_POLL_SECONDS)

    async def flush(self, name: str, person_id: int | None = None) -> None:
        """For one person, or for everyone."""
        owed = [person_id] if person_id else await self._people_owed(name)
        await asyncio.gather(*(self._serve(name, each) for each in owed))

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

    async def _people_owed(self, platform: str) -> list[int]:
        closing = [each.shown.person_id for each in await cards.outdated(self._db.reader, platform)]
        return list(dict.fromkeys([*await notices.people_waiting(self._db.reader), *closing]))

    async def _serve(self, name: str, person_id: int) -> None:
        """In order, and at least once: a notice is marked only after its platform has taken it."""
        async with self._locks[name, person_id]:
            try:
                platform, person = self._outbox.platforms.get(name), await people.find(self._db.reader, person_id)
                if platform and person and await self._db.has_room():
                    with times_shown_in(self._zone_of(person)), speaking(person.language):
                        await self._close_cards(platform, person)
                        await self._deliver(platform, person)
            except DiskFull:
                return
            except Unavailable:
                # What is left stays in the database, for the next pass or for another app.
                self._down_at[name] = time.monotonic()
            except Exception:
                log.exception("Delivery failed; it will be tried again")

    async def _close_cards(self, platform: Platform, person: Person) -> None:
        for card in await cards.outdated(self._db.reader, platform.name, person.id):
            with suppress(Undeliverable):
                await self._outbox.edit(card.chat, card.message, closed_card(card.shown, card.status))
            async with self._db.transaction() as tx:
                await cards.set_shown(tx, card.number, card.status if card.status in _STILL_CHANGING else None)

    async def _deliver(self, platform: Platform, person: Person) -> None:
        if not (waiting := await notices.waiting(self._db.reader, person.id)):
            return
        waiting = [replace(each, taken_by=each.taken_by | self._taken_by.get(each.id, set())) for each in waiting]
        homes = {
            name: chat for name, each in self._outbox.platforms.items() if (chat := await each.private_chat(person.id))
        }
        if not homes:
            return
        visit = next((v for v in reversed(self._visits) if v.person_id == person.id and not v.chat.is_shared), None)
        # The outcome of a tap is an answer, whatever the person has switched off, and is never folded.
        tapped, local_time = bool(visit and visit.pressed), self._clock.now().astimezone(self._zone_of(person)).time()
        levels = {each.id: loudness(each, person.preferences, local_time) for each in waiting}
        owed = {
            each.id: set() if levels[each.id] == "off" and not tapped else await self._owed(person, each, homes, visit)
            for each in waiting
        }
        for notice in (each for each in waiting if owed[each.id] <= each.taken_by):
            async with self._db.transaction() as tx:
                await notices.mark_delivered(tx, notice.id)
            self._forget(notice)
        ours = [each for each in waiting if platform.name in owed[each.id] - each.taken_by]
        ours = [each for each in ours if not self._was_refused(platform.name, each)]
        for burst in [[each] for each in ours] if tapped else bursts(ours):
            async for sent in self._send_burst(burst, homes[platform.name], visit, levels):
                await self._mark(sent, platform.name, owed)

    async def _mark(self, sent: list[Notice], platform: str, owed: Mapping[int, set[str]]) -> None:
        for notice in sent:
            self._taken_by[notice.id].add(platform)
        async with self._db.transaction() as tx:
            done = [each for each in sent if owed[each.id] <= await notices.mark_taken(tx, each.id, platform)]
            for notice in done:
                await notices.mark_delivered(tx, notice.id)
        for notice in done:
            self._forget(notice)

    def _forget(self, notice: Notice) -> None:
        self._taken_by.pop(notice.id, None)
        for platform in self._outbox.platforms:
            self._refused_at.pop((platform, notice.person_id, notice.id), None)

    async def _send_burst(
        self, burst: list[Notice], home: Chat, visit: _Visit | None, levels: Mapping[int, str]
    ) -> AsyncIterator[list[Notice]]:
        """Yields what has been taken. If it fails as a whole, each is tried alone: one must not hold up the rest."""

        def key(notice: Notice) -> tuple[str, int, int]:
            return home.platform, notice.person_id, notice.id

        async def send(some: list[Notice]) -> Exception | None:
            return await self._send(some, home, visit, silent=all(levels[each.id] != "on" for each in some))

        if await send(burst) is None:
            yield burst
            return
        began, refusals = time.monotonic(), 0
        # Those that were not reached last time go first.
        for notice in sorted(burst, key=lambda each: self._refused_at.get(key(each), -math.inf)):
            if len(burst) == 1 or refusals == _REFUSALS_OF_A_CLOSED_CHAT:
                self._refused_at[key(notice)] = began
            elif error := await send([notice]):
                refusals += isinstance(error, Undeliverable)
                self._refused_at[key(notice)] = time.monotonic()
            else:
                refusals = 0
                yield [notice]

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

    async def _send(self, burst: list[Notice], home: Chat, visit: _Visit | None, silent: bool) -> Exception | None:
        """Returns why it was not sent, and raises only if the platform is down or the disk is full."""
        first, failure = burst[0], None
        key = f"notice{first.id}" + f"-{burst[-1].id}" * (len(burst) > 1)
        thread_id = first.thread_id if len(burst) == 1 else None
        discussed = await threads.chat_of(self._db.reader, thread_id) if thread_id else None
        places = (visit.chat if visit else discussed, home)
        for chat in dict.fromkeys(c for c in places if c and c.platform == home.platform and not c.is_shared):
            try:
                card = await (self._presenter.burst(burst) if len(burst) > 1 else self._presenter.notice(first))
                await self._outbox.send(first.person_id, chat, replace(card, silent=silent, key=key))
            except Exception as error:
                if isinstance(error, Unavailable | DiskFull) and not isinstance(error, Undeliverable):
                    raise
                log.warning("Notice %s was not sent on %s", first.id, chat.platform, exc_info=error)
                failure = error
            else:
                self._down_at.pop(chat.platform, None)
                return None
        return failure or Undeliverable("There is no private chat.")

    def _is_down(self, platform: str) -> bool:
        return time.monotonic() - self._down_at.get(platform, -math.inf) < _DOWN_SECONDS

    def _was_refused(self, platform: str, notice: Notice) -> bool:
        return (
            time.monotonic() - self._refused_at.get((platform, notice.person_id, notice.id), -math.inf)
            < _REFUSED_PAUSE_SECONDS
        )
