"""Tools that read how the book has done, and how past ideas turned out."""

from decimal import Decimal

from agent.record import record_lines
from agent.tools.context import ToolContext
from agent.tools.registry import Category
from core.language import tr_later
from core.money import percent, signed_dollars, signed_percent
from core.performance import ENOUGH, HINDSIGHT
from storage import settlements
from trading.scorekeeping.hindsight import is_hindsight

tools = Category("account")


@tools.tool(tr_later("reading your performance"))
async def performance(context: ToolContext) -> object:
    """The book's return against SPY."""
    record = await context.services.performance.of(context.book.id)
    if len(record.points) < 2:
        return "There is no earlier close to measure from yet."
    whole, trades = record.whole, record.trades
    return {
        "since": whole.start,
        "gain_after_costs": signed_dollars(whole.gain),
        "return": None if whole.change is None else signed_percent(whole.change),
        "spy_return": None if whole.benchmark is None else signed_percent(whole.benchmark),
        "max_drawdown": percent(Decimal(record.curve.max_drawdown)),
        "closed_trades": trades.count,
        "win_rate": None if trades.win_rate is None else percent(trades.win_rate),
        "profit_factor": None if trades.profit_factor is None else round(trades.profit_factor, 2),
        "expectancy": None if trades.expectancy is None else signed_dollars(trades.expectancy),
        "counted_at_last_known_price": record.history.estimated,
        "sessions_with_no_figure": record.missing_days,
        "too_few_trades_to_prove_anything": trades.count < ENOUGH,
        **_caution(context),
    }


@tools.tool(tr_later("reading the scorecard"))
async def scorecard(context: ToolContext, symbol: str | None = None) -> object:
    """How past ideas and your verdicts turned out."""
    services, only = context.services, (await context.resolve(symbol)).symbol if symbol else None
    record = await settlements.of_person(services.db.reader, context.book.person_id, services.clock.now(), only)
    lines = dict(record_lines(record))
    return lines | _caution(context) if lines else "Nothing has been scored yet."


def _caution(context: ToolContext) -> dict[str, str]:
    return {"caution": HINDSIGHT} if is_hindsight(context.services.market) else {}
