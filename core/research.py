"""What a research run leaves behind: each seat's claims with their grades, and a verdict or the reason for none."""

from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from core.facts import FactSheet
from core.language import Language, listed, tr, tr_context, tr_later
from core.money import ZERO, level, percent

_MOST_A_REBUTTAL_TAKES = Decimal("0.5")


class Rating(StrEnum):
    STRONG_BUY = "strong_buy"
    BUY = "buy"
    HOLD = "hold"
    SELL = "sell"
    STRONG_SELL = "strong_sell"

    @property
    def label(self) -> str:
        return {
            Rating.STRONG_BUY: tr_context("a rating", "Strong buy"),
            Rating.BUY: tr_context("a rating", "Buy"),
            Rating.HOLD: tr_context("a rating", "Hold"),
            Rating.SELL: tr_context("a rating", "Sell"),
            Rating.STRONG_SELL: tr_context("a rating", "Strong sell"),
        }[self]

    @property
    def direction(self) -> int:
        return 1 if self.endswith("buy") else -1 if self.endswith("sell") else 0


@dataclass(frozen=True)
class Claim:
    id: str
    text: str
    # The ids of the facts behind it.
    facts: tuple[str, ...]
    # 1 for figures that the facts bear out, 0.5 for words that cite a fact, and 0 if it is struck.
    support: Decimal
    why_struck: str | None = None
    # On a rebuttal: the claim that it answers, and how strongly its author thinks it does.
    against: str | None = None
    strength: Decimal = ZERO

    @property
    def is_checked(self) -> bool:
        return self.support == 1


@dataclass(frozen=True)
class Tone:
    """Of one headline."""

    fact: str
    sentiment: str
    confidence: Decimal


@dataclass(frozen=True)
class Idea:
    """Proposed levels, which are no claims. `size` is a fraction of the book."""

    entry: Decimal | None
    size: Decimal | None
    stop: Decimal | None
    target: Decimal | None

    @property
    def text(self) -> str:
        terms = level_terms(self.entry, self.stop, self.target)
        terms += [tr("{share} of the book", share=percent(self.size))] if self.size else []
        return tr("Proposes {terms}", terms=listed(terms))


def level_terms(entry: Decimal | None, stop: Decimal | None, target: Decimal | None) -> list[str]:
    levels = {tr_later("entry {price}"): entry, tr_later("stop {price}"): stop, tr_later("target {price}"): target}
    return [tr(words, price=level(price)) for words, price in levels.items() if price]


@dataclass(frozen=True)
class Scenario:
    name: str
    probability: Decimal
    text: str

    @property
    def label(self) -> str:
        return {
            "Bull": tr_context("a scenario", "Bull"),
            "Base": tr_context("a scenario", "Base"),
            "Bear": tr_context("a scenario", "Bear"),
        }[self.name]


@dataclass(frozen=True)
class Verdict:
    rating: Rating
    confidence: Decimal
    scenarios: tuple[Scenario, ...]
    would_change: tuple[str, ...]

    @property
    def text(self) -> str:
        return tr("{rating}, {confidence} confident", rating=self.rating.label, confidence=percent(self.confidence))


@dataclass(frozen=True)
class Contribution:
    """What one seat said, after checking; or why it said nothing."""

    seat: str
    # In English, as are the headings of its lists.
    title: str
    stage: int
    summary: str = ""
    claims: tuple[Claim, ...] = ()
    # By heading, such as Themes.
    lists: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tones: tuple[Tone, ...] = ()
    idea: Idea | None = None
    verdict: Verdict | None = None
    # Sentences outside its claims that were struck, each with the reason.
    removed: tuple[tuple[str, str], ...] = ()
    # The other company that it seems to have written about.
    mistook_for: str | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Report:
    roster: str
    sheet: FactSheet
    # None where there was no model, and only rules spoke.
    model: str | None
    contributions: tuple[Contribution, ...] = ()
    cost: Decimal = ZERO
    # Why it did not come to its proper end, if it did not.
    shortfall: str | None = None
    # Of its prose. Its facts are in English whatever this is.
    language: Language = Language.ENGLISH

    @property
    def claims(self) -> list[Claim]:
        return [claim for each in self.contributions for claim in each.claims]

    @property
    def verdict(self) -> Verdict | None:
        return None if self.shortfall or not self.contributions else self.contributions[-1].verdict

    @property
    def idea(self) -> Idea | None:
        return next((each.idea for each in reversed(self.contributions) if each.idea), None)

    def credibility(self, claim: Claim) -> Decimal:
        """A rebuttal counts only as far as it is itself supported."""
        strongest = max((each.strength * each.support for each in self.claims if each.against == claim.id), default=0)
        return claim.support * (1 - _MOST_A_REBUTTAL_TAKES * strongest)

    def best_of(self, contribution: Contribution) -> list[Claim]:
        """Its claims that stand, the most credible first."""
        return sorted((each for each in contribution.claims if each.support), key=self.credibility, reverse=True)
