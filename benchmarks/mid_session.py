"""The `pocketdesk` program with its clock set back to a recorded session, so that orders go out at any hour.

With `YAHOO_STAND_IN`, the real yfinance gets made-up charts of KO in place of the network's.
"""

import os
from datetime import UTC, datetime, timedelta

from core.clock import NEW_YORK, SystemClock

SESSION = datetime(2026, 8, 21, 10, 30, tzinfo=NEW_YORK)


def set_clock_back(seconds):
    SystemClock.now = lambda self: datetime.now(UTC) - timedelta(seconds=seconds)


def stand_in_for_yahoo():
    # The stand-in needs `requests`, but a real desk holds this in memory.
    import curl_cffi.requests  # noqa: F401

    from market import calendar
    from market.yahoo import client
    from tests.standins.yahoo import YahooTransport, chart

    yahoo, sessions = YahooTransport(), calendar.sessions_between("XNYS", SESSION.date().replace(2024), SESSION.date())
    yahoo.charts["KO"] = chart("KO", [(s.opens, 70 + n % 3, 73, 69, 70 + n % 2) for n, s in enumerate(sessions)])
    client.new_session = lambda: yahoo.session


if __name__ == "__main__":
    from bot import router
    from bot.cli import main

    # One person stands for many here.
    router.MAX_MESSAGES_PER_MINUTE = 10**6
    set_clock_back(float(os.environ["SECONDS_BACK"]))
    if os.environ.get("YAHOO_STAND_IN"):
        stand_in_for_yahoo()
    main()
