"""Criteria, theses and alerts as people write them."""

from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.criteria.forms import Context
from core.criteria.wording import criterion_text
from core.criteria.words import EXAMPLES, looks_like_a_figure, read_criteria
from core.dates import read_day
from core.errors import Ambiguous, BadInput
from core.theses import Case, read_case
from trading.watching.alert_words import read_alert

TODAY = date(2026, 3, 9)
THESIS = Context(TODAY, frozenset({"ko"}), Decimal(100), is_thesis=True)
ALERT = Context(TODAY, frozenset({"ko"}), Decimal(100))


def read_back(words, context=THESIS):
    return [criterion_text(each) for each in read_criteria(words, context)]


@pytest.mark.parametrize(
    ("ways", "meaning"),
    [
        ("below 90|price < 90|KO drops under $90|crosses below 90.00|it breaks below 90", "Price below 90.00"),
        ("dips to 90|hits 90|90|at or below 90|90 or less|≤ 90|crosses 90", "Price at or below 90.00"),
        ("hits 1,200.5|rises to 1200,50|>= 1.2005k", "Price at or above 1,200.50"),
        ("A close under 88|closes below 88|below 88 on a closing basis", "A close below 88.00"),
        (
            "2 closes below sma50|two closes in a row under the 50d|closes below the 50-day moving average twice"
            "|below the 50dma for 2 days|second close under the 50 day",
            "2 closes in a row below the 50-day average",
        ),
        ("loses the 200dma|below its 200-day", "Price below the 200-day average"),
        ("closes 5% under ema20", "A close 5% or more below the 20-day exponential average"),
        ("death cross|sma50 < sma200|50-day crosses below the 200-day", "The 50-day average below the 200-day average"),
        (
            "down 15% from entry|down 15%|-15%|drawdown from entry > 15%|loss of 15%",
            "Price 15% or more below your entry",
        ),
        (
            "20% off its high|drawdown 20%|falls 20% from the peak",
            "Price 20% or more below its high since you set this",
        ),
        ("10% off the 52 week high", "Price 10% or more below the 52-week high"),
        ("new 52-week low|makes a new low", "Price below the 52-week low"),
        ("drops 5% today|5% drop in a single day|change < -5%", "Price 5% or more below the previous close"),
        ("up 10% in a week|gains more than 10% over 5 days", "Price 10% or more above the close 5 sessions before"),
        ("rsi<30|RSI(14) drops below 30|14-day rsi under 30", "RSI(14) below 30"),
        ("RSI7 > 80 for 3 days in a row", "RSI(7) above 80, 3 closes in a row"),
        ("volume > 2x|volume above 2 times its average", "The day's volume above 2× its 20-day average"),
        ("volume over 50m", "The day's volume above 50.00M"),
        ("lags spy by 10% over 3 months|strength vs SPY < -10% in 63 days", "Lags SPY by 10% or more over 63 sessions"),
        ("gross margin <70|Gross margin falling below 70%|gm < 0.7", "Gross margin below 70%"),
        ("revenue growth < 5% for 2 quarters", "Revenue growth below 5%, 2 reports in a row"),
        ("eps growth turns negative", "Earnings growth below 0%"),
        ("debt/equity > 1.5|debt to equity above 150%|d/e over 150", "Debt/equity above 1.5"),
        ("p/e over 35|PE > 35x", "P/E above 35"),
        ("price to book > 12", "Price/book above 12"),
        ("market cap under $200b", "Market cap below 200.00B"),
        ("VIX closes above 25 3 days in a row", "VIX above 25, 3 closes in a row"),
        ("2027-03-01|after march 1|by 1st of March, 2027|date >= 2027-03-01", "The date reaches Mon 1 Mar 2027"),
        ("not above 120 by june 30", "Price at or below 120.00 and the date reaches Tue 30 Jun 2026"),
        ("a week before earnings|earnings in 7 days", "Earnings within 7 days"),
        (
            "(rsi < 30 or below 80) and vix > 25",
            "RSI(14) below 30 and VIX above 25, or price below 80.00 and VIX above 25",
        ),
    ],
)
def test_each_way_of_saying_it_is_read_back_the_same(ways, meaning):
    assert {each: read_back(each) for each in ways.split("|")} == {each: [meaning] for each in ways.split("|")}


def test_every_example_that_people_are_shown_is_computed():
    assert all(read_criteria(each, THESIS)[0].rule for each in EXAMPLES)


def test_an_alert_counts_from_now_and_from_the_years_high():
    assert read_back("down 5%; 20% off its high", ALERT) == [
        "Price 5% or more below the price when you set this",
        "Price 20% or more below the 52-week high",
    ]


def test_a_shorts_loss_lies_above():
    short = Context(TODAY, price=Decimal(100), direction=-1, is_thesis=True)
    assert read_back("loss of 10%", short) == ["Price 10% or more above your entry"]


def test_what_cannot_be_computed_is_judgement_and_stays_whole():
    found = read_criteria("gross margin <70 or the CEO or CFO leaves; U.S. bans exports. SPY below 500", THESIS)
    assert [(each.words, bool(each.rule), looks_like_a_figure(each)) for each in found] == [
        ("gross margin <70", True, False),
        ("the CEO or CFO leaves", False, False),
        ("U.S. bans exports", False, False),
        ("SPY below 500", False, True),
    ]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("below 50 and the ceo leaves", "cannot compute “the ceo leaves”"),
        ("on 3/4/2027", "day or month first"),
        ("after 30 feb", "no such day"),
        ("2020-01-01", "has passed"),
        ("below -5", "above zero"),
        ("rsi above 130", "0 to 100"),
        ("down 120%", "under 100%"),
        ("crosses the 50-day", "above” or “below"),
        ("below sma900", "1 to 250"),
        ("99 closes below 5", "1 to 20"),
        ("p/e > 40 for 2 quarters", "In a row"),
        ("below 1.200,50", "cannot read"),
        ("volume above 2", "2x"),
        ("x " * 500, "240 characters"),
        ("; ".join(f"below {n + 1}" for n in range(21)), "20 criteria"),
    ],
)
def test_nonsense_is_refused_with_its_cause(words, complaint):
    with pytest.raises(BadInput, match=complaint):
        read_criteria(words, THESIS)


def test_a_bare_margin_asks_which():
    with pytest.raises(Ambiguous, match="Which margin"):
        read_criteria("margins < 20%", THESIS)


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("monday", "2026-03-16"),
        ("tues", "2026-03-10"),
        ("in 6 months", "2026-09-09"),
        ("end of feb", "2027-02-28"),
        ("end of march", "2026-03-31"),
        ("25/12", "2026-12-25"),
        ("12/25/27", "2027-12-25"),
    ],
)
def test_days(words, day):
    assert read_day(words, TODAY) == date.fromisoformat(day)


def test_a_thesis_on_several_lines_and_an_edit_that_keeps_the_rest():
    case = read_case(
        "Pricing power\nentry: rsi < 35\nkill:\n- below 80\n- the CEO leaves\nhorizon: 2-3 wks", THESIS, Case()
    )
    assert (case.rationale, case.horizon, case.review_on) == ("Pricing power", "2–3 weeks", date(2026, 3, 30))
    assert [each.words for each in (*case.kill, *case.entry)] == ["below 80", "the CEO leaves", "rsi < 35"]
    added = read_case("add kill: vix > 30; price under 80", THESIS, case)
    assert ([each.words for each in added.kill], added.entry) == (
        ["below 80", "the CEO leaves", "vix > 30"],
        case.entry,
    )
    assert [each.words for each in read_case("kill: vix > 30", THESIS, case).kill] == ["vix > 30"]


@pytest.mark.parametrize(
    ("words", "shape"),
    [
        ("TSLA below 200", ("TSLA", "below 200", None, "")),
        ("below 200 on tsla", ("tsla", "below 200", None, "")),
        ("bank of america closes under 30", ("bank of america", "closes under 30", None, "")),
        ("if msft dips to 400 get me 5", ("msft", "dips to 400", "buy", "5")),
        ("buy $2k amd stop 4% if it drops 5%", ("", "it drops 5%", "buy", "$2k amd stop 4%")),
        ("KO closes below 60, then sell half", ("KO", "closes below 60", "sell", "half")),
        ("NVDA the founders sell their shares in march", ("NVDA", "the founders sell their shares in march", None, "")),
        ("vix above 30", ("", "vix above 30", None, "")),
    ],
)
def test_an_alerts_symbol_condition_and_plan(words, shape):
    read = read_alert(words, TODAY)
    assert (read.subject, read.when, read.action, read.order) == shape


_PIECES = (
    "2|0|-5|1e9|99999999999999999|%|$|closes|below|>|<=|sma50|rsi|and|or|(|)|;|,|in a row|days|from|entry|high|kill:"
)
_MORE = "|not|by|march|31|volume|x|margin|gross|down|in|a week|earnings|then buy|horizon:|years|lags spy|KO|é|٣|\n"


@given(st.lists(st.sampled_from((_PIECES + _MORE).split("|")), max_size=12).map(" ".join) | st.text(max_size=60))
def test_any_words_give_criteria_that_read_back_or_a_refusal(words):
    try:
        read_alert(words, TODAY)
        case = read_case(f"kill: {words}", THESIS, Case())
    except BadInput:
        return
    assert all(criterion_text(each) for _, each in case.criteria)
