"""A card as Telegram messages. Styles go as entities, so no text is ever parsed as markup."""

from dataclasses import dataclass

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity

from bot.cards import Card
from bot.cards.splitting import split, units

TEXT_LIMIT = 4096
CAPTION_LIMIT = 1024


@dataclass(frozen=True)
class Part:
    text: str
    length: int
    entities: list[MessageEntity]


def parts(card: Card) -> list[Part]:
    made = []
    for part in split(card, TEXT_LIMIT):
        entities, offset = [], 0
        for run in part.runs:
            if run.style != "plain" and run.text.strip():
                entities.append(MessageEntity(run.style, offset, units(run.text)))
            offset += units(run.text)
        made.append(Part(part.text, part.length, entities))
    return made


def keyboard(card: Card) -> InlineKeyboardMarkup | None:
    rows = [
        [InlineKeyboardButton(b.label, callback_data=b.action, style=b.style) for b in row]
        for row in card.buttons
        if row
    ]
    return InlineKeyboardMarkup(rows) if rows else None
