"""A card as Telegram messages. Styles go as entities, so no text is ever parsed as markup."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity

from bot.cards import Card
from bot.cards.layout import Run, runs
from bot.cards.splitting import button_label, split, utf16_length

TEXT_LIMIT = 4096
CAPTION_LIMIT = 1024
_MENTION = re.compile(r"(@[A-Za-z]\w{2,31})", re.ASCII)


@dataclass(frozen=True)
class Part:
    text: str
    length: int
    entities: list[MessageEntity]


def parts(card: Card) -> list[Part]:
    made = []
    for part in split(_without_mentions(card), TEXT_LIMIT):
        entities, offset = [], 0
        for run in part.runs:
            if run.style != "plain" and run.text.strip():
                entities.append(MessageEntity(run.style, offset, utf16_length(run.text)))
            offset += utf16_length(run.text)
        made.append(Part(part.text, part.length, entities))
    return made


def _without_mentions(card: Card) -> Iterator[Run]:
    """Telegram finds an @name by itself and notifies its owner, unless it is in code."""
    for run in runs(card):
        pieces = [run.text] if run.style in ("code", "pre") else _MENTION.split(run.text)
        yield from (Run(piece, "code" if index % 2 else run.style) for index, piece in enumerate(pieces) if piece)


def keyboard(card: Card) -> InlineKeyboardMarkup | None:
    rows = [
        [InlineKeyboardButton(button_label(b), callback_data=b.action, style=b.style) for b in row]
        for row in card.buttons
        if row
    ]
    return InlineKeyboardMarkup(rows) if rows else None
