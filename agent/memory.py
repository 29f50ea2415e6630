"""Builds a turn's prompt from its thread: notes, a summary of older turns, recent turns whole, and the cards."""

import logging
from collections.abc import Sequence

from agent.models.client import Model
from agent.models.faults import ModelDown
from agent.models.protocol import Ending, Prompt, ToolSpec, alternating
from agent.prompts import in_their_language, prompt
from agent.tools.context import ToolContext
from agent.tools.registry import as_data, failure
from core.messages import Message, Role, Turn
from core.options import quoted
from core.plans import Proposal, ProposalStatus
from core.wording import order_text, state_of
from storage import notes, orders, proposals, threads
from storage.db import Database

log = logging.getLogger(__name__)

_BYTES_A_TOKEN = 3
_CARDS_SHOWN = 6
_SUMMARY_TOKENS = 2000
_FATES = {
    ProposalStatus.PENDING: "not sent: awaits the person's tap",
    ProposalStatus.DONE: "approved and sent",
    ProposalStatus.LOST: "closed by a restored backup; it may have been sent before that",
}


async def build_prompt(
    context: ToolContext, turns: Sequence[Turn], summary: str | None, tools: Sequence[ToolSpec]
) -> Prompt:
    """What changes by the minute goes last, so that the provider can cache all that comes before."""
    services = context.services
    system = in_their_language(prompt("system"))
    if not context.shared and (kept := await notes.of(services.db.reader, context.book.person_id)):
        system += f"\n\nThe person asked you to remember, by note id: <desk>{as_data(kept)}</desk>"
    if summary:
        system += f"\n\nEarlier in this thread: <desk>{as_data(summary)}</desk>"

    facts: dict[str, object] = {"now": services.clock.now(), "prices_from": services.market.source}
    if cards := await proposals.latest_in_thread(services.db.reader, context.thread.id, _CARDS_SHOWN):
        facts["cards_newest_first"] = [await _card(services.db, proposal) for proposal in cards]
    latest = Message(Role.USER, f"<desk>{as_data(facts)}</desk>\n{context.said}")
    return Prompt(system, alternating([*(each for turn in turns for each in replayable(turn)), latest]), tools)


def replayable(turn: Turn) -> list[Message]:
    """A finished turn as a provider accepts it: each call has its result, and each result its call."""
    first = turn.messages[0]
    if first.role is Role.DESK:
        return [Message(Role.USER, f"<desk>{first.text}</desk>")]
    if any(message.role is Role.ASSISTANT and message.failed for message in turn.messages):
        return []
    messages = [first]
    for index, message in enumerate(turn.messages):
        if message.role is Role.ASSISTANT and (message.text or message.calls):
            results = {each.call_id: each for each in reversed(turn.messages[index:]) if each.role is Role.TOOL}
            messages += [message, *(results.get(call.id) or failure(call, "Interrupted.") for call in message.calls)]
    if messages[-1].role is not Role.ASSISTANT:
        # Otherwise the model takes the old request as still open.
        messages.append(Message(Role.ASSISTANT, "(I was interrupted, and left this unanswered.)"))
    return messages


def split_for_summary(turns: Sequence[Turn], budget_tokens: int) -> tuple[Sequence[Turn], Sequence[Turn]]:
    """The turns to summarise and those to keep. Going down to half the budget makes summaries rare."""
    # In bytes, since a Chinese character is three of them and about a token.
    texts = ("".join(m.text + "".join(call.arguments for call in m.calls) for m in turn.messages) for turn in turns)
    sizes = [len(each.encode(errors="replace")) for each in texts]
    budget, total, cut = budget_tokens * _BYTES_A_TOKEN, sum(sizes), 0
    if total > budget:
        while total > budget // 2 and (cut < len(turns) - 1 or total > budget):
            total -= sizes[cut]
            cut += 1
    return turns[:cut], turns[cut:]


async def summarise(context: ToolContext, model: Model, older: Sequence[Turn], budget_tokens: int) -> str | None:
    """The summary to use. If the model fails, the old one stands and these turns are tried again next time."""
    db, thread = context.services.db, context.thread
    said = [
        f"{message.role}: {message.text}"
        for turn in older
        for message in replayable(turn)
        if message.role is not Role.TOOL and message.text
    ]
    conversation = "\n".join(said)[-2 * budget_tokens * _BYTES_A_TOKEN :]
    request = Message(Role.USER, as_data({"summary_so_far": thread.summary, "conversation": conversation}))
    room = min(_SUMMARY_TOKENS, model.profile.max_tokens)
    try:
        completion = await model.complete(Prompt(prompt("summary"), [request], most_tokens=room), context.tab)
    except ModelDown as error:
        log.warning("Thread %s was not summarised: %s", thread.id, error)
        return thread.summary
    if completion.ending is not Ending.COMPLETE or not completion.message.text:
        return thread.summary
    async with db.transaction() as tx:
        await threads.set_summary(tx, thread.id, completion.message.text, older[-1].id)
    return completion.message.text


async def _card(db: Database, proposal: Proposal) -> dict[str, object]:
    plan = proposal.plan
    levels = {"limit": plan.limit, "stop": plan.stop, "target": plan.target}
    card: dict[str, object] = {
        "card": proposal.id,
        "plan": plan.title,
        **{name: quoted(plan.instrument, price) for name, price in levels.items() if price},
        "status": _FATES.get(proposal.status, proposal.status),
    }
    if proposal.review.violations:
        card["blocked_by"] = [violation.sentence for violation in proposal.review.violations]
    if placed := await orders.of_proposal(db.reader, proposal.id):
        card["orders"] = [f"{order_text(each.order)}: {state_of(each.order)}" for each in placed]
    return card
