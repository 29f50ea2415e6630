"""What the buttons of a rule card do. Their verbs are a promise: cards already sent carry them."""

from bot.cards import Card
from bot.cards.rules import cancelled_card, confirmed_card, draft_card, kept_card
from bot.commands.declare import Call
from core.cooling import ReadBack
from core.language import tr
from trading import house_rules


async def _confirm(call: Call, draft_id: int, revision: int) -> Card:
    outcome = await house_rules.confirm(call.desk.db, call.desk.clock, call.person_id, draft_id, revision)
    if isinstance(outcome, ReadBack):
        return draft_card(outcome, tr("That card had expired, so no rule was changed."))
    return confirmed_card(outcome)


async def _cancel(call: Call, draft_id: int, revision: int) -> Card:
    await house_rules.cancel(call.desk.db, call.desk.clock, call.person_id, draft_id, revision)
    return cancelled_card()


async def _keep(call: Call, waiting_id: int, revision: int) -> Card:
    desk = call.desk
    return kept_card(*await house_rules.stop_waiting(desk.db, desk.clock, call.person_id, waiting_id, revision))


VERBS = {"ruleyes": _confirm, "ruleno": _cancel, "rulekeep": _keep}
