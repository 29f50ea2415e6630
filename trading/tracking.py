"""Stores what a broker reports, with its audit row, its effect on the stake and its notice, in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from core.exits import Exit, covered, shrunk_to, split_off, without
from core.money import ZERO, to_cents
from core.orders import EXIT_ROLES, SESSION_ENDED, Order, OrderStatus, Role
from core.people import Book
from core.plans import Origin, Proposal
from core.stakes import Stake
from core.webhook_events import fill_event
from storage import audit, firings, notices, orders, passes, people, proposals, rewinding, stakes, theses, webhooks
from storage.db import Sql, Transaction
from trading import questions
from trading.ledger import protection_by_ledger

_NOT_PLACED = (OrderStatus.REFUSED, OrderStatus.UNSENT)


@dataclass(frozen=True)
class _Context:
    book: Book
    now: datetime
    # None for orders placed outside the desk.
    proposal: Proposal | None
    group: Sequence[Order]
    cancel_asked: bool
    # For a sale with a stop tied to it: the lots that it is of, where they are known.
    offered: Sequence[Exit]


async def track(tx: Transaction, book: Book, reports: Sequence[Order], now: datetime) -> None:
    """`reports` are one ticket's orders, its own first. Repeated and outdated ones do nothing."""
    if not await changes_anything(tx, reports, now):
        return
    ledger = await orders.in_group(tx, reports[0].group_id)
    known = {each.order.client_id: each.order for each in ledger}
    group = _as_accepted(known, reports, now)
    changes = [(known.get(each.client_id), each) for each in group if each != known.get(each.client_id)]
    instrument = group[0].instrument
    proposal_id = ledger[0].proposal_id if ledger else None
    proposal = await proposals.get(tx, book.person_id, proposal_id) if proposal_id else None
    book = await people.book(tx, book.id)
    offered = await _lots_offered(tx, book, [each.order for each in ledger])
    context = _Context(book, now, proposal, group, any(each.cancel_asked for each in ledger), offered)

    stake = first = await stakes.get(tx, book.id, instrument.symbol)
    for before, order in changes:
        # What filled before the account was connected is in its positions already.
        is_news = order.fill and (book.connected_at is None or order.fill.at >= book.connected_at or proposal)
        filled = order.filled - (before.filled if before else ZERO) if is_news else ZERO
        if filled and not proposal and _closes_after_all(order, stake):
            order = replace(order, role=EXIT_ROLES[order.type])
        if filled:
            stake, order = _booked(stake, before, order, filled, context)
            if stake and await _takes_exits_from_a_backup(tx, order, context):
                stake = replace(stake, from_a_backup=True)
        elif stake and proposal and before:
            stake = _repriced(stake, before, order)
        await orders.save(tx, book.id, proposal_id, order)
        await audit.append(tx, now, book.person_id, "order", book_id=book.id, order=order)
        await _tell(tx, before, order, bool(filled), context)
    if stake and proposal:
        stake = _without_dropped(stake, list(known.values()), context)
    if stake and stake.closing and any(_is_withdrawn_elsewhere(*each, context) for each in changes):
        stake = stake.with_closing_cancelled(now)
        await questions.tell_of_cancelled_closing(tx, book, stake, now)
    if stake and stake != first:
        await stakes.save(tx, book.id, stake)
    await passes.wake(tx, book.id)


async def changes_anything(sql: Sql, reports: Sequence[Order], now: datetime) -> bool:
    ledger = await orders.in_group(sql, reports[0].group_id) if reports else []
    known = {each.order.client_id: each.order for each in ledger}
    return any(each != known.get(each.client_id) for each in _as_accepted(known, reports, now))


async def _takes_exits_from_a_backup(tx: Transaction, order: Order, context: _Context) -> bool:
    """An entry that filled between a backup and its restore brings its card's exits, which may have changed since."""
    if not (order.is_entry and order.fill and context.proposal and context.book.is_at_a_broker):
        return False
    restored_at = await rewinding.restored_at(tx)
    return restored_at is not None and order.fill.at < restored_at


async def _lots_offered(tx: Transaction, book: Book, group: Sequence[Order]) -> Sequence[Exit]:
    if not any(each.role is Role.SALE for each in group) or (stop := Exit.of(group).stop) is None:
        return ()
    return [each for each in (await protection_by_ledger(tx, book.id, group[0].symbol)).offered if each.stop == stop]


def _as_accepted(known: Mapping[str, Order], reports: Sequence[Order], now: datetime) -> list[Order]:
    """All under the instrument that the group was first stored with."""
    every = (*known.values(), *reports)
    return [
        _accepted(known.get(each.client_id), replace(each, instrument=every[0].instrument), now) for each in reports
    ]


def _accepted(before: Order | None, report: Order, now: datetime) -> Order:
    if before is None:
        return report
    after = before.updated_by(report)
    timed_out = before.is_open and after.expires_at and after.expires_at <= now
    if after.status in (OrderStatus.CANCELLED, OrderStatus.EXPIRED) and timed_out and not after.note:
        after = replace(after, status=OrderStatus.EXPIRED, note=SESSION_ENDED)
    return (
        after
        if before.may_become(after)
        and (before.is_open or after.status is not before.status or after.filled > before.filled)
        else before
    )


def _closes_after_all(order: Order, stake: Stake | None) -> bool:
    """An order placed elsewhere need not say that it closes, and can be read before the position that it is against."""
    if not (order.is_entry and order.fill and stake and stake.quantity):
        return False
    return stake.direction != order.direction and order.fill.at >= stake.opened_at


def _booked(
    stake: Stake | None, before: Order | None, order: Order, filled: Decimal, context: _Context
) -> tuple[Stake | None, Order]:
    """After `filled` more of the order, which gains its realised result where the broker gives none."""
    fill, earlier = order.fill, before.fill if before else None
    assert fill is not None
    price = (fill.quantity * fill.price - (earlier.quantity * earlier.price if earlier else ZERO)) / filled
    if stake and (stake.direction != order.direction or not stake.quantity):
        # The record is behind the broker's; reconciling will set it right.
        stake = None
    if order.is_entry:
        return _opened(stake or Stake(order.instrument, ZERO, ZERO, fill.at), order, filled, price, context), order
    if stake is None:
        return None, order
    so_far = earlier.realised if earlier else ZERO
    if fill.realised is None and so_far is not None and filled <= stake.size and stake.cost_known:
        gain = to_cents(filled * (price - stake.average_cost) * stake.direction)
        order = replace(order, fill=replace(fill, realised=so_far + gain))
    exits, plan = stake.exits, context.proposal and context.proposal.plan
    if plan and order.role is not Role.SALE and order.takes_any_price:
        # The sentinel's own sale has no price; its plan names the level that was reached.
        exits = _left_by_a_breach(stake, Exit(filled, plan.stop, plan.target))
    elif plan and order.role is not Role.SALE:
        exits = without(exits, [Exit(filled, order.stop, order.limit)])
    elif context.offered:
        exits = without(exits, shrunk_to(context.offered, filled))
    if order.worked and stake.closing:
        stake = replace(stake, closing=stake.closing.less(filled))
    return stake.with_exits(exits).resized(max(ZERO, stake.size - filled)), order


def _left_by_a_breach(stake: Stake, sold: Exit) -> tuple[Exit, ...]:
    """A price can pass the levels of several lots at once: those at the named level go, and then the nearest."""
    taken, rest = split_off(stake.exits, sold)

    def nearness(each: Exit) -> tuple[bool, Decimal]:
        level = each.target and -each.target if sold.target else each.stop
        return level is not None, (level or ZERO) * stake.direction

    return shrunk_to(sorted(rest, key=nearness), covered(rest) - (sold.quantity - covered(taken)))


def _is_withdrawn_elsewhere(before: Order | None, order: Order, context: _Context) -> bool:
    was_open = before is not None and before.is_open
    return was_open and order.worked and order.status is OrderStatus.CANCELLED and not context.cancel_asked


def _opened(stake: Stake, order: Order, filled: Decimal, price: Decimal, context: _Context) -> Stake:
    proposal, legs = context.proposal, context.group[1:]
    if proposal is None:
        # Its fill's own notice offers the stop.
        return replace(stake.added(filled * order.direction, price, Exit(filled, None, None)), told_unprotected=True)
    # The legs, where there are any, have been adjusted for splits.
    levels = Exit.of(legs).levels if legs else (proposal.plan.stop, proposal.plan.target)
    return replace(
        stake.added(filled * order.direction, price, Exit(filled, *levels)),
        instrument=order.instrument,
        opened_by_desk=True,
        authority=proposal.as_authority,
        no_stop=levels[0] is None,
        underlying_stop=proposal.plan.underlying_stop,
        told_unprotected=stake.told_unprotected or stake.no_stop,
    )


def _repriced(stake: Stake, before: Order, order: Order) -> Stake:
    """A level that the person moved in the broker's app stands. A split changes the quantity too."""
    if order.role not in (Role.STOP, Role.TARGET) or order.price == before.price or order.quantity != before.quantity:
        return stake
    moved, rest = split_off(stake.exits, Exit(order.unfilled, before.stop, before.limit))
    return stake.with_exits((*rest, *(Exit(e.quantity, order.stop or e.stop, order.limit or e.target) for e in moved)))


def _without_dropped(stake: Stake, known: Sequence[Order], context: _Context) -> Stake:
    """Exits that ended for no reason that the desk knows are not put back unasked."""
    head, now = context.group[0], context.now
    exits = [each for each in context.group if each.role in (Role.STOP, Role.TARGET) and not each.takes_any_price]
    was_working = any(each.status is OrderStatus.WORKING and not each.is_entry for each in known)
    accounted_for = (
        context.cancel_asked
        or head.role is Role.SALE
        or any(
            each.is_open or each.status is OrderStatus.FILLED or (each.lapses_at and each.lapses_at <= now)
            for each in exits
        )
    )
    if not exits or not was_working or accounted_for:
        return stake
    dropped, rest = split_off(stake.exits, Exit.of(exits))
    return replace(stake.with_exits(rest), dropped=(*stake.dropped, *dropped), dropped_at=now) if dropped else stake


async def _tell(tx: Transaction, before: Order | None, order: Order, filled: bool, context: _Context) -> None:
    proposal, person_id = context.proposal, context.book.person_id
    thread_id = proposal.thread_id if proposal else None
    unasked = proposal is not None and proposal.origin is Origin.SENTINEL
    facts: dict[str, object] = {"order": order, "group": context.group, "book_id": context.book.id}
    if filled:
        await notices.withdraw(tx, person_id, f"order:{order.client_id}:{OrderStatus.WORKING}")
        await notices.withdraw(tx, person_id, f"fill:{order.client_id}:{before.filled if before else 0}")
        planned = Exit(order.filled, proposal.plan.stop, proposal.plan.target) if proposal and order.is_entry else None
        # Why an exit was put in place says nothing of why it has now filled.
        why = proposal.request.said if proposal and unasked and (order.is_entry or order.takes_any_price) else None
        more = {"planned": planned, "outside": proposal is None, "why": why, "book": context.book.label}
        assert order.fill is not None
        await firings.note_fill(tx, context.book, order.symbol, order.role, order.fill.at)
        more["wants_thesis"] = order.is_entry and not unasked and not await theses.on(tx, person_id, order.symbol)
        await notices.add(tx, person_id, thread_id, f"fill:{order.client_id}:{order.filled}", "fill", **facts, **more)
        event = fill_event(context.book, order, before.filled if before else ZERO, outside=proposal is None)
        await webhooks.add(tx, person_id, event, context.now)
    is_own = proposal and not unasked and order.client_id == order.group_id
    if is_own and before and before.status is not order.status and _is_worth_telling(before, order, context):
        await notices.add(tx, person_id, thread_id, f"order:{order.client_id}:{order.status}", "order", **facts)


def _is_worth_telling(before: Order, order: Order, context: _Context) -> bool:
    """What is in place, and what the desk cancelled, is told when its proposal finishes."""
    if order.role in (Role.STOP, Role.TARGET):
        return order.status in _NOT_PLACED and before.status is OrderStatus.RECORDED
    if order.worked and order.status in (OrderStatus.CANCELLED, OrderStatus.EXPIRED):
        return False
    if order.status is OrderStatus.CANCELLED:
        return not context.cancel_asked and not any(each.fill for each in context.group[1:])
    return order.status in (OrderStatus.EXPIRED, *_NOT_PLACED) or (
        order.status is OrderStatus.WORKING and not order.fill
    )
