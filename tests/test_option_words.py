"""Options and leverage as people type them."""

from datetime import date

import pytest

from bot.plain_words import Situation, understand
from core.errors import BadInput
from core.option_words import read_option_order
from core.options import Right
from core.order_words import read_order
from core.requests import Size, SizeKind
from core.spreads import Wish
from tests.world import D

TODAY = date(2026, 8, 21)
SEPTEMBER = {"expiry": date(2026, 9, 18), "on_the_day": True}
CALL, PUT = {"right": Right.CALL}, {"right": Right.PUT}


@pytest.mark.parametrize(
    ("words", "wish", "count"),
    [
        ("AAPL 30d max 300", {"expiry": date(2026, 9, 20), "budget": 300}, None),
        ("max $1.5k AAPL 45 DTE", {"expiry": date(2026, 10, 5), "budget": 1500}, None),
        (
            "AAPL bull call spread, a month out, $300 max",
            {"expiry": date(2026, 9, 21), "budget": 300, "is_spread": True, **CALL},
            None,
        ),
        ("ＡＡＰＬ　６ weeks", {"expiry": date(2026, 10, 2)}, None),
        ("2 AAPL 310/325 sep 18", {"strikes": (310, 325), "is_spread": True, **SEPTEMBER}, 2),
        ("AAPL 312.5-300p 18th September", {"strikes": (312.5, 300), "is_spread": True, **SEPTEMBER, **PUT}, None),
        ("AAPL exp 9/18 310c", {"strikes": (310,), **SEPTEMBER, **CALL}, None),
        ("AAPL 2026-09-18 strike 310 put 3 contracts", {"strikes": (310,), **SEPTEMBER, **PUT}, 3),
        ("AAPL oct 310 calls", {"strikes": (310,), "expiry": date(2026, 10, 16), **CALL}, None),
        ("1 AAPL 310c 9/18", {"strikes": (310,), **SEPTEMBER, **CALL}, 1),
        ("2 AAPL 9/18/26 310 puts", {"strikes": (310,), **SEPTEMBER, **PUT}, 2),
        ("AAPL 9/18 310/325", {"strikes": (310, 325), "is_spread": True, **SEPTEMBER}, None),
        ("AAPL 9/18 call spread", {"strikes": (9, 18), "is_spread": True, **CALL}, None),
        ("AAPL 18 Sep 80 put", {"strikes": (80,), **SEPTEMBER, **PUT}, None),
        ("AAPL oct 90 calls", {"strikes": (90,), "expiry": date(2026, 10, 16), **CALL}, None),
        ("AAPL weekly calls", {"expiry": date(2026, 8, 28), **CALL}, None),
        ("AAPL 3 calls", CALL, 3),
        ("25 calls on AAPL", CALL, 25),
        ("AAPL 12 put", {"strikes": (12,), **PUT}, None),
        ("AAPL 5 wide bearish", {"width": 5, "is_spread": True, **PUT}, None),
        ("AAPL call stop 30% because 310 calls are cheap", CALL, None),
    ],
)
def test_the_words_of_an_option(words, wish, count):
    found, order = read_option_order(words, TODAY)
    assert (found, order.subject) == (Wish(**wish), "AAPL")
    assert order.terms.size == (count and Size(SizeKind.UNITS, count))


def test_a_ticker_that_is_a_month_stays_a_ticker():
    wish, order = read_option_order("MAR 2 mar 19", TODAY)
    assert (order.subject, order.terms.size.amount, wish.expiry) == ("MAR", 2, date(2027, 3, 19))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("AAPL call put", "both calls and puts"),
        ("AAPL 310/310", "two different strikes"),
        ("AAPL iron condor", "builds nothing else"),
        ("AAPL bull put spread", "builds nothing else"),
        ("1.5 AAPL", "whole contracts"),
        ("AAPL max 0", "above zero"),
        ("AAPL feb 30", "no such day"),
        ("AAPL expiry whenever", "cannot read that expiry"),
    ],
)
def test_words_that_make_no_option_name_the_cause(words, cause):
    with pytest.raises(BadInput, match=cause):
        read_option_order(words, TODAY)


@pytest.mark.parametrize(
    ("words", "size", "leverage"),
    [
        ("risk 1% stop 60000 3x", (SizeKind.RISK_PERCENT, 1), 3),
        ("5X margin 5% stop 4%", (SizeKind.MARGIN_PERCENT, 5), 5),
        ("$500 margin at 2.5x leverage", (SizeKind.MARGIN_DOLLARS, 500), D("2.5")),
        ("x3 margin: 2k", (SizeKind.MARGIN_DOLLARS, 2000), 3),
        ("leverage 4", None, 4),
        ("2x", (SizeKind.MULTIPLE, 2), None),
    ],
)
def test_leverage_and_margin(words, size, leverage):
    terms = read_order(words).terms
    assert (terms.size, terms.leverage) == (size and Size(*size), leverage)


@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("aapl call spread, a month out, max 300", "/spread aapl call spread, a month out, max 300"),
        ("buy me a put spread on nvidia", "/spread put spread on nvidia"),
        ("buy 2 ko 90 calls", "/buy 2 ko 90 calls"),
        ("close my aapl spread", "/close my aapl spread"),
        ("go long btc-perp risk 1% 3x", "/buy btc-perp risk 1% 3x"),
        ("short eth perp margin 5% 5x", "/short eth perp margin 5% 5x"),
        ("nvda calls", None),
        ("ko spread", None),
        ("don't buy an aapl call spread", None),
        ("should I do an aapl call spread?", None),
        ("i sold my aapl call spread a month ago", None),
        ("long day", None),
        ("call me in 2 weeks", None),
        ("earnings call in 3 days", None),
    ],
)
def test_in_plain_words(said, command):
    meaning = understand(said, Situation())
    assert (meaning.command if meaning and meaning.sure else None) == command
