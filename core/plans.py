"""Plans, and the proposals that put them before a person."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from uuid import UUID, uuid5

from core.chains import ContractQuote, Greeks
from core.exits import Exit
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.market import Quote
from core.money import to_cents
from core.naming import counted, label_of, trade_title
from core.orders import LONG, Order, Role, Side
from core.requests import Action, TradeRequest


@dataclass(frozen=True)
class TradePlan:
    """Exact figures: what the card shows and the broker gets."""

    action: Action
    instrument: Instrument
    quantity: Decimal
    quote: Quote | None
    # For an entry, the worst price.
    limit: Decimal | None = None
    limit_named: bool = False
    # The broker ends it with the session, even at a named limit.
    day_only: bool = False
    stop: Decimal | None = None
    target: Decimal | None = None
    direction: int = LONG
    # The size of the position, whichever its direction.
    held: Decimal = Decimal(0)
    average_cost: Decimal | None = None
    # Tells the position from a later one in the same symbol.
    held_since: datetime | None = None
    exits_before: tuple[Exit, ...] = ()
    exits_after: tuple[Exit, ...] = ()
    cancels: tuple[Order, ...] = ()
    # What a sentinel's sale stands in for.
    role: Role = Role.SALE
    # The plans that one approval of "close everything" covers.
    parts: tuple["TradePlan", ...] = ()
    # What code assumed where the person named nothing.
    assumptions: tuple[str, ...] = ()
    # A perpetual's. The liquidation price is that of the whole position, once this has filled at its worst price.
    leverage: Decimal | None = None
    liquidation: Decimal | None = None
    # An option's: each leg's quote, the Greeks of one, and the price of the underlying at which it is closed.
    legs: tuple[ContractQuote, ...] = ()
    greeks: Greeks | None = None
    days_left: int | None = None
    underlying_stop: Decimal | None = None

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def costliest_price(self) -> Decimal:
        """The worst price, except that a short perpetual's margin grows with its price, and it fills at the quote."""
        assert self.limit is not None, "only an entry has a cost"
        return (
            max(self.limit, self.quote.price) if self.leverage and self.quote and self.direction != LONG else self.limit
        )

    @property
    def unit_cost(self) -> Decimal:
        """What each unit ties up: for a perpetual, its margin."""
        return self.costliest_price / self.leverage if self.leverage else self.costliest_price

    @property
    def worst_cost(self) -> Decimal:
        return self.quantity * self.unit_cost

    @property
    def unit_risk(self) -> Decimal | None:
        """From an entry's worst price to its stop. No broker holds an option's stop, so all of its premium counts."""
        if not self.action.is_entry or self.limit is None:
            return None
        if self.instrument.kind is AssetKind.OPTION:
            return self.limit
        return None if self.stop is None else (self.limit - self.stop) * self.direction

    @property
    def max_loss(self) -> Decimal | None:
        return None if self.unit_risk is None else to_cents(self.quantity * self.unit_risk)

    @property
    def title(self) -> str:
        what = counted(self.instrument, self.quantity)
        match self.action:
            case Action.PROTECT:
                return tr("Change the exits of {what}", what=what)
            case Action.CANCEL if self.cancels[0].side is Side.BUY:
                return tr("Cancel the order to buy {what}", what=what)
            case Action.CANCEL:
                return tr("Cancel the order to sell {what}", what=what)
            case Action.RESTORE:
                return tr("Restore the exits of {name}", name=label_of(self.instrument))
            case Action.CLOSE_ALL:
                return tr("Close everything")
            case _:
                return trade_title(self.action, what)


@dataclass(frozen=True)
class Violation:
    rule: str
    limit: Decimal | None
    actual: Decimal | None
    sentence: str


@dataclass(frozen=True)
class Exposure:
    """What an entry does to the book, as fractions of equity."""

    order: Decimal
    sector_name: str | None
    sector_before: Decimal
    sector_after: Decimal


@dataclass(frozen=True)
class Review:
    """What the guard and the critic said of a plan."""

    violations: tuple[Violation, ...] = ()
    warnings: tuple[str, ...] = ()
    largest_quantity: Decimal | None = None
    # Offered in place of a fraction on which the broker can hold no stop.
    whole_shares: Decimal | None = None
    # Whether the card says that the position's exits leave the broker until the entry has filled.
    lifts_exits: bool = False
    exposure: Exposure | None = None
    # Set when its market is closed: the time at which an approval would be acted on.
    waits_until: datetime | None = None


class Origin(StrEnum):
    PERSON = "person"
    AGENT = "agent"  # at the person's request
    DESK = "desk"  # the desk's own idea, which the critic may veto
    SENTINEL = "sentinel"


class ProposalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    WAITING = "waiting"  # approved and checked; its market is closed
    EXECUTING = "executing"
    DONE = "done"
    REJECTED = "rejected"
    EXPIRED = "expired"
    REPLACED = "replaced"
    BLOCKED = "blocked"
    VOID = "void"
    WITHDRAWN = "withdrawn"
    LOST = "lost"  # open when a backup was made, which was then restored: what became of it is not known


@dataclass(frozen=True)
class Proposal:
    id: int
    uuid: UUID
    person_id: int
    book_id: int
    thread_id: int | None
    revision: int
    origin: Origin
    status: ProposalStatus
    request: TradeRequest
    plan: TradePlan
    review: Review
    # Pending: the end of the card. Approved: the last moment at which an entry may still be sent.
    expires_at: datetime
    # The proposal that this one was made from.
    parent_id: int | None = None
    # For one that had no card of its own: the card or standing rule that approved it, as `proposal:12` or `rule:sweep`.
    authority: str | None = None
    # The mandate that approved it, in place of the person's tap.
    mandate_id: int | None = None

    @property
    def as_authority(self) -> str:
        return self.authority or f"proposal:{self.id}"

    def client_id(self, step: int) -> str:
        """The same for every retry, and never reused, even after a backup is restored."""
        return str(uuid5(self.uuid, f"{self.revision}:{step}"))


class StepKind(StrEnum):
    CANCEL = "cancel"
    MOVE = "move"
    FUND = "fund"  # sell the sweep fund to pay for an entry
    ENTER = "enter"
    SELL = "sell"
    PROTECT = "protect"


@dataclass(frozen=True)
class Step:
    """One thing to do at the broker. A protecting step covers up to its exit's quantity."""

    kind: StepKind
    # The order to cancel or move, and the price to move it to.
    client_id: str | None = None
    price: Decimal | None = None
    exit: Exit | None = None
    # Where it is not the plan's own.
    instrument: Instrument | None = None
    worked: bool = False
