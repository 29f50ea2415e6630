"""Text that is nearly right. Random text is refused at its first word, and so finds little."""

import os
import re
from decimal import Decimal

from hypothesis import settings
from hypothesis import strategies as st

from core.errors import BadInput
from tests.world import MONDAY

TODAY = MONDAY.date()
ODD_FIGURES = [
    *["0", "00", "-1", "-0", "+5", ".5", "0.0", "1,000", "1,5", "1.2.3", "1_000", "1/2", "0/0", "9999", "0000"],
    *["1e5", "1e999", "1e-999", "nan", "NaN", "inf", "٣", "٠", "٣٠", "²", "①", "½", "５", "፩", "十", "零", "两千五"],
    *["0001-01-01", "9999-12-31", "2026-02-30", "24:00", "25:61"],
    *["0." + "0" * zeros + "1" for zeros in (2, 12, 26)],
    # Past a float, an SQLite integer, a decimal's precision, and the longest text that `int` reads.
    *["9" * digits for digits in (15, 19, 35, 4400)],
]
ODD_MARKS = [
    *"\0\ud800\u200b\u200f\u202e\u0301\n\t😀ßİıſ\\%_'\"“’()*[]<>,;.#$@-/:…^",
    *["\\1", "\\g<9>", "{}", "{0}", "{x}", "%s", "\x1b[31m", "OR", "NEAR("],
]
_UNITS = ["", "", "%", "k", "m", "x", "r", "d", "h", "pm", " days", " years", "股"]
# A Turkish keyboard gives these, and a regular expression that ignores case takes them for i.
_DOTTED = "İı"

odd_figures, odd_marks = st.sampled_from(ODD_FIGURES), st.sampled_from(ODD_MARKS)
amounts = st.integers(1, 9_999_999).map(lambda cents: Decimal(cents) / 100)
percentages = st.integers(1, 999).map(lambda tenths: Decimal(tenths) / 10)


def examples(count):
    """PROPERTY_DEPTH=100 runs a hundred times as many."""
    return settings(max_examples=count * int(os.environ.get("PROPERTY_DEPTH", "1")))


@st.composite
def slips(draw, sentences):
    """One of the sentences, with a figure or a word or two gone wrong."""
    text, vocabulary = draw(st.sampled_from(sentences)), " ".join(sentences).split()
    for slip in draw(st.lists(st.sampled_from(["figure", "figure", "mark", "amount", "word", "i"]), max_size=3)):
        pattern = {"figure": r"\d+(?:[.,]\d+)*", "i": "i", "mark": r"\b|$"}.get(slip, r"\S+|$")
        if not (places := list(re.finditer(pattern, text[:300]))):
            continue
        start, end = places[draw(st.integers(0, len(places) - 1))].span()
        new = {
            "figure": odd_figures,
            "mark": odd_marks,
            "amount": st.tuples(odd_figures, st.sampled_from(_UNITS)).map("".join),
            "word": st.sampled_from(["", *vocabulary]),
            "i": st.sampled_from(_DOTTED),
        }
        text = text[:start] + draw(new[slip]) + text[end:]
    return text


def _full_width(text):
    return text.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000})


_KEYBOARDS = [
    str.upper,
    str.title,
    _full_width,
    lambda text: f" {text}  ".replace(" ", " \u00a0"),
    lambda text: text.replace("'", "’"),
    lambda text: "\u200f" + "\u200b".join(text),
]
# Each gives the same words, as another keyboard or a paste would.
keyboards = st.sampled_from(_KEYBOARDS)


def read_or_refused(read, *arguments):
    """None for a refusal, which must have words and be short enough to read. Any other error fails the test."""
    try:
        return read(*arguments)
    except BadInput as error:
        refusal = str(error)
    assert 0 < len(refusal) < 1000
    return None


def figures_in(text):
    return {Decimal(each) for each in re.findall(r"\d*\.?\d+", text.replace(",", ""))}
