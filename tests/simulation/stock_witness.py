"""The promises of a run in stocks, judged from Alpaca's stand-in."""

import re
from collections import Counter
from datetime import timedelta
from decimal import Decimal

from core.money import level, units
from market.directory import DIRECTORY
from storage import orders, proposals
from tests.simulation.promises import (
    APPROVED,
    NO_LARGER,
    ONCE,
    PROTECTED,
    TOLD,
    TRACKED,
    WITHIN_LIMITS,
    Witness,
    require,
)
from tests.standins.alpaca.wire import is_coin

SYMBOL_CAP, SECTOR_CAP = Decimal("0.10"), Decimal("0.15")
# An entry is sent within a card's lifetime of its check.
_CHECKED_WITHIN = timedelta(minutes=16)


class StockWitness(Witness):
    def __init__(self, run):
        super().__init__(run)
        self.venue, self.sent, self.overruns, self.transferred = run.venue, [], [], set()
        self._marks, self._meddled_at, self._held_before_the_fall = [], {}, {}

    def meddled(self, symbol):
        self._meddled_at[symbol] = self.run.clock.now()

    def look(self):
        venue = self.venue
        self._marks.append((self.run.clock.now(), dict(venue.prices), venue.cash + sum(venue.values().values())))
        for symbol in venue.prices:
            if not venue.held(symbol):
                self._safe_at[symbol] = len(self.run.screen.cards)

    def accepted(self, body):
        order = self.venue.by_client_id[body["client_order_id"]]
        self.sent.append(order)
        if _is_entry(order) and order.symbol != "SGOV":
            self._measure(order)

    def _measure(self, entry):
        """At the kindest prices that its check could have seen, leaving out what was lately traded elsewhere."""
        self.look()
        since = self.run.clock.now() - _CHECKED_WITHIN
        marks = [mark for mark in self._marks if mark[0] >= since]
        equity = max(mark[2] for mark in marks)

        def exposure(symbol):
            price = min(Decimal(str(mark[1][symbol])) for mark in marks)
            resting = [o for o in self.sent if o.symbol == symbol and _is_entry(o) and not o.is_final]
            # A resting buy can cost no more than its limit, wherever the price has gone.
            on_order = sum(each.unfilled * min(price, each.limit_price) for each in resting)
            held = abs(self.venue.held(symbol)) * (self._meddled_at.get(symbol, since) <= since)
            return (on_order + held * price) * Decimal("0.98")

        sector = [each for each in self.venue.prices if _sector(each) == _sector(entry.symbol)]
        for symbols, cap in (([entry.symbol], SYMBOL_CAP), (sector, SECTOR_CAP)):
            if (share := sum(map(exposure, symbols)) / equity) > cap:
                self.overruns.append(f"{entry.qty} {entry.symbol} took {symbols} to {share:.1%}")

    async def check_the_books(self):
        await self._check_orders()
        require(not self.overruns, WITHIN_LIMITS, self.overruns)
        self._check_exits()
        await self._check_notices()
        self._held_before_the_fall = {symbol: self.venue.held(symbol) for symbol in self.venue.prices}

    async def check_the_fall(self):
        """What a stop did not close, wherever that stop was kept, the person knew to have none."""
        for symbol, before in self._held_before_the_fall.items():
            held = self.venue.held(symbol)
            require(held * before >= 0 or self._has_entered(symbol), NO_LARGER, f"{before} {symbol} became {held}")
            if symbol != "SGOV" and abs(held) * self.venue.price(symbol) >= 10:
                require(self._was_warned_of(symbol), PROTECTED, f"{held} {symbol} outlived the fall")
        await self._check_orders()
        await self._check_notices()

    async def _check_orders(self):
        sql, book = self.run.db.reader, self.run.book
        self._check_each_card_was_sent_once()
        for order in self.sent:
            tracked = await orders.get(sql, order.client_order_id)
            require(tracked and tracked.proposal_id, TRACKED, f"{_named(order)} is not known as the desk's")
            await self._check_approval(order, await proposals.get(sql, book.person_id, tracked.proposal_id))
        for order in (each for each in self.venue.orders if not each.replaces):
            latest, tracked = _latest(order), await orders.get(sql, order.client_order_id)
            known = tracked and (tracked.order.is_open, tracked.order.filled)
            require(known == (not latest.is_final, latest.filled_qty), TRACKED, f"{_named(order)} is {known} here")
        await self._check_the_records({each.client_order_id for each in self.sent if each.status != "rejected"})

    def _check_each_card_was_sent_once(self):
        """From the cards alone, with no help from the desk's records."""
        plans = [each.plan for each in self.approved.values() if each.plan.action.is_entry]
        allowed = Counter((plan.symbol, plan.quantity, plan.limit) for plan in plans)
        entries = Counter((o.symbol, o.qty, o.limit_price) for o in self.sent if _is_entry(o) and o.symbol != "SGOV")
        for entry, times in entries.items():
            require(allowed[entry], APPROVED, f"no card was for {entry}")
            require(times <= allowed[entry], ONCE, f"{entry} went out {times} times")

    async def _check_approval(self, order, proposal):
        self._check_authority(_named(order), proposal)
        if (
            card := self.approved.get(proposal.parent_id if proposal.authority else proposal.id)
        ) and order.type == "market":
            shown = [each.quantity for each in card.plan.parts or [card.plan] if each.symbol == order.symbol]
            funds_it = order.symbol == "SGOV" and card.plan.action.is_entry
            require(funds_it or order.qty <= max(shown, default=0), APPROVED, f"{_named(order)} is more than {shown}")
        await self._check_step(_named(order), order.client_order_id, proposal)

    def _check_exits(self):
        venue = self.venue
        for symbol in venue.prices:
            held = venue.held(symbol)
            for side, size in (("sell", max(held, 0)), ("buy", max(-held, 0))):
                exits = [each for each in venue.active(symbol, side) if not _is_entry(each)]
                claimed = sum({each.parent or each: each.unfilled for each in exits}.values())
                require(claimed <= size, NO_LARGER, f"{claimed} {symbol} are on offer, of {held}")
                filled = [_latest(o) for o in venue.orders if o.symbol == symbol and not o.replaces]
                closed = sum(o.filled_qty for o in filled if o.side == side and not _is_entry(o))
                opened = sum(o.filled_qty for o in filled if o.side != side and _is_entry(o))
                require(
                    closed <= opened or symbol in self.transferred,
                    NO_LARGER,
                    f"{closed} {symbol} were closed, of {opened}",
                )
            stopped = sum(o.unfilled for o in venue.active(symbol, "sell" if held > 0 else "buy") if o.stop_price)
            bare = abs(held) - stopped
            if symbol != "SGOV" and bare >= (Decimal("0.001") if is_coin(symbol) else 1):
                excused = self._was_warned_of(symbol) or self._was_told(
                    symbol, re.compile("desk is running|until the rest fills")
                )
                require(excused, PROTECTED, f"{bare} of {held} {symbol} have no stop at the broker")

    async def _check_notices(self):
        seen = await self._all_that_was_said()
        for order in (_latest(each) for each in self.venue.orders if not each.replaces):
            if order.filled_qty:
                price = level(round(order.filled_value / order.filled_qty, 9))
                fill = rf" {re.escape(units(order.filled_qty))}( of \S+)? {order.symbol} at {re.escape(price)}"
                require(
                    re.search(rf"(?i)(bought|sold|sold short|covered){fill}", seen), TOLD, f"{_named(order)} filled"
                )

    def _has_entered(self, symbol):
        return any(o.symbol == symbol and _is_entry(o) and o.sign * self.venue.held(symbol) > 0 for o in self.sent)


def _sector(symbol):
    return (symbol in DIRECTORY and DIRECTORY[symbol].sector) or symbol


def _is_entry(order):
    return order.position_intent.endswith("open")


def _latest(order):
    return _latest(order.replaced_by) if order.status == "replaced" else order


def _named(order):
    return f"{order.client_order_id[:8]} ({order.side} {order.qty} {order.symbol} {order.type}, {order.status})"
