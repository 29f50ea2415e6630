"""Plans that close a position, change its exits or cancel an order."""

from dataclasses import replace
from decimal import Decimal

from core.errors import BadInput
from core.exits import Exit, covered, merged, reaches, shrunk_to, stop_released_by, tightest_first
from core.language import tr
from core.levels import Landmarks
from core.option_planning import require_payable
from core.orders import Role
from core.perpetuals import require_before_liquidation
from core.plans import TradePlan
from core.requests import NO_LEVEL, LevelKind, Terms
from core.sizing import sale_quantity
from core.snapshot import Snapshot


def plan_sale(blank: TradePlan, terms: Terms, snapshot: Snapshot, landmarks: Landmarks) -> TradePlan:
    if terms.stop or terms.target or terms.leverage:
        raise BadInput(
            tr("A sale takes a size and a limit; to set a stop or target, use /stoploss {symbol}.", symbol=blank.symbol)
        )
    price, dealing = blank.quote.price if blank.quote else None, landmarks.dealing
    limit = landmarks.price(terms.limit, price, blank.direction)
    require_payable(blank.instrument, limit, tr("your limit"))
    quantity = sale_quantity(terms.size, blank.instrument, dealing, blank.quantity, limit or price)
    remaining = blank.quantity - quantity
    return replace(
        blank,
        quantity=quantity,
        limit=limit,
        limit_named=limit is not None,
        day_only=not dealing.keeps(quantity),
        stop=stop_kept_by_sale(blank.exits_before, remaining, limit, blank.direction),
        exits_after=shrunk_to(blank.exits_before, remaining),
        cancels=tuple(snapshot.entries_against_closing(blank.instrument)),
    )


def stop_kept_by_sale(
    exits: tuple[Exit, ...], remaining: Decimal, limit: Decimal | None, direction: int
) -> Decimal | None:
    """Any limit may be left waiting, however near the last quote, so its shares keep their stop meanwhile."""
    stop = stop_released_by(exits, remaining)
    return stop if limit and stop and not reaches(stop, limit, direction) else None


def moved_exits(exits: tuple[Exit, ...], held: Decimal, terms: Terms, plan: TradePlan) -> tuple[Exit, ...]:
    """The plan's levels, where `terms` names them, go on every share; the others stay as they are."""
    bare = Exit(held - covered(exits), None, None)
    moved = (
        Exit(each.quantity, plan.stop if terms.stop else each.stop, plan.target if terms.target else each.target)
        for each in (*exits, bare)
    )
    return tightest_first(merged(moved), plan.direction)


def plan_protection(blank: TradePlan, terms: Terms, snapshot: Snapshot, landmarks: Landmarks) -> TradePlan:
    if terms.size or terms.limit or terms.leverage:
        raise BadInput(tr("A stop covers the whole position, so it takes a level and no size or limit."))
    if not (terms.stop or terms.target):
        raise BadInput(tr("Name the new stop, such as /stoploss {symbol} 5%.", symbol=blank.symbol))
    price = blank.quote.price if blank.quote else None
    before, gain, loss = blank.exits_before, blank.direction, -blank.direction
    stop = landmarks.price(terms.stop, price, loss)
    landmarks.require_beyond("stop", stop, loss, tr("the price"), price)
    risked_to = stop if terms.stop else next((each.stop for each in before), None)
    by_risk = terms.target is not None and terms.target.kind is LevelKind.RISK_MULTIPLE
    base = blank.average_cost if by_risk else price
    target = landmarks.price(terms.target, base, gain, risk=(base - risked_to) * gain if base and risked_to else None)
    landmarks.require_beyond("target", target, gain, tr("the price"), price)
    require_payable(blank.instrument, target, tr("a target"))

    plan = replace(blank, stop=stop, target=target)
    after = moved_exits(before, blank.quantity, terms, plan)
    for each in after:
        landmarks.require_beyond("stop", each.stop, loss, tr("the target"), each.target)
    require_before_liquidation(plan, snapshot)
    if after == merged(before) and (before or terms.stop != NO_LEVEL) and not snapshot.protection(plan.symbol).watched:
        raise BadInput(tr("Those are already the exits of {symbol}.", symbol=blank.symbol))
    return replace(plan, exits_after=after)


def plan_cancel(blank: TradePlan, client_id: str | None, snapshot: Snapshot) -> TradePlan:
    order = next((each for each in snapshot.orders if each.client_id == client_id), None)
    if order is None:
        raise BadInput(tr("That {symbol} order is not open any more; see /orders.", symbol=blank.symbol))
    tied = tuple(each for each in snapshot.orders if each.group_id == order.group_id and each is not order)
    if order.role is Role.SALE and tied:
        # Taking back an offer to sell must not take away the stop that the shares had before it.
        return replace(blank, quantity=order.unfilled, cancels=(order,), stop=tied[0].stop)
    return replace(blank, quantity=order.unfilled, cancels=(order, *tied))
