"""A cursor over the words of an order, and the amounts in them as people write them."""

import re
from decimal import Decimal

from core.errors import BadInput
from core.language import tr
from core.naming import term_name
from core.number_words import plain_digits

_MOST_DIGITS = 15

END = r"(?![\w%]|[./-]\w|,\d)"
_NUMBER = r"(?:\d[\d.,]*\d|\d|\.\d+)(?:e[+-]?\d+)?"
AMOUNT = (
    rf"(?P<sign>[-+])?(?P<dollar>\$ ?)?(?P<inner_sign>-)?(?P<number>{_NUMBER})(?P<scale>k|m)?"
    rf"(?P<unit> ?(?:%|percent|pct|\$(?!\w)|usd|dollars?|bucks|shares?|shs?|units?|coins?|contracts?)|r|x)?{END}"
)


class Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def more(self) -> bool:
        while self._text[self._at : self._at + 1] in (" ", ",", ";"):
            self._at += 1
        return self._at < len(self._text)

    def take(self, pattern: str, unless: str | None = None) -> re.Match[str] | None:
        self.more()
        guard = f"(?!{unless})" if unless else ""
        found = re.compile(guard + pattern, re.IGNORECASE).match(self._text, self._at)
        if found:
            self._at = found.end()
        return found

    def word(self) -> str:
        found = self.take(r"[^ ,;]+")
        assert found is not None
        return found[0].rstrip(".!")


def unit_in(found: re.Match[str]) -> str:
    """One of `$`, `%`, `r`, `units` or nothing."""
    unit = (found["unit"] or "").strip().lower()
    if found["dollar"] or unit in ("$", "usd", "dollar", "dollars", "bucks"):
        return "$"
    if unit in ("%", "percent", "pct"):
        return "%"
    return unit if unit in ("", "r") else "units"


def amount_in(found: re.Match[str], name: str, signed: bool = False) -> Decimal:
    typed = found["number"]
    if (digits := plain_digits(typed)) is None:
        raise BadInput(
            tr("I cannot read “{typed}” as a {name}; write it like 1500.25.", typed=typed[:40], name=term_name(name))
        )
    if len(digits.partition(".")[0]) > _MOST_DIGITS or len(digits) > 2 * _MOST_DIGITS:
        raise BadInput(tr("That {name} has too many digits to be real.", name=term_name(name)))
    amount = Decimal(digits) * {"k": 1000, "m": 1_000_000}.get((found["scale"] or "").lower(), 1)
    if amount == 0 or (not signed and "-" in (found["sign"], found["inner_sign"])):
        raise BadInput(tr("A {name} must be above zero.", name=term_name(name)))
    return amount
