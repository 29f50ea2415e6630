"""The kinds of figure that a house rule takes: how each is read, written and stored."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from core.language import tr_context, tr_plural
from core.limits import Routing
from core.money import ONE, ZERO, dollars, is_whole, units
from core.number_words import spelled_numbers

_SMALL = spelled_numbers(0, 10)
_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}

# Two decimals at most, so that what is read back is what is stored.
_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,4}|\d{1,12})(?:\.\d{1,2})?|\.\d{1,2}"
NUMBER = rf"(?:{_DIGITS}|{'|'.join(_SMALL)})"
PERCENTAGE = rf"{NUMBER} ?(?:%|percent|pct)"
MONEY = rf"(?:\$ ?{NUMBER}k?|{NUMBER}k?(?: ?(?:\$|dollars?|bucks|usd))?)"
_UNIT = r"(?:m(?:ins?|inutes?)?|h(?:rs?|ours?)?|d(?:ays?)?|w(?:ks?|eeks?)?)"
_STRETCH = rf"(?:({NUMBER})[ -]?|an? )({_UNIT})(?![a-z]) ?"
STRETCH = rf"(?:{NUMBER}[ -]?|an? ){_UNIT}(?: ?{NUMBER} ?{_UNIT})?"


@dataclass(frozen=True)
class Kind:
    """Every figure is a `Decimal`: a fraction, dollars, a count, seconds, or 1 and 0 for on and off."""

    # From lower-case words; None if they are not such a figure.
    read: Callable[[str], Decimal | None]
    show: Callable[[Decimal], str]
    # As its field of `Rules` holds it.
    stored: Callable[[Decimal], object] = Decimal


def as_figure(stored: Decimal | timedelta | int | None) -> Decimal | None:
    if isinstance(stored, timedelta):
        return Decimal(int(stored.total_seconds()))
    return None if stored is None else Decimal(stored)


def period(length: timedelta) -> str:
    """Such as `24 hours` or `1 hour 30 minutes`."""
    hours, minutes = divmod(int(length.total_seconds()) // 60, 60)
    days, hours = divmod(hours, 24) if hours > 48 else (0, hours)
    parts = (
        days and tr_plural("{count} day", "{count} days", days),
        hours and tr_plural("{count} hour", "{count} hours", hours),
        minutes and tr_plural("{count} minute", "{count} minutes", minutes),
    )
    return " ".join(each for each in parts if each) or tr_context("no length of time", "none")


def _switch_text(figure: Decimal) -> str:
    return tr_context("a rule's state", "on") if figure else tr_context("a rule's state", "off")


def _routing_text(figure: Decimal) -> str:
    return {
        Routing.EQUITY: tr_context("a routing", "equity"),
        Routing.OPTION: tr_context("a routing", "option"),
        Routing.AUTO: tr_context("a routing", "auto"),
    }[Routing(int(figure))]


def _number(words: str) -> Decimal:
    return Decimal(_SMALL.get(words, words.replace(",", "")))


def _before(suffix: str, words: str) -> Decimal | None:
    found = re.fullmatch(rf"({NUMBER}) ?(?:{suffix})", words)
    return _number(found[1]) if found else None


def _fraction(words: str) -> Decimal | None:
    figure = _before(r"%|percent|pct|", words)
    # A bare 0.15 could be 15% or 0.15%.
    return None if figure is None or (0 < figure < 1 and words[-1].isdigit()) else figure / 100


def _money(words: str) -> Decimal | None:
    found = re.search(rf"({NUMBER})(k?)", words) if re.fullmatch(MONEY, words) else None
    return _number(found[1]) * (1000 if found[2] else 1) if found else None


def _whole(figure: Decimal | None) -> Decimal | None:
    return figure if figure is not None and is_whole(figure) else None


def _seconds(words: str) -> Decimal | None:
    if words == "0":
        return ZERO
    if not re.fullmatch(STRETCH, words):
        return None
    total = sum((_number(count or "1") * _SECONDS[unit[0]] for count, unit in re.findall(_STRETCH, words)), ZERO)
    return total if total % 60 == 0 else None


def _days(words: str) -> Decimal | None:
    seconds = _seconds(words)
    return _whole(_before("", words) if seconds is None else seconds / _SECONDS["d"])


def _routing(words: str) -> Decimal | None:
    names = {Routing.EQUITY: "equity|stocks?|shares", Routing.OPTION: "options?|spreads?", Routing.AUTO: "auto(matic)?"}
    return next((Decimal(each) for each, pattern in names.items() if re.fullmatch(pattern, words)), None)


PERCENT = Kind(_fraction, lambda figure: f"{units(figure * 100)}%")
DOLLARS = Kind(_money, lambda figure: dollars(figure).removesuffix(".00"))
MULTIPLE = Kind(lambda words: _before("r|x|", words), lambda figure: f"{units(figure)}R")
COUNT = Kind(lambda words: _whole(_before("(?:a|per) day|", words)), units, int)
DAYS = Kind(_days, lambda figure: tr_plural("{count} day", "{count} days", int(figure)), int)
PERIOD = Kind(
    _seconds, lambda figure: period(timedelta(seconds=int(figure))), lambda figure: timedelta(seconds=int(figure))
)
SWITCH = Kind({"on": ONE, "yes": ONE, "off": ZERO, "no": ZERO}.get, _switch_text, bool)
TIMES = Kind(lambda words: _before("x|", words), lambda figure: f"{units(figure)}x")
ROUTING = Kind(_routing, _routing_text, lambda figure: Routing(int(figure)))
