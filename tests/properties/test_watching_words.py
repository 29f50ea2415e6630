"""Criteria, theses and alerts."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.criteria.context import Context
from core.criteria.wording import criterion_text
from core.criteria.words import EXAMPLES, read_criteria
from core.errors import BadInput
from core.horizons import horizon_text
from core.limits import MAX_CRITERIA, MAX_RATIONALE_CHARACTERS
from core.requests import Action
from core.theses import Case
from core.thesis_words import read_case
from core.typed_text import tidy
from tests.properties.strategies import (
    TODAY,
    amounts,
    examples,
    figures_in,
    keyboards,
    percentages,
    read_or_refused,
    slips,
)
from trading.watching.alert_words import read_alert

CONTEXT = Context(TODAY, frozenset({"ko"}), Decimal(100), is_thesis=True)
CRITERIA = [*EXAMPLES, "(below 90 or rsi < 30) and vix > 25", "market cap under 1.5t", "连续2日收盘跌破50日均线"]
THESES = [
    "pricing power. kill: 2 closes below sma50; the CEO leaves. horizon: 6 months",
    "i'm in for the dividend, out if it drops 15%. entry: below 90. horizon: until 1 june",
    "remove kill: below 80. a 2-3 weeks horizon",
    "定价权强。失效条件：跌破80。持有期限：3个月",
]
ALERTS = ["msft dips to 400 get me 5", "trim ko if it rises above 120", "tsla up 5% then pick up 3", "vix over 30"]

# Each with the one figure that it states.
conditions = st.one_of(
    st.tuples(st.sampled_from(["below {}", "price > ${}", "p/e over {}", "vix above {}"]), amounts),
    st.tuples(st.sampled_from(["down {}% from entry", "gross margin < {}%", "revenue growth under {}%"]), percentages),
)


def meanings(criteria):
    return {each.meaning for each in criteria}


@examples(40)
@given(conditions, keyboards)
def test_a_criterion_reads_back_with_its_own_figure_and_no_other(condition, retyped):
    form, figure = condition
    (criterion,) = read_criteria(tidy(retyped(form.format(figure))), CONTEXT)
    assert criterion.rule
    assert figures_in(criterion_text(criterion)) == {figure}


@examples(25)
@given(st.lists(conditions, min_size=1, max_size=3), st.permutations(range(3)), keyboards)
def test_a_thesis_is_the_same_in_any_order_of_its_parts(kills, order, retyped):
    said = [form.format(figure) for form, figure in kills]
    parts = [f"kill: {'; '.join(said)}", "entry: below 90", "horizon: 6 months"]
    case = read_case(retyped(". ".join(["moat", *(parts[each] for each in order)])), CONTEXT, Case())
    assert (case.rationale.lower(), case.horizon, len(case.entry)) == ("moat", "6 months", 1)
    assert meanings(case.kill) == meanings(criterion for each in said for criterion in read_criteria(each, CONTEXT))


@examples(100)
@given(slips(CRITERIA))
def test_any_criteria_can_be_read_back_or_are_refused(words):
    criteria = read_or_refused(read_criteria, tidy(words), CONTEXT) or []
    assert all(criterion_text(each) for each in criteria)
    assert all(condition.threshold.is_finite() for each in criteria for condition in each.conditions)


@pytest.mark.parametrize("words", ["below sma0", "down 5% in 0 days"])
def test_a_criterion_that_looks_back_no_days_is_refused(words):
    with pytest.raises(BadInput, match="from 1 to 250 sessions"):
        read_criteria(words, CONTEXT)


@examples(60)
@given(slips(THESES))
def test_any_thesis_is_within_its_limits_or_is_refused(words):
    if case := read_or_refused(read_case, words, CONTEXT, Case()):
        assert len(case.rationale) <= MAX_RATIONALE_CHARACTERS
        assert len(case.kill) <= MAX_CRITERIA
        assert case.horizon is None or horizon_text(case.horizon)


@examples(20)
@given(amounts, st.sampled_from(["KO dips to {0} then buy {1}", "buy {1} if KO dips to {0}"]), keyboards)
def test_an_alerts_plan_may_come_first_or_last(price, form, retyped):
    alert = read_alert(retyped(form.format(price, 5)), TODAY)
    assert (alert.subject.upper(), alert.when.lower()) == ("KO", f"dips to {price}")
    assert (alert.is_computed, alert.action, alert.order) == (True, Action.BUY, "5")


@examples(40)
@given(slips(ALERTS))
def test_any_alert_is_made_of_its_own_words_or_is_refused(words):
    if alert := read_or_refused(read_alert, words, TODAY):
        assert figures_in(alert.when) <= figures_in(tidy(words))
