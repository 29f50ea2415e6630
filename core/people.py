"""Who the desk serves, and where it talks to them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from core.limits import Rules


@dataclass(frozen=True)
class Person:
    id: int
    role: Literal["owner", "member"]
    halted: bool


@dataclass(frozen=True)
class Book:
    """One person's account at one broker."""

    id: int
    person_id: int
    broker: str
    reconciled: bool
    loss_locked_until: datetime | None
    rules: Rules = field(default_factory=Rules)


@dataclass(frozen=True)
class Chat:
    """A place to talk. Only its platform reads the address."""

    platform: str
    address: str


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
    kind: str
    facts: dict[str, Any]
