"""The check of figures against facts. `claims/` holds model-labelled claims about the recorded data."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.checking import sentences
from core.checking.claims import Evidence
from core.facts import Fact, Section
from core.horizons import take_horizon
from tests.shared import needs_recordings
from tests.sheets import recorded_desk, sheet_of
from tests.world import MONDAY

SHEET = {
    "Price": "$100.00",
    "Change on the day": "-1.24%",
    "1-year return": "+31.80%",
    "50-day average": "$95.24 (price is +5.00% from it)",
    "200-day average": "$181.30 (price is -44.84% from it)",
    "RSI(14)": "55.2",
    "Market cap": "$4.21T",
    "Revenue growth, year on year": "+62.1%",
    "Gross margin": "74.9%",
    "Volume": "14.50M shares (1.45x usual)",
    "Next earnings": "26 Aug 2026, in 5 days",
    "SPY 1-year return": "+20.83%",
}
FACTS = [Fact(label, text, "a test", MONDAY) for label, text in SHEET.items()]
FACTS.append(Fact("Oct 2025", "198.00 to 212.19", "a test", MONDAY, Section.HISTORY))
FACTS.append(Fact("Headline", "Chipmaker signs $40 billion cloud contract", "a test", MONDAY, Section.NEWS))


@pytest.mark.parametrize(
    "claim",
    [
        "With RSI 55 and the price above the 50-day, buy at 100, stop 96, target 108.",
        "A $4.2T company, growing revenue 62% at a gross margin of nearly 75 percent.",
        "Worth more than four trillion dollars.",
        "It slipped 1.2% today on 1.45x usual volume.",
        "Up about 30% in a year, 11 points ahead of SPY.",
        "It bounced at 198 in October.",
        "It reports on Aug. 26, 2026, in 5 days.",
        "The new cloud contract is for $40bn, the news says.",
        "If it closes under $90, the case is over.",
    ],
)
def test_a_true_claim_stands(claim):
    assert Evidence(FACTS).check(claim).unsupported == ()


@pytest.mark.parametrize(
    ("claim", "figure"),
    [
        ("It bounced at 181.30 in October.", "181.30"),
        ("Its gross margin is 62%.", "62%"),
        ("It rose 1.2% today.", "1.2%"),
        ("The market cap is $4.2B.", "$4.2B"),
        ("It is up 20.8% over the past year.", "20.8%"),
        ("RSI is above 70.", "70"),
        ("Earnings are on September 3.", "September 3"),
        ("Analysts have a target of $140.", "$140"),
        ("Morgan Stanley raised its target to $400.", "$400"),
        ("You should know that it closed at $140.", "$140"),
        ("It would be hurt by a break of the 50-day average at $80.", "$80"),
        ("The market cap is two hundred billion dollars.", "two hundred billion dollars"),
        ("Revenue grew 62% and the P/E is 55.2.", "55.2"),
    ],
)
def test_a_false_figure_is_named(claim, figure):
    assert Evidence(FACTS).check(claim).unsupported == (figure,)


@given(st.text("0123456789.,$%-+x() kBTFMay\nRSIupofatthe٣²"))
def test_any_text_is_checked_and_splits_without_loss(words):
    assert all(each in words for each in Evidence(FACTS).check(words).unsupported)
    assert "".join(sentences(words)) == words


@pytest.mark.parametrize(
    ("words", "horizon"),
    [
        ("2-3 wk swing", "2–3 weeks"),
        ("holding 5+ yrs", "5+ years"),
        ("for a year", "1 year"),
        ("3M", None),
        ("amd", None),
    ],
)
def test_a_horizon_is_read_as_people_type_it(words, horizon):
    assert take_horizon(words)[0] == horizon


@needs_recordings
@pytest.mark.parametrize("name", ["tuning", "held_out"])
async def test_false_figures_are_struck_and_true_ones_are_not(name, tmp_path):
    rows = [
        line.split("\t") for line in (Path(__file__).parent / "claims" / f"{name}.tsv").read_text("utf-8").splitlines()
    ]
    async with recorded_desk(tmp_path) as desk:
        evidence = {symbol: Evidence((await sheet_of(desk, symbol)).facts) for symbol in {row[0] for row in rows}}
    totals = Counter(label for _, label, _ in rows)
    struck = Counter(label for symbol, label, claim in rows if evidence[symbol].check(claim).unsupported)
    print(*(f"{name}: {struck[label]} of {total} {label} claims struck" for label, total in totals.items()), sep="\n")
    assert min(totals["true"], totals["false"]) >= 100
    assert struck["false"] >= 0.95 * totals["false"]
    assert struck["true"] <= 0.02 * totals["true"]
