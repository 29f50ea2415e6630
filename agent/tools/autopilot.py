"""The tools with which the autopilot decides. They store nothing: code does that when the run has ended."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from agent.evidence import FigureCheck
from agent.grounding import NO_ORDERS, without_false_orders
from agent.tools.context import ToolContext
from agent.tools.registry import Category
from agent.tools.trades import closing_action, described, level_in
from core.errors import BadInput
from core.instruments import Instrument
from core.language import tr_later
from core.limits import MAX_REASON_CHARACTERS
from core.order_words import read_level, read_size
from core.plans import Origin, Proposal
from core.requests import NO_LEVEL, Action, Level, LevelKind, Terms, TradeRequest
from trading.proposals import Asker

tools = Category("trading")

MOST_PROPOSALS = 5

Reason = Annotated[str, Field(description="The evidence, in a sentence or two")]


@dataclass(frozen=True, kw_only=True)
class RunContext(ToolContext):
    """Its drafts are among the attachments."""

    figures: FigureCheck
    reasons_to_wait: list[str] = field(default_factory=list)
    # The reasons that lost a sentence to the checks.
    corrected: set[str] = field(default_factory=set)

    @property
    def drafts(self) -> list[Proposal]:
        return [each for each in self.attachments if isinstance(each, Proposal)]


@tools.tool(tr_later("preparing a card for {symbol}"))
async def propose_trade(
    context: RunContext,
    symbol: str,
    reason: Reason,
    size: Annotated[str | None, Field(description="$2000, or 3% of the book. Default: the book's usual size")] = None,
    stop: Annotated[str | None, Field(description="205, 4%, or words: under last week's low, the 50-day")] = None,
    target: Annotated[str | None, Field(description="230, 8% or 3R")] = None,
    short: Annotated[bool, Field(description="True to sell short")] = False,
) -> object:
    """Propose to open a position, or add to one."""
    named = level_in(stop, "stop")
    # A named stop gets no target unasked, and the critic vetoes an idea that has none.
    usual = Level(LevelKind.RISK_MULTIPLE, context.book.rules.default_target_multiple)
    aim = level_in(target, "target") or (None if named in (None, NO_LEVEL) else usual)
    terms = Terms(read_size(size) if size else None, stop=named, target=aim)
    return await _draft(context, Action.SHORT if short else Action.BUY, await context.resolve(symbol), terms, reason)


@tools.tool(tr_later("preparing a card for {symbol}"))
async def propose_close(
    context: RunContext,
    symbol: str,
    reason: Reason,
    size: Annotated[str | None, Field(description="half or 25%. Default: all")] = None,
) -> object:
    """Propose to close all or part of a position, at market."""
    terms = Terms(read_size(size) if size else None)
    held = await context.resolve(symbol)
    return await _draft(context, await closing_action(context, held), held, terms, reason)


@tools.tool(tr_later("preparing a card for {symbol}"))
async def propose_stop(
    context: RunContext,
    symbol: str,
    stop: Annotated[str, Field(description="88, 5% or breakeven")],
    reason: Reason,
) -> object:
    """Propose to set or move the stop of a position."""
    terms = Terms(stop=read_level(stop, "stop"))
    return await _draft(context, Action.PROTECT, await context.resolve(symbol), terms, reason)


@tools.tool(tr_later("deciding to wait"))
async def wait(context: RunContext, reason: Reason) -> object:
    """Decide to do nothing this time."""
    context.reasons_to_wait.append(_checked(context, reason))
    return "Noted, and your proposals stand." if context.drafts else "Noted."


async def _draft(context: RunContext, action: Action, instrument: Instrument, terms: Terms, reason: str) -> object:
    request = TradeRequest(action, instrument, terms, context.said, _checked(context, reason))
    asker = Asker(context.book.person_id, context.book.id, context.thread.id, Origin.DESK)
    draft = await context.services.proposals.draft(asker, request)
    # Nothing is awaited from here on, since the calls of one step run side by side.
    others = [each for each in context.drafts if each.plan.symbol != instrument.symbol]
    if len(others) >= MOST_PROPOSALS:
        raise BadInput(f"One run makes {MOST_PROPOSALS} proposals at most.")
    context.attachments[:] = [*others, draft]
    return described(draft, "Not sent. It is put forward for approval when you have finished.")


def _checked(context: RunContext, reason: str) -> str:
    if len(reason) > MAX_REASON_CHARACTERS:
        # Cutting it could cut a figure in two.
        raise BadInput(f"A reason has {MAX_REASON_CHARACTERS} characters at most. Call again with a shorter one.")
    text, acted = without_false_orders(reason, NO_ORDERS)
    text, struck = context.figures.without_unsupported(text)
    if not text:
        raise BadInput("Call again with a reason that claims no trade, and has only figures that you were given.")
    if acted or struck:
        context.corrected.add(text)
    return text
