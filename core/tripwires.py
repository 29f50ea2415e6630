"""A tripwire is one criterion, watched for one person. It fires once, and re-arms only after a real recovery."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum

from core.criteria import Criterion, Measure
from core.criteria.readings import Check, Verdict
from core.instruments import WHOLE_BOOK, Instrument
from core.language import tr_context
from core.limits import UNCHECKED_TOLD_AFTER
from core.market import Headline
from core.money import is_whole, plain, to_tick
from core.requests import Level, LevelKind, SizeKind, TradeRequest
from core.stakes import Split


class Purpose(StrEnum):
    KILL = "kill"
    ENTRY = "entry"
    HORIZON = "horizon"
    ALERT = "alert"


class Status(StrEnum):
    INTACT = "intact"
    BROKEN = "broken"
    UNCHECKED = "cannot be checked"

    @property
    def label(self) -> str:
        return {
            Status.INTACT: tr_context("a criterion", "intact"),
            Status.BROKEN: tr_context("a criterion", "broken"),
            Status.UNCHECKED: tr_context("a criterion", "cannot be checked"),
        }[self]


@dataclass(frozen=True)
class Standing:
    """All that must outlive a restart."""

    armed: bool = True
    # Of a thesis, until a pass has looked at it.
    is_new: bool = False
    unchecked_since: datetime | None = None
    why_unchecked: str = ""
    told_unchecked: bool = False
    # For a change that counts afresh in each session or week: the day of the last one that it fired on.
    fired_on: date | None = None
    # No close up to this day is still to be looked at.
    checked_through: date | None = None
    # The low and the high since it was set, where bars cannot tell: on its first day, and before the history.
    extremes: tuple[Decimal, Decimal] | None = None
    # For "in a row": each new value of a reported figure, and when it was first seen.
    reports: dict[Measure, tuple[tuple[date, Decimal], ...]] = field(default_factory=dict)
    # Of the goals whose deadline is settled, by their place among the conditions.
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    # Digests of the headlines that a model has judged, and the time before which none counts.
    judged: tuple[str, ...] = ()
    judged_from: datetime | None = None
    # By symbol: the report that an earnings alert for the whole book last told of.
    told_earnings: dict[str, date] = field(default_factory=dict)

    @property
    def status(self) -> Status:
        return Status.UNCHECKED if self.unchecked_since else Status.INTACT if self.armed else Status.BROKEN

    def checked(self) -> "Standing":
        if not (self.why_unchecked or self.is_new):
            return self
        return replace(self, is_new=False, unchecked_since=None, why_unchecked="", told_unchecked=False)

    def unchecked(self, why: str, now: datetime) -> "Standing":
        since = self.unchecked_since or now
        return replace(
            self,
            is_new=False,
            unchecked_since=since,
            why_unchecked=why,
            told_unchecked=now - since >= UNCHECKED_TOLD_AFTER,
        )

    def fires_on(self, check: Check) -> bool:
        """A second day's fall is news, though the price never came back in between."""
        return bool(check.is_met) and (self.armed or check.is_met_afresh(self.fired_on))

    def after(self, check: Check, now: datetime) -> "Standing":
        is_met = check.is_met
        if is_met is None:
            return self.unchecked(check.why_unknown, now)
        if self.fires_on(check):
            return replace(self.checked(), armed=False, fired_on=check.moved_on)
        armed = not is_met and (self.armed or check.has_recovered(self.fired_on))
        return self.checked() if armed == self.armed else replace(self.checked(), armed=armed)


@dataclass(frozen=True)
class Tripwire:
    person_id: int
    book_id: int
    instrument: Instrument
    purpose: Purpose
    criterion: Criterion
    set_at: datetime
    start_price: Decimal | None
    thesis_id: int | None = None
    # What an alert makes a card for.
    plan: TradeRequest | None = None
    # Its thesis has entry criteria, so nothing counts from an entry until there is one.
    awaits_entry: bool = False
    # The last split that its levels allow for.
    rescaled_at: datetime | None = None
    standing: Standing = field(default_factory=Standing)
    id: int = 0
    # Raised by each write, so that of two writers who read the same row only one wins.
    version: int = 0

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def is_for_the_book(self) -> bool:
        """An earnings alert for all that is held or watched."""
        return self.symbol == WHOLE_BOOK.symbol

    @property
    def levels_as_of(self) -> datetime:
        return self.rescaled_at or self.set_at

    @property
    def ends_by_firing(self) -> bool:
        """A plan brings one card, and a date comes once."""
        dated = any(each.day for each in self.criterion.conditions)
        return self.purpose is Purpose.ALERT and (self.plan is not None or dated)

    @property
    def is_settled(self) -> bool:
        """Every way of meeting it had a deadline, and its goal was reached in time."""
        reached = {place for place, verdict in self.standing.verdicts.items() if verdict.is_reached}
        moot = [each for place, each in enumerate(self.criterion.conditions) if place in reached]
        return bool(moot) and all(any(each in moot for each in group) for group in self.criterion.rule)

    def after_split(self, split: Split) -> "Tripwire":
        ratio, extremes = split.ratio, self.standing.extremes
        return replace(
            self,
            criterion=self.criterion.after_split(ratio),
            start_price=self.start_price and self.start_price / ratio,
            plan=self.plan and _rescaled(self.plan, ratio),
            rescaled_at=split.at,
            standing=replace(self.standing, extremes=extremes and (extremes[0] / ratio, extremes[1] / ratio)),
        )


class Response(StrEnum):
    PENDING = "pending"
    ACKNOWLEDGED = "acknowledged"
    DISMISSED = "dismissed"
    ACTED_ON = "acted on"

    @property
    def label(self) -> str:
        return {
            Response.PENDING: tr_context("an alert", "pending"),
            Response.ACKNOWLEDGED: tr_context("an alert", "acknowledged"),
            Response.DISMISSED: tr_context("an alert", "dismissed"),
            Response.ACTED_ON: tr_context("an alert", "acted on"),
        }[self]


@dataclass(frozen=True)
class Finding:
    """What an alert says, fixed when it fires."""

    instrument: Instrument
    purpose: Purpose
    criterion: Criterion
    figures: str = ""
    source: str = ""
    caveat: str | None = None
    # The prices that it crossed, for its chart.
    levels: tuple[Decimal, ...] = ()
    # For a judgement: what the model cited, and how sure it was.
    headline: Headline | None = None
    confidence: Decimal | None = None
    rationale: str = ""
    plan: TradeRequest | None = None
    # The alert itself, where firing ended it: a snooze looks at it again.
    ended: Tripwire | None = None
    # When a snooze last did.
    looked_at: datetime | None = None


@dataclass(frozen=True)
class Firing:
    id: int
    person_id: int
    book_id: int
    # None once it has been removed.
    tripwire_id: int | None
    thesis_id: int | None
    at: datetime
    finding: Finding
    response: Response
    snoozed_until: datetime | None

    @property
    def is_open(self) -> bool:
        return self.response in (Response.PENDING, Response.ACKNOWLEDGED)


def _rescaled(plan: TradeRequest, ratio: Decimal) -> TradeRequest:
    def moved(level: Level | None) -> Level | None:
        return (
            replace(level, amount=to_tick(level.amount / ratio)) if level and level.kind is LevelKind.PRICE else level
        )

    terms, size = plan.terms, plan.terms.size
    if size and size.kind is SizeKind.UNITS:
        amount = Decimal(plain(round(size.amount * ratio, 6)))
        size = replace(size, amount=amount, fractional=not is_whole(amount))
    terms = replace(terms, size=size, limit=moved(terms.limit), stop=moved(terms.stop), target=moved(terms.target))
    return replace(plan, terms=terms)
