"""Reads a mandate from words, such as `5%, 3 a day, until friday`. Nothing that is missing is assumed."""

import re
from datetime import date, timedelta
from decimal import Decimal

from core.dates import COUNT, count_in, day_text, months_after, read_day
from core.errors import BadInput
from core.language import tr, tr_later
from core.limits import MAX_ORDER_DOLLARS, MIN_ORDER_DOLLARS
from core.mandates import LONGEST, MOST_A_DAY, MandateTerms
from core.money import dollars, to_cents
from core.order_words import read_size
from core.requests import Size, SizeKind

EXAMPLE = "/autopilot mandate 5%, 3 a day, for 2 weeks"

_A_DAY = re.compile(
    rf"(?<![\w$.-])(?P<count>{COUNT}|once|twice)(?:x| (?:trades?|orders?|approvals?|times?))?"
    r"(?: (?:a|per|each) day| ?/ ?day| daily)\b"
)
_NUMBER = r"-?(?:\d[\d,.]*\d|\.?\d)k?"
_SIZE = re.compile(rf"(?<![\w.,])(?:-?\$ ?{_NUMBER}|{_NUMBER} ?(?:%|\$|percent|dollars|usd))(?!\w)")
_FILLER = re.compile(
    r"\b(?:of (?:the |my )?(?:book|equity|account)|(?:a|per|each) (?:trade|order)|up to|at most|max(?:imum)?"
    r"|size|each|and|with)\b|[,;]"
)
_UNTIL = re.compile(r"^(?:for|until|till|til|through|thru|to|ending|ends?)(?: on)? ")
_NEEDS = {
    "size": tr_later("A mandate needs its size, as in {example}."),
    "daily count": tr_later("A mandate needs its daily count, as in {example}."),
    "end date": tr_later("A mandate needs its end date, as in {example}."),
}


class Incomplete(BadInput):
    """The words are good so far, and lack this part."""

    def __init__(self, part: str) -> None:
        super().__init__(tr(_NEEDS[part], example=EXAMPLE))
        self.part = part


def read_mandate(words: str, today: date) -> MandateTerms:
    """Raises `Incomplete` for the first part that is missing, and `BadInput` for any other fault."""
    text = words.lower()
    counts, sizes = [each["count"] for each in _A_DAY.finditer(text)], _SIZE.findall(text)
    if len(counts) > 1 or len(sizes) > 1:
        raise BadInput(tr("A mandate has one size and one daily count, as in {example}.", example=EXAMPLE))
    rest = " ".join(_FILLER.sub(" ", _SIZE.sub(" ", _A_DAY.sub(" ", text))).split())
    size = _size(sizes[0]) if sizes else None
    a_day = _count(counts[0]) if counts else None
    last_day = _last_day(rest, today) if rest else None
    if size is None or a_day is None or last_day is None:
        raise Incomplete("size" if size is None else "daily count" if a_day is None else "end date")
    return MandateTerms(size, a_day, last_day)


def _size(words: str) -> Size:
    size = read_size(words)
    if size.kind is SizeKind.PERCENT and size.amount <= 100:
        return size
    if size.kind is SizeKind.DOLLARS and MIN_ORDER_DOLLARS <= size.amount <= MAX_ORDER_DOLLARS:
        return Size(size.kind, to_cents(size.amount))
    least, most = (dollars(Decimal(each)) for each in (MIN_ORDER_DOLLARS, MAX_ORDER_DOLLARS))
    raise BadInput(tr("A mandate's size is up to 100% of the book, or from {least} to {most}.", least=least, most=most))


def _count(word: str) -> int:
    count = 2 if word == "twice" else count_in(word)
    if not 1 <= count <= MOST_A_DAY:
        raise BadInput(tr("A mandate allows from 1 to {most} approvals a day.", most=MOST_A_DAY))
    return count


def _last_day(words: str, today: date) -> date:
    named = _UNTIL.sub("", words)
    if re.fullmatch(r"(?:(?:the )?(?:end|rest) of (?:the |this )?|this )month|month[- ]end", named):
        return months_after(today.replace(day=1), 1) - timedelta(days=1)
    day = today if named in ("today", "today only", "tonight") else read_day(named, today)
    if day is None:
        raise BadInput(
            tr(
                "I cannot read “{words}” as a size, a daily count or an end date. Try {example}.",
                words=words[:40],
                example=EXAMPLE,
            )
        )
    if not today <= day <= today + LONGEST:
        latest = day_text(today + LONGEST, with_year=True)
        raise BadInput(
            tr(
                "A mandate ends between today and {latest}, and that is {day}.",
                latest=latest,
                day=day_text(day, with_year=True),
            )
        )
    return day
