"""The stops and targets that stand behind a position, as sums over lots."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from core.money import ZERO
from core.orders import Order, OrderStatus, grouped


@dataclass(frozen=True)
class Exit:
    """A stop, a target or both, over some of a position's shares."""

    quantity: Decimal
    stop: Decimal | None
    target: Decimal | None

    @classmethod
    def of(cls, group: Sequence[Order]) -> "Exit":
        """From exit orders of which one cancels the other."""
        return cls(
            quantity=max(order.unfilled for order in group),
            stop=next((order.stop for order in group if order.stop), None),
            target=next((order.limit for order in group if order.limit), None),
        )

    @property
    def levels(self) -> tuple[Decimal | None, Decimal | None]:
        return self.stop, self.target


def reaches(price: Decimal, level: Decimal | None, direction: int) -> bool:
    """Whether the price is at the level, or past it in that direction."""
    return level is not None and (price - level) * direction >= 0


def reserved(orders: Iterable[Order], symbol: str) -> Decimal:
    """Shares promised to open exits and sales. Orders that cancel each other promise the same ones."""
    closing = (
        order
        for order in orders
        if order.symbol == symbol and not order.is_entry and order.status in (OrderStatus.WORKING, OrderStatus.RECORDED)
    )
    return sum((max(order.unfilled for order in group) for group in grouped(closing).values()), ZERO)


def covered(exits: Iterable[Exit]) -> Decimal:
    return sum((each.quantity for each in exits), ZERO)


def tightest_first(exits: Iterable[Exit], direction: int) -> tuple[Exit, ...]:
    return tuple(sorted(exits, key=lambda each: (each.stop is None, -direction * (each.stop or ZERO))))


def shrunk_to(exits: Sequence[Exit], quantity: Decimal) -> tuple[Exit, ...]:
    """The exits that `quantity` remaining shares keep: the first ones."""
    kept = []
    for each in exits:
        if quantity > 0:
            kept.append(replace(each, quantity=min(each.quantity, quantity)))
            quantity -= each.quantity
    return tuple(kept)


def stop_released_by(exits: Sequence[Exit], remaining: Decimal) -> Decimal | None:
    """The tightest stop among the shares that are left out when only `remaining` keep theirs."""
    for each in exits:
        remaining -= each.quantity
        if remaining < 0:
            return each.stop
    return None


def merged(exits: Iterable[Exit]) -> tuple[Exit, ...]:
    """One exit for each pair of levels, without those that have neither."""
    quantities: dict[tuple[Decimal | None, Decimal | None], Decimal] = {}
    for each in exits:
        if each.quantity > 0 and (each.stop or each.target):
            quantities[each.levels] = quantities.get(each.levels, ZERO) + each.quantity
    return tuple(Exit(quantity, *levels) for levels, quantity in quantities.items())


def split_off(exits: Iterable[Exit], part: Exit) -> tuple[tuple[Exit, ...], tuple[Exit, ...]]:
    """Up to the part's quantity of the lots that have every level that it has; and the rest."""
    taken, rest, owed = [], [], part.quantity
    for each in sorted(exits, key=lambda each: each.levels != part.levels):
        matches = part.stop in (None, each.stop) and part.target in (None, each.target)
        share = min(each.quantity, owed) if matches else ZERO
        owed -= share
        taken.append(replace(each, quantity=share))
        rest.append(replace(each, quantity=each.quantity - share))
    return merged(taken), merged(rest)


def without(exits: Iterable[Exit], parts: Iterable[Exit]) -> tuple[Exit, ...]:
    rest = merged(exits)
    for part in parts:
        _, rest = split_off(rest, part)
    return rest
