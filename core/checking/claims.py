"""Checks a research claim against the fact sheet of one instrument."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from core.checking import Checked, sentences, shares_words, unmarked
from core.checking.chinese import glossed
from core.checking.chinese_figures import as_written, is_chinese
from core.checking.comparing import (
    MILLION,
    OTHERS,
    UNITS_THAT_FIT,
    Known,
    as_other_unit,
    borne_out,
    could_be,
    is_beyond,
    is_equal,
    is_named,
    known_in,
)
from core.checking.numerals import dates_in, numerals_in
from core.checking.statements import Statement, statements_in
from core.checking.topics import mentions_in
from core.facts import Fact, Section
from core.patterns import LazyPattern

_SPECIAL = (Section.NEWS, Section.HISTORY, Section.STRATEGIES, Section.SIGNS)
_TOO_EXACT_FOR_CHANCE = Decimal("0.035")
_HEARSAY = LazyPattern(r"\b(headlines?|news|report\w*|says?|said|according)\b", re.IGNORECASE)
_CITES_NEWS = LazyPattern(r"\bnews\b")
_OF_EARNINGS = LazyPattern(r"\b(earnings|reports?|results|print)\b", re.IGNORECASE)
# Measures whose names mean nothing else. If the sheet lacks one, no other fact can stand in for it.
_UNMISTAKABLE = ("multiple.", "margin.", "average.", "unlisted", "eps", "roe", "beta", "rsi", "vix", "target")


class Evidence:
    def __init__(self, facts: Iterable[Fact]) -> None:
        self.facts = tuple(facts)
        self._known = known_in(self.facts)

    def check(self, text: str, cited: Collection[str] = (), supposed: bool = False) -> Checked:
        """In what is only `supposed`, such as a scenario, a figure claims nothing unless it is given as today's."""
        return sum((self._check(unmarked(each), cited, supposed) for each in sentences(text)), Checked())

    def about(self, text: str) -> list[Fact]:
        """Those whose subject matter the text names."""
        named = [each.topic for each in mentions_in(text)]
        return list(dict.fromkeys(each.fact for each in self._known if is_named(each, named, named)))

    def having(self, text: str) -> tuple[Fact, ...]:
        """Those that hold one of its figures, unless they are plainly of something else than it names."""
        statements, named = list(statements_in(glossed(text))), [each.topic for each in mentions_in(text)]
        return tuple(
            dict.fromkeys(
                each.fact
                for each in self._known
                for said in statements
                if each.numeral.unit in UNITS_THAT_FIT[said.numeral.unit]
                and is_equal(replace(said, direction=None), each.numeral)
                and not (named and each.topics and not is_named(each, named, list(each.topics)))
            )
        )

    def _check(self, written: str, cited: Collection[str], supposed: bool) -> Checked:
        sentence = glossed(written)
        if not any(numerals_in(sentence)) and not any(dates_in(sentence)):
            return Checked()
        named, of_earnings = [each.topic for each in mentions_in(sentence)], bool(_OF_EARNINGS.search(sentence))
        matches = {
            each: self._match(each, [*named, *each.topics], cited, sentence, is_chinese(written))
            for each in statements_in(sentence)
            if (each.is_present if supposed else each.is_present or not (each.is_a_level or each.is_supposed))
            and (of_earnings or each.numeral.unit != "days")
        }
        checked = sum((borne_out(each, matches, self._known, named) for each in matches), Checked())
        for date_words, *day in dates_in(sentence) if of_earnings and not supposed else ():
            dated = [each for each in self.facts if day in [list(date[1:]) for date in dates_in(each.text)]]
            checked += Checked(tuple(dated[:1]), () if dated else (date_words,))
        return replace(checked, unsupported=tuple(as_written(each, written) for each in checked.unsupported))

    def _match(
        self, statement: Statement, named: Sequence[str], cited: Collection[str], sentence: str, is_glossed: bool
    ) -> Known | None:
        said, known = statement.numeral, self._known
        if said.unit == "points" and not re.search(r"(?i)spread|yield|treasur|you", sentence):
            # A lead in points is a difference of two facts, and never one of them.
            return None
        topics = statement.topics
        tied = [each for each in known if is_named(each, topics, named)]
        if (elsewhere := topics & OTHERS) and any(each.topics & elsewhere for each in known):
            tied = [each for each in tied if each.topics & elsewhere]
        fitting = [each for each in (*tied, *as_other_unit(tied)) if could_be(said, each.numeral)]
        usable = [each for each in known if each.numeral.unit in UNITS_THAT_FIT[said.unit]]
        is_tied, others = bool(fitting), list[Known]()
        if not is_tied:
            usual = [*named, "price", "return.day"]
            fitting = [each for each in usable if is_named(each, usual, usual) and could_be(said, each.numeral)]
            # Words that name no topic may still mean any fact, if the figure is too exact to match by chance.
            is_exact = said.step <= said.size * _TOO_EXACT_FOR_CHANCE or said.size >= MILLION or said.unit == "days"
            is_absent = not tied and any(each.startswith(_UNMISTAKABLE) for each in topics)
            is_own = "you" in sentence.lower()
            others = [
                each
                for each in usable
                if each.fact.id in cited
                or (is_own if each.fact.section is Section.PERSON else is_exact and not is_absent and _is_general(each))
            ]
        may_quote = not is_tied or _HEARSAY.search(sentence)
        # Chinese shares no words with a headline, so it must cite the news, or give a sum that nothing else could be.
        retells = is_glossed and (_CITES_NEWS.search(sentence) or (not tied and said.size >= MILLION))
        quoted = [
            each
            for each in usable
            if each.fact.section is Section.NEWS
            and (each.fact.id in cited or retells or (may_quote and shares_words(each.fact.text, sentence)))
        ]
        equal = (each for each in (*fitting, *others, *quoted) if is_equal(statement, each.numeral))
        beyond = (each for each in fitting if is_beyond(statement, each.numeral))
        match = next(equal, None) or next(beyond, None)
        return None if match and self._is_misdated(statement, match, named, sentence) else match

    def _is_misdated(self, statement: Statement, match: Known, named: Sequence[str], sentence: str) -> bool:
        """A 52-week low that is said to be from February needs a February that saw it."""
        if statement.numeral.unit == "percent" or not any(each.startswith("level") for each in match.topics):
            return False
        months = [each for each in self._known if each.fact.section is Section.HISTORY and is_named(each, named, named)]
        is_alone = len(list(numerals_in(sentence))) == 1
        return bool(months) and is_alone and not any(is_equal(statement, each.numeral) for each in months)


def _is_general(known: Known) -> bool:
    """A headline's figure, a past month's, a strategy's or another instrument's is never meant unless named."""
    return known.fact.section not in _SPECIAL and not known.topics & OTHERS
