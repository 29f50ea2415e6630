"""Briefs, reviews and the day's result explained, made by code alone: on request, or on a schedule."""

from dataclasses import replace

from core.briefs import Brief, aside
from core.clock import short_time
from core.errors import BadInput
from core.language import tr, tr_later
from core.market import MarketData
from core.schedule_words import read_schedule
from core.schedules import Schedule
from market.news import News
from storage import stakes
from storage.db import Database
from trading.briefs.daily import daily_brief
from trading.briefs.look import Look
from trading.briefs.weekly import weekly_review
from trading.briefs.why import explain_day
from trading.snapshots import Snapshots
from trading.timetable import Routine, Run, Told
from trading.watching.theses import Theses

BRIEF, REVIEW = "brief", "review"
_OFF = ("off", "stop", "none", "never", "cancel")
_FRIDAY = 4


class Briefs:
    def __init__(self, db: Database, market: MarketData, snapshots: Snapshots, news: News, theses: Theses) -> None:
        self._theses = theses
        self._db, self._market, self._snapshots, self._news = db, market, snapshots, news
        self.routines = {
            BRIEF: Routine(tr_later("brief"), "/brief", self._scheduled_brief, skips_holidays=True),
            # A week that ends on a holiday still gets its review.
            REVIEW: Routine(tr_later("weekly review"), "/brief weekly", self._scheduled_review),
        }

    async def daily(self, book_id: int, coins_only: bool = False) -> Brief:
        return await daily_brief(await self._look(book_id, coins_only))

    async def weekly(self, book_id: int) -> Brief:
        return await weekly_review(await self._look(book_id))

    async def why(self, book_id: int, presumed: int = 0) -> Brief:
        return await explain_day(await self._look(book_id), self._news, presumed)

    async def _look(self, book_id: int, coins_only: bool = False) -> Look:
        return Look(self._db, self._market, await self._snapshots.take(book_id), self._theses, coins_only)

    async def _scheduled_brief(self, run: Run) -> Told | None:
        if run.holiday:
            held = await stakes.of_book(self._db.reader, run.book.id)
            if not any(each.instrument.is_crypto for each in held.values()):
                return None
        brief = await self.daily(run.book.id, coins_only=run.holiday)
        return None if run.holiday and all(each.aside for each in brief.points) else _told(brief, run)

    async def _scheduled_review(self, run: Run) -> Told:
        return _told(await self.weekly(run.book.id), run)


def schedule_for(kind: str, words: str) -> Schedule | None:
    """None for `off`. Raises as `read_schedule` does."""
    if words.lower() in _OFF:
        return None
    if kind == BRIEF:
        return read_schedule(words)
    schedule = read_schedule(words, (_FRIDAY,))
    if len(schedule.days) * (len(schedule.times) + len(schedule.bells)) > 1:
        raise BadInput(tr("The review comes once a week, so give one day and one time, such as “fri 5pm”."))
    return schedule


def _told(brief: Brief, run: Run) -> Told:
    if run.late:
        late = tr(
            "Late: this was due on {time}, when I could not send it. Its figures are current.", time=short_time(run.due)
        )
        brief = replace(brief, lead=(late, *brief.lead))
    elif brief.kind == BRIEF and not all(each.aside for each in brief.points):
        # It may wait for a chat app that is down.
        brief = replace(brief, points=(*brief.points, aside(tr("As of {time}.", time=short_time(run.due)))))
    return Told("brief", {"brief": brief})
