"""What a chart shows, with all of its data gathered and nothing drawn yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from core.clock import dated_time
from core.language import Language, capitalised, spoken
from core.market import Bar, Timeframe
from core.orders import Side


@dataclass(frozen=True)
class Line:
    kind: Literal["now", "entry", "limit", "stop", "target", "alert"]
    price: Decimal


@dataclass(frozen=True)
class Marker:
    side: Side
    at: datetime
    price: Decimal


@dataclass(frozen=True)
class _Titled:
    title: str
    subtitle: str
    source: str
    # The thread or process that draws it does not inherit the language.
    language: Language = field(default_factory=spoken, kw_only=True)


@dataclass(frozen=True)
class Candles(_Titled):
    timeframe: Timeframe
    timezone: str
    # Those before `first_shown` only feed the averages.
    bars: Sequence[Bar]
    first_shown: int
    lines: Sequence[Line]
    markers: Sequence[Marker]
    rsi: bool


@dataclass(frozen=True)
class Comparison(_Titled):
    timeframe: Timeframe
    timezone: str
    times: Sequence[datetime]
    # By symbol: the change since the first time, as a fraction, at each of `times`.
    changes: dict[str, Sequence[Decimal]]


@dataclass(frozen=True)
class Allocation(_Titled):
    shares: Sequence[tuple[str, Decimal]]
    # One for each share, or none.
    limits: Sequence[Decimal] = ()


@dataclass(frozen=True)
class Curves(_Titled):
    """Lines by day. The first is the subject, and the others stand beside it."""

    days: Sequence[date]
    # By name: a value for each day, or NaN.
    lines: dict[str, Sequence[float]]


@dataclass(frozen=True)
class Growth(Curves):
    """Each line as its change since the first day, over a panel of its falls from a peak."""


@dataclass(frozen=True)
class Gauges(Curves):
    """Each line in a panel of its own, with the levels that matter to it."""

    levels: dict[str, Sequence[float]]


@dataclass(frozen=True)
class Payoff(_Titled):
    # The underlying's price and the profit at it, at each end and each corner.
    points: Sequence[tuple[Decimal, Decimal]]
    strikes: Sequence[Decimal]
    break_even: Decimal
    now: Decimal | None


Picture = Candles | Comparison | Allocation | Growth | Gauges | Payoff


def footer(source: str, moment: datetime) -> str:
    return f"{capitalised(source)} · {dated_time(moment)}"


def draw(picture: Picture) -> bytes:
    """Loads matplotlib on first use."""
    from bot.charts import drawing

    return drawing.draw(picture)
