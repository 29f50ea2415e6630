"""Brings a paper book's orders and holdings through all that the market has done since they were last looked at."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time, timedelta
from decimal import Decimal

from brokers import matching, paper_ledger
from core.clock import NEW_YORK, Clock
from core.errors import NoData, Unavailable
from core.exits import reaches
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.limits import CLOSE_SETTLES_AFTER, STALE_AFTER
from core.market import Bar, CorporateAction, Hours, MarketData, Quote, Session, Timeframe
from core.money import to_cents
from core.options import Option
from core.orders import Order, Role, Side, grouped
from core.people import Book
from storage import paper
from storage.db import Database, Sql, Transaction
from storage.paper import Holding, Resting

# An order must not wait long on a feed that is down.
PATIENCE_SECONDS = 5
_SELDOM = timedelta(minutes=30)
# A feed can list a dividend some days after it took effect.
_ACTIONS_LATE_BY = timedelta(days=3)


class PaperTape:
    def __init__(
        self, db: Database, book: Book, market: MarketData, hours: Hours, clock: Clock, commission_rate: Decimal
    ) -> None:
        self._db, self._book, self._market, self._hours, self._clock = db, book, market, hours, clock
        self._commission_rate = commission_rate
        self._actions_checked: dict[str, datetime] = {}
        self._bars_asked: dict[str, datetime] = {}

    async def price_for(self, instrument: Instrument, side: Side) -> Decimal | None:
        """What a marketable order would get now, if one can fill."""
        quote = await self._live_quote(instrument)
        return _price_for(quote, instrument, side) if quote else None

    async def catch_up(self, instrument: Instrument) -> None:
        """Raises `Unavailable`."""
        now, symbol = self._clock.now(), instrument.symbol
        session = self._hours(instrument.calendar, now)
        resting = await self._resting(self._db.reader, symbol)
        holding = await paper.holding(self._db.reader, self._book.id, symbol)
        if not resting and not holding:
            return
        if instrument.kind is AssetKind.OPTION:
            await self._catch_up_option(instrument, bool(resting), now)
            return
        cursors = [each.matched_through for each in resting]
        if holding and holding.position.liquidation and holding.matched_through:
            cursors.append(holding.matched_through)
        bars = await self._bars_since(instrument, min(cursors), session, now) if cursors else ()

        # Bars come adjusted for splits, so no order may fill until a split has been ruled out.
        groups = grouped(each.order for each in resting).values()
        moves = any(matching.match(group, bar) != group for bar in bars for group in groups)
        actions: Sequence[CorporateAction] | None = None
        if moves or self._actions_are_due(instrument, session, now):
            oldest = min([each.order.placed_at for each in resting] + ([holding.opened_at] if holding else []))
            if checked := self._actions_checked.get(symbol):
                oldest = max(oldest, checked - _ACTIONS_LATE_BY)
            actions = await self._actions(instrument, oldest)
        if bars or actions or any(each.order.expires_at for each in resting):
            async with self._db.transaction() as tx:
                await self._replay(tx, symbol, bars, actions or (), now)
        if actions is not None:
            self._actions_checked[symbol] = now

    async def _live_quote(self, instrument: Instrument) -> Quote | None:
        now = self._clock.now()
        session = self._hours(instrument.calendar, now)
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                quote = await self._market.quote(instrument) if session.is_open(now) else None
            if quote and not quote.from_outage and not quote.is_stale(session, now):
                return quote
        return None

    async def _catch_up_option(self, instrument: Instrument, has_orders: bool, now: datetime) -> None:
        """There are no bars, so an order meets only the quotes that the desk sees."""
        option, symbol = Option.of(instrument), instrument.symbol
        if has_orders:
            quote = await self._live_quote(instrument)
            async with self._db.transaction() as tx:
                for order in (each.order for each in await self._resting(tx, symbol)):
                    price = quote and _price_for(quote, instrument, order.side)
                    after = matching.match([order], Bar.flat(now, price)) if price else matching.expire([order], now)
                    await self._store(tx, [order], after, now)
        last = self._hours(instrument.calendar, datetime.combine(option.expiry, time.max, NEW_YORK))
        if now < last.closes + CLOSE_SETTLES_AFTER:
            return
        underlying = await self._market.lookup(option.underlying)
        bars = await self._market.bars(underlying, Timeframe.DAY, (now - last.opens).days + 2)
        close = next((each.close for each in bars if last.opens < each.end <= last.closes), None)
        if close is None:
            raise NoData(
                tr(
                    "There is no close of {underlying} for {day}, so {symbol} has not been settled.",
                    underlying=option.underlying,
                    day=last.day,
                    symbol=symbol,
                )
            )
        # Bars are in today's shares, and the strikes in those of the day.
        for action in await self._market.actions(underlying, last.closes):
            close *= action.value if action.kind == "split" else 1
        async with self._db.transaction() as tx:
            if holding := await paper.holding(tx, self._book.id, symbol):
                worth, at = to_cents(option.payoff(close)), last.closes - timedelta(seconds=1)
                await paper_ledger.close_out(tx, self._book.id, holding.position, Role.EXPIRY, worth, at, now)

    async def _actions(self, instrument: Instrument, since: datetime) -> Sequence[CorporateAction] | None:
        if instrument.kind is not AssetKind.PERPETUAL:
            return await self._market.actions(instrument, since)
        try:
            payments = await self._market.funding(instrument, since)
        except Unavailable:
            # Funding can be charged later; a stop cannot wait for it.
            return None
        return [CorporateAction("funding", each.at, -each.rate * each.price) for each in payments]

    async def _bars_since(
        self, instrument: Instrument, since: datetime, session: Session, now: datetime
    ) -> Sequence[Bar]:
        """Bars that are missing are asked for until they come, though not every minute of the night."""
        asked = self._bars_asked.get(instrument.symbol)
        if since >= session.closes or (asked and asked - session.closes > STALE_AFTER and now - asked < _SELDOM):
            return ()
        bars = await self._market.path(instrument, since)
        self._bars_asked[instrument.symbol] = now
        return bars

    def _actions_are_due(self, instrument: Instrument, session: Session, now: datetime) -> bool:
        checked = self._actions_checked.get(instrument.symbol)
        if not checked or checked < session.opens or (session.is_open(now) and now - checked >= _SELDOM):
            return True
        # Funding falls due on the hour.
        return instrument.kind is AssetKind.PERPETUAL and checked.timestamp() // 3600 < now.timestamp() // 3600

    async def _replay(
        self, tx: Transaction, symbol: str, bars: Sequence[Bar], actions: Sequence[CorporateAction], now: datetime
    ) -> None:
        """Reads the orders afresh: they may have changed while the bars were fetched."""
        for split in (each for each in actions if each.kind == "split"):
            await paper_ledger.apply_action(tx, self._book, symbol, split)
        payments = [each for each in actions if each.kind != "split"]
        resting = await self._resting(tx, symbol)
        groups = grouped(each.order for each in resting)
        cursors = {each.order.group_id: each.matched_through for each in resting}
        holding = await paper.holding(tx, self._book.id, symbol)

        async def liquidate_at(*prices: Decimal) -> None:
            nonlocal holding
            if holding and (price := _liquidated_by(holding, bar, prices)):
                at = max(holding.opened_at + timedelta(microseconds=1), matching.moment_in(bar))
                await paper_ledger.close_out(tx, self._book.id, holding.position, Role.LIQUIDATION, price, at, now)
                groups.update({each: await paper.group(tx, self._book.id, each) for each in groups})
                holding = None

        for bar in bars:
            # A payment goes to what is held when it falls due.
            while payments and payments[0].effective <= bar.start:
                await paper_ledger.apply_action(tx, self._book, symbol, payments.pop(0))
            # A price that opens past the liquidation has jumped the stop. Any other meets the stop first.
            await liquidate_at(bar.open)
            for group_id, group in groups.items():
                if bar.end > cursors[group_id]:
                    after = matching.match(group, bar)
                    # An unfinished bar is looked at again, unless it has already moved this group.
                    finished = bar.end <= now or after != group
                    cursors[group_id] = bar.end if finished else max(cursors[group_id], bar.start)
                    if after != group:
                        groups[group_id] = await self._store(tx, group, after, cursors[group_id])
                        holding = await paper.holding(tx, self._book.id, symbol)
            await liquidate_at(bar.low, bar.high)
        for payment in payments:
            await paper_ledger.apply_action(tx, self._book, symbol, payment)
        for group_id, group in groups.items():
            await self._store(tx, group, matching.expire(group, now), cursors[group_id])
        if bars and (holding := await paper.holding(tx, self._book.id, symbol)):
            last = bars[-1]
            through = max(holding.matched_through or last.start, last.end if last.end <= now else last.start)
            marked = replace(holding.position, last_price=last.close)
            await paper.set_holding(
                tx, self._book.id, symbol, replace(holding, position=marked, matched_through=through)
            )

    async def _resting(self, sql: Sql, symbol: str) -> list[Resting]:
        return [each for each in await paper.resting(sql, self._book.id) if each.order.symbol == symbol]

    async def _store(
        self, tx: Transaction, before: Sequence[Order], after: Sequence[Order], through: datetime
    ) -> list[Order]:
        return await paper_ledger.store(tx, self._book.id, self._commission_rate, before, after, through)


def _price_for(quote: Quote, instrument: Instrument, side: Side) -> Decimal | None:
    if instrument.kind is not AssetKind.OPTION:
        return quote.price
    return quote.ask if side is Side.BUY else quote.bid


def _liquidated_by(holding: Holding, bar: Bar, prices: Sequence[Decimal]) -> Decimal | None:
    position, is_news = holding.position, holding.matched_through and bar.end > holding.matched_through
    reached = is_news and any(reaches(each, position.liquidation, -position.direction) for each in prices)
    return position.liquidation if reached else None
