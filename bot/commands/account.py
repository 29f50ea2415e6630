"""Looking at the book."""

from bot.cards import Button, Card, Text
from bot.cards.account import balance_card, history_card, orders_card, positions_card
from bot.cards.notices import order_data
from bot.cards.proposals import closed_card
from bot.commands.declare import Call, Subject
from core.plans import ProposalStatus
from core.wording import order_text, role_of, state_of
from storage import orders as ledger
from storage import proposals

commands = Subject("Account")

_TRADES_A_PAGE = 8


@commands.command("balance", reads=True)
async def balance(call: Call) -> Card:
    """Equity, cash and P&L."""
    return balance_card(await call.desk.snapshots.take(call.book.id))


@commands.command("positions", reads=True)
async def positions(call: Call) -> Card:
    """What you hold, with P&L and stops."""
    return positions_card(await call.desk.snapshots.take(call.book.id))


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
        return Card("notice", f"Not sent: {proposal.plan.title}", [Text("Only its Approve button sends it.")])
    placed = [each.order for each in await ledger.of_proposal(call.desk.db.reader, proposal.id)]
    if not placed:
        return closed_card(proposal, proposal.status)
    first, *rest = placed
    return Card(
        "order",
        f"{proposal.plan.title}: {state_of(first)}",
        [Text("\n".join(f"{role_of(each).capitalize()} ({order_text(each)}): {state_of(each)}" for each in rest))],
        [[Button("Positions", "/positions")]],
        order_data(first),
        about=[first.symbol],
    )
