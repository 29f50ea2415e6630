"""The promises of a run in options or perpetuals, judged from the broker's own records."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from core.clock import NEW_YORK
from core.exits import reaches
from core.money import units
from core.options import Contract, Option
from core.requests import Action
from storage import orders, proposals
from tests.simulation.derivatives import LISTED, PERPETUALS
from tests.simulation.promises import APPROVED, COVERED, NO_LARGER, ONCE, PROTECTED, TOLD, TRACKED, Witness, require


@dataclass(frozen=True)
class Placed:
    """An order as its broker has it. An option's prices are in dollars for the whole."""

    # None unless it is the first order of a ticket that the desk sent.
    client_id: str | None
    symbol: str
    sign: int
    is_entry: bool
    quantity: Decimal
    limit: Decimal | None
    filled: Decimal
    value: Decimal
    is_open: bool
    at: datetime
    # Shared by exits of which only one can fill.
    group: str
    # Or a stop or a target that the broker holds, an expiry or a liquidation.
    kind: str = "trade"

    def __str__(self):
        what = f"{'buy' if self.sign > 0 else 'sell'} {self.filled}/{self.quantity} {self.symbol} limit {self.limit}"
        state = f"{'entry' if self.is_entry else self.kind}{', open' * self.is_open}"
        return f"{self.at:%d %T} {(self.client_id or '')[:8]} {what} ({state})"


def by_leg(quantities):
    legs = Counter()
    for symbol, quantity in quantities.items():
        option = Option.named(symbol)
        for leg, way in [(contract.occ, way) for contract, way in option.legs] if option else [(symbol, 1)]:
            legs[leg] += quantity * way
    return {leg: quantity for leg, quantity in legs.items() if quantity}


class DerivativeWitness(Witness):
    def __init__(self, run):
        super().__init__(run)
        # Underlyings whose legs have changed with no order, and those with a spread from the broker's app.
        self.disturbed, self.from_elsewhere = set(), set()
        self.prices_seen, self._values_seen = defaultdict(set), defaultdict(set)
        # The symbols that the sentinel has had a reason to close since they were last flat: now, and at each look.
        self._excused, self._excused_at = set(), defaultdict(set)
        self._held_before_the_fall = {}

    @property
    def sent(self):
        return [each for each in self.run.placed() if each.client_id]

    def look(self):
        run, held = self.run, self.run.stakes()
        for symbol in (*LISTED, *PERPETUALS):
            self.prices_seen[symbol].add(run.price_of(symbol))
        for symbol in {each.symbol for each in self._plans()} | held.keys():
            self._values_seen[symbol].add(run.price_of(symbol))
            if symbol not in held:
                self._safe_at[symbol] = len(run.screen.cards)
            if self._has_a_reason_to_close(symbol):
                self._excused.add(symbol)
            elif symbol not in held:
                self._excused.discard(symbol)
        self._excused_at[run.clock.now()] |= self._excused

    def _plans(self):
        cards = (each.plan for each in self.approved.values())
        return [plan for card in cards for plan in (card.parts if card.action == Action.CLOSE_ALL else [card])]

    def _has_a_reason_to_close(self, symbol):
        """By the levels of any card that was tapped for it."""
        option, price = Option.named(symbol), self.run.price_of(symbol)
        if option and (option.expiry - self.run.clock.now().astimezone(NEW_YORK).date()).days <= 2:
            return True
        # A middle is rounded to the dollar.
        slack, seen = 1 if option else 0, self._values_seen[symbol]
        for plan in (each for each in self._plans() if each.symbol == symbol):
            gain = plan.direction
            if reaches(price - gain * slack, plan.stop, -gain) or reaches(price + gain * slack, plan.target, gain):
                return True
            if option and reaches(self.run.price_of(option.underlying), plan.underlying_stop, -option.right.sign):
                return True
            peak = max(seen, key=lambda each: each * gain)
            if max(seen) > min(seen) * Decimal("1.2") and (peak - price) * gain > peak * Decimal("0.15"):
                # The ladder may have raised its stop.
                return True
        return False

    async def check_the_books(self):
        await self._check_everything()
        self._held_before_the_fall = self.run.stakes()

    async def check_the_fall(self):
        """What no stop closed, the person knew to have none; or nobody would pay for it, and they were told that."""
        held = self.run.stakes()
        for symbol in self._held_before_the_fall.keys() & held.keys() - LISTED.keys():
            option = Option.named(symbol)
            label = option and option.instrument.name
            unsaleable = option and self.run.market_in(symbol)[0] <= self.run.price_of(symbol) / 2 + 1
            excuses = "position elsewhere, so nothing was sent" + "|has not filled" * bool(unsaleable)
            told = self._was_warned_of(symbol, label) or self._was_told(symbol, re.compile(excuses), label)
            require(told, PROTECTED, f"{held[symbol]} {symbol} outlived the fall")
        await self._check_everything()
        self._count()

    async def _check_everything(self):
        placed, held = self.run.placed(), self.run.held()
        self._check_the_cards(placed)
        await self._check_the_ledger(placed, held)
        self._check_exits(placed, held)
        self._check_short_legs(held)
        await self._check_notices(placed)

    def _check_the_cards(self, placed):
        """From the cards alone, with no help from the desk's records."""
        allowed = Counter((e.symbol, e.quantity, e.limit) for e in self._plans() if e.action.is_entry)
        for entry, times in Counter(
            (e.symbol, e.quantity, e.limit) for e in placed if e.client_id and e.is_entry
        ).items():
            require(allowed[entry], APPROVED, f"no card was for {entry}")
            require(times <= allowed[entry], ONCE, f"{entry} went out {times} times")
        closed = Counter()
        for each in placed:
            is_a_short_leg = each.sign > 0 and Option.named(each.symbol)
            if each.client_id and not each.is_entry and each.kind == "trade" and not is_a_short_leg:
                excused = self._excused_at[max((at for at in self._excused_at if at <= each.at), default=each.at)]
                closed[each.symbol] += each.filled * (each.symbol not in excused)
        for symbol, quantity in closed.items():
            asked = sum(each.quantity for each in self._plans() if each.symbol == symbol and each.action.is_sale)
            require(quantity <= asked, APPROVED, f"{quantity} {symbol} were closed, and the cards were for {asked}")

    async def _check_the_ledger(self, placed, held):
        sql, book = self.run.db.reader, self.run.book
        for order in (each for each in placed if each.client_id):
            tracked = await orders.get(sql, order.client_id)
            require(tracked and tracked.proposal_id, TRACKED, f"{order} is not known as the desk's")
            known = tracked.order.is_open, tracked.order.filled
            require(known == (order.is_open, order.filled), TRACKED, f"{order} is {known} here")
            proposal = await proposals.get(sql, book.person_id, tracked.proposal_id)
            self._check_authority(order, proposal)
            await self._check_step(order, order.client_id, proposal)
        await self._check_the_records({f'"client_id":"{each.client_id}"' for each in placed if each.client_id})
        require(by_leg(self.run.stakes()) == held, TRACKED, f"the desk has {self.run.stakes()}, and the broker {held}")

    def _check_exits(self, placed, held):
        stakes = self.run.stakes()
        for symbol in {each.symbol for each in placed} | stakes.keys():
            own, size = [each for each in placed if each.symbol == symbol], stakes.get(symbol, 0)
            option = Option.named(symbol)
            for sign in (1, -1):
                exits = [each for each in own if each.sign == sign and not each.is_entry]
                on_offer = sum({e.group: e.quantity - e.filled for e in exits if e.is_open}.values())
                require(on_offer <= max(0, -sign * size), NO_LARGER, f"{on_offer} {symbol} are on offer, of {size}")
                closed = sum(each.filled for each in exits)
                opened = sum(each.filled for each in own if each.sign != sign and each.is_entry)
                is_a_leftover = symbol in LISTED or (option and option.underlying in self.disturbed)
                require(closed <= opened or is_a_leftover, NO_LARGER, f"{closed} {symbol} were closed, of {opened}")
            stopped = sum(each.quantity - each.filled for each in own if each.is_open and each.kind == "stop")
            if symbol in PERPETUALS and stopped < abs(size):
                require(self._was_warned_of(symbol), PROTECTED, f"{stopped} of {size} {symbol} have a stop")

    def _check_short_legs(self, held):
        series = Counter()
        for leg, quantity in held.items():
            if (contract := Contract.from_occ(leg)) and contract.underlying not in self.from_elsewhere:
                series[contract.underlying, contract.expiry, contract.right] += quantity
        require(min(series.values(), default=0) >= 0, COVERED, held)

    async def _check_notices(self, placed):
        seen = await self._all_that_was_said()
        for order in (each for each in placed if each.filled):
            label = re.escape(option.instrument.name if (option := Option.named(order.symbol)) else order.symbol)
            # A broker can split one exit into several orders, which the desk tells as one.
            quantity = r"\S+" if order.kind in ("stop", "target") else re.escape(units(order.filled))
            verb = {"expiry": "expired:", "liquidation": "liquidated: (sold|covered)"}.get(
                order.kind, "(bought|sold|sold short|covered)"
            )
            require(re.search(rf"(?i){verb} {quantity}( of \S+)? {label}", seen), TOLD, f"{order} filled")

    def _count(self):
        """What the run has exercised."""
        tally, opened, said = self.run.tally, set(), "\n".join(each.title or "" for each in self.run.screen.cards)
        for each in self.run.placed():
            option = Option.named(each.symbol)
            kind = "spread" if option and option.short else "option" if option else "perpetual"
            if each.filled and each.symbol not in LISTED:
                what = ("add" if each.symbol in opened else "entry") if each.is_entry else each.kind
                tally[f"{kind}: {what.replace('trade', 'close')}"] += 1
                tally[f"{kind}: part fill"] += each.filled < each.quantity
                tally[f"{kind}: short"] += each.is_entry and each.sign < 0
                tally["option: short leg bought back"] += bool(option) and not each.is_entry and each.sign > 0
                opened.add(each.symbol)
            tally[f"{kind}: close sent again"] += bool(option) and not (each.is_entry or each.filled or each.is_open)
        for plan in self._plans():
            tally["partial close cards"] += plan.action.is_sale and plan.quantity < plan.held
            tally["stop move cards"] += plan.action == Action.PROTECT
        tally["stops hit"] += said.count("Stop hit")
        tally["expiry guards"] += sum(
            "The expiry guard:" in str(e.blocks) for e in self.run.screen.cards if e.kind == "fill"
        )
