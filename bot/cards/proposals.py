"""Trade cards, and their buttons."""

from collections.abc import Iterator
from dataclasses import replace

from bot.cards import Block, Button, Card, Text
from bot.cards.derivatives import most_gain
from bot.cards.plans import details
from core.clock import short_time
from core.instruments import AssetKind
from core.language import tr
from core.money import to_cents, units
from core.options import Option, as_quoted, quoted
from core.orders import Side
from core.people import Book
from core.plans import Proposal, ProposalStatus, TradePlan
from core.requests import Action
from core.wording import instead, verb_of

_STANDING = {
    ProposalStatus.PENDING: "Awaits your tap",
    ProposalStatus.APPROVED: "✅ Approved",
    ProposalStatus.WAITING: "✅ Approved, waiting for the open",
    ProposalStatus.EXECUTING: "✅ Approved",
    ProposalStatus.DONE: "✅ Approved",
    ProposalStatus.REJECTED: "✖ Rejected",
    ProposalStatus.EXPIRED: "✖ Expired",
    ProposalStatus.REPLACED: "✖ Replaced by a newer card",
    ProposalStatus.BLOCKED: "✖ Blocked",
    ProposalStatus.VOID: "✖ Void",
    ProposalStatus.WITHDRAWN: "✖ Withdrawn",
}


def press(label: str, verb: str, proposal: Proposal) -> Button:
    return Button(label, f"{verb}:{proposal.id}:{proposal.revision}")


def pending_card(proposal: Proposal, book: Book, why: str | None = None, earlier: TradePlan | None = None) -> Card:
    """`earlier` is the plan of the card that this one reprices."""
    plan, review = proposal.plan, proposal.review
    blocks: list[Block] = [Text(why)] if why else []
    blocks += details(proposal)
    if review.warnings:
        blocks.append(Text("\n".join(f"⚠️ {warning}" for warning in review.warnings)))
    if review.waits_until:
        waits = f"The market is closed. If approved, this waits in the desk until {short_time(review.waits_until)}"
        blocks.append(Text(f"{waits} and is checked again then. Present stops stay."))
    notes = [f"Assumed: {', '.join(plan.assumptions)}."] if plan.assumptions else []
    notes.append(f"{book.label}. Nothing is sent unless you approve by {short_time(proposal.expires_at)}.")
    blocks.append(Text(" ".join(notes), "quiet"))

    decide = [replace(press(tr("Approve"), "approve", proposal), style="success")]
    decide += [] if plan.action in (Action.CANCEL, Action.CLOSE_ALL) else [press("Edit", "edit", proposal)]
    buttons = [[*decide, replace(press("Reject", "reject", proposal), style="danger")]]
    return Card(
        "proposal",
        f"{plan.title}?",
        blocks,
        [*buttons, *([each] for each in _alternatives(proposal, earlier))],
        _data(proposal),
        proposal=proposal,
        book_id=book.id,
        about=[each.symbol for each in plan.parts or [plan]],
    )


def confirmation_card(proposal: Proposal) -> Card:
    """A message of its own, so that a double tap on Approve cannot land on it."""
    buttons = [
        replace(press("Reject", "reject", proposal), style="danger"),
        replace(press("Confirm", "confirm", proposal), style="success"),
    ]
    blocks = [Text("This is real money. Nothing has been sent yet."), *details(proposal)]
    return Card(
        "question",
        f"Confirm: {proposal.plan.title}?",
        blocks,
        [buttons],
        _data(proposal),
        proposal=proposal,
        book_id=proposal.book_id,
    )


def standing_of(proposal: Proposal, status: ProposalStatus) -> str:
    standing = _STANDING[status]
    return standing.replace("Approved", "Approved by your mandate") if proposal.mandate_id else standing


def closed_card(shown: Proposal, status: ProposalStatus) -> Card:
    """What a card becomes. One that was not approved loses its figures, so that it cannot be misread."""
    standing = standing_of(shown, status)
    blocks = list(details(shown)) if standing.startswith("✅") else [Text("Nothing was sent from this card.")]
    after = {ProposalStatus.EXPIRED: ("Fresh card", "renew"), ProposalStatus.WAITING: ("Withdraw", "withdraw")}
    buttons = [[press(*after[status], shown)]] if status in after else []
    return Card("notice", f"{standing}: {shown.plan.title}", blocks, buttons, book_id=shown.book_id)


def blocked_card(proposal: Proposal, why: str | None = None) -> Card:
    plan, review = proposal.plan, proposal.review
    largest = review.largest_quantity
    buttons = (
        [press(f"{plan.action.capitalize()} {units(largest)} {plan.instrument.label} instead", "fit", proposal)]
        if largest
        else []
    )
    remedies = {
        "halted": Button("Resume", "/resume"),
        "shorting": Button("Allow shorting", "/rules shorting on"),
        "pause": Button("Remind me then", f"/remind ${plan.symbol}"),
    }
    buttons += [remedies[each.rule] for each in review.violations if each.rule in remedies]
    if times := next((each.limit for each in review.violations if each.rule == "leverage"), None):
        lower = instead(f"{units(times)}x instead", proposal.request, leverage=times)
        buttons.append(Button(lower.label, lower.words))
    return Card(
        "blocked",
        f"Blocked: {plan.title}",
        [Text("\n".join(f"• {each.sentence}" for each in review.violations)), Text(why or "Nothing was sent.")],
        [buttons],
        {
            "symbol": plan.symbol,
            "violations": [{"rule": v.rule, "limit": v.limit, "actual": v.actual} for v in review.violations],
            "largest_quantity": largest,
        },
        book_id=proposal.book_id,
        about=[plan.symbol],
    )


def edit_card(proposal: Proposal) -> Card:
    plan = proposal.plan
    if plan.legs:
        examples = "“3 contracts”, “max 500”, “strikes 310/320”, “45d”, “oct 16” or “stop 40%”"
        strikes = [("Narrower", "narrower"), ("Wider", "wider")] * (len(plan.legs) > 1)
        choices = [[("Half", "half"), ("Double", "double")], strikes, [("Sooner", "sooner"), ("Later", "later")]]
    elif plan.leverage:
        examples = "“margin 500”, “risk 100”, “2x”, “stop 3%” or “no target”"
        choices = [[("Half", "half"), ("Double", "double")], [(f"{each}x", f"lev{each}") for each in (1, 3, 5)]]
    elif plan.action.is_entry:
        examples = "“20 shares”, “risk 100”, “stop 5%”, “limit 180” or “no target”"
        target = ("No target", "notarget") if plan.target else ("Target 2R", "target2")
        choices = [[("Half", "half"), ("Double", "double")], [("Stop 2%", "stop2"), ("Stop 8%", "stop8"), target]]
    elif plan.action.is_sale:
        examples, choices = "“5 shares”, “25%” or “limit 95”", [[("Half", "half"), ("All", "all")]]
    else:
        examples = "“88”, “5%” or “target 100”"
        choices = [[("Stop 2%", "stop2"), ("Stop 8%", "stop8"), ("Break-even", "breakeven")]]
    return Card(
        "question",
        f"What should change? {plan.title}",
        [Text(f"Tap one, or type something like {examples}.")],
        [[press(label, verb, proposal) for label, verb in row] for row in choices],
        book_id=proposal.book_id,
        awaiting=f"/edit #{proposal.id} {{}}",
    )


def _alternatives(proposal: Proposal, earlier: TradePlan | None) -> Iterator[Button]:
    plan = proposal.plan
    if plan.quote is None or plan.limit is None:
        return
    if plan.action.is_sale and (plan.quote.price - plan.limit) * plan.direction > 0:
        stop = as_quoted(plan.instrument, plan.limit)
        yield Button(
            f"Set a stop at {quoted(plan.instrument, plan.limit)} instead", f"/stoploss ${plan.symbol} {stop:f}"
        )
    if not plan.action.is_entry:
        return
    if earlier and earlier.limit and (plan.quote.price - earlier.limit) * plan.direction > 0:
        yield press(f"Limit at {quoted(plan.instrument, earlier.limit)} instead", "oldlimit", proposal)
    if proposal.review.whole_shares:
        yield press(f"{units(proposal.review.whole_shares)} whole instead, for a stop at the broker", "whole", proposal)


def _data(proposal: Proposal) -> dict[str, object]:
    plan = proposal.plan
    side = (
        verb_of(plan.cancels[0])
        if plan.action is Action.CANCEL
        else plan.action
        if plan.action.is_entry
        else Action.closing(plan.direction)
    )
    if plan.parts:
        parts = [{"action": each.action, "symbol": each.symbol, "quantity": each.quantity} for each in plan.parts]
        return dict.fromkeys(("symbol", "side", "quantity", "limit", "stop", "target", "max_loss")) | {
            "action": plan.action,
            "parts": parts,
        }
    prices = {"limit": plan.limit, "stop": plan.stop, "target": plan.target}
    data = {"action": plan.action, "symbol": plan.symbol, "side": side, "quantity": plan.quantity}
    data |= {name: price and as_quoted(plan.instrument, price) for name, price in prices.items()}
    return {**data, "max_loss": plan.max_loss, **_particular_data(plan)}


def _particular_data(plan: TradePlan) -> dict[str, object]:
    if plan.instrument.kind is AssetKind.PERPETUAL:
        margin = to_cents(plan.worst_cost) if plan.leverage else None
        return {"leverage": plan.leverage, "liquidation": plan.liquidation, "margin": margin}
    if plan.instrument.kind is not AssetKind.OPTION:
        return {}
    option, way = Option.of(plan.instrument), plan.direction * (1 if plan.action.is_entry else -1)
    legs = [{"symbol": contract.occ, "side": Side.towards(side * way)} for contract, side in option.legs]
    outcomes = {"max_gain": most_gain(plan), "break_even": option.break_even(plan.unit_cost)} if plan.legs else {}
    return {"underlying": option.underlying, "expiry": option.expiry.isoformat(), "legs": legs, **outcomes}
