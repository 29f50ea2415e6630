"""A mandate: what the autopilot may approve without the person, and whether a proposal falls within it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from core.clock import NEW_YORK
from core.dates import day_text
from core.exits import Exit, reaches
from core.language import tr
from core.money import dollars, plain
from core.plans import Proposal, TradePlan
from core.requests import Action, Size, SizeKind

MOST_A_DAY, LONGEST = 20, timedelta(days=92)


@dataclass(frozen=True)
class MandateTerms:
    # In dollars, or as a percentage of the book.
    size: Size
    a_day: int
    # In New York, and included.
    last_day: date

    @property
    def ends_at(self) -> datetime:
        return datetime.combine(self.last_day + timedelta(days=1), time(), NEW_YORK)

    @property
    def size_text(self) -> str:
        amount = self.size.amount
        return (
            tr("{share} of the book", share=plain(amount) + "%")
            if self.size.kind is SizeKind.PERCENT
            else dollars(amount)
        )

    @property
    def sentence(self) -> str:
        return tr(
            "up to {size} each, {count} a day, through {day}",
            size=self.size_text,
            count=self.a_day,
            day=day_text(self.last_day, with_year=True),
        )

    def largest(self, equity: Decimal) -> Decimal:
        return equity * self.size.amount / 100 if self.size.kind is SizeKind.PERCENT else self.size.amount


@dataclass(frozen=True)
class Mandate:
    id: int
    person_id: int
    book_id: int
    terms: MandateTerms
    drafted_at: datetime


@dataclass(frozen=True)
class Standing:
    """What is true of the book, and of the proposal's symbol, at the moment of an approval."""

    now: datetime
    is_paper: bool
    approved_today: int
    equity: Decimal | None
    # On the watchlist, or held.
    is_followed: bool
    # Another approved action on the symbol has not finished.
    is_busy: bool
    has_fresh_price: bool
    # Exits or sales that are working, other than the desk's own stops and targets.
    has_other_orders: bool
    exits: Sequence[Exit]


def objection(terms: MandateTerms, proposal: Proposal, standing: Standing) -> str | None:
    """Why the mandate does not cover it, to follow “Outside your mandate:”; None if it does."""
    plan = proposal.plan
    if not standing.is_paper:
        return tr("a mandate holds only on a paper book")
    if (proposal.review.waits_until or standing.now) >= terms.ends_at:
        return tr("the mandate ends before this could be sent")
    if why := _wrong_kind(proposal, standing) or _too_large(terms, proposal, standing.equity):
        return why
    if standing.is_busy:
        return tr("something else that was approved for {symbol} has not finished", symbol=plan.symbol)
    if standing.approved_today >= terms.a_day:
        return tr("today's count of {count} is used up", count=terms.a_day)
    return None


def loosens(plan: TradePlan, exits: Sequence[Exit]) -> bool:
    """Whether the plan's stop is further from the market than any that these exits have."""
    return plan.stop is None or any(each.stop and not reaches(plan.stop, each.stop, plan.direction) for each in exits)


def _wrong_kind(proposal: Proposal, standing: Standing) -> str | None:
    plan = proposal.plan
    if not standing.has_fresh_price:
        return tr("there is no fresh price for {symbol}", symbol=plan.symbol)
    if plan.limit_named:
        # Such an order can rest at the broker for longer than the mandate lasts.
        return tr("it names a limit")
    if plan.action.is_entry and (plan.legs or (plan.leverage or 1) > 1):
        return tr("it is an option, or has leverage")
    if plan.cancels or proposal.review.lifts_exits or (standing.has_other_orders and not plan.action.is_entry):
        return tr("it could cancel your other orders in {symbol}", symbol=plan.symbol)
    if plan.action is Action.PROTECT:
        if plan.stop is None:
            return tr("it removes a stop")
        return (
            tr("it moves a stop away from the market") if loosens(plan, (*plan.exits_before, *standing.exits)) else None
        )
    if plan.action.is_entry:
        # A headline can name any symbol, and cannot add one to the watchlist from a run.
        return (
            None if standing.is_followed else tr("{symbol} is neither on your watchlist nor held", symbol=plan.symbol)
        )
    return None if plan.action.is_sale else tr("it is not an entry, a sale or a stop")


def _too_large(terms: MandateTerms, proposal: Proposal, equity: Decimal | None) -> str | None:
    plan, exposure = proposal.plan, proposal.review.exposure
    # At cost, so that what the mandate opened does not outgrow it by gaining.
    price = plan.limit if plan.action.is_entry else plan.average_cost
    if price is None or equity is None:
        return tr("its size could not be measured")
    value = plan.quantity * price
    if plan.action.is_entry and exposure and terms.size.kind is SizeKind.PERCENT:
        # Against the equity that it was sized from, which has moved since the run began.
        fits = exposure.order * 100 <= terms.size.amount
    else:
        fits = value <= terms.largest(equity)
    if fits:
        return None
    if plan.action.is_entry:
        return tr("{value} is more than {size}", value=dollars(value), size=terms.size_text)
    return tr("{value} at cost is more than {size}", value=dollars(value), size=terms.size_text)
