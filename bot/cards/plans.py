"""The figures of a trade card. Every one comes from the stored plan."""

from collections.abc import Iterator
from decimal import Decimal

from bot.cards import Block, Fields, Text
from bot.cards.derivatives import greeks_text, option_exits, option_rows, perpetual_rows
from core.clock import short_time
from core.exits import covered
from core.instruments import AssetKind
from core.language import tr, tr_context, tr_later, tr_plural
from core.money import ZERO, dollars, level, percent, priced, signed_dollars, signed_percent, units
from core.naming import counted, name_of
from core.options import Option, quoted, underlying_symbol
from core.orders import LONG, SHORT, OrderStatus, Role
from core.plans import Origin, Proposal, TradePlan
from core.requests import Action
from core.sectors import sector_name
from core.sources import source_text
from core.wording import clauses, exits_text, order_text, role_name

_LIMIT_LASTS = {
    False: tr_later("{price} (your limit, until cancelled)"),
    True: tr_later("{price} (your limit, today only)"),
}
_WITHOUT_A_STOP = {
    LONG: tr_later("no stop, so all of it is at risk"),
    SHORT: tr_later("no stop, so the loss has no limit"),
}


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
        yield Text(
            tr("Why: {reason}", reason=reason)
            if proposal.origin is Origin.PERSON
            else tr("The agent says: {reason}", reason=reason)
        )


def _price_line(plan: TradePlan) -> str:
    quote, name = plan.quote, name_of(plan.instrument)
    if quote is None:
        return name
    when = clauses([short_time(quote.as_of), source_text(quote.source)])
    if plan.instrument.kind is not AssetKind.OPTION:
        return tr("{name} is at {price} ({when})", name=name, price=priced(quote.price), when=when)
    price, symbol = quoted(plan.instrument, quote.price), underlying_symbol(plan.instrument)
    if quote.underlying:
        return tr(
            "It is at {price}, with {symbol} at {underlying} ({when})",
            price=price,
            symbol=symbol,
            underlying=priced(quote.underlying),
            when=when,
        )
    return tr("It is at {price} ({when})", price=price, when=when)


def _entry_rows(proposal: Proposal) -> Iterator[tuple[str, str]]:
    plan, exposure = proposal.plan, proposal.review.exposure
    assert plan.limit is not None
    if plan.legs:
        yield from option_rows(plan)
    else:
        size, value, price = _quantity(plan), dollars(plan.quantity * plan.limit), level(plan.limit)
        yield (
            tr_context("of an order", "Size"),
            tr("{size}, up to {value}", size=size, value=value)
            if plan.direction == LONG
            else tr("{size}, for at least {value}", size=size, value=value),
        )
        yield tr("Worst price"), tr(_LIMIT_LASTS[plan.day_only], price=price) if plan.limit_named else price
    yield role_name(Role.STOP), _against(plan.stop, plan)
    if plan.target:
        yield role_name(Role.TARGET), _against(plan.target, plan)
    if not plan.legs:
        unstopped = tr(_WITHOUT_A_STOP[plan.direction])
        yield tr("Loss if stopped"), unstopped if plan.max_loss is None else dollars(plan.max_loss)
    yield from perpetual_rows(plan)
    if exposure:
        yield tr("Margin of book") if plan.leverage else tr("Share of book"), percent(exposure.order)
        if exposure.sector_name:
            yield (
                sector_name(exposure.sector_name),
                f"{percent(exposure.sector_before)} → {percent(exposure.sector_after)}",
            )
    if plan.held:
        yield (
            tr("Already held"),
            tr(
                "{quantity}, with {exits}",
                quantity=units(plan.held),
                exits=exits_text(plan.exits_before, plan.instrument),
            ),
        )


def _sale_rows(proposal: Proposal) -> Iterator[tuple[str, str]]:
    plan = proposal.plan
    yield tr_context("of an order", "Size"), tr("{size} of {held}", size=_quantity(plan), held=units(plan.held))
    yield tr("Price"), _sale_price(plan)
    if plan.stop:
        yield tr("Stop meanwhile"), quoted(plan.instrument, plan.stop)
    if (price := _likely_price(plan)) and plan.average_cost is not None:
        if plan.instrument.kind is not AssetKind.PERPETUAL:
            name = tr("Proceeds") if plan.direction == LONG else tr_context("of covering", "Cost")
            yield name, tr("about {amount}", amount=dollars(plan.quantity * price))
        yield tr("P&L"), tr("about {amount}", amount=signed_dollars(_gain(plan, price)))
    if remaining := plan.held - plan.quantity:
        yield (
            tr("You keep"),
            tr(
                "{quantity}, with {exits}",
                quantity=units(remaining),
                exits=exits_text(plan.exits_after, plan.instrument),
            ),
        )
    elif plan.exits_before:
        yield tr("Replaces"), exits_text(plan.exits_before, plan.instrument)


def _sale_price(plan: TradePlan) -> str:
    if plan.limit:
        limit = quoted(plan.instrument, plan.limit)
        return (
            tr("{limit} or better, today only", limit=limit)
            if plan.day_only
            else tr("{limit} or better, until cancelled", limit=limit)
        )
    if plan.instrument.kind is not AssetKind.OPTION:
        return tr("at market")
    how = tr("a limit that gives way each minute until it fills")
    if (touch := _touch(plan)) is None:
        return how
    price = quoted(plan.instrument, touch)
    return (
        tr("{how} (the bid is {price})", how=how, price=price)
        if plan.direction == LONG
        else tr("{how} (the offer is {price})", how=how, price=price)
    )


def _protection_rows(proposal: Proposal) -> Iterator[tuple[str, str]]:
    plan = proposal.plan
    yield tr_context("a change", "Before"), exits_text(plan.exits_before, plan.instrument)
    yield tr_context("a change", "After"), exits_text(plan.exits_after, plan.instrument)
    if plan.stop and plan.average_cost is not None:
        yield tr("P&L if stopped"), signed_dollars(_gain(plan, plan.stop))
    if bare := plan.quantity - covered(each for each in plan.exits_after if each.stop):
        yield tr("With no stop"), units(bare)


def _cancel_details(plan: TradePlan) -> Iterator[Block]:
    yield Text("\n".join(f"• {order_text(order)}" for order in plan.cancels))
    if plan.stop:
        yield Text(tr("These shares keep their stop at {stop}.", stop=quoted(plan.instrument, plan.stop)))
    if any(order.stop and order.status is OrderStatus.WORKING for order in plan.cancels):
        yield Text(
            tr("⚠️ This leaves {holding} with no stop.", holding=counted(plan.instrument, plan.quantity, by_symbol=True))
        )


def _closing_details(plan: TradePlan) -> Iterator[Block]:
    sales = [each for each in plan.parts if each.action.is_sale]
    prices = [None if each.average_cost is None else _likely_price(each) for each in sales]
    rows = [
        (
            each.title,
            tr("P&L about {amount}", amount=signed_dollars(_gain(each, price))) if price else tr("P&L unknown"),
        )
        for each, price in zip(sales, prices, strict=True)
    ]
    if len(sales) > 1 and all(prices):
        total = sum((_gain(each, price) for each, price in zip(sales, prices, strict=True) if price), ZERO)
        rows.append((tr("In all"), tr("P&L about {amount}", amount=signed_dollars(total))))
    if rows:
        worked = any(each.instrument.kind is AssetKind.OPTION for each in sales)
        how = tr("At market; options at a limit that gives way each minute.") if worked else tr("At market.")
        yield Text(how + " " + tr("Each position's stop and target go with it."))
        yield Fields(rows)
    yield Text(
        "\n".join(
            tr("• Cancel: {order}", order=order_text(each.cancels[0]))
            for each in plan.parts
            if each.action is Action.CANCEL
        )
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
    count, shown = plan.quantity, units(plan.quantity)
    if option is None:
        return tr_plural("{quantity} share", "{quantity} shares", count, quantity=shown)
    if option.short:
        return tr_plural("{quantity} spread", "{quantity} spreads", count, quantity=shown)
    return tr_plural("{quantity} contract", "{quantity} contracts", count, quantity=shown)


def _against(price: Decimal | None, entry: TradePlan) -> str:
    assert entry.limit is not None
    return (
        tr("none")
        if price is None
        else f"{quoted(entry.instrument, price)} ({signed_percent(price / entry.limit - 1)})"
    )
