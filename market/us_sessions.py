"""New York's sessions, from a table: exchange-calendars, and pandas with it, would add a second to each start."""

import json
from datetime import UTC, date, datetime, time, timedelta
from importlib.resources import files

from core.clock import NEW_YORK
from core.market import Session

YEARS = range(2000, 2040)
USUAL_HOURS = "09:30-16:00"


def us_sessions(first: date, last: date) -> list[Session]:
    """Both days included, and within `YEARS`."""
    # The weekdays that are not usual, each with its hours, or with none if it is closed.
    unusual = json.loads((files("market") / "us_sessions.json").read_text("utf-8"))
    sessions = []
    for day in (first + timedelta(days=n) for n in range((last - first).days + 1)):
        if day.weekday() < 5 and (hours := unusual.get(day.isoformat(), USUAL_HOURS)):
            bells = (datetime.combine(day, time.fromisoformat(each), NEW_YORK) for each in hours.split("-"))
            sessions.append(Session(day, *(each.astimezone(UTC) for each in bells)))
    return sessions
