"""Tools that read the person's book."""

from decimal import Decimal
from functools import partial

from agent.tools.context import ToolContext
from agent.tools.registry import Category
from core.broker import Position
from core.language import tr_later
from core.money import ZERO, dollars, percent, signed_dollars, signed_percent
from core.options import quoted
from core.plans import ProposalStatus
from core.risk import position_risks
from core.snapshot import Snapshot
from core.wording import fill_text, order_text, state_of, verb_of
from storage import orders as ledger
from storage import proposals

tools = Category("account")

_TRADES_SHOWN = 15
_TRACKED = (
    "A tracked book: no order or stop can be made in it, and its cash and any stops at the broker are unknown. "
    "Offer an alert instead. The person changes it by sending a file, or with /import add and /import remove."
)


@tools.tool(tr_later("reading your account"))
async def account(context: ToolContext) -> object:
    """Cash, equity, the day's gain and the book's limits."""
    snapshot = await context.services.snapshots.take(context.book.id)
    rules = snapshot.book.rules
    day = {
        "day_gain": signed_dollars(snapshot.known_day_gain),
        "day_change": signed_percent(snapshot.day_return),
        "day_gain_leaves_out": [symbol for symbol, gain in snapshot.day_gains.items() if gain is None],
    }
    if snapshot.book.is_tracked:
        return {
            "book": snapshot.book.label,
            "note": _TRACKED,
            "positions_value": dollars(snapshot.equity),
            **day,
            "counted_at_last_known_price": snapshot.unpriced,
            "held_with_no_price": dict(snapshot.balance.uncounted),
        }
    return {
        "book": snapshot.book.label,
        "equity": dollars(snapshot.equity),
        "cash": dollars(snapshot.balance.cash),
        "cash_share_of_book": _share(snapshot.balance.cash, snapshot),
        "positions_value": dollars(snapshot.equity - snapshot.balance.cash),
        "cash_not_on_order": dollars(snapshot.free_cash),
        **day,
        "realised": None if snapshot.balance.realised is None else signed_dollars(snapshot.balance.realised),
        "counted_at_last_known_price": snapshot.unpriced,
        "halted": snapshot.halted,
        "limits": {
            "one_symbol": percent(rules.symbol_cap),
            "one_sector": percent(rules.sector_cap),
            "daily_loss": percent(rules.daily_loss_cap),
        },
    }


@tools.tool(tr_later("reading your positions"))
async def positions(context: ToolContext) -> object:
    """What the person holds, with cost, gain and exits."""
    snapshot = await context.services.snapshots.take(context.book.id)
    held = snapshot.positions.values()
    value = sum(map(snapshot.value, held), ZERO)
    totals = {
        "total_value": dollars(value),
        "total_share_of_book": _share(value, snapshot),
        "total_gain": signed_dollars(sum(map(snapshot.unrealised, held), ZERO)),
    }
    shown = [_position(each, snapshot) for each in held]
    shown += [{"symbol": symbol, "quantity": n, "price": "unknown"} for symbol, n in snapshot.balance.uncounted]
    return {"positions": shown, **totals, **_if_tracked(snapshot)} if shown else "No positions."


def _if_tracked(snapshot: Snapshot) -> dict[str, str]:
    return {"note": _TRACKED} if snapshot.book.is_tracked else {}


def _position(position: Position, snapshot: Snapshot) -> dict[str, object]:
    symbol, price, cost = position.instrument.symbol, snapshot.price(position), position.average_cost
    exits, day_gain = snapshot.exits(symbol), snapshot.day_gains[symbol]
    change = f" ({signed_percent((price / cost - 1) * position.direction)})" if cost else ""
    level = partial(quoted, position.instrument)
    leveraged = {"leverage": position.leverage, "liquidation": position.liquidation and level(position.liquidation)}
    return {
        "symbol": symbol,
        **(leveraged if position.leverage else {}),
        "quantity": position.quantity,
        "average_cost" if position.cost_known else "cost_unknown_first_seen_at": level(cost),
        "price" if snapshot.fresh_quote(symbol) else "last_known_price": level(price),
        "value": dollars(snapshot.value(position)),
        "share_of_book": _share(snapshot.value(position), snapshot),
        "gain": signed_dollars(snapshot.unrealised(position)) + change,
        "day_gain": None if day_gain is None else signed_dollars(day_gain),
        "stop": [level(each.stop) for each in exits if each.stop] or "none",
        "target": [level(each.target) for each in exits if each.target] or "none",
        "quantity_with_no_stop": snapshot.protection(symbol).unprotected or None,
    }


def _share(amount: Decimal, snapshot: Snapshot) -> str | None:
    return percent(amount / snapshot.equity) if snapshot.equity > 0 else None


@tools.tool(tr_later("adding up your risk"))
async def risk(context: ToolContext) -> object:
    """The loss if every stop is hit, from today's prices, and what has no stop."""
    snapshot = await context.services.snapshots.take(context.book.id)
    risks = position_risks(snapshot)
    known = [each for each in risks if each.stopped and each.loss is not None]
    total = sum((each.loss or ZERO for each in known), ZERO)
    return {
        **_if_tracked(snapshot),
        "total_at_stops": dollars(total),
        "total_share_of_book": _share(total, snapshot),
        "loss_at_stop": {each.symbol: dollars(each.loss or ZERO) for each in known},
        "left_out_for_want_of_a_price": [each.symbol for each in risks if each.loss is None],
        "value_with_no_stop": {each.symbol: dollars(each.unprotected_value) for each in risks if each.unprotected},
    }


@tools.tool(tr_later("reading your orders"))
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


@tools.tool(tr_later("reading your trades"))
async def trade_history(context: ToolContext, symbol: str | None = None) -> object:
    """The latest fills, each with the reason for the trade."""
    only = (await context.resolve(symbol)).symbol if symbol else None
    return [
        {
            "at": fill.at,
            "trade": f"{verb_of(each.order)} {fill_text(each.order)}",
            "role": each.order.role,
            "realised": None if fill.realised is None else signed_dollars(fill.realised),
            "reason": each.reason,
        }
        for each in await ledger.history(context.services.db.reader, context.book.id, 0, _TRADES_SHOWN, only)
        if (fill := each.order.fill)
    ] or "No trades."
