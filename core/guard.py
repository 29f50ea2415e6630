"""The guard: the limits that block an entry. It never looks at an exit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from core.clock import short_time
from core.instruments import INDEX_FUNDS, SWEEP_FUND, AssetKind, Instrument
from core.limits import MIN_ORDER_DOLLARS, STALE_AFTER
from core.money import ZERO, dollars, is_whole, percent, to_cents
from core.plans import Exposure, Review, TradePlan, Violation
from core.sizing import fitted
from core.snapshot import Snapshot

_FRACTION_STEP = Decimal("0.000001")


@dataclass(frozen=True)
class _Cap:
    """A limit that a smaller order could meet. `room` is the dollars left under it."""

    room: Decimal
    violation: Violation


def review_entry(plan: TradePlan, snapshot: Snapshot) -> Review:
    """Counts the entry at its worst price, on top of all that is held, on order and in flight."""
    if snapshot.equity <= 0:
        return Review((Violation("borrowing", ZERO, snapshot.equity, "The book has no equity to buy with."),))
    stoppages = tuple(_stoppages(plan, snapshot))
    caps = tuple(_caps(plan, snapshot))
    broken = tuple(cap.violation for cap in caps if plan.worst_cost > cap.room)
    largest = _largest(plan, snapshot, min(cap.room for cap in caps)) if broken and not stoppages else None
    sector = sector_of(plan.instrument, snapshot)
    in_sector = _in_sector(sector, snapshot)
    return Review(
        violations=stoppages + broken,
        warnings=tuple(_gaps(plan, snapshot)),
        largest_quantity=largest,
        exposure=Exposure(
            order=plan.worst_cost / snapshot.equity,
            sector_name=sector,
            sector_before=in_sector / snapshot.equity,
            sector_after=(in_sector + plan.worst_cost) / snapshot.equity,
        ),
    )


def sector_of(instrument: Instrument, snapshot: Snapshot) -> str | None:
    """None for what the sector cap leaves out."""
    if instrument.symbol in INDEX_FUNDS or instrument.symbol == SWEEP_FUND:
        return None
    if instrument.kind is AssetKind.COIN:
        return None if snapshot.capabilities.kinds == {AssetKind.COIN} else "Coins"
    return snapshot.sectors.get(instrument.symbol, "Unknown sector")


def daily_loss_reached(snapshot: Snapshot) -> bool:
    return -snapshot.day_return >= snapshot.book.rules.daily_loss_cap


def _stoppages(plan: TradePlan, snapshot: Snapshot) -> Iterator[Violation]:
    """Blocks that no size would pass."""
    book = snapshot.book
    if snapshot.halted:
        yield Violation("halted", None, None, "Trading is halted; /resume allows entries again.")
    if not book.reconciled:
        yield Violation("unreconciled", None, None, "The book has not been checked against the broker yet.")
    quote = snapshot.quotes.get(plan.symbol)
    if quote is None:
        yield Violation("missing_price", None, None, f"There is no price for {plan.symbol} now.")
    elif not snapshot.fresh_quote(plan.symbol):
        allowed = Decimal(int(STALE_AFTER.total_seconds() // 60))
        age = Decimal(int((snapshot.now - quote.as_of).total_seconds() // 60))
        yield Violation(
            "stale_price",
            allowed,
            age,
            f"The last {plan.symbol} price is from {short_time(quote.as_of)}; an entry needs one under "
            f"{allowed} minutes old, or the latest close.",
        )
    if daily_loss_reached(snapshot) or (book.loss_locked_until and snapshot.now < book.loss_locked_until):
        loss = -snapshot.day_return
        yield Violation(
            "daily_loss",
            book.rules.daily_loss_cap,
            loss.quantize(_FRACTION_STEP),
            f"The day's loss reached the {percent(book.rules.daily_loss_cap)} limit (the book is now at "
            f"{percent(-loss)}), which stops entries until the next session.",
        )


def _caps(plan: TradePlan, snapshot: Snapshot) -> Iterator[_Cap]:
    rules = snapshot.book.rules

    def share_cap(rule: str, subject: str, cap: Decimal, used: Decimal) -> _Cap:
        share = (used + plan.worst_cost) / snapshot.equity
        shown = f"{share * 100:.2f}%" if percent(share) == percent(cap) else percent(share)
        sentence = f"{subject} would be {shown} of the book; the {rule} limit is {percent(cap)}."
        return _Cap(cap * snapshot.equity - used, Violation(rule, cap, share.quantize(_FRACTION_STEP), sentence))

    if plan.symbol != SWEEP_FUND:
        cap = rules.index_fund_cap if plan.symbol in INDEX_FUNDS else rules.symbol_cap
        yield share_cap("symbol", plan.symbol, cap, _exposure(snapshot, lambda each: each.symbol == plan.symbol))
    if sector := sector_of(plan.instrument, snapshot):
        yield share_cap("sector", sector, rules.sector_cap, _in_sector(sector, snapshot))
    with_commission = 1 + snapshot.capabilities.commission_rate
    cash, needed = to_cents(snapshot.free_cash), to_cents(plan.worst_cost * with_commission)
    sentence = f"It needs {dollars(needed)} and {dollars(cash)} of cash is free; the desk does not borrow."
    yield _Cap(snapshot.free_cash / with_commission, Violation("borrowing", cash, needed, sentence))


def _in_sector(sector: str | None, snapshot: Snapshot) -> Decimal:
    return _exposure(snapshot, lambda each: sector_of(each, snapshot) == sector)


def _exposure(snapshot: Snapshot, counts: Callable[[Instrument], bool]) -> Decimal:
    held = (snapshot.value(each) for each in snapshot.positions.values() if counts(each.instrument))
    promised = (each.value for each in snapshot.commitments if counts(each.instrument))
    return sum(held, ZERO) + sum(promised, ZERO)


def _largest(plan: TradePlan, snapshot: Snapshot, room: Decimal) -> Decimal | None:
    assert plan.limit is not None
    in_fractions = plan.instrument.kind is AssetKind.COIN or not is_whole(plan.quantity)
    if room < plan.limit and not in_fractions:
        return None
    quantity = fitted(max(room, ZERO) / plan.limit, plan.instrument, snapshot.capabilities, in_fractions)
    return quantity if quantity * plan.limit >= MIN_ORDER_DOLLARS else None


def _gaps(plan: TradePlan, snapshot: Snapshot) -> Iterator[str]:
    unpriced = [symbol for symbol in snapshot.unpriced if symbol != plan.symbol]
    if unpriced:
        yield f"No fresh price for {', '.join(unpriced)}: counted at the last known one."
    unknown = [symbol for symbol, gain in snapshot.day_gains.items() if gain is None and symbol not in unpriced]
    if unknown:
        yield f"The daily loss check leaves out {', '.join(unknown)}: the day's change is unknown."
