"""A paper book's past closes, rebuilt from its ledger and daily bars, whether or not the desk was running."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from math import prod

from core.broker import SHARE_STEP
from core.errors import Unavailable, UnknownSymbol
from core.instruments import US_CALENDAR
from core.language import tr_later
from core.market import Bar, CorporateAction, Hours, MarketData, Session, Timeframe
from core.money import ONE, ZERO, round_down, to_cents
from core.orders import Fill, Order
from core.people import Book
from core.performance import History, Mark
from storage import paper
from storage.db import Sql
from storage.paper import Applied

_AT_ONCE = 6
_PATIENCE_SECONDS = 15
# Longer than any run of days without a session.
_MARGIN_DAYS = 10
# What rounding at a split leaves of a position that has been sold.
_DUST = Decimal("0.001")


@dataclass(frozen=True)
class _Change:
    """Shares and prices are in today's shares, as bars are."""

    at: datetime
    cash: Decimal
    shares: Decimal = ZERO
    price: Decimal | None = None


async def rebuild(sql: Sql, book: Book, market: MarketData, hours: Hours, now: datetime) -> History:
    fills, applied = await paper.fills(sql, book.id), await paper.applied_actions(sql, book)
    claimed = await paper.claimed_splits(sql, book.id)
    began = min([await paper.opened_at(sql, book) or now, now, *(each.placed_at for each in fills)])
    sessions = await asyncio.to_thread(_past_sessions, hours, began, now)
    # A coin's day ends some hours after New York's.
    calendars = {each.instrument.calendar for each in fills}
    days = await asyncio.to_thread(lambda: {c: [hours(c, each.closes) for each in sessions[1:]] for c in calendars})
    by_symbol: dict[str, list[Order]] = {}
    for order in fills:
        by_symbol.setdefault(order.symbol, []).append(order)
    turns, estimated = asyncio.Semaphore(_AT_ONCE), set[str]()

    async def worth_of(symbol: str, own: Sequence[Order]) -> list[Decimal]:
        async with turns:
            bars, actions = await _prices(market, own[0], now)
        its = [each for each in applied if each.position.instrument.symbol == symbol]
        changes = _changes(own, its, actions, {at for name, at in claimed if name == symbol})
        dust = _DUST if any(each.action.kind == "split" for each in its) else ZERO
        valued = await asyncio.to_thread(lambda: list(_worth(changes, bars, days[own[0].instrument.calendar], dust)))
        estimated.update(symbol for _, is_priced in valued if not is_priced)
        return [ZERO, *(value for value, _ in valued)]

    worths = await asyncio.gather(*(worth_of(symbol, own) for symbol, own in by_symbol.items()))
    opening = await paper.opening_cash(sql, book.id)
    return History(
        tuple(Mark(each.day, to_cents(opening + sum(own[n] for own in worths))) for n, each in enumerate(sessions)),
        tr_later("the paper ledger and daily closes"),
        fees=sum((each.fill.commission or ZERO for each in fills if each.fill), ZERO),
        estimated=tuple(sorted(estimated)),
    )


def _past_sessions(hours: Hours, began: datetime, now: datetime) -> list[Session]:
    """From the last that closed before the book was opened, and without the latest unless it is that one."""
    sessions = [hours(US_CALENDAR, now)]
    while sessions[-1].closes > began:
        sessions.append(hours(US_CALENDAR, sessions[-1].opens - timedelta(seconds=1)))
    return sessions[:0:-1] or sessions


async def _prices(market: MarketData, first: Order, now: datetime) -> tuple[Sequence[Bar], Sequence[CorporateAction]]:
    """Both or neither: bars mean nothing without the splits that they have been adjusted for."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            bars = await market.bars(first.instrument, Timeframe.DAY, (now - first.placed_at).days + _MARGIN_DAYS)
            return [each for each in bars if each.start <= now], await market.actions(first.instrument, first.placed_at)
    except (Unavailable, UnknownSymbol, TimeoutError):
        return (), ()


def _changes(
    orders: Sequence[Order], applied: Sequence[Applied], actions: Sequence[CorporateAction], claimed: set[datetime]
) -> list[_Change]:
    """Oldest first."""
    fills = [(each.side.sign, each.fill) for each in orders if each.fill]
    held_after = {each.action.effective: each.position.quantity for each in applied if each.action.kind == "split"}
    splits = {each.effective: each.value for each in (*actions, *(a.action for a in applied)) if each.kind == "split"}
    # For each split, how many of the fills were booked in the shares from before it.
    booked: list[tuple[int, Decimal]] = []
    for effective, ratio in sorted(splits.items()):
        count = sum(fill.at < effective for _, fill in fills)
        if effective in claimed:
            # Catching up after an outage applies a split first, and then finds the earlier fills in adjusted bars.
            wanted = held_after.get(effective, ZERO)
            fitting = (n for n in range(count, -1, -1) if abs(_held(fills[:n], booked) * ratio - wanted) < _DUST)
            count = next(fitting, count)
        booked.append((count, ratio))
    changes = [_Change(each.action.effective, each.paid) for each in applied if each.paid is not None]
    for index, (sign, fill) in enumerate(fills):
        cash = -sign * to_cents(fill.quantity * fill.price) - (fill.commission or ZERO)
        scale = _scale(index, booked)
        changes.append(_Change(fill.at, cash, sign * fill.quantity * scale, fill.price / scale))
    return sorted(changes, key=lambda each: each.at)


def _scale(index: int, booked: Sequence[tuple[int, Decimal]]) -> Decimal:
    return prod((ratio for count, ratio in booked if index < count), start=ONE)


def _held(fills: Sequence[tuple[int, Fill]], booked: Sequence[tuple[int, Decimal]]) -> Decimal:
    shares = (sign * fill.quantity * _scale(index, booked) for index, (sign, fill) in enumerate(fills))
    return round_down(sum(shares, ZERO), SHARE_STEP)


def _worth(
    changes: Sequence[_Change], bars: Sequence[Bar], days: Sequence[Session], dust: Decimal
) -> Iterator[tuple[Decimal, bool]]:
    """What one symbol had added to the book by each close, and whether that day had a price of its own."""
    waiting, closes = list(reversed(changes)), list(reversed(bars))
    cash = shares = price = ZERO
    for day in days:
        while waiting and waiting[-1].at < day.closes:
            change = waiting.pop()
            cash, shares, price = cash + change.cash, shares + change.shares, change.price or price
        is_priced = False
        while closes and closes[-1].end <= day.closes:
            bar = closes.pop()
            if bar.end > day.opens:
                price, is_priced = bar.close, True
        yield (cash + shares * price, is_priced) if abs(shares) > dust else (cash, True)
