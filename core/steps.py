"""What an approved plan asks of the broker, step by step."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from core.exits import Exit, covered, merged, working_exits
from core.orders import OrderType, Side, Ticket
from core.planning import moved_exits, stop_kept_by_sale
from core.plans import Proposal, Step, StepKind, TradePlan
from core.requests import Action
from core.snapshot import Snapshot


def steps_for(proposal: Proposal, snapshot: Snapshot) -> tuple[Step, ...]:
    """From the exits as they stand now, which another approval may have changed since the card."""
    plan = proposal.plan
    exits = working_exits(snapshot.orders, plan.symbol)
    release = [Step(StepKind.CANCEL, client_id) for client_id in exits]
    before, sellable = tuple(exits.values()), snapshot.sellable(plan.symbol)
    match plan.action:
        case Action.BUY:
            return (Step(StepKind.ENTER),)
        case Action.CANCEL:
            kept = [Step(StepKind.PROTECT, exit=Exit(plan.quantity, plan.stop, None))] if plan.stop else []
            return (Step(StepKind.CANCEL, plan.cancels[0].client_id), *kept)
        case Action.PROTECT:
            after = moved_exits(before, sellable, proposal.request.terms, plan.stop, plan.target)
            return (*release, *(Step(StepKind.PROTECT, exit=each) for each in after))
        case Action.SELL:
            remaining = sellable - plan.quantity
            stop = stop_kept_by_sale(before, remaining, plan.limit)
            sale = Step(StepKind.SELL, exit=Exit(plan.quantity, stop, plan.limit))
            if remaining >= covered(before):
                return (sale,)
            # Each exit comes back over whatever is then left, so a refused sale restores them all.
            return (*release, sale, *(Step(StepKind.PROTECT, exit=each) for each in merged(before)))


def entry_ticket(plan: TradePlan, client_id: str, session_end: datetime) -> Ticket:
    return Ticket(
        client_id,
        plan.instrument,
        Side.BUY,
        plan.quantity,
        OrderType.LIMIT,
        plan.limit,
        stop_loss=plan.stop,
        take_profit=plan.target,
        expires_at=None if plan.limit_named else session_end,
    )


def exit_ticket(plan: TradePlan, step: Step, client_id: str, free: Decimal) -> Ticket | None:
    """None when too few shares are `free`: a sale is never resized, and an exit never outgrows them."""
    assert step.exit is not None
    wanted = step.exit
    if free <= 0 or (step.kind is StepKind.SELL and free < wanted.quantity):
        return None
    ticket = Ticket(
        client_id,
        plan.instrument,
        Side.SELL,
        min(wanted.quantity, free),
        OrderType.MARKET,
        is_sale=step.kind is StepKind.SELL,
    )
    if wanted.target:
        return replace(ticket, type=OrderType.LIMIT, price=wanted.target, stop_loss=wanted.stop)
    if wanted.stop:
        return replace(ticket, type=OrderType.STOP, price=wanted.stop)
    return ticket
