"""What a sentence says of each figure in it: of what, which way, how exactly, and whether as a fact at all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from core.numerals import Numeral, numerals_in
from core.topics import Mention, mentions_in


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_HEDGE = r"about|around|roughly|nearly|almost|approx\w*\.?|near|close to|some|circa|just|only|~|≈|north of|shy of"
_FILLER = rf"(?:\W*(?:{_HEDGE}|its|the|an?|is|at|of|level|price)(?![a-z]))*\W*$"
_UP = (
    r"up|ros?e|risen|rising|gain\w*|grew|grow\w*|climb\w*|rall\w+|jump\w*|surg\w+|soar\w*|advanc\w+|add(?:ed|ing)"
    r"|higher|above|over|premium|increas\w+|expand\w*|ahead|positive|plus|beat\w*|outperform\w*"
)
_DOWN = (
    r"down|fell|fall\w*|drop\w*|declin\w+|los[ts]\w*|slid\w*|slip\w*|shed|s[au]nk|shr[aui]nk\w*|tumbl\w+|plung\w+"
    r"|dip\w*"
    r"|lower|below|under|beneath|off|discount|decreas\w+|contract\w+|behind|negative|minus|drawdown|pullback"
    r"|pulled back"
    r"|eas(?:ed|ing)|retreat\w*|underwater|shy|short of|lag\w*|trail(?:s|ed)|underperform\w*|slump\w*|gave (?:up|back)"
)
_DIRECTION = _words(rf"\b(?:(?P<down>{_DOWN})|(?P<up>{_UP}))\b")
_DIRECTION_AFTER = _words(
    rf"\W{{0,2}}(?:[\w-]+ (?=gain|los|drop|decline))?(?:(?P<down>{_DOWN})|(?P<up>(?!over\b)(?:{_UP})))\b"
)
_EITHER_WAY = _words(r"\b(?:mov\w+|from|within|away|gap|swing\w*|distance|between|range)\b")
_BOUND = _words(
    r"(?:(?P<over>above|over|more than|greater than|north of|exceed\w*|top(?:s|ping)|at least|past|beyond|upwards of|>)"
    rf"|below|under|beneath|less than|south of|short of|shy of|within|sub|<){_FILLER}"
)
_ROUGH = _words(rf"(?:{_HEDGE})(?: over| under| above| below| an?)?\W*$")
# What may stand between a figure and the topic that follows it: "up 12% over the past month".
_LEADS_ON = _words(
    r"(?:[ (-]*(?:over|in|on|for|during|across|within|so far|the|its|their|an?|of|last|past|trailing|higher|lower|above"
    r"|below|under|beneath|off|from|away|shy|short|clear|gain|loss|drop|decline|return|rally|move|rise|premium|discount"
    r"|to|than|annual|yearly|trading|rising|falling|worth|shares|year[ -]o[nv]e?r?[ -]year|yoy)\b)*[ (-]*"
)
_LEADS_BACK = _words(r"\W*(?:(?:of|at|is|near|around|which|sits|stands|now|about|roughly|currently)\b\W*)*")
_COMPARES = _words(
    r"\W?(?:above|below|under|beneath|over|off|from|away|shy|short|clear|higher|lower|more|less|ahead|behind|premium"
    r"|discount|upside|downside|wider|cushion|gap|of)\b"
)
_IS_AT = re.compile(rf"\b(?:[A-Z]{{2,5}}|[Ii]t|stock|shares)(?:'s| is| are| sits)(?: now)?(?: at)?(?: (?:{_HEDGE}))? $")
_LEVEL = (
    r"stop(?:[ -]?loss)?s?|targets?|targeting|entry|enter|limit|take[ -]profit|(?:buy|add|sell|trim|exit|short)(?:ing)?"
    r"(?: \w+)? (?:at|near|around|on|below|above|under|over)|risk(?:ing)?(?= \W?\d| only| about| no more)|siz(?:e"
    r"|ing)|allocate"
)
_PROPOSED = _words(rf"\b(?:{_LEVEL})\b(?:[^,;.\d]{{0,28}}|[^,;]{{0,20}}\d ?(?:-|–|to) ?|[^,;]{{0,20}}\d \()$")
_PROPOSED_AFTER = _words(
    r" ?(?:price |profit |trailing )?(?:stop|target|entry|limit|(?:starter )?position|allocation)\b"
)
_SUPPOSED = _words(
    r"\b(?:if|unless|would|could|might|should|suppose|imagine|for example|e\.g|assuming|wait for|watch for|towards?)\b"
    r"(?:(?!\b(?:because|since|given|as|but|with|from|after|its|already)\b)(?:[^,;:]|(?<=\d),(?=\d)))*$"
)
# Someone else's target, or a stop that is in place, is a matter of fact.
_REPORTED = _words(r"\b(?:analysts?'?s?|consensus|street|your|current|existing)\b[^,;]{0,40}$")


@dataclass(frozen=True)
class Statement:
    numeral: Numeral
    topics: frozenset[str]
    # Up is 1 and down -1. It is 0 where nothing is said, and None where either would do.
    direction: int | None
    # 1 for "above 70", -1 for "under 30".
    bound: int
    is_rough: bool
    compares: bool
    # An entry, stop, target or supposition, which is no claim.
    is_proposed: bool


def statements_in(sentence: str) -> Iterator[Statement]:
    numerals, mentions = list(numerals_in(sentence)), mentions_in(sentence)
    taken: Mention | None = None
    since = 0
    for numeral in numerals:
        before, after = sentence[since : numeral.start], sentence[numeral.end :]
        leading = [
            each
            for each in mentions
            if since <= each.start < numeral.start
            and (each is not taken or _LEADS_BACK.fullmatch(sentence, each.end, numeral.start))
        ]
        following = next((each for each in mentions if each.start >= numeral.end), None)
        taken = following if following and _LEADS_ON.fullmatch(sentence, numeral.end, following.start) else None
        # "Gross and net margins of 74% and 55%" lists its topics and then its figures.
        listed = not leading and not taken and re.fullmatch(r"\W*(?:and|to|or)?\W*", before)
        topics = {each.topic for each in (*leading, *filter(None, [taken]))}
        bound, so_far = _BOUND.search(before), sentence[max(0, numeral.start - 120) : numeral.start]
        proposed = _PROPOSED.search(so_far) or _PROPOSED_AFTER.match(after) or _SUPPOSED.search(so_far)
        yield Statement(
            numeral,
            frozenset(topics or ["price"] * bool(_IS_AT.search(before))),
            None if listed and since and not numeral.sign else _direction(numeral, before, after, bound),
            0 if not bound else 1 if bound["over"] else -1,
            bool(_ROUGH.search(before) or re.match(r"-?ish| or so|\+", after)),
            bool(_COMPARES.match(after) or re.search(r"\b(?:by|within)\b", before))
            or numeral.unit in ("multiple", "points"),
            bool(proposed) and not _REPORTED.search(so_far),
        )
        since = numeral.end


def _direction(numeral: Numeral, before: str, after: str, bound: re.Match[str] | None) -> int | None:
    if numeral.sign:
        return numeral.sign
    clause = re.split(r"[,;:] | (?:and|but|while|with|despite) ", before[: bound.start()] if bound else before)[-1]
    # "Slowed to 12%" gives where it arrived, and not the way.
    arrived = re.search(r"\b(?:to|at) (?:\w+ )?$", clause)
    said = [] if arrived else [each for each in _DIRECTION.finditer(clause) if each[0].lower() != "over"]
    if found := _DIRECTION_AFTER.match(after) or (said[-1] if said else None):
        fell = found["down"] or (found[0].strip().lower().startswith("grow") and any(each["down"] for each in said))
        return -1 if fell else 1
    return None if _EITHER_WAY.search(f"{before[-30:]} {after[:12]}") else 0
