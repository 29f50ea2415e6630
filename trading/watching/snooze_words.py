"""When a snooze ends: `2h`, `til 3pm`, `until the close`, `for the day`, `friday at noon`."""

import re
from datetime import UTC, datetime, time, timedelta

from core.clock_words import CLOCK, is_by_24_hours, minutes_meant
from core.dates import COUNT, count_in, read_day
from core.errors import BadInput
from core.language import tr
from market import calendar

_WAKES_AT = time(9)
_LONGEST = timedelta(days=92)
# "Until 3" is never in the night.
_EARLIEST_MINUTE = 7 * 60
_OTHER_NAMES = {
    r"^(?:(?:the )?rest of )?(?:the day|today)$|^$": "tomorrow",
    r"^(?:(?:the )?rest of )?(?:the|this) week$": "next week",
    r"\b(?:noon|midday)\b": "12pm",
    r"\bmidnight\b": "12am",
    r"(?<=\w) morning$": "",
}


def snooze_end(typed: str, now: datetime, hours: str | None) -> datetime:
    """`now` is in the person's time zone, and `hours` names the calendar of the alert's market. Raises `BadInput`."""
    words = re.sub(r"^(?:(?:it|that|this(?! week)|for|until|till?|'til|to)(?: |$))*", "", typed.lower())
    for pattern, meaning in _OTHER_NAMES.items():
        words = re.sub(pattern, meaning, words)
    # A bare "3" may be hours or days.
    until = None if typed.removeprefix("for ").isdigit() else _moment(words, now, hours)
    if until is None:
        raise BadInput(
            tr(
                "I cannot read “{typed}” as a length of time; try 2h, til 3pm, til the close or monday.",
                typed=typed[:40],
            )
        )
    if not timedelta(0) < until.astimezone(UTC) - now <= _LONGEST:
        raise BadInput(tr("A snooze can last from a minute to three months."))
    return until


def _moment(words: str, now: datetime, hours: str | None) -> datetime | None:
    if brief := re.fullmatch(rf"({COUNT}|an?) ?(h|hrs?|hours?|m|mins?|minutes?)", words):
        return now.astimezone(UTC) + timedelta(minutes=count_in(brief[1]) * (60 if brief[2][0] == "h" else 1))
    if bell := re.fullmatch(r"(?:the )?(?:market )?(?:(open)s?|closes?|eod)", words):
        return calendar.next_session(hours, now).opens if bell[1] else calendar.next_close(hours, now)
    if day := read_day(words, now.date()):
        return datetime.combine(day, _WAKES_AT, now.tzinfo)
    return _by_the_clock(words, now)


def _by_the_clock(words: str, now: datetime) -> datetime | None:
    """The next such time, on the day that is named if one is."""
    if found := re.fullmatch(rf"{CLOCK}(?: (?:on )?(.+))?", words):
        hour, minute, half, named = found.groups()
    elif found := re.fullmatch(rf"(.+?) (?:at )?{CLOCK}", words):
        named, hour, minute, half = found.groups()
    else:
        return None
    days = [now.date(), now.date() + timedelta(days=1)]
    if named:
        day = now.date() if named == "today" else read_day(named, now.date())
        days = [day] if day else []
    minutes = minutes_meant(hour, minute, half)
    minutes = minutes[:1] if half or is_by_24_hours(hour) else [each for each in minutes if each >= _EARLIEST_MINUTE]
    moments = sorted(datetime.combine(day, time(*divmod(each, 60)), now.tzinfo) for day in days for each in minutes)
    return next((each for each in moments if each.astimezone(UTC) > now), moments[-1] if moments else None)
