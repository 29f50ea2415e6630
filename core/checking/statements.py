"""What a sentence says of each figure in it: of what, which way, how exactly, and whether as a fact at all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from core.checking.numerals import Numeral, numerals_in
from core.checking.topics import Mention, mentions_in
from core.patterns import LazyPattern


def _words(pattern: str) -> LazyPattern:
    return LazyPattern(pattern, re.IGNORECASE)


_HEDGE = r"about|around|roughly|nearly|almost|approx\w*\.?|near|close to|some|circa|just|only|barely|~|≈|shy of"
_UP = (
    r"up|ros?e|risen|rising|gain\w*|grew|grow\w*|climb\w*|rall\w+|jump\w*|surg\w+|soar\w*|advanc\w+|added"
    r"|increas\w+|expand\w*|positive|plus|ahead|rebound\w*|popp?ed"
)
_DOWN = (
    r"down|fell|fall\w*|drop\w*|declin\w+|los[ts]\w*|slid\w*|slip\w*|shed|s[au]nk|shr[aui]nk\w*|tumbl\w+|plung\w+"
    r"|dipp?\w*|decreas\w+|contract\w+|negative|minus|drawdown|pullback|pulled back|eas(?:ed|ing)|retreat\w*|off"
    r"|underwater|slump\w*|gave (?:up|back)|given (?:up|back)|collaps\w+|crash\w*|lower"
)
_WAY_BEFORE = _words(rf"\b(?:(?P<down>{_DOWN})|(?P<up>{_UP}))\b")
_WAY_AFTER = _words(
    r"\)? (?:(?P<down>below|under|beneath|off|lower|less|shy|short|behind|lighter|discount|downside|in the red)"
    r"|(?P<up>above|over (?:its|the (?:\d+-day|\w+ (?:low|band)))|higher|more|clear|ahead|heavier|premium|upside)"
    r"|(?:[\w-]+ ){0,2}?(?:(?P<loss>loss|drop|decline|fall|slide|pullback|drawdown|dip|slump|sell-?off|contraction)"
    r"|(?P<gain>gain|rise|rally|jump|surge|advance|pop|bounce|rebound|run-up)))\b"
)
_OUTDID = _words(r"\b(?:(?P<down>lag|trail|underperform)|beat|outperform|outrun|outpac|outran)\w* .* by\b")
_EITHER_WAY = _words(r"\b(?:mov\w+|from|within|away|gap|swing\w*|distance|between|by)\b")
_BOUND = _words(
    r"\b(?:(?P<over>above|over|more than|better than|greater than|north of|exceed\w*|top(?:s|ping|ped)?|at least|past"
    r"|beyond|upwards of|>)|below|under|beneath|less than|south of|short of|shy of|within|sub|<)"
    rf"(?:[^\w~≈]*(?:{_HEDGE}|its|the|an?|level|price)(?![a-z])){{0,6}}\W*$"
)
_ROUGH = _words(rf"(?:{_HEDGE})(?: over| under| above| below| an?)?\W*$")
_IS_AT = LazyPattern(
    rf"\b(?:[A-Z]{{2,5}}|[Ii]t|stock|shares)(?:'s| is| are| sits)(?: now)?(?: at)?(?: (?:{_HEDGE}))? $"
)
# What may stand between a figure and a topic after it, as in "up 12% over the past month".
_LEADS_ON = _words(
    r"(?:[ (-]*(?:over|in|on|for|during|across|within|so far|the|its|their|an?|of|last|past|trailing|higher|lower|above"
    r"|below|under|beneath|off|from|away|shy|short|clear|gain|loss|drop|decline|return|rally|move|rise|premium|discount"
    r"|current|to|than|annual|yearly|quarterly|trading|rising|falling|shares|year[ -]o[nv]e?r?[ -]year|yoy)\b)*[ (-]*"
)
_LEADS_BACK = _words(r"\W*(?:(?:of|at|is|near|around|which|sits|stands|now|about|roughly|currently)\b\W*)*")
_NEW_CLAUSE = _words(r"[,;—] ?(?!at |now |which )| (?:and|but|while|with|despite|yet|so|though|after|as|since) ")
_COMPARES = _words(r"\)? (?:from|away|apart|wide|of|on the|wider|cushion|gap)\b")
_PROPOSED = _words(
    r"(?:\b(?:stop(?:[ -]?loss)?s?|targets?|targeting|entry|enter|limit|take[ -]profits?|aim(?:ing)? (?:for|at)"
    r"|objective"
    r"|(?:buy|add|sell|trim|exit|short(?![ -](?:interest|of|term))|accumulate|cover|long"
    r"|fade)\b[^,;.\d]{0,20}\b(?:at|near|around|below|above|under"
    r"|over|to|into|towards?|of)|risk(?:ing)?(?= \W?\d| only| about| no more)|siz(?:e|ing)|allocate)\b"
    r"(?:(?!\b(?:since|because|given|while|as|is|has|with)\b[^,;]*[a-z]{4})[^,;.\d]){0,28}"
    r"(?:[\d,.]+ ?(?:-|–|to|\() ?)?|(?:^|[,;:] )(?:buy|short|sell|long|add) )$"
)
_PROPOSED_AFTER = _words(
    r" ?(?:price |profit |trailing )?(?:stop|target|entry|limit|(?:starter )?position|allocation)\b"
)
_SUPPOSED = _words(
    r"\b(?:if|unless|would|could|might|should|suppose|imagine|for example|e\.g|assuming|wait for|watch for|towards?)\b"
    r"(?:(?!\b(?:because|since|given|as|but|with|from|after|its|already|that|you lose)\b)(?:[^,;:]|(?<=\d),(?=\d)))*$"
)
# Someone else's target, or a stop that is in place, is a matter of fact.
_REPORTED = _words(
    r"\b(?:analysts?'?s?|consensus|street|your|current|existing|(?:its|their"
    r"|the price) (?:price )?target)\b[^,;]{0,40}$"
)
_AS_IT_STANDS = _words(r"\b(?:current|present|today's|its|from (?:the |about )?)\W*$")


@dataclass(frozen=True)
class Statement:
    numeral: Numeral
    # The topics that its own clause ties it to.
    topics: frozenset[str]
    # The one of them that comes after it, as in "3% above the price".
    followed_by: str | None
    # Up is 1 and down -1. It is 0 where nothing is said, and None where either would do.
    direction: int | None
    # 1 for "above 70", -1 for "under 30".
    bound: int
    is_rough: bool
    compares: bool
    # A proposed entry, stop or target; and what follows "if" or "would". Neither is a claim.
    is_a_level: bool
    is_supposed: bool
    # Given as how things stand, even in a supposition: "if it breaks the 200-day at 150".
    is_present: bool


def statements_in(sentence: str) -> Iterator[Statement]:
    mentions, since = mentions_in(sentence), 0
    taken: Mention | None = None
    for numeral in numerals_in(sentence):
        before, after = sentence[since : numeral.start], sentence[numeral.end :]
        clause = _NEW_CLAUSE.split(before)[-1]
        # "Gross and net margins of 74% and 55%" lists its topics, and then its figures.
        lists = re.match(r",? (?:and|or|to) \W?\d|, \W?\d", after)
        topics = {
            each.topic
            for each in mentions
            if numeral.start - len(before if lists else clause) <= each.start < numeral.start
            and (each is not taken or _LEADS_BACK.fullmatch(sentence, each.end, numeral.start))
        }
        following = next((each for each in mentions if each.start >= numeral.end), None)
        taken = following if following and _LEADS_ON.fullmatch(sentence, numeral.end, following.start) else None
        topics |= {taken.topic} if taken else {"price"} if not topics and _IS_AT.search(before) else set()
        bound, so_far = _BOUND.search(clause), sentence[max(0, numeral.start - 120) : numeral.start]
        is_a_level = (_PROPOSED.search(so_far) or _PROPOSED_AFTER.match(after)) and not _REPORTED.search(so_far)
        if numeral.unit in ("percent", "multiple"):
            # "The price is up 2%" says nothing of which period.
            topics -= {"price"}
        marked = [each for each in mentions if each.topic.startswith(("average.", "level.", "band."))]
        is_a_mark = numeral.unit != "percent" and any(
            each.end <= numeral.start and _LEADS_BACK.fullmatch(sentence, each.end, numeral.start) for each in marked
        )
        is_listed = since and not clause.strip(" $") and not _WAY_AFTER.match(after)
        either_way = is_listed or (bound and bound[0].lower().startswith("within"))
        direction = numeral.sign or (None if either_way else _way(numeral, clause[: bound and bound.start()], after))
        compares = direction != 0 or _COMPARES.match(after) or numeral.unit in ("multiple", "points")
        yield Statement(
            numeral,
            frozenset(topics),
            followed_by=taken.topic if taken else None,
            direction=direction,
            bound=0 if not bound else 1 if bound["over"] else -1,
            is_rough=bool(_ROUGH.search(before) or re.match(r"-?ish| or so|\+", after)),
            compares=bool(compares) or "dividend" in topics,
            is_a_level=bool(is_a_level),
            is_supposed=bool(_SUPPOSED.search(so_far)),
            is_present=bool(is_a_mark or (_AS_IT_STANDS.search(clause) and not is_a_level)),
        )
        since = numeral.end


def _way(numeral: Numeral, clause: str, after: str) -> int | None:
    if numeral.unit == "bare":
        # "MACD has dropped under its signal of 2" says nothing of either's sign.
        return -1 if re.search(r"(?i)\b(negative|minus)\b", f"{clause} {after[:24]}") else 0
    if found := _OUTDID.search(clause):
        return -1 if found["down"] else 1
    if found := _WAY_AFTER.match(after):
        return -1 if found["down"] or found["loss"] else 1
    if re.match(r" (?:from|away)", after) and not _WAY_BEFORE.search(" ".join(clause.split()[-2:])):
        return None
    # "Slowed to 12%" gives where it arrived, and not the way.
    said = [] if re.search(r"\b(?:to|at) (?:\w+ )?$", clause) else list(_WAY_BEFORE.finditer(clause))
    if said:
        return -1 if said[-1]["down"] or (said[-1][0].lower() == "growth" and any(e["down"] for e in said)) else 1
    return None if _EITHER_WAY.search(f"{clause[-30:]} {after[:12]}") else 0
