"""The five strategies' scores, as facts and as plain readings."""

from collections.abc import Iterator
from datetime import UTC, datetime, time

from core.facts import Fact, Section
from core.language import tr
from core.limits import ADMITTED_AT
from trading.scanner.ranking import Scored
from trading.strategies import score_text

# The sheet has these already, at the latest price.
_ELSEWHERE = ("RSI(14)", "VIX", "High-yield spread", "Days to earnings", "Close against its 20-day average")


def facts(scored: Scored, with_signs: bool) -> Iterator[Fact]:
    found, day = scored.assessment, datetime.combine(scored.day, time(), UTC)

    def fact(label: str, text: str, section: Section = Section.STRATEGIES) -> Fact:
        return Fact(label, text, f"{scored.source}; scored by the desk's rules", day, section, day_only=True)

    yield fact("Regime", found.regime.label.lower())
    yield fact("Consensus score", f"{score_text(found.consensus)} (admitted at {ADMITTED_AT:.2f})")
    for each in found.opinions:
        text = "abstains" if each.score is None else f"{score_text(each.score)} (weight {each.weight:.0%})"
        yield fact(f"{each.strategy.label} score", text)
    for label, figure, _ in (reason for each in found.opinions for reason in each.reasons):
        if with_signs and figure and label not in _ELSEWHERE:
            yield fact(label, figure, Section.SIGNS)


def readings(scored: Scored) -> Iterator[str]:
    found = scored.assessment
    if found.consensus is not None:
        terms = {
            "consensus": score_text(found.consensus),
            "line": f"{ADMITTED_AT:.2f}",
            "regime": found.regime.label.lower(),
        }
        if found.is_admitted:
            yield tr("Consensus {consensus} reaches {line} ({regime})", **terms)
        else:
            yield tr("Consensus {consensus} is under {line} ({regime})", **terms)
    if scores := [f"{e.strategy.label} {score_text(e.score)}" for e in found.opinions if e.score is not None]:
        yield " · ".join(scores)
