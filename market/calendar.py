"""Trading hours, from exchange-calendars."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from core.instruments import ALWAYS_OPEN, US_CALENDAR, Instrument
from core.market import Session
from market.us_sessions import YEARS, us_sessions

_DAY = timedelta(days=1)
_YEARS_AT_ONCE = 8
_LONGEST_CLOSURE_DAYS = 30


def session_at(calendar: str | None, now: datetime) -> Session:
    """The session in progress, or else the last one."""
    today = now.astimezone(UTC).date()
    recent = sessions_between(calendar, today - _LONGEST_CLOSURE_DAYS * _DAY, today + _DAY)
    return next(session for session in reversed(recent) if session.opens <= now)


def session_before(calendar: str | None, session: Session) -> Session:
    return session_at(calendar, session.opens - timedelta(seconds=1))


def last_closed(calendar: str | None, now: datetime) -> Session:
    session = session_at(calendar, now)
    return session_before(calendar, session) if session.is_open(now) else session


def next_session(calendar: str | None, now: datetime) -> Session:
    """The first to open after `now`."""
    today = now.astimezone(UTC).date()
    coming = sessions_between(calendar, today, today + _LONGEST_CLOSURE_DAYS * _DAY)
    return next(session for session in coming if session.opens > now)


def next_close(calendar: str | None, now: datetime) -> datetime:
    session = session_at(calendar, now)
    return session.closes if session.is_open(now) else next_session(calendar, now).closes


def session_on(instrument: Instrument, day: date) -> Session:
    """For a day that has a bar. Where the calendar knows no such session, the whole local day."""
    if instrument.calendar and (known := sessions_between(instrument.calendar, day, day)):
        return known[0]
    opens = datetime.combine(day, time(), ZoneInfo(instrument.timezone))
    return Session(day, opens.astimezone(UTC), (opens + _DAY).astimezone(UTC))


def sessions_on(instrument: Instrument, days: Sequence[date]) -> list[Session]:
    """`session_on` for each of many days, oldest first."""
    spanned = sessions_between(instrument.calendar, days[0], days[-1]) if days and instrument.calendar else ()
    known = {each.day: each for each in spanned}
    return [known.get(day) or session_on(instrument, day) for day in days]


def sessions_between(calendar: str | None, first: date, last: date) -> list[Session]:
    """Both days included. Unknown hours count as always open."""
    sessions: list[Session] = []
    for era in range(first.year // _YEARS_AT_ONCE, last.year // _YEARS_AT_ONCE + 1):
        known = _era(calendar or ALWAYS_OPEN, era)
        start = bisect_left(known, first, key=lambda session: session.day)
        sessions += known[start : bisect_right(known, last, key=lambda session: session.day)]
    return sessions


def bells(after: datetime, through: datetime) -> Iterator[datetime]:
    """Every US open and close and every turn of the coins' day, in order."""
    moments = {
        moment
        for calendar in (US_CALENDAR, ALWAYS_OPEN)
        for session in sessions_between(calendar, after.date() - _DAY, through.date() + _DAY)
        for moment in (session.opens, session.closes)
    }
    yield from sorted(moment for moment in moments if after < moment <= through)


def warm_up(calendar: str | None, now: datetime) -> None:
    """Does the slow first load. Call it off the event loop."""
    today = now.date()
    sessions_between(calendar, today - 400 * _DAY, today + _LONGEST_CLOSURE_DAYS * _DAY)


@lru_cache(maxsize=64)
def _era(calendar: str, era: int) -> list[Session]:
    first, last = date(era * _YEARS_AT_ONCE, 1, 1), date((era + 1) * _YEARS_AT_ONCE - 1, 12, 31)
    if calendar == ALWAYS_OPEN:
        midnights = (datetime.combine(first + n * _DAY, time(), UTC) for n in range((last - first).days + 1))
        return [Session(midnight.date(), midnight, midnight + _DAY) for midnight in midnights]
    if calendar == US_CALENDAR and first.year in YEARS and last.year in YEARS:
        return us_sessions(first, last)
    return published_sessions(calendar, first, last)


def published_sessions(calendar: str, first: date, last: date) -> list[Session]:
    """Straight from exchange-calendars, which is slow."""
    import exchange_calendars

    try:
        schedule = exchange_calendars.get_calendar(calendar, start=str(first), end=str(last)).schedule
    except ValueError:
        # Its holidays are not on record for these years, as Tokyo's are not before 1997.
        return []
    columns = (schedule.index.date, schedule["open"].dt.to_pydatetime(), schedule["close"].dt.to_pydatetime())
    return [Session(*each) for each in zip(*columns, strict=True)]
