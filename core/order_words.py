"""Reads the words of an order, in any order: `$2k amd stop 150`, `NVDA risk 200 stop 4% target 3R`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TypeVar

from core.chinese_words import english_terms
from core.errors import Ambiguous, BadInput, Choice, Unreadable
from core.language import tr
from core.money import is_whole, plain, units
from core.naming import term_name
from core.number_words import spelled_numbers
from core.order_reader import AMOUNT, END, Reader, amount_in, unit_in
from core.requests import NO_LEVEL, Level, LevelKind, Size, SizeKind, Terms
from core.typed_text import tidy

T = TypeVar("T")

_LONGEST_ORDER = 300
_LONGEST_LOOKBACK_DAYS = 250

_MULTIPLES = {
    "all": Decimal(1),
    "everything": Decimal(1),
    "rest": Decimal(1),
    "half": Decimal("0.5"),
    "halve": Decimal("0.5"),
    # Rounded up, so that a third of 9 rounds down to 3.
    "third": Decimal("0.333333333334"),
    "quarter": Decimal("0.25"),
    "double": Decimal(2),
    "triple": Decimal(3),
}
_COUNTS = spelled_numbers(1, 10)
_FILLER = (
    r"(?:of|my|the|a|an|and|with|w|worth|more|some|me|(?:in|for|to)(?! \d)|please|pls|shares?|stock|positions?|order)"
)
_LEAD_IN = r"(?:(?:at|to|of|is|price|@|=|:) ?)*"
_TIMES = r"(\d{1,3}(?:[.,]\d{1,2})?)"
_LEVERAGE = (
    rf"(?:(?:at )?{_TIMES} ?[x×](?: lev(?:erage)?)?|[x×]{_TIMES}|lev(?:erage)? ?{_LEAD_IN}{_TIMES} ?[x×]?"
    rf"|no leverage){END}"
)
_SIDE = r"(?:just )?(?:(?P<side>under|below|beneath|above|over) )?(?:the |my )?"


@dataclass(frozen=True)
class OrderWords:
    terms: Terms
    # What was not a term, as typed: the symbol or name.
    subject: str
    reason: str | None


def apart_from_reason(text: str) -> tuple[str, str | None]:
    words, *reason = re.split(
        r"\b(?:because\b|reason:|why:)|因为|[理原][由因]是?:?", tidy(text), maxsplit=1, flags=re.IGNORECASE
    )
    if len(words) > _LONGEST_ORDER:
        raise Unreadable(
            tr("An order can be {most} characters at most, apart from its “because”.", most=_LONGEST_ORDER)
        )
    return english_terms(words), reason[0].strip() or None if reason else None


def read_order(text: str, bare_number_is_stop: bool = False, leveraged: bool = False) -> OrderWords:
    """Raises `BadInput` for a figure that makes no sense and `Ambiguous` for one with two readings.

    Unless it is `leveraged`, a `3x` with no other size is three times the size.
    """
    words, reason = apart_from_reason(text)
    reader = Reader(words)
    terms, subject = Terms(), []
    while reader.more():
        if reader.take(r"with a stop(?:[ -]?loss)?\.?$"):
            # With no level named, it is the usual one.
            break
        if named := _named_term(reader, bare_number_is_stop):
            field, value = named
            if getattr(terms, field) not in (None, value):
                raise Unreadable(tr("That names the {name} twice; say it once.", name=term_name(field)))
            terms = replace(terms, **{field: value})  # type: ignore[arg-type]
        elif not reader.take(rf"(?:fraction(?:al|s)?|{_FILLER}){END}(?!')", unless=r"(?-i:[A-Z])\b"):
            subject.append(reader.word())
    if terms.leverage and not (leveraged or terms.size or re.search(r"lev", words, re.IGNORECASE)):
        terms = replace(terms, size=Size(SizeKind.MULTIPLE, terms.leverage), leverage=None)
    if terms.size and re.search(r"\bfraction(al|s)?\b", words, re.IGNORECASE):
        terms = replace(terms, size=replace(terms.size, fractional=True))
    return OrderWords(terms, " ".join(filter(None, subject)), reason)


def read_level(text: str, name: str) -> Level:
    return _whole(
        text,
        _level,
        tr("“{typed}” is not a {name}: use a price, a percentage or “none”.", typed=text[:40], name=term_name(name)),
    )


def read_size(text: str) -> Size:
    return _whole(text, _size, tr("“{typed}” is not a size: try 10, $2k, 5% or risk 200.", typed=text[:40]))


def terms_left_out(said: str, terms: Terms) -> list[str]:
    """What a free sentence gives a figure for, and `terms` does not have."""
    named = {"risk": terms.size, "stop": terms.stop, "target": terms.target}
    return [
        name
        for name, value in named.items()
        if value is None and re.search(rf"\b{name}\w*(?: \w+){{0,2}} \$?\d", said, re.IGNORECASE)
    ]


def _whole(text: str, read: Callable[[Reader], T | None], complaint: str) -> T:
    reader = Reader(english_terms(tidy(text)[:_LONGEST_ORDER]))
    value = read(reader)
    if value is None or reader.more():
        raise BadInput(complaint)
    return value


def _named_term(reader: Reader, bare_number_is_stop: bool) -> tuple[str, Size | Level | Decimal] | None:
    if found := reader.take(_LEVERAGE):
        if not (times := Decimal((found[1] or found[2] or found[3] or "1").replace(",", "."))):
            raise BadInput(tr("A multiple must be above zero."))
        return "leverage", times
    if found := reader.take(r"(?:no|without|remove|drop)[ -](?:a |the )?(stop|target|limit)(?:[ -]?loss)?\b"):
        return found[1].lower(), NO_LEVEL
    if reader.take(r"(?:at |@ ?)?(?:the )?(?:market|mkt)(?: price)?\b"):
        return "limit", NO_LEVEL
    if reader.take(r"(?:stop(?:[ -]?loss)?|sl)(?![a-z])"):
        return "stop", _required_level(reader, "stop")
    # Target is also a company, so the word counts only before a level.
    if reader.take(r"(?:target|take[ -]?profit|tp)(?![a-z])(?! ?(?:$|,|stop|at \S+ stop|risk|no |corp|limit))"):
        return "target", _required_level(reader, "target")
    if reader.take(r"(?:(?:at )?(?:a )?limit(?: order)?|lmt|at)(?![a-z&])|@"):
        return ("stop" if bare_number_is_stop else "limit"), _required_level(reader, "limit")
    if bare_number_is_stop and (level := _level(reader)):
        return "stop", level
    size = _size(reader)
    return ("size", size) if size else None


def _required_level(reader: Reader, name: str) -> Level:
    reader.take(_LEAD_IN)
    level = _level(reader)
    if level is None:
        raise Unreadable(
            tr("The {name} needs a level after it, such as “{name} 150” or “{name} 4%”.", name=term_name(name))
        )
    return level


def _level(reader: Reader) -> Level | None:
    def ticks(found: re.Match[str]) -> int:
        side = (found["side"] or "").lower()
        return 1 if side in ("above", "over") else -1 if side else 0

    if reader.take(r"(?:none|off)\b"):
        return NO_LEVEL
    if found := reader.take(rf"{_SIDE}(?:break[ -]?even|b/e|entry|cost)\b"):
        return Level(LevelKind.BREAKEVEN, ticks=ticks(found))
    if found := reader.take(rf"{_SIDE}last (?:week|wk)'?s? (?P<end>low|high)\b"):
        kind = LevelKind.LAST_WEEK_LOW if found["end"].lower() == "low" else LevelKind.LAST_WEEK_HIGH
        return Level(kind, ticks=ticks(found))
    if found := reader.take(
        rf"{_SIDE}(?:(?:yesterday'?s?|(?P<days>\d{{1,4}})[ -]?d(?:ays?)?) (?P<end>low|high)"
        r"|(?P<span>\d{1,4})[ -]?(?:day|dma|d|sma|ma)(?: (?:moving )?(?:average|avg|sma|ma))?"
        r"|s?ma ?(?P<period>\d{1,4}))\b"
    ):
        days = Decimal(found["days"] or found["span"] or found["period"] or 1)
        if not 1 <= days <= _LONGEST_LOOKBACK_DAYS:
            raise BadInput(tr("A level can look back from 1 to {most} days.", most=_LONGEST_LOOKBACK_DAYS))
        return Level(LevelKind((found["end"] or "average").lower()), days, ticks(found))
    if found := reader.take(rf"{_SIDE}{AMOUNT}"):
        unit = unit_in(found)
        # "Stop -4%" and "stop 4%" mean the same.
        amount = amount_in(found, "level", signed=unit == "%")
        if unit == "%":
            reader.take(r"(?:below|under|down|lower|above|up|higher)(?: (?:the )?(?:entry|price|market))?\b")
            return Level(LevelKind.PERCENT, amount)
        if unit not in ("", "$", "r"):
            raise BadInput(tr("“{typed}” is not a level: use a price or a percentage.", typed=found[0]))
        return Level(LevelKind.RISK_MULTIPLE, amount) if unit == "r" else Level(LevelKind.PRICE, amount, ticks(found))
    return None


def _size(reader: Reader) -> Size | None:
    if reader.take(r"risk(?:ing)?(?![a-z])"):
        reader.take(_LEAD_IN)
        found = reader.take(AMOUNT)
        if not found or unit_in(found) not in ("", "$", "%"):
            raise Unreadable(tr("Risk needs an amount after it, such as “risk 200” or “risk 1%”."))
        return Size(SizeKind.RISK_PERCENT if unit_in(found) == "%" else SizeKind.RISK_DOLLARS, amount_in(found, "risk"))
    if reader.take(rf"margin ?{_LEAD_IN}(?=[$\d.])"):
        found = reader.take(AMOUNT)
        if not found or unit_in(found) not in ("", "$", "%"):
            raise Unreadable(tr("Margin needs an amount after it, such as “margin 500” or “margin 5%”."))
        return _margin(found)
    if reader.take(r"half (?:of )?a share\b"):
        return Size(SizeKind.UNITS, Decimal("0.5"), fractional=True)
    if reader.take(r"(?:a|one) share\b"):
        return Size(SizeKind.UNITS, Decimal(1))
    if found := reader.take(rf"(?:one[ -])?({'|'.join(_MULTIPLES)}){END}"):
        return Size(SizeKind.MULTIPLE, _MULTIPLES[found[1].lower()])
    if found := reader.take(rf"({'|'.join(_COUNTS)}){END}"):
        return Size(SizeKind.UNITS, Decimal(_COUNTS[found[1].lower()]))
    # 3M is a company.
    found = reader.take(AMOUNT, unless=r"3m\b")
    if not found:
        return None
    amount, unit = amount_in(found, "size"), unit_in(found)
    if unit in ("$", "%") and reader.take(r"(?:at |of )?risk\b(?! ?[$\d])"):
        return Size(SizeKind.RISK_PERCENT if unit == "%" else SizeKind.RISK_DOLLARS, amount)
    if unit in ("$", "%") and reader.take(r"(?:as |of |in )?margin\b(?! ?[$\d])"):
        return _margin(found)
    if not unit and found["scale"]:
        choices = (
            Choice(f"${units(amount)}", f"${plain(amount)}"),
            Choice(tr("{amount} shares", amount=units(amount)), plain(amount)),
        )
        raise Ambiguous(tr("Is {typed} dollars or shares?", typed=found[0]), found[0], choices)
    if found[0].lower().endswith("x"):
        return Size(SizeKind.MULTIPLE, amount)
    if unit == "r":
        raise BadInput(tr("“{typed}” is not a size: for a target, say “target {typed}”.", typed=found[0]))
    kind = {"$": SizeKind.DOLLARS, "%": SizeKind.PERCENT}.get(unit, SizeKind.UNITS)
    return Size(kind, amount, fractional=kind is SizeKind.UNITS and not is_whole(amount))


def _margin(found: re.Match[str]) -> Size:
    return Size(
        SizeKind.MARGIN_PERCENT if unit_in(found) == "%" else SizeKind.MARGIN_DOLLARS, amount_in(found, "margin")
    )
