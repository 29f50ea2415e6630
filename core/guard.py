"""The guard: the limits that block an entry. It never looks at an exit."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from core.caps import caps_on, exposure_of, largest_within
from core.clock import short_time
from core.instruments import SWEEP_FUND, AssetKind
from core.language import listed, tr
from core.limits import STALE_AFTER
from core.money import ZERO, percent, units
from core.options import base_symbol
from core.orders import SHORT
from core.perpetuals import leverage_in_use
from core.plans import Review, TradePlan, Violation
from core.snapshot import Snapshot


def review_entry(plan: TradePlan, snapshot: Snapshot) -> Review:
    """Counts the entry at its worst price, on top of all that is held, on order and in flight."""
    if snapshot.sure_equity <= 0:
        return Review((Violation("borrowing", ZERO, snapshot.sure_equity, tr("The book has no equity to buy with.")),))
    checks = (_stoppages, _account_blocks, _house_rules, _leverage)
    at_any_size = tuple(violation for check in checks for violation in check(plan, snapshot))
    caps = caps_on(plan, snapshot)
    too_large = tuple(cap.violation for cap in caps if plan.worst_cost > cap.room)
    room = min(cap.room for cap in caps)
    return Review(
        violations=at_any_size + too_large,
        warnings=tuple(_gaps(plan, snapshot)),
        largest_quantity=largest_within(plan, snapshot, room) if too_large and not at_any_size else None,
        exposure=exposure_of(plan, snapshot),
    )


def daily_loss_reached(snapshot: Snapshot) -> bool:
    return -snapshot.day_return >= snapshot.book.rules.daily_loss_cap


def paused_until(snapshot: Snapshot) -> datetime | None:
    pause, stopped = snapshot.book.rules.stop_out_pause, snapshot.last_stop_out
    until = stopped.fill.at + pause if pause and stopped and stopped.fill else None
    return until if until and snapshot.now < until else None


def _stoppages(plan: TradePlan, snapshot: Snapshot) -> Iterator[Violation]:
    """Blocks that pass with time, or with /resume."""
    book = snapshot.book
    if snapshot.halted:
        yield Violation("halted", None, None, tr("Trading is halted; /resume allows entries again."))
    if not book.reconciled:
        yield Violation(
            "unreconciled",
            None,
            None,
            tr("The book has not been checked against the broker yet; try again in a minute."),
        )
    quote = snapshot.quotes.get(plan.symbol)
    if quote is None:
        yield Violation("missing_price", None, None, tr("There is no price for {symbol} now.", symbol=plan.symbol))
    elif not snapshot.fresh_quote(plan.symbol):
        allowed = Decimal(int(STALE_AFTER.total_seconds() // 60))
        age = Decimal(int((snapshot.now - quote.as_of).total_seconds() // 60))
        yield Violation(
            "stale_price",
            allowed,
            age,
            tr(
                "The last {symbol} price is from {time}; an entry needs one under {allowed} minutes old, or the "
                "latest close.",
                symbol=plan.symbol,
                time=short_time(quote.as_of),
                allowed=allowed,
            ),
        )
    if daily_loss_reached(snapshot) or (book.loss_locked_until and snapshot.now < book.loss_locked_until):
        loss = -snapshot.day_return
        yield Violation(
            "daily_loss",
            book.rules.daily_loss_cap,
            round(loss, 6),
            tr(
                "The day's loss reached the {cap} limit (the book is now at {change}), which stops entries until the "
                "next session.",
                cap=percent(book.rules.daily_loss_cap),
                change=percent(-loss),
            ),
        )


def _account_blocks(plan: TradePlan, snapshot: Snapshot) -> Iterator[Violation]:
    if snapshot.balance.blocked:
        yield Violation("broker", None, None, tr("The broker has blocked trading in this account; see its own app."))
    borrows_shares = plan.direction == SHORT and plan.instrument.kind is not AssetKind.PERPETUAL
    if borrows_shares and not snapshot.book.rules.shorting:
        yield Violation("shorting", None, None, tr("Short selling is off in this book; /rules shorting on allows it."))
    elif borrows_shares and not snapshot.balance.can_short:
        yield Violation("broker", None, None, tr("The broker does not let this account sell short."))
    opposed = [
        each
        for each in snapshot.commitments
        if each.instrument.symbol == plan.symbol and each.direction != plan.direction
    ]
    if opposed or snapshot.held(plan.symbol) * plan.direction < 0:
        yield Violation(
            "direction", None, None, tr("You hold {symbol} the other way, or have an order to.", symbol=plan.symbol)
        )


def _leverage(plan: TradePlan, snapshot: Snapshot) -> Iterator[Violation]:
    if plan.leverage is None:
        return
    cap, present = snapshot.book.rules.leverage_cap, leverage_in_use(snapshot, plan.symbol)
    if plan.leverage > cap:
        sentence = tr(
            "The leverage would be {leverage}x; the limit is {cap}x.", leverage=units(plan.leverage), cap=units(cap)
        )
        yield Violation("leverage", cap, plan.leverage, sentence)
    elif present not in (None, plan.leverage):
        yield Violation(
            "leverage", present, plan.leverage, tr("Your {symbol} has another leverage by now.", symbol=plan.symbol)
        )


def _house_rules(plan: TradePlan, snapshot: Snapshot) -> Iterator[Violation]:
    rules = snapshot.book.rules
    # A ban covers whatever is built on its symbol.
    for banned in rules.banned & {plan.symbol, base_symbol(plan.instrument)}:
        yield Violation("banned", None, None, tr("{symbol} is on your banned list.", symbol=banned))
    if plan.symbol == SWEEP_FUND:
        return
    if rules.trades_a_day is not None and snapshot.entries_today >= rules.trades_a_day:
        count = snapshot.entries_today + 1
        sentence = tr(
            "This would be entry {count} today; your limit is {most} a day.", count=count, most=rules.trades_a_day
        )
        yield Violation("trades", Decimal(rules.trades_a_day), Decimal(count), sentence)
    if (until := paused_until(snapshot)) and (stopped := snapshot.last_stop_out):
        sentence = tr(
            "Your {symbol} stop was hit, and your pause after a stop-out lasts until {time}.",
            symbol=stopped.symbol,
            time=short_time(until),
        )
        yield Violation("pause", None, None, sentence)
    if plan.max_loss is None and (rules.trade_risk_cap or rules.trade_risk_dollars):
        yield Violation(
            "risk",
            rules.trade_risk_cap or rules.trade_risk_dollars,
            None,
            tr("Your limit on the risk of one trade needs a stop."),
        )


def _gaps(plan: TradePlan, snapshot: Snapshot) -> Iterator[str]:
    unpriced = [symbol for symbol in snapshot.unpriced if symbol != plan.symbol]
    if unpriced:
        yield tr("No fresh price for {symbols}: counted at the last known one.", symbols=listed(unpriced))
    unknown = [symbol for symbol, gain in snapshot.day_gains.items() if gain is None and symbol not in unpriced]
    if unknown:
        yield tr("The daily loss check leaves out {symbols}: the day's change is unknown.", symbols=listed(unknown))
