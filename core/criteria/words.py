"""Reads criteria joined by `and`, `or`, brackets and punctuation. What code cannot compute is kept as judgement."""

import re
from collections.abc import Sequence, Sized
from itertools import islice, product

from core.criteria import Condition, Criterion, Rule
from core.criteria.clauses import Clause, clauses_of, trimmed
from core.criteria.context import Context
from core.criteria.forms import read_condition
from core.errors import BadInput, Unreadable
from core.han import widened
from core.language import tr, tr_later
from core.limits import MAX_CRITERIA, MAX_CRITERION_CHARACTERS

# One message, so that a translation can explain each form beside it.
FORMS = tr_later(
    "Code computes criteria like these, joined by “and” or “or”:\n"
    "• below 200\n"
    "• 2 closes below sma50\n"
    "• down 15% from entry\n"
    "• 20% off its high\n"
    "• moves 5% in a day\n"
    "• rsi > 70\n"
    "• volume > 2x\n"
    "• lags SPY by 10% over 3 months\n"
    "• revenue growth < 5%\n"
    "• gross margin < 55%\n"
    "• debt/equity > 2\n"
    "• p/e > 40\n"
    "• vix > 30\n"
    "• after 1 march\n"
    "• not above 120 by june 30\n"
    "• earnings in 3 days\n"
    "Anything else is left to judgement, from headlines."
)
EXAMPLES = tuple(re.findall("• (.+)", FORMS))
_MOST_ALTERNATIVES, _DEEPEST = 8, 3
_APART = re.compile(r";|•|(?<!\bvs)(?<!\b[A-Z])(?<!\b(?:Inc|Ltd))(?<!\bMr)\.(?: |$)")
_A_FIGURE = re.compile(
    r"[<>]|\d ?(?:%|points?\b|pts?\b)|\$\d|\b(?:below|under|above|over|rsi|margins?|p/?e|closes?|vix)\b.*\d"
    r"|^\W*\w+ \d[\d.,]*$|\b(?:[se]ma ?\d+|\d+ ?[sed]ma|macd|vwap|bollinger|stochastics?|moving average|trend ?line)\b"
    r"|\bmy stop\b|\bstop(?:ped|s) out\b|\bstop[ -]loss\b|\d.* in a row\b|\d level\b|\ball[ -]time (?:high|low)"
    r"|\b(?:breaks?|loses|below|above|through) (?:its |the |key )?(?:support|resistance)\b(?! (?:of|from|for) \D)"
    r"|(?:[跌涨]|突破|[低高大小]于|超过|回撤)\D{0,3}\d|均线|支撑位|阻力位|止损|历史新[高低]",
    re.IGNORECASE,
)


def read_criteria(text: str, context: Context) -> list[Criterion]:
    """Any one of them is enough, so each side of an `or` is a criterion of its own. Raises `BadInput`."""
    found: list[Criterion] = []
    sentences = [each for part in _APART.split(text) if (each := trimmed(part))]
    require_few(sentences)
    for sentence in sentences:
        if len(sentence) > 4 * MAX_CRITERION_CHARACTERS:
            raise _too_long()
        judging = False
        for needs in _alternatives(sentence, context):
            words = "".join(each.joint + each.words for each in needs).removeprefix(needs[0].joint)
            if rule := _all_of(needs, context, 0):
                found.append(Criterion(words, rule))
                judging = False
            elif judging:
                # "The CEO or the CFO leaves" is one thought.
                found[-1] = Criterion(trimmed(found[-1].words + needs[0].joint + words))
            elif words:
                found.append(Criterion(words))
                judging = True
    if any(len(each.words) > MAX_CRITERION_CHARACTERS for each in found):
        raise _too_long()
    require_few(found)
    found = [each if each.rule else Criterion(widened(each.words)) for each in found]
    return list({each.meaning: each for each in found}.values())


def read_rule(words: str, context: Context, depth: int = 0) -> Rule | None:
    """None if no part of it can be computed. `and` binds more tightly than `or`. Raises `BadInput`."""
    if len(words) > MAX_CRITERION_CHARACTERS:
        raise _too_long()
    parts = [(needs[0].words, _all_of(needs, context, depth)) for needs in _alternatives(words, context)]
    return _within_bounds([group for rule in _computed(parts) for group in rule])


def looks_like_a_figure(criterion: Criterion) -> bool:
    """Of one left to judgement: whether its writer probably expects it to be computed."""
    return not criterion.rule and bool(_A_FIGURE.search(criterion.words))


def require_few(criteria: Sized) -> None:
    if len(criteria) > MAX_CRITERIA:
        raise BadInput(tr("A thesis can have {most} criteria of each kind at most.", most=MAX_CRITERIA))


def _alternatives(text: str, context: Context) -> list[list[Clause]]:
    found: list[list[Clause]] = []
    for clause in clauses_of(text, context):
        if clause.is_a_further_need:
            found[-1].append(clause)
        else:
            found.append([clause])
    return found


def _all_of(needs: Sequence[Clause], context: Context, depth: int) -> Rule | None:
    def read(words: str) -> Rule | None:
        if len(words) > MAX_CRITERION_CHARACTERS:
            raise _too_long()
        if depth < _DEEPEST and (inner := re.fullmatch(r"\((.+)\)", words)):
            return read_rule(inner[1].strip(), context, depth + 1)
        return read_condition(words, context)

    rules = _computed([(each.words, read(each.words)) for each in needs])
    ways = islice(product(*rules), _MOST_ALTERNATIVES + 1)
    return _within_bounds([sum(each, ()) for each in ways]) if rules else None


def _computed(parts: Sequence[tuple[str, Rule | None]]) -> list[Rule]:
    """All of the parts, or none."""
    rules = [rule for _, rule in parts if rule]
    if rules and (vague := next((words or "…" for words, rule in parts if not rule), None)):
        raise Unreadable(
            tr("I cannot compute “{words}”, so it cannot be joined to a figure. Give it by itself.", words=vague[:60])
        )
    return rules


def _within_bounds(alternatives: Sequence[tuple[Condition, ...]]) -> Rule | None:
    if len(alternatives) > _MOST_ALTERNATIVES:
        raise BadInput(tr("That has over {most} ways of being met. Split it up.", most=_MOST_ALTERNATIVES))
    return tuple(alternatives) or None


def _too_long() -> BadInput:
    return BadInput(
        tr(
            "A criterion can be {most} characters at most. Separate them with semicolons.",
            most=MAX_CRITERION_CHARACTERS,
        )
    )
