"""A book's performance, from its broker's history or else the desk's own marks."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime

from core.broker import Account
from core.clock import Clock
from core.instruments import US_CALENDAR
from core.market import MarketData
from core.metrics import trade_metrics
from core.money import ZERO, to_cents
from core.performance import Mark, Record, time_weighted, trade_results
from core.snapshot import Snapshot
from market import calendar
from storage import orders, spending
from storage.db import Database
from trading.scorekeeping.benchmark import Benchmark
from trading.scorekeeping.marks import Marks
from trading.snapshots import Snapshots

_EVER = datetime.min.replace(tzinfo=UTC)


class Performance:
    def __init__(
        self, db: Database, market: MarketData, clock: Clock, snapshots: Snapshots, accounts: Mapping[int, Account]
    ) -> None:
        self._db, self._market, self._snapshots, self._accounts = db, market, snapshots, accounts
        self.marks = Marks(db, market, clock, snapshots, accounts)

    async def of(self, book_id: int) -> Record:
        """It ends at the equity that /balance shows. Raises `Unavailable` if the broker does not answer."""
        sql, snapshot = self._db.reader, await self._snapshots.take(book_id)
        today = calendar.session_at(US_CALENDAR, snapshot.now).day
        if snapshot.capabilities.keeps_history:
            history = await self._accounts[book_id].history(_last_close_before(snapshot), today)
        else:
            history = await self.marks.history(snapshot)
        history = replace(history, estimated=tuple(sorted({*history.estimated, *snapshot.unpriced})))
        marks = [*history.marks, Mark(today, to_cents(snapshot.equity), history.latest_flow)]
        fills = [each.order for each in reversed(await orders.history(sql, book_id, 0, -1))]
        results = trade_results(fills)
        uses = await spending.since(sql, _EVER, snapshot.now, apart=snapshot.book.person_id)
        return Record(
            points=time_weighted(marks, await Benchmark(self._market, snapshot.now).by_day(marks[0].day)),
            history=history,
            trades=trade_metrics([each for each in results if each is not None]),
            unknown_trades=results.count(None),
            missing_days=len(calendar.sessions_between(US_CALENDAR, marks[0].day, today)) - len({m.day for m in marks}),
            model_cost=sum((each.spent for each in uses if each.person_id == snapshot.book.person_id), ZERO),
        )


def _last_close_before(snapshot: Snapshot) -> date:
    """The day of the last close before the book was connected, and before the latest session in any case."""
    latest = calendar.session_at(US_CALENDAR, snapshot.now)
    closed = calendar.last_closed(US_CALENDAR, snapshot.book.connected_at or snapshot.now)
    return min(closed.day, calendar.session_before(US_CALENDAR, latest).day)
