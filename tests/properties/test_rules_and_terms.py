"""House rules, mandates and a backtest's terms."""

from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from core.house_rules import RULES, Change
from core.mandate_words import read_mandate
from core.mandates import LONGEST, MOST_A_DAY, MandateTerms
from core.requests import Size, SizeKind
from core.rule_words import read_rules
from core.typed_text import tidy
from tests.properties.strategies import TODAY, examples, keyboards, percentages, read_or_refused, slips
from trading.backtest.setup import Setup
from trading.backtest.words import read_setup

_SHARES = {"position": "symbol_cap", "sector": "sector_cap", "loss": "daily_loss_cap", "risk": "trade_risk_cap"}
SENTENCES = ["never risk more than 1% a trade", "no more than five trades a day", "wait 2 hours after a stop-out"]
BACKTESTS = [
    "sma-cross AAPL KO 2020-03 to 2023 size 5% cash $50k",
    "last 3 years slippage 5bp commission 0.1% routing equity",
    "KO since april 2021 risk 1% with options",
    "past 90 days --routing=auto",
]


@examples(30)
@given(st.dictionaries(st.sampled_from(list(_SHARES)), percentages, min_size=1), keyboards)
def test_rules_change_what_they_name_and_nothing_else(shares, retyped):
    reading = read_rules(retyped(", ".join(f"{name} {share}%" for name, share in shares.items())), str.isupper)
    assert reading.changes == tuple(Change(_SHARES[name], share / 100) for name, share in shares.items())
    assert reading.unread == ()


@examples(80)
@given(slips([*(each.example for each in RULES.values()), *SENTENCES * 5]))
def test_any_rule_is_within_its_bounds_or_is_refused(words):
    reading = read_or_refused(read_rules, words, str.isupper)
    for change in reading.changes if reading else ():
        rule = RULES[change.field]
        if rule.bounds and change.figure:
            low, high = map(rule.kind.read, rule.bounds)
            assert low <= change.figure <= high
            assert rule.kind.read(rule.kind.show(change.figure).lower()) is not None


@examples(30)
@given(percentages, st.integers(1, MOST_A_DAY), st.integers(1, LONGEST.days), st.permutations(range(3)), keyboards)
def test_a_mandate_is_its_three_parts_in_any_order(share, count, days, order, retyped):
    parts = [f"{share}%", f"{count} a day", f"for {days} days"]
    read = read_mandate(tidy(retyped(", ".join(parts[each] for each in order))), TODAY)
    assert read == MandateTerms(Size(SizeKind.PERCENT, share), count, TODAY + timedelta(days=days))


@examples(40)
@given(slips(["5%, 3 a day, for 2 weeks", "$2k each, twice daily, until friday", "1% five a day through 2026-04-01"]))
def test_any_mandate_is_within_its_bounds_or_is_refused(words):
    if terms := read_or_refused(read_mandate, words, TODAY):
        assert 1 <= terms.a_day <= MOST_A_DAY
        assert TODAY <= terms.last_day <= TODAY + LONGEST
        assert terms.sentence


@examples(30)
@given(st.integers(1990, 2024), st.integers(1, 999), st.integers(1, 20), st.permutations(range(4)), keyboards)
def test_a_backtests_terms_come_in_any_order_and_the_rest_are_the_usual(year, cash, points, order, retyped):
    parts = ["KO", f"{year} to 2025", f"cash ${cash}k", f"slippage {points}bp"]
    setup, rest = read_setup(retyped(" ".join(parts[each] for each in order)), Setup(), TODAY)
    named = {"first": date(year, 1, 1), "last": date(2025, 12, 31), "slippage": Decimal(points) / 10_000}
    assert (setup, rest.upper()) == (replace(Setup(), cash=Decimal(cash * 1000), **named), "KO")


@examples(60)
@given(slips(BACKTESTS))
def test_any_backtest_has_workable_terms_or_is_refused(words):
    if read := read_or_refused(read_setup, words, Setup(), TODAY):
        setup = read[0]
        assert setup.cash >= 1
        assert 0 <= setup.slippage < 1
        assert not (setup.first and setup.last) or setup.first < setup.last
