"""Tools for house rules. The model can draft a change; only the person's tap on Confirm makes one."""

from typing import Annotated

from pydantic import Field

from agent.tools.context import ToolContext
from agent.tools.registry import Category
from core.errors import BadInput, Unreadable
from core.house_rules import RULES, in_force, sentence
from core.language import tr_later
from core.rule_values import period
from storage import notices
from storage.rule_drafts import standing
from trading import rule_drafts

tools = Category("rules")

_EXAMPLES = ", ".join(rule.example for rule in RULES.values()) + ", unban TSLA, risk off"


@tools.tool(tr_later("reading your rules"))
async def house_rules(context: ToolContext) -> object:
    """The book's limits and house rules, and changes that are waiting."""
    now = await standing(context.services.db.reader, context.book.id, context.services.clock.now())
    return {
        "in_force": [sentence(each, now.book) for each in in_force(now.book)],
        "waiting": [{"rule": sentence(each.change, now.book), "from": each.due_at} for each in now.waiting],
        "loosening_waits": period(now.wait),
    }


@tools.tool(tr_later("preparing a card for your rules"))
async def draft_rules(
    context: ToolContext, changes: Annotated[str, Field(description=f"All in one call, with commas: {_EXAMPLES}")]
) -> object:
    """Show a card to change house rules, for the person to confirm. Only when they ask for a lasting rule."""
    services, book = context.services, context.book
    try:
        reading = await rule_drafts.read(changes, book, context.resolve)
    except Unreadable as error:
        raise BadInput(f"{error} Write them like: {_EXAMPLES}.") from error
    if reading.unread:
        raise BadInput(f"No card: these are not rules: {'; '.join(reading.unread)}. Write them like: {_EXAMPLES}.")
    cause = f"{context.cause}:{[(*each.key, each.shown) for each in reading.changes]}"
    async with services.db.transaction() as tx:
        shown = await rule_drafts.draft(tx, book.id, reading, cause, "agent", services.clock.now())
        if not shown.draft_id:
            return "No card: that is already in force or already waiting."
        key = f"rule_draft:{shown.draft_id}"
        await notices.add(tx, book.person_id, context.thread.id, key, "rule_draft", draft=shown)
    return {
        "status": "Not changed. A card waits for the person to tap Confirm.",
        "card": [{"rule": each.sentence, "wait_after_confirm": period(each.wait)} for each in shown.effects],
    }
