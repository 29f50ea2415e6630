"""The second look at an approved plan, on a fresh snapshot. It never changes what was approved."""

from dataclasses import dataclass, replace
from datetime import timedelta
from enum import Enum, auto

from core.due_exits import due_exit
from core.errors import BadInput
from core.exit_planning import moved_exits
from core.exits import reaches
from core.guard import review_entry
from core.instruments import AssetKind
from core.language import tr
from core.levels import by_side
from core.limits import OPTION_REPRICE_AFTER, Rules
from core.mandates import loosens
from core.market import Quote
from core.money import dollars, level, percent, to_tick
from core.naming import counted, term_name
from core.option_closing import closing_now
from core.option_planning import require_openable
from core.options import quoted, underlying_symbol
from core.orders import Role
from core.perpetuals import with_liquidation
from core.planning import blank_plan
from core.plans import Origin, Proposal, ProposalStatus, Review, TradePlan
from core.requests import Action, Size, SizeKind, Terms, TradeRequest
from core.snapshot import Snapshot
from core.steps import restoring, sets_exits_aside

# A feed can take some minutes to show the day's first price.
_FIRST_PRICE_GRACE = timedelta(minutes=30)
_STALE_SALE = timedelta(days=1)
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
        if _takes_an_unnamed_stop(plan, snapshot):
            return Ruling(Next.OFFER_AGAIN, tr("A stop is tied to that order, and would be cancelled with it."))
        goes_on = plan.cancels[0].worked and closing_now(snapshot.stakes.get(plan.symbol), snapshot)
        if goes_on or any(order.client_id == plan.cancels[0].client_id for order in snapshot.orders):
            return Ruling(Next.SEND)
        return Ruling(
            Next.VOID, tr("That {symbol} order had already ended, so nothing was cancelled.", symbol=plan.symbol)
        )
    if plan.action is Action.RESTORE:
        return Ruling(Next.SEND if restoring(snapshot, plan.symbol) else Next.VOID)
    if proposal.origin is Origin.SENTINEL and plan.action.is_sale:
        due = due_exit(snapshot, plan.symbol)
        return Ruling(Next.SEND if due and due.quantity >= plan.quantity else Next.VOID)
    objection = (_entry_objection if plan.action.is_entry else _exit_objection)(proposal, snapshot)
    return objection or Ruling(Next.SEND if snapshot.is_open(plan.symbol) else Next.WAIT_FOR_OPEN)


def _takes_an_unnamed_stop(plan: TradePlan, snapshot: Snapshot) -> bool:
    """A card made before the broker had confirmed a pair of exits names only the target."""
    if plan.cancels[0].role is not Role.TARGET or any(each.stop for each in plan.cancels):
        return False
    return any(each.stop for each in snapshot.orders if each.group_id == plan.cancels[0].group_id)


def _entry_objection(proposal: Proposal, snapshot: Snapshot) -> Ruling | None:
    plan, rules = proposal.plan, snapshot.book.rules
    if snapshot.now >= proposal.expires_at:
        return Ruling(Next.OFFER_AGAIN, tr("The approval lapsed before it could be sent."))
    if quote := snapshot.fresh_quote(plan.symbol):
        if not plan.limit_named and (why := price_move(plan, quote, rules)):
            return Ruling(Next.OFFER_AGAIN, why)
        if plan.stop is not None and reaches(quote.price, plan.stop, -plan.direction):
            price, stop = quoted(plan.instrument, quote.price), quoted(plan.instrument, plan.stop)
            below = tr(
                "{symbol} is at {price}, at or below the stop of {stop}.", symbol=plan.symbol, price=price, stop=stop
            )
            above = tr(
                "{symbol} is at {price}, at or above the stop of {stop}.", symbol=plan.symbol, price=price, stop=stop
            )
            return Ruling(Next.VOID, by_side(-plan.direction, below, above))
        dealing = snapshot.dealings[plan.symbol]
        if dealing.exit_gap and reaches(
            quote.price + plan.direction * dealing.exit_gap / 2, plan.target, plan.direction
        ):
            return Ruling(
                Next.VOID,
                tr(
                    "{symbol} is at {price}, which has reached the card's target.",
                    symbol=plan.symbol,
                    price=quoted(plan.instrument, quote.price),
                ),
            )
    review = review_entry(plan, snapshot)
    if not review.violations:
        if why := _no_longer_workable(proposal, snapshot):
            return Ruling(Next.VOID, why)
        lifts = sets_exits_aside(plan, snapshot.protection(plan.symbol), snapshot.dealings[plan.symbol])
        unsaid = tr("Your {symbol} exits would have to make way, which the card did not say.", symbol=plan.symbol)
        return Ruling(Next.OFFER_AGAIN, unsaid) if lifts and not proposal.review.lifts_exits else None
    just_opened = snapshot.now - snapshot.sessions[plan.symbol].opens < _FIRST_PRICE_GRACE
    only_the_price = {violation.rule for violation in review.violations} <= _NO_PRICE
    if proposal.status is ProposalStatus.WAITING and just_opened and only_the_price:
        return Ruling(Next.WAIT_FOR_OPEN)
    return Ruling(Next.BLOCK, review=review)


def _no_longer_workable(proposal: Proposal, snapshot: Snapshot) -> str | None:
    """Another fill since the card can move a liquidation price, or hold one of an option's legs."""
    plan = proposal.plan
    try:
        if plan.leverage:
            held = blank_plan(plan.action, plan.instrument, snapshot)
            now = replace(plan, held=held.held, average_cost=held.average_cost, exits_before=held.exits_before)
            with_liquidation(now, proposal.request, snapshot)
        elif plan.legs:
            require_openable(proposal.request, snapshot)
    except BadInput as error:
        return str(error)
    return None


def price_move(plan: TradePlan, quote: Quote, rules: Rules) -> str | None:
    """How the price has left the card's behind, if it has."""
    assert plan.quote is not None
    before, after = plan.quote.underlying, quote.underlying
    if before and after and abs(move := after / before - 1) > rules.reprice_after_move:
        name = underlying_symbol(plan.instrument)
        return tr(
            "{symbol} has moved {move}, from {was} to {now}.",
            symbol=name,
            move=percent(abs(move)),
            was=level(before),
            now=level(after),
        )
    move, is_option = quote.price / plan.quote.price - 1, plan.instrument.kind is AssetKind.OPTION
    if abs(move) <= (OPTION_REPRICE_AFTER if is_option else rules.reprice_after_move):
        return None
    was, now = (quoted(plan.instrument, each.price) for each in (plan.quote, quote))
    why = tr(
        "{symbol} has moved {move}, from {was} to {now}.", symbol=plan.symbol, move=percent(abs(move)), was=was, now=now
    )
    worst = to_tick(quote.price * (1 + plan.direction * rules.entry_allowance))
    if plan.stop is not None and move * plan.direction > 0 and not is_option:
        why += " " + tr(
            "The same order would now risk {amount}.", amount=dollars(plan.quantity * abs(worst - plan.stop))
        )
    return why


def _exit_objection(proposal: Proposal, snapshot: Snapshot) -> Ruling | None:
    plan, request = proposal.plan, proposal.request
    protection = snapshot.protection(plan.symbol)
    sellable = protection.sellable
    if sellable <= 0 or protection.direction != plan.direction:
        return Ruling(Next.VOID, tr("You have no {symbol} left.", symbol=plan.symbol))
    if plan.held_since and protection.stake and protection.stake.opened_at != plan.held_since:
        return Ruling(
            Next.OFFER_AGAIN, tr("The {symbol} that you hold now are not those on the card.", symbol=plan.symbol)
        )
    if plan.action.is_sale and snapshot.now - proposal.expires_at > _STALE_SALE:
        return Ruling(Next.OFFER_AGAIN, tr("It could not be sent for over a day, so I am asking again."))
    if plan.action.is_sale:
        # "Close everything" is an approval of whatever is left, up to what its card showed.
        if plan.quantity <= sellable or proposal.authority:
            return None
        rest = replace(request, terms=replace(request.terms, size=Size(SizeKind.UNITS, sellable)))
        return Ruling(
            Next.OFFER_AGAIN,
            tr("Only {holding} are left to sell.", holding=counted(plan.instrument, sellable, by_symbol=True)),
            instead=rest,
        )
    if proposal.mandate_id and loosens(plan, protection.exits):
        return Ruling(Next.VOID, tr("The stop has been tightened since, and a mandate never loosens one."))
    after = moved_exits(protection.exits, sellable, request.terms, plan)
    if sellable > plan.quantity or any(each.stop and reaches(each.stop, each.target, plan.direction) for each in after):
        return Ruling(
            Next.OFFER_AGAIN,
            tr("Your {symbol} position or its exits changed after the card was made.", symbol=plan.symbol),
        )
    quote = snapshot.fresh_quote(plan.symbol)
    for name, price, way in (("stop", plan.stop, -plan.direction), ("target", plan.target, plan.direction)):
        if quote and reaches(quote.price, price, way):
            now, term = quoted(plan.instrument, quote.price), term_name(name)
            why = by_side(
                way,
                tr(
                    "{symbol} is at {now}, at or below the new {term}, so your exits were not changed.",
                    symbol=plan.symbol,
                    now=now,
                    term=term,
                ),
                tr(
                    "{symbol} is at {now}, at or above the new {term}, so your exits were not changed.",
                    symbol=plan.symbol,
                    now=now,
                    term=term,
                ),
            )
            closing = replace(request, action=Action.closing(plan.direction), terms=Terms())
            return Ruling(Next.OFFER_AGAIN, why, instead=closing)
    return None
