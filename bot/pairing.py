"""Ties the owner to their account on a platform. Codes live in memory only, so none reaches the database."""

import secrets
import time

from storage import people
from storage.db import Database

_CODE_SECONDS = 3600


class Pairing:
    def __init__(self, db: Database, platform: str, owner_id: int) -> None:
        self._db, self._platform, self._owner_id = db, platform, owner_id
        self._code: str | None = None
        self._expires = 0.0

    async def new_code(self) -> str | None:
        """A code to announce, if the owner is not paired and the last one has lapsed."""
        if time.monotonic() < self._expires or await people.user_id_on(self._db.reader, self._platform, self._owner_id):
            return None
        self._code, self._expires = secrets.token_urlsafe(18), time.monotonic() + _CODE_SECONDS
        return self._code

    async def redeem(self, code: str, user_id: str) -> None:
        if (
            self._code
            and time.monotonic() < self._expires
            and secrets.compare_digest(code.encode(errors="replace"), self._code.encode())
        ):
            self._code = None
            await self.bind(user_id)

    async def bind(self, user_id: str) -> None:
        async with self._db.transaction() as tx:
            await people.set_identity(tx, self._platform, user_id, self._owner_id)
