"""What could not be had, and why. It never becomes a zero or a pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from core.errors import DeskError, NoData
from core.language import Language, in_english, spoken, tr, tr_later

T = TypeVar("T")

TOO_FEW_BARS = tr_later("There are too few daily bars for that.")
_NO_DATA, _NO_ANSWER = tr_later("The data source has nothing for that."), tr_later("The data source gave no answer.")


@dataclass(frozen=True)
class Missing:
    """It is shared between people, so its reason is worded only when one of them reads it."""

    why: Callable[[], str]

    @classmethod
    def by(cls, error: DeskError) -> "Missing":
        """A source's own words are had only in the language that it was asked in, and in English."""
        said = {spoken(): str(error)}
        if isinstance(english := in_english(error), str):
            said[Language.ENGLISH] = english
        otherwise = _NO_DATA if isinstance(error, NoData) else _NO_ANSWER
        return cls(lambda: said.get(spoken()) or tr(otherwise))


class Unknown(Exception):
    """Its message says why."""


def had(part: T | Missing) -> T:
    if isinstance(part, Missing):
        raise Unknown(part.why())
    return part


def present(value: T | None, why: str = TOO_FEW_BARS) -> T:
    """`why` is marked for the catalogue: a pass asks this very often, and seldom needs the words."""
    if value is None:
        raise Unknown(tr(why))
    return value
