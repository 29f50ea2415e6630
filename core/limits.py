"""Every default figure, once."""

from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from enum import IntEnum


class Routing(IntEnum):
    """What the desk's own ideas to buy are made of: shares, a call spread, or a spread only for the strongest."""

    EQUITY = 1
    OPTION = 2
    AUTO = 3


@dataclass(frozen=True)
class Rules:
    """One book's trading rules. Fractions are of its equity, or of the price for levels."""

    symbol_cap: Decimal = Decimal("0.10")
    index_fund_cap: Decimal = Decimal("0.60")
    sector_cap: Decimal = Decimal("0.30")
    daily_loss_cap: Decimal = Decimal("0.05")
    trade_premium_cap: Decimal = Decimal("0.02")
    total_premium_cap: Decimal = Decimal("0.10")
    leverage_cap: Decimal = Decimal(5)
    margin_use_cap: Decimal = Decimal("0.50")
    default_routing: Routing = Routing.EQUITY
    default_size: Decimal = Decimal("0.048")
    default_stop: Decimal = Decimal("0.04")
    default_target_multiple: Decimal = Decimal(2)
    entry_allowance: Decimal = Decimal("0.005")
    reprice_after_move: Decimal = Decimal("0.01")
    card_lifetime: timedelta = timedelta(minutes=15)
    earnings_blackout_days: int = 7
    margin: bool = False
    shorting: bool = False

    # House rules. The first two turn the critic's warnings into blocks.
    earnings_block: bool = False
    universe_only: bool = False
    trade_risk_cap: Decimal | None = None
    trade_risk_dollars: Decimal | None = None
    trades_a_day: int | None = None
    # By the sector's name; each stands in for `sector_cap`.
    sector_caps: dict[str, Decimal] = field(default_factory=dict)
    banned: frozenset[str] = frozenset()
    stop_out_pause: timedelta | None = None
    # How long a loosening waits. None: `LIVE_COOLING` on real money, and no wait on paper.
    cooling: timedelta | None = None

    # What the sentinel may do unasked.
    ladder: bool = False
    auto_stop: bool = False
    sweep: bool = False
    sweep_reserve: Decimal = Decimal(500)


LIVE_COOLING = timedelta(hours=24)


@dataclass(frozen=True)
class CostCaps:
    """For the whole desk: dollars of model use, and research runs a day. 0 switches one off."""

    day: Decimal = Decimal(1)
    week: Decimal = Decimal(5)
    month: Decimal = Decimal(15)
    runs: Decimal = Decimal(0)


# Of each cap: what one member may use, and what is kept for monitoring.
MEMBER_SHARE, MONITORING_SHARE = Decimal("0.2"), Decimal("0.1")
RESERVATION_LIFE = timedelta(minutes=15)
OVERRIDE_ARMS_AFTER = timedelta(seconds=3)

# A research report is shown again in place of a new run, and can be traded from, for so long.
REPORT_REUSED_FOR, REPORT_TRADED_FOR = timedelta(hours=1), timedelta(hours=24)
# It is not shown again once the price has moved this far.
REPORT_OUTRUN_BY = Decimal("0.02")

SENTINEL_EVERY = timedelta(minutes=15)
WATCHED_EXITS_EVERY = timedelta(minutes=1)
# For a position from elsewhere: how far from the market the offered levels are.
OFFERED_STOP, OFFERED_TARGET = Decimal("0.05"), Decimal("0.10")
# Each rung is a gain, and the gain that the stop then keeps.
LADDER = ((Decimal("0.25"), Decimal(0)), (Decimal("0.40"), Decimal("0.15")))
# A warning comes this near to a stop, and can come again once the price has been this far clear of it.
NEAR_STOP, CLEAR_OF_STOP = Decimal("0.01"), Decimal("0.03")
LEAST_SWEEP = Decimal(100)

# A live source has the day's final bar by then.
CLOSE_SETTLES_AFTER = timedelta(minutes=16)
WATCH_EVERY = timedelta(minutes=1)
# Free data plans allow about three requests a second, and orders need some of them.
LIVE_FETCHES_A_PASS = 120
# Of company figures, earnings dates and headlines.
SLOW_CHECKS_EVERY = timedelta(hours=1)
UNCHECKED_TOLD_AFTER = timedelta(days=1)
# A model must be this sure that a headline meets a criterion.
LEAST_CONFIDENCE = Decimal("0.6")
EARNINGS_NOTICE_DAYS = 3
THESIS_DRAFT_LIFE = timedelta(days=1)

# So many notices at once are folded into one message.
BURST = 5
# For each webhook. Past either, the oldest events are given up.
MAX_WAITING_EVENTS, WEBHOOK_EVENT_LIFE = 1000, timedelta(days=3)

# An idea needs this consensus, from strategies that have this share of the weight.
ADMITTED_AT = LEAST_WEIGHT = 0.70
# Companies report every quarter, and announce the day about a month ahead.
EARNINGS_FORESEEABLE_DAYS, EARNINGS_ANNOUNCED_DAYS = 100, 30

# An option's quote is usable if its bid and ask are within this share of their middle, or this close.
WIDEST_OPTION_MARKET, TIGHT_ENOUGH = Decimal("0.25"), Decimal("0.10")
# The usual spread: its premium as a share of equity, how far apart its strikes are, and its days to expiry.
OPTION_SIZE, SPREAD_WIDTH, OPTION_DAYS = Decimal("0.015"), Decimal("0.05"), 28
LEAST_OPTION_DAYS, MOST_OPTION_DAYS = 14, 60
# An option is closed when its value has moved this far either way, its underlying this far against it, or near expiry.
OPTION_EXITS, UNDERLYING_STOP, EXPIRY_GUARD_DAYS = Decimal("0.50"), Decimal("0.04"), 2
# An option's middle price jitters by more than a stock's.
OPTION_REPRICE_AFTER = Decimal("0.10")
AUTO_SPREAD_CONSENSUS, AUTO_SPREAD_RSI = 0.80, 55

# A perpetual's stop may be this much of the way from its entry to its liquidation price.
STOP_BEFORE_LIQUIDATION = Decimal("0.8")
PAPER_MAINTENANCE_RATE, PAPER_MOST_LEVERAGE = Decimal("0.005"), Decimal(50)

STALE_AFTER = timedelta(minutes=20)
SLIPPAGE = Decimal("0.0005")
PAPER_BALANCE = Decimal(100_000)
MIN_ORDER_DOLLARS = Decimal(1)
MAX_ORDER_DOLLARS = Decimal(1_000_000_000)

MAX_MESSAGE_CHARACTERS = 16_000
MAX_MESSAGES_PER_MINUTE = 60
MAX_MESSAGE_AGE = timedelta(minutes=10)
MAX_FILE_BYTES = 5_000_000
MAX_FILE_ROWS = 50_000
MAX_UNPACKED_BYTES = 25_000_000
MAX_HOLDINGS = 500
UPLOAD_LIFETIME = timedelta(days=1)
MAX_VOICE_SECONDS = 300
MAX_WATCHED = MAX_ALERTS = MAX_THESES = 500
MAX_CRITERIA = 20
MAX_CRITERION_CHARACTERS = 240
MAX_RATIONALE_CHARACTERS = 1000
MAX_BOOKS = 5
MAX_WRONG_CODES_AN_HOUR = 5
MAX_NOTES = 50
MAX_NOTE_CHARACTERS = 300
MAX_REASON_CHARACTERS = 500
MAX_AGENT_STEPS = 12
MAX_TURN_SECONDS = 180
MAX_PROCEDURE_BYTES = 20_000
# Research runs, scans and backtests, for each person.
MAX_ERRANDS_AT_ONCE = 3
