"""What a book stands to lose."""

from dataclasses import dataclass
from decimal import Decimal

from core.exits import covered
from core.instruments import SWEEP_FUND
from core.money import ZERO
from core.snapshot import Snapshot


@dataclass(frozen=True)
class PositionRisk:
    symbol: str
    # From the present price to the stops, over the shares that have one. None if there is no fresh price.
    loss: Decimal | None
    # The same shares' gain over their cost, at the stops. None if their cost is unknown.
    result: Decimal | None
    stopped: Decimal
    stops: tuple[Decimal, ...]
    unprotected: Decimal
    unprotected_value: Decimal
    # A short, unless its own margin is all that it can lose.
    is_unbounded: bool


def position_risks(snapshot: Snapshot) -> list[PositionRisk]:
    """The largest loss first. The sweep fund counts as cash while the sweep is on."""
    risks = []
    for symbol, position in snapshot.positions.items():
        if symbol == SWEEP_FUND and snapshot.book.rules.sweep:
            continue
        protection, price, gain = snapshot.protection(symbol), snapshot.price(position), position.direction
        lots = [(each.quantity, each.stop) for each in protection.exits if each.stop]
        loss = sum((quantity * max(ZERO, (price - stop) * gain) for quantity, stop in lots), ZERO)
        result = sum((quantity * (stop - position.average_cost) * gain for quantity, stop in lots), ZERO)
        stopped = covered(each for each in protection.exits if each.stop)
        risks.append(
            PositionRisk(
                symbol,
                loss=loss if snapshot.fresh_quote(symbol) or not lots else None,
                result=result if position.cost_known else None,
                stopped=stopped,
                stops=tuple(dict.fromkeys(stop for _, stop in lots)),
                unprotected=protection.size - stopped,
                unprotected_value=abs(position.worth(price)) * (protection.size - stopped) / protection.size,
                is_unbounded=position.quantity < 0 and not position.margin,
            )
        )
    return sorted(risks, key=lambda each: each.loss or ZERO, reverse=True)
