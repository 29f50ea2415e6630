"""One plan to close every position and withdraw every entry."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from core.errors import BadInput
from core.instruments import SWEEP_FUND, WHOLE_BOOK
from core.language import listed, tr
from core.planning import blank_plan
from core.plans import Review, TradePlan
from core.requests import Action
from core.snapshot import Snapshot


def plan_closing(snapshot: Snapshot, waiting: Sequence[TradePlan]) -> tuple[TradePlan, Review]:
    """`waiting` are the approvals that wait in the desk for the open."""
    cancels = [
        replace(blank_plan(Action.CANCEL, order.instrument, snapshot), quantity=order.unfilled, cancels=(order,))
        for order in snapshot.orders
        if order.is_entry
    ]
    kept = [
        symbol
        for symbol, position in snapshot.positions.items()
        if not position.instrument.is_tradable or (symbol == SWEEP_FUND and snapshot.book.rules.sweep)
    ]
    sales = [
        plan
        for symbol, position in snapshot.positions.items()
        if symbol not in kept
        and (plan := blank_plan(Action.closing(position.direction), position.instrument, snapshot)).quantity > 0
    ]
    unsent = [each for each in waiting if each.action.is_entry]
    if not (sales or cancels or unsent):
        raise BadInput(tr("There is no position or entry to close."))
    warnings = [tr("Approved but not sent, and withdrawn by this: {title}.", title=each.title) for each in unsent]
    if closed := [each.symbol for each in sales if not snapshot.is_open(each.symbol)]:
        warnings.append(
            tr(
                "The market is closed for {symbols}: that waits in the desk for the open, with its stops.",
                symbols=listed(closed),
            )
        )
    if kept:
        warnings.append(tr("Left as it is: {symbols}.", symbols=listed(kept)))
    plan = TradePlan(Action.CLOSE_ALL, WHOLE_BOOK, Decimal(len(sales)), None, parts=(*cancels, *sales))
    return plan, Review(warnings=tuple(warnings))
