"""Trade cards, and their buttons."""

from collections.abc import Iterator
from dataclasses import replace

from bot.cards import Block, Button, Card, Text
from bot.cards.derivatives import most_gain
from bot.cards.layout import labelled
from bot.cards.plans import details
from core.clock import short_time
from core.entry_planning import usual_stop_instead
from core.instruments import AssetKind
from core.language import tr, tr_context, tr_later
from core.limits import Rules
from core.money import to_cents, units
from core.naming import counted, trade_title
from core.options import Option, as_quoted, quoted
from core.orders import Side
from core.people import Book
from core.perpetuals import leverage_instead
from core.plans import Proposal, ProposalStatus, TradePlan
from core.requests import Action
from core.wording import clauses, verb_of

_STANDING = {
    ProposalStatus.PENDING: tr_later("Awaits your tap"),
    ProposalStatus.APPROVED: tr_later("✅ Approved"),
    ProposalStatus.WAITING: tr_later("✅ Approved, waiting for the open"),
    ProposalStatus.EXECUTING: tr_later("✅ Approved"),
    ProposalStatus.DONE: tr_later("✅ Approved"),
    ProposalStatus.REJECTED: tr_later("✖ Rejected"),
    ProposalStatus.EXPIRED: tr_later("✖ Expired"),
    ProposalStatus.REPLACED: tr_later("✖ Replaced by a newer card"),
    ProposalStatus.BLOCKED: tr_later("✖ Blocked"),
    ProposalStatus.VOID: tr_later("✖ Void"),
    ProposalStatus.WITHDRAWN: tr_later("✖ Withdrawn"),
    ProposalStatus.LOST: tr_later("✖ Closed by a restore"),
}
_BY_MANDATE = {
    ProposalStatus.APPROVED: tr_later("✅ Approved by your mandate"),
    ProposalStatus.WAITING: tr_later("✅ Approved by your mandate, waiting for the open"),
    ProposalStatus.EXECUTING: tr_later("✅ Approved by your mandate"),
    ProposalStatus.DONE: tr_later("✅ Approved by your mandate"),
}
_NOT_SENT = tr_later("Nothing was sent from this card.")
_MAY_HAVE_GONE = tr_later("It may have gone out after the backup was made: see /history.")
_APPROVED = (ProposalStatus.APPROVED, ProposalStatus.WAITING, ProposalStatus.EXECUTING, ProposalStatus.DONE)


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
        waits = tr(
            "The market is closed. If approved, this waits in the desk until {time} and is checked again then. "
            "Present stops stay.",
            time=short_time(review.waits_until),
        )
        blocks.append(Text(waits))
    notes = [tr("Assumed: {assumptions}.", assumptions=clauses(plan.assumptions))] if plan.assumptions else []
    notes.append(
        tr(
            "{book}. Nothing is sent unless you approve by {time}.",
            book=book.label,
            time=short_time(proposal.expires_at),
        )
    )
    blocks.append(Text(" ".join(notes), "quiet"))

    decide = [replace(press(tr("Approve"), "approve", proposal), style="success")]
    decide += [] if plan.action in (Action.CANCEL, Action.CLOSE_ALL) else [press(tr("Edit"), "edit", proposal)]
    buttons = [[*decide, replace(press(tr("Reject"), "reject", proposal), style="danger")]]
    return Card(
        "proposal",
        tr("{title}?", title=plan.title),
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
        replace(press(tr("Reject"), "reject", proposal), style="danger"),
        replace(press(tr("Confirm"), "confirm", proposal), style="success"),
    ]
    blocks = [Text(tr("This is real money. Nothing has been sent yet.")), *details(proposal)]
    return Card(
        "question",
        tr("Confirm: {title}?", title=proposal.plan.title),
        blocks,
        [buttons],
        _data(proposal),
        proposal=proposal,
        book_id=proposal.book_id,
    )


def standing_of(proposal: Proposal, status: ProposalStatus) -> str:
    return tr(_BY_MANDATE[status] if proposal.mandate_id and status in _APPROVED else _STANDING[status])


def closed_card(shown: Proposal, status: ProposalStatus) -> Card:
    """What a card becomes. One that was not approved loses its figures, so that it cannot be misread."""
    standing = standing_of(shown, status)
    fate = _MAY_HAVE_GONE if status is ProposalStatus.LOST else _NOT_SENT
    blocks = list(details(shown)) if status in _APPROVED else [Text(tr(fate))]
    after = {ProposalStatus.EXPIRED: (tr("Fresh card"), "renew"), ProposalStatus.WAITING: (tr("Withdraw"), "withdraw")}
    buttons = [[press(*after[status], shown)]] if status in after else []
    return Card(
        "notice",
        labelled(standing, shown.plan.title),
        blocks,
        buttons,
        book_id=shown.book_id,
    )


def blocked_card(proposal: Proposal, why: str | None = None) -> Card:
    plan, review = proposal.plan, proposal.review
    largest = review.largest_quantity
    buttons = []
    if largest:
        trade = trade_title(plan.action, counted(plan.instrument, largest))
        buttons.append(press(tr("{trade} instead", trade=trade), "fit", proposal))
    remedies = {
        "halted": Button(tr("Resume"), "/resume"),
        "shorting": Button(tr("Allow shorting"), "/rules shorting on"),
        "pause": Button(tr("Remind me then"), f"/remind ${plan.symbol}"),
    }
    buttons += [remedies[each.rule] for each in review.violations if each.rule in remedies]
    if any(each.rule == "risk" and each.actual is None for each in review.violations):
        stopped = usual_stop_instead(proposal.request, Rules())
        buttons.append(Button(stopped.label, stopped.words))
    if times := next((each.limit for each in review.violations if each.rule == "leverage"), None):
        lower = leverage_instead(proposal.request, times)
        buttons.append(Button(lower.label, lower.words))
    return Card(
        "blocked",
        tr("Blocked: {title}", title=plan.title),
        [Text("\n".join(f"• {each.sentence}" for each in review.violations)), Text(why or tr("Nothing was sent."))],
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
    half = (tr_context("an edit", "Half"), "half")
    sizes = [half, (tr_context("an edit", "Double"), "double")]
    stops = [(tr("Stop {away}%", away=away), f"stop{away}") for away in (2, 8)]
    if plan.legs:
        examples = tr("“3 contracts”, “max 500”, “strikes 310/320”, “45d”, “oct 16” or “stop 40%”")
        strikes = [(tr("Narrower"), "narrower"), (tr("Wider"), "wider")] * (len(plan.legs) > 1)
        choices = [
            sizes,
            strikes,
            [(tr_context("an expiry", "Sooner"), "sooner"), (tr_context("an expiry", "Later"), "later")],
        ]
    elif plan.leverage:
        examples = tr("“margin 500”, “risk 100”, “2x”, “stop 3%” or “no target”")
        choices = [sizes, [(tr_context("leverage", "{times}x", times=each), f"lev{each}") for each in (1, 3, 5)]]
    elif plan.action.is_entry:
        examples = tr("“20 shares”, “risk 100”, “stop 5%”, “limit 180” or “no target”")
        target = (tr("No target"), "notarget") if plan.target else (tr("Target 2R"), "target2")
        choices = [sizes, [*stops, target]]
    elif plan.action.is_sale:
        examples, choices = tr("“5 shares”, “25%” or “limit 95”"), [[half, (tr_context("an edit", "All"), "all")]]
    else:
        examples = tr("“88”, “5%” or “target 100”")
        choices = [[*stops, (tr_context("a stop", "Break-even"), "breakeven")]]
    return Card(
        "question",
        tr("What should change? {title}", title=plan.title),
        [Text(tr("Tap one, or type something like {examples}.", examples=examples))],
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
            tr("Set a stop at {price} instead", price=quoted(plan.instrument, plan.limit)),
            f"/stoploss ${plan.symbol} {stop:f}",
        )
    if not plan.action.is_entry:
        return
    if earlier and earlier.limit and (plan.quote.price - earlier.limit) * plan.direction > 0:
        yield press(tr("Limit at {limit} instead", limit=quoted(plan.instrument, earlier.limit)), "oldlimit", proposal)
    if proposal.review.whole_shares:
        yield press(
            tr("{count} whole instead, for a stop at the broker", count=units(proposal.review.whole_shares)),
            "whole",
            proposal,
        )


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
