"""What fills, splits and dividends do to a paper account's cash and holdings."""

from dataclasses import replace
from decimal import Decimal

from core.broker import SHARE_STEP, Balance, Position
from core.market import CorporateAction
from core.money import ZERO, plain, round_down, to_cents, to_tick
from core.orders import Order
from core.people import Book
from storage import audit, notices, paper, people
from storage.db import Sql, Transaction
from storage.paper import Holding


async def settle(tx: Transaction, book_id: int, order: Order, commission_rate: Decimal) -> Order:
    """Books a filled order, and returns it with its commission and realised gain."""
    assert order.fill is not None
    quantity, price = order.fill.quantity, order.fill.price
    value = to_cents(quantity * price)
    commission = to_cents(value * commission_rate)
    holding = await paper.holding(tx, book_id, order.symbol)
    holding = holding or Holding(Position(order.instrument, ZERO, ZERO, price), order.fill.at, ZERO)
    held, cost = holding.position.quantity, holding.position.average_cost

    realised, change = None, quantity * order.side.sign
    if order.is_entry:
        cost = Decimal(plain(round((held * cost + change * price) / (held + change), 12)))
        carried = holding.commission + commission
    else:
        entry_commission = to_cents(holding.commission * quantity / abs(held))
        realised = (value - to_cents(quantity * cost)) * order.direction - commission - entry_commission
        carried = holding.commission - entry_commission

    after = Holding(Position(order.instrument, held + change, cost, price), holding.opened_at, carried)
    await paper.set_holding(tx, book_id, order.symbol, after if held + change else None)
    await paper.credit(tx, book_id, -value * order.side.sign - commission, realised or ZERO)
    return replace(order, fill=replace(order.fill, commission=commission, realised=realised))


async def balance(sql: Sql, book_id: int) -> Balance:
    """With margin on it lends as much again as the equity, free of interest. A short ties up its own value."""
    cash, realised = await paper.cash_and_realised(sql, book_id)
    values = [
        each.position.quantity * each.position.last_price for each in (await paper.holdings(sql, book_id)).values()
    ]
    entries = [each.order for each in await paper.resting(sql, book_id) if each.order.is_entry]
    claimed = sum(map(abs, values), ZERO) + sum((each.quantity * (each.price or 0) for each in entries), ZERO)
    equity = cash + sum(values, ZERO)
    margin = (await people.book(sql, book_id)).rules.margin
    return Balance(cash, realised, buying_power=equity * (2 if margin else 1) - claimed)


async def apply_action(tx: Transaction, book: Book, symbol: str, action: CorporateAction) -> None:
    """Does nothing the second time, or to what was bought or placed after the action."""
    if not await paper.claim_action(tx, book.id, symbol, action):
        return
    holding = await paper.holding(tx, book.id, symbol)
    holding = holding if holding and holding.opened_at < action.effective else None
    if action.kind == "split":
        await _split_orders(tx, book.id, symbol, action)
    if holding is None:
        return
    position, paid = holding.position, None
    if action.kind == "split":
        position = Position(
            position.instrument,
            round_down(position.quantity * action.value, SHARE_STEP),
            Decimal(plain(round(position.average_cost / action.value, 12))),
            position.last_price / action.value,
        )
        await paper.set_holding(tx, book.id, symbol, replace(holding, position=position))
    else:
        paid = to_cents(position.quantity * action.value)
        await paper.credit(tx, book.id, paid, paid)
    facts = {"action": action, "position": position, "paid": paid, "book_id": book.id}
    await audit.append(tx, action.effective, book.person_id, action.kind, **facts)
    await notices.add(
        tx, book.person_id, None, f"{action.kind}:{book.id}:{symbol}:{action.effective}", "action", **facts
    )


async def _split_orders(tx: Transaction, book_id: int, symbol: str, split: CorporateAction) -> None:
    for resting in await paper.resting(tx, book_id):
        order = resting.order
        if order.symbol == symbol and order.placed_at < split.effective:
            order = replace(
                order,
                quantity=round_down(order.quantity * split.value, SHARE_STEP),
                price=order.price and to_tick(order.price / split.value),
            )
            await paper.save(tx, book_id, replace(resting, order=order))
