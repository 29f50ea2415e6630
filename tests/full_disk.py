"""A disk that fills. SQLite itself refuses the write, with SQLITE_FULL, because the file may grow no more."""

from contextlib import asynccontextmanager

_NO_LIMIT = 2**30


class Disk:
    def __init__(self, db):
        self._transaction, db.transaction = db.transaction, self._watched
        # How many more writes will fit; None for as many as the pages allow.
        self._writes_left = None
        self.refusals = 0

    async def fill(self, after_writes=0):
        """With None, a write still fits if it needs no new page."""
        async with self._transaction() as tx:
            await tx.run("CREATE TABLE IF NOT EXISTS ballast (weight BLOB)")
            if after_writes is None:
                while await tx.value("PRAGMA freelist_count"):
                    await tx.run("INSERT INTO ballast VALUES (zeroblob(4000))")
                await tx.all("PRAGMA max_page_count = 1")
        self._writes_left = after_writes

    async def make_room(self):
        self._writes_left = None
        async with self._transaction() as tx:
            await tx.all(f"PRAGMA max_page_count = {_NO_LIMIT}")
            await tx.run("DROP TABLE IF EXISTS ballast")

    @asynccontextmanager
    async def _watched(self, *arguments, **options):
        try:
            async with self._transaction(*arguments, **options) as tx:
                if self._writes_left is None:
                    yield tx
                    return
                before = await _changes(tx)
                yield tx
                if self._writes_left is not None and await _changes(tx) != before:
                    await self._weigh(tx)
        except Exception as error:
            self.refusals += getattr(error.__cause__ or error, "sqlite_errorname", "") == "SQLITE_FULL"
            raise

    async def _weigh(self, tx):
        """On a real disk even a write in place needs room, in the write-ahead log."""
        if self._writes_left:
            self._writes_left -= 1
            return
        await tx.all("PRAGMA max_page_count = 1")
        await tx.run("INSERT INTO ballast VALUES (zeroblob(?))", (await tx.value("PRAGMA freelist_count") + 2) * 4096)


async def _changes(tx):
    return await tx.value("SELECT total_changes()"), await tx.value("PRAGMA schema_version")
