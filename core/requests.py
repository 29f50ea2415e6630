"""A trade as it was asked for, before any price is known. It is kept so that a card can be repriced."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from core.instruments import Instrument


class Action(StrEnum):
    BUY = "buy"
    SELL = "sell"
    SHORT = "short"
    COVER = "cover"
    PROTECT = "protect"  # set, move or remove a position's stop or target
    CANCEL = "cancel"
    RESTORE = "restore"  # bring the broker's exits into line with those that were approved
    CLOSE_ALL = "close_all"

    @classmethod
    def closing(cls, direction: int) -> "Action":
        return cls.SELL if direction > 0 else cls.COVER

    @property
    def is_entry(self) -> bool:
        return self in (Action.BUY, Action.SHORT)

    @property
    def is_sale(self) -> bool:
        return self in (Action.SELL, Action.COVER)


class SizeKind(StrEnum):
    UNITS = "units"
    DOLLARS = "dollars"
    # Of the book when buying, of the position when selling.
    PERCENT = "percent"
    RISK_DOLLARS = "risk_dollars"
    RISK_PERCENT = "risk_percent"
    # What a perpetual ties up, which its leverage multiplies.
    MARGIN_DOLLARS = "margin_dollars"
    MARGIN_PERCENT = "margin_percent"
    # "Half" or "double": of the position when selling, of the card when editing.
    MULTIPLE = "multiple"


@dataclass(frozen=True)
class Size:
    kind: SizeKind
    amount: Decimal
    fractional: bool = False


class LevelKind(StrEnum):
    NONE = "none"
    PRICE = "price"
    PERCENT = "percent"
    RISK_MULTIPLE = "risk_multiple"
    BREAKEVEN = "breakeven"
    AVERAGE = "average"  # of `amount` daily closes
    LOW = "low"  # of the last `amount` finished sessions
    HIGH = "high"
    LAST_WEEK_LOW = "last_week_low"
    LAST_WEEK_HIGH = "last_week_high"


@dataclass(frozen=True)
class Level:
    kind: LevelKind
    amount: Decimal = Decimal(0)
    # "Under the 50-day" is one tick below it; "above" is one tick over.
    ticks: int = 0

    @property
    def needs_history(self) -> bool:
        return self.kind in (
            LevelKind.AVERAGE,
            LevelKind.LOW,
            LevelKind.HIGH,
            LevelKind.LAST_WEEK_LOW,
            LevelKind.LAST_WEEK_HIGH,
        )


NO_LEVEL = Level(LevelKind.NONE)


@dataclass(frozen=True)
class Terms:
    """None means not named; `NO_LEVEL` means asked to have none."""

    size: Size | None = None
    limit: Level | None = None
    stop: Level | None = None
    target: Level | None = None
    leverage: Decimal | None = None


@dataclass(frozen=True)
class TradeRequest:
    action: Action
    instrument: Instrument
    terms: Terms
    # The message that asked for it, and the reason if one was given.
    said: str
    reason: str | None = None
    # The order that a cancel is for.
    client_id: str | None = None
    # It came from a scan, so it is within the universe that the person chose.
    scanned: bool = False
