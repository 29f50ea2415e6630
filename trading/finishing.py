"""Closes a proposal whose steps have all been taken, and says what came of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from core.exits import covered
from core.language import tr
from core.money import units
from core.naming import label_of
from core.orders import Order, OrderStatus
from core.people import Book
from core.plans import Origin, Proposal, ProposalStatus, Step, StepKind
from core.protection import Protection
from core.requests import Action
from core.wording import order_text
from storage import notices, orders, passes, proposals, stakes
from storage.db import Sql, Transaction
from trading import outcomes
from trading.ledger import protection_by_ledger


async def finish(tx: Transaction, book: Book, proposal: Proposal, now: datetime) -> None:
    await passes.wake(tx, book.id)
    steps = await proposals.steps(tx, proposal.id)
    placed = [each.order for each in await orders.of_proposal(tx, proposal.id)]
    if why_not := await _why_nothing_happened(tx, proposal, steps, placed):
        await outcomes.void(tx, proposal, why_not, now)
    else:
        await proposals.move(tx, proposal, ProposalStatus.DONE, now)
    plan, protection = proposal.plan, await protection_by_ledger(tx, book.id, proposal.plan.symbol)
    refusals = [
        each.note or tr("it never reached the broker")
        for each in placed
        if each.status in (OrderStatus.REFUSED, OrderStatus.UNSENT)
    ]
    stake, is_the_persons = protection.stake, proposal.origin is not Origin.SENTINEL
    worked = covered(step.exit for step in steps if step.worked and step.exit)
    if stake and stake.closing and worked and is_the_persons and (refusals or why_not):
        # They are told that it was not placed, so it must not go out later.
        await stakes.save(tx, book.id, replace(stake, closing=stake.closing.less(worked)))
    if not is_the_persons and plan.action.is_sale:
        await _tell_of_other_entries(tx, book, proposal, steps)
    if not is_the_persons and refusals:
        await _tell_of_failure(tx, book, proposal, protection, refusals[0], now)
    elif plan.action is Action.CANCEL and not why_not:
        cancelled = await orders.get(tx, plan.cancels[0].client_id)
        assert cancelled is not None
        key = f"order:{cancelled.order.client_id}:{cancelled.order.status}"
        facts = {"order": cancelled.order, "group": plan.cancels, "book_id": book.id}
        await notices.add(tx, book.person_id, proposal.thread_id, key, "order", **facts)
    elif await _changed_exits(tx, proposal, steps, placed, protection):
        await notices.add(
            tx,
            book.person_id,
            proposal.thread_id,
            f"exits:{proposal.id}",
            "exits",
            symbol=plan.symbol,
            instrument=plan.instrument,
            working=[order for group in protection.own for order in group],
            watched=protection.watched,
            why=proposal.request.said if proposal.origin is Origin.SENTINEL else None,
            book_id=book.id,
        )


@dataclass(frozen=True)
class Fate:
    """Of a proposal that is not finished."""

    text: str
    may_be_sent: bool
    stop_made_way: bool


async def fate_so_far(sql: Sql, proposal: Proposal) -> Fate:
    plan, sent = proposal.plan, bool(await orders.of_proposal(sql, proposal.id))
    text = tr("An order may have reached it.") if sent else tr("No order has been sent yet.")
    touched = [
        await orders.get(sql, step.client_id) for step in await proposals.steps(sql, proposal.id) if step.client_id
    ]
    bare = any(each and each.cancel_asked and each.order.stop for each in touched)
    if plan.action is Action.CANCEL:
        text = tr("Until it does, the order can still fill.")
    elif bare:
        text += " " + tr("⚠️ Your {symbol} stop had to make way, and may not be at the broker now.", symbol=plan.symbol)
    return Fate(text, sent, bare)


async def tell_of_delay(tx: Transaction, proposal: Proposal, now: datetime) -> None:
    """For one that the broker has left unfinished."""
    if proposal.origin is Origin.SENTINEL and now < proposal.expires_at:
        return
    fate = await fate_so_far(tx, proposal)
    text = tr("The broker has not confirmed this. {fate} I keep checking, so do not place it again.", fate=fate.text)
    topic, title = f"delayed:{fate.may_be_sent}:{fate.stop_made_way}", proposal.plan.title
    await outcomes.tell(tx, proposal, topic, tr("Not confirmed yet: {title}", title=title), text)


async def _why_nothing_happened(
    tx: Transaction, proposal: Proposal, steps: Sequence[Step], placed: Sequence[Order]
) -> str | None:
    plan = proposal.plan
    if plan.action is Action.CANCEL:
        group = [each.order for each in await orders.in_group(tx, plan.cancels[0].group_id)]
        target = next(order for order in group if order.client_id == plan.cancels[0].client_id)
        happened = target.status is OrderStatus.CANCELLED and not any(
            order.status is OrderStatus.FILLED and not order.is_entry for order in group
        )
        return None if happened else tr("The order ended before it could be cancelled.")
    main = [proposal.client_id(i) for i, step in enumerate(steps) if step.kind in (StepKind.ENTER, StepKind.SELL)]
    if not main or any(order.client_id == main[0] for order in placed):
        return None
    if plan.action.is_sale:
        return tr("An exit filled first, which left fewer than {quantity} to sell.", quantity=units(plan.quantity))
    if steps[0].kind is StepKind.FUND and not any(order.status is OrderStatus.FILLED for order in placed):
        return tr("The sweep fund was not sold to pay for it, and the desk does not borrow.")
    return tr("Trading was halted, or the approval lapsed, before it could be sent.")


async def _changed_exits(
    tx: Transaction, proposal: Proposal, steps: Sequence[Step], placed: Sequence[Order], protection: Protection
) -> bool:
    action = proposal.plan.action
    if action.is_sale:
        restored = bool(protection.wanted) and any(step.kind is StepKind.PROTECT for step in steps)
        waits_bare = proposal.plan.limit is not None and any(each.stop for each in protection.watched)
        return protection.sellable > 0 and (restored or waits_bare)
    if action is not Action.RESTORE:
        return action is Action.PROTECT
    touched = [(step, await orders.get(tx, step.client_id)) for step in steps if step.client_id]
    return bool(placed) or any(
        tracked.order.price == step.price or tracked.order.status is OrderStatus.CANCELLED
        for step, tracked in touched
        if tracked and not tracked.order.worked
    )


async def _tell_of_other_entries(tx: Transaction, book: Book, sale: Proposal, steps: Sequence[Step]) -> None:
    """No card has named them, and nothing that is said of the sale will."""
    for tracked in [await orders.get(tx, step.client_id) for step in steps if step.client_id]:
        if tracked and (order := tracked.order).symbol != sale.plan.symbol and order.status is OrderStatus.CANCELLED:
            text = tr(
                "It shares a contract with your {name}, which could not be closed beside it.",
                name=label_of(sale.plan.instrument),
            )
            await outcomes.announce(
                tx, book, f"order:{order.client_id}:aside", tr("Cancelled: {order}", order=order_text(order)), text
            )


async def _tell_of_failure(
    tx: Transaction, book: Book, proposal: Proposal, protection: Protection, refusal: str, now: datetime
) -> None:
    """Once a day, however often it is tried."""
    plan = proposal.plan
    if plan.action.is_entry:
        title, after = tr("The sweep could not buy {symbol}", symbol=plan.symbol), tr("Your cash stays as it is.")
    elif not protection.size:
        return
    elif plan.action is Action.RESTORE:
        title = tr("The broker would not take the exits of {symbol}", symbol=plan.symbol)
        after = tr("I watch the levels myself while I am running, and keep trying.")
    else:
        title = tr("Not done: {title}", title=plan.title)
        after = tr("{said} I keep trying; you can also use the broker's own app.", said=proposal.request.said)
    await outcomes.announce(
        tx,
        book,
        f"failed:{book.id}:{plan.symbol}:{plan.action}:{now.date()}",
        title,
        tr("The reason: {refusal}. {after}", refusal=refusal, after=after),
    )
