"""Leverage and liquidation. Each position has its own margin, which is the most that it can lose."""

from dataclasses import replace
from decimal import ROUND_DOWN, Decimal

from core.errors import BadInput, Choice, Unworkable
from core.instruments import AssetKind, perpetual
from core.language import tr, tr_later
from core.levels import by_side
from core.limits import STOP_BEFORE_LIQUIDATION
from core.money import ONE, ZERO, level, plain, to_tick, units
from core.plans import TradePlan
from core.requests import Level, LevelKind, SizeKind, TradeRequest
from core.snapshot import Snapshot
from core.wording import instead

# By whether the stop is past the liquidation price.
_AT_THAT_LEVERAGE = {
    True: tr_later("At {times}x, the stop of {stop} is beyond the liquidation price of {liquidation}."),
    False: tr_later("At {times}x, the stop of {stop} is too near the liquidation price of {liquidation}."),
}
_ONCE_ADDED = {
    True: tr_later("With this added, the stop of {stop} is beyond the liquidation price of {liquidation}."),
    False: tr_later("With this added, the stop of {stop} is too near the liquidation price of {liquidation}."),
}
_IF_MOVED = {
    True: tr_later("The stop of {stop} is beyond the liquidation price of {liquidation}."),
    False: tr_later("The stop of {stop} is too near the liquidation price of {liquidation}."),
}


def liquidation_price(cost: Decimal, direction: int, leverage: Decimal, maintenance_rate: Decimal) -> Decimal:
    """Where the loss leaves only the maintenance margin."""
    return to_tick(cost * (1 - direction * (1 / leverage - maintenance_rate)))


def perpetual_instead(request: TradeRequest, snapshot: Snapshot) -> list[Choice]:
    """Empty unless the request is for a coin, and the book can trade perpetuals."""
    coin = request.instrument
    if coin.kind is not AssetKind.COIN or AssetKind.PERPETUAL not in snapshot.capabilities.kinds:
        return []
    pair = perpetual(coin.symbol.removesuffix("-USD"), coin.name)
    return [instead(tr("{symbol} instead", symbol=pair.symbol), replace(request, instrument=pair))]


def leverage_instead(request: TradeRequest, times: Decimal) -> Choice:
    return instead(tr("{times}x instead", times=units(times)), request, leverage=times)


def leverage_for(request: TradeRequest, snapshot: Snapshot) -> Decimal | None:
    """None for anything but a perpetual. A venue keeps one figure for a whole position."""
    instrument, named, size = request.instrument, request.terms.leverage, request.terms.size
    if instrument.kind is not AssetKind.PERPETUAL:
        if not (named or (size and size.kind in (SizeKind.MARGIN_DOLLARS, SizeKind.MARGIN_PERCENT))):
            return None
        nearest = perpetual_instead(request, snapshot)
        raise Unworkable(tr("Leverage and margin sizes are only for perpetuals, such as BTC-PERP."), *nearest)
    present, most = leverage_in_use(snapshot, instrument.symbol), snapshot.dealings[instrument.symbol].most_leverage
    if present and named not in (None, present):
        raise Unworkable(
            tr(
                "Your {symbol} is at {times}x, and what is added to it must be too.",
                symbol=instrument.symbol,
                times=units(present),
            ),
            leverage_instead(request, present),
        )
    if named and not ONE <= named <= most:
        usable = max(ONE, min(named, most, snapshot.book.rules.leverage_cap))
        message = tr(
            "The leverage on {symbol} can be from 1x to {most}x at this venue.",
            symbol=instrument.symbol,
            most=units(most),
        )
        raise Unworkable(message, leverage_instead(request, usable))
    return named or present or ONE


def leverage_in_use(snapshot: Snapshot, symbol: str) -> Decimal | None:
    if position := snapshot.positions.get(symbol):
        return position.leverage
    return next((each.leverage for each in snapshot.protection(symbol).entries if each.leverage), None)


def with_liquidation(plan: TradePlan, request: TradeRequest, snapshot: Snapshot) -> TradePlan:
    """Refuses an entry that has no stop, or one that liquidation could come before."""
    assert plan.limit is not None
    assert plan.leverage is not None
    rules, rate, loss = snapshot.book.rules, snapshot.dealings[plan.symbol].maintenance_rate, -plan.direction
    if plan.stop is None:
        usual = Level(LevelKind.PERCENT, rules.default_stop * 100)
        away = units(usual.amount)
        label = by_side(loss, tr("Stop {away}% below instead", away=away), tr("Stop {away}% above instead", away=away))
        choice = instead(label, request, stop=usual)
        raise Unworkable(tr("A perpetual needs a stop, since liquidation takes all of its margin."), choice)
    cost = (plan.held * (plan.average_cost or ZERO) + plan.quantity * plan.limit) / (plan.held + plan.quantity)
    liquidation = liquidation_price(cost, plan.direction, plan.leverage, rate)
    furthest = _furthest_stop(cost, liquidation, snapshot, plan.symbol)
    if (plan.stop - furthest) * loss > 0:
        choices = []
        room = abs(plan.stop / cost - 1) / STOP_BEFORE_LIQUIDATION + rate
        if (lower := min((1 / room).to_integral_value(ROUND_DOWN), rules.leverage_cap)) >= 1 and not plan.held:
            choices.append(leverage_instead(request, lower))
        if plan.leverage <= rules.leverage_cap and plan.quote and (furthest - plan.quote.price) * loss > 0:
            nearer = Level(LevelKind.PRICE, furthest)
            choices.append(instead(tr("Stop at {price} instead", price=level(furthest)), request, stop=nearer))
        why = _too_far(_AT_THAT_LEVERAGE, plan.stop, liquidation, furthest, loss, times=units(plan.leverage))
        raise Unworkable(why, *choices)
    if left := next((e.stop for e in plan.exits_before if e.stop and (e.stop - furthest) * loss > 0), None):
        raise Unworkable(_too_far(_ONCE_ADDED, left, liquidation, furthest, loss), _stop_instead(plan.symbol, furthest))
    unnamed = (tr("no leverage"),) if plan.leverage == 1 and not request.terms.leverage else ()
    return replace(plan, liquidation=liquidation, assumptions=(*plan.assumptions, *unnamed))


def require_before_liquidation(move: TradePlan, snapshot: Snapshot) -> None:
    """For a new stop on a position that is held."""
    position, loss = snapshot.positions[move.symbol], -move.direction
    if not (move.stop and position.liquidation):
        return
    furthest = _furthest_stop(position.average_cost, position.liquidation, snapshot, move.symbol)
    if (move.stop - furthest) * loss <= 0:
        return
    why = _too_far(_IF_MOVED, move.stop, position.liquidation, furthest, loss)
    if (furthest - snapshot.price(position)) * loss > 0:
        raise Unworkable(why, _stop_instead(move.symbol, furthest))
    if (move.stop - position.liquidation) * loss >= 0:
        # The price is past any stop that is well clear, and a late stop is better than none.
        raise BadInput(
            tr(
                "A stop must come before the liquidation price of {liquidation}.",
                liquidation=level(position.liquidation),
            )
        )


def _furthest_stop(cost: Decimal, liquidation: Decimal, snapshot: Snapshot, symbol: str) -> Decimal:
    return snapshot.dealings[symbol].rounded(cost + (liquidation - cost) * STOP_BEFORE_LIQUIDATION)


def _too_far(
    forms: dict[bool, str], stop: Decimal, liquidation: Decimal, furthest: Decimal, loss: int, **more: str
) -> str:
    fault = tr(forms[(stop - liquidation) * loss >= 0], stop=level(stop), liquidation=level(liquidation), **more)
    price = level(furthest)
    remedy = by_side(
        -loss, tr("It must be at {price} or below.", price=price), tr("It must be at {price} or above.", price=price)
    )
    return f"{fault} {remedy}"


def _stop_instead(symbol: str, price: Decimal) -> Choice:
    return Choice(tr("Move the stop to {price}", price=level(price)), f"/stoploss ${symbol} {plain(price)}")
