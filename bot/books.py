"""The open books, each with its broker and its executor. They come and go as people do."""

import asyncio
import logging
from collections.abc import Callable
from decimal import Decimal

from brokers.paper import PaperBroker
from core.clock import Clock
from core.orders import Broker
from core.people import Book, Person
from core.plans import ProposalStatus
from storage import audit, paper, people, personal_data, proposals
from storage.db import Database, Transaction
from trading.execution import Executor

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 20
_UNFINISHED = (ProposalStatus.PENDING, ProposalStatus.EXPIRED, ProposalStatus.APPROVED, ProposalStatus.WAITING)


class Books:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        accounts: dict[int, Broker],
        paper_for: Callable[[Book], PaperBroker],
        executor_for: Callable[[Book, PaperBroker], Executor],
        opening_cash: Decimal,
    ) -> None:
        self._db, self._clock, self._accounts = db, clock, accounts
        self._paper_for, self._executor_for, self.opening_cash = paper_for, executor_for, opening_cash
        self.papers: dict[int, PaperBroker] = {}
        self.executors: dict[int, Executor] = {}

    async def load(self, owner_id: int, serving: bool) -> None:
        async with self._db.transaction() as tx:
            if not await people.books_of(tx, owner_id):
                await self.create(tx, owner_id)
            for book in await people.all_books(tx):
                if serving:
                    await people.set_reconciled(tx, book.id, False)
                self.serve(book)

    async def create(self, tx: Transaction, person_id: int, name: str = "paper", cash: Decimal | None = None) -> Book:
        """A paper book, which becomes the active one. `serve` must follow the commit."""
        book, cash = await people.add_book(tx, person_id, "paper", name), cash or self.opening_cash
        await paper.open_account(tx, book.id, cash)
        await people.activate(tx, book)
        # It is empty, so there is nothing to reconcile.
        await people.set_reconciled(tx, book.id, True)
        await audit.append(tx, self._clock.now(), person_id, "book_opened", book_id=book.id, name=name, cash=cash)
        return book

    def serve(self, book: Book) -> None:
        self.papers[book.id] = self._paper_for(book)
        self.executors[book.id] = self._executor_for(book, self.papers[book.id])

    async def close(self, book: Book, reopen_with: Decimal | None = None) -> None:
        """Its history stays. Given cash, a new book of the same name takes its place."""
        await self._retire(book)
        now = self._clock.now()
        async with self._db.transaction() as tx:
            for proposal in await proposals.with_status(tx, book.id, *_UNFINISHED):
                await proposals.move(tx, proposal, ProposalStatus.WITHDRAWN, now, "book closed")
            await people.close_book(tx, book.id)
            await audit.append(tx, now, book.person_id, "book_closed", book_id=book.id)
            successor = await self.create(tx, book.person_id, book.name, reopen_with) if reopen_with else None
        if successor:
            self.serve(successor)

    async def erase(self, person: Person) -> None:
        """A member is gone afterwards. The owner keeps their access, and gets an empty book."""
        for book in await people.books_of(self._db.reader, person.id):
            await self._retire(book)
        async with self._db.transaction() as tx:
            await personal_data.erase(tx, person.id, self._clock.now(), keep_access=person.role == "owner")
            successor = await self.create(tx, person.id) if person.role == "owner" else None
        if successor:
            self.serve(successor)
        await self._db.scrub()

    async def drain(self) -> None:
        """For shutting down. What cannot be finished in time is resumed at the next start."""
        try:
            async with asyncio.timeout(_DRAIN_SECONDS):
                await asyncio.gather(*(executor.retire() for executor in self.executors.values()))
        except TimeoutError:
            log.warning("Order work was still in flight at shutdown; the next start resumes it")

    async def _retire(self, book: Book) -> None:
        if executor := self.executors.pop(book.id, None):
            del self.papers[book.id]
            await executor.retire()
            del self._accounts[book.id]
