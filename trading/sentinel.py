"""The sentinel: it looks at every position, and hands the executor what a card or a standing rule has approved."""

import asyncio
from dataclasses import replace
from datetime import datetime

from core.clock import Clock
from core.due_exits import due_exit
from core.errors import BadInput, Unavailable
from core.instruments import SWEEP_FUND, US_CALENDAR
from core.language import tr
from core.limits import SENTINEL_EVERY, WATCHED_EXITS_EVERY
from core.market import MarketData
from core.money import dollars
from core.people import Book
from core.plans import ProposalStatus
from core.sentinel_rules import (
    idle_cash,
    sweep_plan,
)
from core.stakes import Stake
from market import calendar
from storage import passes, proposals, stakes
from storage.db import Database
from storage.passes import Pass
from trading import questions
from trading.snapshots import Snapshots
from trading.splits import Splits
from trading.tending import Tending


class Sentinel:
    def __init__(
        self, db: Database, book: Book, market: MarketData, clock: Clock, snapshots: Snapshots, splits: Splits
    ) -> None:
        self._db, self._book, self._market = db, book, market
        self._clock, self._snapshots, self._splits = clock, snapshots, splits
        self._lock = asyncio.Lock()
        self._swept_at: datetime | None = None

    async def pass_if_due(self) -> bool:
        """Whether it left work for the executor. Raises `Unavailable`, and then tries again in a minute."""
        async with self._lock:
            sql, book_id, now = self._db.reader, self._book.id, self._clock.now()
            if (due := await passes.next_at(sql, book_id)) and now < due:
                return False
            async with self._db.transaction() as tx:
                await passes.begin(tx, book_id, now + WATCHED_EXITS_EVERY)
            unchecked = [
                each for each in (await stakes.of_book(sql, book_id)).values() if not self._splits.is_ruled_out(each)
            ]
            await asyncio.gather(*map(self._splits.check, unchecked))
            in_hand = await proposals.with_status(sql, book_id, ProposalStatus.APPROVED, ProposalStatus.EXECUTING)
            tending = Tending(await self._snapshots.take(book_id, with_dealings=True), self._splits)
            busy = {each.plan.symbol for each in in_hand}
            for symbol in sorted(tending.snapshot.dealings):
                if symbol in busy:
                    tending.soon = True
                    tending.findings.append(tr("{symbol}: an order is on its way.", symbol=symbol))
                else:
                    await self._look_at(symbol, tending)
            if not in_hand and not tending.acted:
                await self._sweep(tending)
            async with self._db.transaction() as tx:
                await questions.offer_stops(tx, tending.snapshot, tending.unprotected)
                done = Pass(now, len(tending.snapshot.positions), tuple(tending.findings))
                await passes.finish(tx, book_id, done, _next_pass(tending))
            return tending.acted

    async def _look_at(self, symbol: str, tending: Tending) -> None:
        snapshot = tending.snapshot
        protection, stake = snapshot.protection(symbol), snapshot.stakes.get(symbol)
        if not protection.is_settled:
            tending.soon = True
            tending.findings.append(tr("{symbol}: the broker's quantity has not settled yet.", symbol=symbol))
            return
        due = due_exit(snapshot, symbol)
        # However lately it was checked: a source can list a split some time after the open.
        splits_checked = await self._splits.check(stake) if stake and due else False
        async with self._db.transaction() as tx:
            latest = await stakes.get(tx, self._book.id, symbol)
            if _apart_from_checks(latest) != _apart_from_checks(stake):
                # The snapshot is out of date for it.
                await passes.wake(tx, self._book.id)
            elif latest is None:
                await tending.remove_orphans(tx, symbol)
            else:
                after = await tending.close(tx, latest, due, splits_checked) if due else await tending.tend(tx, latest)
                if after != latest:
                    await stakes.save(tx, self._book.id, after)

    async def _sweep(self, tending: Tending) -> None:
        snapshot, now = tending.snapshot, tending.snapshot.now
        is_open = calendar.session_at(US_CALENDAR, now).is_open(now)
        if (
            not (cash := idle_cash(snapshot))
            or not is_open
            or (self._swept_at and now - self._swept_at < SENTINEL_EVERY)
        ):
            return
        try:
            fund = await self._market.lookup(SWEEP_FUND)
            snapshot = await self._snapshots.take(self._book.id, fund)
        except (Unavailable, BadInput):
            tending.findings.append(tr("The sweep waits: there is no data for {fund}.", fund=SWEEP_FUND))
            return
        if plan := sweep_plan(fund, snapshot):
            self._swept_at = now
            async with self._db.transaction() as tx:
                why = tr("{cash} was idle above your reserve, and the sweep is on.", cash=dollars(cash))
                await tending.act(tx, plan, "rule:sweep", why)


def _apart_from_checks(stake: Stake | None) -> Stake | None:
    return stake and replace(stake, splits_checked_at=None)


def _next_pass(tending: Tending) -> datetime:
    now = tending.snapshot.now
    if tending.soon:
        return now + WATCHED_EXITS_EVERY
    return min(now + SENTINEL_EVERY, calendar.next_session(US_CALENDAR, now).opens)
