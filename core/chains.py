"""A chain of option quotes, and what an option is worth by it."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property

from core.errors import NoData
from core.language import tr
from core.limits import TIGHT_ENOUGH, WIDEST_OPTION_MARKET
from core.money import CENT, ZERO
from core.naming import leg_name, name_of
from core.options import SHARES_A_CONTRACT, Contract, Option, quoted


@dataclass(frozen=True)
class ContractQuote:
    """Per share. Zero is no bid or no offer, as exchanges have it; None is unknown."""

    contract: Contract
    bid: Decimal
    ask: Decimal
    volume: int | None = None
    open_interest: int | None = None
    previous_close: Decimal | None = None

    @property
    def mid(self) -> Decimal:
        return (self.bid + self.ask) / 2

    @property
    def fault(self) -> str | None:
        """Why no position should be opened at it, as a clause."""
        leg = leg_name(self.contract)
        if self.bid <= 0 or self.ask <= 0:
            return tr("the {leg} has no bid", leg=leg) if self.bid <= 0 else tr("the {leg} has no offer", leg=leg)
        if self.bid > self.ask:
            return tr("the {leg} has a crossed quote", leg=leg)
        if self.ask - self.bid > max(TIGHT_ENOUGH, self.mid * WIDEST_OPTION_MARKET):
            return tr("the {leg} is quoted too wide, at {bid:.2f} to {ask:.2f}", leg=leg, bid=self.bid, ask=self.ask)
        return None


@dataclass(frozen=True)
class Greeks:
    """Of one whole option: delta and gamma in shares, theta in dollars a day, vega in dollars a point."""

    delta: float
    gamma: float
    theta: float
    vega: float


@dataclass(frozen=True)
class Market:
    """An option's, in dollars: what closing it would bring, and what opening it would cost."""

    bid: Decimal
    mid: Decimal
    ask: Decimal
    previous_close: Decimal | None


@dataclass(frozen=True)
class Chain:
    """The standard contracts of one expiry, calls and puts."""

    underlying: str
    expiry: date
    # The underlying's, at the time of the quotes.
    price: Decimal
    quotes: tuple[ContractQuote, ...]
    # As on a `Quote`.
    as_of: datetime
    source: str
    stands_until: datetime | None = None

    @cached_property
    def by_contract(self) -> dict[Contract, ContractQuote]:
        return {each.contract: each for each in self.quotes}

    def market(self, option: Option) -> Market:
        """Raises `NoData`. A leg with no bid still has a price, since a position in it must be valued and closed."""
        legs = [(self.by_contract.get(contract), side) for contract, side in option.legs]
        usable = [(each, side) for each, side in legs if each and each.ask > 0 and each.bid <= each.ask]
        if len(usable) < len(legs):
            raise NoData(tr("There is no usable quote for the {name}.", name=name_of(option.instrument)))

        def total(values: list[Decimal]) -> Decimal:
            worth = max(ZERO, sum(values, ZERO) * SHARES_A_CONTRACT)
            return min(worth, option.width or worth)

        closes = [each.previous_close * side for each, side in usable if each.previous_close is not None]
        # Each leg closes at its own last trade. Where those make an impossible price, the whole's is not known.
        closed_at = sum(closes, ZERO) * SHARES_A_CONTRACT
        is_known = len(closes) == len(usable) and closed_at == total(closes)
        return Market(
            total([each.bid if side > 0 else -each.ask for each, side in usable]),
            total([each.mid * side for each, side in usable]),
            total([each.ask if side > 0 else -each.bid for each, side in usable]),
            closed_at if is_known else None,
        )

    def fault(self, option: Option) -> str | None:
        """Why it should not be opened at these quotes, as a clause."""
        for contract, _ in option.legs:
            quote = self.by_contract.get(contract)
            if why := quote.fault if quote else tr("the {leg} is not listed", leg=leg_name(contract)):
                return why
        if option.width is None:
            return None
        # Two fair legs can still make a spread that loses most of its price between bid and offer.
        whole = self.market(option)
        allowed = max(TIGHT_ENOUGH * SHARES_A_CONTRACT, whole.mid * WIDEST_OPTION_MARKET)
        if whole.bid <= 0 or whole.ask - whole.mid > allowed:
            bid, ask = (quoted(option.instrument, each) for each in (whole.bid, whole.ask))
            return tr("the spread is quoted too wide, at {bid} to {ask}", bid=bid, ask=ask)
        return tr("it would cost all that it can pay") if whole.ask >= option.width - CENT * SHARES_A_CONTRACT else None
