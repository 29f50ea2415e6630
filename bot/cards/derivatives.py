"""The rows that are particular to options and perpetuals."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from core.broker import Position
from core.chains import Greeks
from core.dates import day_text
from core.instruments import AssetKind
from core.levels import side_of
from core.limits import EXPIRY_GUARD_DAYS
from core.market import FundingRate
from core.money import dollars, exactly, level, plain, signed_dollars, signed_percent, units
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
        trade = f"{units(plan.quantity)} × {plain(contract.strike)} {contract.right}"
        yield "Buy" if side > 0 else "Sell", f"{trade} ({leg.bid:.2f} to {leg.ask:.2f})"
    yield "Expiry", f"{day_text(option.expiry, with_year=True)}, in {plan.days_left} days"
    lasts = ", your limit, today only" if plan.limit_named else " at most"
    yield "Debit", f"{quoted(plan.instrument, plan.limit)} a share{lasts}"
    yield "Most loss", dollars(plan.worst_cost)
    most = most_gain(plan)
    yield "Most gain", "no ceiling" if most is None else dollars(most)
    even = option.break_even(plan.limit)
    yield "Break-even", level(even) + (f" ({signed_percent(even / underlying - 1)})" if underlying else "")


def most_gain(plan: TradePlan) -> Decimal | None:
    option = Option.of(plan.instrument)
    most = option.width or (option.payoff(Decimal(0)) or None)
    return most and plan.quantity * most - plan.worst_cost


def option_exits(plan: TradePlan) -> str:
    option = Option.of(plan.instrument)
    ways = [f"{EXPIRY_GUARD_DAYS} days before expiry"]
    if plan.underlying_stop:
        ways.append(f"if {option.underlying} is {side_of(-option.right.sign)} {level(plan.underlying_stop)}")
    ladder = " The stop moves to break-even at +25%, and to +15% at +40%." if plan.stop else ""
    return f"The desk {'also ' * bool(plan.stop or plan.target)}closes it {', or '.join(ways)}.{ladder}"


def greeks_text(greeks: Greeks | None, quantity: Decimal) -> str:
    if greeks is None:
        return "Greeks: unknown, since a leg's quote implies no volatility."
    delta, gamma, theta, vega = (
        exactly(each) * quantity for each in (greeks.delta, greeks.gamma, greeks.theta, greeks.vega)
    )
    return (
        f"Greeks in all (Black-Scholes): delta {delta:+,.1f} shares · gamma {gamma:+,.2f} · "
        f"theta {signed_dollars(theta)} a day · vega {signed_dollars(vega)} a point"
    )


def perpetual_rows(plan: TradePlan) -> Iterator[Row]:
    if plan.leverage and plan.liquidation and plan.limit and plan.quote:
        yield "Margin", f"{dollars(plan.worst_cost)} at {units(plan.leverage)}x, isolated"
        whole = ", with what you hold" * bool(plan.held)
        yield "Liquidation", f"{level(plan.liquidation)} ({signed_percent(plan.liquidation / plan.limit - 1)}){whole}"
        yield "Funding", _funding(plan.quote.funding, plan.quantity * plan.quote.price * plan.direction)


def position_lines(position: Position, stake: Stake | None, now: datetime) -> Iterator[str]:
    if position.instrument.kind is AssetKind.OPTION and (option := Option.named(position.instrument.symbol)):
        stop = stake.underlying_stop if stake and not stake.no_stop else None
        guard = f" · closes if {option.underlying} reaches {level(stop)}" if stop else ""
        days = option.days_left(now)
        yield f"Expires in {days} days{guard}" if days > 1 else f"Expiry: {day_text(option.expiry)}"
    if stake and stake.closing:
        yield "Being closed"
    if position.leverage:
        margin = f" · margin {dollars(position.margin)}" if position.margin else ""
        liquidation = level(position.liquidation) if position.liquidation else "unknown"
        yield f"{units(position.leverage)}x{margin} · liquidation {liquidation}"
    if position.funding:
        yield f"Funding so far {signed_dollars(position.funding)}"


def _funding(funding: FundingRate | None, value: Decimal) -> str:
    """`value` is negative for a short."""
    if funding is None:
        return "unknown"
    daily = value * funding.rate * 24 / funding.hours
    every = "an hour" if funding.hours == 1 else f"every {funding.hours} hours"
    rate = plain(round(funding.rate * 100, 5))
    return f"{rate}% {every}; you {'pay' if daily >= 0 else 'get'} about {dollars(abs(daily))} a day"
