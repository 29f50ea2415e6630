"""Splits a card into messages, each valid alone: between paragraphs where it can, then lines, then words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bot.cards import Button
from bot.cards.layout import Run, printable

_BREAK = Run("\n\n")
# Telegram ignores styles past the hundredth.
_MOST_STYLED = 100
# Discord's limit, and more than a phone shows.
_LONGEST_LABEL = 80


@dataclass
class Part:
    """Its length is in UTF-16 units, which is never less than any platform counts."""

    runs: list[Run] = field(default_factory=list)
    length: int = 0
    styled: int = 0

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)

    def add(self, run: Run) -> None:
        self.runs.append(run)
        self.length += utf16_length(run.text)
        self.styled += run.style != "plain"


def split(runs: Iterable[Run], limit: int) -> list[Part]:
    made = [Part()]
    for paragraph in _paragraphs(runs):
        size, styled = sum(utf16_length(run.text) for run in paragraph), sum(run.style != "plain" for run in paragraph)
        if made[-1].length:
            fits = made[-1].length + 2 + size <= limit and made[-1].styled + styled <= _MOST_STYLED
            # One that must be split anyway starts here, so that no title is left alone.
            if fits or (size > limit and made[-1].length < limit // 2):
                made[-1].add(_BREAK)
            else:
                made.append(Part())
        for run in paragraph:
            _pour(run, made, limit)
    return [part for part in made if part.text.strip()] or [Part([Run("…")], 1)]


def button_label(button: Button) -> str:
    """On one line, never empty, and short enough for any platform."""
    label = " ".join(printable(button.label).split())
    return label if 0 < utf16_length(label) <= _LONGEST_LABEL else f"{_start_of(label, _LONGEST_LABEL - 1)}…"


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _start_of(text: str, room: int) -> str:
    return text[:room].encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")


def _paragraphs(runs: Iterable[Run]) -> Iterator[list[Run]]:
    paragraph: list[Run] = []
    for run in runs:
        if run == _BREAK:
            yield paragraph
            paragraph = []
        else:
            paragraph.append(run)
    yield paragraph


def _pour(run: Run, made: list[Part], limit: int) -> None:
    text = run.text
    while text:
        room = limit - made[-1].length if made[-1].styled < _MOST_STYLED else 0
        head = _start_of(text, room)
        if len(head) < len(text):
            head = next((head[: at + 1] for mark in "\n。 ，" if (at := head.rfind(mark)) > len(head) // 2), head)
        if head:
            made[-1].add(Run(head, run.style))
        if text := text[len(head) :]:
            made.append(Part())
