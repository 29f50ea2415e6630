"""When a change of a rule takes effect. The read-back and Confirm both ask here, each at its own moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from core.house_rules import Change, changed, cooling_of, loosens, present, sentence
from core.people import Book

# After a book is connected, and until its first approval, its limits are chosen with no wait.
CHOOSING_TIME = timedelta(hours=24)
# Of every rule card's buttons. A draft is never edited: other words make another draft.
REVISION = 1


@dataclass(frozen=True)
class Waiting:
    """A confirmed loosening that is not in force yet."""

    id: int
    book_id: int
    change: Change
    confirmed_at: datetime
    due_at: datetime


@dataclass(frozen=True)
class Standing:
    """All that decides how long a change waits."""

    book: Book
    waiting: Sequence[Waiting]
    has_approved: bool
    now: datetime

    @property
    def choosing_until(self) -> datetime | None:
        connected = self.book.connected_at
        if connected and not self.has_approved and connected <= self.now < connected + CHOOSING_TIME:
            return connected + CHOOSING_TIME
        return None

    @property
    def wait(self) -> timedelta:
        return timedelta() if self.choosing_until else cooling_of(self.book)


@dataclass(frozen=True)
class Effect:
    before: Change
    after: Change
    sentence: str
    looser: bool
    # Zero for at once.
    wait: timedelta
    # The loosening of the same rule that was waiting, which this ends.
    replaces: Waiting | None = None
    # The very same loosening, which keeps its place.
    repeats: Waiting | None = None
    # Whether a longer cooling period puts off other changes that are waiting.
    delays_others: bool = False

    @property
    def is_idle(self) -> bool:
        return self.repeats is not None or (self.before == self.after and self.replaces is None)


@dataclass(frozen=True)
class ReadBack:
    """A draft as its card shows it."""

    draft_id: int
    book_id: int
    book_label: str
    effects: tuple[Effect, ...]
    expires_at: datetime
    assumed: tuple[str, ...] = ()
    # The parts of the message that made no rule.
    unread: tuple[str, ...] = ()


@dataclass(frozen=True)
class Confirmed:
    effects: tuple[Effect, ...]
    # Afterwards.
    standing: Standing


def judge(standing: Standing, changes: Sequence[Change]) -> tuple[Effect, ...]:
    """Each against the rules before any of them, so that no change on a card can ease the way for the next."""
    book, effects = standing.book, []
    wanted = changed(book, *changes)
    for change in changes:
        earlier = next((each for each in standing.waiting if each.change.key == change.key), None)
        others = [each.change for each in standing.waiting if each is not earlier]
        # Dropping a sector's own cap is harmless today, but not if a higher cap for all sectors is about to hold.
        looser = loosens(book, change) or loosens(changed(book, *others), change)
        wait = standing.wait if looser else timedelta()
        repeats = earlier if earlier and wait and earlier.change == change else None
        effects.append(
            Effect(
                before=present(book, *change.key),
                after=change,
                sentence=sentence(change, wanted),
                looser=looser,
                wait=wait,
                replaces=None if repeats else earlier,
                repeats=repeats,
                delays_others=bool(others) and change.field == "cooling" and cooling_of(wanted) > cooling_of(book),
            )
        )
    # A sentence that holds at once must not quote a figure that is still waiting.
    at_once = changed(book, *(each.after for each in effects if not each.wait))
    return tuple(each if each.wait else replace(each, sentence=sentence(each.after, at_once)) for each in effects)
