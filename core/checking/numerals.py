"""Finds the figures in a sentence, as people write them: $4.2T, 62%, 1.45x, "nearly five trillion"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from core.checking.chinese import glossed
from core.checking.chinese_figures import as_written
from core.dates import MONTHS
from core.number_words import spelled_numbers
from core.patterns import LazyPattern

Unit = Literal["money", "percent", "points", "multiple", "days", "bare"]

# In ASCII, as the number words are: ignoring case would also match a dotless i, which cannot be looked up.
_MONTH = "(?a:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept)"
_SPELLED = spelled_numbers(1, 90)
_WORD = "|".join(sorted(_SPELLED, key=len, reverse=True))
_POWERS = {"t": 12, "b": 9, "m": 6, "k": 3}

_NUMERAL = LazyPattern(
    r"(?<![\w.])(?P<sign>(?<![%)])[+\-−–])?(?P<currency>(?:US)?[$£€¥] ?|USD ?)?(?P<late_sign>[\-−])?"
    r"(?:(?P<digits>\d{1,3}(?:,\d{3}){1,6}(?:\.\d{1,12})?(?!\d)|\d{1,18}(?:\.\d{1,12})?|\.\d{1,12})"
    r"|(?P<twice>twice(?= (?:the|its) (?:usual|normal|average)))"
    rf"|(?P<spelled>(?a:{_WORD})(?:[ -](?a:{_WORD}|hundred))?)(?=-?fold|[ -](?:per ?cent|[tbm]r?illion|times|dollars"
    r"|days)))"
    r"(?:[ -]?(?P<scale>trillion|billion|million|thousand|trn|tn|bn|bln|mn|mm|[tbmk])\b)?"
    r"(?:[ -]?(?:(?P<points>percentage[ -]points?|points?\b|pts?\b|pp\b)|(?P<percent>%|per ?cent\b|pct\b"
    r"|cents (?=of|on|in|per|from))"
    r"|(?P<basis>bps?\b|basis[ -]points?)|(?P<multiple>[x×]|times\b|fold\b)|(?P<money>dollars?\b|USD\b)"
    r"|(?P<days>(?:calendar )?days?\b)))?(?![a-z\d])",
    re.IGNORECASE,
)
_DATE = LazyPattern(
    rf"\b(?:(?P<month>{_MONTH})\.? (?:the )?(?P<day>\d{{1,2}})(?:st|nd|rd|th)?\b(?![.,]\d|%)"
    rf"|(?<![.$\d])(?P<day_first>\d{{1,2}})(?:st|nd|rd|th)? (?:of )?(?P<month_last>{_MONTH})\b"
    r"|20\d\d-(?P<iso_month>\d\d)-(?P<iso_day>\d\d)|(?P<us_month>\d\d?)/(?P<us_day>\d\d?)/(?:20)?\d\d\b)"
    r"(?:,? 20\d\d\b)?",
    re.IGNORECASE,
)
# Numbers that name something and measure nothing: periods, years, ids, times and indexes.
_NAMES = LazyPattern(
    r"(?<![\d.$])\d{1,3}(?:-?(?:,|/| and| or| to|-|–) ?\d{1,3}){0,2}\+?"
    r"(?:-(?:day|d|wk|yr|mo)\b|[ -]?(?:trading |business )?(?:sessions?|bars?|weeks?|wks?|months?|years?|yrs?"
    r"|quarters?|hours?|minutes?|mins?|periods?|trading days?|[DES]?MAs?|[dwyR])\b"
    r"| days?(?= (?:simple|moving|average|avg|line|[SE]?MA|high|low|return|change|RSI|ATR|vol)))"
    r"|(?:(?<=last )|(?<=past )|(?<=over ))\d+ days"
    r"|\b(?:RSI|ATR|MACD|[SE]?MA) ?[(-]\d{1,3}(?:, ?\d+)*(?![\d.%])\)?|\b[SE]MA (?:20|50|200)\b(?!\.\d)"
    r"|(?<![$\d.,])(?:(?<=in )|(?<=of )|(?<=FY )|(?<=, )|(?<=Q\d )|(?<=[a-z]{3} ))(?:19|20[0-3])\d\d?\b(?<=\d{4})"
    r"(?![.,]\d|%)"
    r"|\b\d{1,2}:\d\d|S&P ?500|Nasdaq[ -]100|Russell 2000|24/7|\b10-[KQ]\b|#\d+|^\W*\d{1,2}[.)] |\b[a-z]+-\d+\b(?![.%])"
    r"|https?://\S+|\b\d{4,6}\.[a-z]{1,2}\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Numeral:
    start: int
    end: int
    written: str
    # Without its sign, which is 0 if none was written.
    size: Decimal
    sign: int
    unit: Unit
    # The place of its last digit: it stands for anything within half of this.
    step: Decimal

    @property
    def value(self) -> Decimal:
        return -self.size if self.sign < 0 else self.size


def numerals_in(text: str) -> Iterator[Numeral]:
    """Their places are those in the glossed text."""
    for found in _NUMERAL.finditer(_NAMES.sub(_blank, without_dates(glossed(text)))):
        spelled = re.split("[ -]", found["spelled"].lower()) if found["spelled"] else []
        in_words = sum(_SPELLED.get(each, 0) for each in spelled) * (100 if "hundred" in spelled else 1)
        number = Decimal(2 if found["twice"] else in_words or found["digits"].replace(",", ""))
        scale = (found["scale"] or "").lower().replace("thousand", "k")
        power = _POWERS.get(scale[:1], 0) - 2 * bool(found["basis"])
        sign = found["sign"] or found["late_sign"]
        yield Numeral(
            found.start(),
            found.end(),
            as_written(found[0].strip(), text),
            number.scaleb(power),
            0 if not sign else 1 if sign == "+" else -1,
            _unit(found),
            Decimal(1).scaleb(int(number.as_tuple().exponent) + power),
        )


def dates_in(text: str) -> Iterator[tuple[str, int, int]]:
    """Each as written, with its month and day."""
    for found in _DATE.finditer(glossed(text)):
        name = (found["month"] or found["month_last"] or "").lower()[:3]
        month = [each[:3] for each in MONTHS].index(name) + 1 if name else int(found["iso_month"] or found["us_month"])
        yield found[0], month, int(found["day"] or found["day_first"] or found["iso_day"] or found["us_day"])


def without_dates(text: str) -> str:
    """Of the same length."""
    return _DATE.sub(_blank, text)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _unit(found: re.Match[str]) -> Unit:
    units: dict[str, Unit] = {"currency": "money", "basis": "points", "twice": "multiple"}
    units |= {"money": "money", "percent": "percent", "points": "points", "multiple": "multiple", "days": "days"}
    return next((unit for group, unit in units.items() if found[group]), "bare")
