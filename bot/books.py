"""The open books, each with its broker and its executor. They come and go as people do."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from decimal import Decimal

from bot.brokers import PAPER, Brokers, Venue
from core.broker import Broker
from core.clock import Clock
from core.language import speaking, tr
from core.people import TRACKED, Book, Person
from core.plans import ProposalStatus
from storage import audit, paper, people, personal_data, proposals, saved_settings, stakes
from storage.db import Database, Transaction
from trading import outcomes
from trading.execution import Executor

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 20
_VENUES_SEEN = "brokers_at_last_start"
_UNFINISHED = (ProposalStatus.PENDING, ProposalStatus.EXPIRED, ProposalStatus.APPROVED, ProposalStatus.WAITING)


class Books:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        brokers: Brokers,
        executor_for: Callable[[Book, Broker], Executor],
        opening_cash: Decimal,
    ) -> None:
        self._db, self._clock, self._brokers = db, clock, brokers
        self._executor_for, self.opening_cash = executor_for, opening_cash
        self.papers, self.wrong_keys = brokers.papers, brokers.wrong_keys
        self.executors: dict[int, Executor] = {}

    async def load(self, owner_id: int, serving: bool) -> None:
        async with self._db.transaction() as tx:
            if serving:
                await self._match_settings(tx, owner_id)
            for book in await people.all_books(tx):
                if serving and not book.is_tracked:
                    await people.set_reconciled(tx, book.id, False)
                if self._brokers.can_serve(book):
                    self.serve(book)

    async def _match_settings(self, tx: Transaction, owner_id: int) -> None:
        """A book for each broker named. The first becomes the active one whenever the list changes."""
        venues = self._brokers.venues
        for book in await people.all_books(tx):
            dormant = not self._brokers.can_serve(book)
            if await people.set_dormant(tx, book.id, dormant) and dormant and await stakes.of_book(tx, book.id):
                with speaking(await people.language_of(tx, book.person_id)):
                    title = tr("I no longer watch the {book}", book=book.label)
                    text = tr(
                        "Its broker is no longer in the settings. "
                        "Orders at the broker still work; the sentinel does not."
                    )
                await outcomes.announce(tx, book, f"failed:{book.id}:{self._clock.now()}", title, text, ())
        names = [venue.book_name for venue in venues]
        changed = (await saved_settings.load_all(tx)).get(_VENUES_SEEN) != names
        for venue in reversed(venues):
            there = next((each for each in await people.books_of(tx, owner_id) if Venue.of(each) == venue), None)
            if there is None and (changed or venue != PAPER):
                there = await self._open_at(tx, owner_id, venue)
            if there and changed:
                await people.activate(tx, there)
        await saved_settings.put(tx, _VENUES_SEEN, names)
        if not await people.books_of(tx, owner_id):
            await self.create(tx, owner_id)

    async def _open_at(self, tx: Transaction, person_id: int, venue: Venue, name: str = "") -> Book:
        if venue == PAPER:
            return await self.create(tx, person_id)
        book = await people.add_book(tx, person_id, venue.broker, name or venue.book_name, venue.live)
        await audit.append(tx, self._clock.now(), person_id, "book_opened", book_id=book.id, name=book.name)
        return book

    async def create(
        self, tx: Transaction, person_id: int, name: str = "paper", cash: Decimal | None = None, active: bool = True
    ) -> Book:
        """A paper book. `serve` must follow the commit."""
        book, cash = await people.add_book(tx, person_id, "paper", name), cash or self.opening_cash
        await paper.open_account(tx, book.id, cash)
        if active:
            await people.activate(tx, book)
        # It is empty, so there is nothing to reconcile.
        await people.set_reconciled(tx, book.id, True)
        await audit.append(tx, self._clock.now(), person_id, "book_opened", book_id=book.id, name=name, cash=cash)
        return book

    async def track(self, tx: Transaction, person_id: int, name: str) -> Book:
        """An empty tracked book. `serve` must follow the commit."""
        book = await self._open_at(tx, person_id, Venue(TRACKED), name)
        await people.set_reconciled(tx, book.id, True)
        return book

    def serve(self, book: Book) -> None:
        """A tracked book gets no executor, so nothing can be approved in it."""
        if book.is_tracked:
            self._brokers.track(book)
        else:
            self.executors[book.id] = self._executor_for(book, self._brokers.connect(book))

    async def close(self, book: Book, reopen_with: Decimal | None = None) -> None:
        """Its history stays. A new book takes its place, given cash or if its broker is still in the settings."""
        async with self._ending([book]) as tx:
            now, successor = self._clock.now(), None
            was_active = (await people.books_of(tx, book.person_id))[0].id == book.id
            for proposal in await proposals.with_status(tx, book.id, *_UNFINISHED):
                await proposals.move(tx, proposal, ProposalStatus.WITHDRAWN, now, "book closed")
            await people.close_book(tx, book.id)
            await audit.append(tx, now, book.person_id, "book_closed", book_id=book.id)
            if Venue.of(book) != PAPER and not book.is_tracked:
                successor = await self._open_at(tx, book.person_id, Venue.of(book))
            elif reopen_with and not book.is_tracked:
                successor = await self.create(tx, book.person_id, book.name, reopen_with, active=False)
            if successor:
                await people.set_rules(tx, successor.id, book.rules)
                if was_active:
                    await people.activate(tx, successor)
        if successor:
            self.serve(successor)

    async def erase(self, person: Person) -> None:
        """A member is gone afterwards. The owner keeps their access, and gets an empty book."""
        async with self._ending(await people.books_of(self._db.reader, person.id)) as tx:
            await personal_data.erase(tx, person.id, self._clock.now(), keep_access=person.role == "owner")
            successor = await self.create(tx, person.id) if person.role == "owner" else None
        if successor:
            self.serve(successor)

    async def drain(self) -> None:
        """For shutting down. What cannot be finished in time is resumed at the next start."""
        try:
            async with asyncio.timeout(_DRAIN_SECONDS):
                await asyncio.gather(*(executor.retire() for executor in self.executors.values()))
        except TimeoutError:
            log.warning("Order work was still in flight at shutdown; the next start resumes it")

    @asynccontextmanager
    async def _ending(self, books: Sequence[Book]) -> AsyncIterator[Transaction]:
        """They are no longer served, unless the transaction fails."""
        served = [book for book in books if book.id in self._brokers.open]
        for book in books:
            await self._retire(book)
        try:
            async with self._db.transaction() as tx:
                yield tx
        except Exception:
            for book in served:
                self.serve(book)
            raise

    async def _retire(self, book: Book) -> None:
        if executor := self.executors.pop(book.id, None):
            self.papers.pop(book.id, None)
            await executor.retire()
        self._brokers.open.pop(book.id, None)
