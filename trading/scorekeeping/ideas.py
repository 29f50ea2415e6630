"""Which cards are one idea, what became of it, and the terms on which it is settled."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from core.clock import market_day
from core.orders import LONG
from core.plans import Proposal, ProposalStatus
from core.scorecard import IDEA_DAYS, Fate, Setup, days_for
from market import calendar
from storage.reports import Stored
from storage.settlements import EntryCard

_FATES = {
    ProposalStatus.REJECTED: Fate.REJECTED,
    ProposalStatus.EXPIRED: Fate.EXPIRED,
    ProposalStatus.BLOCKED: Fate.BLOCKED,
}


def ideas_in(cards: Sequence[EntryCard]) -> list[tuple[EntryCard, Fate]]:
    """The card that stands for each idea. One whose card is still before the person is left out."""
    families: list[list[EntryCard]] = []
    by_id: dict[int | None, list[EntryCard]] = {}
    by_words: dict[object, list[EntryCard]] = {}
    for card in cards:
        # Asking again on the same day, at any size, is the same idea until it has been taken.
        words = (card.book_id, card.asked, market_day(card.created_at))
        family = by_id.get(card.parent_id)
        if family is None and not any(_fate(each) is Fate.APPROVED for each in by_words.get(words, ())):
            family = by_words.get(words)
        if family is None:
            families.append(family := [])
        family.append(card)
        by_id[card.id] = by_words[words] = family
    return [idea for family in families for idea in _standing(family)]


def card_setup(proposal: Proposal, made_at: datetime, fate: Fate, commission_rate: Decimal) -> Setup | None:
    """As if it had been approved the moment that its last revision was shown. None for a card with no price."""
    plan, quote = proposal.plan, proposal.plan.quote
    # An option has no bars to be followed on.
    if quote is None or plan.limit is None or plan.legs:
        return None
    at = max(made_at, quote.as_of)
    session = calendar.session_at(plan.instrument.calendar, at)
    is_tradable = session.is_open(at) and not quote.from_outage and not quote.is_stale(session, at)
    return Setup(
        kind="card",
        source_id=proposal.id,
        instrument=plan.instrument,
        at=at,
        direction=plan.direction,
        price=quote.price if is_tradable else None,
        priced_at=quote.as_of,
        stop=plan.stop,
        target=plan.target,
        days=IDEA_DAYS,
        limit=plan.limit,
        rests=plan.limit_named and not plan.day_only,
        quantity=plan.quantity,
        commission_rate=commission_rate,
        fate=fate,
    )


def verdict_setup(stored: Stored) -> Setup | None:
    """At market, with the trader's stop and target where they lie on the right sides. A Hold is followed as a long."""
    sheet, verdict, idea = stored.report.sheet, stored.report.verdict, stored.report.idea
    if verdict is None or (price := sheet.price) is None:
        return None
    at, direction = sheet.fetched_at, verdict.rating.direction
    quoted = next((each for each in sheet.facts if each.label == "Price"), None)
    is_fresh = quoted and not any(each.startswith("Price: ") for each in sheet.gaps)
    stop, target = (idea.stop, idea.target) if idea else (None, None)
    return Setup(
        kind="verdict",
        source_id=stored.id,
        instrument=sheet.instrument,
        at=at,
        direction=direction or LONG,
        price=price if is_fresh and calendar.session_at(sheet.instrument.calendar, at).is_open(at) else None,
        priced_at=quoted.as_of if quoted else at,
        stop=stop if stop and (price - stop) * direction > 0 else None,
        target=target if target and (target - price) * direction > 0 else None,
        days=days_for(sheet.horizon),
        rating=verdict.rating,
        confidence=verdict.confidence,
    )


def _standing(family: Sequence[EntryCard]) -> list[tuple[EntryCard, Fate]]:
    decided = [(card, fate) for card in family if (fate := _fate(card))]
    # Each approval is a trade of its own.
    if approved := [each for each in decided if each[1] is Fate.APPROVED]:
        return approved
    if any(card.status is ProposalStatus.PENDING for card in family):
        return []
    return sorted(decided, key=lambda each: (list(Fate).index(each[1]), -each[0].id))[:1]


def _fate(card: EntryCard) -> Fate | None:
    if card.status in (ProposalStatus.PENDING, ProposalStatus.REPLACED, ProposalStatus.LOST):
        return None
    if card.status is ProposalStatus.WITHDRAWN:
        return Fate.REJECTED if card.was_approved else Fate.EXPIRED
    return _FATES.get(card.status, Fate.APPROVED)
