"""The sentinel's rules: what a position needs, as pure functions of a snapshot."""

from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from core.due_exits import live_price
from core.exits import Exit, covered, merged, reaches, shrunk_to
from core.guard import review_entry
from core.instruments import SWEEP_FUND, AssetKind, Instrument
from core.limits import CLEAR_OF_STOP, LADDER, LEAST_SWEEP, NEAR_STOP, OFFERED_STOP, OFFERED_TARGET, OPTION_EXITS
from core.money import ONE, ZERO, round_down
from core.orders import LONG
from core.planning import blank_plan
from core.plans import TradePlan
from core.requests import Action
from core.snapshot import Snapshot
from core.stakes import Stake

# The fund moves about a cent a day.
_SWEEP_ALLOWANCE = Decimal("0.0005")
_QUICK_TRIES = 2
_NEAR_A_RATIO = Decimal("0.04")
_LONGEST_PAUSES = {"exit": timedelta(minutes=5), "restore": timedelta(hours=1)}


def climbed(stake: Stake, snapshot: Snapshot) -> Stake:
    """With its stops on the highest rung that the gain has reached. No stop moves back, and no rung acts twice."""
    price, gain = live_price(snapshot, stake.symbol), stake.direction
    is_on = snapshot.book.rules.ladder
    if stake.instrument.kind is AssetKind.OPTION:
        # One from elsewhere may be all that covers something else, so only the person gives it a first exit.
        is_on = stake.opened_by_desk or (is_on and bool(stake.exits))
    if not is_on or price is None or stake.no_stop or not (stake.average_cost and stake.cost_known):
        return stake
    rungs = sum((price / stake.average_cost - 1) * gain >= reached for reached, _ in LADDER)
    if rungs <= stake.rungs:
        return stake
    stake = replace(stake, rungs=rungs)
    stop, elsewhere = ladder_stop(stake, snapshot), covered(map(Exit.of, snapshot.protection(stake.symbol).outside))
    lots = shrunk_to((*stake.exits, Exit(stake.size, None, None)), stake.size - elsewhere)
    return stake.with_exits(e if e.stop and reaches(e.stop, stop, gain) else replace(e, stop=stop) for e in lots)


def ladder_stop(stake: Stake, snapshot: Snapshot) -> Decimal:
    kept_gain = LADDER[stake.rungs - 1][1]
    return snapshot.dealings[stake.symbol].rounded(stake.average_cost * (1 + stake.direction * kept_gain))


def looks_like_a_split(stake: Stake, snapshot: Snapshot) -> bool:
    """A source can list one days late. The signs are a move by a usual ratio, or exits that the broker has dropped."""
    if not stake.instrument.can_split:
        return False
    quote = snapshot.quotes[stake.symbol]
    ratio = max(before / quote.price, quote.price / before) if (before := quote.previous_close) else ONE
    usual = any(abs(ratio / each - 1) < _NEAR_A_RATIO for each in (Decimal("1.5"), max(2, round(ratio))))
    return usual or bool(stake.dropped)


def offered_exits(instrument: Instrument) -> tuple[Decimal, Decimal]:
    """How far from the market a stop and a target are offered, for a position from elsewhere."""
    return (OPTION_EXITS, OPTION_EXITS) if instrument.kind is AssetKind.OPTION else (OFFERED_STOP, OFFERED_TARGET)


def with_automatic_stop(stake: Stake, snapshot: Snapshot) -> Stake:
    """Only on shares that no order speaks for."""
    protection, price = snapshot.protection(stake.symbol), live_price(snapshot, stake.symbol)
    bare = protection.sellable - covered(protection.exits)
    if not snapshot.book.rules.auto_stop or price is None or bare <= 0 or stake.no_stop or stake.dropped:
        return stake
    stop = snapshot.dealings[stake.symbol].rounded(price * (1 - stake.direction * offered_exits(stake.instrument)[0]))
    return stake.with_exits(merged((*protection.wanted, Exit(bare, stop, None))))


def stop_to_warn_of(stake: Stake, snapshot: Snapshot) -> Decimal | None:
    """What `warned_of` should now be. It clears only after a real recovery, or when the stop is moved away."""
    price = live_price(snapshot, stake.symbol)
    stop = next((each.stop for each in snapshot.exits(stake.symbol)), None)
    # An option can be worth nothing.
    if not price or stop is None:
        return stake.warned_of
    distance = (price - stop) * stake.direction / price
    if distance >= CLEAR_OF_STOP:
        return None
    return stake.warned_of or (stop if 0 < distance <= NEAR_STOP else None)


def idle_cash(snapshot: Snapshot) -> Decimal:
    """What the sweep should put to work: cash that is there, never buying power."""
    rules = snapshot.book.rules
    busy = snapshot.protection(SWEEP_FUND).orders or any(
        each.instrument.symbol == SWEEP_FUND for each in snapshot.commitments
    )
    idle = snapshot.free_cash - rules.sweep_reserve
    return idle if rules.sweep and not snapshot.halted and not busy and idle >= LEAST_SWEEP else ZERO


def sweep_plan(fund: Instrument, snapshot: Snapshot) -> TradePlan | None:
    """Whole shares, and only what the guard would pass."""
    price, dealing = live_price(snapshot, SWEEP_FUND), snapshot.dealings[SWEEP_FUND]
    if price is None or dealing.refusal or snapshot.protection(SWEEP_FUND).resting:
        return None
    worst = dealing.rounded(price * (1 + _SWEEP_ALLOWANCE))
    shares = round_down(idle_cash(snapshot) / (worst * (1 + snapshot.capabilities.commission_rate)), ONE)
    plan = replace(blank_plan(Action.BUY, fund, snapshot), quantity=shares, limit=worst, direction=LONG)
    return plan if shares and not review_entry(plan, snapshot).violations else None


def may_try(stake: Stake | None, what: str, now: datetime) -> bool:
    """What the broker keeps refusing is tried less and less often."""
    tries = stake.tries if stake else None
    if tries is None or tries.what != what or tries.count < _QUICK_TRIES:
        return True
    return now - tries.at >= min(timedelta(minutes=2 ** min(tries.count - _QUICK_TRIES, 6)), _LONGEST_PAUSES[what])
