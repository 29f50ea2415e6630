"""How long a person means to hold, and the advice that has no place in a long horizon."""

import re
from datetime import date

from core.dates import date_text, read_day
from core.han import closed_up
from core.language import tr, tr_context, tr_plural

_UNITS = {"d": "day", "w": "week", "m": "month", "y": "year"}
_HORIZON = re.compile(
    r"\b(?:(?:for|over|holding(?: for)?|horizon:?) )?(?:"
    r"(?P<count>\d{1,3}(?: ?(?:-|–|to) ?\d{1,3})?\+?|an?|one|a few) ?-?"
    r"(?P<unit>days?|d|weeks?|wks?|w|months?|mos?|years?|yrs?|y)\b(?P<more>\+)?(?: (?:swing|hold|horizon|trade))?"
    r"|(?P<named>(?a:long[ -]term|short[ -]term|swing|day[ -]trade|intraday|years))\b(?: (?:hold|trade))?)",
    re.IGNORECASE,
)
_HASTY = re.compile(
    r"\b(?:sell|exit|buy|trim|cut|close|add|enter|dump|reduce|get out|take profits?)\b[^.]{0,60}"
    r"\b(?:today|intraday|right now|immediately|at the (?:open|close)|before the (?:bell|close)|this (?:morning"
    r"|session))\b",
    re.IGNORECASE,
)


def take_horizon(words: str) -> tuple[str | None, str]:
    """The horizon as it is stored, such as `5+ years`, and the other words."""
    found = _HORIZON.search(words)
    if found is None:
        return None, words
    rest = f"{words[: found.start()]} {words[found.end() :]}"
    if found["named"]:
        return found["named"].lower().replace("-", " "), rest
    count = re.sub(r" ?(-|–|to) ?", "–", found["count"].lower()) + (found["more"] or "")
    count = "1" if count in ("a", "an", "one") else count
    return f"{count} {_UNITS[found['unit'][0].lower()]}{'s' * (count != '1')}", rest


def horizon_text(horizon: str) -> str:
    """A horizon is stored and compared in English. This is how a person reads it."""
    if horizon.startswith("until ") and (day := read_day(horizon.removeprefix("until "), date.min)):
        return tr("until {day}", day=date_text(day, with_year=True))
    if found := re.fullmatch(r"(.+) (day|week|month|year)s?", horizon):
        count = 1 if found[1] == "1" else tr_context("a horizon", "a few") if found[1] == "a few" else found[1]
        lengths = {
            "day": tr_plural("{count} day", "{count} days", count),
            "week": tr_plural("{count} week", "{count} weeks", count),
            "month": tr_plural("{count} month", "{count} months", count),
            "year": tr_plural("{count} year", "{count} years", count),
        }
        return closed_up(lengths[found[2]])
    return {
        "long term": tr_context("a horizon", "long term"),
        "short term": tr_context("a horizon", "short term"),
        "swing": tr_context("a horizon", "swing"),
        "day trade": tr_context("a horizon", "day trade"),
        "intraday": tr_context("a horizon", "intraday"),
        "years": tr_context("a horizon", "years"),
    }.get(horizon, horizon)


def is_long(horizon: str | None) -> bool:
    """Six months or more."""
    return bool(re.search(r"year|long|^([6-9]|\d\d).*month", horizon or ""))


def is_hasty(sentence: str) -> bool:
    return bool(_HASTY.search(sentence))
