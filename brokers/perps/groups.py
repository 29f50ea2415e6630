"""Makes the group that a ticket was sent as, from what Bybit shows of it and what the desk knew before."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from brokers.perps import rows
from brokers.perps.client import Json
from brokers.perps.wire import number, time_of
from core.language import tr
from core.money import ZERO
from core.orders import Order, OrderClass, OrderStatus, OrderType, Role, Side

# Bybit publishes no figure, and warns that its lists fall behind in a fast market.
LONGEST_UNLISTED = timedelta(minutes=1)
LEVELS = {Role.STOP: "stopLoss", Role.TARGET: "takeProfit"}
_NEVER_SHOWN = (OrderStatus.RECORDED, OrderStatus.REFUSED, OrderStatus.UNSENT)


@dataclass
class Group:
    id: str
    # The ledger's orders, by client id.
    known: dict[str, Order]
    # Bybit's, by the desk's client id and then by Bybit's own.
    shown: dict[str, dict[str, Json]] = field(default_factory=dict)

    def parts(self, client_id: str) -> list[Json]:
        return list(self.shown.get(client_id, {}).values())

    @property
    def head(self) -> Json | None:
        return next(iter(self.parts(self.id)), None)

    @property
    def accepted(self) -> dict[str, Order]:
        """The known orders that Bybit once had."""
        return {name: order for name, order in self.known.items() if order.status not in _NEVER_SHOWN}

    @property
    def is_in_doubt(self) -> bool:
        """The ticket's own order may never have arrived, whatever else of it has."""
        return self.head is None and self.id in self.known and self.known[self.id].status is OrderStatus.RECORDED

    @property
    def lacks_head(self) -> bool:
        before = self.accepted.get(self.id)
        return not self.id.endswith(rows.PAIR) and self.head is None and (before is None or before.is_open)

    @property
    def may_lack_a_tied_stop(self) -> bool:
        stop, before = rows.leg_id(self.id, Role.STOP), self.known.get(self.id)
        if stop in self.shown or (stop in self.known and not self.known[stop].is_open):
            return False
        if before:
            return before.order_class is OrderClass.ONE_CANCELS_OTHER
        return self.head is None or bool(self.head["reduceOnly"] and self.head["orderType"] == "Limit")

    @property
    def lacks_exits(self) -> bool:
        """Of those that Bybit makes itself, and which can be found only by reading their symbol's lists."""
        if self.id.endswith(rows.PAIR):
            return not self.shown or any(each.is_open and name not in self.shown for name, each in self.known.items())
        head, before = self.head, self.known.get(self.id)
        filled = number(head, "cumExecQty") if head else before.filled if before else None
        if not filled or (before and not before.is_entry):
            return False
        for role in LEVELS:
            leg = self.known.get(name := rows.leg_id(self.id, role))
            expected = leg.is_open if leg else bool(head and _attached(head, role))
            if expected and sum((number(each, "qty") or ZERO for each in self.parts(name)), ZERO) < filled:
                return True
        return False

    def listed(self, opposes_position: bool, now: datetime) -> dict[str, Order]:
        """The orders that Bybit shows, with the exits that wait on an open entry."""
        orders = {
            name: rows.as_one([rows.order_from(row, name, self.id, opposes_position, now) for row in parts.values()])
            for name, parts in self.shown.items()
        }
        head = self.head
        if head and (orders[self.id].is_open or not orders[self.id].fill):
            for leg in _waiting(head, orders[self.id]):
                # Bybit protects a part as soon as it fills. The desk counts an entry's exits only once it has ended.
                started = orders.get(leg.client_id)
                orders[leg.client_id] = replace(leg, fill=started.fill if started else None)
        return orders

    def whole(self, listed: dict[str, Order], missed: dict[str, datetime], now: datetime) -> list[Order]:
        """With the orders that Bybit should show and does not. `missed` holds since when, and is kept up to date."""
        if self.is_in_doubt or not (listed or self.accepted):
            return []
        head, orders = self.head, {**self.accepted, **listed}
        for leg in _waiting(head, listed[self.id]) if head else ():
            if leg.client_id not in orders:
                orders[leg.client_id] = leg
                missed.setdefault(leg.client_id, time_of(head or {}, "updatedTime"))
        entry = orders.get(self.id)
        for name, order in orders.items():
            if name in listed or not order.is_open:
                missed.pop(name, None)
            elif order.status is OrderStatus.HELD and head and entry and (entry.is_open or not entry.fill):
                # The level was taken off the entry in Bybit's own app.
                orders[name] = replace(order, status=OrderStatus.CANCELLED)
            elif now - missed.setdefault(name, now) >= LONGEST_UNLISTED:
                # It forgets a cancelled order after a day, but keeps one that filled.
                orders[name] = replace(
                    order, status=OrderStatus.CANCELLED, changing=False, note=tr("Bybit has dropped it")
                )
                del missed[name]
            elif order.status is OrderStatus.HELD and head and entry:
                orders[name] = replace(order, status=OrderStatus.WORKING, quantity=entry.filled, changing=True)
            else:
                orders[name] = replace(order, changing=True)
        return self.in_order(orders)

    def outlived(self, orders: list[Order]) -> list[str]:
        """Of an offer and the stop that the desk tied to it: the one that is still open after the other has filled."""
        is_tied = self.id in self.known and self.known[self.id].order_class is OrderClass.ONE_CANCELS_OTHER
        has_filled = any(each.status is OrderStatus.FILLED for each in orders)
        return [each.client_id for each in orders if is_tied and has_filled and each.is_open]

    def in_order(self, orders: dict[str, Order]) -> list[Order]:
        """The ticket's own first, then the stop."""
        group = sorted(orders.values(), key=lambda each: (each.client_id != self.id, each.role is not Role.STOP))
        if self.known:
            order_class = next(iter(self.known.values())).order_class
        elif len(group) == 1:
            order_class = OrderClass.SIMPLE
        elif group[0].is_entry:
            order_class = OrderClass.ONE_TRIGGERS_OTHER if len(group) == 2 else OrderClass.BRACKET
        else:
            order_class = OrderClass.ONE_CANCELS_OTHER
        return [replace(each, order_class=order_class) for each in group]


def _attached(head: Json, role: Role) -> bool:
    """Only such exits will name their entry."""
    can_be_named = head["orderLinkId"] and head.get("tpslMode") == "Partial" and not head["reduceOnly"]
    return bool(can_be_named and number(head, LEVELS[role]))


def _waiting(head: Json, entry: Order) -> Iterator[Order]:
    """Until an entry fills, its exits are only two fields of it."""
    for role, name in LEVELS.items():
        if _attached(head, role):
            yield replace(
                entry,
                client_id=rows.leg_id(entry.group_id, role),
                side=Side.towards(-entry.side.sign),
                type=OrderType.STOP if role is Role.STOP else OrderType.LIMIT,
                price=number(head, name),
                status=OrderStatus.HELD if entry.is_open or entry.fill else OrderStatus.CANCELLED,
                role=role,
                fill=None,
                note=None,
                stop_limit=None,
            )
