"""Reads the figures and times in Alpaca's JSON, any of which can be absent, null or empty."""

from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

Json = Mapping[str, Any]
# A GET with its query. It gives None for a 404, and raises `Unavailable`.
Read = Callable[[str, Json | None], Awaitable[Any]]


def number(raw: Json, name: str) -> Decimal | None:
    return None if raw.get(name) in (None, "") else Decimal(str(raw[name]))


def moment(raw: Json, name: str) -> datetime | None:
    return datetime.fromisoformat(raw[name]) if raw.get(name) else None


def last_change(order: Json) -> datetime:
    return moment(order, "filled_at") or moment(order, "updated_at") or datetime.fromisoformat(order["created_at"])
