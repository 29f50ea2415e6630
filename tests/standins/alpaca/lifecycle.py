"""What becomes of an accepted order: fills, cancels, replacements, expiry and splits."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from decimal import ROUND_DOWN, Decimal

from core.clock import NEW_YORK
from core.instruments import US_CALENDAR
from market import calendar
from tests.standins.alpaca.orders import FINAL
from tests.standins.alpaca.wire import CENT, NANO, OCC, ZERO, invalid, is_coin, stamp, text, uuid

_PENDING = ("pending_cancel", "pending_replace")
_EVENTS = {"filled": "fill", "partially_filled": "partial_fill"}
_GTC_LIFE = timedelta(days=90)


class Lifecycle:
    """Part of `Venue`, which declares the state."""

    def step(self):
        """Only the present is matched: a session that passes with no step fills nothing."""
        self.settle_expired()
        if not self._live:
            return
        now, stocks_trade = self.clock.now(), self.in_session()
        for order in list(self._live):
            self._age(order, now)
        for order in list(self._live):
            if order.is_final or order.is_waiting:
                continue
            trades = stocks_trade or is_coin(order.symbol)
            if order.status == "pending_new" or (trades and order.status == "accepted"):
                self._move(order, "partially_filled" if order.filled_qty else "new")
            if trades and order.time_in_force != "cls":
                self._match(order)
                if order.time_in_force in ("ioc", "fok", "opg") and not order.is_final:
                    self._move(order, "canceled")

    def split(self, symbol, ratio, applied=True):
        """`ratio` is new shares for each old one. The test changes the price itself, before the next step."""
        ratio = Decimal(str(ratio))
        self.splits.append((symbol, ratio, self.clock.now().astimezone(NEW_YORK).date()))
        held, cost = self._holding(symbol)
        if applied and held:
            self._hold(symbol, (held * ratio).quantize(NANO), cost / ratio, timedelta(0))
        for order in [each for each in self._live if each.symbol == symbol]:
            plain = order.order_class == "simple" and order.status not in _PENDING and not order.is_waiting
            if not applied:
                if order.stop_price:
                    self._move(order, "rejected")
            elif ratio < 1:
                if order.time_in_force == "gtc":
                    self._move(order, "canceled")
            elif plain and (order.side, order.type) in (("sell", "stop"), ("sell", "stop_limit"), ("buy", "limit")):
                self._adjust(order, ratio)

    def _adjust(self, old, ratio):
        prices = {
            name: (price / ratio).quantize(CENT)
            for name in ("limit_price", "stop_price")
            if (price := getattr(old, name))
        }
        quantity = (old.unfilled * ratio).quantize(NANO if old.qty % 1 else Decimal(1), ROUND_DOWN)
        unfilled = {"qty": quantity, "filled_qty": ZERO, "filled_value": ZERO}
        old.replaced_by = new = replace(old, **prices, **unfilled, client_order_id=None, replaces=old)
        self._register(new, self._next_stamp())
        self._move(old, "replaced")
        self._move(new, "new")

    def _accept(self, order):
        now = self.clock.now()
        submitted, ends = self._next_stamp(), self._end_of(order, now)
        for each in (order, *order.legs):
            each.ends_at = ends
            self._register(each, submitted)
        self._trail(order, order.hwm)
        self._move(order, "pending_new" if is_coin(order.symbol) or self.in_session() else "accepted")

    def _replace(self, old, new):
        now, trades = self.clock.now(), is_coin(old.symbol) or self.in_session()
        if new.time_in_force != old.time_in_force:
            new.ends_at = self._end_of(new, now)
        new.legs, old.replaced_by = [], new
        self._register(new, self._next_stamp())
        self._trail(new, new.hwm)
        if new.parent:
            new.parent.legs.append(new)
        if old.status != "held":
            new.status = "pending_new" if trades else "accepted"
        old.settles_at = now + self.replace_delay
        if not trades:
            old.settles_at = datetime.combine(calendar.next_session(US_CALENDAR, now).day, time(4), NEW_YORK)
        self._move(old, "pending_replace")
        self._age(old, now)

    def _cancel(self, order):
        if order.is_final or order.status == "pending_cancel":
            raise invalid(f'order is already in "{order.status}" state')
        involved = (*order.group(), order.replaces)
        if any(each and each.status == "pending_replace" for each in involved):
            raise invalid("order pending replacement")
        for each in order.group():
            self._withdraw(each, self.cancel_delay)

    def _withdraw(self, order, delay):
        order.settles_at = self.clock.now() + delay
        self._move(order, "pending_cancel" if delay else "canceled")

    def _age(self, order, now):
        if order.status == "pending_cancel" and now >= order.settles_at:
            self._move(order, "canceled")
        elif order.status == "pending_replace" and now >= order.settles_at:
            new = order.replaced_by
            new.filled_qty, new.filled_value, new.legs, order.legs = (
                order.filled_qty,
                order.filled_value,
                order.legs,
                [],
            )
            for leg in new.legs:
                leg.parent = new
            self._move(order, "replaced")
        elif not order.is_final and now >= order.ends_at:
            if order.time_in_force == "cls":
                self._match(order)
            if not order.is_final:
                self._move(order, "canceled" if order.time_in_force == "gtc" else "expired")

    def _match(self, order):
        if order.order_class == "mleg" or OCC.fullmatch(order.symbol):
            self._match_options(order)
            return
        if (price := self.price(order.symbol)) is None:
            return
        self._trail(order, price)
        if order.stop_price and not order.triggered:
            if (price - order.stop_price) * order.sign < 0:
                return
            order.triggered = True
            self._end_other_exits(order)
            if order.status == "held":
                self._move(order, "new")
        limit = order.limit_price
        if order.type == "stop" and order.side == "buy":
            # Alpaca gives a buy stop a limit of its own, so a wide gap leaves it resting.
            limit = order.stop_price * Decimal("1.04" if order.stop_price < 50 else "1.025")
        if limit and (price - limit) * order.sign > 0:
            return
        if order.notional and not order.filled_qty:
            order.qty = (order.notional / price).quantize(NANO, ROUND_DOWN)
        most = self._most_of(order)
        if most > order.filled_qty and (order.time_in_force != "fok" or most == order.qty):
            self._fill(order, most - order.filled_qty, price)

    def _match_options(self, order):
        """A spread's legs fill together, and only with it."""
        if order.parent or (quantity := self._most_of(order) - order.filled_qty) <= 0:
            return
        price, limit = self.net_touch(order) if order.legs else self.touch(order), order.limit_price
        if limit is not None and (price < limit if order.side == "sell" else price > limit):
            return
        for leg in order.legs:
            self._fill(leg, quantity * leg.ratio, self.touch(leg))
        self._fill(order, quantity, price)

    def _most_of(self, order):
        return order.qty if self.fill_cap is None else min(order.qty, Decimal(str(self.fill_cap)))

    def _fill(self, order, quantity, price):
        if not order.is_spread:
            self._book(order.symbol, order.sign * quantity, price)
        order.filled_qty += quantity
        order.filled_value += quantity * price
        self._executions += 1
        details = {
            "execution_id": uuid(self._executions, 4),
            "price": text(price),
            "qty": text(quantity),
            "position_qty": text(self.held(order.symbol)),
        }
        if order.unfilled:
            status = order.status if order.status in _PENDING else "partially_filled"
            self._move(order, status, "partial_fill", **details)
            for other in self._other_exits(order):
                other.qty = other.filled_qty + order.unfilled
            return
        self._move(order, "filled", **details)
        self._end_other_exits(order)
        for leg in order.legs:
            # The stop of a bracket stays held for as long as it protects.
            if leg.status == "held" and (leg.type == "limit" or order.order_class == "oto"):
                self._move(leg, "new")

    def _other_exits(self, order):
        exits = order.group() if order.is_exit_of_a_group else ()
        return [each for each in exits if (each.type == "limit") != (order.type == "limit")]

    def _end_other_exits(self, order):
        for other in self._other_exits(order):
            if not other.is_final:
                self._withdraw(other, self.cancel_delay if self.fast_market else timedelta(0))

    def _trail(self, order, price):
        if order.type == "trailing_stop" and not order.triggered:
            order.hwm = max(order.hwm, price) if order.side == "sell" else min(order.hwm, price)
            distance = order.trail_price or order.hwm * order.trail_percent / 100
            order.stop_price = (order.hwm + order.sign * distance).quantize(CENT)

    def _move(self, order, status, event=None, **details):
        was, order.status, order.updated_at = order.status, status, self.clock.now()
        if status in FINAL and was not in FINAL:
            self._live.remove(order)
        if was == "pending_replace" and status not in (was, "replaced") and not order.replaced_by.is_final:
            self._move(order.replaced_by, "rejected")
        # The end of a held leg is never announced.
        if self.on_event and (was != "held" or status not in FINAL):
            event = event or _EVENTS.get(status, status)
            self.on_event({"event": event, "order": order.json(), "timestamp": stamp(order.updated_at), **details})

    def _register(self, order, submitted):
        order.id = uuid(len(self.orders) + 1)
        order.client_order_id = order.client_order_id or uuid(len(self.orders) + 1, 1)
        order.created_at = order.updated_at = self.clock.now()
        order.submitted_at, order.hidden_for = submitted, self.lookup_lag
        self.by_id[order.id] = self.by_client_id[order.client_order_id] = order
        self.orders.append(order)
        self._live.append(order)

    def _next_stamp(self):
        """Orders keep their sequence while the clock stands still."""
        return stamp(self.clock.now(), len(self.orders) + 1)

    def _end_of(self, order, now):
        if order.time_in_force == "gtc":
            return datetime.combine(now.astimezone(NEW_YORK).date() + _GTC_LIFE, time(16, 15), NEW_YORK)
        return now + _GTC_LIFE if is_coin(order.symbol) else calendar.next_close(US_CALENDAR, now)

    def in_session(self):
        now = self.clock.now()
        return calendar.session_at(US_CALENDAR, now).is_open(now)
