"""Tools that put a card before the person. Code works out every figure, from the same words as `/buy`."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field

from agent.tools.context import ToolContext
from agent.tools.registry import Category, Numbered
from core.errors import BadInput
from core.instruments import Instrument
from core.language import tr_later
from core.money import dollars, exactly, level, plain
from core.option_words import read_edit, read_option_order
from core.options import Option, quoted
from core.order_words import read_level, read_size
from core.plans import Origin, Proposal, ProposalStatus
from core.requests import Action, Level, Terms, TradeRequest
from core.spreads import Wish
from storage import proposals, stakes
from trading.proposals import Asker

tools = Category("trading")

_MOST_CARDS_A_TURN = 8

Stop = Annotated[str | None, Field(description="205, 4%, none, or words: under last week's low, the 50-day")]
Target = Annotated[str | None, Field(description="230, 8% or 3R")]
Limit = Annotated[str | None, Field(description="Only if a price to trade at was named")]
Reason = Annotated[str | None, Field(description="Why, in a sentence")]


@tools.tool(tr_later("preparing a card for {symbol}"))
async def propose_trade(
    context: ToolContext,
    symbol: str,
    size: Annotated[str | None, Field(description="As said: 10 (shares), $2000, 5% (of the book), margin 5%")] = None,
    risk: Annotated[str | None, Field(description="Instead of size: money to lose at the stop, 200 or 1%")] = None,
    stop: Stop = None,
    target: Target = None,
    limit: Limit = None,
    reason: Reason = None,
    own_idea: Annotated[bool, Field(description="True if the person did not ask for this trade")] = False,
    short: Annotated[bool, Field(description="True to sell short")] = False,
    leverage: Annotated[float | None, Field(description="Only for a perpetual, such as BTC-PERP", gt=0, le=999)] = None,
) -> object:
    """Show a card to buy or sell short, for the person to approve. Leave out what they did not say."""
    if size and risk:
        raise BadInput("Give size or risk, not both.")
    words = f"risk {risk.lower().removeprefix('risk')}" if risk else size
    terms = Terms(
        read_size(words) if words else None,
        level_in(limit, "limit"),
        level_in(stop, "stop"),
        level_in(target, "target"),
        Decimal(plain(exactly(leverage))) if leverage else None,
    )
    request = TradeRequest(
        Action.SHORT if short else Action.BUY, await context.resolve(symbol), terms, context.said, reason
    )
    return await _propose(context, request, own_idea)


@tools.tool(tr_later("preparing a card for {symbol}"))
async def propose_option(
    context: ToolContext,
    symbol: Annotated[str, Field(description="The underlying")],
    order: Annotated[str, Field(description="Such as: call spread 30d max 300; 2 puts strike 90 sep 18")],
    reason: Reason = None,
    own_idea: bool = False,
) -> object:
    """Show a card to buy a call, a put or a debit spread. Code picks whatever strikes and expiry are not named."""
    underlying = await context.resolve(symbol)
    wish, words = read_option_order(order, context.today, has_symbol=False)
    if words.subject and words.subject.upper() != underlying.symbol:
        raise BadInput(f"I cannot place “{words.subject[:40]}” in an order for an option.")
    request = TradeRequest(Action.BUY, underlying, words.terms, context.said, reason)
    return await _propose(
        context, await context.services.proposals.options.choose(context.book.id, request, wish), own_idea
    )


@tools.tool(tr_later("preparing a card for {symbol}"))
async def propose_close(
    context: ToolContext,
    symbol: str,
    size: Annotated[str | None, Field(description="10, half, 25% or $500. Default: all")] = None,
    limit: Limit = None,
    reason: Reason = None,
) -> object:
    """Show a card to close all or part of a position, for the person to approve."""
    terms = Terms(read_size(size) if size else None, level_in(limit, "limit"))
    held = await context.resolve_held(symbol)
    return await _propose(context, TradeRequest(await closing_action(context, held), held, terms, context.said, reason))


@tools.tool(tr_later("preparing a card for {symbol}"))
async def propose_stop(
    context: ToolContext,
    symbol: str,
    stop: Annotated[str | None, Field(description="88, 5%, breakeven or none")] = None,
    target: Target = None,
    reason: Reason = None,
) -> object:
    """Show a card to set or move the stop or target of a position already held."""
    terms = Terms(stop=level_in(stop, "stop"), target=level_in(target, "target"))
    return await _propose(
        context, TradeRequest(Action.PROTECT, await context.resolve_held(symbol), terms, context.said, reason)
    )


@tools.tool(tr_later("changing the card"))
async def edit_card(
    context: ToolContext,
    change: Annotated[
        str, Field(description="Such as: half, 20 shares, stop 200, limit 180, no target, 3x, strikes 310/320, 45d")
    ],
    card: Annotated[Numbered | None, Field(description="Default: the newest pending one")] = None,
) -> object:
    """Change a card that is still pending."""
    recent = await proposals.latest_in_thread(context.services.db.reader, context.thread.id, 20)
    pending = next((p for p in recent if p.status is ProposalStatus.PENDING and card in (None, p.id)), None)
    if pending is None:
        raise BadInput("No such card is pending.")
    words, legs = read_edit(change, pending.plan, context.today)
    if words.subject or (words.terms == Terms() and legs == Wish()):
        raise BadInput("A change names only a size, a stop, a target, a limit, leverage, strikes or an expiry.")
    context.instruments.add(pending.plan.instrument)
    cause = f"{context.cause}:edit:{pending.id}:{change}"
    return _attach(context, await context.services.proposals.edit(pending, words.terms, words.reason, cause, legs))


def level_in(words: str | None, name: str) -> Level | None:
    return read_level(words, name) if words else None


async def closing_action(context: ToolContext, instrument: Instrument) -> Action:
    stake = await stakes.get(context.services.db.reader, context.book.id, instrument.symbol)
    return Action.closing(stake.direction) if stake else Action.SELL


async def _propose(context: ToolContext, request: TradeRequest, own_idea: bool = False) -> object:
    if own_idea and not request.reason:
        raise BadInput("Your own idea needs a reason.")
    if sum(isinstance(each, Proposal) for each in context.attachments) >= _MOST_CARDS_A_TURN:
        raise BadInput(f"One answer can carry {_MOST_CARDS_A_TURN} cards at most.")
    asker = Asker(context.book.person_id, context.book.id, context.thread.id, Origin.DESK if own_idea else Origin.AGENT)
    cause = f"{context.cause}:{request.action}:{request.instrument.symbol}:{request.terms}"
    return _attach(context, await context.services.proposals.propose(asker, request, cause))


def _attach(context: ToolContext, proposal: Proposal) -> object:
    context.attachments[:] = [a for a in context.attachments if not (isinstance(a, Proposal) and a.id == proposal.id)]
    context.attachments.append(proposal)
    return described(proposal, "Not sent. A card waits for the person to tap Approve.")


def described(proposal: Proposal, status: str) -> object:
    plan, review = proposal.plan, proposal.review
    if proposal.status is ProposalStatus.BLOCKED:
        return {"blocked": [each.sentence for each in review.violations], "largest_allowed": review.largest_quantity}
    levels = {"worst_price": plan.limit, "stop": plan.stop, "target": plan.target, "liquidation": plan.liquidation}
    return {
        "status": status,
        "card": plan.title,
        **{name: quoted(plan.instrument, price) for name, price in levels.items() if price},
        **({"most_loss" if plan.legs else "loss_if_stopped": dollars(plan.max_loss)} if plan.max_loss else {}),
        **({"break_even": level(Option.of(plan.instrument).break_even(plan.unit_cost))} if plan.legs else {}),
        **({"leverage": plan.leverage, "margin": dollars(plan.worst_cost)} if plan.leverage else {}),
        "warnings": review.warnings,
    }
