"""What an approved plan asks of the broker, step by step, and the exits that it leaves in force."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import ROUND_UP, Decimal

from core.broker import Dealing
from core.exit_planning import moved_exits, stop_kept_by_sale
from core.exits import Exit, covered, merged, reaches, shrunk_to, without
from core.instruments import SWEEP_FUND, AssetKind
from core.language import tr
from core.mending import cancelling, mend
from core.money import ONE
from core.option_closing import being_worked, closing_limit, closing_now, spent_closing_orders
from core.orders import OrderStatus, OrderType, Role, Side, Ticket
from core.plans import Origin, Proposal, Step, StepKind, TradePlan
from core.protection import Protection
from core.requests import NO_LEVEL, Action
from core.snapshot import FUND_HAIRCUT, Snapshot
from core.stakes import Closing


@dataclass(frozen=True)
class Course:
    steps: tuple[Step, ...]
    # The position's exits from now on, where that changes. The sentinel sees to whatever the steps leave undone.
    exits: tuple[Exit, ...] | None = None
    no_stop: bool | None = None
    # The closing of an option that it starts or goes on with; or that it cancels the one under way.
    closing: Closing | None = None
    cancels_closing: bool = False


def course_for(proposal: Proposal, snapshot: Snapshot) -> Course:
    """From the exits as they stand now, which another approval may have changed since the card."""
    plan = proposal.plan
    protection, dealing = snapshot.protection(plan.symbol), snapshot.dealings[plan.symbol]
    if plan.action.is_entry:
        entry = (*_funding(plan, snapshot), Step(StepKind.ENTER))
        if not sets_exits_aside(plan, protection, dealing):
            return Course(entry)
        return Course((*entry[:-1], *cancelling(protection.resting), entry[-1]), protection.exits)
    if plan.action.is_sale:
        course = _sale(proposal, snapshot, protection, dealing)
        return _worked(course, proposal, snapshot) if plan.instrument.kind is AssetKind.OPTION else course
    if plan.action is Action.CANCEL:
        return _cancel(plan, protection, dealing)
    if plan.action is Action.RESTORE:
        return Course(restoring(snapshot, plan.symbol))
    terms = proposal.request.terms
    after = moved_exits(protection.exits, protection.sellable, terms, plan)
    steps = (*cancelling(protection.others), *mend(protection, after, dealing, snapshot.now, may_move=True))
    return Course(steps, after, terms.stop == NO_LEVEL if terms.stop else None)


def restoring(snapshot: Snapshot, symbol: str) -> tuple[Step, ...]:
    """What would bring the desk's own exit orders into line with the position. It touches no other order."""
    protection, stake = snapshot.protection(symbol), snapshot.stakes.get(symbol)
    if not protection.is_settled or any(
        order.changing or order.status is OrderStatus.RECORDED for order in protection.orders
    ):
        return ()
    if unwanted := protection.stray_sales or spent_closing_orders(snapshot, symbol):
        return tuple(cancelling(unwanted))
    wanted, is_open = protection.wanted, snapshot.is_open(symbol)
    quote, split = snapshot.fresh_quote(symbol), stake and stake.last_split
    # Exits that a split has left at their old prices must be mended before the open, whatever the last close was.
    if quote and not (split and quote.as_of < split.at):
        # A level that has been reached can no longer be placed, and its order may be filling.
        gain = protection.direction
        if any(reaches(quote.price, e.stop, -gain) or reaches(quote.price, e.target, gain) for e in wanted):
            return ()
    # A new price is tried once. While the market is closed it would tie the order up until the morning.
    may_move = is_open and not (stake and stake.tries and stake.tries.count > 1)
    return mend(protection, wanted, snapshot.dealings[symbol], snapshot.now, may_move, renew=is_open, cautious=True)


def sets_exits_aside(entry: TradePlan, protection: Protection, dealing: Dealing) -> bool:
    stands_alone = not (dealing.links(entry.quantity) and (entry.stop or entry.target))
    return dealing.refuses_both_sides and stands_alone and bool(protection.resting)


def ties_a_stop(sale: TradePlan, dealing: Dealing) -> bool:
    """A broker that keeps exits off the market refuses to tie a stop to a limit that would fill at once."""
    room = (sale.limit - sale.quote.price) * sale.direction if sale.limit and sale.quote else None
    return dealing.links(sale.quantity) and not (dealing.exit_gap and room is not None and room < dealing.exit_gap)


def funding_shares(entry: TradePlan, snapshot: Snapshot) -> Decimal:
    """Of the sweep fund: what must be sold to pay for the entry."""
    shortfall = entry.worst_cost * (1 + snapshot.capabilities.commission_rate) - snapshot.free_cash
    if shortfall <= 0 or not snapshot.swept_shares or entry.symbol == SWEEP_FUND:
        return Decimal(0)
    net = snapshot.quotes[SWEEP_FUND].price * FUND_HAIRCUT * (1 - snapshot.capabilities.commission_rate)
    return min(snapshot.swept_shares, (shortfall / net).quantize(ONE, ROUND_UP))


def entry_ticket(plan: TradePlan, dealing: Dealing, client_id: str, session_end: datetime) -> Ticket:
    linked = dealing.links(plan.quantity)
    return Ticket(
        client_id,
        plan.instrument,
        Side.towards(plan.direction),
        plan.quantity,
        OrderType.LIMIT,
        plan.limit,
        stop_loss=plan.stop if linked else None,
        take_profit=plan.target if linked else None,
        expires_at=None if plan.limit_named and not plan.day_only else session_end,
        leverage=plan.leverage,
    )


def exit_ticket(plan: TradePlan, step: Step, dealing: Dealing, client_id: str, free: Decimal) -> Ticket | None:
    """None when too few shares are `free`: a sale is never resized, and an exit never outgrows them."""
    wanted = step.exit
    assert wanted is not None
    if step.kind is StepKind.PROTECT:
        wanted = dealing.holdable(replace(wanted, quantity=min(wanted.quantity, free)))
    if wanted is None or free < wanted.quantity:
        return None
    side = Side.SELL if step.kind is StepKind.FUND else Side.towards(-plan.direction)
    ticket = Ticket(
        client_id, step.instrument or plan.instrument, side, wanted.quantity, OrderType.MARKET, role=plan.role
    )
    if step.worked:
        return replace(ticket, type=OrderType.LIMIT, price=wanted.target, worked=True)
    if wanted.target:
        role = Role.TARGET if step.kind is StepKind.PROTECT else Role.SALE
        return replace(ticket, type=OrderType.LIMIT, price=wanted.target, stop_loss=wanted.stop, role=role)
    return replace(ticket, type=OrderType.STOP, price=wanted.stop, role=Role.STOP) if wanted.stop else ticket


def _funding(entry: TradePlan, snapshot: Snapshot) -> Iterator[Step]:
    if (shares := funding_shares(entry, snapshot)) and snapshot.is_open(SWEEP_FUND):
        yield Step(StepKind.FUND, exit=Exit(shares, None, None), instrument=snapshot.positions[SWEEP_FUND].instrument)


def _sale(proposal: Proposal, snapshot: Snapshot, protection: Protection, dealing: Dealing) -> Course:
    plan, unasked = proposal.plan, proposal.origin is Origin.SENTINEL
    quantity = min(plan.quantity, protection.sellable)
    remaining = protection.sellable - quantity
    stop = stop_kept_by_sale(protection.exits, remaining, plan.limit, plan.direction)
    tied = (
        stop if ties_a_stop(replace(plan, quantity=quantity, quote=snapshot.quotes.get(plan.symbol)), dealing) else None
    )
    sale = Step(StepKind.SELL, exit=Exit(quantity, tied, plan.limit))
    named = {order.client_id for order in plan.cancels}
    entries = [
        [order]
        for order in snapshot.entries_against_closing(plan.instrument)
        if order.client_id in named or protection.is_the_desks([order])
    ]
    resting = [group for group in protection.resting if not unasked or protection.is_the_desks(group)]
    if remaining >= covered(map(Exit.of, protection.resting)):
        return Course((*cancelling(entries), sale))
    release = (*cancelling(entries), *cancelling(resting))
    if unasked:
        # Which lots are left is known only once it has filled.
        return Course((*release, sale))
    # Each exit comes back over whatever is then left, so a refused sale restores them all.
    return Course((*release, sale, *_protecting(protection.exits)), protection.exits)


def _worked(course: Course, proposal: Proposal, snapshot: Snapshot) -> Course:
    """An option's sale, with a limit in place of its market order."""
    plan, protection = proposal.plan, snapshot.protection(proposal.plan.symbol)
    if plan.limit:
        return course
    quantity, unasked = min(plan.quantity, protection.sellable), proposal.origin is Origin.SENTINEL
    why = proposal.request.said if unasked else tr("You approved this sale, and I moved its limit until it filled.")
    closing = Closing(quantity, plan.role, plan.stop or plan.target, why, proposal.as_authority, snapshot.now)
    if (earlier := closing_now(protection.stake, snapshot)) and unasked:
        left = max(earlier.left, being_worked(snapshot, plan.symbol) + quantity)
        closing = replace(closing, left=left, since=earlier.since, tries=earlier.tries)
    elif earlier:
        closing = replace(closing, left=earlier.left + quantity)
    limit = closing_limit(snapshot, plan.symbol, closing.tries)
    sale = Step(StepKind.SELL, exit=Exit(quantity, None, limit), worked=True)
    steps = tuple(sale if each.kind is StepKind.SELL else each for each in course.steps)
    return replace(course, steps=steps, closing=replace(closing, tries=closing.tries + 1))


def _cancel(plan: TradePlan, protection: Protection, dealing: Dealing) -> Course:
    order = plan.cancels[0]
    if order.worked:
        # Another may have taken its place since the card.
        return Course(tuple(cancelling([each] for each in protection.orders if each.worked)), cancels_closing=True)
    cancel, stake = Step(StepKind.CANCEL, order.client_id), protection.stake
    if order.is_entry or stake is None:
        return Course((cancel,))
    if order.role is Role.SALE:
        spoken_for = covered(Exit.of(group) for group in protection.others if group[0].group_id != order.group_id)
        lacking = without(shrunk_to(stake.exits, protection.size - spoken_for), map(Exit.of, protection.own))
        return Course((cancel, *_protecting(lacking)))
    left = without(stake.exits, [Exit.of(group) for group in protection.own if group[0].group_id == order.group_id])
    working = [Exit.of(group) for group in protection.resting if group[0].group_id != order.group_id]
    if not working and not dealing.keeps(covered(left)):
        # The fraction that the desk was watching goes with the whole shares.
        left = ()
    had_stop = any(each.stop for each in plan.cancels)
    return Course((cancel,), left, True if had_stop and not any(each.stop for each in (*left, *working)) else None)


def _protecting(exits: Iterable[Exit]) -> Sequence[Step]:
    return [Step(StepKind.PROTECT, exit=each) for each in merged(exits)]
