"""Reads a thesis or a change to one: `pricing power. kill: below 80. horizon: 1 year`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from core.criteria import Criterion
from core.criteria.context import Context
from core.criteria.wording import criterion_text
from core.criteria.words import looks_like_a_figure, read_criteria
from core.dates import read_day
from core.errors import BadInput
from core.han import HAN, narrowed, widened
from core.horizons import take_horizon
from core.language import tr, tr_later
from core.limits import MAX_RATIONALE_CHARACTERS
from core.patterns import LazyPattern
from core.theses import Case, horizon_end, joined
from core.typed_text import tidy_lines

_IF = r"(?:if|when)\b:?"
_OUT_IF = (
    r"(?:(?:but|and) )?(?:(?:i'?m|i am|i'?ll be|i'?d be|i'?ll|i'?d|i will|i would|i) )?"
    rf"(?:(?:get |stop )?out|wrong|exit|sell|stop|kill(?: it)?|bail"
    rf"|(?:it'?s |(?:thesis |it )is )?invalid(?:ated)?) {_IF}"
)
_HEADINGS = LazyPattern(
    r"\b(?:(?P<adding>add|also) |(?P<removing>remove|drop|delete) (?:the |my )?)?(?:"
    rf"(?P<kill>(?:kill|exit|invalidation)(?: criteria| criterion)? ?[:=]|{_OUT_IF}|kill\b(?= [^;]{{0,240}}\d))"
    rf"|(?P<entry>entry(?: criteria)? ?[:=]|(?:(?:i'?d|i'?ll) )?(?:enter|buy|get in) {_IF})"
    r"|(?P<horizon>(?:my )?(?:time )?horizon\b(?: ?[:=]| is\b| of\b)?)|(?P<rationale>(?:why|reason|rationale) ?[:=]))",
    re.IGNORECASE,
)
# After one of these, "kill it when" or "out if" goes on with the reason's own sentence.
_RUNS_ON = LazyPattern(
    r"(?:\b(?:will|would|could|can|may|to|never|not|they|people|sells?|sold|pays?|works?|plays?|runs?|go|goes)"
    r"|'ll|n't) $",
    re.IGNORECASE,
)
_LOOKED_BACK = 20
_SENTENCE_END = LazyPattern(r"[;,]|\.(?: |$)")
_A_HORIZON = LazyPattern(r"(?:[^\s.;,]+ ){1,2}(?:time )?horizon\b", re.IGNORECASE)
_A_DAY = LazyPattern(
    r"none|(?:until|till?) .+|(?:\d\d?\w* [a-z]+|[a-z]+ \d\d?\w*)(?: 20\d\d)?|20[-\d]{6,8}", re.IGNORECASE
)
_IN_FOR = LazyPattern(r"^(?:(?:i'?m|i am) in(?: it)? (?:for|because)|because(?: of)?) ", re.IGNORECASE)
# Chinese headings and lengths of time, into the words that are read below.
_FROM_CHINESE = {
    rf"(?<=[{HAN}])(?=(?:add kill|remove kill|kill|entry|horizon|why) ?:)": " ",
    rf",(?=[{HAN}])|(?<=[{HAN}]),": ", ",
    r"(?:添加|增加)(?=(?:失效|开仓)条件 ?:)": " add",
    r"(?:删除|移除)(?=(?:失效|开仓)条件 ?:)": " remove",
    r"失效条件 ?:": " kill:",
    r"开仓条件 ?:": " entry:",
    r"(?:持有|投资)期限 ?:|\b期限 ?:": " horizon:",
    r"\b理由 ?:": " why:",
}
_CHINESE_LENGTHS = {"半年": "6 months", "一年": "1 year", "长期": "long term", "短期": "short term"}
_CHINESE_LENGTHS |= {"天": " days", "周": " weeks", "个月": " months", "年": " years"}
_NO_SUCH = {
    "kill": tr_later("This thesis has no such kill criterion: {criterion}. /theses shows them."),
    "entry": tr_later("This thesis has no such entry criterion: {criterion}. /theses shows them."),
}


def has_a_heading(words: str) -> bool:
    return bool(_headings(_with_known_headings(words)))


def starts_with_a_heading(words: str) -> bool:
    return any(each.start() == 0 for each in _headings(_tidied(words)))


def read_case(text: str, context: Context, earlier: Case) -> Case:
    """A part that is not given stays as it was. `add kill:` and `remove kill:` keep the other criteria."""
    text = re.sub(r"(?i)(?:^|(?<=[.;,] ))(?:an? )?([^.;,:]{1,20}) horizon(?=[.;,]|$)", _as_heading, _tidied(text))
    headings = _headings(text)
    ends = [*(each.start() for each in headings), len(text)]
    case = _with_rationale(earlier, text[: ends[0]], context.today)
    given: set[str] = set()
    for heading, end in zip(headings, ends[1:], strict=True):
        part, words = heading.lastgroup or "", text[heading.end() : end].strip(" ;,.:")
        if part == "rationale":
            case = _with_rationale(case, words, context.today)
        elif part == "horizon":
            case = _with_horizon(case, "none" if heading["removing"] else words, context.today)
        elif not words:
            raise BadInput(
                tr("Nothing follows “{heading}”. Try “{part}: 2 closes below sma50”.", heading=heading[0], part=part)
            )
        else:
            new, kept = [] if words.lower() == "none" else read_criteria(words, context), getattr(case, part)
            if heading["removing"]:
                criteria = _without(kept, new, part)
            else:
                criteria = joined(kept if heading["adding"] or part in given else (), new)
            case = replace(case, **{part: criteria})  # type: ignore[arg-type]
        given.add(part)
    return case


def _tidied(text: str) -> str:
    return _with_known_headings(tidy_lines(narrowed(text)))


def _with_known_headings(text: str) -> str:
    for pattern, words in _FROM_CHINESE.items():
        text = re.sub(pattern, words, text)
    return " ".join(text.split())


def _headings(text: str) -> list[re.Match[str]]:
    found = list(_HEADINGS.finditer(text))
    ends = [*(each.start() for each in found[1:]), len(text)]
    return [each for each, end in zip(found, ends, strict=False) if _is_heading(each, text[each.end() : end])]


def _is_heading(found: re.Match[str], rest: str) -> bool:
    """With no colon, its words may as well be part of the reason."""
    before = found.string[max(0, found.start() - _LOOKED_BACK) : found.start()]
    follows = _SENTENCE_END.split(rest)[0].strip()
    if found[0].endswith((":", "=")):
        return True
    if found["horizon"]:
        return bool(found["removing"] or _is_a_horizon(follows) or _A_DAY.fullmatch(follows))
    if re.search(r"(?:^|[-.;,:!(]) ?$", before) or re.match(r"(?i)(?:(?:but|and) )?i(?:'?(?:m|d|ll))? ", found[0]):
        return True
    is_usual = re.search(r"(?i)\b(?:out|wrong|bail|invalid)", found[0])
    return not _RUNS_ON.search(before) and bool(is_usual or looks_like_a_figure(Criterion(follows)))


def _is_a_horizon(words: str) -> bool:
    horizon, rest = take_horizon(words)
    return bool(horizon) and not rest.strip()


def _as_heading(found: re.Match[str]) -> str:
    return f"horizon: {found[1]}" if _is_a_horizon(found[1]) else found[0]


def _without(kept: Sequence[Criterion], dropped: Sequence[Criterion], part: str) -> tuple[Criterion, ...]:
    meanings = {each.meaning for each in kept}
    if absent := next((each for each in dropped if each.meaning not in meanings), None):
        raise BadInput(tr(_NO_SUCH[part], criterion=criterion_text(absent)))
    return tuple(each for each in kept if all(each.meaning != other.meaning for other in dropped))


def _with_rationale(case: Case, words: str, today: date) -> Case:
    rationale = _IN_FOR.sub("", words.strip(" ;,.:-"))
    if len(rationale) > MAX_RATIONALE_CHARACTERS:
        raise BadInput(tr("A thesis's reason can be {most:,} characters at most.", most=MAX_RATIONALE_CHARACTERS))
    if (named := _A_HORIZON.search(rationale)) and (horizon := take_horizon(named[0])[0]):
        case = _with_horizon(case, horizon, today)
    return replace(case, rationale=widened(rationale) or case.rationale)


def _with_horizon(case: Case, words: str, today: date) -> Case:
    if words.lower() == "none":
        return replace(case, horizon=None, review_on=None)
    length = re.sub("|".join(_CHINESE_LENGTHS), lambda found: _CHINESE_LENGTHS[found[0]], words)
    horizon, rest = take_horizon(" ".join(length.split()))
    if horizon and not rest.strip():
        return (
            case if horizon == case.horizon else replace(case, horizon=horizon, review_on=horizon_end(horizon, today))
        )
    if (day := read_day(re.sub(r"(?i)^(?:until|till?|to|by) ", "", words), today)) and day > today:
        return replace(case, horizon=f"until {day.day} {day:%b %Y}", review_on=day)
    raise BadInput(
        tr(
            "I cannot read “{typed}” as a horizon; try “6 months”, “2-3 weeks” or a day still to come.",
            typed=words[:40],
        )
    )
