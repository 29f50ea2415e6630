"""The guard's limits that a smaller order could meet, and what counts against each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from core.instruments import INDEX_FUNDS, SWEEP_FUND, AssetKind, Instrument
from core.language import tr, tr_later
from core.limits import Rules
from core.money import ZERO, dollars, is_whole, percent, to_cents
from core.options import underlying_symbol
from core.plans import Exposure, TradePlan, Violation
from core.sectors import COINS, UNKNOWN_SECTOR, sector_name
from core.sizing import fitted, is_large_enough
from core.snapshot import Snapshot

_OVER_ITS_SHARE = {
    "premium": tr_later("Its premium would be {share} of the book; the premium limit is {cap}."),
    "options": tr_later("All options would be {share} of the book; the options limit is {cap}."),
    "margin": tr_later("Margin in use would be {share} of the book; the margin limit is {cap}."),
    "symbol": tr_later("{subject} would be {share} of the book; the symbol limit is {cap}."),
    "sector": tr_later("{subject} would be {share} of the book; the sector limit is {cap}."),
}


@dataclass(frozen=True)
class Cap:
    """A limit that a smaller order could meet. `room` is the dollars left under it."""

    room: Decimal
    violation: Violation


def caps_on(plan: TradePlan, snapshot: Snapshot) -> list[Cap]:
    """All that apply, whether or not the plan is within them."""
    return [*_size_caps(plan, snapshot), *_risk_caps(plan, snapshot)]


def exposure_of(plan: TradePlan, snapshot: Snapshot) -> Exposure:
    sector, equity = sector_of(plan.instrument, snapshot), snapshot.sure_equity
    in_sector = _in_sector(sector, snapshot)
    return Exposure(
        order=plan.worst_cost / equity,
        sector_name=sector,
        sector_before=in_sector / equity,
        sector_after=(in_sector + plan.worst_cost) / equity,
    )


def largest_within(plan: TradePlan, snapshot: Snapshot, room: Decimal) -> Decimal | None:
    assert plan.limit is not None
    in_fractions = plan.instrument.is_crypto or not is_whole(plan.quantity)
    if room < plan.unit_cost and not in_fractions:
        return None
    dealing = snapshot.dealings[plan.symbol]
    quantity = fitted(max(room, ZERO) / plan.unit_cost, plan.instrument, dealing, in_fractions)
    return quantity if is_large_enough(quantity, plan.limit, dealing) else None


def sector_of(instrument: Instrument, snapshot: Snapshot) -> str | None:
    """None for what the sector cap leaves out."""
    if underlying_symbol(instrument) in INDEX_FUNDS or instrument.symbol == SWEEP_FUND:
        return None
    if instrument.is_crypto:
        return None if snapshot.capabilities.kinds <= {AssetKind.COIN, AssetKind.PERPETUAL} else COINS
    return snapshot.sectors.get(instrument.symbol, UNKNOWN_SECTOR)


def sector_cap(sector: str, rules: Rules) -> Decimal:
    return rules.sector_caps.get(sector, rules.sector_cap)


def sector_exposures(snapshot: Snapshot) -> dict[str, Decimal]:
    """In dollars, as the guard counts them."""
    instruments = [each.instrument for each in snapshot.positions.values()]
    instruments += [each.instrument for each in snapshot.commitments]
    sectors = dict.fromkeys(sector for each in instruments if (sector := sector_of(each, snapshot)))
    return {sector: _in_sector(sector, snapshot) for sector in sectors}


def _size_caps(plan: TradePlan, snapshot: Snapshot) -> Iterator[Cap]:
    rules = snapshot.book.rules

    def share_cap(rule: str, cap: Decimal, used: Decimal, subject: str = "") -> Cap:
        share = (used + plan.worst_cost) / snapshot.sure_equity
        shown = f"{share * 100:.2f}%" if percent(share) == percent(cap) else percent(share)
        sentence = tr(_OVER_ITS_SHARE[rule], subject=subject, share=shown, cap=percent(cap))
        return Cap(cap * snapshot.sure_equity - used, Violation(rule, cap, round(share, 6), sentence))

    symbol, kind = underlying_symbol(plan.instrument), plan.instrument.kind
    if kind is AssetKind.OPTION:
        yield share_cap("premium", rules.trade_premium_cap, ZERO)
        yield share_cap("options", rules.total_premium_cap, _counted(snapshot, lambda e: e.kind is kind))
    if kind is AssetKind.PERPETUAL:
        yield share_cap("margin", rules.margin_use_cap, _counted(snapshot, lambda e: e.kind is kind))
    if symbol != SWEEP_FUND:
        cap = rules.index_fund_cap if symbol in INDEX_FUNDS else rules.symbol_cap
        subject = tr("The margin of {symbol}", symbol=symbol) if plan.leverage else symbol
        yield share_cap("symbol", cap, _counted(snapshot, lambda each: underlying_symbol(each) == symbol), subject)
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
    yield Cap(spendable / with_commission, Violation("borrowing", cash, needed, sentence))


def _risk_caps(plan: TradePlan, snapshot: Snapshot) -> Iterator[Cap]:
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
        yield Cap(to_cents(most * cost_a_dollar), Violation("risk", cap, round(share, 6), sentence))
    if cap := rules.trade_risk_dollars:
        sentence = tr("It risks {loss}; your limit is {cap} a trade.", loss=dollars(loss), cap=dollars(cap))
        yield Cap(to_cents(cap * cost_a_dollar), Violation("risk", cap, loss, sentence))


def _in_sector(sector: str | None, snapshot: Snapshot) -> Decimal:
    return _counted(snapshot, lambda each: sector_of(each, snapshot) == sector)


def _counted(snapshot: Snapshot, counts: Callable[[Instrument], bool]) -> Decimal:
    held = (each.exposure(snapshot.price(each)) for each in snapshot.positions.values() if counts(each.instrument))
    promised = (each.value for each in snapshot.commitments if counts(each.instrument))
    return sum(held, ZERO) + sum(promised, ZERO)
