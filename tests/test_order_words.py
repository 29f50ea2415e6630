import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Ambiguous, BadInput
from core.order_words import read_order
from core.requests import NO_LEVEL, Level, LevelKind, Size, SizeKind, Terms
from tests.world import D


def price(amount):
    return Level(LevelKind.PRICE, D(amount))


def shares(amount, **more):
    return Size(SizeKind.UNITS, D(amount), **more)


@pytest.mark.parametrize(
    ("words", "subject", "terms"),
    [
        ("10 KO", "KO", Terms(shares(10))),
        ("KO 10 shares", "KO", Terms(shares(10))),
        ("ten shares of coca cola", "coca cola", Terms(shares(10))),
        ("１０　ＫＯ", "KO", Terms(shares(10))),
        ("\u200b10\u00a0KO.", "KO", Terms(shares(10))),
        ("1,000 F", "F", Terms(shares(1000))),
        ("0,5 btc", "btc", Terms(shares("0.5", fractional=True))),
        ("5 3M", "3M", Terms(shares(5))),
        ("5 A", "A", Terms(shares(5))),
        ("5 at&t", "at&t", Terms(shares(5))),
        ("100 7203.T", "7203.T", Terms(shares(100))),
        ("5 target", "target", Terms(shares(5))),
        ("$2k amd stop 150", "amd", Terms(Size(SizeKind.DOLLARS, D(2000)), stop=price(150))),
        ("stop 150 $amd 2000 dollars", "$amd", Terms(Size(SizeKind.DOLLARS, D(2000)), stop=price(150))),
        ("500$ worth of BTC/USD", "BTC/USD", Terms(Size(SizeKind.DOLLARS, D(500)))),
        ("5% spy", "spy", Terms(Size(SizeKind.PERCENT, D(5)))),
        ("half my apple", "apple", Terms(Size(SizeKind.MULTIPLE, D("0.5")))),
        ("1 FCX at 50 stop 45", "FCX", Terms(shares(1), price(50), price(45))),
        ("10 KO @ $79.50, sl 75, tp 90", "KO", Terms(shares(10), price("79.5"), price(75), price(90))),
        ("10 KO no stop", "KO", Terms(shares(10), stop=NO_LEVEL)),
        ("ko risk 1% stop -4%", "ko", Terms(Size(SizeKind.RISK_PERCENT, D(1)), stop=Level(LevelKind.PERCENT, D(4)))),
        ("it, risk 200, stop at 205", "it", Terms(Size(SizeKind.RISK_DOLLARS, D(200)), stop=price(205))),
        ("ko target 3R", "ko", Terms(target=Level(LevelKind.RISK_MULTIPLE, D(3)))),
        ("ko stop under last wks low", "ko", Terms(stop=Level(LevelKind.LAST_WEEK_LOW, ticks=-1))),
        ("ko stop under last week’s low", "ko", Terms(stop=Level(LevelKind.LAST_WEEK_LOW, ticks=-1))),
        ("ko stop at the 50-day", "ko", Terms(stop=Level(LevelKind.AVERAGE, D(50)))),
        ("ko stop below the 20 day low", "ko", Terms(stop=Level(LevelKind.LOW, D(20), -1))),
        ("ko stop to break-even", "ko", Terms(stop=Level(LevelKind.BREAKEVEN))),
    ],
)
def test_reads_words_in_any_order_and_spelling(words, subject, terms):
    order = read_order(words)
    assert (order.subject, order.terms) == (subject, terms)


def test_keeps_the_reason_apart_from_the_terms():
    order = read_order("10 KO because it beat by 5% and has no stop in sight")
    assert (order.terms, order.reason) == (Terms(shares(10)), "it beat by 5% and has no stop in sight")


def test_asks_whether_10k_is_dollars_or_shares():
    with pytest.raises(Ambiguous) as asked:
        read_order("10k amd")
    assert [choice.words for choice in asked.value.choices] == ["$10000", "10000"]


@pytest.mark.parametrize(
    "words",
    [
        "0 KO",
        "-5 KO",
        "−5 KO",
        "$-5 KO",
        "1e9 KO",
        "1.2.3 KO",
        "10 20 KO",
        "KO stop",
        "KO stop 0",
        "KO risk",
        "9" * 40,
        "a " * 400,
    ],
)
def test_refuses_what_makes_no_sense(words):
    with pytest.raises(BadInput):
        read_order(words)


PIECES = [
    "stop",
    "risk",
    "at",
    "@",
    "target",
    "$",
    "%",
    "k",
    "R",
    "-",
    ".",
    ",",
    " ",
    " ",
    "10",
    "0",
    "٣",
    "half",
    "no",
    "KO",
    "-day",
]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_any_text_is_read_with_positive_figures_or_refused(text, for_a_stop):
    try:
        size = read_order(text, for_a_stop).terms.size
    except BadInput:
        return
    assert size is None or size.amount > 0
