"""A card as runs of styled text, for the platforms that show one as a message."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.cards import Block, Card, Fields, Item, Prose, Table, Text

Style = Literal["plain", "bold", "italic", "code", "pre"]

PHONE_COLUMNS = 34
# Control characters could drive a terminal, and direction overrides could reorder a figure.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Only marks that cannot be arithmetic or money, so that no character of `2*3*4` or `$5 to 10$` is lost.
_MARKDOWN = re.compile(
    r"^```\w*\n(?P<pre>(?s:.*?))\n```$"
    r"|^#{1,6} +\**(?P<heading>[^\n*]+)\**$"
    r"|(?P<table>^\|.*\|(?:\n\|.*\|)+$)"
    r"|(?<![\w*])\*\*(?=\S)(?P<bold>[^\n*]+)\*\*(?![\d*])"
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
    return [Run(_UNPRINTABLE.sub("", run.text), run.style) for run in laid if run.text]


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
            for index, (label, value) in enumerate(rows):
                yield Run(("\n" if index else "") + f"{label}: ")
                yield Run(value, "bold")
        case Table(rows):
            yield Run(_table(rows), "pre")


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    gap = "  " if sum(widths) + 2 * (len(widths) - 1) <= PHONE_COLUMNS else " "
    return "\n".join(gap.join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows)


def _prose(text: str) -> Iterator[Run]:
    text, position = re.sub(r"^( *)\* ", r"\1• ", text, flags=re.MULTILINE), 0
    for found in _MARKDOWN.finditer(text):
        yield Run(text[position : found.start()])
        yield Run(found[found.lastgroup or 0], _MARKDOWN_STYLES[found.lastgroup])
        position = found.end()
    yield Run(text[position:])
