"""Where the login is kept: a private file in the home, with its tokens there or in the system keychain."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Literal
from uuid import uuid4

from filelock import FileLock

from bot import keychain, private_files
from core.errors import CannotStart
from storage.codec import dump, load

log = logging.getLogger(__name__)

# Longer than the requests that are made under the lock.
_LOCK_SECONDS = 90


@dataclass(frozen=True)
class Tokens:
    access: str = field(repr=False)
    refresh: str = field(repr=False)
    expires_at: datetime


@dataclass(frozen=True)
class Registration:
    """It outlasts a logout, since OpenAI wants the same client and host at the next login."""

    host_id: str = field(default_factory=lambda: uuid4().urn)
    client_id: str | None = None
    subject: str | None = None
    # The plan's, in OpenAI's order.
    models: tuple[str, ...] = ()
    # Declined is a login without leave to use the plan, and ended is one that expired or was revoked.
    state: Literal["out", "declined", "in", "ended"] = "out"
    in_keychain: bool = False
    tokens: Tokens | None = None


@dataclass(frozen=True)
class Vault:
    """All but `registration` need the lock, and raise `OSError` or, for the keychain, `CannotStart`."""

    path: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Against other threads and processes. The system frees it if this one dies."""
        with FileLock(self.path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
            # A whole draft is a write that a crash cut short, and may hold the only live refresh token.
            if _read(draft := private_files.draft_of(self.path)):
                draft.replace(self.path)
            yield

    def registration(self) -> Registration:
        """One that is missing or damaged is a new one."""
        with suppress(OSError):
            return _read(self.path) or Registration()
        return Registration()

    def open(self) -> Registration:
        """With its tokens, wherever they are."""
        kept = _read(self.path) or Registration()
        if kept.in_keychain and kept.state == "in":
            for text in keychain.read([_entry(kept)]).values():
                with suppress(ValueError):
                    return replace(kept, tokens=load(Tokens, text))
        return kept

    def save(self, new: Registration) -> Registration:
        """Returns it as it is now kept. A token that the keychain refuses goes to the file, and is not lost."""
        before = self.registration()
        if new.in_keychain and new.tokens:
            try:
                keychain.write({_entry(new): dump(new.tokens)})
            except Exception as error:  # noqa: BLE001
                # Backends raise errors of their own, as Windows does for a long secret.
                log.warning("The keychain refused the ChatGPT login (%s); a file keeps it", type(error).__name__)
                new = replace(new, in_keychain=False)
        new = new if new.tokens else replace(new, in_keychain=False)
        private_files.write(self.path, dump(replace(new, tokens=None) if new.in_keychain else new))
        if before.in_keychain and not new.in_keychain:
            try:
                keychain.forget(_entry(before))
            except CannotStart as error:
                log.warning("An old ChatGPT login stays in the keychain. %s", error)
        return new


def _read(path: Path) -> Registration | None:
    try:
        return load(Registration, path.read_text("utf-8"))
    except (FileNotFoundError, ValueError):
        return None


def _entry(registration: Registration) -> str:
    """Each home has its own."""
    return f"chatgpt {registration.host_id}"
