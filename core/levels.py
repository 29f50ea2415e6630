"""From a level as it was said to a price."""

from calendar import SATURDAY
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from core.broker import Dealing
from core.errors import BadInput
from core.instruments import ALWAYS_OPEN, AssetKind, Instrument
from core.language import tr, tr_later
from core.market import Bar
from core.naming import term_name
from core.options import SHARES_A_CONTRACT, quoted
from core.requests import Level, LevelKind

BELOW, ABOVE = -1, 1
# By the side that it must be on, and whether it is there and only too near.
_MISPLACED = {
    (BELOW, False): tr_later("A {name} must be below {mark_name} of {mark}; {price} is not."),
    (ABOVE, False): tr_later("A {name} must be above {mark_name} of {mark}; {price} is not."),
    (BELOW, True): tr_later("A {name} must be at least {gap} below {mark_name} of {mark}; {price} is not."),
    (ABOVE, True): tr_later("A {name} must be at least {gap} above {mark_name} of {mark}; {price} is not."),
}


@dataclass(frozen=True)
class Landmarks:
    """What the words of a level can refer to."""

    instrument: Instrument
    now: datetime
    dealing: Dealing
    daily: Sequence[Bar] = ()
    average_cost: Decimal | None = None

    def price(
        self, level: Level | None, base: Decimal | None, direction: int, risk: Decimal | None = None
    ) -> Decimal | None:
        """On a tick. Percentages and multiples of `risk` are measured from `base`, in `direction`."""
        if level is None or level.kind is LevelKind.NONE:
            return None
        price = self.dealing.rounded(self._exact(level, base, direction, risk))
        price += level.ticks * self.dealing.tick(price)
        if price <= 0:
            raise BadInput(tr("That level works out at zero or less; name a price above zero."))
        return price

    def require_beyond(
        self, name: str, price: Decimal | None, direction: int, mark_name: str, mark: Decimal | None
    ) -> None:
        """That a stop or target lies past the mark, by as much as the broker asks."""
        if price is None or mark is None:
            return
        distance, gap = (price - mark) * direction, self.dealing.exit_gap
        if distance <= 0 or distance < gap:
            figures = {"gap": self.shown(gap), "mark": self.shown(mark), "price": self.shown(price)}
            name = term_name(name)
            raise BadInput(tr(_MISPLACED[direction, distance > 0], name=name, mark_name=mark_name, **figures))

    def shown(self, price: Decimal) -> str:
        return quoted(self.instrument, price)

    def _exact(self, level: Level, base: Decimal | None, direction: int, risk: Decimal | None) -> Decimal:
        match level.kind:
            case LevelKind.PERCENT | LevelKind.RISK_MULTIPLE if base is None:
                raise BadInput(
                    tr("There is no price for {symbol} now, so name an exact level.", symbol=self.instrument.symbol)
                )
            case LevelKind.PERCENT if base is not None:
                return base * (1 + direction * level.amount / 100)
            case LevelKind.RISK_MULTIPLE:
                if base is None or risk is None or risk <= 0:
                    raise BadInput(tr("R is the distance to the stop, so it suits only a target with one."))
                return base + direction * level.amount * risk
            case LevelKind.BREAKEVEN:
                if self.average_cost is None:
                    raise BadInput(
                        tr(
                            "I know of no cost for {symbol}, so there is no break-even price.",
                            symbol=self.instrument.symbol,
                        )
                    )
                return self.average_cost
            case LevelKind.AVERAGE:
                return sum(bar.close for bar in self._sessions(level)) / level.amount
            case LevelKind.LOW:
                return min(bar.low for bar in self._sessions(level))
            case LevelKind.HIGH:
                return max(bar.high for bar in self._sessions(level))
            case LevelKind.LAST_WEEK_LOW:
                return min(bar.low for bar in self._last_week())
            case LevelKind.LAST_WEEK_HIGH:
                return max(bar.high for bar in self._last_week())
            case _:
                return level.amount * (SHARES_A_CONTRACT if self.instrument.kind is AssetKind.OPTION else 1)

    def _sessions(self, level: Level) -> Sequence[Bar]:
        count = int(level.amount)
        finished = [bar for bar in self.daily if bar.end <= self.now]
        if len(finished) < count:
            raise BadInput(
                tr(
                    "I have fewer than {count} days of {symbol} prices; name a price.",
                    count=count,
                    symbol=self.instrument.symbol,
                )
            )
        return finished[-count:]

    def _last_week(self) -> Sequence[Bar]:
        zone = ZoneInfo(self.instrument.timezone)
        today = self.now.astimezone(zone).date()
        monday = today - timedelta(days=today.weekday())
        # At a weekend, people mean the trading week that has just ended.
        if today.weekday() < SATURDAY or self.instrument.calendar == ALWAYS_OPEN:
            monday -= timedelta(days=7)
        week = [bar for bar in self.daily if 0 <= (bar.start.astimezone(zone).date() - monday).days < 7]
        if not week:
            raise BadInput(tr("I have no {symbol} prices for last week; name a price.", symbol=self.instrument.symbol))
        return week


def by_side(direction: int, below: str, above: str) -> str:
    """Each is a whole message, since the word for the side has no fixed place in a translation."""
    return above if direction == ABOVE else below
