"""Criteria, theses and alerts as people write them."""

from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.criteria.context import Context
from core.criteria.wording import criterion_text
from core.criteria.words import EXAMPLES, looks_like_a_figure, read_criteria
from core.dates import read_day
from core.errors import Ambiguous, BadInput
from core.theses import Case
from core.thesis_words import read_case
from trading.watching.alert_words import read_alert

TODAY = date(2026, 3, 9)
THESIS = Context(TODAY, frozenset({"ko"}), Decimal(100), is_thesis=True)
ALERT = Context(TODAY, frozenset({"ko"}), Decimal(100))
SHORT = Context(TODAY, price=Decimal(100), direction=-1, is_thesis=True)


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
        (
            "not above 120 by june 30|still at or below 120 by june 30|fails to get above 120 by 30 june"
            "|KO is not above 120 by june 30|price does not rise above 120 before june 30",
            "Not reached by Tue 30 Jun 2026: price above 120.00",
        ),
        ("vix is not below 20 by june 30|vix not below 20 by june 30", "Not reached by Tue 30 Jun 2026: VIX below 20"),
        ("not above 120 on june 30", "Not so on Tue 30 Jun 2026: a close above 120.00"),
        ("not above 120 after june 30", "Price at or below 120.00 and the date reaches Tue 30 Jun 2026"),
        (
            "down 3 days in a row|3 down days in a row|three red days|closes lower 3 days in a row|falls for 3 days",
            "3 closes in a row below the previous close",
        ),
        ("loses the 50|breaks below the 50", "Price below the 50-day average"),
        ("10% against me|goes against me by 10%|loses 10%|i'm down 10%", "Price 10% or more below your entry"),
        ("down 10% this week|falls 10% on the week", "Price 10% or more below last week's close"),
        ("up 20% ytd|gains 20% this year", "Price 20% or more above last year's close"),
        ("below 250 for a week|stays under 250 for 1 week", "5 closes in a row below 250.00"),
        (
            "up or down 5% today|rises or falls 5% in a day|5% up or down today|+/-5% today",
            "Price 5% or more below the previous close or price 5% or more above the previous close",
        ),
        ("revenue growth<0.5%", "Revenue growth below 0.5%"),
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


@pytest.mark.parametrize("words", ["loss of 10%", "loses 10%", "i lose 10%", "i'm down 10%", "10% against me"])
def test_a_shorts_loss_lies_above(words):
    assert read_back(words, SHORT) == ["Price 10% or more above your entry"]


@pytest.mark.parametrize("words", ["down 10%", "loses 5% in a day"])
def test_on_a_short_words_that_could_mean_the_price_or_the_position_are_refused(words):
    with pytest.raises(BadInput, match="You are short"):
        read_criteria(words, SHORT)
    assert read_back("falls 10%; the price is down 10%; i'm up 10%", SHORT) == ["Price 10% or more below your entry"]


@pytest.mark.parametrize(
    ("brief", "in_full"),
    [
        ("rsi above 70 or below 30", "rsi above 70; rsi below 30"),
        ("RSI(7) hits 80 or 20", "rsi(7) hits 80; rsi(7) hits 20"),
        ("p/e > 60 or < 10", "p/e > 60; p/e < 10"),
        ("p/e>60 or <10", "p/e > 60; p/e < 10"),
        ("vix above 30 or drops below 12", "vix above 30; vix below 12"),
        ("gross margin above 70% or below 50%", "gm > 70%; gm < 50%"),
        ("closes below 70 or above 90", "closes below 70; closes above 90"),
        ("2 closes below sma50 or sma200", "2 closes below sma50; 2 closes below sma200"),
        ("below the 50-day and 200-day", "below sma50 and below sma200"),
        ("rsi above 40 and below 60", "rsi above 40 and rsi below 60"),
        ("below 90 and (vix > 30 or < 12)", "below 90 and (vix > 30 or vix < 12)"),
        ("revenue growth slows or falls below 5%", "revenue growth slows; revenue growth < 5%"),
        # These cannot be about the same thing, or say that they are not.
        ("rsi < 30 or below 80", "rsi < 30; price below 80"),
        ("rsi > 70 or below 80", "rsi > 70; price below 80"),
        ("rsi < 30 or above 120", "rsi < 30; price above 120"),
        ("gross margin < 55% or above 120", "gm < 55%; price above 120"),
        ("p/e > 60 or below $40", "p/e > 60; price below 40"),
        ("demand slows or closes below sma50", "demand slows; closes below sma50"),
        ("sales fall or down 15% from entry", "sales fall; down 15% from entry"),
        ("p/e > 60, below 40", "p/e > 60; price below 40"),
        ("the CEO leaves or drops below 80", "the CEO leaves; price below 80"),
        ("KO crashes or falls below 80", "KO crashes; price below 80"),
        ("not above 120 by june 30 or below 80", "not above 120 by june 30; price below 80"),
    ],
)
def test_a_clause_with_no_subject_has_that_of_the_one_before(brief, in_full):
    assert read_back(brief) == read_back(in_full)


@pytest.mark.parametrize(
    "words",
    [
        "bitcoin crashes or falls below 50k",
        "oil above 100 or below 40",
        "SPY tanks and drops 10%",
        "sma200",
        "below my stop",
        "stopped out",
        "down 3 weeks in a row",
        "loses the 47 level",
        "breaks support",
        "macd turns down",
        "margin drops 3 points",
        "new all-time high",
    ],
)
def test_what_sounds_computed_and_is_not_gets_a_warning(words):
    assert [looks_like_a_figure(each) for each in read_criteria(words, THESIS)] == [True]


@pytest.mark.parametrize("words", ["the iPhone 17 flops", "government support ends", "no approval in 2027"])
def test_an_event_gets_no_warning(words):
    assert [(each.rule, looks_like_a_figure(each)) for each in read_criteria(words, THESIS)] == [((), False)]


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
        ("revenue growth < 5% for a week", "In a row"),
        ("below 80 for 2 quarters", "In a row"),
        ("below 1.200,50", "cannot read"),
        ("volume above 2", "2x"),
        ("drops 10 points", "dollars or percent"),
        ("5 pts off its high", "dollars or percent"),
        ("market cap below 200", "200M or 200B"),
        ("fcf under $5", "5M or 5B"),
        ("revenue growth<0.5", "0.5% or 50%"),
        ("net margin < .08", "0.08% or 8%"),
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
    "heading", ["exit:", "stop if", "invalidated if", "invalidation:", "I'd sell if", "kill", "but out when"]
)
@pytest.mark.parametrize("gap", [". ", " "])
def test_each_heading_of_kill_criteria(heading, gap):
    case = read_case(f"pricing power{gap}{heading} below 80; the CEO leaves", THESIS, Case())
    assert (case.rationale, [each.words for each in case.kill]) == ("pricing power", ["below 80", "the CEO leaves"])


@pytest.mark.parametrize(
    ("reason", "horizon"),
    [
        ("they will kill it in 2027", None),
        ("the new drink will kill in 6 months", None),
        ("they'll kill it when rates drop", None),
        ("people buy when they are thirsty and never stop if prices rise", None),
        ("shelves will sell out if it is hot", None),
        ("new products on the horizon", None),
        ("long term horizon and a wide moat", "long term"),
        ("a wide moat, with a 2 year horizon in mind", "2 years"),
    ],
)
def test_a_reason_may_use_the_words_of_a_heading(reason, horizon):
    case = read_case(f"{reason}. kill: below 80", THESIS, Case())
    assert (case.rationale, case.horizon, len(case.kill), case.entry) == (reason, horizon, 1, ())


@pytest.mark.parametrize("words", ["horizon 6 months", "6 month horizon", "my horizon is 6 months"])
def test_a_horizon_needs_no_colon(words):
    case = read_case(f"moat. kill: below 80. {words}", THESIS, Case())
    assert (case.rationale, case.horizon, len(case.kill)) == ("moat", "6 months", 1)


def test_a_criterion_is_removed_by_its_meaning():
    case = read_case("moat. kill: below 80; the CEO leaves; vix > 30. entry: rsi < 30. horizon: 1y", THESIS, Case())
    left = read_case("remove kill: price under 80; the ceo leaves. drop entry: rsi<30. remove horizon", THESIS, case)
    assert left == Case("moat", case.kill[2:])
    with pytest.raises(BadInput, match="no such kill criterion: Price below 70"):
        read_case("remove kill: below 70", THESIS, case)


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
        ("TSLA up or down 5%", ("TSLA", "up or down 5%", None, "")),
        ("vix above 30 or below 12", ("", "vix above 30 or below 12", None, "")),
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
