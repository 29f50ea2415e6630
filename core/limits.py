"""Every default figure, once."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal


@dataclass(frozen=True)
class Rules:
    """One book's trading rules. Fractions are of its equity, or of the price for levels."""

    symbol_cap: Decimal = Decimal("0.10")
    index_fund_cap: Decimal = Decimal("0.60")
    sector_cap: Decimal = Decimal("0.30")
    daily_loss_cap: Decimal = Decimal("0.05")
    default_size: Decimal = Decimal("0.048")
    default_stop: Decimal = Decimal("0.04")
    default_target_multiple: Decimal = Decimal(2)
    entry_allowance: Decimal = Decimal("0.005")
    reprice_after_move: Decimal = Decimal("0.01")
    card_lifetime: timedelta = timedelta(minutes=15)
    earnings_blackout_days: int = 7


STALE_AFTER = timedelta(minutes=20)
SLIPPAGE = Decimal("0.0005")
PAPER_BALANCE = Decimal(100_000)
MIN_ORDER_DOLLARS = Decimal(1)
MAX_ORDER_DOLLARS = Decimal(1_000_000_000)

MAX_MESSAGE_CHARACTERS = 16_000
MAX_MESSAGES_PER_MINUTE = 60
MAX_MESSAGE_AGE = timedelta(minutes=10)
MAX_FILE_BYTES = 5_000_000
MAX_WATCHED = 500
MAX_BOOKS = 5
MAX_WRONG_CODES_AN_HOUR = 5
MAX_NOTES = 50
MAX_NOTE_CHARACTERS = 300
MAX_REASON_CHARACTERS = 500
MAX_AGENT_STEPS = 12
MAX_TURN_SECONDS = 180
