"""Any text, in any block or on any button, arrives as that text and within the platform's limits."""

import asyncio
import csv
import json
import re
import unicodedata
from contextlib import redirect_stdout
from io import StringIO

from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from bot.cards import Button, Card, Fields, Item, Prose, Table, Text
from bot.platforms.discord import rendering as discord
from bot.platforms.printing import Printer
from bot.platforms.telegram import rendering as telegram
from bot.spreadsheets import sheet
from tests.properties.strategies import examples

_MARKUP = [
    *["**b**", "_i_", "~~s~~", "||s||", "`c`", "```", "\\", "[a](https://example.com)", "<b>", "&amp;", "[red]", "[/]"],
    *["\n> q", "\n# h", "\n- l", "\n1. n", "@everyone", "@someone", "<@1>", "<#1>", "<t:1>", ":smile:", "=1+1", "+"],
]
_UNSEEN = ["\0", "\x07", "\x1b[2J", "\x9b", "\r", "\u202e", "\u2066", "\ud800"]
_BLOCKS = [
    Text,
    lambda text: Text(text, "quiet"),
    lambda text: Item(text, [text]),
    lambda text: Fields([(text, text)]),
    lambda text: Table([[text], [text]]),
]

pieces = st.lists(st.sampled_from([*_MARKUP, *_UNSEEN, "😀", "中", "a", " ", "\n"]), max_size=6).map("".join)
texts = st.builds(lambda piece, times: piece * times, pieces, st.sampled_from([1, 1, 1, 30, 400]))


def ink(text):
    """What can be seen of it."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f\u202e\u2066\ud800]", "", text)


@st.composite
def cards(draw):
    """A card, and all that it should show."""
    title, text, make = draw(pieces), draw(texts), draw(st.sampled_from(_BLOCKS))
    block = make(text)
    shown = text if isinstance(block, Text) else f"{text}{'：' if '中' in text else ':'}{text}"
    shown = shown if isinstance(block, Text | Fields) else text * 2
    return Card("reply", title, [block, Text("end")]), ink(f"{title}{shown}end")


def units(text):
    return len(text.encode("utf-16-le")) // 2


def is_inert(text):
    return not any(unicodedata.category(each) in ("Cc", "Cs") or each in "\u202e\u2066" for each in set(text) - {"\n"})


@examples(40)
@given(cards())
def test_telegram_gets_the_text_itself_with_no_mention_in_parts_that_fit(made):
    card, shown = made
    parts = telegram.parts(card)
    assert ink("".join(each.text for each in parts)) == shown
    for part in parts:
        assert (0 < units(part.text) == part.length <= 4096, len(part.entities) <= 100) == (True, True)
        assert is_inert(part.text)
        # Telegram finds mentions by itself, anywhere but in code.
        code = [range(e.offset, e.offset + e.length) for e in part.entities if e.type in ("code", "pre")]
        for mention in re.finditer(r"(?<!\w)@[a-z]{4}", part.text):
            assert any(units(part.text[: mention.start()]) in each for each in code)


@examples(40)
@given(cards())
def test_discord_gets_only_escaped_text_in_embeds_that_fit(made):
    card, shown = made
    seen = ""
    for embed in discord.embeds(card):
        assert 0 < units(embed.description) <= 4096
        assert is_inert(embed.description)
        for code, escaped, bare in re.findall(r"(?s)```\n([^`]*)\n```|\\(.)|(.)", embed.description):
            assert not set(bare) & set("_~|`<[]@")
            seen += code or escaped or bare.strip("*")
    # Inside code nothing can be escaped, so a backtick is replaced by its look-alike.
    assert ink(seen).replace("ˋ", "`") == shown


@examples(30)
@given(texts)
def test_a_models_words_lose_only_their_markdown(text):
    letters = "".join(each.text for each in telegram.parts(Card("reply", "", [Prose(f"a{text}")])))
    assert re.sub(r"[*`#•]", "", ink(letters)).count("@") == text.count("@")
    assert all(units(each.description) <= 4096 for each in discord.embeds(Card("reply", "", [Prose(text)])))


@examples(20)
@given(texts)
def test_a_passing_remark_on_discord_is_escaped_and_fits_one_message(text):
    remark = discord.remark(text)
    assert 0 < units(remark) <= 2000
    assert not set(re.sub(r"(?s)\\.", "", remark)) & set("*_~|`<[]@")


async def _discord_labels(card):
    return [button["label"] for row in discord.view(card).to_components() for button in row["components"]]


@examples(40)
@given(texts)
def test_any_label_is_one_short_line_of_its_own_text(label):
    card = Card("reply", "Title", buttons=[[Button(label, "run:1:0")]])
    for shown in (telegram.keyboard(card).inline_keyboard[0][0].text, *asyncio.run(_discord_labels(card))):
        assert (is_inert(shown), "\n" in shown, 0 < units(shown.strip()) <= 80) == (True, False, True)
        assert ink(label).startswith(ink(shown).removesuffix("…"))


def printed(card, as_json):
    printer = Printer(as_json)
    with redirect_stdout(written := StringIO()):
        printer.console = Console(color_system=None, width=72)
        printer.show(1, card, [])
    return written.getvalue()


@examples(30)
@given(pieces, pieces)
def test_the_terminal_gets_no_escape_and_reads_no_markup(text, label):
    card = Card("reply", "Title", [Text(text)], [[Button(f"a{label}", "run:1:0")]])
    screen = printed(card, as_json=False)
    assert is_inert(screen)
    assert ink(f"Title{text}[a{label}"[:60]) in ink(screen.replace("│", ""))


@examples(20)
@given(cards(), pieces)
def test_json_is_one_line_that_gives_the_text_back(made, datum):
    card, shown = made
    (line,) = printed(Card(card.kind, card.title, card.blocks, data={"note": datum}), as_json=True).splitlines()
    read = json.loads(line)
    assert (is_inert(line), ink(read["text"]), read["data"]) == (True, shown, {"note": datum})


@examples(40)
@given(pieces.filter(lambda text: "\ud800" not in text))
def test_a_cell_of_an_export_is_its_text_and_no_formula(text):
    (_, (cell, _)) = csv.reader(StringIO(sheet(["a", "b"], [[text, "x"]]).decode("utf-8-sig"), newline=""))
    assert cell.replace("'", "") == text
    assert not ink(cell).startswith(("=", "+", "-", "@"))
