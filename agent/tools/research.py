"""The tool that starts research. The run follows the answer, with a card of its own."""

from typing import Annotated, Literal

from pydantic import Field

from agent.tools.context import Study, ToolContext
from agent.tools.registry import Category
from core.errors import BadInput
from core.horizons import take_horizon
from core.language import tr_later
from storage import reports

tools = Category("research")


@tools.tool(tr_later("starting research on {symbol}"))
async def research(
    context: ToolContext,
    symbol: str,
    kind: Annotated[
        Literal["analyze", "debate", "committee"],
        Field(description="analyze: news and risks. debate: bull against bear, with a verdict. committee: if asked"),
    ],
    horizon: Annotated[str | None, Field(description="Only if the person gave one: 2-3 weeks, 5+ years")] = None,
) -> object:
    """Start checked research on one symbol. It costs money, so not for a price or a simple question."""
    instrument = await context.resolve(symbol)
    if any(isinstance(each, Study) for each in context.attachments):
        raise BadInput("One answer can start one run. Offer the next one in words.")
    context.attachments.append(Study(kind, instrument))
    if understood := take_horizon(horizon or "")[0]:
        async with context.services.db.transaction() as tx:
            await reports.set_horizon(tx, context.book.person_id, instrument.symbol, understood)
    return "It starts after your answer, and the person gets its result as a card. Give no verdict of your own."
