"""Checks a sentence's figures against facts: the right number, of the right thing, in the right direction."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from core.checking.comparing import (
    MILLION,
    OTHERS,
    UNITS_THAT_FIT,
    Known,
    as_other_unit,
    could_be,
    derived_from,
    is_beyond,
    is_equal,
    is_named,
)
from core.checking.numerals import dates_in, numerals_in
from core.checking.statements import Statement, statements_in
from core.checking.topics import mentions_in
from core.facts import Fact, Section

_SHARED_WORDS = 2
# Every pair of them is tried.
_MOST_OPERANDS = 30
_TOO_EXACT_FOR_CHANCE = Decimal("0.035")
_HEARSAY = re.compile(r"\b(headlines?|news|report\w*|says?|said|according)\b", re.IGNORECASE)
_OF_EARNINGS = re.compile(r"\b(earnings|reports?|results|print)\b", re.IGNORECASE)
_SENTENCES = re.compile(
    r"(?<=[.!?] )(?<!vs\. )(?<![ .][A-Z]\. )(?<!Inc\. )(?![a-z])(?!(?:(?<=[A-Z][a-z]{2}\. )|(?<=Sept\. ))\d)|(?<=\n)"
)
_IN_GENERAL = re.compile(
    r"\b(usually|typically|generally|rule of thumb|is (called|considered)|(counts as|signals) over(bought|sold))\b"
)
# Measures whose names mean nothing else. If the sheet lacks one, no other fact can stand in for it.
_UNMISTAKABLE = ("multiple.", "margin.", "average.", "unlisted", "eps", "roe", "beta", "rsi", "vix")


@dataclass(frozen=True)
class Checked:
    # The facts that bear out its figures, and the figures, as written, that none does.
    backing: tuple[Fact, ...]
    unsupported: tuple[str, ...]


class Evidence:
    """`lenient` is for conversation, where a figure may come from any fact that is not plainly of something else."""

    def __init__(self, facts: Iterable[Fact], lenient: bool = False) -> None:
        self.facts, self._lenient = tuple(facts), lenient
        self._subjects = {each.subject for each in self.facts if each.subject}
        self._known = [
            Known(fact, topics, numeral)
            for fact in self.facts
            for topics in [
                frozenset(each.topic for each in mentions_in(fact.label) if fact.section is not Section.NEWS)
            ]
            for numeral in numerals_in(fact.text)
        ]

    def check(self, text: str, cited: Collection[str] = ()) -> Checked:
        backing, unsupported = list[Fact](), list[str]()
        for sentence in sentences(text):
            found = self._check_sentence(sentence.replace("*", "").replace("’", "'"), cited)
            backing += found.backing
            unsupported += found.unsupported
        return Checked(tuple(dict.fromkeys(backing)), tuple(unsupported))

    def about(self, text: str) -> list[Fact]:
        """Those whose subject matter the text names."""
        named = [each.topic for each in mentions_in(text)]
        return list(dict.fromkeys(each.fact for each in self._known if is_named(each, named, named)))

    def having(self, text: str) -> tuple[Fact, ...]:
        """Those that hold one of its figures, unless they are plainly of something else than it names."""
        statements, named = list(statements_in(text)), [each.topic for each in mentions_in(text)]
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

    def _check_sentence(self, sentence: str, cited: Collection[str]) -> Checked:
        if not any(numerals_in(sentence)) and not any(dates_in(sentence)):
            return Checked((), ())
        named = [each.topic for each in mentions_in(sentence)]
        subjects = {each for each in self._subjects if re.search(rf"\b{re.escape(each)}\b", sentence)}
        known = [each for each in self._known if not subjects or each.fact.subject in (None, *subjects)]
        of_earnings = bool(_OF_EARNINGS.search(sentence))
        statements = [
            each
            for each in statements_in(sentence)
            if not each.is_proposed
            and (of_earnings or each.numeral.unit != "days")
            and (not self._lenient or _is_a_price_or_account_figure(each, sentence))
        ]
        matches = {each: self._match(each, known, [*named, *each.topics], cited, sentence) for each in statements}
        operands = [] if all(matches.values()) else _operands(known, named, set(filter(None, matches.values())))
        backing, unsupported = list[Fact](), list[str]()
        for statement, match in matches.items():
            facts = [match.fact] if match else derived_from(statement, operands)
            backing += facts
            unsupported += [] if facts else [statement.numeral.written]
        for written, *day in dates_in(sentence) if of_earnings else ():
            dated = [each for each in self.facts if day in [list(date[1:]) for date in dates_in(each.text)]]
            backing += dated[:1]
            unsupported += [] if dated else [written]
        return Checked(tuple(backing), tuple(unsupported))

    def _match(
        self, statement: Statement, known: Sequence[Known], named: Sequence[str], cited: Collection[str], sentence: str
    ) -> Known | None:
        said = statement.numeral
        if said.unit == "points" and not re.search(r"(?i)spread|yield|treasur|you", sentence):
            # A lead in points is a difference of two facts, and never one of them.
            return None
        # "The price is up 2%" says nothing of which period.
        topics = statement.topics - {"price"} if said.unit in ("percent", "multiple") else statement.topics
        tied = [each for each in known if is_named(each, topics, named)]
        if (elsewhere := topics & OTHERS) and any(each.topics & elsewhere for each in known):
            tied = [each for each in tied if each.topics & elsewhere]
        fitting = [each for each in (*tied, *as_other_unit(tied)) if could_be(said, each.numeral)]
        usable = [each for each in known if each.numeral.unit in UNITS_THAT_FIT[said.unit]]
        if is_tied := bool(fitting or (topics == {"price"} and self._lenient)):
            others = [each for each in usable if self._lenient and not each.topics and _may_echo(each, sentence)]
        else:
            usual = [*named, "price", "return.day"]
            fitting = [each for each in usable if is_named(each, usual, usual) and could_be(said, each.numeral)]
            # Words that name no topic may still mean any fact, if the figure is too exact to match by chance.
            is_exact = said.step <= said.size * _TOO_EXACT_FOR_CHANCE or said.size >= MILLION or said.unit == "days"
            is_absent = not tied and any(each.startswith(_UNMISTAKABLE) for each in topics)
            is_own = "you" in sentence.lower()
            others = [
                each
                for each in usable
                if self._lenient
                or each.fact.id in cited
                or (is_own if each.fact.section is Section.PERSON else is_exact and not is_absent and _is_general(each))
            ]
        quoted = [
            each
            for each in usable
            if each.fact.section is Section.NEWS
            and (
                each.fact.id in cited
                or ((not is_tied or _HEARSAY.search(sentence)) and _shares_words(each.fact.text, sentence))
            )
        ]
        equal = (each for each in (*fitting, *others, *quoted) if is_equal(statement, each.numeral))
        beyond = (each for each in fitting if is_beyond(statement, each.numeral))
        match = next(equal, None) or next(beyond, None)
        # "The 52-week low of 57, set in February" needs a February that saw it.
        months = [each for each in usable if each.fact.section is Section.HISTORY and is_named(each, named, named)]
        is_dated_extreme = match and said.unit != "percent" and any(each.startswith("level") for each in match.topics)
        misdated = is_dated_extreme and months and len(list(numerals_in(sentence))) == 1
        return None if misdated and not any(is_equal(statement, each.numeral) for each in months) else match


def sentences(text: str) -> list[str]:
    """They join back into the text."""
    return _SENTENCES.split(text)


def _is_a_price_or_account_figure(statement: Statement, sentence: str) -> bool:
    if _IN_GENERAL.search(sentence):
        return False
    is_a_count = statement.numeral.unit == "bare" and statement.numeral.step == 1
    about_something = statement.direction or re.search(r"\b([A-Z]{2,5}|[Yy]our?)\b", sentence)
    return statement.numeral.unit == "money" or bool(statement.topics or (about_something and not is_a_count))


def _may_echo(known: Known, sentence: str) -> bool:
    """A figure that the person typed may be said back to them, but does not become the price."""
    return known.fact.section is not Section.PERSON or bool(re.search(r"(?i)\b(your?|not)\b|n't\b", sentence))


def _operands(known: Sequence[Known], named: Sequence[str], matched: Collection[Known]) -> list[Known]:
    """What a comparison in the sentence could be worked out from."""
    kin = [*named, "price", *(each.partition(".")[0] for each in named if each.startswith(("volume", "macd")))]
    kin += [f"{each}.{kind}" for each, kind in (("volume", "average"), ("macd", "signal")) if each in kin]
    return [each for each in known if each in matched or is_named(each, kin, kin)][:_MOST_OPERANDS]


def _is_general(known: Known) -> bool:
    """A headline's figure, a past month's or another instrument's is never meant without being named."""
    return known.fact.section not in (Section.NEWS, Section.HISTORY) and not known.topics & OTHERS


def _shares_words(headline: str, sentence: str) -> bool:
    theirs, ours = ({word[:5] for word in re.findall(r"[a-z]{4,}", each.lower())} for each in (headline, sentence))
    return len(theirs & ours) >= _SHARED_WORDS
