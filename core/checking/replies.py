"""Checks the prices and account figures in conversation, where facts are of many instruments and many ages."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from core.checking import Checked, sentences, shares_words, unmarked
from core.checking.chinese import glossed
from core.checking.comparing import UNITS_THAT_FIT, Known, borne_out, could_be, is_beyond, is_equal, is_named, known_in
from core.checking.statements import Statement, statements_in
from core.checking.topics import mentions_in
from core.facts import Fact, Section
from core.patterns import LazyPattern


def _words(pattern: str) -> LazyPattern:
    return LazyPattern(rf"\b(?:{pattern})\b", re.IGNORECASE)


_OWN = _words(r"your|you (?:now |still |currently )?(?:hold|own|have|lose|lost|made|paid|are)|you're|you've")
_IT = LazyPattern(r"^\W*(?:It's|Its|It (?:is|has|closed|trades|rose|fell)|(?:The )?[Pp]rice:?|Support|Resistance)\b")
_TEACHES = _words(
    r"usually|typically|generally|rule of thumb|means|suggests|indicates|considered|called|example|say|^\W*an?"
)
_ADVISES = _words(
    r"would|could|should|\w+'d|suggest|consider|recommend|try|put|set|place|use|move|raise|tighten|maybe|idea|plan"
    r"|entry|enter|buy|add|card"
)
_PAST = _words(
    r"was|were|had|closed|opened|hit|reached|touched|earlier|before|previous\w*|yesterday|ago|then|said"
    r"|from|last"
)
_HAS_A_LEVEL = LazyPattern(r"\bhas an? (stop|target)")
_ECHOES = LazyPattern(r"\b(you (said|asked|named|want\w*|mentioned)|not)\b|n't\b", re.IGNORECASE)
_IS_AT = LazyPattern(r"(?:'s|:| is| sits| trades| stands)?(?: (?:now|currently))?(?: at)?(?: (?:about|around|near))? $")
_CAPITALISED = LazyPattern(r"\$?\b[A-Z][\w.&-]*\w|\b[A-Z]\b")
_UP_TO_ITS_SUBJECT = LazyPattern(r"(?: \([^)]*\)|\))? (?:shares? |today )?(?:(?:of|for|in|on|at) (?:your )?)?")
# No figure of something else, however equal, can stand in for one of these.
_STRICT = frozenset({"price", "return.day", "stop", "target", "quantity", "equity", "cash", "cost"})


class Conversation:
    """`past` facts have aged or been overtaken. `symbol_of` tells a ticker or a company's name from another word."""

    def __init__(
        self, facts: Iterable[Fact], past: Iterable[Fact], symbol_of: Callable[[str], str | None], looked_up: bool
    ) -> None:
        self._known, self._past = known_in(facts), known_in(past)
        self._symbol_of, self._looked_up = symbol_of, looked_up
        self._sees_the_book = any("quantity" in each.topics for each in self._known)

    def check(self, text: str) -> Checked:
        return sum((self._check(glossed(unmarked(each), self._symbol_of)) for each in sentences(text)), Checked())

    def _check(self, sentence: str) -> Checked:
        subjects = [(e, symbol) for e in _CAPITALISED.finditer(sentence) if (symbol := self._symbol_of(e[0]))]
        imagines = not self._looked_up and re.match(r"\W*(If|Say|Suppose)\b", sentence)
        is_specific = subjects or (not imagines and _OWN.search(sentence)) or _IT.search(sentence)
        if not is_specific and (not self._looked_up or _TEACHES.search(sentence)):
            return Checked()
        named, is_past = [each.topic for each in mentions_in(sentence)], bool(_PAST.search(sentence))
        everything, matches, pools = [*self._known, *self._past * is_past], dict[Statement, Known | None](), {}
        for each in statements_in(sentence):
            statement, about = _with_its_subject(each, subjects, sentence)
            if self._is_a_claim(statement, sentence):
                pools[statement] = [k for k in everything if not about or k.fact.subject in (None, *about)]
                matches[statement] = _match(statement, pools[statement], sentence, is_past)
        return sum((borne_out(each, matches, pool, named) for each, pool in pools.items()), Checked())

    def _is_a_claim(self, statement: Statement, sentence: str) -> bool:
        said = statement.numeral
        # With the positions just read, a stop that is simply stated is one that the person will take to be there.
        stated = (self._sees_the_book and not _ADVISES.search(sentence)) or _HAS_A_LEVEL.search(sentence)
        if statement.is_supposed or (statement.is_a_level and not stated):
            return False
        if said.unit == "days":
            return "earnings" in sentence.lower()
        return said.unit != "bare" or said.step != 1 or bool(statement.topics)


def _with_its_subject(
    statement: Statement, subjects: Sequence[tuple[re.Match[str], str]], sentence: str
) -> tuple[Statement, set[str]]:
    """And the symbols that it may be about: the one named just after it, or else those named before it."""
    said, topics = statement.numeral, statement.topics
    before = [(found, symbol) for found, symbol in subjects if found.end() <= said.start]
    after = [symbol for found, symbol in subjects if _UP_TO_ITS_SUBJECT.fullmatch(sentence, said.end, found.start())]
    if said.unit == "bare" and (
        re.match(r" shares?\b", sentence[said.end :]) or any(f.start() == said.end + 1 for f, _ in subjects)
    ):
        topics = topics if said.size > 100_000 else frozenset({"quantity"})
    elif before and not topics and said.unit in ("money", "bare"):
        between = sentence[before[-1][0].end() : said.start]
        topics = frozenset({"price"}) if "at" in between.split() and _IS_AT.fullmatch(between) else topics
    is_a_comparison = statement.compares and len(before) > 1
    about = after or [symbol for _, symbol in (before if is_a_comparison else before[-1:] or subjects)]
    return replace(statement, topics=topics), set(about)


def _match(statement: Statement, known: Sequence[Known], sentence: str, is_past: bool) -> Known | None:
    said, topics = statement.numeral, statement.topics
    usable = [each for each in known if each.numeral.unit in UNITS_THAT_FIT[said.unit]]
    fitting = [each for each in usable if is_named(each, topics, list(each.topics)) and could_be(said, each.numeral)]
    is_strict = bool(topics & _STRICT) and said.unit != "multiple" and (bool(fitting) or said.unit != "percent")

    def may_stand_in(each: Known) -> bool:
        if each.fact.section is Section.PERSON:
            # A figure that the person typed may be said back to them, but does not become the price.
            return bool(_ECHOES.search(sentence)) or not topics
        if shares_words(each.fact.text, sentence):
            return True
        if is_strict:
            return is_past and each.topics <= {"previous", "level"} and topics <= {"price", "previous"}
        return not fitting or not each.topics

    equal = (each for each in (*fitting, *filter(may_stand_in, usable)) if is_equal(statement, each.numeral))
    return next(equal, None) or next((each for each in fitting if is_beyond(statement, each.numeral)), None)
