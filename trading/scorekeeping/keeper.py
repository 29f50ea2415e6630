"""Keeps each person's settlements up with their cards, their reports and the market."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from core.broker import Account
from core.clock import Clock
from core.errors import Unavailable, UnknownSymbol
from core.instruments import US_CALENDAR
from core.limits import STALE_AFTER
from core.market import MarketData
from core.money import ZERO
from core.scorecard import Ending, Settlement
from market import calendar
from storage import proposals, reports, settlements
from storage.db import Database
from trading.pace import one_by_one
from trading.scorekeeping.benchmark import Benchmark
from trading.scorekeeping.ideas import card_setup, ideas_in, verdict_setup
from trading.scorekeeping.settling import deadline, settle

_AT_ONCE = 4
_PATIENCE_SECONDS = 10
# A card must not wait on a long backlog: what is not reached shows as it was, and the job goes on with it.
_CARD_WAITS_SECONDS = 20
_RETRY_AFTER = timedelta(hours=1)
# By then a late feed has the whole session.
_FEEDS_CATCH_UP = 2 * STALE_AFTER
# After this, prices that are still missing are asked for only when the person looks.
_GIVEN_UP_AFTER = timedelta(days=30)


class Scorekeeper:
    def __init__(self, db: Database, market: MarketData, clock: Clock, accounts: Mapping[int, Account]) -> None:
        self._db, self._market, self._clock, self._accounts = db, market, clock, accounts

    async def run(self) -> None:
        """Takes in new ideas, and looks at each open one after its market's close."""
        async for person_id in one_by_one(await settlements.people_with_ideas(self._db.reader)):
            await self._update(person_id, store=True, is_asked=False)

    async def of(self, person_id: int, store: bool = True) -> list[Settlement]:
        """Up to the minute, and oldest first."""
        return await self._update(person_id, store, is_asked=True)

    async def _update(self, person_id: int, store: bool, is_asked: bool) -> list[Settlement]:
        now = self._clock.now()
        stored = {each.setup.key: each for each in await settlements.of_person(self._db.reader, person_id, now)}
        current = await self._ideas(person_id, stored)
        benchmark, turns = Benchmark(self._market, now), asyncio.Semaphore(_AT_ONCE)

        async def look_at(each: Settlement) -> None:
            async with turns:
                current[each.setup.key] = await self._looked_at(each, benchmark, now)

        due = [each for each in current.values() if _lacks_something(each) and (is_asked or _is_due(each, now))]
        with suppress(TimeoutError):
            async with asyncio.timeout(_CARD_WAITS_SECONDS if is_asked else None):
                await asyncio.gather(*map(look_at, due))
        if store and current != stored:
            async with self._db.transaction() as tx:
                for key in stored.keys() - current.keys():
                    await settlements.drop(tx, stored[key].setup)
                for key, each in current.items():
                    if each != stored.get(key):
                        await settlements.save(tx, person_id, each)
        return sorted(current.values(), key=lambda each: (each.setup.at, each.setup.source_id))

    async def _ideas(
        self, person_id: int, stored: Mapping[tuple[str, int], Settlement]
    ) -> dict[tuple[str, int], Settlement]:
        sql, found = self._db.reader, {key: each for key, each in stored.items() if each.setup.kind == "verdict"}
        for card, fate in ideas_in(await settlements.entry_cards(sql, person_id)):
            if known := stored.get(("card", card.id)):
                found[known.setup.key] = replace(known, setup=replace(known.setup, fate=fate))
            elif proposal := await proposals.get(sql, person_id, card.id):
                account = self._accounts.get(card.book_id)
                rate = account.capabilities.commission_rate if account else ZERO
                if setup := card_setup(proposal, card.created_at, fate, rate):
                    found[setup.key] = Settlement(setup)
        for report_id in await settlements.rated_reports(sql, person_id):
            report = None if ("verdict", report_id) in found else await reports.get(sql, person_id, report_id)
            if report and (setup := verdict_setup(report)):
                found[setup.key] = Settlement(setup)
        return found

    async def _looked_at(self, settlement: Settlement, benchmark: Benchmark, now: datetime) -> Settlement:
        """What is settled stays so, though a feed keeps only coarser bars as they age."""
        setup, outcome = settlement.setup, settlement.outcome
        if outcome.ending is Ending.OPEN:
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    path = await self._market.path(setup.instrument, setup.at)
                    actions = await self._market.actions(setup.instrument, setup.priced_at)
            except (Unavailable, UnknownSymbol, TimeoutError):
                return Settlement(setup, replace(outcome, checked_at=now, unpriced=True))
            outcome = await asyncio.to_thread(settle, setup, path, actions, now)
            if outcome.ending is Ending.OPEN and now > deadline(setup) + _FEEDS_CATCH_UP:
                outcome = replace(outcome, unpriced=True)
        if outcome.ending is not Ending.OPEN and outcome.entered_at and outcome.ended_at:
            outcome = replace(outcome, benchmark=await benchmark.between(outcome.entered_at, outcome.ended_at))
        return Settlement(setup, replace(outcome, checked_at=now))


def _lacks_something(each: Settlement) -> bool:
    return each.outcome.ending is Ending.OPEN or (each.result is not None and each.outcome.benchmark is None)


def _is_due(each: Settlement, now: datetime) -> bool:
    checked, is_open = each.outcome.checked_at, each.outcome.ending is Ending.OPEN
    if checked is None:
        return True
    if checked > deadline(each.setup) + _GIVEN_UP_AFTER:
        return False
    if each.outcome.unpriced:
        return now - checked >= _RETRY_AFTER
    hours = each.setup.instrument.calendar if is_open else US_CALENDAR
    bell = calendar.next_close(hours, checked - _FEEDS_CATCH_UP)
    return checked < bell <= now or bell + _FEEDS_CATCH_UP <= now
