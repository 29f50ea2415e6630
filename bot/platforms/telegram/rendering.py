"""A card as Telegram messages. Styles go as entities, so no text is ever parsed as markup."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity

from bot.cards import Card
from bot.cards.layout import Run, runs

TEXT_LIMIT = 4096
CAPTION_LIMIT = 1024
# Telegram ignores entities past the hundredth.
_MOST_ENTITIES = 100


@dataclass
class Part:
    """One message. Its length is in UTF-16 units, as entity offsets are; that is safe for the limits too."""

    text: str = ""
    length: int = 0
    entities: list[MessageEntity] = field(default_factory=list)

    def add(self, run: Run) -> None:
        size = _units(run.text)
        if run.style != "plain" and run.text.strip():
            self.entities.append(MessageEntity(run.style, self.length, size))
        self.text += run.text
        self.length += size


def parts(card: Card) -> list[Part]:
    """Split between paragraphs where it can be, then lines, then words. Each part is valid alone."""
    made = [Part()]
    for paragraph in _paragraphs(card):
        size, styled = (sum(_units(run.text) for run in paragraph), sum(run.style != "plain" for run in paragraph))
        if made[-1].text:
            fits = made[-1].length + 2 + size <= TEXT_LIMIT and len(made[-1].entities) + styled <= _MOST_ENTITIES
            # One that must be split anyway starts here, so that no title is left alone.
            if fits or (size > TEXT_LIMIT and made[-1].length < TEXT_LIMIT // 2):
                made[-1].add(Run("\n\n"))
            else:
                made.append(Part())
        for run in paragraph:
            _pour(run, made)
    return [part for part in made if part.text.strip()] or [Part("…", 1)]


def keyboard(card: Card) -> InlineKeyboardMarkup | None:
    rows = [
        [InlineKeyboardButton(b.label, callback_data=b.action, style=b.style) for b in row]
        for row in card.buttons
        if row
    ]
    return InlineKeyboardMarkup(rows) if rows else None


def _paragraphs(card: Card) -> Iterator[list[Run]]:
    paragraph: list[Run] = []
    for run in runs(card):
        if run == Run("\n\n"):
            yield paragraph
            paragraph = []
        else:
            paragraph.append(run)
    yield paragraph


def _pour(run: Run, made: list[Part]) -> None:
    text = run.text
    while text:
        room = TEXT_LIMIT - made[-1].length if len(made[-1].entities) < _MOST_ENTITIES else 0
        head = text[:room].encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")
        if len(head) < len(text):
            head = next((head[: at + 1] for mark in "\n " if (at := head.rfind(mark)) > len(head) // 2), head)
        made[-1].add(Run(head, run.style))
        if text := text[len(head) :]:
            made.append(Part())


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
