"""Keeps a stake's levels true across a split, so that one never looks like a crash."""

import asyncio
from dataclasses import replace
from datetime import timedelta

from core.clock import Clock
from core.errors import Unavailable, UnknownSymbol
from core.language import tr
from core.market import MarketData
from core.people import Book
from core.stakes import Split, Stake
from core.wording import exits_text, ratio_text
from market import calendar
from storage import audit, passes, stakes
from storage.db import Database, Transaction
from trading import outcomes

_PATIENCE_SECONDS = 5
# A source can list a split some days after it took effect.
_LATE_BY = timedelta(days=3)


class Splits:
    def __init__(self, db: Database, book: Book, market: MarketData, clock: Clock, announce: bool) -> None:
        self._db, self._book, self._market, self._clock, self._announce = db, book, market, clock, announce

    def is_ruled_out(self, stake: Stake) -> bool:
        """For the latest session."""
        opens = calendar.session_at(stake.instrument.calendar, self._clock.now()).opens
        return not stake.instrument.can_split or (stake.splits_checked_at or stake.opened_at) >= opens

    async def check(self, stake: Stake) -> bool:
        """Applies any that the data source lists. False if it did not answer."""
        if not stake.instrument.can_split:
            return True
        now = self._clock.now()
        since = max(stake.opened_at, (stake.splits_checked_at or stake.opened_at) - _LATE_BY)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                actions = await self._market.actions(stake.instrument, since)
        except (Unavailable, UnknownSymbol, TimeoutError):
            return False
        async with self._db.transaction() as tx:
            if latest := await stakes.get(tx, self._book.id, stake.symbol):
                for action in actions:
                    if action.kind == "split" and action.effective > latest.opened_at:
                        latest = await self.apply(tx, latest, Split(action.value, action.effective))
                await stakes.save(tx, self._book.id, replace(latest, splits_checked_at=now))
        return True

    async def apply(self, tx: Transaction, stake: Stake, split: Split) -> Stake:
        """The caller saves it."""
        after, book = stake.after_split(split), self._book
        if after != stake:
            await audit.append(
                tx, self._clock.now(), book.person_id, "rescaled", book_id=book.id, split=split, stake=after
            )
            await passes.wake(tx, book.id)
            if self._announce:
                await outcomes.announce(
                    tx,
                    book,
                    f"split:{book.id}:{stake.symbol}:{split.at}",
                    tr("{symbol} split {ratio}", symbol=stake.symbol, ratio=ratio_text(split.ratio)),
                    tr(
                        "That is no gain or loss. On the new shares, your exits are: {exits}. An Alpaca paper account "
                        "keeps the old quantity and cost, so there they cover fewer shares, and its P&L shows a loss "
                        "that is not real.",
                        exits=exits_text(after.exits, after.instrument),
                    ),
                )
        return after
