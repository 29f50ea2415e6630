"""The figures of a trade card. Every one comes from the stored plan."""

from collections.abc import Iterator
from decimal import Decimal

from bot.cards import Block, Fields, Text
from bot.cards.derivatives import greeks_text, option_exits, option_rows, perpetual_rows
from core.clock import short_time
from core.exits import covered
from core.instruments import AssetKind
from core.money import ZERO, dollars, level, percent, priced, signed_dollars, signed_percent, units
from core.options import Option, quoted, underlying_symbol
from core.orders import LONG, OrderStatus
from core.plans import Origin, Proposal, TradePlan
from core.requests import Action
from core.wording import exits_text, order_text

_LIMIT_LASTS = {False: " (your limit, until cancelled)", True: " (your limit, today only)"}
_WITHOUT_A_STOP = {True: "all of it is at risk", False: "the loss has no limit"}


def details(proposal: Proposal) -> Iterator[Block]:
    plan = proposal.plan
    if plan.action is Action.CANCEL:
        yield from _cancel_details(plan)
        return
    if plan.action is Action.CLOSE_ALL:
        yield from _closing_details(plan)
        return
    yield Text(_price_line(plan))
    rows = _entry_rows if plan.action.is_entry else _sale_rows if plan.action.is_sale else _protection_rows
    yield Fields(list(rows(proposal)))
    if plan.legs:
        yield Text(option_exits(plan))
        yield Text(greeks_text(plan.greeks, plan.quantity), "quiet")
    if reason := proposal.request.reason:
        yield Text(f"{'Why' if proposal.origin is Origin.PERSON else 'The agent says'}: {reason}")


def _price_line(plan: TradePlan) -> str:
    quote, name = plan.quote, plan.instrument.name
    if quote is None:
        return name
    when = f"({short_time(quote.as_of)}, {quote.source})"
    if plan.instrument.kind is not AssetKind.OPTION:
        return f"{name} is at {priced(quote.price)} {when}"
    underlying = (
        f", with {underlying_symbol(plan.instrument)} at {priced(quote.underlying)}" if quote.underlying else ""
    )
    return f"It is at {quoted(plan.instrument, quote.price)}{underlying} {when}"


def _entry_rows(proposal: Proposal) -> Iterator[tuple[str, str]]:
    plan, exposure = proposal.plan, proposal.review.exposure
    assert plan.limit is not None
    if plan.legs:
        yield from option_rows(plan)
    else:
        bound = "up to" if plan.direction == LONG else "for at least"
        yield "Size", f"{_quantity(plan)}, {bound} {dollars(plan.quantity * plan.limit)}"
        yield "Worst price", level(plan.limit) + (_LIMIT_LASTS[plan.day_only] if plan.limit_named else "")
    yield "Stop", _against(plan.stop, plan)
    if plan.target:
        yield "Target", _against(plan.target, plan)
    if not plan.legs:
        unstopped = f"no stop, so {_WITHOUT_A_STOP[plan.direction == LONG]}"
        yield "Loss if stopped", unstopped if plan.max_loss is None else dollars(plan.max_loss)
    yield from perpetual_rows(plan)
    if exposure:
        yield "Margin of book" if plan.leverage else "Share of book", percent(exposure.order)
        if exposure.sector_name:
            yield (exposure.sector_name, f"{percent(exposure.sector_before)} → {percent(exposure.sector_after)}")
    if plan.held:
        yield "Already held", f"{units(plan.held)}, with {exits_text(plan.exits_before, plan.instrument)}"


def _sale_rows(proposal: Proposal) -> Iterator[tuple[str, str]]:
    plan = proposal.plan
    yield "Size", f"{_quantity(plan)} of {units(plan.held)}"
    yield "Price", _sale_price(plan)
    if plan.stop:
        yield "Stop meanwhile", quoted(plan.instrument, plan.stop)
    if (price := _likely_price(plan)) and plan.average_cost is not None:
        if plan.instrument.kind is not AssetKind.PERPETUAL:
            yield "Proceeds" if plan.direction == LONG else "Cost", f"about {dollars(plan.quantity * price)}"
        yield "P&L", f"about {signed_dollars(_gain(plan, price))}"
    if remaining := plan.held - plan.quantity:
        yield "You keep", f"{units(remaining)}, with {exits_text(plan.exits_after, plan.instrument)}"
    elif plan.exits_before:
        yield "Replaces", exits_text(plan.exits_before, plan.instrument)


def _sale_price(plan: TradePlan) -> str:
    if plan.limit:
        return (
            f"{quoted(plan.instrument, plan.limit)} or better, {'today only' if plan.day_only else 'until cancelled'}"
        )
    if plan.instrument.kind is not AssetKind.OPTION:
        return "at market"
    touch, name = _touch(plan), "bid" if plan.direction == LONG else "offer"
    now = f" (the {name} is {quoted(plan.instrument, touch)})" if touch is not None else ""
    return f"a limit that gives way each minute until it fills{now}"


def _protection_rows(proposal: Proposal) -> Iterator[tuple[str, str]]:
    plan = proposal.plan
    yield "Before", exits_text(plan.exits_before, plan.instrument)
    yield "After", exits_text(plan.exits_after, plan.instrument)
    if plan.stop and plan.average_cost is not None:
        yield "P&L if stopped", signed_dollars(_gain(plan, plan.stop))
    if bare := plan.quantity - covered(each for each in plan.exits_after if each.stop):
        yield "With no stop", units(bare)


def _cancel_details(plan: TradePlan) -> Iterator[Block]:
    yield Text("\n".join(f"• {order_text(order)}" for order in plan.cancels))
    if plan.stop:
        yield Text(f"These shares keep their stop at {quoted(plan.instrument, plan.stop)}.")
    if any(order.stop and order.status is OrderStatus.WORKING for order in plan.cancels):
        yield Text(f"⚠️ This leaves {units(plan.quantity)} {plan.symbol} with no stop.")


def _closing_details(plan: TradePlan) -> Iterator[Block]:
    sales = [each for each in plan.parts if each.action.is_sale]
    prices = [None if each.average_cost is None else _likely_price(each) for each in sales]
    rows = [
        (each.title, f"P&L about {signed_dollars(_gain(each, price))}" if price else "P&L unknown")
        for each, price in zip(sales, prices, strict=True)
    ]
    if len(sales) > 1 and all(prices):
        total = sum((_gain(each, price) for each, price in zip(sales, prices, strict=True) if price), ZERO)
        rows.append(("In all", f"P&L about {signed_dollars(total)}"))
    if rows:
        worked = any(each.instrument.kind is AssetKind.OPTION for each in sales)
        how = "At market; options at a limit that gives way each minute." if worked else "At market."
        yield Text(f"{how} Each position's stop and target go with it.")
        yield Fields(rows)
    yield Text(
        "\n".join(f"• Cancel: {order_text(each.cancels[0])}" for each in plan.parts if each.action is Action.CANCEL)
    )


def _likely_price(sale: TradePlan) -> Decimal | None:
    prices = filter(None, (sale.limit, _touch(sale)))
    return max(prices, key=lambda price: price * sale.direction, default=None)


def _touch(sale: TradePlan) -> Decimal | None:
    """What closing at once would get."""
    if sale.quote is None or sale.instrument.kind is not AssetKind.OPTION:
        return sale.quote.price if sale.quote else None
    return sale.quote.bid if sale.direction == LONG else sale.quote.ask


def _gain(plan: TradePlan, price: Decimal) -> Decimal:
    assert plan.average_cost is not None
    return plan.quantity * (price - plan.average_cost) * plan.direction


def _quantity(plan: TradePlan) -> str:
    if plan.instrument.is_crypto:
        return f"{units(plan.quantity)} {plan.symbol.rpartition('-')[0]}"
    option = Option.named(plan.symbol)
    unit = "share" if option is None else "spread" if option.short else "contract"
    return f"{units(plan.quantity)} {unit}{'s' * (plan.quantity != 1)}"


def _against(price: Decimal | None, entry: TradePlan) -> str:
    assert entry.limit is not None
    return "none" if price is None else f"{quoted(entry.instrument, price)} ({signed_percent(price / entry.limit - 1)})"
