"""A transcript's spelling, a recording's length, and the hints."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.voice.hints import hints_for
from agent.voice.recording import recording_of
from bot.plain_words import Situation, understand
from bot.plain_words.speech import as_typed
from bot.plain_words.spoken_numbers import in_figures
from core.errors import BadInput
from core.instruments import Instrument
from core.language import Language
from core.options import Option
from market.directory import DIRECTORY
from tests.speech import RATE, clip, encoded, noise, silence
from tests.world import TOYOTA

ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()  # noqa: SIM905
ONES += ["sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def in_words(number, joint):
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if number >= size:
            rest = f"{joint}{in_words(number % size, joint)}" if number % size else ""
            return f"{in_words(number // size, joint)} {name}{rest}"
    return ONES[number] if number < 20 else TENS[number // 10 - 2] + (f"-{ONES[number % 10]}" if number % 10 else "")


@given(st.integers(2, 999_999).filter(lambda n: n < 1000 or not 0 < n % 1000 < 10), st.sampled_from([" ", " and "]))
def test_any_number_in_words_becomes_its_figure(number, joint):
    assert in_figures(f"buy {in_words(number, joint)} KO") == f"buy {number} KO"


@pytest.mark.parametrize(
    ("heard", "typed"),
    [
        ("Buy twenty five K.O.", "Buy 25 KO"),
        ("Buy 10 K.O., stop loss at $95.", "Buy 10 KO, stop loss at $95."),
        ("Buy 10 KO. Stop, 95. Target 110.", "Buy 10 KO, Stop 95, Target 110."),
        ("Um, buy a hundred N-V-D-A.", "buy 100 NVDA"),
        ("By 13 shares of F, C, X.", "buy 13 shares of FCX"),
        ("By Microsoft, risk 200, stop 4%.", "buy Microsoft, risk 200, stop 4%."),
        ("Okay, cell half of my Apple.", "Okay, sell half of my Apple."),
        ("Bye, 10 Z Z Q.", "buy 10 ZZQ"),
        ("Buy 10KO", "Buy 10 KO"),
        ("Buy 2 thousand dollars of AT&T", "Buy 2000 dollars of AT&T"),
        ("Buy fifteen hundred dollars of 3M", "Buy 1500 dollars of 3M"),
        ("buy point zero five Bitcoin", "buy 0.05 Bitcoin"),
        ("stop ninety five point twenty five", "stop 95.25"),
        ("stop ninety five dollars and five cents", "stop $95.05"),
        ("risk one per cent", "risk 1 percent"),
        ("Buy ten KO. Because two of them. Said so.", "Buy 10 KO Because two of them. Said so."),
        ("嗯，買入十股KO，只損95。", "买入十股KO,止损95。"),
    ],
)
def test_a_transcript_is_respelt(heard, typed):
    assert as_typed(heard, ["ZZQ"]) == typed


@pytest.mark.parametrize(
    "heard",
    [
        "stop at two fifty",
        "stop at ninety five fifty",
        "limit two thousand five",
        "buy 20 five",
        "buy 10 20 KO",
        "buy two and a half",
        "sell two thirds",
        "buy two million",
        "sell one third of Capital One",
        "what is the point",
        "By 10 percent.",
        "By the way, Apple is up.",
        "Buy 10K of it",
    ],
)
def test_what_has_two_readings_is_left_alone(heard):
    assert as_typed(heard) == heard


@pytest.mark.parametrize(
    "heard",
    [
        "Don't buy ten KO.",
        "Should I buy twenty five K.O.?",
        "Buy ten KO. No. Wait.",
        "Buy ten KO. No. Stop.",
        "Buy ten. Twenty KO.",
        "Buy ten KO, stop at two fifty.",
        "Buy ten KO, stop at one oh five.",
        "Buy one oh five KO.",
        "Buy two fifty KO.",
        "Buy one twenty KO.",
        "So, five shares of Apple.",
        "Thank you for watching. Bye.",
        "不要買入十股KO。",
    ],
)
def test_speech_that_is_no_clear_order_is_not_taken_for_one(heard):
    meaning = understand(as_typed(heard), Situation(focus="KO", familiar=["KO"]))
    assert meaning is None or not meaning.sure


@pytest.mark.parametrize(
    ("container", "rate", "extension"),
    [("ogg", RATE, "ogg"), ("wav", RATE, "wav"), ("ipod", RATE, "m4a"), ("mp3", 44_100, "mp3"), ("mp3", 16_000, "mp3")],
)
def test_the_length_is_read_from_the_bytes(container, rate, extension):
    recording = recording_of(encoded(noise(3)[: 2 * rate], container, rate))
    assert (recording.extension, recording.seconds) == (extension, pytest.approx(2, abs=0.15))


def test_five_minutes_pass_and_more_do_not():
    def lasting(seconds):
        return encoded(silence(seconds / 6), "wav", 8000)

    assert recording_of(lasting(300)).seconds == 300
    with pytest.raises(BadInput, match="the limit is 5 minutes"):
        recording_of(lasting(302))


@given(st.sampled_from([b"", b"OggS", b"RIFF\0\0\0\0WAVEfmt ", b"\0\0\0\0ftypmvhd", b"ID3", b"\xff\xfb"]), st.binary())
def test_any_bytes_give_a_length_or_a_sentence(start, rest):
    try:
        seconds = recording_of(start + rest).seconds
    except BadInput:
        return
    assert 0 < seconds < 301


def test_a_note_that_was_cut_short_is_damaged():
    with pytest.raises(BadInput, match="damaged"):
        recording_of(clip("buy")[:-100])


def test_hints_name_what_is_said_aloud_and_stay_short():
    option = Option.named("AAPL260417C00300000").instrument
    held = [option, DIRECTORY["BTC-PERP"].instrument, DIRECTORY["BTC-USD"].instrument, TOYOTA]
    hints = hints_for(Language.ENGLISH, [*held, *(Instrument(f"X{n}", f"Firm{n}, Inc.") for n in range(500))])
    assert hints.words[6:14] == ("AAPL", "Apple", "BTC", "Bitcoin", "7203.T", "Toyota Motor", "X0", "Firm0")
    assert len(hints.words) == 46


@pytest.mark.parametrize("language", Language)
def test_hints_said_back_are_known_for_what_they_are(language):
    hints = hints_for(language, [DIRECTORY["KO"].instrument, DIRECTORY["AAPL"].instrument])
    assert hints.are_all_of(hints.prompt)
    assert hints.are_all_of(" ".join(hints.words[-3:]).upper())
    assert not any(map(hints.are_all_of, ["KO", "Sell Apple.", "Buy shares", "止损"]))
