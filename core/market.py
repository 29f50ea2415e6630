"""Market data: its types, and the one interface that every source offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import ROUND_UP, Context, Decimal
from enum import StrEnum
from typing import Literal, Protocol

from core.chains import Chain
from core.instruments import Instrument
from core.language import tr
from core.limits import STALE_AFTER


class Timeframe(StrEnum):
    FIVE_MINUTES = "5m"
    HOUR = "1h"
    DAY = "1d"
    WEEK = "1wk"


class Series(StrEnum):
    """VIX is in index points, and the others in percent: a spread of 3.2 is 320 basis points."""

    VIX = "vix"
    HIGH_YIELD_SPREAD = "high_yield_spread"
    TEN_YEAR_YIELD = "ten_year_yield"
    THREE_MONTH_YIELD = "three_month_yield"

    @property
    def label(self) -> str:
        return {
            Series.VIX: "VIX",
            Series.HIGH_YIELD_SPREAD: tr("high-yield spread"),
            Series.TEN_YEAR_YIELD: tr("10-year Treasury yield"),
            Series.THREE_MONTH_YIELD: tr("3-month Treasury yield"),
        }[self]


@dataclass(frozen=True)
class Observation:
    day: date
    value: Decimal
    source: str


@dataclass(frozen=True)
class Session:
    day: date
    opens: datetime
    closes: datetime

    def is_open(self, now: datetime) -> bool:
        return self.opens <= now < self.closes


# Given a calendar's name and the time: the session in progress, or else the last one.
Hours = Callable[[str | None, datetime], Session]


@dataclass(frozen=True)
class FundingRate:
    """The share of a perpetual's value that longs pay shorts every so many hours; negative the other way."""

    rate: Decimal
    hours: int


@dataclass(frozen=True)
class Funding:
    """One payment that has fallen due, with the price on which it was worked out."""

    at: datetime
    rate: Decimal
    price: Decimal


@dataclass(frozen=True)
class Quote:
    """One price and its previous close, both from one reply of one source."""

    price: Decimal
    previous_close: Decimal | None
    as_of: datetime
    # In English; `source_text` shows it. A live source adds its delay after a comma: `Alpaca IEX, live`.
    source: str
    # A replayed price is the current one until the next recorded price is due.
    stands_until: datetime | None = None
    # The source is down, and this is the last quote that it gave.
    from_outage: bool = False
    # An option's price is the middle of these two, and its underlying's is from the same reply.
    bid: Decimal | None = None
    ask: Decimal | None = None
    underlying: Decimal | None = None
    # A perpetual's latest, where it is known.
    funding: FundingRate | None = None

    @property
    def change(self) -> Decimal | None:
        return self.price / self.previous_close - 1 if self.previous_close else None

    def is_stale(self, session: Session, now: datetime) -> bool:
        """`session` is the one in progress, or else the last."""
        if self.stands_until and now < self.stands_until:
            return False
        # A thin stock's closing price is stamped with its last trade, a little before the bell.
        return min(now, session.closes) - self.as_of > STALE_AFTER


@dataclass(frozen=True, slots=True)
class Bar:
    """Its prices are all known at `end`."""

    start: datetime
    end: datetime
    open: Decimal
    high: Decimal
    low: Decimal
    close: Decimal
    volume: int | None
    # Here and below, empty means the market's own `source`.
    source: str = field(default="", compare=False)

    @classmethod
    def flat(cls, moment: datetime, price: Decimal) -> "Bar":
        return cls(moment, moment, price, price, price, price, None)


@dataclass(frozen=True)
class Headline:
    title: str
    publisher: str
    published_at: datetime
    url: str | None = None
    source: str = field(default="", compare=False)


@dataclass(frozen=True)
class Coverage:
    # Newest first, each story once, each with its `source`.
    headlines: Sequence[Headline]
    # The sources that were asked and failed, fit to print: `NewsAPI (limit reached)`.
    missing: Sequence[str]


@dataclass(frozen=True)
class WebPage:
    title: str
    url: str
    text: str
    published_at: datetime | None


Unit = Literal["money", "fraction", "number"]


@dataclass(frozen=True)
class Figure:
    name: str
    value: Decimal
    unit: Unit
    as_of: date


@dataclass(frozen=True)
class Fundamentals:
    currency: str
    figures: tuple[Figure, ...]
    source: str


@dataclass(frozen=True)
class Earnings:
    """`day` is None when the source answered and has no coming date."""

    day: date | None
    estimated: bool = False
    source: str = field(default="", compare=False)


@dataclass(frozen=True)
class CorporateAction:
    """`value` is new shares for each old one, or the dollars that a long receives on each unit."""

    kind: Literal["split", "dividend", "funding"]
    effective: datetime
    value: Decimal


def split_ratio(new_shares: Decimal | int, old_shares: Decimal | int) -> Decimal:
    """Rounded up, so that 300 shares times a third is not a hair under 100."""
    return Context(rounding=ROUND_UP).divide(new_shares, old_shares)


@dataclass(frozen=True)
class Listing:
    symbol: str
    name: str


class MarketData(Protocol):
    """Raises `UnknownSymbol` or `NoData` when the source said so, and `Unavailable` in an outage."""

    @property
    def source(self) -> str: ...

    async def lookup(self, symbol: str) -> Instrument: ...

    async def search(self, name: str) -> Sequence[Listing]: ...

    async def quote(self, instrument: Instrument) -> Quote: ...

    async def bars(self, instrument: Instrument, timeframe: Timeframe, days: int) -> Sequence[Bar]:
        """At least the last `days` calendar days where the source has them, oldest first."""

    async def path(self, instrument: Instrument, since: datetime) -> Sequence[Bar]:
        """The finest bars of what an order resting from `since` has lived through."""

    async def actions(self, instrument: Instrument, since: datetime) -> Sequence[CorporateAction]:
        """Splits and dividends that a holder must apply. None where prices already include them."""

    async def sector(self, instrument: Instrument) -> str | None: ...

    async def fundamentals(self, instrument: Instrument) -> Fundamentals: ...

    async def news(self, instrument: Instrument) -> Sequence[Headline]:
        """Newest first."""

    async def earnings(self, instrument: Instrument) -> Earnings: ...

    async def expiries(self, underlying: Instrument) -> Sequence[date]:
        """Those of its options that have not passed, soonest first. Raises `NoData` if it has none."""

    async def chain(self, underlying: Instrument, expiry: date) -> Chain: ...

    async def funding(self, perpetual: Instrument, since: datetime) -> Sequence[Funding]:
        """The payments after `since`, oldest first. Raises `NoData` where the source has no record of the period."""

    async def macro(self, series: Series, days: int) -> Sequence[Observation]:
        """What is known of the last `days` calendar days: oldest first, never empty, and without days that have none.

        Publication lags by up to two sessions, so ask for a week or more.
        """
