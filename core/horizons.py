"""How long a person means to hold, and the advice that has no place in a long horizon."""

import re

_UNITS = {"d": "day", "w": "week", "m": "month", "y": "year"}
_HORIZON = re.compile(
    r"\b(?:(?:for|over|holding(?: for)?|horizon:?) )?(?:"
    r"(?P<count>\d{1,3}(?: ?(?:-|–|to) ?\d{1,3})?\+?|an?|one|a few) ?-?"
    r"(?P<unit>days?|d|weeks?|wks?|w|months?|mos?|years?|yrs?|y)\b(?P<more>\+)?(?: (?:swing|hold|horizon|trade))?"
    r"|(?P<named>long[ -]term|short[ -]term|swing|day[ -]trade|intraday|years)\b(?: (?:hold|trade))?)",
    re.IGNORECASE,
)
_HASTY = re.compile(
    r"\b(?:sell|exit|buy|trim|cut|close|add|enter|dump|reduce|get out|take profits?)\b[^.]{0,60}"
    r"\b(?:today|intraday|right now|immediately|at the (?:open|close)|before the (?:bell|close)|this (?:morning"
    r"|session))\b",
    re.IGNORECASE,
)


def take_horizon(words: str) -> tuple[str | None, str]:
    """The horizon as it is shown, such as `5+ years`, and the other words."""
    found = _HORIZON.search(words)
    if found is None:
        return None, words
    rest = f"{words[: found.start()]} {words[found.end() :]}"
    if found["named"]:
        return found["named"].lower().replace("-", " "), rest
    count = re.sub(r" ?(-|–|to) ?", "–", found["count"].lower()) + (found["more"] or "")
    count = "1" if count in ("a", "an", "one") else count
    return f"{count} {_UNITS[found['unit'][0].lower()]}{'s' * (count != '1')}", rest


def is_long(horizon: str | None) -> bool:
    """Six months or more."""
    return bool(re.search(r"year|long|^([6-9]|\d\d).*month", horizon or ""))


def is_hasty(sentence: str) -> bool:
    return bool(_HASTY.search(sentence))
