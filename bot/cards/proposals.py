"""Trade cards. Every figure on one comes from the stored plan."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from bot.cards import Block, Button, Card, Fields, Text
from core.clock import short_time
from core.exits import covered
from core.instruments import AssetKind
from core.money import dollars, level, percent, priced, signed_dollars, signed_percent, units
from core.orders import OrderStatus, Side
from core.people import Book
from core.plans import Origin, Proposal, ProposalStatus, TradePlan
from core.requests import Action
from core.wording import exits_text, order_text

_STANDING = {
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
    blocks += _details(proposal)
    if review.warnings:
        blocks.append(Text("\n".join(f"⚠️ {warning}" for warning in review.warnings)))
    if review.waits_until:
        waits = f"The market is closed. If approved, this waits in the desk until {short_time(review.waits_until)}"
        blocks.append(Text(f"{waits} and is checked again then. Present stops stay."))
    notes = [f"Assumed: {', '.join(plan.assumptions)}."] if plan.assumptions else []
    notes.append(f"{book.label}. Nothing is sent unless you approve by {short_time(proposal.expires_at)}.")
    blocks.append(Text(" ".join(notes), "quiet"))

    decide = [replace(press("Approve", "approve", proposal), style="success")]
    decide += [] if plan.action is Action.CANCEL else [press("Edit", "edit", proposal)]
    buttons = [[*decide, replace(press("Reject", "reject", proposal), style="danger")]]
    if earlier and earlier.limit and plan.action is Action.BUY and plan.quote and earlier.limit < plan.quote.price:
        buttons.append([press(f"Limit at {level(earlier.limit)} instead", "oldlimit", proposal)])
    if plan.action is Action.SELL and plan.limit and plan.quote and plan.limit < plan.quote.price:
        buttons.append(
            [Button(f"Set a stop at {level(plan.limit)} instead", f"/stoploss ${plan.symbol} {plan.limit:f}")]
        )
    return Card("proposal", f"{plan.title}?", blocks, buttons, _data(proposal), proposal=proposal, about=[plan.symbol])


def closed_card(shown: Proposal, status: ProposalStatus) -> Card:
    """What a card becomes. One that was not approved loses its figures, so that it cannot be misread."""
    standing = _STANDING[status]
    blocks = list(_details(shown)) if standing.startswith("✅") else [Text("Nothing was sent from this card.")]
    after = {ProposalStatus.EXPIRED: ("Fresh card", "renew"), ProposalStatus.WAITING: ("Withdraw", "withdraw")}
    buttons = [[press(*after[status], shown)]] if status in after else []
    return Card("notice", f"{standing}: {shown.plan.title}", blocks, buttons)


def blocked_card(proposal: Proposal, why: str | None = None) -> Card:
    plan, review = proposal.plan, proposal.review
    largest = review.largest_quantity
    buttons = [press(f"Buy {units(largest)} {plan.symbol} instead", "fit", proposal)] if largest else []
    if any(violation.rule == "halted" for violation in review.violations):
        buttons.append(Button("Resume", "/resume"))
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
        about=[plan.symbol],
    )


def edit_card(proposal: Proposal) -> Card:
    plan = proposal.plan
    if plan.action is Action.BUY:
        examples = "“20 shares”, “risk 100”, “stop 5%”, “limit 180” or “no target”"
        target = ("No target", "notarget") if plan.target else ("Target 2R", "target2")
        choices = [[("Half", "half"), ("Double", "double")], [("Stop 2%", "stop2"), ("Stop 8%", "stop8"), target]]
    elif plan.action is Action.SELL:
        examples, choices = "“5 shares”, “25%” or “limit 95”", [[("Half", "half"), ("All", "all")]]
    else:
        examples = "“88”, “5%” or “target 100”"
        choices = [[("Stop 2%", "stop2"), ("Stop 8%", "stop8"), ("Break-even", "breakeven")]]
    return Card(
        "question",
        f"What should change? {plan.title}",
        [Text(f"Tap one, or type something like {examples}.")],
        [[press(label, verb, proposal) for label, verb in row] for row in choices],
        awaiting=f"/edit #{proposal.id} {{}}",
    )


def _details(proposal: Proposal) -> Iterator[Block]:
    plan = proposal.plan
    price = f" is at {priced(plan.quote.price)} ({short_time(plan.quote.as_of)})" if plan.quote else ""
    if plan.action is Action.CANCEL:
        yield from _cancel_details(plan)
        return
    yield Text(f"{plan.instrument.name}{price}")
    rows = {Action.BUY: _entry_rows, Action.SELL: _sale_rows, Action.PROTECT: _protection_rows}[plan.action]
    yield Fields(list(rows(proposal)))
    if reason := proposal.request.reason:
        yield Text(f"{'Why' if proposal.origin is Origin.PERSON else 'The agent says'}: {reason}")


def _entry_rows(proposal: Proposal) -> Iterator[tuple[str, str]]:
    plan, exposure = proposal.plan, proposal.review.exposure
    assert plan.limit is not None
    yield "Size", f"{_quantity(plan)}, up to {dollars(plan.worst_cost)}"
    yield "Worst price", level(plan.limit) + (" (your limit, until cancelled)" if plan.limit_named else "")
    yield "Stop", _against(plan.stop, plan.limit)
    if plan.target:
        yield "Target", _against(plan.target, plan.limit)
    yield (
        "Loss if stopped",
        dollars(plan.max_loss) if plan.max_loss is not None else "no stop, so all of it is at risk",
    )
    if exposure:
        yield "Share of book", percent(exposure.order)
        if exposure.sector_name:
            yield (exposure.sector_name, f"{percent(exposure.sector_before)} → {percent(exposure.sector_after)}")
    if plan.held:
        yield "Already held", f"{units(plan.held)}, with {exits_text(plan.exits_before)}"


def _sale_rows(proposal: Proposal) -> Iterator[tuple[str, str]]:
    plan = proposal.plan
    yield "Size", f"{_quantity(plan)} of {units(plan.held)}"
    yield "Price", f"{level(plan.limit)} or better, until cancelled" if plan.limit else "at market"
    if plan.stop:
        yield "Stop meanwhile", level(plan.stop)
    price = max(filter(None, (plan.limit, plan.quote.price if plan.quote else None)), default=None)
    if price and plan.average_cost is not None:
        yield "Proceeds", f"about {dollars(plan.quantity * price)}"
        yield "P&L", f"about {signed_dollars(plan.quantity * (price - plan.average_cost))}"
    if remaining := plan.held - plan.quantity:
        yield "You keep", f"{units(remaining)}, with {exits_text(plan.exits_after)}"
    elif plan.exits_before:
        yield "Replaces", exits_text(plan.exits_before)


def _protection_rows(proposal: Proposal) -> Iterator[tuple[str, str]]:
    plan = proposal.plan
    yield "Before", exits_text(plan.exits_before)
    yield "After", exits_text(plan.exits_after)
    if plan.stop and plan.average_cost is not None:
        yield "P&L if stopped", signed_dollars(plan.quantity * (plan.stop - plan.average_cost))
    if bare := plan.quantity - covered(each for each in plan.exits_after if each.stop):
        yield "With no stop", units(bare)


def _cancel_details(plan: TradePlan) -> Iterator[Block]:
    yield Text("\n".join(f"• {order_text(order)}" for order in plan.cancels))
    if plan.stop:
        yield Text(f"These shares keep their stop at {level(plan.stop)}.")
    if any(order.stop and order.status is OrderStatus.WORKING for order in plan.cancels):
        yield Text(f"⚠️ This leaves {units(plan.quantity)} {plan.symbol} with no stop.")


def _quantity(plan: TradePlan) -> str:
    unit = (
        plan.symbol.removesuffix("-USD")
        if plan.instrument.kind is AssetKind.COIN
        else "share" + "s" * (plan.quantity != 1)
    )
    return f"{units(plan.quantity)} {unit}"


def _against(price: Decimal | None, entry: Decimal) -> str:
    return "none" if price is None else f"{level(price)} ({signed_percent(price / entry - 1)})"


def _data(proposal: Proposal) -> dict[str, object]:
    plan = proposal.plan
    side = plan.cancels[0].side if plan.cancels else Side.BUY if plan.action is Action.BUY else Side.SELL
    return {
        "action": plan.action,
        "symbol": plan.symbol,
        "side": side,
        "quantity": plan.quantity,
        "limit": plan.limit,
        "stop": plan.stop,
        "target": plan.target,
        "max_loss": plan.max_loss,
    }
