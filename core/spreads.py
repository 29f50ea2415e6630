"""Picks an option from what is listed and really quoted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

from core.chains import Chain
from core.clock import market_day
from core.errors import BadInput
from core.language import tr
from core.limits import OPTION_DAYS, SPREAD_WIDTH
from core.money import plain
from core.naming import right_name
from core.options import Contract, Option, Right, is_expiring

# A strike with no usable quote gives way to its neighbour, if that is within this share of the price.
_AS_GOOD = Decimal("0.025")


@dataclass(frozen=True)
class Wish:
    """What was said of an option. None is unsaid."""

    right: Right | None = None
    is_spread: bool | None = None
    expiry: date | None = None
    # The expiry is a day that was named, and not a distance.
    on_the_day: bool = False
    # The long leg's first.
    strikes: tuple[Decimal, ...] = ()
    width: Decimal | None = None
    # The most premium, for all of the contracts together.
    budget: Decimal | None = None
    # For an edit: so many listed strikes wider, and listed expiries later.
    wider: int = 0
    later: int = 0

    def names(self, option: Option) -> bool:
        same_strikes = sorted(self.strikes) == sorted(each.strike for each, _ in option.legs)
        return same_strikes and self.right in (None, option.right) and self.expiry in (None, option.expiry)

    def over(self, shown: Option) -> "Wish":
        """With what it leaves unsaid as the card has it."""
        right = self.right or shown.right
        is_spread = len(self.strikes) > 1 or (shown.short is not None if self.is_spread is None else self.is_spread)
        strikes = tuple(each.strike for each, _ in shown.legs)[: 1 + (is_spread and not (self.width or self.budget))]
        kept = self.strikes or (strikes if right is shown.right else ())
        return replace(self, right=right, is_spread=is_spread, expiry=self.expiry or shown.expiry, strikes=kept)


class NothingFits(BadInput):
    def __init__(self, why: str, nearest: Option | None = None) -> None:
        super().__init__(why)
        self.nearest = nearest


def expiries_for(wish: Wish, listed: Sequence[date], now: datetime) -> list[date]:
    """The nearest to the wish first, without any that the expiry guard would close at once."""
    usable = [each for each in listed if not is_expiring(each, now)]
    wanted = wish.expiry or market_day(now) + timedelta(days=OPTION_DAYS)
    if wish.later:
        usable = [each for each in usable if (each - wanted).days * wish.later > 0]
    return sorted(usable, key=lambda each: (abs(each - wanted), wanted - each))


def candidates(wish: Wish, chain: Chain) -> list[Option]:
    """The best first; then, for a spread whose strikes are open, ever narrower ones. Raises `NothingFits`."""
    right = wish.right or Right.CALL
    listed = sorted((each.contract for each in chain.quotes if each.contract.right is right), key=_outward)
    if not listed:
        raise NothingFits(tr("no {right} is listed", right=right_name(right)))
    if len(wish.strikes) == 1 + bool(wish.is_spread):
        return [_as_named(wish, chain, listed)]
    long = _named(wish.strikes[0], listed[0]) if wish.strikes else _at_the_money(chain, listed)
    if fault := chain.fault(Option(long)):
        raise NothingFits(fault, next(_near_to(wish, chain), None) if wish.strikes else None)
    if not wish.is_spread:
        return [Option(long)]
    ideal = long.strike + right.sign * (wish.width or chain.price * SPREAD_WIDTH)
    spreads = [Option(long, each) for each in listed if _outward(each) > _outward(long)]
    if not spreads:
        raise NothingFits(tr("no strike is listed beyond {strike}", strike=plain(long.strike)))
    nearest = min(spreads, key=lambda each: abs(_short_strike(each) - ideal))
    reach = _outward(nearest.legs[-1][0]) + chain.price * _AS_GOOD
    usable = [each for each in spreads if _outward(each.legs[-1][0]) <= reach and not chain.fault(each)]
    if not usable:
        raise NothingFits(chain.fault(nearest) or "")
    best = min(usable, key=lambda each: abs(_short_strike(each) - ideal))
    return [best] if wish.width else usable[usable.index(best) :: -1]


def further_out(spread: Option, chain: Chain) -> Iterator[Option]:
    """Ever cheaper ones: each usable strike beyond its long leg, up to the usual short one, with the next after it."""
    usable = (each.contract for each in chain.quotes if each.contract.right is spread.right and not each.fault)
    beyond = sorted((each for each in usable if _outward(each) > _outward(spread.long)), key=_outward)
    for long, short in pairwise(beyond):
        if abs(long.strike / chain.price - 1) <= SPREAD_WIDTH and not chain.fault(Option(long, short)):
            yield Option(long, short)


def _as_named(wish: Wish, chain: Chain, listed: Sequence[Contract]) -> Option:
    long, *short = sorted((_named(each, listed[0]) for each in wish.strikes), key=_outward)
    if wish.wider and short:
        beyond = [each for each in listed if _outward(each) > _outward(long) and not chain.fault(Option(long, each))]
        steps = [each for each in beyond if (_outward(each) - _outward(short[0])) * wish.wider > 0]
        if not steps and wish.wider > 0:
            raise NothingFits(tr("no wider spread has usable quotes"))
        if not steps:
            raise NothingFits(tr("no narrower spread has usable quotes"))
        short = [steps[0 if wish.wider > 0 else -1]]
    option = Option(long, *short)
    if fault := chain.fault(option):
        raise NothingFits(fault, next(_near_to(wish, chain), None))
    return option


def _near_to(wish: Wish, chain: Chain) -> Iterator[Option]:
    """Usable ones, by how near their strikes are to those that were named."""
    right = wish.right or Right.CALL
    usable = [each.contract for each in chain.quotes if each.contract.right is right and not each.fault]
    named = sorted(wish.strikes, key=lambda strike: strike * right.sign)
    for long in sorted(usable, key=lambda each: abs(each.strike - named[0]))[:3]:
        ideal = named[1] if len(named) > 1 else long.strike + right.sign * chain.price * SPREAD_WIDTH
        shorts = sorted((e for e in usable if _outward(e) > _outward(long)), key=lambda each: abs(each.strike - ideal))
        options = [Option(long, each) for each in shorts[:3]] if wish.is_spread else [Option(long)]
        yield from (each for each in options if not chain.fault(each))


def _at_the_money(chain: Chain, listed: Sequence[Contract]) -> Contract:
    nearest, *others = sorted(listed, key=lambda each: abs(each.strike - chain.price))
    as_good = (each for each in others if abs(each.strike - chain.price) <= chain.price * _AS_GOOD)
    return next((each for each in (nearest, *as_good) if not chain.by_contract[each].fault), nearest)


def _named(strike: Decimal, like: Contract) -> Contract:
    return replace(like, strike=Decimal(plain(strike)))


def _outward(contract: Contract) -> Decimal:
    """Grows as it is further out of the money."""
    return contract.strike * contract.right.sign


def _short_strike(spread: Option) -> Decimal:
    return spread.legs[-1][0].strike
