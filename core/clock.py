"""Time is injected, so that replay and tests can own it."""

from datetime import UTC, datetime
from typing import Protocol
from zoneinfo import ZoneInfo

NEW_YORK = ZoneInfo("America/New_York")


class Clock(Protocol):
    def now(self) -> datetime: ...


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)


class ManualClock:
    def __init__(self, start: datetime) -> None:
        self.move_to(start)

    def now(self) -> datetime:
        return self._now

    def move_to(self, moment: datetime) -> None:
        self._now = moment.astimezone(UTC)


def market_time(moment: datetime) -> str:
    """Such as `Mon 17 Aug 2026, 10:00 ET`."""
    local = moment.astimezone(NEW_YORK)
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M} ET"


def short_time(moment: datetime) -> str:
    """Such as `17 Aug 10:00 ET`."""
    local = moment.astimezone(NEW_YORK)
    return f"{local.day} {local:%b %H:%M} ET"
