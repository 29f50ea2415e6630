"""The regime and the five strategies, as pure functions."""

from dataclasses import replace
from datetime import date
from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.daily import Daily, Dated, days_of
from core.regime import Regime, Strategy, regime_of
from trading.strategies import Backdrop, Climate, Inputs, assess, consensus, days_to_earnings, score_text

DAYS = np.busday_offset("2025-01-01", np.arange(200))
WOBBLE = 1 + 0.01 * np.sin(np.arange(200) * 1.7)


def inputs(closes, vix=15.0, spread=3.0, spy=None, earnings=45.0):
    closes = np.asarray(closes, dtype=float)
    daily = Daily(DAYS[: len(closes)], closes, closes, closes, closes, np.full(len(closes), 1e6))
    climate = Climate(*(np.array([each]) for each in (vix, 0.0, spread, 0.0)))
    spy = 500 * WOBBLE[: len(closes)] if spy is None else spy
    return Inputs(daily, spy, climate, np.array([earnings]))


def trend(a_day):
    return 100 * (1 + a_day) ** np.arange(200) * WOBBLE


def scores(given):
    return {each.strategy: each.score for each in assess(given).opinions}


@pytest.mark.parametrize(
    ("vix", "spread", "regime"),
    [
        (30.01, 2, "panic_crisis"),
        (30, 2, "high_vol_bear"),
        (20.01, 2, "high_vol_bear"),
        (12, 10.01, "high_vol_bear"),
        (20, 10, "neutral_range"),
        (18, 3, "neutral_range"),
        (17.99, 4, "neutral_range"),
        (17.99, 3.99, "bull_trend"),
        (17.99, nan, "bull_trend"),
        (19, nan, "neutral_range"),
        (nan, 11, "unknown"),
    ],
)
def test_the_first_matching_regime_holds(vix, spread, regime):
    assert regime_of(vix, spread) == regime


def test_each_regimes_weights():
    assert {str(each): list(each.weights.values()) for each in Regime if each is not Regime.UNKNOWN} == {
        "panic_crisis": [0.05, 0.25, 0.20, 0.45, 0.05],
        "high_vol_bear": [0.10, 0.40, 0.20, 0.25, 0.05],
        "bull_trend": [0.45, 0.20, 0.15, 0.10, 0.10],
        "neutral_range": [0.25, 0.25, 0.20, 0.20, 0.10],
    }


def test_fridays_spread_is_known_on_monday_and_an_old_one_is_unknown():
    spread = Dated(days_of([date(2026, 3, 5), date(2026, 3, 6)]), np.array([3.0, 11.0]))
    days = days_of([date(2026, 3, day) for day in (5, 6, 9, 30)])
    climate = Backdrop(spread, Dated(days, np.full(4, 15.0)), spread).climate(days)
    np.testing.assert_equal(climate.spread, [nan, 3, 11, nan])


def test_each_strategy_leans_the_way_that_it_is_named_for():
    rising, falling = scores(inputs(trend(0.003))), scores(inputs(trend(-0.003)))
    assert rising[Strategy.MOMENTUM] > 0.7 > 0.3 > falling[Strategy.MOMENTUM]
    assert falling[Strategy.CONTRARIAN] > 0.6 > 0.5 > rising[Strategy.CONTRARIAN]
    assert falling[Strategy.STAT_ARB] > 0.8 > 0.2 > rising[Strategy.STAT_ARB]
    assert rising[Strategy.MACRO] > 0.7 > 0.3 > scores(inputs(trend(0), vix=35, spread=9))[Strategy.MACRO]
    assert [scores(inputs(trend(0), earnings=days))[Strategy.EXOTIC] for days in (7, 8, 60)] == [0, 0.75, 0.5]


def test_a_gap_to_spy_means_nothing_for_what_does_not_move_with_it():
    unrelated = 500 * (1 + 0.01 * np.sin(np.arange(200) * 0.9))
    assert scores(inputs(trend(-0.003), spy=unrelated))[Strategy.STAT_ARB] == 0.5


def test_a_strategy_without_data_abstains_and_the_rest_share_its_weight():
    found = assess(inputs(trend(0.003), spy=np.full(200, nan), earnings=nan))
    momentum, macro, stat_arb, contrarian, exotic = (each.score for each in found.opinions)
    assert (stat_arb, exotic) == (None, None)
    assert found.consensus == pytest.approx((0.45 * momentum + 0.2 * macro + 0.1 * contrarian) / 0.75, abs=1e-4)


def test_there_is_no_consensus_under_70_percent_of_the_weight_or_without_vix():
    exactly_70 = inputs(trend(0.003), vix=19, spy=np.full(200, nan), earnings=nan)
    assert assess(exactly_70).consensus is not None
    assert assess(inputs(trend(0.003)[:30])).consensus is None
    blind = assess(inputs(trend(0.003), vix=nan))
    assert (blind.regime, blind.consensus, blind.is_admitted) == (Regime.UNKNOWN, None, False)


def test_an_earnings_date_far_off_is_not_the_next_report():
    days = days_of([date(2026, 1, 2), date(2026, 4, 20), date(2026, 4, 28), date(2026, 4, 29)])
    np.testing.assert_equal(days_to_earnings(days, [date(2026, 4, 28)]), [nan, 8, 0, nan])


def test_a_score_that_falls_short_never_reads_as_the_threshold():
    assert [score_text(each) for each in (0.6999, 0.7, 0.29, 1.0, None)] == ["0.69", "0.70", "0.29", "1.00", "none"]


@given(st.integers(0, 10**6), st.floats(9, 80), st.sampled_from([0.0, 12.0, 60.0]))
def test_the_last_days_assessment_is_the_arrays_last_value_and_the_exotic_stays_in_its_span(seed, vix, earnings):
    closes = 100 * np.cumprod(1 + np.random.default_rng(seed).normal(0, 0.02, 200))
    given = inputs(closes, vix=vix, earnings=earnings)
    found, (least, most) = assess(given), assess(replace(given, days_to_earnings=np.array([nan]))).span
    assert found.consensus == consensus(given)[-1]
    assert least - 1e-4 <= found.consensus <= most + 1e-4
    assert all(0 <= each.score <= 1 for each in found.opinions)
