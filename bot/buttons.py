"""What the buttons of trade, rule and research cards do. Their verbs are a promise: cards already sent carry them."""

from dataclasses import replace

from bot import rule_buttons
from bot.cards import Card
from bot.cards.proposals import closed_card, confirmation_card
from bot.cards.replies import unworkable_card
from bot.commands.declare import Call
from bot.commands.trading import edit
from core.errors import BadInput, Unworkable
from core.language import tr
from core.limits import OVERRIDE_ARMS_AFTER, RESERVATION_LIFE
from core.money import plain
from core.options import as_quoted
from core.plans import ProposalStatus
from storage import proposals, spending

_EDITS = {
    "edit": "",
    "half": "half",
    "double": "double",
    "all": "all",
    "stop2": "stop 2%",
    "stop8": "stop 8%",
    "breakeven": "stop breakeven",
    "notarget": "no target",
    "target2": "target 2R",
    **{verb: verb for verb in ("wider", "narrower", "sooner", "later")},
    **{f"lev{times}": f"{times}x" for times in (1, 3, 5)},
}


async def press(call: Call, verb: str, proposal_id: int, revision: int, form: str = "") -> Card | None:
    """None where the outcome arrives as notices. `form` is what was typed into an Edit dialog."""
    call.require_serving()
    desk = call.desk
    if verb in rule_buttons.VERBS:
        return await rule_buttons.VERBS[verb](call, proposal_id, revision)
    if verb == "endrun":
        if not desk.errands.stop(lambda each: (each.number, each.place.person_id) == (proposal_id, call.person_id)):
            raise BadInput(tr("That run has already ended. If it was research, /reports has what came of it."))
        return None
    if verb in ("approve", "confirm"):
        armed = await desk.approvals.approve(call.person_id, proposal_id, revision, confirming=verb == "confirm")
        return confirmation_card(armed) if armed else None
    proposal = await desk.approvals.on_card(call.person_id, proposal_id, revision)
    match verb:
        case "show":
            return await desk.presenter.proposal(proposal)
        case "reject":
            await desk.approvals.reject(proposal)
            return closed_card(proposal, ProposalStatus.REJECTED)
        case "withdraw":
            await desk.approvals.withdraw(proposal)
            return closed_card(proposal, ProposalStatus.WITHDRAWN)
        case "renew" if proposal.status is not ProposalStatus.PENDING:
            await desk.approvals.renew(proposal)
            return None
        case "fit" if proposal.review.largest_quantity:
            return await desk.presenter.proposal(await desk.proposals.fit(proposal))
        case "oldlimit" if proposal.parent_id:
            earlier = await proposals.get(desk.db.reader, call.person_id, proposal.parent_id)
            if earlier and earlier.plan.limit:
                limit = plain(as_quoted(earlier.plan.instrument, earlier.plan.limit))
                return await edit(replace(call, words=f"#{proposal.id} limit {limit}"))
        case "whole" if proposal.review.whole_shares:
            return await edit(replace(call, words=f"#{proposal.id} {plain(proposal.review.whole_shares)} shares"))
        case _ if verb in _EDITS:
            try:
                return await edit(replace(call, words=f"#{proposal.id} {_EDITS[verb] or form}"))
            except Unworkable as error:
                return replace(unworkable_card(error), book_id=proposal.book_id)
    raise BadInput(tr("I do not know that button, so nothing was done."))


async def take_override(call: Call, offer_id: int) -> str:
    """The command that it lets past the cost guard, once. The wait keeps a hasty second tap from spending."""
    call.require_serving()
    call.require_owner()
    async with call.desk.db.transaction() as tx:
        offer, now = await spending.override(tx, call.person_id, offer_id), call.desk.budget.clock.now()
        if offer is None or now - offer[1] > RESERVATION_LIFE:
            raise BadInput(tr("That override has been used, or is too old. Ask for the run again."))
        if now - offer[1] < OVERRIDE_ARMS_AFTER:
            raise BadInput(tr("Override is not armed yet. Tap it again in a moment."))
        await spending.use_override(tx, offer_id)
    return offer[0]
