"""Options take no market orders, so one is closed by a limit that gives way a little each minute."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from core.money import ONE, ZERO
from core.orders import Order, OrderStatus
from core.protection import Group
from core.snapshot import Snapshot
from core.stakes import Closing, Stake

# Just under the sentinel's minute.
_RESTS_FOR = timedelta(seconds=45)
_TRIES_TO_THE_BID = 3
# Past the bid, since the quote may be a late one.
_CONCEDED_A_TRY = Decimal("0.05")
# A leg with no real market makes the bid absurd. The most that is given up: a share of the middle, or dollars if more.
_MOST_CONCEDED, _ALWAYS_CONCEDED = Decimal("0.5"), Decimal(10)


def closing_limit(snapshot: Snapshot, symbol: str, tries: int) -> Decimal:
    """From the middle of the quote to the bid, and then beyond. A short leg mirrors it."""
    position, dealing, quote = snapshot.positions[symbol], snapshot.dealings[symbol], snapshot.quotes.get(symbol)
    middle, gain = snapshot.price(position), position.direction
    touch = (quote.bid if gain > 0 else quote.ask) if quote else None
    tries += _TRIES_TO_THE_BID * dealing.fills_only_at_the_quote
    to_the_touch = abs(middle - (middle if touch is None else touch)) * min(ONE, Decimal(tries) / _TRIES_TO_THE_BID)
    beyond = middle * _CONCEDED_A_TRY * max(0, tries - _TRIES_TO_THE_BID)
    conceded = min(to_the_touch + beyond, max(middle * _MOST_CONCEDED, _ALWAYS_CONCEDED))
    return max(dealing.price_step, dealing.rounded(middle - gain * conceded))


def closing_now(stake: Stake | None, snapshot: Snapshot) -> Closing | None:
    """An approval to close lasts for its session."""
    if not (stake and stake.closing and snapshot.is_open(stake.symbol)):
        return None
    return stake.closing if stake.closing.since >= snapshot.sessions[stake.symbol].opens else None


def spent_closing_orders(snapshot: Snapshot, symbol: str) -> list[Group]:
    """Those that have had their turn at a price that is no longer the one to ask, or have nothing left to close."""
    protection = snapshot.protection(symbol)
    working = [[each] for each in protection.orders if each.worked and each.status is OrderStatus.WORKING]
    closing = closing_now(protection.stake, snapshot)
    if not working or not closing or being_worked(snapshot, symbol) > closing.left:
        return working
    limit = closing_limit(snapshot, symbol, closing.tries)
    return [[each] for (each,) in working if each.price != limit and _has_had_its_turn(each, snapshot)]


def being_worked(snapshot: Snapshot, symbol: str) -> Decimal:
    return sum((each.unfilled for each in snapshot.protection(symbol).orders if each.worked), ZERO)


def giving_way(closing: Closing, snapshot: Snapshot, symbol: str) -> Closing:
    """When no order is spent. A try that rounds to the limit on order is passed over, or it would rest all day."""
    rested = any(each.worked and _has_had_its_turn(each, snapshot) for each in snapshot.protection(symbol).orders)
    return replace(closing, tries=closing.tries + rested)


def _has_had_its_turn(order: Order, snapshot: Snapshot) -> bool:
    return order.status is OrderStatus.WORKING and snapshot.now - order.placed_at >= _RESTS_FOR
