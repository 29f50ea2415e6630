"""Listed options, and the positions that the desk makes of them.

A spread is one instrument from the card to the broker's adapter, so nothing in between can part its legs. Its prices
are in dollars for one whole spread, so that quantity times price is money as it is for a share. Only a contract's
own quote, and what people read and type, are per share.
"""

import re
from calendar import FRIDAY
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache

from core.clock import market_day
from core.dates import MONTHS
from core.instruments import AssetKind, Instrument
from core.limits import EXPIRY_GUARD_DAYS
from core.money import ZERO, level, plain, to_cents

SHARES_A_CONTRACT = Decimal(100)
_MONTHS = [name[:3].upper() for name in MONTHS]
_STRIKE = r"\d{1,5}(?:\.\d{1,3})?"
_NAME = re.compile(rf"([A-Z]{{1,5}}(?:-[A-Z])?)-(\d\d?)({'|'.join(_MONTHS)})(\d\d)-({_STRIKE})(?:/({_STRIKE}))?([CP])")
_OCC = re.compile(r"([A-Z]{1,6})(\d\d)(\d\d)(\d\d)([CP])(\d{8})")
_SHARE_CLASSES = {"BRKB": "BRK-B", "BFB": "BF-B"}


class Right(StrEnum):
    CALL = "call"
    PUT = "put"

    @property
    def sign(self) -> int:
        """The way in which the underlying must move for it to gain."""
        return 1 if self is Right.CALL else -1


_RIGHTS = {"C": Right.CALL, "P": Right.PUT}


@dataclass(frozen=True, order=True)
class Contract:
    """A standard one, for 100 shares."""

    underlying: str
    expiry: date
    right: Right
    strike: Decimal

    @classmethod
    def from_occ(cls, symbol: str) -> "Contract | None":
        """None for any other text, and for a contract that has been adjusted, whose root ends in a digit."""
        if not (found := _OCC.fullmatch(symbol)) or not (expiry := _day(*map(int, found.groups()[1:4]))):
            return None
        strike = Decimal(plain(Decimal(found[6]) / 1000))
        return cls(_SHARE_CLASSES.get(found[1], found[1]), expiry, _RIGHTS[found[5]], strike)

    @property
    def occ(self) -> str:
        root = self.underlying.replace("-", "")
        return f"{root}{self.expiry:%y%m%d}{self.right[0].upper()}{int(self.strike * 1000):08d}"

    def payoff(self, price: Decimal) -> Decimal:
        """Per share, with the underlying at that price at expiry."""
        return max(ZERO, (price - self.strike) * self.right.sign)


@dataclass(frozen=True)
class Option:
    """One contract; or with `short`, a debit spread, whose short leg is further out of the money."""

    long: Contract
    short: Contract | None = None

    @classmethod
    def named(cls, symbol: str) -> "Option | None":
        """From the desk's symbol for it, such as `AAPL-18SEP26-310/325C`, or from one contract's OCC symbol."""
        return _named(symbol)

    @classmethod
    def of(cls, instrument: Instrument) -> "Option":
        option = _named(instrument.symbol)
        assert option is not None, "only an option has legs"
        return option

    @property
    def underlying(self) -> str:
        return self.long.underlying

    @property
    def expiry(self) -> date:
        return self.long.expiry

    @property
    def right(self) -> Right:
        return self.long.right

    @property
    def legs(self) -> tuple[tuple[Contract, int], ...]:
        """Each with 1 if its owner is long of it, and -1 if short."""
        return ((self.long, 1), (self.short, -1)) if self.short else ((self.long, 1),)

    @property
    def width(self) -> Decimal | None:
        """The most that a spread can be worth, in dollars."""
        return abs(self.short.strike - self.long.strike) * SHARES_A_CONTRACT if self.short else None

    @property
    def strikes(self) -> str:
        return "/".join(plain(each.strike) for each, _ in self.legs)

    @property
    def instrument(self) -> Instrument:
        strikes, day = self.strikes, self.expiry
        month = _MONTHS[day.month - 1]
        symbol = f"{self.underlying}-{day.day}{month}{day:%y}-{strikes}{self.right[0].upper()}"
        name = f"{self.underlying} {day.day} {month.title()} {strikes} {self.right}{' spread' * bool(self.short)}"
        return Instrument(symbol, name, AssetKind.OPTION)

    def days_left(self, now: datetime) -> int:
        return (self.expiry - market_day(now)).days

    def payoff(self, price: Decimal) -> Decimal:
        """In dollars, with the underlying at that price at expiry."""
        return sum((each.payoff(price) * side for each, side in self.legs), ZERO) * SHARES_A_CONTRACT

    def break_even(self, cost: Decimal) -> Decimal:
        return self.long.strike + self.right.sign * cost / SHARES_A_CONTRACT


def is_expiring(expiry: date, now: datetime) -> bool:
    """Whether the expiry guard applies. For a Monday's it starts on Friday, so that it has more than the last day."""
    today = market_day(now)
    return (expiry - today).days <= EXPIRY_GUARD_DAYS + (today.weekday() == FRIDAY)


def underlying_symbol(instrument: Instrument) -> str:
    """Its own, unless it is an option."""
    return Option.of(instrument).underlying if instrument.kind is AssetKind.OPTION else instrument.symbol


def base_symbol(instrument: Instrument) -> str:
    """The stock or coin that it is, or is built on."""
    return underlying_symbol(instrument).replace("-PERP", "-USD")


def as_quoted(instrument: Instrument, price: Decimal) -> Decimal:
    """As exchanges and people give it: for an option, per share."""
    return price / SHARES_A_CONTRACT if instrument.kind is AssetKind.OPTION else price


def quoted(instrument: Instrument, price: Decimal) -> str:
    """Every price that is shown of something that may be an option."""
    return f"{to_cents(as_quoted(instrument, price)):,f}" if instrument.kind is AssetKind.OPTION else level(price)


def paired(legs: Mapping[Contract, Decimal], meant: Sequence[tuple[Option, Decimal]]) -> dict[Option, Decimal]:
    """A broker lists each leg by itself, negative when short. This gives the spreads among them, and the rest.

    Those that are `meant` come first. Any other short leg takes the nearest long one that covers it.
    """
    left, found = dict(legs), dict[Option, Decimal]()

    def take(spread: Option, most: Decimal) -> None:
        assert spread.short is not None
        if (count := min(most, left.get(spread.long, ZERO), -left.get(spread.short, ZERO))) > 0:
            found[spread] = found.get(spread, ZERO) + count
            left[spread.long] -= count
            left[spread.short] += count

    for option, quantity in meant:
        if option.short:
            take(option, quantity)
    spreads = (Option(one, other) for one in sorted(left) for other in sorted(left) if _covers(one, other))
    for spread in sorted(spreads, key=lambda each: each.width or ZERO):
        take(spread, left[spread.long])
    return found | {Option(contract): count for contract, count in left.items() if count}


def _covers(long: Contract, short: Contract) -> bool:
    alike = (long.underlying, long.expiry, long.right) == (short.underlying, short.expiry, short.right)
    return alike and (short.strike - long.strike) * long.right.sign > 0


@lru_cache(maxsize=1024)
def _named(symbol: str) -> Option | None:
    if contract := Contract.from_occ(symbol):
        return Option(contract)
    found = _NAME.fullmatch(symbol)
    if not found or not (expiry := _day(int(found[4]), _MONTHS.index(found[3]) + 1, int(found[2]))):
        return None
    long, *short = (Contract(found[1], expiry, _RIGHTS[found[7]], Decimal(e)) for e in found.groups()[4:6] if e)
    return Option(long, *short) if all(_covers(long, each) for each in short) else None


def _day(year: int, month: int, day: int) -> date | None:
    try:
        return date(2000 + year, month, day)
    except ValueError:
        return None
