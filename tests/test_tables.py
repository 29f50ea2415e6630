"""Tables as spreadsheets and other systems save them."""

from datetime import date
from pathlib import Path

import pytest

from market.tables import Malformed, table_in


def days_in(*rows, ending="\n"):
    return [each.day("date") for each in table_in(ending.join(["date", *rows]), Path("daily/KO.csv"), ["date"])]


@pytest.mark.parametrize(
    "rows", [("3/4/2026", "3/13/2026"), ("04/03/2026", "13/03/2026"), ("04.03.2026", "13.03.2026")]
)
def test_one_date_that_has_a_single_reading_settles_the_rest(rows):
    assert days_in(*rows) == [date(2026, 3, 4), date(2026, 3, 13)]


@pytest.mark.parametrize(
    "rows", [("3/4/2026", "3/5/2026"), ("3/4/2026", "3/13/2026", "14/3/2026"), ("2/30/2026", "3/13/2026")]
)
def test_dates_that_are_unsettled_mixed_or_impossible_are_refused(rows):
    with pytest.raises(Malformed, match=f"line 2: date is “{rows[0]}”"):
        days_in(*rows)


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_a_download_may_have_any_line_ending(ending):
    assert days_in("2026-03-04", "2026-03-05", ending=ending) == [date(2026, 3, 4), date(2026, 3, 5)]
