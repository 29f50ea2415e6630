"""Reads criteria joined by `and`, `or`, brackets and punctuation. What code cannot compute is kept as judgement."""

import re
from collections.abc import Sized
from itertools import product

from core.criteria import Criterion, Rule
from core.criteria.forms import Context, read_condition
from core.errors import BadInput, Unreadable
from core.limits import MAX_CRITERIA, MAX_CRITERION_CHARACTERS

EXAMPLES = (
    "below 200",
    "2 closes below sma50",
    "down 15% from entry",
    "20% off its high",
    "moves 5% in a day",
    "rsi > 70",
    "volume > 2x",
    "lags SPY by 10% over 3 months",
    "revenue growth < 5%",
    "gross margin < 55%",
    "debt/equity > 2",
    "p/e > 40",
    "vix > 30",
    "after 1 march",
    "earnings in 3 days",
)
_MOST_ALTERNATIVES, _DEEPEST = 8, 3
_APART = re.compile(r";|•|(?<!\bvs)(?<!\b[A-Z])(?<!\b(?:Inc|Ltd))(?<!\bMr)\.(?: |$)")
# Not the one in "at or below 90" or "5% or more".
_BOUND = r"(?:more|less|lower|higher|below|above)(?:$|[,)]| (?:in|from|and|or|for|on)\b)"
_OR = re.compile(rf"(?<!\bat),? or (?!{_BOUND})|, (?!and |20\d\d\b)", re.IGNORECASE)
_AND = re.compile(r",? (?:and|&&?|while) ", re.IGNORECASE)
_A_FIGURE = re.compile(
    r"[<>]|\d ?%|\$\d|\b(?:below|under|above|over|rsi|sma\d*|ema\d*|margins?|p/?e|closes?|vix)\b.*\d"
    r"|^\W*\w+ \d[\d.,]*$",
    re.IGNORECASE,
)


def read_criteria(text: str, context: Context) -> list[Criterion]:
    """Any one of them is enough, so each side of an `or` is a criterion of its own. Raises `BadInput`."""
    found: list[Criterion] = []
    sentences = [each for part in _APART.split(text) if (each := _trimmed(part))]
    require_few(sentences)
    for sentence in sentences:
        if len(sentence) > 4 * MAX_CRITERION_CHARACTERS:
            raise _too_long()
        judged_from = None
        for start, end in _parts(sentence, _OR):
            words = _trimmed(sentence[start:end])
            if rule := read_rule(words, context):
                found.append(Criterion(words, rule))
                judged_from = None
            elif judged_from is not None:
                # "The CEO or the CFO leaves" is one thought.
                found[-1] = Criterion(_trimmed(sentence[judged_from:end]))
            elif words:
                found.append(Criterion(words))
                judged_from = start
    if any(len(each.words) > MAX_CRITERION_CHARACTERS for each in found):
        raise _too_long()
    require_few(found)
    return list({each.meaning: each for each in found}.values())


def read_rule(words: str, context: Context, depth: int = 0) -> Rule | None:
    """None if no part of it can be computed. `and` binds more tightly than `or`. Raises `BadInput`."""
    if len(words) > MAX_CRITERION_CHARACTERS:
        raise _too_long()
    for joint in (_OR, _AND):
        if len(spans := _parts(words, joint)) == 1:
            continue
        parts = [_trimmed(words[start:end]) for start, end in spans]
        rules = [read_rule(each, context, depth) for each in parts]
        if not any(rules):
            return None
        if vague := next((each or "…" for each, rule in zip(parts, rules, strict=True) if not rule), None):
            raise Unreadable(f"I cannot compute “{vague[:60]}”, so it cannot be joined to a figure. Give it by itself.")
        known = [rule for rule in rules if rule]
        joined = [sum(each, ()) for each in product(*known)] if joint is _AND else [g for each in known for g in each]
        if len(joined) > _MOST_ALTERNATIVES:
            raise BadInput(f"That has over {_MOST_ALTERNATIVES} ways of being met. Split it up.")
        return tuple(joined)
    if depth < _DEEPEST and (inner := re.fullmatch(r"\((.+)\)", words)):
        return read_rule(inner[1].strip(), context, depth + 1)
    return read_condition(words, context)


def looks_like_a_figure(criterion: Criterion) -> bool:
    """Of one left to judgement: whether its writer probably expects it to be computed."""
    return not criterion.rule and bool(_A_FIGURE.search(criterion.words))


def require_few(criteria: Sized) -> None:
    if len(criteria) > MAX_CRITERIA:
        raise BadInput(f"A thesis can have {MAX_CRITERIA} criteria of each kind at most.")


def _parts(text: str, joint: re.Pattern[str]) -> list[tuple[int, int]]:
    """Where each lies, cutting only outside brackets."""
    cuts = [
        each for each in joint.finditer(text) if text.count("(", 0, each.start()) <= text.count(")", 0, each.start())
    ]
    return list(zip([0, *(each.end() for each in cuts)], [*(each.start() for each in cuts), len(text)], strict=True))


def _trimmed(words: str) -> str:
    return re.sub(r"^(?:(?:[-*]|\d\d?[.)]|or|and|if|when) )+", "", words.strip(" ,.!:"), flags=re.IGNORECASE)


def _too_long() -> BadInput:
    return BadInput(f"A criterion can be {MAX_CRITERION_CHARACTERS} characters at most. Separate them with semicolons.")
