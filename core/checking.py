"""Checks a sentence's figures against facts: the right number, of the right thing, in the right direction."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import permutations

from core.facts import Fact, Section
from core.numerals import Numeral, dates_in, numerals_in
from core.statements import Statement, statements_in
from core.topics import is_kind_of, mentions_in

_ROUGHLY = Decimal("0.03")
# Rounding to a whole trillion is not rounding.
_COARSEST = Decimal("0.08")
_SHARED_WORDS = 2
_SENTENCES = re.compile(r"(?<=[.!?] )(?<!vs\. )(?<![A-Z]\. )(?<!Inc\. )(?<!Aug\. )(?<!Oct\. )(?![a-z])|(?<=\n)")
_IN_GENERAL = re.compile(
    r"\b(usually|typically|generally|rule of thumb|is (called|considered)|(counts as|signals) over(bought|sold))\b"
)
_UNITS_THAT_FIT = {
    "money": ("money", "bare"),
    "percent": ("percent",),
    "points": ("percent", "points", "bare"),
    "multiple": ("multiple", "bare"),
    "days": ("days",),
    "bare": ("bare", "money", "percent", "points", "multiple", "days"),
}


@dataclass(frozen=True)
class Checked:
    # The facts that bear out its figures, and the figures, as written, that none does.
    backing: tuple[Fact, ...]
    unsupported: tuple[str, ...]


@dataclass(frozen=True)
class _Known:
    fact: Fact
    topics: frozenset[str]
    numeral: Numeral


class Evidence:
    """`lenient` is for conversation, where a figure may come from any fact that is not plainly of something else."""

    def __init__(self, facts: Iterable[Fact], lenient: bool = False) -> None:
        self.facts, self._lenient = tuple(facts), lenient
        self._known = [
            _Known(fact, topics, numeral)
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
        return list(dict.fromkeys(each.fact for each in self._known if _is_named(each, named, named)))

    def having(self, text: str) -> tuple[Fact, ...]:
        """Those that hold one of its figures, unless they are plainly of something else than it names."""
        statements, named = list(statements_in(text)), [each.topic for each in mentions_in(text)]
        return tuple(
            dict.fromkeys(
                each.fact
                for each in self._known
                for said in statements
                if each.numeral.unit in _UNITS_THAT_FIT[said.numeral.unit]
                and _is_equal(replace(said, direction=None), each.numeral)
                and not (named and each.topics and not _is_named(each, named, list(each.topics)))
            )
        )

    def _check_sentence(self, sentence: str, cited: Collection[str]) -> Checked:
        named = [each.topic for each in mentions_in(sentence)]
        subjects = {
            each.subject
            for each in self.facts
            if each.subject and re.search(rf"\b{re.escape(each.subject)}\b", sentence)
        }
        known = [each for each in self._known if not subjects or each.fact.subject in (None, *subjects)]
        statements = [each for each in statements_in(sentence) if not each.is_proposed]
        if self._lenient:
            statements = [each for each in statements if _is_a_price_or_account_figure(each, sentence)]
        matches = {each: self._match(each, known, named, cited, sentence) for each in statements}
        operands = [
            each for each in known if each in matches.values() or _is_named(each, [*named, "price"], [*named, "price"])
        ]
        backing, unsupported = list[Fact](), list[str]()
        for statement, match in matches.items():
            facts = [match.fact] if match else _derived_from(statement, operands)
            backing += facts
            unsupported += [] if facts else [statement.numeral.written]
        if "earnings_date" in named:
            for written, month, day in dates_in(sentence):
                dated = [each for each in self.facts if (month, day) in [date[1:] for date in dates_in(each.text)]]
                backing += dated[:1]
                unsupported += [] if dated else [written]
        return Checked(tuple(backing), tuple(unsupported))

    def _match(
        self, statement: Statement, known: Sequence[_Known], named: Sequence[str], cited: Collection[str], sentence: str
    ) -> _Known | None:
        usable = [each for each in known if each.numeral.unit in _UNITS_THAT_FIT[statement.numeral.unit]]
        # "The price is up 2%" says nothing of which period.
        topics = statement.topics - {"price"} if statement.numeral.unit in ("percent", "multiple") else statement.topics
        bound = [each for each in usable if _is_named(each, topics, named)]
        if topics and (bound or not self._lenient or topics == {"price"}):
            fitting = bound + list(_as_other_unit(each for each in known if _is_named(each, topics, named)))
            fitting = [each for each in fitting if each.numeral.unit in _UNITS_THAT_FIT[statement.numeral.unit]]
            others = [each for each in usable if self._lenient and not each.topics and _may_echo(each, sentence)]
        else:
            usual = [*named, "price", "return.day"]
            fitting = [each for each in usable if _is_named(each, usual, usual)]
            others = [
                each
                for each in usable
                if self._lenient
                or each.fact.id in cited
                or (each.fact.section is Section.PERSON and "you" in sentence.lower())
            ]
        quoted = [
            each
            for each in usable
            if each.fact.section is Section.NEWS and (each.fact.id in cited or _shares_words(each.fact.text, sentence))
        ]
        equal = (each for each in (*fitting, *others, *quoted) if _is_equal(statement, each.numeral))
        beyond = (each for each in fitting if _is_beyond(statement, each.numeral))
        return next(equal, None) or next(beyond, None)


def sentences(text: str) -> list[str]:
    """They join back into the text."""
    return _SENTENCES.split(text)


def _is_a_price_or_account_figure(statement: Statement, sentence: str) -> bool:
    if _IN_GENERAL.search(sentence):
        return False
    is_a_count = statement.numeral.unit == "bare" and statement.numeral.step == 1
    about_something = statement.direction or re.search(r"\b([A-Z]{2,5}|[Yy]our?)\b", sentence)
    return statement.numeral.unit == "money" or bool(statement.topics or (about_something and not is_a_count))


def _may_echo(known: _Known, sentence: str) -> bool:
    """A figure that the person typed may be said back to them, but does not become the price."""
    return known.fact.section is not Section.PERSON or bool(re.search(r"(?i)\b(your?|not)\b|n't\b", sentence))


def _is_named(known: _Known, bound: Iterable[str], in_sentence: Sequence[str]) -> bool:
    """The sentence must name all that the fact is of: SPY's return is not the stock's."""
    return any(is_kind_of(topic, each) for each in bound for topic in known.topics) and all(
        any(is_kind_of(topic, each) for each in in_sentence) for topic in known.topics
    )


def _as_other_unit(known: Iterable[_Known]) -> Iterator[_Known]:
    """A ratio of 0.74 is 74%."""
    for each in known:
        numeral = each.numeral
        if numeral.unit == "percent":
            yield replace(each, numeral=replace(numeral, unit="bare", size=numeral.size / 100, step=numeral.step / 100))
        elif numeral.unit == "multiple" or (numeral.unit == "bare" and "debt" in each.topics):
            yield replace(
                each, numeral=replace(numeral, unit="percent", size=numeral.size * 100, step=numeral.step * 100)
            )


def _is_equal(statement: Statement, fact: Numeral) -> bool:
    said = statement.numeral
    slack = said.step / 2
    if statement.is_rough and said.size:
        last_digit = Decimal(1).scaleb(int(said.size.normalize().as_tuple().exponent))
        slack = max(slack, fact.size * _ROUGHLY, min(last_digit / 2, fact.size * _COARSEST))
    if said.unit not in ("percent", "points"):
        slack = min(slack, max(fact.size * _COARSEST, Decimal("0.05")))
    return abs(said.size - fact.size) <= max(slack, fact.step / 2) and _same_way(statement, fact)


def _same_way(statement: Statement, fact: Numeral) -> bool:
    if not fact.sign or not fact.size:
        return statement.numeral.sign >= 0 or statement.direction is None or not fact.size
    return statement.direction is None or (statement.direction or 1) == fact.sign


def _is_beyond(statement: Statement, fact: Numeral) -> bool:
    """For "above 70" and "less than 2%"."""
    if statement.direction == -1 and fact.sign < 0:
        return (fact.size - statement.numeral.size) * statement.bound > 0
    return (fact.value - statement.numeral.value) * statement.bound > 0 and (
        not statement.direction or _same_way(statement, fact)
    )


def _derived_from(statement: Statement, operands: Sequence[_Known]) -> list[Fact]:
    """The two facts that a comparison is worked out from, such as "3% above the 50-day"."""
    if not statement.compares:
        return []
    for one, other in permutations(operands, 2):
        a, b = one.numeral, other.numeral
        alike = a.unit == b.unit or {a.unit, b.unit} == {"money", "bare"}
        # The price is what is compared, unless it is named as what with.
        if (
            not alike
            or not b.value
            or ("price" in other.topics and statement.direction and "price" not in statement.topics)
        ):
            continue
        unit = statement.numeral.unit
        if unit == "multiple":
            result = a.value / b.value
        elif unit == "percent" and a.unit != "percent":
            result = (a.value / b.value - 1) * 100
        else:
            result = a.value - b.value
        sign = 0 if unit == "multiple" else 1 if result > 0 else -1
        worked_out = replace(a, size=abs(result), sign=sign, step=abs(result) / 100)
        if _is_equal(statement, worked_out):
            return [one.fact, other.fact]
    return []


def _shares_words(headline: str, sentence: str) -> bool:
    theirs, ours = ({word[:5] for word in re.findall(r"[a-z]{4,}", each.lower())} for each in (headline, sentence))
    return len(theirs & ours) >= _SHARED_WORDS
