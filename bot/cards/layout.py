"""A card as runs of styled text, for the platforms that show one as a message."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rich.cells import cell_len

from bot.cards import Block, Card, Fields, Item, Prose, Table, Text
from core.han import HAN, has_han
from core.language import tr, tr_context

Style = Literal["plain", "bold", "italic", "code", "pre"]

PHONE_COLUMNS = 34
# Control characters could drive a terminal, and direction overrides could reorder a figure.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Only marks that cannot be arithmetic or money, so that no character of `2*3*4` or `$5 to 10$` is lost.
_MARKDOWN = re.compile(
    r"^```\w*\n(?P<pre>(?s:.*?))\n```$"
    r"|^#{1,6} +\**(?P<heading>[^\n*]+)\**$"
    r"|(?P<table>^\|.*\|(?:\n\|.*\|)+$)"
    rf"|(?<![^\W{HAN}])(?<!\*)\*\*(?=\S)(?P<bold>[^\n*]+)\*\*(?![\d*])"
    r"|`(?P<code>[^`\n]+)`",
    re.MULTILINE,
)
_MARKDOWN_STYLES: dict[str | None, Style] = {
    "pre": "pre",
    "heading": "bold",
    "table": "pre",
    "bold": "bold",
    "code": "code",
}


@dataclass(frozen=True)
class Run:
    text: str
    style: Style = "plain"


def runs(card: Card) -> list[Run]:
    paragraphs = [[Run(card.title, "bold")]] if card.title else []
    paragraphs += [list(_block(block)) for block in card.blocks]
    laid: list[Run] = []
    for paragraph in paragraphs:
        if any(run.text for run in paragraph):
            laid += [Run("\n\n"), *paragraph] if laid else paragraph
    return [Run(printable(run.text), run.style) for run in laid if run.text]


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def visible_text(card: Card) -> str:
    return "".join(run.text for run in runs(card))


def _block(block: Block) -> Iterator[Run]:
    match block:
        case Text(text, style):
            yield Run(text, "italic" if style == "quiet" else "plain")
        case Prose(text):
            yield from _prose(text)
        case Item(heading, lines):
            yield Run(heading, "bold")
            yield Run("".join(f"\n{line}" for line in lines))
        case Fields(rows):
            colon = "：" if any(has_han(label) for label, _ in rows) else ": "
            for index, (label, value) in enumerate(rows):
                yield Run(("\n" if index else "") + label + colon)
                yield Run(value, "bold")
        case Table(rows):
            yield Run(_table(rows), "pre")


def labelled(label: str, value: str) -> str:
    return tr("{label}: {value}", label=label, value=value)


def with_semicolons(parts: Iterable[str]) -> str:
    return tr_context("between clauses", "; ").join(parts)


def fits_a_phone(rows: Sequence[Sequence[str]], gap: int = 1) -> bool:
    widths = _widths(rows)
    return sum(widths) + gap * (len(widths) - 1) <= PHONE_COLUMNS


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """In cells of a fixed-width font, of which a Chinese character takes two."""
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def _table(rows: Sequence[Sequence[str]]) -> str:
    if not fits_a_phone(rows):
        rows = _folded(rows)
    widths, gap = _widths([row for row in rows if len(row) > 1] or rows), " "
    gap *= 2 if sum(widths) + 2 * (len(widths) - 1) <= PHONE_COLUMNS else 1

    def line(first: str, *others: str) -> str:
        padded = (" " * (width - cell_len(cell)) + cell for cell, width in zip(others, widths[1:], strict=False))
        return gap.join([first + " " * (widths[0] - cell_len(first)), *padded]).rstrip()

    return "\n".join(line(*row) for row in rows)


def _folded(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """A name that leaves its figures no room goes on a line above them."""
    room = PHONE_COLUMNS - sum(width + 1 for width in _widths(rows)[1:])
    folded: list[Sequence[str]] = []
    for name, *figures in rows:
        folded += [[name], ["", *figures]] if figures and 0 <= room < cell_len(name) else [[name, *figures]]
    return folded


def _prose(text: str) -> Iterator[Run]:
    text, position = re.sub(r"^( *)\* ", r"\1• ", text, flags=re.MULTILINE), 0
    for found in _MARKDOWN.finditer(text):
        yield Run(text[position : found.start()])
        yield Run(found[found.lastgroup or 0], _MARKDOWN_STYLES[found.lastgroup])
        position = found.end()
    yield Run(text[position:])
