"""Stores what a broker reports, with its audit row and its notice in the same transaction."""

from collections.abc import Sequence
from datetime import datetime

from core.orders import Order, OrderStatus
from core.people import Book
from storage import audit, notices, orders
from storage.db import Transaction

_WORTH_TELLING = (OrderStatus.WORKING, OrderStatus.EXPIRED, OrderStatus.REFUSED, OrderStatus.UNSENT)


async def track(tx: Transaction, book: Book, group: Sequence[Order], now: datetime) -> None:
    """`group` is one ticket's orders, its own first. Repeated and outdated reports do nothing."""
    if not group:
        return
    known = {each.order.client_id: each for each in await orders.in_group(tx, group[0].group_id)}
    origin = known.get(group[0].group_id)
    for report in group:
        before = known[report.client_id].order if report.client_id in known else None
        if before and (before == report or not before.may_become(report)):
            continue
        await orders.save(tx, book.id, origin.proposal_id if origin else None, report)
        await audit.append(tx, now, book.person_id, "order", book_id=book.id, order=report)

        thread_id = origin.thread_id if origin else None
        if report.fill and report.fill != (before and before.fill):
            key = f"fill:{report.client_id}:{report.fill.quantity}"
            await notices.add(tx, book.person_id, thread_id, key, "fill", order=report, group=group, book=book.label)
        elif origin and report.client_id == report.group_id and report.status in _WORTH_TELLING:
            key = f"order:{report.client_id}:{report.status}"
            await notices.add(tx, book.person_id, thread_id, key, "order", order=report, group=group, book=book.label)
