"""What the words of a criterion are read against."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from core.dates import count_in
from core.errors import BadInput
from core.language import tr


@dataclass(frozen=True)
class Context:
    today: date
    # The symbol and its names, in lower case.
    names: frozenset[str] = frozenset()
    # It tells which way "hits 400" goes.
    price: Decimal | None = None
    # Of the position: which way a loss lies.
    direction: int = 1
    # In a thesis "down 15%" is from the entry, and "its high" the one from now on.
    is_thesis: bool = False
    trades_every_day: bool = False

    def sessions(self, count: str | None, unit: str) -> int:
        week, month, year = (7, 30, 364) if self.trades_every_day else (5, 21, 250)
        days = count_in(count or "") * {"w": week, "m": month, "y": year}.get(unit[0], 1)
        # A year is also called 52 weeks or 12 months.
        return self.within_reach(year if year < days <= year * 1.04 and unit[0] in "wm" else days)

    def within_reach(self, days: int) -> int:
        longest = 364 if self.trades_every_day else 250
        if not 1 <= days <= longest:
            raise BadInput(tr("A criterion can look back from 1 to {longest} sessions.", longest=longest))
        return days
