"""Reads a schedule from words, such as `8:30 weekdays`, `mon and thu 6pm` or `before the open`."""

import re
from datetime import time
from itertools import groupby

from core.clock_words import CLOCK, is_by_24_hours, minutes_meant
from core.errors import Ambiguous, BadInput, Choice, Unreadable
from core.language import tr, tr_later
from core.patterns import LazyPattern
from core.schedules import DAY_NAMES, EVERY_DAY, WEEKDAYS, Bell, Schedule

MOST_A_DAY = 4

_EXAMPLES = tr_later("Try “8:30 weekdays”, “mon and thu 6pm” or “before the open”.")
_DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?s?"
_MARKET = r"(?:the )?(?:us )?(?:market )?"
_PARTS = {
    "open": rf"before {_MARKET}(?:open(?:s|ing bell)?|bell)|pre[- ]?(?:market|open)",
    "close": rf"after {_MARKET}(?:clos(?:es?|ing bell)|bell)|post[- ]?(?:market|close)",
    "weekdays": r"(?:week|work|trading|market|business) ?days?",
    "weekends": r"weekends?",
    "daily": r"daily|everyday|days?",
    "range": rf"{_DAY} ?(?:-|to|through|thru) ?{_DAY}",
    "day": _DAY,
    "but": r"except|but not|but|not",
    "am": r"mornings?",
    "pm": r"afternoons?|evenings?|nights?",
    "noon": r"noon|midday",
    "midnight": r"midnight",
    "digits": r"[0-9]{3,4}(?: ?[ap]m)?",
    "clock": CLOCK,
    "filler": r"at|on|and|every|each|in|the|from|only|please|pls|o'?clock|my time|local time",
}
_PART = LazyPattern("|".join(rf"(?P<{name}>{pattern})(?![\w:]|\.\w)" for name, pattern in _PARTS.items()))
_GAP = LazyPattern(r"[\s,;&+/.]*")
_DAY_PARTS, _TIME_PARTS = ("weekdays", "weekends", "range", "day"), ("open", "close", "noon", "midnight", "clock")
# Nobody means 8:30 in the evening without saying so, but 4:30 could well be after the close.
_FIRST_SURE_HOUR = 7


def read_schedule(words: str, usual_days: tuple[int, ...] = WEEKDAYS) -> Schedule:
    """Raises `Ambiguous` where the time is missing or has two readings, and `BadInput` naming any other fault."""
    text = re.sub(r"(?<![a-z])([ap])\.m\b\.?", r"\1m", words.lower())
    parts = _parts(text)
    kinds = [kind for kind, _ in parts]
    order = [key for key, _ in groupby(kind in _DAY_PARTS for kind in kinds if kind in (*_DAY_PARTS, *_TIME_PARTS))]
    if len(order) > 3:
        raise BadInput(tr("A schedule has the same times on each of its days, such as “mon and fri 8:30 and 5pm”."))
    days = _days(parts, usual_days)
    halves = {kind for kind in kinds if kind in ("am", "pm")}
    half = halves.pop() if len(halves) == 1 else None
    times = {_time(found, half, words) for kind, found in parts if kind == "clock"}
    times |= {time(hour) for kind, hour in (("noon", 12), ("midnight", 0)) if kind in kinds}
    every_bell: tuple[Bell, ...] = ("open", "close")
    bells = tuple(bell for bell in every_bell if bell in kinds)
    if not times and not bells:
        offered = {
            "am": {"8:30": "8:30", "before the open": tr("Before the open")},
            "pm": {"5pm": tr("5pm"), "after the close": tr("After the close")},
        }
        labels = offered[half] if half else offered["am"] | offered["pm"]
        choices = tuple(Choice(label, f"{words} {typed}") for typed, label in labels.items())
        raise Ambiguous(tr("At what time?"), words, choices)
    if len(times) + len(bells) > MOST_A_DAY:
        raise BadInput(tr("A schedule can have {most} times a day at most.", most=MOST_A_DAY))
    if not times and not (days := tuple(day for day in days if day in WEEKDAYS)):
        raise BadInput(tr("The market has no open or close at the weekend, so give a time, such as “sat 9am”."))
    return Schedule(days, tuple(sorted(times)), bells)


def is_about_times(words: str) -> bool:
    """Whether every word belongs in a schedule, though the schedule may still be faulty."""
    try:
        read_schedule(words)
    except BadInput as error:
        return not isinstance(error, Unreadable)
    return True


def _parts(text: str) -> list[tuple[str, re.Match[str]]]:
    parts, position = [], 0
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        found = _PART.match(text, gap.end())
        if found is None:
            word = text[gap.end() :].split()[0][:30]
            zoned = re.fullmatch(r"[ecmp][sd]?t|utc|gmt|bst|ces?t|eastern|central|pacific", word)
            hint = tr("Times are in your own zone, which /settings timezone changes.") if zoned else tr(_EXAMPLES)
            raise Unreadable(tr("I cannot read “{word}” as a time or a day. {hint}", word=word, hint=hint))
        kind = next(name for name in _PARTS if found[name])
        parts.append(("clock" if kind == "digits" else kind, found))
        position = found.end()
    if all(kind in ("filler", "but") for kind, _ in parts):
        raise Unreadable(tr("That names no time or day. {hint}", hint=tr(_EXAMPLES)))
    return parts


def _days(parts: list[tuple[str, re.Match[str]]], usual: tuple[int, ...]) -> tuple[int, ...]:
    wanted, unwanted = set[int](), set[int]()
    into = wanted
    for kind, found in parts:
        if kind == "but":
            into = unwanted
        elif kind in ("day", "range"):
            ends = [[name[:3].lower() for name in DAY_NAMES].index(each[:3]) for each in re.findall(_DAY, found[0])]
            into.update((ends[0] + n) % 7 for n in range((ends[-1] - ends[0]) % 7 + 1))
        elif kind in ("weekdays", "weekends"):
            into.update(WEEKDAYS if kind == "weekdays" else (5, 6))
        elif kind in _TIME_PARTS and into is unwanted and not unwanted:
            raise BadInput(tr("Only days can be left out, such as “8:30 weekdays except fri”."))
    # In "daily, mon to fri" the named days are what is meant.
    otherwise = EVERY_DAY if any(kind == "daily" for kind, _ in parts) else usual
    if not (days := tuple(sorted((wanted or set(otherwise)) - unwanted))):
        raise BadInput(tr("That leaves no day to run on."))
    return days


def _time(found: re.Match[str], part_of_day: str | None, words: str) -> time:
    typed = found[0].strip()
    clock = re.fullmatch(CLOCK, re.sub(r"^([0-9]{1,2})([0-9]{2})", r"\1:\2", typed))
    assert clock is not None
    hour, minute, half = clock.groups()
    half = half or (None if is_by_24_hours(hour) else part_of_day)
    readings = [time(*divmod(each, 60)) for each in minutes_meant(hour, minute, half)]
    if not readings:
        raise BadInput(tr("“{typed}” is not a time of day. {hint}", typed=typed, hint=tr(_EXAMPLES)))
    if half or is_by_24_hours(hour) or (minute and int(hour) >= _FIRST_SURE_HOUR):
        return readings[0]
    # The whole of the words is replaced, since the same digits may stand elsewhere in them.
    before, after = found.string[: found.start()], found.string[found.start() + len(typed) :]
    choices = tuple(Choice(f"{each:%H:%M}", f"{before}{each:%H:%M}{after}") for each in sorted(readings))
    raise Ambiguous(tr("{typed} in the morning, or later in the day?", typed=typed), words, choices)
