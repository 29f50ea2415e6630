"""Brings the desk's ledger into line with the broker, which is the truth."""

from core.orders import Broker, OrderStatus, Side
from core.people import Book
from storage import orders, people
from storage.db import Database
from trading.sending import Sender


async def reconcile(db: Database, book: Book, broker: Broker, sender: Sender) -> None:
    """Raises `Unavailable`. Orders placed elsewhere are tracked, and never altered."""
    ledger = {each.order.client_id: each.order for each in await orders.still_open(db.reader, book.id)}
    at_broker = {order.client_id: order for order in await broker.open_orders()}
    differing = {
        order.group_id: None
        for order in (*ledger.values(), *at_broker.values())
        if ledger.get(order.client_id) != at_broker.get(order.client_id)
        and (order.status is not OrderStatus.RECORDED or order.client_id in at_broker)
    }
    groups = [group for group_id in differing if (group := await broker.find(group_id))]
    # In the order in which things happened, so that a catch-up reads like the day did.
    for group in sorted(groups, key=lambda g: max(each.fill.at if each.fill else each.placed_at for each in g)):
        await sender.store(group)

    if chosen := await people.no_stop_symbols(db.reader, book.id):
        in_play = {position.instrument.symbol for position in await broker.positions()}
        in_play |= {order.symbol for order in (*ledger.values(), *at_broker.values()) if order.side is Side.BUY}
        for symbol in chosen - in_play:
            async with db.transaction() as tx:
                await people.set_no_stop(tx, book.id, symbol, False)
