"""Figures that get a question in place of a card: each has a likelier reading, or a nearest one that would work."""

from decimal import Decimal

from core.broker import Dealing
from core.errors import Unworkable
from core.instruments import AssetKind
from core.language import tr
from core.levels import Landmarks, by_side
from core.money import is_whole, level, percent, units
from core.naming import counted, trade_title
from core.orders import LONG, SHORT
from core.plans import TradePlan
from core.requests import Action, Level, LevelKind, Size, SizeKind, TradeRequest
from core.snapshot import Snapshot
from core.wording import instead

# A stop under this share of the price is likelier meant as a distance. So is a percentage under it.
_LIKELY_A_DISTANCE = Decimal("0.25")


def require_a_clear_stop(request: TradeRequest, snapshot: Snapshot, landmarks: Landmarks) -> None:
    """“Stop $2” on a share of $200. An option's stop may well be that far off."""
    stop, symbol = request.terms.stop, request.instrument.symbol
    quote, position = snapshot.quotes.get(symbol), snapshot.positions.get(symbol)
    if not (stop and quote) or stop.kind is not LevelKind.PRICE or request.instrument.kind is AssetKind.OPTION:
        return
    directions = {Action.BUY: LONG, Action.SHORT: SHORT, Action.PROTECT: position.direction if position else None}
    if (direction := directions.get(request.action)) is None:
        return
    base, loss = landmarks.price(request.terms.limit, quote.price, -direction) or quote.price, -direction
    if stop.amount >= base * _LIKELY_A_DISTANCE:
        return
    typed, away, meant = level(stop.amount), units(stop.amount), landmarks.dealing.rounded(base + loss * stop.amount)
    label = by_side(
        loss,
        tr("{distance} below, at {price}", distance=typed, price=level(meant)),
        tr("{distance} above, at {price}", distance=typed, price=level(meant)),
    )
    readings = {label: Level(LevelKind.PRICE, meant)}
    if stop.amount < 100 * _LIKELY_A_DISTANCE:
        label = by_side(loss, tr("{away} below", away=f"{away}%"), tr("{away} above", away=f"{away}%"))
        readings[label] = Level(LevelKind.PERCENT, stop.amount)
    fall = 1 - stop.amount / base
    if direction == LONG:
        # As a percentage, which is not asked about again.
        readings[tr("Stop at {price}", price=typed)] = Level(LevelKind.PERCENT, round(fall * 100, 6))
    raise Unworkable(
        tr(
            "A stop at {stop} is {away} below {price}. Which did you mean?",
            stop=typed,
            away=percent(fall),
            price=level(base),
        ),
        *(instead(label, request, stop=each) for label, each in readings.items()),
    )


def require_one_order(plan: TradePlan, request: TradeRequest, dealing: Dealing) -> None:
    most = dealing.most_quantity
    if most and plan.quantity > most and (plan.action.is_entry or plan.action.is_sale):
        largest = counted(plan.instrument, most)
        label = tr("{trade} instead", trade=trade_title(plan.action, largest))
        raise Unworkable(
            tr("Your broker takes {most} at most in one order.", most=largest),
            instead(label, request, size=Size(SizeKind.UNITS, most, fractional=not is_whole(most))),
        )
