"""Looking at the book."""

from bot.cards import Button, Card, Text, tracked
from bot.cards.account import balance_card, positions_card
from bot.cards.layout import labelled
from bot.cards.notices import order_data
from bot.cards.orders import history_card, orders_card
from bot.cards.proposals import closed_card
from bot.commands.declare import Call, Subject
from core.language import tr
from core.plans import ProposalStatus
from core.wording import exits_text, order_text, role_name, state_of
from storage import orders as ledger
from storage import proposals
from trading.ledger import protection_by_ledger

commands = Subject("Account")

_TRADES_A_PAGE = 8


@commands.command("balance", reads=True)
async def balance(call: Call) -> Card:
    """Equity, cash and P&L."""
    snapshot = await call.desk.snapshots.take(call.book.id)
    return tracked.balance_card(snapshot) if call.book.is_tracked else balance_card(snapshot)


@commands.command("positions", reads=True)
async def positions(call: Call) -> Card:
    """What you hold, with P&L and stops."""
    snapshot = await call.desk.snapshots.take(call.book.id)
    return tracked.positions_card(snapshot) if call.book.is_tracked else positions_card(snapshot)


@commands.command("orders", reads=True)
async def orders(call: Call) -> Card:
    """Open orders, and those waiting for the open."""
    snapshot = await call.desk.snapshots.take(call.book.id, whole_book=False)
    waiting, pending = [
        await proposals.with_status(call.desk.db.reader, call.book.id, status)
        for status in (ProposalStatus.WAITING, ProposalStatus.PENDING)
    ]
    return orders_card(snapshot.orders, waiting, pending)


@commands.command("history", "/history ko", reads=True)
async def history(call: Call) -> Card:
    """Your trades, each with its reason."""
    page, name = call.page()
    symbol = (await call.resolve(name)).symbol if name else None
    fills = await ledger.history(
        call.desk.db.reader, call.book.id, (page - 1) * _TRADES_A_PAGE, _TRADES_A_PAGE + 1, symbol
    )
    command = f"/history ${symbol}" if symbol else "/history"
    return history_card(fills[:_TRADES_A_PAGE], command, page, has_more=len(fills) > _TRADES_A_PAGE)


@commands.command("last", reads=True, listed=False)
async def last(call: Call) -> Card:
    """What became of this thread's newest card."""
    newest = await proposals.latest_in_thread(call.desk.db.reader, call.thread.id, 1)
    if not newest:
        return await orders(call)
    (proposal,) = newest
    if proposal.status is ProposalStatus.PENDING:
        return Card(
            "notice",
            tr("Not sent: {title}", title=proposal.plan.title),
            [Text(tr("Only its Approve button sends it."))],
        )
    executor = call.desk.books.executors.get(proposal.book_id)
    if executor and call.desk.serving:
        # The answer must come from the broker, not from ten seconds ago.
        await executor.run()
    placed = [each.order for each in await ledger.of_proposal(call.desk.db.reader, proposal.id)]
    if not placed:
        return closed_card(proposal, proposal.status)
    first, *rest = sorted(placed, key=lambda each: each.symbol != proposal.plan.symbol)
    protection = await protection_by_ledger(call.desk.db.reader, proposal.book_id, first.symbol)
    lines = [
        tr("{role} ({order}): {state}", role=role_name(each.role), order=order_text(each), state=state_of(each))
        for each in rest
    ]
    if protection.size and not any(each.is_open for each in rest):
        lines.append(
            tr("{symbol} now has {exits}.", symbol=first.symbol, exits=exits_text(protection.exits, first.instrument))
        )
    if protection.watched:
        lines.append(
            tr(
                "The {exits} works only while the desk is running.",
                exits=exits_text(protection.watched, first.instrument),
            )
        )
    if executor and executor.trouble:
        lines.append(tr("⚠️ This may be out of date. {trouble}", trouble=executor.trouble))
    return Card(
        "order",
        labelled(proposal.plan.title, state_of(first)),
        [Text("\n".join(lines))],
        [[Button(tr("Positions"), "/positions")]],
        order_data(first),
        book_id=proposal.book_id,
        about=[first.symbol],
    )
