"""Whether a figure in a sentence agrees with a figure of a fact, or with a sum on two of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import permutations

from core.checking import Checked
from core.checking.numerals import Numeral, numerals_in
from core.checking.statements import Statement
from core.checking.topics import is_kind_of, mentions_in
from core.facts import Fact, Section

MILLION, _FAR_APART = 1_000_000, 50
# Other instruments, whose returns stand on a sheet for comparison.
OTHERS = frozenset({"market", "bitcoin"})
# Every pair of them is tried.
_MOST_OPERANDS = 30
_ROUGHLY = Decimal("0.03")
# Rounding to a whole trillion is not rounding.
_COARSEST = Decimal("0.08")
UNITS_THAT_FIT = {
    "money": ("money", "bare"),
    "percent": ("percent",),
    "points": ("percent", "points", "bare"),
    "multiple": ("multiple", "bare"),
    "days": ("days",),
    "bare": ("bare", "money", "percent", "points", "multiple", "days"),
}


@dataclass(frozen=True)
class Known:
    fact: Fact
    topics: frozenset[str]
    numeral: Numeral


def known_in(facts: Iterable[Fact]) -> list[Known]:
    return [
        Known(fact, topics, numeral)
        for fact in facts
        for topics in [frozenset(each.topic for each in mentions_in(fact.label) if fact.section is not Section.NEWS)]
        for numeral in numerals_in(fact.text)
    ]


def borne_out(
    statement: Statement, matches: Mapping[Statement, Known | None], known: Sequence[Known], named: Sequence[str]
) -> Checked:
    """By its own match, or as a comparison of facts that its sentence names or gives."""
    if match := matches[statement]:
        return Checked((match.fact,))
    kin = [*named, "price", *(each.partition(".")[0] for each in named if each.startswith(("volume", "macd")))]
    kin += [f"{each}.{kind}" for each, kind in (("volume", "average"), ("macd", "signal")) if each in kin]
    given = list(filter(None, matches.values()))
    operands = list(dict.fromkeys([*given, *(each for each in known if is_named(each, kin, kin))]))
    facts = _derived_from(statement, operands[:_MOST_OPERANDS])
    return Checked(tuple(facts), () if facts else (statement.numeral.written,))


def could_be(said: Numeral, fact: Numeral) -> bool:
    """In "at $351 on volume of 5 million", the price is no volume, however near the word it stands."""
    same_order = said.unit == "percent" or said.size / _FAR_APART <= fact.size <= said.size * _FAR_APART
    return fact.unit in UNITS_THAT_FIT[said.unit] and (same_order or not said.size)


def is_named(known: Known, bound: Iterable[str], in_sentence: Sequence[str]) -> bool:
    """The sentence must name all that the fact is of: SPY's return is not the stock's."""
    return any(is_kind_of(topic, each) for each in bound for topic in known.topics) and all(
        any(is_kind_of(topic, each) for each in in_sentence) for topic in known.topics
    )


def as_other_unit(known: Iterable[Known]) -> Iterator[Known]:
    """A ratio of 0.74 is 74%."""
    for each in known:
        numeral = each.numeral
        if numeral.unit == "percent":
            yield replace(each, numeral=replace(numeral, unit="bare", size=numeral.size / 100, step=numeral.step / 100))
        elif numeral.unit == "multiple" or (numeral.unit == "bare" and "debt" in each.topics):
            yield replace(
                each, numeral=replace(numeral, unit="percent", size=numeral.size * 100, step=numeral.step * 100)
            )


def is_equal(statement: Statement, fact: Numeral) -> bool:
    said = statement.numeral
    slack = said.step / 2
    if statement.is_rough and said.size:
        last_digit = Decimal(1).scaleb(int(said.size.normalize().as_tuple().exponent))
        slack = max(slack, fact.size * _ROUGHLY, min(last_digit / 2, fact.size * _COARSEST))
    if statement.bound and len(said.size.normalize().as_tuple().digits) == 1 and not statement.is_rough:
        # "More than $1 trillion" is not true of $935 billion.
        slack = min(slack, fact.size / 100)
    if said.unit not in ("percent", "points"):
        slack = min(slack, max(fact.size * _COARSEST, Decimal("0.05")))
    return abs(said.size - fact.size) <= max(slack, fact.step / 2) and _same_way(statement, fact)


def _same_way(statement: Statement, fact: Numeral) -> bool:
    if not fact.sign or not fact.size:
        return statement.numeral.sign >= 0 or statement.direction is None or not fact.size
    return statement.direction is None or (statement.direction or 1) == fact.sign


def is_beyond(statement: Statement, fact: Numeral) -> bool:
    """For "above 70" and "less than 2%"."""
    if statement.direction is None or (statement.direction == -1 and fact.sign < 0):
        return (fact.size - statement.numeral.size) * statement.bound > 0
    return (fact.value - statement.numeral.value) * statement.bound > 0 and (
        not statement.direction or _same_way(statement, fact)
    )


def _derived_from(statement: Statement, operands: Sequence[Known]) -> list[Fact]:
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
            or one.topics & {"volume.average", *OTHERS}
            or ("price" in other.topics and statement.direction and statement.followed_by != "price")
        ):
            continue
        unit = statement.numeral.unit
        if (unit == "money" and a.unit == "percent") or not a.size / _FAR_APART < b.size < a.size * _FAR_APART:
            continue
        if unit == "multiple":
            results = [(a.value / b.value, False)]
        elif unit == "percent" and a.unit != "percent":
            results = [((a.value / b.value - 1) * 100, True), *[(a.value / b.value * 100, False)] * (a.size >= MILLION)]
        else:
            results = [(a.value - b.value, True)]
        for result, signed in results:
            worked_out = replace(a, size=abs(result), sign=signed * (1 if result > 0 else -1), step=abs(result) / 100)
            # "Within $7 of the band": a bound is too loose to try on every pair.
            is_the_pair = (
                "price" in one.topics and "price" not in other.topics
            ) or one.topics == other.topics - OTHERS != other.topics
            if is_equal(statement, worked_out) or (is_the_pair and signed and is_beyond(statement, worked_out)):
                return [one.fact, other.fact]
    return []
