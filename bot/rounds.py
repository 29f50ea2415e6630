"""The work that goes round every book: matching, reconciling, and watching the day's loss."""

from collections.abc import Awaitable, Callable, Iterable

from bot.books import Books
from core.clock import Clock
from core.errors import Unavailable
from core.language import speaking, tr_later
from storage import passes, people, proposals
from storage.db import Database
from trading.pace import one_by_one
from trading.snapshots import Snapshots


class Rounds:
    def __init__(self, db: Database, clock: Clock, books: Books, snapshots: Snapshots) -> None:
        self._db, self._clock, self._books, self._snapshots = db, clock, books, snapshots
        # Paper books that have been reconciled since they were last matched.
        self._settled: set[int] = set()

    async def match(self) -> None:
        await self._go_round(self._books.papers, self._match)

    async def reconcile(self) -> None:
        """Only the desk changes a paper book, so a settled one is left alone until it has something to do."""
        sql = self._db.reader
        called = await passes.books_due(sql, self._clock.now()) | await proposals.books_with_approvals_in_hand(sql)
        called |= await people.halted_books(sql)
        due = (each for each in self._books.executors if each in called or each not in self._settled)
        await self._go_round(due, self._reconcile)

    async def reconcile_real_books(self) -> None:
        await self._go_round(self._books.executors.keys() - self._books.papers.keys(), self._reconcile)

    async def watch_losses(self) -> None:
        # Taking a snapshot of the whole book is what latches the limit.
        await self._go_round(self._books.executors, self._snapshots.take)

    async def _match(self, book_id: int) -> None:
        sql, broker = self._db.reader, self._books.papers[book_id]
        try:
            # Why an order ended is stored in words.
            with speaking(await people.language_of(sql, (await people.book(sql, book_id)).person_id)):
                await broker.match()
        finally:
            self._settled.discard(book_id)

    async def _reconcile(self, book_id: int) -> None:
        executor = self._books.executors[book_id]
        # Before the work, so that a match which ends meanwhile still counts.
        if book_id in self._books.papers:
            self._settled.add(book_id)
        try:
            await executor.run()
            if executor.trouble:
                raise Unavailable(tr_later("a broker did not answer"))
        except BaseException:
            self._settled.discard(book_id)
            raise

    async def _go_round(self, book_ids: Iterable[int], work: Callable[[int], Awaitable[object]]) -> None:
        """One book's trouble must not keep the others waiting; it is raised once they have had their turn."""
        real_first, failures = sorted(book_ids, key=lambda each: (each in self._books.papers, each)), []
        async for book_id in one_by_one(real_first):
            try:
                if book_id in self._books.executors:
                    await work(book_id)
            except Exception as error:  # noqa: BLE001
                failures.append(error)
        if failures:
            raise failures[0]
