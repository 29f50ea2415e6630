"""What a person sees. Cards hold plain text; each platform's renderer owns escaping, limits and splitting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from core.language import tr, tr_later
from core.plans import Proposal

T = TypeVar("T")

LIVE = tr_later("🔴 LIVE")


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["plain", "quiet"] = "plain"


@dataclass(frozen=True)
class Prose:
    """A model's words, in which a little Markdown is honoured."""

    text: str


@dataclass(frozen=True)
class Item:
    """A heading with a few lines under it, which suits a phone better than a wide table."""

    heading: str
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Fields:
    rows: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]


Block = Text | Prose | Item | Fields | Table


@dataclass(frozen=True)
class Button:
    label: str
    # `verb:id:revision`, or a command for the outbox to store and give such data.
    action: str
    style: Literal["success", "danger"] | None = None
    # The command's card takes the place of this one.
    in_place: bool = False
    # The book that its command is for, where that is not the card's own.
    book_id: int | None = None


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True)
class Card:
    kind: str
    title: str
    blocks: Sequence[Block] = ()
    buttons: Sequence[Sequence[Button]] = ()
    data: Mapping[str, object] = field(default_factory=dict)
    image: bytes | None = None
    file: File | None = None
    # Arrives without a sound.
    silent: bool = False
    # The same for every try at one notice, where a platform can drop a repeat.
    key: str | None = None
    # The pending proposal that it shows, so that the card can be closed when that changes.
    proposal: Proposal | None = None
    # The book that it is about: its buttons act on that one, and on real money it says LIVE.
    book_id: int | None = None
    # The symbols that it is about, for "buy it". None leaves the subject as it was.
    about: Sequence[str] | None = None
    # The command that the person's next plain words would complete, with `{}` for them.
    awaiting: str | None = None


def error_card(sentence: str, buttons: Sequence[Sequence[Button]] = ()) -> Card:
    return Card("error", "", [Text(sentence)], buttons)


def in_rows(items: Sequence[T], width: int) -> list[Sequence[T]]:
    return [items[start : start + width] for start in range(0, len(items), width)]


def refresh(command: str) -> Button:
    return Button(tr("Refresh"), command, in_place=True)


def paging(command: str, page: int, has_more: bool, labels: tuple[str, str] | None = None) -> list[Button]:
    labels = labels or (tr("Newer"), tr("Older"))
    newer = [Button(labels[0], f"{command} page {page - 1}", in_place=True)] if page > 1 else []
    return newer + ([Button(labels[1], f"{command} page {page + 1}", in_place=True)] if has_more else [])
