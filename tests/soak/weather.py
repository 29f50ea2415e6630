"""When the soak looks, and what is down then. One seed gives one plan."""

from dataclasses import dataclass
from datetime import timedelta

from core.instruments import US_CALENDAR
from market import calendar

SERVICES = ("model", "prices", "broker", "Telegram", "Discord", "disk")
_IN_A_SESSION, _OUTSIDE = timedelta(minutes=45), timedelta(hours=6)
_CALM_STEPS = 4


@dataclass
class Spell:
    service: str
    steps: range
    # For how many steps in a row, at most, a desk with room on its disk has met it.
    met: int = 0
    streak: int = 0


def moments(start, days):
    now = start
    while now < start + timedelta(days=days):
        if calendar.session_at(US_CALENDAR, now).is_open(now):
            now += _IN_A_SESSION
        else:
            now = min(now + _OUTSIDE, calendar.next_session(US_CALENDAR, now).opens + timedelta(minutes=5))
        yield now


class Weather:
    """Restarts come in the first third, so that a leak has time to show. In the last sixth nobody does anything."""

    def __init__(self, random, start, days):
        self.moments = list(moments(start, days))
        total = len(self.moments)
        self.halfway, self.quiet_from = total // 2, total * 5 // 6
        self.spells = []
        for service in SERVICES:
            # Only a call shows that the model is back, so someone must still be there to make one.
            last = (self.quiet_from if service == "model" else total) - _CALM_STEPS
            first, length = random.randrange(2, min(40, total // 2)), random.randint(4, 7)
            while first + length < last:
                self.spells.append(Spell(service, range(first, first + length)))
                first, length = first + length + random.randint(12, 90), random.randint(1, 9)
        # A desk does not start on a full disk, and simcord cannot fail a log-in.
        able = [step for step in range(1, total // 3) if not {"disk", "Discord"} & self._around(step)]
        self.restarts = set(random.sample(able, min(len(able), 1 + days // 12)))

    def at(self, step):
        return {each.service: each for each in self.spells if step in each.steps}

    def _around(self, step):
        return {*self.at(step - 1), *self.at(step)}
