"""What a chart is asked to show."""

import re
from dataclasses import dataclass
from datetime import date

from core.dates import date_text
from core.errors import BadInput
from core.instruments import Instrument
from core.language import tr, tr_later
from core.market import Timeframe

MOST_COMPARED = 6
_LONGEST_DAYS = 5 * 366
_DAYS_IN = {"d": 1, "w": 7, "m": 30.5, "y": 365.25}
_IN_CHINESE = {"天": "d", "日": "d", "周": "w", "个": "m", "月": "m", "年": "y"}
_SPAN_TEXTS = {
    "d": tr_later("{count}d"),
    "w": tr_later("{count}w"),
    "m": tr_later("{count}m"),
    "y": tr_later("{count}y"),
}
_SPAN = re.compile(r"(\d{1,4})? ?(d|days?|w|wks?|weeks?|m|mo|months?|y|yrs?|years?|[天日周年]|个?月)", re.IGNORECASE)


@dataclass(frozen=True)
class Span:
    label: str
    days: int

    @property
    def text(self) -> str:
        return span_text(self.label)

    @property
    def timeframe(self) -> Timeframe:
        """Coarse enough that each candle can be made out on a phone."""
        if self.days <= 1:
            return Timeframe.FIVE_MINUTES
        if self.days <= 10:
            return Timeframe.HOUR
        return Timeframe.DAY if self.days <= 200 else Timeframe.WEEK


DEFAULT_SPAN = Span("3m", 91)


def span_text(label: str) -> str:
    return tr(_SPAN_TEXTS[label[-1]], count=label[:-1])


def padded_date(day: date, with_year: bool = False) -> str:
    """Such as `07 Aug`. Only a day that leads is padded."""
    return re.sub(r"^(?=\d )", "0", date_text(day, with_year))


def read_span(word: str) -> Span | None:
    """None for a word that is no range, such as the tickers D, W and M."""
    found = _SPAN.fullmatch("1d" if word.lower() == "today" else word.strip())
    if not found or (not found[1] and len(found[2]) < 3):
        return None
    count, unit = int(found[1] or 1), _IN_CHINESE.get(found[2][0], found[2][0].lower())
    days = int(count * _DAYS_IN[unit])
    if not 1 <= days <= _LONGEST_DAYS:
        raise BadInput(tr("A chart covers from a day (1d) to five years (5y)."))
    return Span(f"{count}{unit}", days)


@dataclass(frozen=True)
class ChartRequest:
    """Candles for one instrument, a comparison for several, and the book's allocation for none."""

    instruments: tuple[Instrument, ...]
    span: Span = DEFAULT_SPAN
    rsi: bool = False

    def __post_init__(self) -> None:
        if len(self.instruments) > MOST_COMPARED:
            raise BadInput(tr("A chart compares {most} symbols at most.", most=MOST_COMPARED))
