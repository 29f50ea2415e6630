"""From words to exact rules, and what makes no rule."""

from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.plain_words import Situation, understand
from core.errors import BadInput
from core.house_rules import RULES
from core.limits import Rules
from core.rule_words import read_rules
from core.sectors import SECTORS
from market.directory import DIRECTORY
from market.symbols import known_symbol


def read(words):
    reading = read_rules(words, lambda name: bool(known_symbol(name)))
    return "; ".join([*(f"{each.label} {each.shown}" for each in reading.changes), *(f"?{u}" for u in reading.unread)])


def test_the_table_covers_every_rule_and_sector_and_each_example_sets_its_own_rule():
    fixed = {"entry_allowance", "reprice_after_move", "card_lifetime"}
    assert set(RULES) == {each.name for each in fields(Rules)} - fixed
    assert set(SECTORS) == {entry.sector for entry in DIRECTORY.values() if entry.sector} | {"Coins"}
    for rule in RULES.values():
        assert read_rules(rule.example, bool).changes[0].field == rule.field


@pytest.mark.parametrize(
    ("words", "rules"),
    [
        ("position 15", "One symbol 15%"),
        ("Position cap to 12.25 %", "One symbol 12.25%"),
        ("real estate 5%, banks 10%", "Real Estate 5%; Financial Services 10%"),
        ("tech off", "Technology off"),
        ("no crypto", "Coins 0%"),
        ("ban TECH, unban tech", "Ban on TECH on; Technology off"),
        ("risk 200", "Risk a trade, $ $200"),
        ("risk off", "Risk a trade off; Risk a trade, $ off"),
        ("risk $ off", "Risk a trade, $ off"),
        ("reserve $1,500.50", "Sweep reserve $1,500.50"),
        ("reserve 2k", "Sweep reserve $2,000"),
        ("pause 1h30m", "Stop-out pause 1 hour 30 minutes"),
        ("pause 0", "Stop-out pause off"),
        ("cooling off", "Cooling period none"),
        ("cooling off 3d", "Cooling period 3 days"),
        ("earnings 10", "Earnings window 10 days; Earnings block on"),
        ("earnings warn 3", "Earnings window 3 days; Earnings block off"),
        ("earnings off", "Earnings block off"),
        ("stop ladder on, stop 6%", "Stop ladder on; Stop 6%"),
        ("sweep reserve 0", "Sweep reserve $0"),
    ],
)
def test_the_short_words(words, rules):
    assert read(words) == rules


@pytest.mark.parametrize(
    "words",
    [
        *("position", "position off", "position 0", "position -5%", "position 101%", "position 0.15", "position 1,5%"),
        *("position 1e2", "position nan", "position 1.234%", "trades 2.5", "trades 0", "pause 2", "pause 31d"),
        *("cooling 24", "earnings 61", "earnings 5h", "margin maybe", "ban", "no trades", "no risk", "widgets 5%", ","),
        "trades 3, position 500%",
        "position 15% " * 1200,
    ],
    ids=lambda words: words[:30],
)
def test_a_figure_that_makes_no_sense_is_refused(words):
    with pytest.raises(BadInput):
        read(words)


@pytest.mark.parametrize(
    ("typed", "rules"),
    [
        ("Don't let me risk more than $250 per trade.", "Risk a trade, $ $250"),
        ("max risk 0.5% of my account per trade", "Risk a trade 0.5%"),
        ("from now on no more than 8% in any one stock", "One symbol 8%"),
        ("cap crypto at 5% and keep banks under 10 percent", "Coins 5%; Financial Services 10%"),
        ("20% tech max", "Technology 20%"),
        ("max 25% per sector", "One sector 25%"),
        ("never lose more than 2% in a day", "Loss in a day 2%"),
        ("max three trades a day", "Entries a day 3"),
        ("no trades within 5 days of earnings", "Earnings window 5 days; Earnings block on"),
        ("never buy a week before earnings", "Earnings window 7 days; Earnings block on"),
        ("no trading for an hour after a stop-out", "Stop-out pause 1 hour"),
        ("set my cooling-off period to 48 hours", "Cooling period 48 hours"),
        ("raise my position limit to 15%", "One symbol 15%"),
        ("allow shorting, no margin", "Shorting on; Margin off"),
        ("turn on the stop ladder please", "Stop ladder on"),
        ("never let me buy tesla again", "Ban on tesla on"),
        ("ban tsla, amd and nvda", "Ban on tsla on; Ban on amd on; Ban on nvda on"),
        ("never buy crypto", "Coins 0%"),
        ("my rules:\n- max 5% per position\n- no crypto", "One symbol 5%; Coins 0%"),
        ("max 30% tech and nothing on fridays", "Technology 30%; ?nothing on fridays"),
        ("ban tsla, and remind me monday", "Ban on tsla on; ?remind me monday"),
    ],
)
def test_sentences(typed, rules):
    meaning = understand(typed, Situation())
    name, _, words = meaning.command.partition(" ")
    assert (name, meaning.sure, read(words)) == ("/rules", True, rules)


@pytest.mark.parametrize(
    "typed",
    [
        "max 30% tech?",
        "should i never risk more than 1% a trade",
        "maybe max 30% tech",
        "thinking out loud, max 30% tech",
        "my friend says never risk more than 1% a trade",
        "max 30% tech, just kidding",
        "max 30% tech. actually no",
        "max 30% tech on fridays",
        "don't ban tsla",
        "do not allow shorting",
        "don't buy tsla",
        "never buy the dip",
        "ban evasion is bad",
        "buy 10 ko, max risk 1%",
        "tech 30%",
        "risk 1%",
        "stop 5%",
    ],
)
def test_questions_negations_and_musings_make_no_rule(typed):
    meaning = understand(typed, Situation())
    assert meaning is None or not meaning.command.startswith("/rules")


WORDS = "max never risk tech no ban off on 1% $5 3 2h 0 a trade day earnings pause cooling warn , and {0} ٣ İ k".split()  # noqa: SIM905


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)))
def test_any_text_is_rules_or_a_clear_refusal(words):
    try:
        assert read(words)
    except BadInput as error:
        refusal = str(error)
    else:
        return
    assert refusal.endswith(".")
