"""The one alert that covers a whole book: earnings coming up for whatever is held or watched."""

import logging
from dataclasses import replace
from datetime import datetime, timedelta

from core.clock import Clock
from core.instruments import AssetKind, Instrument
from core.language import listed, speaking, tr
from core.limits import SLOW_CHECKS_EVERY
from core.options import underlying_symbol
from core.tripwires import Tripwire
from market.directory import DIRECTORY
from storage import people, stakes, watchlists
from storage.db import Database, Sql
from trading.snapshots import known
from trading.watching.firing import Outcome, record
from trading.watching.unknowns import Missing
from trading.watching.watcher import Watcher

log = logging.getLogger(__name__)

# An estimated date moves when it is confirmed, and is still the same report.
_SAME_REPORT_WITHIN = timedelta(days=30)


async def companies_of(sql: Sql, person_id: int) -> list[Instrument]:
    books = await people.books_of(sql, person_id)
    held = [_company(each.instrument) for book in books for each in (await stakes.of_book(sql, book.id)).values()]
    followed = {each.symbol: each for each in (*held, *await watchlists.of(sql, person_id))}
    return [each for each in followed.values() if each.kind is AssetKind.STOCK]


def _company(held: Instrument) -> Instrument:
    if (symbol := underlying_symbol(held)) == held.symbol:
        return held
    return DIRECTORY[symbol].instrument if symbol in DIRECTORY else Instrument(symbol, symbol)


class EarningsWatch:
    def __init__(self, db: Database, clock: Clock, watcher: Watcher) -> None:
        self._db, self._clock, self._watcher = db, clock, watcher
        self._checked_at: dict[int, datetime] = {}

    async def run(self) -> None:
        watched, now = [each for each in await self._watcher.tripwires() if each.is_for_the_book], self._clock.now()
        self._checked_at = {key: at for key, at in self._checked_at.items() if now - at < SLOW_CHECKS_EVERY}
        due = [each for each in watched if each.id not in self._checked_at]
        languages = await people.languages(self._db.reader) if due else {}
        for tripwire in due:
            self._checked_at[tripwire.id] = now
            try:
                with speaking(languages[tripwire.person_id]):
                    outcome = await self._check(tripwire)
                if outcome.after != tripwire:
                    async with self._db.transaction() as tx:
                        await record(tx, [outcome], now)
            except Exception:
                log.exception("The earnings of alert %s could not be checked", tripwire.id)

    async def _check(self, tripwire: Tripwire) -> Outcome:
        companies, now = await companies_of(self._db.reader, tripwire.person_id), self._clock.now()
        measured = await known(lambda each: self._watcher.measure([replace(tripwire, instrument=each)]), companies)
        told = {
            key: day for key, day in tripwire.standing.told_earnings.items() if now.date() - day < _SAME_REPORT_WITHIN
        }
        findings, unanswered = [], {each.symbol for each in companies}
        for symbol, ((measurer, check),) in measured.items():
            if not isinstance(measurer.evidence.earnings, Missing):
                unanswered.discard(symbol)
            if check.is_met and symbol not in told and (day := next(check.readings).day):
                findings.append(measurer.finding(check))
                told[symbol] = day
        standing = replace(tripwire.standing, told_earnings=told)
        why = tr("The data source gave no answer for {symbols}.", symbols=listed(sorted(unanswered)[:10]))
        standing = standing.unchecked(why, now) if unanswered else standing.checked()
        return Outcome(tripwire, replace(tripwire, standing=standing), findings)
