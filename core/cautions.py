"""What a card must say beyond its figures: above all, which exits the broker will not hold."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal

from core.broker import Dealing
from core.exits import Exit, covered, merged
from core.instruments import SWEEP_FUND, AssetKind
from core.language import tr
from core.levels import by_side
from core.money import ZERO, dollars, level, percent, units
from core.options import quoted
from core.orders import SHORT, Side
from core.plans import TradePlan
from core.protection import Protection
from core.requests import Action
from core.snapshot import Snapshot
from core.stakes import CLOSING_PAUSE
from core.steps import funding_shares, sets_exits_aside, ties_a_stop
from core.wording import order_text, watched_text

_FAR_FROM_THE_MARKET = Decimal("0.2")


def entry_cautions(plan: TradePlan, snapshot: Snapshot) -> Iterator[str]:
    dealing, protection = snapshot.dealings[plan.symbol], snapshot.protection(plan.symbol)
    if plan.limit_named and plan.quote and plan.limit and not plan.legs:
        better_by = (1 - plan.limit / plan.quote.price) * plan.direction
        if better_by < 0:
            near = quoted(plan.instrument, plan.quote.price)
            yield by_side(
                plan.direction,
                tr("Your limit is below the market, so it would fill near {near}.", near=near),
                tr("Your limit is above the market, so it would fill near {near}.", near=near),
            )
        if better_by > _FAR_FROM_THE_MARKET:
            away = percent(better_by)
            yield by_side(
                -plan.direction,
                tr("Your limit is {away} below the market.", away=away),
                tr("Your limit is {away} above the market.", away=away),
            )
    if plan.direction == SHORT and not plan.leverage:
        yield tr("A short's loss has no ceiling, and a gap can jump its stop.")
    if plan.limit and plan.quote and plan.quote.ask and plan.legs and plan.limit < plan.quote.ask:
        yield tr(
            "Your limit is below the offer of {ask}, so it may not fill.", ask=quoted(plan.instrument, plan.quote.ask)
        )
    if not dealing.links(plan.quantity):
        yield from _unheld([Exit(plan.quantity, plan.stop, plan.target)], plan, dealing)
    if sets_exits_aside(plan, protection, dealing):
        yield tr(
            "The broker will not take this beside your {symbol} exits, so they are lifted until it has filled. "
            "Until then they work only while the desk is running.",
            symbol=plan.symbol,
        )
        yield from _given_up(protection)
    if shares := funding_shares(plan, snapshot):
        yield tr("About {shares} {fund} are sold first, to pay for it.", shares=units(shares), fund=SWEEP_FUND)
    elif plan.worst_cost > max(snapshot.free_cash, ZERO) and snapshot.book.rules.margin:
        yield tr("This borrows on margin.")


def exit_cautions(plan: TradePlan, snapshot: Snapshot) -> Iterator[str]:
    if plan.action is Action.CANCEL:
        if (order := plan.cancels[0]).is_entry and order.fill:
            yield tr("The {filled} that have filled stay, and get their own exits.", filled=units(order.filled))
        if order.worked:
            minutes = CLOSING_PAUSE.seconds // 60
            yield tr(
                "Its exits and the expiry guard wait {minutes} minutes, and then close it if they still call for it.",
                minutes=minutes,
            )
        return
    dealing, protection = snapshot.dealings[plan.symbol], snapshot.protection(plan.symbol)
    if not snapshot.fresh_quote(plan.symbol):
        yield tr("There is no fresh price for {symbol}. An exit does not wait for one.", symbol=plan.symbol)
    for order in plan.cancels:
        yield tr(
            "The broker will not take this beside your order to {order}, so that is cancelled.", order=order_text(order)
        )
    if plan.action.is_sale and protection.entries and not plan.cancels:
        if protection.entries[0].side is Side.BUY:
            yield tr("Your open order to buy {symbol} stays; /cancel removes it.", symbol=plan.symbol)
        else:
            yield tr("Your open order to sell {symbol} stays; /cancel removes it.", symbol=plan.symbol)
    if plan.quote and plan.limit and (plan.quote.price - plan.limit) * plan.direction > 0:
        near = quoted(plan.instrument, plan.quote.price)
        yield by_side(
            -plan.direction,
            tr("Your limit is below the market, so this sells at once, near {near}.", near=near),
            tr("Your limit is above the market, so this covers at once, near {near}.", near=near),
        )
    if plan.action.is_sale and plan.stop and not ties_a_stop(plan, dealing):
        yield tr("If this has to wait, its stop works only while the desk is running.")
    if plan.action is Action.PROTECT and protection.entries and dealing.refuses_both_sides:
        yield tr(
            "While your entry is open, the broker may refuse these; they then work only while the desk is running."
        )
    if plan.action is Action.PROTECT or plan.quantity > protection.sellable - covered(map(Exit.of, protection.resting)):
        yield from _given_up(protection) if plan.exits_after else ()
    if plan.action is Action.PROTECT:
        if protection.own and plan.exits_after and not dealing.moves_exits:
            yield tr("The broker cannot move an order, so it has no stop for the moment between the old and the new.")
        liquidation = snapshot.positions[plan.symbol].liquidation
        if liquidation and not any(each.stop for each in plan.exits_after):
            yield tr(
                "With no stop it is liquidated at {liquidation}, and all of its margin is lost.",
                liquidation=level(liquidation),
            )
        yield from _over_the_risk_limit(plan, snapshot)
    yield from _unheld(plan.exits_after, plan, dealing)


def _given_up(protection: Protection) -> Iterator[str]:
    for order in (order for group in protection.outside for order in group):
        sentence = tr("This cancels the order that you placed elsewhere: {order}.", order=order_text(order))
        if order.trails:
            sentence += " " + tr("It is a trailing stop, and the one that replaces it does not trail.")
        yield sentence


def _over_the_risk_limit(plan: TradePlan, snapshot: Snapshot) -> Iterator[str]:
    """No rule blocks a change of exits, so the card must say when one undoes the rule."""
    rules, cost = snapshot.book.rules, snapshot.positions[plan.symbol].average_cost
    caps = (rules.trade_risk_dollars, rules.trade_risk_cap and rules.trade_risk_cap * snapshot.equity)

    def at_risk(exits: Iterable[Exit]) -> Decimal:
        stopped = [each for each in exits if each.stop]
        to_stops = sum((each.quantity * (cost - (each.stop or ZERO)) * plan.direction for each in stopped), ZERO)
        return to_stops + (plan.quantity - covered(stopped)) * cost

    cap, after = min(filter(None, caps), default=None), at_risk(plan.exits_after)
    if cap and after > max(cap, at_risk(plan.exits_before)):
        yield tr(
            "This puts {amount} at risk; your limit for one trade is {cap}.", amount=dollars(after), cap=dollars(cap)
        )


def _unheld(exits: Iterable[Exit], plan: TradePlan, dealing: Dealing) -> Iterator[str]:
    rest = []
    for each in merged(exits):
        held = dealing.holdable(each) or replace(each, quantity=ZERO)
        rest.append(replace(each, quantity=each.quantity - held.quantity))
        if each.target and not held.target:
            rest.append(Exit(held.quantity, None, each.target))
    if not (rest := list(merged(rest))):
        return
    if plan.instrument.kind is AssetKind.OPTION:
        yield tr("No broker holds an option's exits, so they work only while the desk is running.")
        return
    if not dealing.holds_exits:
        why = tr("The broker holds no exits.")
    elif plan.instrument.is_crypto:
        why = tr("The broker holds one exit on a coin.")
    else:
        why = tr("The broker holds no exit on a fraction overnight.")
    yield f"{why} {watched_text(rest, plan.instrument)}"
