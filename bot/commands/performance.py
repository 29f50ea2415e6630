"""How the book has done."""

import asyncio
import re

from bot.cards import Card
from bot.cards.performance import performance_card, performance_chart
from bot.commands.declare import Call, Subject
from core.errors import BadInput
from core.language import tr
from core.performance import Period
from trading.scorekeeping.hindsight import is_hindsight

commands = Subject("Account")

_PERIODS = {
    "d(ays?|aily)?|按?[日天]": Period.DAY,
    "w(eeks?|eekly)?|按?周": Period.WEEK,
    "m(onths?|onthly)?|按?月": Period.MONTH,
}


@commands.command("performance", "/performance · /performance week", reads=True)
async def performance(call: Call) -> Card:
    """Your return against SPY, with win rate and drawdown."""
    desk, (page, words) = call.desk, call.page()
    words = words.lower().strip().removeprefix("by ")
    period = next((each for pattern, each in _PERIODS.items() if re.fullmatch(pattern, words)), None)
    if words and period is None:
        raise BadInput(
            tr("/performance covers the whole book, and takes day, week or month. For a symbol: /scorecard KO.")
        )
    record = await desk.performance.of(call.book.id)
    card = performance_card(record, call.book, period, page, is_hindsight(desk.market))
    if len(record.points) < 2:
        return card
    picture = asyncio.to_thread(performance_chart, record, call.book, desk.market.source)
    return await desk.presenter.illustrated(card, picture)
