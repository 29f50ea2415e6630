"""Turns a seat's form into a contribution. Support comes from code's check, never from the model's opinion."""

import re
from collections.abc import Sequence
from decimal import Decimal

from agent.grounding import NO_ORDERS, without_false_orders
from agent.research.forms import MOST_CLAIMS, MOST_LISTED, MOST_REBUTTALS, ClaimForm, Form, RebuttalForm, VerdictForm
from agent.research.rosters import Seat
from core.checking import sentences
from core.checking.chinese import glossed
from core.checking.chinese_figures import is_chinese
from core.checking.claims import Evidence
from core.facts import FactSheet, Section
from core.horizons import horizon_text, is_hasty, is_long
from core.language import listed, tr, tr_later
from core.money import CENT, ONE, ZERO
from core.research import Claim, Contribution, Idea, Scenario, Tone, Verdict
from core.wording import shortened
from market.symbols import known_symbol, name_key

_CITED_ONLY = Decimal("0.5")
_LONGEST_CLAIM, _LONGEST_SUMMARY, _LONGEST_ITEM = 300, 420, 160
_IDS = re.compile(r" ?[\[(（【](?:F\d+[,;，、 ]*)+[\])）】]")
_COMPANY = re.compile(
    r"\b[A-Z][a-z]+[A-Z][a-z]+\w*|\b(?:[A-Z][\w&]+ )+(?:Inc|Corp\w*|Ltd|SE|SA|AG|plc|Group|Holdings)\b", re.ASCII
)
_LISTS = {
    "themes": tr_later("Themes"),
    "risks": tr_later("Risks"),
    "gaps": tr_later("Information gaps"),
    "assumptions": tr_later("Doubtful assumptions"),
}


class Grader:
    def __init__(self, sheet: FactSheet) -> None:
        self._sheet, self._evidence = sheet, Evidence(sheet.facts)
        self._ids = {each.id for each in sheet.facts}

    def graded(self, form: Form, seat: Seat, stage: int, opposed: Sequence[str]) -> Contribution:
        other, removed = self._mistaken_for(form), list[tuple[str, str]]()
        answers = {each.claim: each for each in reversed(form.rebuttals[:MOST_REBUTTALS]) if each.claim in opposed}
        said = [*form.claims[:MOST_CLAIMS], *reversed(answers.values())]
        claims = tuple(self._claim(each, f"{seat.mark}{number}", other) for number, each in enumerate(said, 1))
        if other:
            return Contribution(seat.mark, seat.title, stage, claims=claims, mistook_for=other)

        def checked(text: str, longest: int, supposed: bool = False) -> str:
            kept = []
            for sentence in sentences(_tidy(text, longest)):
                if why := self._fault(sentence, self._evidence.check(sentence, (), supposed).unsupported):
                    removed.append((sentence.strip(), why))
                else:
                    kept.append(sentence)
            return "".join(kept).strip()

        lists = {
            heading: items
            for name, heading in _LISTS.items()
            if (
                items := tuple(
                    filter(None, (checked(each, _LONGEST_ITEM) for each in getattr(form, name)[:MOST_LISTED]))
                )
            )
        }
        summary, verdict = checked(form.summary, _LONGEST_SUMMARY), None
        if ruling := form.verdict:
            cases = zip(
                ("Bull", "Base", "Bear"), _probabilities(ruling), (ruling.bull, ruling.base, ruling.bear), strict=True
            )
            verdict = Verdict(
                ruling.rating,
                ruling.confidence,
                tuple(Scenario(name, share, checked(case.text, _LONGEST_ITEM, True)) for name, share, case in cases),
                tuple(filter(None, (checked(each, _LONGEST_ITEM, True) for each in ruling.would_change[:MOST_LISTED]))),
            )
        headlines = {each.id for each in self._sheet.of(Section.NEWS)}
        tones = {t.fact: Tone(t.fact, t.sentiment, t.confidence) for t in form.headlines if t.fact in headlines}
        trade, idea = form.trade, None
        if trade and trade.stop:
            idea = Idea(trade.entry, trade.size_percent and trade.size_percent / 100, trade.stop, trade.target)
        return Contribution(
            seat.mark, seat.title, stage, summary, claims, lists, tuple(tones.values()), idea, verdict, tuple(removed)
        )

    def _claim(self, form: ClaimForm, claim_id: str, other: str | None) -> Claim:
        text = _tidy(form.text, _LONGEST_CLAIM)
        cited = [
            each
            for each in dict.fromkeys([*form.facts, *re.findall(r"\bF\d+", form.text, re.ASCII)])
            if each in self._ids
        ]
        checked = self._evidence.check(text, cited)
        backing = [each.id for each in checked.backing]
        why = tr("it is about {company}", company=other) if other else self._fault(text, checked.unsupported)
        why = why or (None if text and (backing or cited) else tr("it cites no fact"))
        against, strength = (form.claim, form.strength) if isinstance(form, RebuttalForm) else (None, ZERO)
        support = ZERO if why else ONE if backing else _CITED_ONLY
        return Claim(claim_id, text, tuple(backing or cited), support, why, against, strength)

    def _fault(self, text: str, unsupported: Sequence[str]) -> str | None:
        if is_long(self._sheet.horizon) and is_hasty(glossed(text)):
            return tr(
                "it is advice for today, and your horizon is {horizon}", horizon=horizon_text(self._sheet.horizon or "")
            )
        if without_false_orders(text, NO_ORDERS)[1]:
            return tr("it claims a trade")
        return tr("no fact bears out {figures}", figures=listed(unsupported)) if unsupported else None

    def _mistaken_for(self, form: Form) -> str | None:
        """A ticker can put a model in mind of another company altogether."""
        instrument = self._sheet.instrument
        names = {instrument.symbol.partition("-")[0].casefold(), name_key(instrument.name.split()[0])} - {"the", ""}

        def is_named_in(text: str) -> bool:
            apart = glossed(text, known_symbol)
            words = {name_key(each) for each in re.findall(r"[\w&-]+", apart)} | set(
                re.findall(r"\w+", apart.casefold())
            )
            return (
                bool(names & words)
                or known_symbol(text) == instrument.symbol
                or name_key(text) == name_key(instrument.name)
            )

        prose = " ".join([form.summary, *(each.text for each in form.claims)])
        shown = " ".join(each.text for each in self._sheet.facts)
        if form.about and not is_named_in(form.about) and (known_symbol(form.about) or _COMPANY.search(form.about)):
            return _tidy(form.about, 60)
        if is_chinese(form.about):
            # It may be this very company's Chinese name, and then the others are only mentioned.
            return None
        others = [each for each in _COMPANY.findall(prose) if each not in shown and not is_named_in(each)]
        return others[0] if others and not is_named_in(f"{form.about} {prose}".replace(instrument.symbol, "")) else None


def _tidy(text: str, longest: int) -> str:
    return shortened(" ".join(_IDS.sub("", text).split()), longest)


def _probabilities(ruling: VerdictForm) -> tuple[Decimal, Decimal, Decimal]:
    """In whole percents that sum to 1."""
    total = ruling.bull.probability + ruling.base.probability + ruling.bear.probability
    bull = (ruling.bull.probability / total).quantize(CENT)
    bear = min(1 - bull, (ruling.bear.probability / total).quantize(CENT))
    return bull, 1 - bull - bear, bear
