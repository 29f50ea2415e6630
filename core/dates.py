"""Days as people write them: `monday`, `1 march`, `2027-03-01`, `in 6 weeks`."""

import re
from calendar import monthrange
from datetime import date, timedelta

from core.errors import BadInput
from core.language import tr, tr_later
from core.number_words import spelled_numbers

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# fmt: off
_SHORT_MONTHS = (
    tr_later("Jan"), tr_later("Feb"), tr_later("Mar"), tr_later("Apr"), tr_later("May"), tr_later("Jun"),
    tr_later("Jul"), tr_later("Aug"), tr_later("Sep"), tr_later("Oct"), tr_later("Nov"), tr_later("Dec"),
)
_SHORT_WEEKDAYS = (
    tr_later("Mon"), tr_later("Tue"), tr_later("Wed"), tr_later("Thu"), tr_later("Fri"),
    tr_later("Sat"), tr_later("Sun"),
)
# fmt: on
_COUNTS = spelled_numbers(1, 12)
COUNT = rf"(?:\d{{1,3}}|{'|'.join(_COUNTS)})"
_ORDINAL = r"(?:the )?(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_MONTH, _YEAR = r"(?P<month>[a-z]{3,9})\.?", r"(?:,? (?P<year>20\d\d))?"


def count_in(word: str) -> int:
    return int(word) if word.isdigit() else _COUNTS.get(word, 1)


def read_day(words: str, today: date) -> date | None:
    """The next such day; None for words that name none. Raises `BadInput` for one that is unclear or does not exist."""
    text = words.lower().strip()
    try:
        return _by_figures(text, today) or _by_distance(text, today) or _by_name(text, today)
    except ValueError:
        raise BadInput(tr("There is no such day as “{typed}”.", typed=words[:40])) from None


def months_after(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def day_text(day: date, with_year: bool = False) -> str:
    """Such as `Mon 17 Aug`."""
    return tr("{weekday} {date}", weekday=tr(_SHORT_WEEKDAYS[day.weekday()]), date=date_text(day, with_year))


def date_text(day: date, with_year: bool = False) -> str:
    """Such as `17 Aug`."""
    if with_year:
        return tr("{day} {month} {year}", day=day.day, month=month_text(day), year=day.year)
    return tr("{day} {month}", day=day.day, month=month_text(day))


def month_text(day: date, with_year: bool = False) -> str:
    month = tr(_SHORT_MONTHS[day.month - 1])
    return tr("{month} {year}", month=month, year=day.year) if with_year else month


def _by_figures(text: str, today: date) -> date | None:
    if found := re.fullmatch(r"(20\d\d)[-/.](\d\d?)[-/.](\d\d?)", text):
        return date(*map(int, found.groups()))
    if not (found := re.fullmatch(r"(\d\d?)/(\d\d?)(?:/(?:20)?(\d\d))?|(\d\d?)\.(\d\d?)\.20(\d\d)", text)):
        return None
    first, second, year = found.groups()[:3] if found[1] else found.groups()[3:]
    month, day = sorted((int(first), int(second)))
    if month != day <= 12:
        raise BadInput(tr("“{typed}” could be day or month first. Name the month, as in “1 march”.", typed=text))
    return _next(today, month, day, 2000 + int(year) if year else None)


def _by_distance(text: str, today: date) -> date | None:
    if text in ("tomorrow", "tmrw", "tmr"):
        return today + timedelta(days=1)
    if text == "next week":
        return today + timedelta(days=7 - today.weekday())
    if not (found := re.fullmatch(rf"(?:in )?({COUNT}|an?) ?(days?|d|weeks?|wks?|w|months?|mos?|years?|yrs?|y)", text)):
        return None
    count, unit = count_in(found[1]), found[2][0]
    if unit in "dw":
        return today + timedelta(days=count * (7 if unit == "w" else 1))
    return months_after(today, count * (12 if unit == "y" else 1))


def _by_name(text: str, today: date) -> date | None:
    if (weekday := _named(text.removeprefix("next "), _WEEKDAYS)) is not None:
        return today + timedelta(days=(weekday - today.weekday() - 1) % 7 + 1)
    if found := re.fullmatch(rf"(?:(?:the )?end of (?:the )?year|year[ -]end){_YEAR}", text):
        return date(int(found["year"] or today.year), 12, 31)
    for form in (f"{_ORDINAL} (?:of )?{_MONTH}", f"{_MONTH} {_ORDINAL}", f"(?P<end>(?:the )?end of )?{_MONTH}"):
        if (found := re.fullmatch(form + _YEAR, text)) and (index := _named(found["month"], MONTHS)) is not None:
            parts, year = found.groupdict(), int(found["year"]) if found["year"] else None
            if parts.get("end"):
                first = _next(today.replace(day=1), index + 1, 1, year)
                return months_after(first, 1) - timedelta(days=1)
            return _next(today, index + 1, int(parts.get("day") or 1), year)
    return None


def _named(word: str, names: list[str] | tuple[str, ...]) -> int | None:
    return next((index for index, name in enumerate(names) if len(word) >= 3 and name.startswith(word)), None)


def _next(today: date, month: int, day: int, year: int | None) -> date:
    return date(year or today.year + ((month, day) < (today.month, today.day)), month, day)
