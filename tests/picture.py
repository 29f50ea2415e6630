"""Draws the README's picture: a conversation with the real desk on the demo market, its cards shown on three phones."""

import asyncio
import re
import sys
import tempfile
from functools import cache
from io import BytesIO
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from bot.cards.layout import runs
from tests.demo_world import demo_world

# Each phone's heading, and what is typed on it. `!` taps a button.
SCENES = {
    "You ask": ("nvidia?", "tell me if it drops 5% in a day"),
    "The desk proposes": ("ok buy it, risk 200, stop at 205, target 2R",),
    "You approve, code sends": ("!Approve", "positions", "stop everything"),
}
CAPTION = "Real cards from the demo, drawn as a chat. Prices are simulated."

# Sizes are in points. It is drawn larger and shrunk, since Pillow smooths no shape.
_DRAWN_SCALE, _SAVED_SCALE = 4, 1.5
_PHONE, _BUBBLE, _MARGIN, _BEZEL, _HEADER, _PADDING, _LINE = 372, 322, 36, 8, 58, 11, 17.5
_PAGE, _CASE, _WALL, _INK, _MUTED, _OWN = "#101c2c", "#2b3b50", "#e8edf3", "#17202a", "#66727f", "#1f62d0"
_BUTTONS = {None: ("#d2dce8", "#1c3350"), "success": ("#0b8a6d", "white"), "danger": ("#f5d5d5", "#a52222")}
_FACES = {"bold": "Sans-Bold", "italic": "Sans-Oblique", "code": "SansMono", "pre": "SansMono", "plain": "Sans"}


async def play(home):
    """By scene: each line that was typed, and each card that came."""
    async with demo_world(home) as world:
        scenes = {heading: [] for heading in SCENES}
        for heading, lines in SCENES.items():
            for line in lines:
                tapped = line.startswith("!")
                scenes[heading] += await world.press(line[1:]) if tapped else [line, *await world.send(text=line)]
        return scenes


@cache
def _font(style, size):
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"DejaVu{_FACES[style]}.ttf")
    return ImageFont.truetype(path, size * _DRAWN_SCALE)


def _width(words, style="plain", size=13):
    return _font(style, size).getlength(words) / _DRAWN_SCALE


def _scaled(*points):
    return [round(each * _DRAWN_SCALE) for each in points]


class _Canvas:
    def __init__(self, width, height, colour):
        self.image = Image.new("RGB", _scaled(width, height), colour)
        self._draw = ImageDraw.Draw(self.image)

    def box(self, x, y, width, height, radius, colour, corners=None):
        edges = _scaled(x, y, x + width, y + height)
        self._draw.rounded_rectangle(edges, radius * _DRAWN_SCALE, colour, corners=corners)

    def write(self, x, y, words, colour, style="plain", size=13, anchor="la"):
        self._draw.text(_scaled(x, y), words, colour, _font(style, size), anchor)

    def paste(self, x, y, image):
        self.image.paste(image, _scaled(x, y))


def _wrapped(pieces, room):
    """Each word with its place, its style and its size; and the height of them all."""
    placed, x, y = [], 0, 0
    for words, style in pieces:
        size = 11.5 if style == "italic" else 13
        for word in re.findall(r"\n+|[^ \n]+ *| +", words):
            if word[0] == "\n":
                x, y = 0, y + _LINE + 7 * (len(word) > 1)
                continue
            if x and x + _width(word.rstrip(), style, size) > room:
                x, y = 0, y + _LINE
            placed.append((x, y, word, style, size))
            x += _width(word, style, size)
    return placed, y + _LINE


def _typed(line, width):
    placed, height = _wrapped([(line, "plain")], _BUBBLE - 110)
    wide = max(x + _width(word.rstrip()) for x, _, word, _, _ in placed) + 2 * _PADDING + 4
    canvas, left = _Canvas(width, height + 16, _WALL), width - wide
    canvas.box(left, 0, wide, height + 16, 15, _OWN, (True, True, False, True))
    for x, y, word, _, _ in placed:
        canvas.write(left + _PADDING + 2 + x, 9 + y, word, "white")
    return canvas.image


def _card(card, width):
    room = _BUBBLE - 2 * _PADDING
    placed, height = _wrapped([(run.text, run.style) for run in runs(card)], room)
    chart, top = card.image and Image.open(BytesIO(card.image)).convert("RGB"), _PADDING
    if chart:
        top += room * chart.height / chart.width + 6
    bottom, rows = top + height + _PADDING - 3, [row for row in card.buttons if row]
    canvas = _Canvas(width, bottom + 36 * len(rows), _WALL)
    canvas.box(0, 0, _BUBBLE, bottom, 15, "white", (True, True, True, False))
    if chart:
        canvas.paste(_PADDING, _PADDING, chart.resize(_scaled(room, top - _PADDING - 6), Image.Resampling.LANCZOS))
    for x, y, word, style, size in placed:
        canvas.write(_PADDING + x, top + y, word, _MUTED if style == "italic" else _INK, style, size)
    for number, row in enumerate(rows):
        x, y, needs = 0, bottom + 4 + 36 * number, [_width(button.label, "bold", 12) for button in row]
        spare = (_BUBBLE - 4 * (len(row) - 1) - sum(needs)) / len(row)
        for button, need in zip(row, needs, strict=True):
            face, ink = _BUTTONS[button.style]
            canvas.box(x, y, need + spare, 31, 9, face)
            canvas.write(x + (need + spare) / 2, y + 16, button.label, ink, "bold", 12, "mm")
            x += need + spare + 4
    return canvas.image


def draw(scenes):
    screen, gap = _PHONE - 2 * _BEZEL, 9
    bubbles = {
        heading: [(_typed if isinstance(each, str) else _card)(each, screen - 20) for each in messages]
        for heading, messages in scenes.items()
    }
    tall = max(sum(each.height / _DRAWN_SCALE + gap for each in column) for column in bubbles.values()) + _HEADER + 42
    top = 76
    page = _Canvas(width := _MARGIN + len(scenes) * (_PHONE + _MARGIN), top + tall + 2 * _BEZEL + 58, _PAGE)
    for number, (heading, column) in enumerate(bubbles.items()):
        left = _MARGIN + number * (_PHONE + _MARGIN)
        page.write(left + _PHONE / 2, top / 2 + 3, heading, "white", "bold", 21, "mm")
        page.box(left, top, _PHONE, tall + 2 * _BEZEL, 38, _CASE)
        x, y = left + _BEZEL, top + _BEZEL
        page.box(x, y, screen, tall, 30, _WALL)
        page.box(x, y, screen, 62, 30, "white", (True, True, False, False))
        page.write(x + screen / 2, y + 23, "Pocketdesk", _INK, "bold", 15, "mm")
        page.write(x + screen / 2, y + 43, "demo · simulated prices", _MUTED, "plain", 11.5, "mm")
        page.box(x + screen / 2 - 55, y + tall - 13, 110, 4, 2, "#aab5c2")
        y += _HEADER + 16
        for bubble in column:
            page.paste(x + 10, y, bubble)
            y += bubble.height / _DRAWN_SCALE + gap
    page.write(width / 2, top + tall + 2 * _BEZEL + 30, CAPTION, "#b4c2d4", "plain", 16, "mm")
    size = [round(each * _SAVED_SCALE / _DRAWN_SCALE) for each in page.image.size]
    return page.image.resize(size, Image.Resampling.LANCZOS)


def words_of(scenes):
    """Kept in the file, so that a test can tell when the cards have changed."""
    messages = [each for scene in scenes.values() for each in scene]
    return "\n".join(each if isinstance(each, str) else "".join(run.text for run in runs(each)) for each in messages)


def main(path):
    with tempfile.TemporaryDirectory() as home:
        scenes = asyncio.run(play(Path(home)))
    notes = PngInfo()
    notes.add_itxt("Description", words_of(scenes))
    # A palette takes a third of the bytes.
    few_colours = draw(scenes).quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    few_colours.save(path, optimize=True, pnginfo=notes)


if __name__ == "__main__":
    main(sys.argv[1])
