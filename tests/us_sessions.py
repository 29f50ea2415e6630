"""`make calendar` writes market/us_sessions.json from exchange-calendars."""

import json
from datetime import date, timedelta

from core.clock import NEW_YORK
from core.instruments import US_CALENDAR
from market.calendar import published_sessions
from market.us_sessions import USUAL_HOURS, YEARS

FIRST, LAST = date(YEARS[0], 1, 1), date(YEARS[-1], 12, 31)


def unusual_weekdays():
    hours = {
        each.day: f"{each.opens.astimezone(NEW_YORK):%H:%M}-{each.closes.astimezone(NEW_YORK):%H:%M}"
        for each in published_sessions(US_CALENDAR, FIRST, LAST)
    }
    days = (FIRST + timedelta(days=n) for n in range((LAST - FIRST).days + 1))
    return {str(day): hours.get(day) for day in days if day.weekday() < 5 and hours.get(day) != USUAL_HOURS}


if __name__ == "__main__":
    print(json.dumps(unusual_weekdays(), indent=0))
