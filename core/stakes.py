"""The desk's own record of a position: what its fills add up to, and the exits that it is meant to have."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal

from core.broker import Position
from core.exits import Exit, covered, merged, shrunk_to, tightest_first
from core.instruments import AssetKind, Instrument
from core.money import FINEST_STEP, ONE, ZERO, plain, round_down, to_tick
from core.orders import LONG, SHORT, Role

# After a closing order is cancelled: time to name a limit, or to close it in the broker's app.
CLOSING_PAUSE = timedelta(minutes=5)
_LARGEST_COIN_FEE = Decimal("0.005")
_ROUGHLY = Decimal("0.02")
_SMALLEST_SPLIT = Decimal("0.2")
# The broker and the data source each show a split in their own time.
_SAME_SPLIT_WITHIN = timedelta(days=7)


@dataclass(frozen=True)
class Split:
    ratio: Decimal
    at: datetime


@dataclass(frozen=True)
class Tries:
    """How often in a row the sentinel has tried one thing."""

    what: str
    count: int
    at: datetime


@dataclass(frozen=True)
class Closing:
    """An approved sale of options, which is sent again at a new limit until it has filled."""

    # Still to be sold, on order or not. It counts down by its own fills, so no other trade can enlarge it.
    left: Decimal
    role: Role
    level: Decimal | None
    why: str
    authority: str
    since: datetime
    # How far its limit has given way.
    tries: int = 0

    def less(self, quantity: Decimal) -> "Closing | None":
        return replace(self, left=self.left - quantity) if self.left > quantity else None


@dataclass(frozen=True)
class Stake:
    instrument: Instrument
    # Negative when short.
    quantity: Decimal
    average_cost: Decimal
    opened_at: datetime
    opened_by_desk: bool = False
    # Tightest stop first.
    exits: tuple[Exit, ...] = ()
    # The approval that the exits rest on, such as `proposal:12` or `rule:ladder`.
    authority: str | None = None
    no_stop: bool = False
    # Exits that were cancelled at the broker by someone else, until a split has been ruled out.
    dropped: tuple[Exit, ...] = ()
    dropped_at: datetime | None = None
    told_unprotected: bool = False
    # The stop that a warning was given for, until the price has recovered.
    warned_of: Decimal | None = None
    # The ladder's rungs that have been climbed.
    rungs: int = 0
    last_split: Split | None = None
    splits_checked_at: datetime | None = None
    tries: Tries | None = None
    cost_known: bool = True
    # An option's.
    underlying_stop: Decimal | None = None
    closing: Closing | None = None
    # Until then no exit starts another, because the person has cancelled one.
    closing_paused_until: datetime | None = None
    # Its levels may have been moved or acted on since, until the sentinel has seen a price that has not reached them.
    from_a_backup: bool = False

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def direction(self) -> int:
        return SHORT if self.quantity < 0 else LONG

    @property
    def size(self) -> Decimal:
        return abs(self.quantity)

    def with_exits(self, exits: Iterable[Exit]) -> "Stake":
        return replace(self, exits=shrunk_to(tightest_first(merged(exits), self.direction), self.size))

    def resized(self, size: Decimal) -> "Stake":
        """Shares that are left keep the tightest stops; new ones have none."""
        closing = self.closing and self.closing.less(max(ZERO, self.closing.left - size))
        return replace(self, quantity=size * self.direction, closing=closing).with_exits(self.exits)

    def added(self, quantity: Decimal, price: Decimal, exit_: Exit) -> "Stake":
        size = self.size + abs(quantity)
        cost = Decimal(plain(round((self.size * self.average_cost + abs(quantity) * price) / size, 12)))
        grown = replace(self, quantity=self.quantity + quantity, average_cost=cost, rungs=0)
        return grown.with_exits((*self.exits, exit_))

    def with_closing_cancelled(self, now: datetime) -> "Stake":
        return replace(self, closing=None, closing_paused_until=now + CLOSING_PAUSE)

    def is_closing_paused(self, now: datetime) -> bool:
        return self.closing_paused_until is not None and now < self.closing_paused_until

    def after_split(self, split: Split) -> "Stake":
        """Does nothing for one that it has had. Exits that the split knocked out come back."""
        if self.last_split and abs(split.at - self.last_split.at) < _SAME_SPLIT_WITHIN:
            return self
        exits = (
            Exit(each.quantity, *(price and to_tick(price / split.ratio) for price in each.levels))
            for each in (*self.exits, *self.dropped)
        )
        repriced = replace(self, average_cost=self.average_cost / split.ratio, dropped=(), last_split=split, tries=None)
        return repriced.with_exits(exits)._scaled(round_down(self.size * split.ratio, FINEST_STEP))

    def split_shown_by(self, position: Position) -> Decimal | None:
        """A new quantity at the same total cost can only be a split."""
        ratio = position.quantity / self.quantity
        if not self.instrument.can_split or ratio <= 0 or abs(ratio - 1) < _SMALLEST_SPLIT:
            return None
        by_cost = self.average_cost / position.average_cost if position.average_cost else ZERO
        same_total = abs(position.quantity - self.quantity * by_cost) < 1 and abs(by_cost - 1) >= _SMALLEST_SPLIT
        return round(by_cost, 4) if same_total and _near(ratio, by_cost, within=_SMALLEST_SPLIT) else None

    def explaining(self, position: Position) -> "Stake | None":
        """As the broker shows it, if a fee in kind or a split that it has or has not applied is all the difference."""
        share = position.quantity / self.quantity
        size = abs(position.quantity)
        if self.instrument.kind is AssetKind.COIN and 0 < 1 - share <= _LARGEST_COIN_FEE:
            return self.resized(size)
        if self.last_split and share > 0 and abs(size - self.size) < 1:
            # A fraction left by a split is rounded, or paid in cash.
            return self._scaled(size)
        if (split := self.last_split) and (_near(share, split.ratio) or _near(share, 1 / split.ratio)):
            unchanged_cost = _near(position.average_cost, self.average_cost)
            return None if unchanged_cost else replace(self._scaled(size), average_cost=position.average_cost)
        return None

    def _scaled(self, size: Decimal) -> "Stake":
        exits = [
            replace(each, quantity=round_down(each.quantity * size / self.size, FINEST_STEP)) for each in self.exits
        ]
        if exits and covered(self.exits) == self.size:
            exits[-1] = replace(exits[-1], quantity=size - covered(exits[:-1]))
        return replace(self, quantity=size * self.direction).with_exits(exits)


# Reads a book's stakes by symbol, for a broker that keeps no cost or does not say which legs belong together.
Stakes = Callable[[], Awaitable[Mapping[str, Stake]]]


def _near(one: Decimal, other: Decimal, within: Decimal = _ROUGHLY) -> bool:
    return other != 0 and abs(one / other - ONE) <= within
