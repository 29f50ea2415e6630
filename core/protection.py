"""How one position is protected: what it is meant to have, beside what is working at the broker."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from core.broker import Dealing
from core.exits import Exit, covered, merged, reserved, shrunk_to, stop_released_by, tightest_first, without
from core.money import ZERO
from core.orders import LONG, SHORT, Order, OrderStatus, Role, grouped
from core.stakes import Stake

Group = list[Order]


@dataclass(frozen=True)
class Protection:
    symbol: str
    # Negative when short.
    held: Decimal
    stake: Stake | None
    # This symbol's open orders, and the groups that the desk placed.
    orders: tuple[Order, ...]
    placed_here: Collection[str]

    @property
    def size(self) -> Decimal:
        return abs(self.held)

    @property
    def direction(self) -> int:
        return SHORT if self.held < 0 else LONG

    @property
    def is_settled(self) -> bool:
        """Whether the broker and the desk agree on the quantity."""
        return self.held == (self.stake.quantity if self.stake else 0)

    @cached_property
    def entries(self) -> list[Order]:
        return [order for order in self.orders if order.is_entry]

    @cached_property
    def resting(self) -> list[Group]:
        """Every stop, target and limit sale that is working."""
        working = (
            order
            for order in self.orders
            if not order.is_entry and order.status is OrderStatus.WORKING and not order.takes_any_price
        )
        return list(grouped(working).values())

    @cached_property
    def own(self) -> list[Group]:
        """The stops and targets that the desk placed, and so may mend."""
        return [group for group in self.resting if self.is_the_desks(group) and group[0].role is not Role.SALE]

    @cached_property
    def others(self) -> list[Group]:
        return [group for group in self.resting if group not in self.own]

    @cached_property
    def outside(self) -> list[Group]:
        return [group for group in self.others if not self.is_the_desks(group)]

    @cached_property
    def stray_sales(self) -> list[Group]:
        """The desk's limit sales of shares that are no longer there."""
        sales = [group for group in self.others if self.is_the_desks(group)]
        too_many = covered(map(Exit.of, sales)) > self.size
        return [group for group in sales if too_many or group[0].direction != self.direction]

    def is_the_desks(self, group: Group) -> bool:
        return group[0].group_id in self.placed_here

    @cached_property
    def sellable(self) -> Decimal:
        """What is held, less what is being sold at market. Exits can make way."""
        return self.size - reserved([each for each in self.orders if each.takes_any_price], self.symbol)

    @cached_property
    def wanted(self) -> tuple[Exit, ...]:
        """What the desk has to keep in place, on the shares that no other order speaks for."""
        left = tightest_first(without(self._meant, self.offered), self.direction) if self.offered else self._meant
        return shrunk_to(left, self.sellable - covered(map(Exit.of, self.others)))

    @cached_property
    def offered(self) -> tuple[Exit, ...]:
        """The lots that the desk's limit sales are of, where the stops tied to those are just what the rest lacks.

        Otherwise a sale is of the lots with the loosest stops, which a later addition would change.
        """
        tied = _only((Exit.of(group) for group in self.others if self.is_the_desks(group)), "stop")
        lacking = tuple(each for each in without(self._meant, map(Exit.of, self.own)) if each.stop) if tied else ()
        return lacking if set(_only(lacking, "stop")) == set(tied) else ()

    @property
    def _meant(self) -> tuple[Exit, ...]:
        return self.stake.exits if self.stake and self.stake.direction == self.direction else ()

    @cached_property
    def exits(self) -> tuple[Exit, ...]:
        """All that protects it, whether the broker holds it or the desk watches it."""
        own = self.wanted if self.is_settled else tuple(map(Exit.of, self.own)) or self.wanted
        return tightest_first((*own, *map(self._with_its_stop, self.others)), self.direction)

    @cached_property
    def watched(self) -> tuple[Exit, ...]:
        """The levels that no order at the broker holds, which work only while the desk is running."""
        working = [Exit.of(group) for group in self.resting]
        stops = without(_only(self.exits, "stop"), _only(working, "stop"))
        targets = without(_only(self.exits, "target"), _only(working, "target"))
        # A stop and a target over the same number of shares read as one exit.
        alone = list(targets)
        paired = []
        for each in stops:
            if partner := next((target for target in alone if target.quantity == each.quantity), None):
                alone.remove(partner)
            paired.append(replace(each, target=partner.target if partner else None))
        return (*paired, *alone)

    @property
    def unprotected(self) -> Decimal:
        return max(ZERO, self.sellable - covered(each for each in self.exits if each.stop))

    def placeable(self, exits: Iterable[Exit], dealing: Dealing) -> tuple[Exit, ...]:
        """What of these the broker can hold. A partly filled entry's own exits start when it completes."""
        promised = [
            replace(Exit.of(legs), quantity=max(ZERO, entry.filled - sum(each.filled for each in legs)))
            for entry in self.entries
            if entry.fill and (legs := [o for o in self.orders if o.group_id == entry.group_id and o is not entry])
        ]
        exits = merged(exits)
        rest = shrunk_to(tightest_first(without(exits, promised), self.direction), covered(exits) - covered(promised))
        return merged(filter(None, map(dealing.holdable, rest)))

    def _with_its_stop(self, group: Group) -> Exit:
        """Shares on offer at a limit keep their stop, even where the broker has none, or an older one, tied to it."""
        shown = Exit.of(group)
        if not self.stake or not self.is_the_desks(group):
            return shown
        kept = replace(shown, stop=stop_released_by(self.stake.exits, self.sellable - shown.quantity))
        return tightest_first([shown, kept], self.direction)[0]


def _only(exits: Iterable[Exit], level: str) -> tuple[Exit, ...]:
    return merged(replace(each, target=None) if level == "stop" else replace(each, stop=None) for each in exits)
