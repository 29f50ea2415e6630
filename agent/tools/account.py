"""Tools that read the person's book."""

from agent.tools.context import ToolContext
from agent.tools.registry import Category
from core.money import ZERO, dollars, level, percent, signed_dollars
from core.plans import ProposalStatus
from core.risk import position_risks
from core.wording import exits_text, order_text, state_of, verb_of
from storage import orders as ledger
from storage import proposals

tools = Category("account")

_TRADES_SHOWN = 15


@tools.tool("reading your account")
async def account(context: ToolContext) -> object:
    """Cash, equity, the day's gain and the book's limits."""
    snapshot = await context.services.snapshots.take(context.book.id)
    rules = snapshot.book.rules
    return {
        "book": snapshot.book.label,
        "equity": dollars(snapshot.equity),
        "cash": dollars(snapshot.balance.cash),
        "cash_not_on_order": dollars(snapshot.free_cash),
        "day_gain": signed_dollars(snapshot.known_day_gain),
        "day_gain_leaves_out": [symbol for symbol, gain in snapshot.day_gains.items() if gain is None],
        "realised": None if snapshot.balance.realised is None else signed_dollars(snapshot.balance.realised),
        "counted_at_last_known_price": snapshot.unpriced,
        "halted": snapshot.halted,
        "limits": {
            "one_symbol": percent(rules.symbol_cap),
            "one_sector": percent(rules.sector_cap),
            "daily_loss": percent(rules.daily_loss_cap),
        },
    }


@tools.tool("reading your positions")
async def positions(context: ToolContext) -> object:
    """What the person holds, with cost, gain and exits."""
    snapshot = await context.services.snapshots.take(context.book.id)
    return [
        {
            "symbol": symbol,
            "quantity": position.quantity,
            "average_cost": level(position.average_cost),
            "price" if snapshot.fresh_quote(symbol) else "last_known_price": level(snapshot.price(position)),
            "value": dollars(snapshot.value(position)),
            "share_of_book": percent(snapshot.value(position) / snapshot.equity),
            "gain": signed_dollars(snapshot.unrealised(position)),
            "day_gain": None if (gain := snapshot.day_gains[symbol]) is None else signed_dollars(gain),
            "exits": exits_text(snapshot.exits(symbol)),
        }
        for symbol, position in snapshot.positions.items()
    ] or "No positions."


@tools.tool("adding up your risk")
async def risk(context: ToolContext) -> object:
    """The loss if every stop is hit, from today's prices, and what has no stop."""
    risks = position_risks(await context.services.snapshots.take(context.book.id))
    known = [each for each in risks if each.stopped and each.loss is not None]
    return {
        "total_at_stops": dollars(sum((each.loss or ZERO for each in known), ZERO)),
        "by_position": {each.symbol: dollars(each.loss or ZERO) for each in known},
        "left_out_for_want_of_a_price": [each.symbol for each in risks if each.loss is None],
        "value_with_no_stop": {each.symbol: dollars(each.unprotected_value) for each in risks if each.unprotected},
    }


@tools.tool("reading your orders")
async def orders(context: ToolContext) -> object:
    """Open orders, and approved ones that wait for the market to open."""
    snapshot = await context.services.snapshots.take(context.book.id, whole_book=False)
    waiting = await proposals.with_status(context.services.db.reader, context.book.id, ProposalStatus.WAITING)
    return {
        "open": [
            {"order": order_text(each), "role": each.role, "unfilled": each.unfilled, "state": state_of(each)}
            for each in snapshot.orders
        ],
        "waiting_for_the_open": [each.plan.title for each in waiting],
    }


@tools.tool("reading your trades")
async def trade_history(context: ToolContext, symbol: str | None = None) -> object:
    """The latest fills, each with the reason for the trade."""
    only = (await context.resolve(symbol)).symbol if symbol else None
    return [
        {
            "at": fill.at,
            "trade": f"{verb_of(each.order)} {fill.quantity} {each.order.symbol} at {level(fill.price)}",
            "role": each.order.role,
            "realised": None if fill.realised is None else signed_dollars(fill.realised),
            "reason": each.reason,
        }
        for each in await ledger.history(context.services.db.reader, context.book.id, 0, _TRADES_SHOWN, only)
        if (fill := each.order.fill)
    ] or "No trades."
