"""What an option comes to at expiry, as a picture. Nothing here draws."""

from decimal import Decimal

from bot.charts.pictures import Payoff, footer
from core.dates import day_text
from core.language import tr
from core.naming import label_of
from core.options import Option
from core.plans import TradePlan
from core.sources import source_text

_LEAST_SPAN = Decimal("0.05")


def payoff_of(plan: TradePlan) -> Payoff:
    assert plan.quote is not None
    assert plan.limit is not None
    option, now = Option.of(plan.instrument), plan.quote.underlying
    even = option.break_even(plan.limit)
    corners = [each.strike for each, _ in option.legs]
    marks = [*corners, even, now or even]
    margin = max(max(marks) - min(marks), even * _LEAST_SPAN) * Decimal("0.6")
    prices = sorted({max(Decimal(0), min(marks) - margin), *corners, even, max(marks) + margin})
    return Payoff(
        label_of(plan.instrument),
        tr("Profit by {symbol}'s price at expiry, {day}", symbol=option.underlying, day=day_text(option.expiry)),
        footer(source_text(plan.quote.source), plan.quote.as_of),
        [(each, plan.quantity * (option.payoff(each) - plan.limit)) for each in prices],
        corners,
        even,
        now,
    )
