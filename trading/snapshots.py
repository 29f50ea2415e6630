"""Reads a book and its prices into a snapshot, through the read-only side of its broker."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import TypeVar

from core.broker import Account, Dealing, Position
from core.clock import Clock, day_start
from core.errors import Ambiguous, BadInput, Choice, Unavailable, UnknownSymbol
from core.instruments import ALWAYS_OPEN, US_CALENDAR, AssetKind, Instrument
from core.language import tr
from core.market import MarketData
from core.money import ZERO
from core.naming import name_of
from core.option_words import OF_OPTIONS, is_called
from core.options import base_symbol
from core.orders import Order, OrderStatus
from core.people import Book
from core.snapshot import Commitment, Snapshot
from core.stakes import Stake
from market import calendar, symbols
from storage import orders, people, proposals, stakes, watchlists
from storage.db import Database
from storage.orders import Tracked
from trading.daily_loss import latch_daily_loss

T = TypeVar("T")

_PATIENCE_SECONDS = 8
_AT_ONCE = 6


class Snapshots:
    def __init__(self, db: Database, market: MarketData, clock: Clock, accounts: Mapping[int, Account]) -> None:
        self._db, self._market, self._clock, self._accounts = db, market, clock, accounts

    async def take(
        self,
        book_id: int,
        subject: Instrument | None = None,
        whole_book: bool = True,
        without: int | None = None,
        with_dealings: bool = False,
    ) -> Snapshot:
        """Prices `subject` and, with `whole_book`, every holding. `without` is a proposal under review."""
        sql, account = self._db.reader, self._accounts.get(book_id)
        if account is None:
            raise BadInput(tr("That book has been reset or closed, or its broker is not set up, so nothing was sent."))
        # An order moves from approved to recorded to open to held. Reading in that order can count it
        # twice while it moves, and cannot miss it.
        committed = await proposals.committed(sql, book_id)
        ledger = await orders.still_open(sql, book_id)
        held_here = await stakes.of_book(sql, book_id)
        open_orders = _as_known(await account.open_orders(), ledger, self._clock.now(), account.capabilities.lookup_lag)
        positions = {
            symbol: replace(each, instrument=held_here[symbol].instrument) if symbol in held_here else each
            for each in await account.positions()
            if (symbol := each.instrument.symbol)
        }
        balance = await account.balance()

        now = self._clock.now()
        opened = min(calendar.session_at(each, now).opens for each in (US_CALENDAR, ALWAYS_OPEN))
        fills = [
            tracked.order
            for tracked in await orders.filled_since(sql, book_id, opened)
            if tracked.order.fill
            and tracked.order.fill.at >= calendar.session_at(tracked.order.instrument.calendar, now).opens
        ]
        entries = [each for each in committed if each.plan.action.is_entry and each.id != without]
        focus = {subject.symbol: subject} if subject else {}
        involved = {order.symbol: order.instrument for order in (*fills, *open_orders)}
        involved |= {each.plan.symbol: each.plan.instrument for each in entries}
        involved |= {symbol: stake.instrument for symbol, stake in held_here.items()}
        involved |= {symbol: position.instrument for symbol, position in positions.items()} | focus
        # A tracked book can hold mutual funds, which have prices and cannot be traded here.
        read_only = account.capabilities.read_only
        others = {symbol: each for symbol, each in involved.items() if whole_book and (each.is_tradable or read_only)}
        wanted = (focus | others).values()
        quotes, sectors = await asyncio.gather(known(self._market.quote, wanted), known(self._market.sector, wanted))
        dealt = {
            *focus,
            *(held_here if with_dealings else ()),
            *(order.symbol for order in open_orders if with_dealings),
        }
        dealings = {each: await account.dealing(involved[each]) for each in sorted(dealt) if involved[each].is_tradable}

        commitments = [Commitment(each.plan.instrument, each.plan.worst_cost, each.plan.direction) for each in entries]
        commitments += [await self._commitment(order) for order in open_orders if order.is_entry]
        if account.capabilities.lookup_lag:
            commitments += _not_yet_shown(held_here, [each.order for each in ledger], positions, open_orders)
        book = await people.book(sql, book_id)
        midnight = day_start(now)
        counts_trades = book.rules.trades_a_day is not None
        snapshot = Snapshot(
            now=now,
            book=book,
            halted=(await people.get(sql, book.person_id)).halted,
            capabilities=account.capabilities,
            balance=balance,
            positions=positions,
            stakes=held_here,
            orders=open_orders,
            placed_here=frozenset(each.order.group_id for each in ledger if each.proposal_id),
            commitments=tuple(commitments),
            session_fills=tuple(fills),
            quotes=quotes,
            sessions={symbol: calendar.session_at(each.calendar, now) for symbol, each in involved.items()},
            sectors=sectors,
            dealings=dealings,
            entries_today=len(entries) + await orders.entries_since(sql, book_id, midnight) if counts_trades else 0,
            last_stop_out=await orders.last_stop_out(sql, book_id) if book.rules.stop_out_pause else None,
        )
        if whole_book and not read_only:
            await latch_daily_loss(self._db, snapshot)
        return snapshot

    async def _commitment(self, order: Order) -> Commitment:
        if order.notional:
            value = order.notional - (order.filled * order.fill.price if order.fill else ZERO)
        else:
            # A market order placed elsewhere has no price of its own.
            value = order.unfilled * (order.price or (await self._market.quote(order.instrument)).price)
        return Commitment(
            order.instrument,
            value / (order.leverage or 1),
            order.direction,
            known_to_broker=order.status is not OrderStatus.RECORDED,
        )

    async def dealing(self, book_id: int, instrument: Instrument) -> Dealing:
        return await self._accounts[book_id].dealing(instrument)

    async def familiar(self, book: Book) -> list[Instrument]:
        """What the person holds or watches. It asks no broker, so it works while one is down."""
        held = [each.instrument for each in (await stakes.of_book(self._db.reader, book.id)).values()]
        return list(dict.fromkeys([*held, *await watchlists.of(self._db.reader, book.person_id)]))

    async def resolve(self, book: Book, typed: str) -> Instrument:
        return await symbols.resolve(self._market, typed, await self.familiar(book))

    async def resolve_held(self, book: Book, typed: str) -> Instrument:
        """For closing or protecting: “AAPL” also means the one option on it that is held, and “BTC” its perpetual."""
        name, kinds = re.subn(OF_OPTIONS, "", typed)
        named = await self.resolve(book, name)
        held = {symbol: each.instrument for symbol, each in (await stakes.of_book(self._db.reader, book.id)).items()}
        held |= {e.order.symbol: e.order.instrument for e in await orders.still_open(self._db.reader, book.id)}
        if named.symbol in held and (not kinds or named.kind is AssetKind.OPTION):
            return named
        built_on = [each for each in held.values() if each != named and base_symbol(each) == named.symbol]
        if kinds:
            built_on = [each for each in built_on if is_called(each, typed.removeprefix(name))]
        if len(built_on) > 1:
            choices = tuple(Choice(name_of(each), f"${each.symbol}") for each in built_on)
            raise Ambiguous(tr("You hold several on {symbol}; which one?", symbol=named.symbol), typed, choices)
        if kinds and not built_on:
            if any(each != named and base_symbol(each) == named.symbol for each in held.values()):
                raise BadInput(tr("You hold no such option on {symbol}.", symbol=named.symbol))
            raise BadInput(tr("You hold no option on {symbol}.", symbol=named.symbol))
        return built_on[0] if built_on else named


def _as_known(
    at_broker: Iterable[Order], ledger: Sequence[Tracked], now: datetime, lag: timedelta
) -> tuple[Order, ...]:
    """The broker's open orders with what the desk knows of them, and those too new for it to show."""
    recorded = {each.order.client_id: each.order for each in ledger}
    unseen = {
        client_id: order
        for client_id, order in recorded.items()
        if order.status is OrderStatus.RECORDED or (lag and now - order.placed_at <= lag)
    }
    shown = {
        order.client_id: _updated(recorded[order.client_id], order) if order.client_id in recorded else order
        for order in at_broker
    }
    return (*shown.values(), *(order for client_id, order in unseen.items() if client_id not in shown))


def _updated(known: Order, shown: Order) -> Order:
    """An exit that waits on the rest of an entry can have closed its first part, which no open list shows."""
    order = known.updated_by(shown)
    return replace(order, fill=order.fill or known.fill) if order.status is OrderStatus.HELD else order


def _not_yet_shown(
    held_here: Mapping[str, Stake], ledger: Sequence[Order], positions: Mapping[str, Position], shown: Sequence[Order]
) -> Iterator[Commitment]:
    """An entry that has just filled can be missing from both the open orders and the positions."""
    entries = {order.symbol: order for order in ledger if order.is_entry and order.price}
    for symbol in sorted(held_here.keys() | entries.keys()):
        stake, position = held_here.get(symbol), positions.get(symbol)
        expected = (stake.size if stake else ZERO) + _on_order(ledger, symbol)
        missing = expected - (abs(position.quantity) if position else ZERO) - _on_order(shown, symbol)
        if missing > 0:
            source = entries.get(symbol) or held_here[symbol]
            price = source.average_cost if isinstance(source, Stake) else source.price or ZERO
            leverage = (entries[symbol].leverage if symbol in entries else position and position.leverage) or 1
            yield Commitment(source.instrument, missing * price / leverage, source.direction, known_to_broker=True)


def _on_order(open_orders: Iterable[Order], symbol: str) -> Decimal:
    return sum((order.unfilled for order in open_orders if order.symbol == symbol and order.is_entry), ZERO)


async def known(ask: Callable[[Instrument], Awaitable[T | None]], instruments: Iterable[Instrument]) -> dict[str, T]:
    """The answers that could be had in good time, by symbol. The rest are absent."""

    # Those that get no turn in time are never asked, so a long list leaves no backlog ahead of an order.
    turns = asyncio.Semaphore(_AT_ONCE)

    async def one(instrument: Instrument) -> tuple[str, T | None]:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), turns:
                return instrument.symbol, await ask(instrument)
        except (Unavailable, UnknownSymbol, TimeoutError):
            return instrument.symbol, None

    return {symbol: answer for symbol, answer in await asyncio.gather(*map(one, instruments)) if answer is not None}
