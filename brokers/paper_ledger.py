"""What fills, splits, dividends and funding do to a paper account's cash and holdings."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from brokers import matching
from core.broker import SHARE_STEP, Balance, Position
from core.instruments import AssetKind
from core.limits import PAPER_MAINTENANCE_RATE
from core.market import CorporateAction
from core.money import ONE, ZERO, plain, round_down, to_cents, to_tick
from core.orders import Fill, Order, OrderStatus, OrderType, Role, Side, Ticket, grouped
from core.people import Book
from core.perpetuals import liquidation_price
from storage import audit, notices, paper, people
from storage.db import Sql, Transaction
from storage.paper import Holding, Resting


async def store(
    tx: Transaction,
    book_id: int,
    commission_rate: Decimal,
    before: Sequence[Order],
    after: Sequence[Order],
    matched_through: datetime,
) -> list[Order]:
    """Saves a group, and books what has newly filled in it."""
    stored = []
    for old, new in zip(before, after, strict=True):
        if new.fill and not old.fill:
            new = await _settle(tx, book_id, new, commission_rate, matched_through)
        await paper.save(tx, book_id, Resting(new, matched_through))
        stored.append(new)
    return stored


async def close_out(
    tx: Transaction, book_id: int, position: Position, role: Role, price: Decimal, at: datetime, now: datetime
) -> None:
    """Ends a position, and the exits on it, by expiry or liquidation."""
    instrument, size = position.instrument, abs(position.quantity)
    resting = [each.order for each in await paper.resting(tx, book_id) if each.order.symbol == instrument.symbol]
    for group in grouped(resting).values():
        if not group[0].is_entry:
            await store(tx, book_id, ZERO, group, matching.cancelled(group), now)
    client_id = paper.closure_id(book_id, now, f"{instrument.symbol}:{at:%Y%m%dT%H%M%S}")
    ticket = Ticket(client_id, instrument, Side.towards(-position.direction), size, OrderType.MARKET, role=role)
    order = ticket.as_order(OrderStatus.WORKING, now)
    await store(
        tx, book_id, ZERO, [order], [replace(order, status=OrderStatus.FILLED, fill=Fill(size, price, at))], now
    )


async def _settle(tx: Transaction, book_id: int, order: Order, commission_rate: Decimal, through: datetime) -> Order:
    """Books a filled order, and returns it with its commission and realised gain."""
    assert order.fill is not None
    quantity, price = order.fill.quantity, order.fill.price
    value = to_cents(quantity * price)
    commission = to_cents(value * commission_rate)
    holding = await paper.holding(tx, book_id, order.symbol)
    holding = holding or Holding(Position(order.instrument, ZERO, ZERO, price), order.fill.at, ZERO)
    before, is_perpetual = holding.position, order.instrument.kind is AssetKind.PERPETUAL
    held, cost, margin = before.quantity, before.average_cost, before.margin or ZERO

    realised, change, cash = None, quantity * order.side.sign, -value * order.side.sign
    if order.is_entry:
        cost = Decimal(plain(round((held * cost + change * price) / (held + change), 12)))
        carried = holding.commission + commission
        if is_perpetual:
            cash = -to_cents(value / (order.leverage or ONE))
            margin -= cash
    else:
        gain = (value - to_cents(quantity * cost)) * order.direction
        if is_perpetual:
            released = to_cents(margin * quantity / abs(held))
            cash, margin = released + gain, margin - released
            # A liquidation takes what is left of the margin as its fee, and no exit loses more than the margin.
            commission = cash if order.role is Role.LIQUIDATION else min(commission, cash)
        entry_commission = to_cents(holding.commission * quantity / abs(held))
        realised = gain - commission - entry_commission
        carried = holding.commission - entry_commission

    position = replace(before, quantity=held + change, average_cost=cost, last_price=price)
    if is_perpetual:
        leverage = before.leverage or order.leverage or ONE
        liquidation = liquidation_price(cost, order.direction, leverage, PAPER_MAINTENANCE_RATE)
        position = replace(position, margin=margin, leverage=leverage, liquidation=liquidation)
    after = Holding(position, holding.opened_at, carried, holding.matched_through or through)
    await paper.set_holding(tx, book_id, order.symbol, after if position.quantity else None)
    await paper.credit(tx, book_id, cash - commission, realised or ZERO)
    return replace(order, fill=replace(order.fill, commission=commission, realised=realised))


async def balance(sql: Sql, book_id: int) -> Balance:
    """With margin on it lends as much again as the equity, free of interest. A short ties up its own value."""
    cash, realised = await paper.cash_and_realised(sql, book_id)
    positions = [each.position for each in (await paper.holdings(sql, book_id)).values()]
    values = [each.worth(each.last_price) for each in positions]
    entries = [each.order for each in await paper.resting(sql, book_id) if each.order.is_entry]
    promised = (each.quantity * (each.price or 0) / (each.leverage or ONE) for each in entries)
    claimed, equity = sum(map(abs, values), ZERO) + sum(promised, ZERO), cash + sum(values, ZERO)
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
    elif action.kind == "funding":
        # An hour's payment can be under a cent, so it is the running total that is rounded.
        total = (position.funding or ZERO) + position.quantity * action.value
        paid, position = to_cents(total) - to_cents(position.funding or ZERO), replace(position, funding=total)
        await paper.set_holding(tx, book.id, symbol, replace(holding, position=position))
        await paper.credit(tx, book.id, paid, paid)
    else:
        paid = to_cents(position.quantity * action.value)
        await paper.credit(tx, book.id, paid, paid)
    facts = {"action": action, "position": position, "paid": paid, "book_id": book.id}
    await audit.append(tx, action.effective, book.person_id, action.kind, **facts)
    if action.kind != "funding":
        key = f"{action.kind}:{book.id}:{symbol}:{action.effective}"
        await notices.add(tx, book.person_id, None, key, "action", **facts)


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
