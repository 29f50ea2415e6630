"""Time is injected, so that replay and tests can own it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime, time
from typing import Protocol
from zoneinfo import ZoneInfo

from core.dates import date_text, day_text
from core.language import tr

NEW_YORK = ZoneInfo("America/New_York")
_shown_zone = ContextVar("shown_zone", default=NEW_YORK)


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


@contextmanager
def times_shown_in(zone: ZoneInfo) -> Iterator[None]:
    """For this task and those that it starts: the zone of the person being answered."""
    token = _shown_zone.set(zone)
    try:
        yield
    finally:
        _shown_zone.reset(token)


def market_day(moment: datetime) -> date:
    """The date in New York, by which the desk counts its days."""
    return moment.astimezone(NEW_YORK).date()


def day_start(moment: datetime) -> datetime:
    return datetime.combine(market_day(moment), time(), NEW_YORK)


def market_time(moment: datetime) -> str:
    """Such as `Mon 17 Aug 2026, 10:00 ET`."""
    local = moment.astimezone(_shown_zone.get())
    return tr("{day}, {time:%H:%M} {zone}", day=day_text(local, with_year=True), time=local, zone=_zone_name(local))


def dated_time(moment: datetime) -> str:
    """Such as `17 Aug 2026, 10:00 ET`."""
    local = moment.astimezone(_shown_zone.get())
    return tr("{day}, {time:%H:%M} {zone}", day=date_text(local, with_year=True), time=local, zone=_zone_name(local))


def short_time(moment: datetime) -> str:
    """Such as `17 Aug 10:00 ET`."""
    local = moment.astimezone(_shown_zone.get())
    return tr("{day} {time:%H:%M} {zone}", day=date_text(local), time=local, zone=_zone_name(local))


def short_date(moment: datetime) -> str:
    """Such as `17 Aug 2026`."""
    return date_text(moment.astimezone(_shown_zone.get()), with_year=True)


def _zone_name(local: datetime) -> str:
    name = local.tzname() or ""
    return tr("ET") if local.tzinfo is NEW_YORK else name if name.isalpha() else f"UTC{name}"
