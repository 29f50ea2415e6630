"""When the desk itself must close a position, because no order at the broker will."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from core.dates import day_text
from core.exits import Exit, covered, reaches, without
from core.instruments import AssetKind
from core.language import tr
from core.money import level
from core.naming import label_of, name_of, term_name
from core.option_closing import being_worked, closing_now
from core.options import Option, is_expiring, quoted
from core.orders import Role
from core.protection import Group
from core.sizing import is_large_enough
from core.snapshot import Snapshot
from core.stakes import Stake


@dataclass(frozen=True)
class DueExit:
    role: Role
    # The position's own stop or target, where one of them is the cause.
    level: Decimal | None
    quantity: Decimal
    why: str
    # The approval that covers it. With none, the person is asked.
    authority: str | None


def live_price(snapshot: Snapshot, symbol: str) -> Decimal | None:
    """Only a fresh price from the session in progress."""
    quote = snapshot.fresh_quote(symbol)
    in_session = (
        quote and snapshot.is_open(symbol) and (quote.stands_until or quote.as_of >= snapshot.sessions[symbol].opens)
    )
    return quote.price if quote and in_session and not quote.from_outage else None


def due_exit(snapshot: Snapshot, symbol: str) -> DueExit | None:
    """The largest that has been approved; failing that, the largest to ask about."""
    protection = snapshot.protection(symbol)
    if (stake := protection.stake) is None or not protection.is_settled or not snapshot.is_open(symbol):
        return None
    causes = [_rest_of_closing(stake, snapshot)]
    if not stake.is_closing_paused(snapshot.now):
        causes += _of_an_option(stake, snapshot) if stake.instrument.kind is AssetKind.OPTION else ()
        causes.append(_at_a_level(stake, snapshot))
    found = (each for each in causes if each and each.quantity > 0)
    return max(found, key=lambda each: (each.authority is not None, each.quantity), default=None)


def _at_a_level(stake: Stake, snapshot: Snapshot) -> DueExit | None:
    symbol, instrument = stake.symbol, stake.instrument
    if (price := live_price(snapshot, symbol)) is None:
        return None
    protection, dealing, gain = snapshot.protection(symbol), snapshot.dealings[symbol], stake.direction
    meant = without(protection.exits, map(Exit.of, protection.outside))
    working = [group for group in protection.resting if protection.is_the_desks(group)]

    stops = [each for each in meant if reaches(price, each.stop, -gain)]
    targets = [each for each in meant if reaches(price, each.target, gain)]
    reached = stops or targets
    quantity = covered(reached) - covered(Exit.of(group) for group in working if _will_fill(group, price, gain))
    role = Role.STOP if stops else Role.TARGET
    if under_way := sum(each.unfilled for each in protection.orders if each.takes_any_price and each.role is role):
        # Until that sale fills, its lots are still on the stake, and must not be counted again on the rest.
        past = (e for e in stake.exits if (reaches(price, e.stop, -gain) if stops else reaches(price, e.target, gain)))
        quantity = min(quantity, covered(past) - under_way)
    if quantity <= 0 or (quantity < protection.size and not is_large_enough(quantity, price, dealing)):
        return None
    # The card said that the desk would see to whatever the broker cannot hold.
    promised = bool(protection.entries) or any(dealing.holdable(each) != each for each in reached)
    at = reached[0].stop if stops else reached[0].target
    assert at is not None
    name, term, now, mark = label_of(instrument), term_name(role), quoted(instrument, price), quoted(instrument, at)
    why = tr("{name} reached {now}, past your {term} of {mark}.", name=name, now=now, term=term, mark=mark)
    if dealing.holds_exits:
        why = tr(
            "{name} reached {now}, past your {term} of {mark}, and no order at the broker would fill.",
            name=name,
            now=now,
            term=term,
            mark=mark,
        )
    return DueExit(role, at, quantity, why, stake.authority if stake.opened_by_desk or promised else None)


def _rest_of_closing(stake: Stake, snapshot: Snapshot) -> DueExit | None:
    if not (closing := closing_now(stake, snapshot)):
        return None
    quantity = min(closing.left - being_worked(snapshot, stake.symbol), _whole(snapshot, stake.symbol))
    return DueExit(closing.role, closing.level, quantity, closing.why, closing.authority)


def _whole(snapshot: Snapshot, symbol: str) -> Decimal:
    protection = snapshot.protection(symbol)
    return protection.sellable - covered(map(Exit.of, protection.outside))


def _of_an_option(stake: Stake, snapshot: Snapshot) -> Iterator[DueExit]:
    """Only the underlying's stop waits for a price."""
    whole, option = _whole(snapshot, stake.symbol), Option.of(stake.instrument)
    authority = stake.authority if stake.opened_by_desk else None
    if stake.quantity < 0 and stake.opened_by_desk:
        why = tr("The short {name} had lost the leg that covered it.", name=name_of(option.instrument))
        yield DueExit(Role.SALE, None, whole, why, authority)
    if is_expiring(option.expiry, snapshot.now):
        why = tr(
            "The expiry guard: the {name} expires on {day}.",
            name=name_of(option.instrument),
            day=day_text(option.expiry),
        )
        yield DueExit(Role.SALE, None, whole, why, authority)
    price = snapshot.quotes[stake.symbol].underlying if live_price(snapshot, stake.symbol) is not None else None
    if price and (stop := stake.underlying_stop) and not stake.no_stop and reaches(price, stop, -option.right.sign):
        why = tr(
            "{underlying} reached {price}, past your stop of {stop} on the underlying.",
            underlying=option.underlying,
            price=level(price),
            stop=level(stop),
        )
        yield DueExit(Role.STOP, None, whole, why, authority)


def _will_fill(group: Group, price: Decimal, gain: int) -> bool:
    """A stop that the market has jumped, past its limit, rests and protects nothing."""
    for order in group:
        jumped = order.stop_limit is not None and (price - order.stop_limit) * gain < 0
        if (reaches(price, order.stop, -gain) and not jumped) or reaches(price, order.limit, gain):
            return True
    return False
