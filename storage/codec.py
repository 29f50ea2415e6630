"""Frozen dataclasses to JSON and back."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json

T = TypeVar("T")


def dump(value: object) -> str:
    return to_json(value).decode()


def dump_changed(value: object) -> str:
    """Leaves out each field that has its default."""
    kind: type = type(value)
    return _adapter(kind).dump_json(value, exclude_defaults=True).decode()


def load(kind: type[T], text: str) -> T:
    value: T = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    return value


def revive(kind: type[T], parsed: object) -> T:
    """As `load`, for JSON that is already parsed."""
    value: T = _adapter(kind).validate_python(parsed)  # type: ignore[arg-type]
    return value


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
