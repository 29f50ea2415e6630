"""The second look at an approved plan, on a fresh snapshot. It never changes what was approved."""

from dataclasses import dataclass, replace
from datetime import timedelta
from enum import Enum, auto

from core.guard import review_entry
from core.money import dollars, level, percent, to_tick, units
from core.planning import moved_exits
from core.plans import Proposal, ProposalStatus, Review
from core.requests import Action, Size, SizeKind, Terms, TradeRequest
from core.snapshot import Snapshot

# A feed can take some minutes to show the day's first price.
_FIRST_PRICE_GRACE = timedelta(minutes=30)
_NO_PRICE = {"missing_price", "stale_price"}


class Next(Enum):
    SEND = auto()
    WAIT_FOR_OPEN = auto()
    BLOCK = auto()
    OFFER_AGAIN = auto()
    VOID = auto()


@dataclass(frozen=True)
class Ruling:
    next: Next
    why: str = ""
    review: Review | None = None
    # What to offer, where it is not simply the same request repriced.
    instead: TradeRequest | None = None


def recheck(proposal: Proposal, snapshot: Snapshot) -> Ruling:
    plan = proposal.plan
    if plan.action is Action.CANCEL:
        if any(order.client_id == plan.cancels[0].client_id for order in snapshot.orders):
            return Ruling(Next.SEND)
        return Ruling(Next.VOID, f"That {plan.symbol} order had already ended, so nothing was cancelled.")
    objection = (
        _entry_objection(proposal, snapshot) if plan.action is Action.BUY else _exit_objection(proposal, snapshot)
    )
    is_open = snapshot.sessions[plan.symbol].is_open(snapshot.now)
    return objection or Ruling(Next.SEND if is_open else Next.WAIT_FOR_OPEN)


def _entry_objection(proposal: Proposal, snapshot: Snapshot) -> Ruling | None:
    plan, rules = proposal.plan, snapshot.book.rules
    if snapshot.now >= proposal.expires_at:
        return Ruling(Next.OFFER_AGAIN, "The approval lapsed before it could be sent.")
    if quote := snapshot.fresh_quote(plan.symbol):
        assert plan.quote is not None
        move = quote.price / plan.quote.price - 1
        if not plan.limit_named and abs(move) > rules.reprice_after_move:
            why = (
                f"{plan.symbol} has moved {percent(abs(move))}, from {level(plan.quote.price)} to {level(quote.price)}."
            )
            worst = to_tick(quote.price * (1 + rules.entry_allowance))
            if plan.stop is not None and move > 0:
                why += f" The same order would now risk {dollars(plan.quantity * (worst - plan.stop))}."
            return Ruling(Next.OFFER_AGAIN, why)
        if plan.stop is not None and quote.price <= plan.stop:
            return Ruling(
                Next.VOID, f"{plan.symbol} is at {level(quote.price)}, at or below the stop of {level(plan.stop)}."
            )
    review = review_entry(plan, snapshot)
    if not review.violations:
        return None
    just_opened = snapshot.now - snapshot.sessions[plan.symbol].opens < _FIRST_PRICE_GRACE
    only_the_price = {violation.rule for violation in review.violations} <= _NO_PRICE
    if proposal.status is ProposalStatus.WAITING and just_opened and only_the_price:
        return Ruling(Next.WAIT_FOR_OPEN)
    return Ruling(Next.BLOCK, review=review)


def _exit_objection(proposal: Proposal, snapshot: Snapshot) -> Ruling | None:
    plan, request = proposal.plan, proposal.request
    sellable = snapshot.sellable(plan.symbol)
    if sellable <= 0:
        return Ruling(Next.VOID, f"You have no {plan.symbol} left.")
    if plan.action is Action.SELL:
        if plan.quantity <= sellable:
            return None
        rest = replace(request, terms=replace(request.terms, size=Size(SizeKind.UNITS, sellable)))
        return Ruling(Next.OFFER_AGAIN, f"Only {units(sellable)} {plan.symbol} are left to sell.", instead=rest)
    after = moved_exits(snapshot.exits(plan.symbol), sellable, request.terms, plan.stop, plan.target)
    if sellable > plan.quantity or any(each.stop and each.target and each.stop >= each.target for each in after):
        return Ruling(Next.OFFER_AGAIN, f"Your {plan.symbol} position or its exits changed after the card was made.")
    quote = snapshot.fresh_quote(plan.symbol)
    if quote and plan.stop is not None and quote.price <= plan.stop:
        why = f"{plan.symbol} is at {level(quote.price)}, at or below the new stop, so your exits were not changed."
        return Ruling(Next.OFFER_AGAIN, why, instead=replace(request, action=Action.SELL, terms=Terms()))
    return None
