"""Who the desk serves, and where it talks to them."""

from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any, Literal

from core.language import Language, in_force, tr
from core.limits import Rules

# In place of a broker, for a book that mirrors an account which the desk cannot reach.
TRACKED = "tracked"

Loudness = Literal["on", "silent", "off"]


@dataclass(frozen=True)
class Preferences:
    timezone: str | None = None
    # By kind of notice; one that is absent is on.
    loudness: dict[str, Loudness] = field(default_factory=dict)
    quiet_hours: tuple[time, time] | None = None
    # A platform's name, "both", or "last" for the app last written in.
    notices_to: str = "last"
    # None until they have chosen one, or an app has shown theirs.
    language: Language | None = None

    def is_quiet(self, local: time) -> bool:
        if self.quiet_hours is None:
            return False
        start, end = self.quiet_hours
        return start <= local < end if start < end else local >= start or local < end


@dataclass(frozen=True)
class Person:
    id: int
    role: Literal["owner", "member"]
    name: str
    halted: bool
    preferences: Preferences

    @property
    def language(self) -> Language:
        return in_force(self.preferences.language)


@dataclass(frozen=True)
class Book:
    """One person's account at one broker."""

    id: int
    person_id: int
    broker: str
    reconciled: bool
    loss_locked_until: datetime | None
    name: str = "paper"
    rules: Rules = field(default_factory=Rules)
    # Whether it holds real money.
    live: bool = False
    # The broker's name for the account that it is bound to, and when that was first seen.
    account_id: str | None = None
    connected_at: datetime | None = None

    @property
    def is_at_a_broker(self) -> bool:
        return self.broker not in ("paper", TRACKED)

    @property
    def is_tracked(self) -> bool:
        return self.broker == TRACKED

    @property
    def label(self) -> str:
        if self.is_tracked:
            return tr("Tracked book “{name}”", name=self.name)
        if self.broker == "paper":
            return tr("Paper book") if self.name == self.broker else tr("Paper book “{name}”", name=self.name)
        broker = self.broker.capitalize()
        return tr("{broker} live book", broker=broker) if self.live else tr("{broker} paper book", broker=broker)


@dataclass(frozen=True)
class Chat:
    """A place to talk. A shared one's address starts with `-`, and a topic's has a `/`."""

    platform: str
    address: str

    @property
    def is_shared(self) -> bool:
        return self.address.startswith("-")

    @property
    def is_main(self) -> bool:
        """A person's own private chat, which is one conversation whatever the app."""
        return not self.is_shared and "/" not in self.address


@dataclass(frozen=True)
class Thread:
    id: int
    person_id: int
    title: str | None
    updated_at: datetime
    # The one symbol that "it" can only mean, if there is one.
    focus: str | None
    # The command that asked a question, which the next plain words may answer.
    awaiting: str | None
    summary: str | None
    summarised_through: int


@dataclass(frozen=True)
class Notice:
    """A fact awaiting delivery."""

    id: int
    person_id: int
    thread_id: int | None
    key: str
    kind: str
    facts: dict[str, Any]
    # The platforms that have taken it already.
    taken_by: frozenset[str]
    # In a replay, when it was written.
    replayed_at: str | None = None
