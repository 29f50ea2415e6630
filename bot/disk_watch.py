"""A full disk. Nothing can be stored then, so what must be said or done about it is kept here, in memory."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.cards import Card, Item, Text
from bot.outbox import Outbox, Undeliverable
from core.clock import Clock, times_shown_in
from core.errors import DiskFull, Unavailable
from core.language import speaking, tr
from core.people import Chat, Person
from core.plans import Proposal, ProposalStatus
from storage import notices, people, proposals, threads
from storage.db import Database
from trading import halts
from trading.approvals import Closed
from trading.finishing import fate_so_far

log = logging.getLogger(__name__)

_IN_HAND = (ProposalStatus.APPROVED, ProposalStatus.EXECUTING)


class DiskWatch:
    def __init__(self, db: Database, clock: Clock, outbox: Outbox, zone_of: Callable[[Person], ZoneInfo]) -> None:
        self._db, self._clock, self._outbox, self._zone_of = db, clock, outbox, zone_of
        self._told: set[int] = set()
        # By person: when it was asked for.
        self._halts_owed: dict[int, datetime] = {}

    async def run(self) -> None:
        """Tells the owner, and whoever has something watched, once that it is full and once that it is not."""
        if not await self._db.has_room():
            if not self._told:
                log.error("The disk is full. No order can be sent until there is room.")
            for person_id in set(await people.relying_on_the_desk(self._db.reader)) - self._told:
                await self._tell(await people.get(self._db.reader, person_id))
            raise DiskFull
        if told := set(self._told):
            async with self._db.transaction() as tx:
                for person in filter(None, [await people.find(tx, each) for each in told]):
                    with speaking(person.language):
                        title = tr("There is room on the disk again")
                        text = tr("I am working again, and am checking your orders against the broker.")
                        key = f"outage_over:disk:{self._clock.now()}"
                        await notices.add(tx, person.id, None, key, "text", title=title, text=text)
            self._told -= told

    async def answer(self, person_id: int, chat: Chat, tapped: int | None) -> Card:
        """For an event that could not be seen through. `tapped` is the proposal that it was meant to approve."""
        not_done = Text(tr("I could not do that, and no order was sent for it."))
        if chat.is_shared:
            return Card("error", tr("The disk is full"), [not_done])
        proposal = await proposals.get(self._db.reader, person_id, tapped) if tapped else None
        self._told.add(person_id)
        return await self._card(person_id, [] if proposal else [not_done], proposal)

    def owe_halt(self, person_id: int) -> None:
        self._halts_owed.setdefault(person_id, self._clock.now())

    async def halt_those_owed(self) -> None:
        """It comes before every job and every message, so that no entry slips out between the room and the halt."""
        with suppress(DiskFull):
            for person_id, asked_at in list(self._halts_owed.items()):
                if person := await people.find(self._db.reader, person_id):
                    with speaking(person.language):
                        await self._halt(person_id, asked_at)
                self._halts_owed.pop(person_id, None)

    async def _halt(self, person_id: int, asked_at: datetime) -> None:
        """Jobs that wake together each come here, and the key makes one notice of it."""
        await halts.halt(self._db, self._clock, person_id)
        async with self._db.transaction() as tx:
            title, text = tr("Trading is halted"), tr("You asked for this while the disk was full.")
            key, button = f"outage_over:halt:{asked_at}", (tr("Resume"), "/resume")
            await notices.add(tx, person_id, None, key, "text", title=title, text=text, button=button)

    async def _tell(self, person: Person) -> None:
        """If every app of theirs is down, the next run tries again."""
        with times_shown_in(self._zone_of(person)), speaking(person.language):
            for chat in await self._chats_of(person):
                try:
                    await self._outbox.send_unrecorded(chat, await self._card(person.id, []))
                except Undeliverable:
                    self._told.add(person.id)
                except Unavailable:
                    continue
                else:
                    self._told.add(person.id)
                    return

    async def _chats_of(self, person: Person) -> list[Chat]:
        last = await threads.last_private_chat(self._db.reader, person.id)
        chats = [await each.private_chat(person.id) for each in list(self._outbox.platforms.values())]
        return sorted(filter(None, chats), key=lambda chat: chat != last)

    async def _card(self, person_id: int, lead: list[Text], tapped: Proposal | None = None) -> Card:
        sql = self._db.reader
        about = {tapped.id: tapped} if tapped else {}
        for book in await people.books_of(sql, person_id):
            about |= {each.id: each for each in await proposals.with_status(sql, book.id, *_IN_HAND)}
        fates = [Item(each.plan.title, [await self._fate(each)]) for each in about.values()]
        meanwhile = tr(
            "Until there is room I can send no order and no alert, and the stops that I watch myself do not work. "
            "Orders at the broker still do."
        )
        is_owner = (await people.get(sql, person_id)).role == "owner"
        remedy = tr("Free some space where the desk runs.") if is_owner else tr("The desk's owner must free space.")
        afterwards = tr("I then carry on by myself, and tell you.")
        return Card("error", tr("The disk is full"), [*lead, *fates, Text(meanwhile), Text(f"{remedy} {afterwards}")])

    async def _fate(self, proposal: Proposal) -> str:
        if proposal.status not in _IN_HAND:
            return str(Closed(proposal.status))
        fate = await fate_so_far(self._db.reader, proposal)
        return tr("Approved, but the broker has not confirmed it. {fate} Do not place it again.", fate=fate.text)
