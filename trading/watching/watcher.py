"""The pass over every computed criterion. It asks no model, and does the work of a symbol once for everyone."""

import asyncio
import logging
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from core.clock import Clock
from core.criteria.readings import Check
from core.errors import DiskFull
from core.language import Language, speaking, tr, tr_later
from core.money import ONE
from core.stakes import Stake
from core.tripwires import Purpose, Tripwire
from storage import firings, people, stakes, tripwires
from storage.db import Database
from trading.watching.evidence import Evidence, Gatherer
from trading.watching.firing import Outcome, record
from trading.watching.measuring import Measurer
from trading.watching.stepping import stepped

log = logging.getLogger(__name__)

# Few, so that a quote for an order never queues for long.
_SYMBOLS_AT_ONCE = 3
# What has been found by then is told, without waiting for a symbol that is slow.
_TELL_WITHIN_SECONDS = 2
_BAR = timedelta(minutes=5)
_READ_AT_ONCE = 500
_FAULT = tr_later("Something went wrong on my side, and it is in the log.")
_NEVER = datetime.min.replace(tzinfo=UTC)


class Watcher:
    def __init__(self, db: Database, clock: Clock, gatherer: Gatherer, fetches_a_pass: float = math.inf) -> None:
        """Once a pass has made `fetches_a_pass`, the symbols that are left go first in the next one."""
        self._db, self._clock, self._gatherer, self._fetches_a_pass = db, clock, gatherer, fetches_a_pass
        self._known: dict[int, Tripwire] = {}
        self._checked_at: dict[str, datetime] = {}
        self._passing, self._reading = asyncio.Lock(), asyncio.Lock()

    async def tripwires(self) -> Collection[Tripwire]:
        """Everyone's. Only those that have changed are read again."""
        async with self._reading:
            versions = await tripwires.versions(self._db.reader)
            known = {key: each for key, each in self._known.items() if versions.get(key) == each.version}
            changed = [key for key in versions if key not in known]
            for start in range(0, len(changed), _READ_AT_ONCE):
                batch = await tripwires.with_ids(self._db.reader, changed[start : start + _READ_AT_ONCE])
                known |= {each.id: each for each in batch}
            self._known = known
            return known.values()

    async def run(self) -> None:
        async with self._passing:
            by_symbol: dict[str, list[Tripwire]] = {}
            for each in await self.tripwires():
                if each.criterion.rule and not each.is_for_the_book:
                    by_symbol.setdefault(each.symbol, []).append(each)
            self._gatherer.keep_only(by_symbol)
            self._checked_at = {symbol: self._checked_at.get(symbol, _NEVER) for symbol in by_symbol}
            if by_symbol:
                await self._pass(by_symbol[symbol] for symbol in sorted(by_symbol, key=self._checked_at.__getitem__))

    async def next_price(self) -> datetime | None:
        """For a replay: the end of the next intraday bar, if there are any of a symbol whose price is watched."""
        now = self._clock.now()
        followed = {
            each.instrument for each in await self.tripwires() if any(c.needs_quote for c in each.criterion.conditions)
        }
        for instrument in followed:
            if await self._gatherer.moves_within_the_day(instrument):
                return now + _BAR - (now - _NEVER) % _BAR
        return None

    async def measure(self, watched: Sequence[Tripwire]) -> list[tuple[Measurer, Check]]:
        """Where each of one person's tripwires on one symbol stands now. Nothing is stored."""
        if not watched:
            return []
        first = watched[0]
        evidence = await self._gatherer.gather(first.instrument, watched)
        held = await stakes.anywhere(self._db.reader, first.person_id, first.symbol, first.book_id)
        measurers = [Measurer.of(evidence, each, held[1] if held else None) for each in watched]
        return [(each, each.check()) for each in measurers]

    async def _pass(self, groups: Iterable[list[Tripwire]]) -> None:
        snoozed = {each.tripwire_id for each in await firings.snoozed(self._db.reader)}
        languages = await people.languages(self._db.reader)
        allowed, queue, found = self._gatherer.fetches + self._fetches_a_pass, iter(list(groups)), list[Outcome]()

        async def work() -> None:
            while self._gatherer.fetches < allowed and (watched := next(queue, None)):
                self._checked_at[watched[0].symbol] = self._clock.now()
                outcomes = await self._check(watched, snoozed, languages)
                found.extend(outcomes)

        async with asyncio.TaskGroup() as group:
            working = {group.create_task(work()) for _ in range(_SYMBOLS_AT_ONCE)}
            while working:
                _, working = await asyncio.wait(working, timeout=_TELL_WITHIN_SECONDS)
                ready, found[:] = found[:], []
                if ready:
                    # What is not stored is found again by the next pass.
                    with suppress(DiskFull):
                        async with self._db.transaction() as tx:
                            await record(tx, ready, self._clock.now())

    async def _check(
        self, watched: list[Tripwire], snoozed: Collection[int | None], languages: Mapping[int, Language]
    ) -> list[Outcome]:
        instrument = watched[0].instrument
        # A source's error remembers its English, so asking in the other language serves both.
        others = (languages[each.person_id] for each in watched if languages[each.person_id] is not Language.ENGLISH)
        try:
            with speaking(next(others, Language.ENGLISH)):
                evidence = await self._gatherer.gather(instrument, watched)
            held = await stakes.all_in(self._db.reader, instrument.symbol)
        except Exception:
            log.exception("The data of %s could not be gathered", instrument.symbol)
            evidence, held = None, {}
        outcomes = []
        for each in watched:
            with speaking(languages[each.person_id]):
                outcomes.append(self._checked(each, evidence, held, snoozed) if evidence else self._failed(each))
        return [each for each in outcomes if each.findings or each.after != each.before]

    def _checked(
        self,
        tripwire: Tripwire,
        evidence: Evidence,
        held: Mapping[int, Mapping[int, Stake]],
        snoozed: Collection[int | None],
    ) -> Outcome:
        try:
            return _outcome(
                tripwire, Measurer.of(evidence, tripwire, _stake_for(tripwire, held)), tripwire.id in snoozed
            )
        except Exception:
            if tripwire.standing.why_unchecked != tr(_FAULT):
                log.exception("Criterion %s could not be checked", tripwire.id)
            return self._failed(tripwire)

    def _failed(self, tripwire: Tripwire) -> Outcome:
        return Outcome(tripwire, replace(tripwire, standing=tripwire.standing.unchecked(tr(_FAULT), self._clock.now())))


def _stake_for(tripwire: Tripwire, held: Mapping[int, Mapping[int, Stake]]) -> Stake | None:
    theirs = held.get(tripwire.person_id, {})
    return theirs.get(tripwire.book_id) or next(iter(theirs.values()), None)


def _outcome(before: Tripwire, measurer: Measurer, is_snoozed: bool) -> Outcome:
    standing, finding = stepped(measurer)
    tripwire = measurer.tripwire
    is_moot = is_snoozed or (tripwire.purpose is Purpose.ENTRY and measurer.stake is not None)
    splits = [each.ratio for each in measurer.evidence.splits if each.at > before.levels_as_of]
    return Outcome(
        before,
        tripwire if standing == tripwire.standing else replace(tripwire, standing=standing),
        [finding] if finding and not is_moot else (),
        math.prod(splits, start=ONE),
    )
