"""What fills, splits and dividends do to a paper account's cash and holdings."""

from dataclasses import replace
from decimal import Decimal

from core.market import CorporateAction
from core.money import ZERO, plain, round_down, to_cents, to_tick
from core.orders import Balance, Capabilities, Order, Position, Side
from core.people import Book
from storage import audit, notices, paper
from storage.db import Transaction
from storage.paper import Holding


async def settle(tx: Transaction, book_id: int, order: Order, commission_rate: Decimal) -> Order:
    """Books a filled order, and returns it with its commission and realised gain."""
    assert order.fill is not None
    quantity, price = order.fill.quantity, order.fill.price
    value = to_cents(quantity * price)
    commission = to_cents(value * commission_rate)
    balance = await paper.balance(tx, book_id)
    holding = await paper.holding(tx, book_id, order.symbol)
    holding = holding or Holding(Position(order.instrument, ZERO, ZERO, price), order.fill.at, ZERO)
    held, cost = holding.position.quantity, holding.position.average_cost

    realised = None
    if order.side is Side.BUY:
        cost = Decimal(plain(round((held * cost + quantity * price) / (held + quantity), 12)))
        held, carried = held + quantity, holding.commission + commission
        balance = replace(balance, cash=balance.cash - value - commission)
    else:
        entry_commission = to_cents(holding.commission * quantity / held)
        realised = value - to_cents(quantity * cost) - commission - entry_commission
        held, carried = held - quantity, holding.commission - entry_commission
        balance = Balance(balance.cash + value - commission, balance.realised + realised)

    position = Position(order.instrument, held, cost, price)
    await paper.set_holding(tx, book_id, order.symbol, Holding(position, holding.opened_at, carried) if held else None)
    await paper.set_balance(tx, book_id, balance)
    return replace(order, fill=replace(order.fill, commission=commission, realised=realised))


async def apply_action(
    tx: Transaction, book: Book, symbol: str, action: CorporateAction, capabilities: Capabilities
) -> None:
    """Does nothing the second time, or to what was bought or placed after the action."""
    if not await paper.claim_action(tx, book.id, symbol, action):
        return
    holding = await paper.holding(tx, book.id, symbol)
    holding = holding if holding and holding.opened_at < action.effective else None
    if action.kind == "split":
        await _split_orders(tx, book.id, symbol, action, capabilities)
    if holding is None:
        return
    position, paid = holding.position, None
    if action.kind == "split":
        position = Position(
            position.instrument,
            round_down(position.quantity * action.value, capabilities.step(position.instrument)),
            Decimal(plain(round(position.average_cost / action.value, 12))),
            position.last_price / action.value,
        )
        await paper.set_holding(tx, book.id, symbol, replace(holding, position=position))
    else:
        paid = to_cents(position.quantity * action.value)
        balance = await paper.balance(tx, book.id)
        await paper.set_balance(tx, book.id, Balance(balance.cash + paid, balance.realised + paid))
    facts = {"action": action, "position": position, "paid": paid}
    await audit.append(tx, action.effective, book.person_id, action.kind, book_id=book.id, **facts)
    await notices.add(
        tx, book.person_id, None, f"{action.kind}:{book.id}:{symbol}:{action.effective}", "action", **facts
    )


async def _split_orders(
    tx: Transaction, book_id: int, symbol: str, split: CorporateAction, capabilities: Capabilities
) -> None:
    for resting in await paper.resting(tx, book_id):
        order = resting.order
        if order.symbol == symbol and order.placed_at < split.effective:
            order = replace(
                order,
                quantity=round_down(order.quantity * split.value, capabilities.step(order.instrument)),
                price=order.price and to_tick(order.price / split.value),
            )
            await paper.save(tx, book_id, replace(resting, order=order))
