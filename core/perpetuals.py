"""Leverage and liquidation. Each position has its own margin, which is the most that it can lose."""

from dataclasses import replace
from decimal import ROUND_DOWN, Decimal

from core.errors import BadInput, Choice, Unworkable
from core.instruments import AssetKind, perpetual
from core.levels import side_of
from core.limits import STOP_BEFORE_LIQUIDATION
from core.money import ONE, ZERO, level, plain, to_tick, units
from core.plans import TradePlan
from core.requests import Level, LevelKind, SizeKind, TradeRequest
from core.snapshot import Snapshot
from core.wording import instead


def liquidation_price(cost: Decimal, direction: int, leverage: Decimal, maintenance_rate: Decimal) -> Decimal:
    """Where the loss leaves only the maintenance margin."""
    return to_tick(cost * (1 - direction * (1 / leverage - maintenance_rate)))


def perpetual_instead(request: TradeRequest, snapshot: Snapshot) -> list[Choice]:
    """Empty unless the request is for a coin, and the book can trade perpetuals."""
    coin = request.instrument
    if coin.kind is not AssetKind.COIN or AssetKind.PERPETUAL not in snapshot.capabilities.kinds:
        return []
    pair = perpetual(coin.symbol.removesuffix("-USD"), coin.name)
    return [instead(f"{pair.symbol} instead", replace(request, instrument=pair))]


def leverage_for(request: TradeRequest, snapshot: Snapshot) -> Decimal | None:
    """None for anything but a perpetual. A venue keeps one figure for a whole position."""
    instrument, named, size = request.instrument, request.terms.leverage, request.terms.size
    if instrument.kind is not AssetKind.PERPETUAL:
        if not (named or (size and size.kind in (SizeKind.MARGIN_DOLLARS, SizeKind.MARGIN_PERCENT))):
            return None
        nearest = perpetual_instead(request, snapshot)
        raise Unworkable("Leverage and margin sizes are only for perpetuals, such as BTC-PERP.", *nearest)
    present, most = leverage_in_use(snapshot, instrument.symbol), snapshot.dealings[instrument.symbol].most_leverage
    if present and named not in (None, present):
        raise Unworkable(
            f"Your {instrument.symbol} is at {units(present)}x, and what is added to it must be too.",
            instead(f"{units(present)}x instead", request, leverage=present),
        )
    if named and not ONE <= named <= most:
        usable = max(ONE, min(named, most, snapshot.book.rules.leverage_cap))
        message = f"The leverage on {instrument.symbol} can be from 1x to {units(most)}x at this venue."
        raise Unworkable(message, instead(f"{units(usable)}x instead", request, leverage=usable))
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
        choice = instead(f"Stop {units(usual.amount)}% {side_of(loss)} instead", request, stop=usual)
        raise Unworkable("A perpetual needs a stop, since liquidation takes all of its margin.", choice)
    cost = (plan.held * (plan.average_cost or ZERO) + plan.quantity * plan.limit) / (plan.held + plan.quantity)
    liquidation = liquidation_price(cost, plan.direction, plan.leverage, rate)
    furthest = _furthest_stop(cost, liquidation, snapshot, plan.symbol)
    if (plan.stop - furthest) * loss > 0:
        choices = []
        room = abs(plan.stop / cost - 1) / STOP_BEFORE_LIQUIDATION + rate
        if (lower := min((1 / room).to_integral_value(ROUND_DOWN), rules.leverage_cap)) >= 1 and not plan.held:
            choices.append(instead(f"{units(lower)}x instead", request, leverage=lower))
        if plan.leverage <= rules.leverage_cap and plan.quote and (furthest - plan.quote.price) * loss > 0:
            nearer = Level(LevelKind.PRICE, furthest)
            choices.append(instead(f"Stop at {level(furthest)} instead", request, stop=nearer))
        raise Unworkable(f"At {units(plan.leverage)}x, {_too_far(plan.stop, liquidation, furthest, loss)}", *choices)
    if left := next((e.stop for e in plan.exits_before if e.stop and (e.stop - furthest) * loss > 0), None):
        raise Unworkable(
            f"With this added, {_too_far(left, liquidation, furthest, loss)}", _stop_instead(plan.symbol, furthest)
        )
    unnamed = ("no leverage",) if plan.leverage == 1 and not request.terms.leverage else ()
    return replace(plan, liquidation=liquidation, assumptions=(*plan.assumptions, *unnamed))


def require_before_liquidation(move: TradePlan, snapshot: Snapshot) -> None:
    """For a new stop on a position that is held."""
    position, loss = snapshot.positions[move.symbol], -move.direction
    if not (move.stop and position.liquidation):
        return
    furthest = _furthest_stop(position.average_cost, position.liquidation, snapshot, move.symbol)
    if (move.stop - furthest) * loss <= 0:
        return
    why = _too_far(move.stop, position.liquidation, furthest, loss)
    if (furthest - snapshot.price(position)) * loss > 0:
        raise Unworkable(why[0].upper() + why[1:], _stop_instead(move.symbol, furthest))
    if (move.stop - position.liquidation) * loss >= 0:
        # The price is past any stop that is well clear, and a late stop is better than none.
        raise BadInput(f"A stop must come before the liquidation price of {level(position.liquidation)}.")


def _furthest_stop(cost: Decimal, liquidation: Decimal, snapshot: Snapshot, symbol: str) -> Decimal:
    return snapshot.dealings[symbol].rounded(cost + (liquidation - cost) * STOP_BEFORE_LIQUIDATION)


def _too_far(stop: Decimal, liquidation: Decimal, furthest: Decimal, loss: int) -> str:
    where = "beyond" if (stop - liquidation) * loss >= 0 else "too near"
    return (
        f"the stop of {level(stop)} is {where} the liquidation price of {level(liquidation)}. "
        f"It must be at {level(furthest)} or {side_of(-loss)}."
    )


def _stop_instead(symbol: str, price: Decimal) -> Choice:
    return Choice(f"Move the stop to {level(price)}", f"/stoploss ${symbol} {plain(price)}")
