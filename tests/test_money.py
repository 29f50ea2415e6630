"""How amounts are written."""

import pytest

from core.money import compact
from tests.world import D


@pytest.mark.parametrize(
    ("amount", "currency", "written"),
    [
        ("4.512e12", "USD", "$4.51T"),
        ("-1.2e9", "USD", "-$1.20B"),
        ("-250000", "GBP", "-£250,000"),
        ("-3e6", "CHF", "-3.00M CHF"),
        ("-0.2", "USD", "$0"),
        ("999999", "", "999,999"),
    ],
)
def test_a_large_amount_is_short_and_signed_as_any_other(amount, currency, written):
    assert compact(D(amount), currency) == written
