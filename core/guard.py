"""The guard: the limits that block an entry. It never looks at an exit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from core.clock import short_time
from core.house_rules import sector_name
from core.instruments import INDEX_FUNDS, SWEEP_FUND, AssetKind, Instrument
from core.language import listed, tr, tr_later
from core.limits import STALE_AFTER, Rules
from core.money import ZERO, dollars, is_whole, percent, to_cents, units
from core.options import base_symbol, underlying_symbol
from core.orders import SHORT
from core.perpetuals import leverage_in_use
from core.plans import Exposure, Review, TradePlan, Violation
from core.sizing import fitted, is_large_enough
from core.snapshot import Snapshot

_FRACTION_STEP = Decimal("0.000001")
_OVER_ITS_SHARE = {
    "premium": tr_later("Its premium would be {share} of the book; the premium limit is {cap}."),
    "options": tr_later("All options would be {share} of the book; the options limit is {cap}."),
    "margin": tr_later("Margin in use would be {share} of the book; the margin limit is {cap}."),
    "symbol": tr_later("{subject} would be {share} of the book; the symbol limit is {cap}."),
    "sector": tr_later("{subject} would be {share} of the book; the sector limit is {cap}."),
}


@dataclass(frozen=True)
class _Cap:
    """A limit that a smaller order could meet. `room` is the dollars left under it."""

    room: Decimal
    violation: Violation


def review_entry(plan: TradePlan, snapshot: Snapshot) -> Review:
    """Counts the entry at its worst price, on top of all that is held, on order and in flight."""
    if snapshot.sure_equity <= 0:
        return Review((Violation("borrowing", ZERO, snapshot.sure_equity, tr("The book has no equity to buy with.")),))
    stoppages = (*_stoppages(plan, snapshot), *_standing(plan, snapshot), *_house_rules(plan, snapshot))
    stoppages += tuple(_leverage(plan, snapshot))
    caps = (*_caps(plan, snapshot), *_risk_caps(plan, snapshot))
    broken = tuple(cap.violation for cap in caps if plan.worst_cost > cap.room)
    largest = _largest(plan, snapshot, min(cap.room for cap in caps)) if broken and not stoppages else None
    sector = sector_of(plan.instrument, snapshot)
    in_sector = _in_sector(sector, snapshot)
    return Review(
        violations=stoppages + broken,
        warnings=tuple(_gaps(plan, snapshot)),
        largest_quantity=largest,
        exposure=Exposure(
            order=plan.worst_cost / snapshot.sure_equity,
            sector_name=sector,
            sector_before=in_sector / snapshot.sure_equity,
            sector_after=(in_sector + plan.worst_cost) / snapshot.sure_equity,
        ),
    )


def sector_of(instrument: Instrument, snapshot: Snapshot) -> str | None:
    """None for what the sector cap leaves out."""
    if underlying_symbol(instrument) in INDEX_FUNDS or instrument.symbol == SWEEP_FUND:
        return None
    if instrument.is_crypto:
        return None if snapshot.capabilities.kinds <= {AssetKind.COIN, AssetKind.PERPETUAL} else "Coins"
    return snapshot.sectors.get(instrument.symbol, "Unknown sector")


def daily_loss_reached(snapshot: Snapshot) -> bool:
    return -snapshot.day_return >= snapshot.book.rules.daily_loss_cap


def sector_cap(sector: str, rules: Rules) -> Decimal:
    return rules.sector_caps.get(sector, rules.sector_cap)


def sector_exposures(snapshot: Snapshot) -> dict[str, Decimal]:
    """In dollars, as the guard counts them."""
    instruments = [each.instrument for each in snapshot.positions.values()]
    instruments += [each.instrument for each in snapshot.commitments]
    sectors = dict.fromkeys(sector for each in instruments if (sector := sector_of(each, snapshot)))
    return {sector: _in_sector(sector, snapshot) for sector in sectors}


def paused_until(snapshot: Snapshot) -> datetime | None:
    pause, stopped = snapshot.book.rules.stop_out_pause, snapshot.last_stop_out
    until = stopped.fill.at + pause if pause and stopped and stopped.fill else None
    return until if until and snapshot.now < until else None


def _stoppages(plan: TradePlan, snapshot: Snapshot) -> Iterator[Violation]:
    """Blocks that no size would pass."""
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
            loss.quantize(_FRACTION_STEP),
            tr(
                "The day's loss reached the {cap} limit (the book is now at {change}), which stops entries until the "
                "next session.",
                cap=percent(book.rules.daily_loss_cap),
                change=percent(-loss),
            ),
        )


def _standing(plan: TradePlan, snapshot: Snapshot) -> Iterator[Violation]:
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


def _risk_caps(plan: TradePlan, snapshot: Snapshot) -> Iterator[_Cap]:
    rules, loss = snapshot.book.rules, plan.max_loss
    if not loss or not plan.unit_risk:
        return
    cost_a_dollar = plan.unit_cost / plan.unit_risk
    if cap := rules.trade_risk_cap:
        share, most = loss / snapshot.sure_equity, cap * snapshot.sure_equity
        sentence = tr(
            "It risks {loss} ({share}); your limit is {cap} a trade, {most}.",
            loss=dollars(loss),
            share=percent(share),
            cap=percent(cap),
            most=dollars(most),
        )
        yield _Cap(to_cents(most * cost_a_dollar), Violation("risk", cap, share.quantize(_FRACTION_STEP), sentence))
    if cap := rules.trade_risk_dollars:
        sentence = tr("It risks {loss}; your limit is {cap} a trade.", loss=dollars(loss), cap=dollars(cap))
        yield _Cap(to_cents(cap * cost_a_dollar), Violation("risk", cap, loss, sentence))


def _caps(plan: TradePlan, snapshot: Snapshot) -> Iterator[_Cap]:
    rules = snapshot.book.rules

    def share_cap(rule: str, cap: Decimal, used: Decimal, subject: str = "") -> _Cap:
        share = (used + plan.worst_cost) / snapshot.sure_equity
        shown = f"{share * 100:.2f}%" if percent(share) == percent(cap) else percent(share)
        sentence = tr(_OVER_ITS_SHARE[rule], subject=subject, share=shown, cap=percent(cap))
        return _Cap(cap * snapshot.sure_equity - used, Violation(rule, cap, share.quantize(_FRACTION_STEP), sentence))

    symbol, kind = underlying_symbol(plan.instrument), plan.instrument.kind
    if kind is AssetKind.OPTION:
        yield share_cap("premium", rules.trade_premium_cap, ZERO)
        yield share_cap("options", rules.total_premium_cap, _exposure(snapshot, lambda e: e.kind is kind))
    if kind is AssetKind.PERPETUAL:
        yield share_cap("margin", rules.margin_use_cap, _exposure(snapshot, lambda e: e.kind is kind))
    if symbol != SWEEP_FUND:
        cap = rules.index_fund_cap if symbol in INDEX_FUNDS else rules.symbol_cap
        subject = tr("The margin of {symbol}", symbol=symbol) if plan.leverage else symbol
        yield share_cap("symbol", cap, _exposure(snapshot, lambda each: underlying_symbol(each) == symbol), subject)
    if sector := sector_of(plan.instrument, snapshot):
        yield share_cap("sector", sector_cap(sector, rules), _in_sector(sector, snapshot), sector_name(sector))
    with_commission = 1 + snapshot.capabilities.commission_rate * (plan.leverage or 1)
    spendable = snapshot.spendable(plan.instrument)
    cash, needed = to_cents(spendable), to_cents(plan.worst_cost * with_commission)
    if rules.margin:
        sentence = tr("It needs {needed} and the broker allows {cash}.", needed=dollars(needed), cash=dollars(cash))
    else:
        sentence = tr(
            "It needs {needed} and {cash} of cash is free; the desk does not borrow.",
            needed=dollars(needed),
            cash=dollars(cash),
        )
    if plan.instrument.is_crypto and snapshot.swept_shares and not snapshot.is_open(SWEEP_FUND):
        sentence += " " + tr("What is in {fund} can be used once its market opens.", fund=SWEEP_FUND)
    yield _Cap(spendable / with_commission, Violation("borrowing", cash, needed, sentence))


def _in_sector(sector: str | None, snapshot: Snapshot) -> Decimal:
    return _exposure(snapshot, lambda each: sector_of(each, snapshot) == sector)


def _exposure(snapshot: Snapshot, counts: Callable[[Instrument], bool]) -> Decimal:
    held = (each.exposure(snapshot.price(each)) for each in snapshot.positions.values() if counts(each.instrument))
    promised = (each.value for each in snapshot.commitments if counts(each.instrument))
    return sum(held, ZERO) + sum(promised, ZERO)


def _largest(plan: TradePlan, snapshot: Snapshot, room: Decimal) -> Decimal | None:
    assert plan.limit is not None
    in_fractions = plan.instrument.is_crypto or not is_whole(plan.quantity)
    if room < plan.unit_cost and not in_fractions:
        return None
    dealing = snapshot.dealings[plan.symbol]
    quantity = fitted(max(room, ZERO) / plan.unit_cost, plan.instrument, dealing, in_fractions)
    return quantity if is_large_enough(quantity, plan.limit, dealing) else None


def _gaps(plan: TradePlan, snapshot: Snapshot) -> Iterator[str]:
    unpriced = [symbol for symbol in snapshot.unpriced if symbol != plan.symbol]
    if unpriced:
        yield tr("No fresh price for {symbols}: counted at the last known one.", symbols=listed(unpriced))
    unknown = [symbol for symbol, gain in snapshot.day_gains.items() if gain is None and symbol not in unpriced]
    if unknown:
        yield tr("The daily loss check leaves out {symbols}: the day's change is unknown.", symbols=listed(unknown))
