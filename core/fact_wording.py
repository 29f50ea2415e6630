"""Facts are kept in English, for models and for code. This puts one into the spoken language, to be shown."""

import re
from calendar import month_abbr
from datetime import date

from core.dates import date_text, month_text
from core.facts import Fact, Section
from core.horizons import horizon_text
from core.language import Language, in_english, listed, pattern_of, spoken, tr, tr_later
from core.regime import Regime, Strategy
from core.research import Rating
from core.sectors import sector_name
from core.sources import source_text

# fmt: off
# The first that fits is taken, and what stands in its places is looked up in turn.
_PHRASES = (
    # Labels.
    tr_later("Price"), tr_later("Change on the day"), tr_later("52-week high"), tr_later("52-week low"),
    tr_later("1-week return"), tr_later("1-month return"), tr_later("3-month return"), tr_later("6-month return"),
    tr_later("1-year return"), tr_later("Year-to-date return"), tr_later("SPY {measure}"),
    tr_later("Bitcoin {measure}"), tr_later("MACD signal"), tr_later("Upper Bollinger band"),
    tr_later("Lower Bollinger band"), tr_later("Volatility, annualised"), tr_later("Volume"),
    tr_later("Average volume"), tr_later("Sector"), tr_later("Next earnings"), tr_later("Headline, {day}"),
    tr_later("Market cap"), tr_later("P/E"), tr_later("Forward P/E"), tr_later("Price/book"), tr_later("Beta"),
    tr_later("Revenue growth, year on year"), tr_later("Earnings growth, year on year"), tr_later("Gross margin"),
    tr_later("Operating margin"), tr_later("Net margin"), tr_later("Return on equity"), tr_later("Debt/equity"),
    tr_later("Price/sales"), tr_later("{measure}, last quarter"), tr_later("Revenue"), tr_later("Net income"),
    tr_later("Free cash flow"), tr_later("Dividend yield"), tr_later("Expense ratio"), tr_later("High-yield spread"),
    tr_later("high-yield spread"), tr_later("10-year Treasury yield"), tr_later("Regime"), tr_later("Consensus score"),
    tr_later("Horizon"), tr_later("Note"), tr_later("Your position"), tr_later("Your average cost"),
    tr_later("Your weight"), tr_later("Your P&L"), tr_later("Your stop"), tr_later("Your limits"), tr_later("You said"),
    tr_later("Past record"), tr_later("Past {rating} verdicts"), tr_later("Past approved ideas"),
    tr_later("Past rejected ideas"), tr_later("Past expired ideas"), tr_later("Past blocked ideas"),
    tr_later("Confidence"), tr_later("Chance of the bull case"), tr_later("Chance of the base case"),
    tr_later("Chance of the bear case"),
    # The strategies' signs.
    tr_later("Close against its 20-day average"), tr_later("20-day against 50-day average"),
    tr_later("Volume against its average"), tr_later("VIX over 5 days"), tr_later("Spread over 20 days"),
    tr_later("Z-score against SPY"), tr_later("Correlation with SPY"), tr_later("Close against its 60-day high"),
    tr_later("Put/call ratio"), tr_later("Days to earnings"), tr_later("Option volume against open interest"),
    tr_later("{days}-day average"), tr_later("{strategy} score"),
    # The commonest keys of a tool's result.
    tr_later("price"), tr_later("previous close"), tr_later("day change"), tr_later("day change amount"),
    tr_later("day gain"), tr_later("equity"), tr_later("cash"), tr_later("next earnings"), tr_later("figures {name}"),
    tr_later("positions price"), tr_later("positions quantity"), tr_later("positions average cost"),
    tr_later("positions value"), tr_later("positions gain"), tr_later("positions stop"), tr_later("positions target"),
    tr_later("headlines text"),
    # Gaps.
    tr_later("Price history"), tr_later("Fundamentals"), tr_later("Earnings date"), tr_later("News"),
    tr_later("Bitcoin"), tr_later("Strategy scores"), tr_later("no answer in time."), tr_later("none is announced."),
    tr_later("only {count} days, too few for the longer measures."), tr_later("the latest is stale, from {day}."),
    tr_later("nothing from {sources}."), tr_later("no headline in the last 30 days."),
    tr_later("A coin has no accounts or earnings, and the desk has no on-chain or funding data."),
    # Figures, with the words around them.
    tr_later("none"), tr_later("unknown"), tr_later("abstains"), tr_later("not given"), tr_later("no shorts"),
    tr_later("this symbol is banned"), tr_later("too few to prove anything"), tr_later("{count} not settled yet"),
    tr_later("{right} of {settled} right, average {result}, SPY {benchmark}"),
    tr_later("{level} (price is {distance} from it)"), tr_later("{range} ({share} of price)"),
    tr_later("{volume} shares ({ratio}x usual)"), tr_later("{volume} shares"), tr_later("{change} points"),
    tr_later("{day}, in {count} days (estimated)"), tr_later("{day}, in {count} days"),
    tr_later("{score} (admitted at {line})"), tr_later("{score} (weight {weight})"),
    tr_later("short {quantity}, worth {value}"), tr_later("{quantity}, worth {value}"),
    tr_later("{limit} at risk in one trade"), tr_later("{limit} in one symbol"), tr_later("{limit} in one sector"),
    tr_later("{text} (as of {day})"), tr_later("{low} to {high}"),
    # Origins.
    tr_later("your desk"), tr_later("you"), tr_later("worked out from daily bars"), tr_later("by way of {source}"),
    tr_later("scored by the desk's rules"), tr_later("as of {time}"),
)
# fmt: on
_PATTERNS = {pattern_of(each): each for each in _PHRASES}
_DAY = re.compile(rf"(?:(\d\d?) )?({'|'.join(month_abbr[1:])})(?: (\d{{4}}))?")
_IN_THEIR_OWN_WORDS = ("Note", "You said", "headlines text")


def fact_line(fact: Fact) -> str:
    return tr("{label}: {text}", label=phrase_text(fact.label), text=fact_text(fact))


def fact_text(fact: Fact) -> str:
    if fact.section is Section.NEWS or fact.label in _IN_THEIR_OWN_WORDS or spoken() is Language.ENGLISH:
        return fact.text
    if fact.label == "Sector":
        return sector_name(fact.text)
    if fact.label == "Horizon" and fact.text != "not given":
        return horizon_text(fact.text)
    return listed(map(phrase_text, fact.text.split(", " if fact.label == "Your limits" else "; ")))


def gap_text(gap: str) -> str:
    what, colon, why = gap.partition(": ")
    return tr("{label}: {text}", label=phrase_text(what), text=phrase_text(why)) if colon else phrase_text(gap)


def origin_text(source: str) -> str:
    return source_text("".join(map(phrase_text, re.split("([;,] )", source))))


def phrase_text(words: str) -> str:
    """A label or a figure. What it does not know stays as it is."""
    if spoken() is Language.ENGLISH:
        return words
    if found := _DAY.fullmatch(words):
        day = date(int(found[3] or 2000), month_abbr[:].index(found[2]), int(found[1] or 1))
        return (date_text if found[1] else month_text)(day, bool(found[3]))
    for pattern, phrase in _PATTERNS.items():
        if found := pattern.fullmatch(words):
            return tr(phrase, **{name: source_text(phrase_text(each)) for name, each in found.groupdict().items()})
    labels = [each.label for each in Strategy] + [each.label for each in Regime] + [each.label for each in Rating]
    return next((each for each in labels if str(in_english(each)).lower() == words.lower()), words)
