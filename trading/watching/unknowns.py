"""What could not be had, and why. It never becomes a zero or a pass."""

from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Missing:
    why: str


class Unknown(Exception):
    """Its message says why."""


def had(part: T | Missing) -> T:
    if isinstance(part, Missing):
        raise Unknown(part.why)
    return part


def present(value: T | None, why: str = "There are too few daily bars for that.") -> T:
    if value is None:
        raise Unknown(why)
    return value
