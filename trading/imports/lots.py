"""One position, built up from its trades. The oldest shares are sold first, as US brokers do unless told otherwise."""

from collections import deque
from dataclasses import dataclass, field
from decimal import Decimal

from core.money import ONE, ZERO

# Dividing by a split's ratio leaves this much of a lot that has been sold.
_DUST = Decimal("1e-15")


@dataclass
class Lots:
    # Negative when short.
    quantity: Decimal = ZERO
    # Sizes and costs for each share, in the shares from before any split, so that a split need not visit them.
    _lots: deque[tuple[Decimal, Decimal | None]] = field(default_factory=deque)
    _split_by: Decimal = ONE

    @property
    def cost(self) -> Decimal | None:
        """For each share. None unless it is known for all of them."""
        if not self.quantity or any(cost is None for _, cost in self._lots):
            return None
        return sum((size * cost for size, cost in self._lots if cost), ZERO) / abs(self.quantity)

    def trade(self, change: Decimal, price: Decimal | None) -> None:
        closed = min(abs(change), abs(self.quantity)) if change * self.quantity < 0 else ZERO
        self.quantity += change
        left = closed / self._split_by
        while left > 0 and self._lots:
            size, cost = self._lots.popleft()
            if size - left > size * _DUST:
                self._lots.appendleft((size - left, cost))
            left -= size
        if opened := abs(change) - closed:
            self._lots.append((opened / self._split_by, price and price * self._split_by))

    def split_into(self, quantity: Decimal) -> None:
        """The total cost stays."""
        self._split_by *= quantity / self.quantity
        self.quantity = quantity

    def close(self) -> Decimal | None:
        """Gives the total cost."""
        total = (cost := self.cost) and cost * abs(self.quantity)
        self.trade(-self.quantity, None)
        return total
