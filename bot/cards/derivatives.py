"""The rows that are particular to options and perpetuals."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from core.broker import Position
from core.chains import Greeks
from core.dates import day_text
from core.instruments import AssetKind
from core.language import tr, tr_context, tr_plural
from core.levels import by_side
from core.limits import EXPIRY_GUARD_DAYS
from core.market import FundingRate
from core.money import dollars, exactly, level, plain, signed_dollars, signed_percent, units
from core.naming import leg_name
from core.options import Option, quoted
from core.plans import TradePlan
from core.stakes import Stake

Row = tuple[str, str]


def option_rows(plan: TradePlan) -> Iterator[Row]:
    """An entry's legs, and what it can come to at expiry. All is reckoned from the worst price."""
    assert plan.limit is not None
    assert plan.quote is not None
    option, underlying = Option.of(plan.instrument), plan.quote.underlying
    for leg, (contract, side) in zip(plan.legs, option.legs, strict=True):
        trade = f"{units(plan.quantity)} × {leg_name(contract)}"
        yield (
            tr("Buy") if side > 0 else tr("Sell"),
            tr("{trade} ({bid:.2f} to {ask:.2f})", trade=trade, bid=leg.bid, ask=leg.ask),
        )
    yield (
        tr_context("its day", "Expiry"),
        tr("{day}, in {days} days", day=day_text(option.expiry, with_year=True), days=plan.days_left),
    )
    debit = quoted(plan.instrument, plan.limit)
    yield (
        tr("Debit"),
        tr("{debit} a share, your limit, today only", debit=debit)
        if plan.limit_named
        else tr("{debit} a share at most", debit=debit),
    )
    yield tr("Most loss"), dollars(plan.worst_cost)
    most = most_gain(plan)
    yield tr("Most gain"), tr("no ceiling") if most is None else dollars(most)
    even = option.break_even(plan.limit)
    yield (
        tr_context("at expiry", "Break-even"),
        level(even) + (f" ({signed_percent(even / underlying - 1)})" if underlying else ""),
    )


def most_gain(plan: TradePlan) -> Decimal | None:
    option = Option.of(plan.instrument)
    most = option.width or (option.payoff(Decimal(0)) or None)
    return most and plan.quantity * most - plan.worst_cost


def option_exits(plan: TradePlan) -> str:
    option = Option.of(plan.instrument)
    when = tr("{days} days before expiry", days=EXPIRY_GUARD_DAYS)
    if plan.underlying_stop:
        symbol, price = option.underlying, level(plan.underlying_stop)
        when = by_side(
            -option.right.sign,
            tr("{when}, or if {symbol} is below {price}", when=when, symbol=symbol, price=price),
            tr("{when}, or if {symbol} is above {price}", when=when, symbol=symbol, price=price),
        )
    closes = (
        tr("The desk also closes it {when}.", when=when)
        if plan.stop or plan.target
        else tr("The desk closes it {when}.", when=when)
    )
    ladder = tr("The stop moves to break-even at +25%, and to +15% at +40%.")
    return f"{closes} {ladder}" if plan.stop else closes


def greeks_text(greeks: Greeks | None, quantity: Decimal) -> str:
    if greeks is None:
        return tr("Greeks: unknown, since a leg's quote implies no volatility.")
    delta, gamma, theta, vega = (
        exactly(each) * quantity for each in (greeks.delta, greeks.gamma, greeks.theta, greeks.vega)
    )
    return tr(
        "Greeks in all (Black-Scholes): delta {delta:+,.1f} shares · gamma {gamma:+,.2f} · theta {theta} a day · vega "
        "{vega} a point",
        delta=delta,
        gamma=gamma,
        theta=signed_dollars(theta),
        vega=signed_dollars(vega),
    )


def perpetual_rows(plan: TradePlan) -> Iterator[Row]:
    if plan.leverage and plan.liquidation and plan.limit and plan.quote:
        yield (
            tr_context("of a perpetual", "Margin"),
            tr("{margin} at {leverage}x, isolated", margin=dollars(plan.worst_cost), leverage=units(plan.leverage)),
        )
        price = f"{level(plan.liquidation)} ({signed_percent(plan.liquidation / plan.limit - 1)})"
        yield (
            tr_context("its price", "Liquidation"),
            tr("{price}, with what you hold", price=price) if plan.held else price,
        )
        yield tr("Funding"), _funding(plan.quote.funding, plan.quantity * plan.quote.price * plan.direction)


def position_lines(position: Position, stake: Stake | None, now: datetime) -> Iterator[str]:
    if position.instrument.kind is AssetKind.OPTION and (option := Option.named(position.instrument.symbol)):
        stop = stake.underlying_stop if stake and not stake.no_stop else None
        guard = (
            " · " + tr("closes if {underlying} reaches {stop}", underlying=option.underlying, stop=level(stop))
            if stop
            else ""
        )
        days = option.days_left(now)
        yield (
            tr("Expires in {days} days", days=days) + guard
            if days > 1
            else tr("Expiry: {day}", day=day_text(option.expiry))
        )
    if stake and stake.closing:
        yield tr("Being closed")
    if position.leverage:
        margin = " · " + tr("margin {margin}", margin=dollars(position.margin)) if position.margin else ""
        liquidation = level(position.liquidation) if position.liquidation else tr("unknown")
        yield tr(
            "{leverage}x{margin} · liquidation {liquidation}",
            leverage=units(position.leverage),
            margin=margin,
            liquidation=liquidation,
        )
    if position.funding:
        yield tr("Funding so far {funding}", funding=signed_dollars(position.funding))


def _funding(funding: FundingRate | None, value: Decimal) -> str:
    """`value` is negative for a short."""
    if funding is None:
        return tr("unknown")
    daily = value * funding.rate * 24 / funding.hours
    rate, cost = plain(round(funding.rate * 100, 5)), dollars(abs(daily))
    often = tr_plural("{rate}% an hour", "{rate}% every {count} hours", funding.hours, rate=rate)
    return (
        tr("{often}; you pay about {cost} a day", often=often, cost=cost)
        if daily >= 0
        else tr("{often}; you get about {cost} a day", often=often, cost=cost)
    )
