"""What to test."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import StrEnum

from core.errors import BadInput
from core.language import tr
from core.limits import MAX_ORDER_DOLLARS, MAX_WATCHED, PAPER_BALANCE, SLIPPAGE, Routing, Rules
from core.money import ZERO, dollars, to_cents
from core.requests import Size, SizeKind

_MOST_COST = Decimal("0.05")


class Method(StrEnum):
    CONSENSUS = "consensus"
    SMA_CROSS = "sma-cross"


@dataclass(frozen=True)
class Setup:
    """Raises `BadInput` for figures that make no sense."""

    method: Method = Method.CONSENSUS
    # None named: the built-in list of stocks, as far as the data has them.
    symbols: tuple[str, ...] = ()
    # The first and last closes. None: as far as the data goes.
    first: date | None = None
    last: date | None = None
    cash: Decimal = PAPER_BALANCE
    size: Size | None = None
    slippage: Decimal = SLIPPAGE
    commission_rate: Decimal = ZERO
    # Market entries and fixed exits, with no guard, critic or interest, as other engines would run it.
    plain: bool = False
    interest: bool = True
    rules: Rules = field(default_factory=Rules)
    # A symbol that cannot be read ends the test. Otherwise it is left out, and the report says so.
    all_needed: bool = True
    # None: as the rules say.
    routing: Routing | None = None

    def __post_init__(self) -> None:
        if self.first and self.last and self.first >= self.last:
            raise BadInput(
                tr(
                    "The test must start before it ends; {first} is not before {last}.",
                    first=self.first,
                    last=self.last,
                )
            )
        if not 1 <= self.cash <= MAX_ORDER_DOLLARS or self.cash != to_cents(self.cash):
            raise BadInput(
                tr(
                    "The cash must be from $1 to {max_order_dollars}, in whole cents.",
                    max_order_dollars=dollars(MAX_ORDER_DOLLARS),
                )
            )
        if not (0 <= self.slippage <= _MOST_COST and 0 <= self.commission_rate <= _MOST_COST):
            raise BadInput(tr("Slippage and commission must each be from 0 to 500 basis points (5%)."))
        size = self.size
        if size and (size.kind is SizeKind.MULTIPLE or (size.kind is SizeKind.PERCENT and size.amount > 100)):
            raise BadInput(tr("Give the size of each trade like 10%, $5000, risk 1% or a number of shares."))
        if len(self.symbols) > 2 * MAX_WATCHED:
            raise BadInput(tr("A backtest takes {value:,} symbols at most.", value=2 * MAX_WATCHED))
        if self.plain and self.routing not in (None, Routing.EQUITY):
            raise BadInput(tr("A plain test trades no spreads. Leave out either plain or the routing."))

    @property
    def pays_interest(self) -> bool:
        return self.interest and not self.plain

    @property
    def routing_in_force(self) -> Routing:
        return Routing.EQUITY if self.plain else self.routing or self.rules.default_routing

    @property
    def is_hybrid(self) -> bool:
        return self.routing_in_force is not Routing.EQUITY

    @property
    def needs_consensus(self) -> bool:
        return self.method is Method.CONSENSUS or self.routing_in_force is Routing.AUTO

    @property
    def size_in_force(self) -> Size:
        return self.size or Size(SizeKind.PERCENT, self.rules.default_size * 100)
