"""Rules as people say them, rewritten into the short words that follow `/rules`."""

import re

from core.patterns import LazyPattern
from core.rule_values import MONEY, NUMBER, PERCENTAGE, STRETCH
from core.sectors import SECTORS

_ANY_SECTOR = "|".join(f"{name.lower()}|{others}" for name, others in SECTORS.items())

_BREAK = LazyPattern(r"(?<!\d),|,(?!\d)|;|[.!](?= |$)| (?:and|also|plus|but) ", re.IGNORECASE)
_LEAD_IN = LazyPattern(
    r"(?:(?:ok(?:ay)?|please|pls|and|also|from now on|going forward|(?:new |house |my )?rules?:?|[-•*])(?: |$))*",
    re.IGNORECASE,
)
_TRAILING = LazyPattern(r"(?:^| )(?:please|pls|thanks|from now on|ever|ever again|again|anymore)$", re.IGNORECASE)

_NEVER = r"(?:i )?(?:never(?: ever)?|don'?t(?: ever)?|do not)(?: let me)?"
# A bare "don't buy tsla" is about one order, and no rule.
_FORBID = r"(?:never(?: ever)?(?: let me)?|(?:don'?t|do not) (?:ever(?: let me)?|let me))"
_AT_MOST = (
    rf"(?:max(?:imum)?(?: of)?|at most|no more than|not more than|{_NEVER}(?: hold| put| have| go)? (?:more than|over))"
)
_CAP = r"(?:cap|limit|keep)(?: my)?"
_TO = r"(?:at|to|under|below)"
_OF_BOOK = r"(?: of (?:my |the )?(?:book|account|portfolio|equity))?"
_SHARE = rf"(?P<figure>{PERCENTAGE}){_OF_BOOK}"
_RISKED = rf"(?P<figure>{PERCENTAGE}|{MONEY}){_OF_BOOK}"
_EACH = r"(?:(?:(?:in|on|into|for) )?(?:a|per|each|any|one)(?: one| single)? |/ ?)"
_A_TRADE = rf"(?: ?{_EACH}(?:trade|position))"
_A_DAY = r"(?: ?(?:a |per |each |in a |in one |/ ?)day| daily)"
_ONE = r"(?:position|stock|symbol|name|ticker|holding)"
_SECTOR = rf"(?P<name>{_ANY_SECTOR})(?: stocks| sector| names| exposure)?"
# TECH and REIT are also symbols.
_NO_TICKER = r"(?!(?-i:[A-Z]{1,4})$)"
_LONG = rf"(?P<figure>{STRETCH})"
_COUNT = rf"(?P<figure>{NUMBER}) (?:trades?|entries|entry|buys?)"
_NO_ENTRY = (
    rf"(?:nothing|no (?:new )?(?:trades?|trading|buys?|buying|entries|positions)"
    rf"|{_NEVER} (?:buy|trade|enter)(?: anything| stocks)?)"
)
_STOP_OUT = r"after (?:a |any |every |i get |i'?m |getting |being )?(?:stop(?:ped)?[ -]?outs?|stop(?: is hit| hits)?)"
_SWITCH = r"(?:the )?(?P<name>margin|shorting|shorts|short selling|(?:stop )?ladder|auto[ -]?stops?|(?:cash )?sweep)"
_COOLING = r"cooling(?:[ -]off)?(?: period)?"
_SETTING = (
    rf"(?P<name>(?:{_ONE}|position size|sector|index fund|daily loss|risk|{_ANY_SECTOR}) (?:cap|limit)"
    rf"|default (?:size|stop|target)|{_COOLING}|(?:sweep|cash) reserve)"
)

_FORMS = (
    (
        rf"(?:{_NEVER} risk (?:more than|over)|risk {_AT_MOST}|max(?:imum)? risk(?: of| is)?) {_RISKED}{_A_TRADE}?",
        "risk",
    ),
    (rf"(?:{_AT_MOST} |only )?risk(?: only)? {_RISKED}(?: max)?{_A_TRADE}(?: max)?", "risk"),
    (rf"{_AT_MOST} {_RISKED} (?:at )?risk{_A_TRADE}?", "risk"),
    (rf"(?:{_CAP}|max) risk{_A_TRADE}?(?: {_TO})? {_RISKED}{_A_TRADE}?", "risk"),
    (rf"{_RISKED} (?:max )?risk{_A_TRADE}(?: max)?", "risk"),
    (rf"{_NEVER} lose more than {_RISKED}{_A_TRADE}", "risk"),
    (rf"{_AT_MOST} {_SHARE} (?:in |into |on )?{_SECTOR}", "{name}"),
    (rf"(?:{_CAP}|max) {_SECTOR}(?: {_TO})? {_SHARE}", "{name}"),
    (rf"{_SECTOR} {_AT_MOST} {_SHARE}", "{name}"),
    (rf"{_SHARE} (?:max (?:in )?|(?=.* max$)(?:in )?){_SECTOR}(?: max)?", "{name}"),
    (rf"{_AT_MOST} {_SHARE} ?{_EACH}{_ONE}", "position"),
    (rf"(?:{_CAP}|max)(?: each| any| every)? {_ONE}s?(?: size)?(?: {_TO})? {_SHARE}", "position"),
    (rf"no(?: single| one)? {_ONE} (?:over|above|bigger than|larger than|more than) {_SHARE}", "position"),
    (rf"{_AT_MOST} {_SHARE} ?{_EACH}sector", "sector"),
    (rf"(?:{_CAP}|max)(?: each| any| every)? sectors?(?: {_TO})? {_SHARE}", "sector"),
    (rf"no(?: single| one)? sector (?:over|above|bigger than|more than) {_SHARE}", "sector"),
    (rf"{_AT_MOST} {_SHARE} ?(?:{_EACH}|in an? |in )index funds?", "index"),
    (rf"(?:{_CAP}|max) (?:daily loss(?:es)?|loss{_A_DAY})(?: {_TO}| of)? {_SHARE}", "loss"),
    (rf"(?:{_NEVER} lose more than|{_AT_MOST}(?: loss)?) {_SHARE}(?: loss)?{_A_DAY}", "loss"),
    (rf"(?:{_AT_MOST}|only|limit me to|{_NEVER} (?:make|do|take|place) more than) {_COUNT}{_A_DAY}", "trades"),
    (rf"{_COUNT}{_A_DAY} (?:max|at most|tops)", "trades"),
    (rf"{_NO_ENTRY} (?:(?:right |just )?before|into|near|ahead of|close to) earnings", "earnings on"),
    (rf"{_NO_ENTRY} (?:within |in the |less than )?{_LONG} (?:before|of|ahead of) earnings", "earnings"),
    (rf"(?:{_NO_ENTRY}|pause(?: trading| me)?|wait|cool (?:off|down))(?: for)? {_LONG} {_STOP_OUT}", "pause"),
    (rf"{_LONG} (?:pause|break|cool[ -]?down) {_STOP_OUT}", "pause"),
    (rf"(?:an? )?{_LONG} {_COOLING}", "cooling"),
    (rf"(?:make me )?wait {_LONG} before loosening(?: a rule| any rule| rules| anything)?", "cooling"),
    (rf"(?:allow|enable|(?:turn|switch) on) {_SWITCH}", "{name} on"),
    (rf"(?:disable|(?:turn|switch) off|no|ban|{_NEVER} use) {_SWITCH}", "{name} off"),
    (rf"(?:(?:turn|switch) )?{_SWITCH} (?P<figure>on|off)", "{name}"),
    (rf"{_FORBID} (?:short|sell short|go short)", "shorting off"),
    (rf"{_FORBID} (?:borrow|(?:buy|trade) on margin)", "margin off"),
    (r"only (?:trade|buy)(?: from| in| what'?s in)? (?:my|the) universe", "universe on"),
    (rf"(?:ban|{_FORBID} (?:buy|trade|touch)) {_NO_TICKER}{_SECTOR}", "{name} 0%"),
    (rf"unban {_NO_TICKER}{_SECTOR}", "{name} off"),
    (
        rf"(?:(?:set|change|make|raise|lower|tighten|loosen) )?(?:my |the )?{_SETTING}(?: to| at| of|:)? "
        rf"(?P<figure>{PERCENTAGE}|{STRETCH}|{MONEY}|{NUMBER}r)",
        "{name}",
    ),
    (rf"(?:ban|blacklist|{_FORBID} (?:buy|trade|touch)) (?P<figure>.+)", "ban"),
    (r"(?:unban|(?:lift|remove) the ban on) (?P<figure>.+)", "unban"),
)
_REWRITES = tuple((LazyPattern(pattern, re.IGNORECASE), short) for pattern, short in _FORMS)


def clauses(text: str) -> list[str]:
    """Without their courtesies. Nothing else is left out."""
    parts = (part.strip() for part in _BREAK.split(text))
    trimmed = (_TRAILING.sub("", _LEAD_IN.sub("", part, count=1)) for part in parts)
    return [part for part in trimmed if part]


def rewritten(clause: str) -> str | None:
    """None unless the whole clause states a rule, so that no word that qualifies it is passed over."""
    for pattern, short in _REWRITES:
        if found := pattern.fullmatch(clause):
            named = found.groupdict()
            return f"{short.format(**named)} {named.get('figure', '')}".strip()
    return None
