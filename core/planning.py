"""From a request to a plan with exact figures. Raises `BadInput` for a request that makes no sense."""

from dataclasses import replace
from decimal import Decimal

from core.errors import BadInput, NoData
from core.exits import Exit, covered, merged, shrunk_to, stop_released_by
from core.instruments import AssetKind, Instrument
from core.levels import ABOVE, BELOW, Landmarks
from core.money import is_whole, level, percent, plain, to_tick
from core.plans import TradePlan
from core.requests import NO_LEVEL, Action, Level, LevelKind, Size, SizeKind, Terms, TradeRequest
from core.sizing import entry_quantity, sale_quantity
from core.snapshot import Snapshot


def require_tradable(instrument: Instrument) -> None:
    if instrument.kind is AssetKind.REFERENCE:
        raise BadInput(f"{instrument.symbol} ({instrument.name}) can be charted, but no broker here trades it.")
    if instrument.is_foreign:
        raise BadInput(
            f"{instrument.symbol} is a foreign listing, priced in {instrument.currency}, and your book trades "
            "only US listings and coins in dollars."
        )


def make_plan(request: TradeRequest, snapshot: Snapshot, landmarks: Landmarks) -> TradePlan:
    symbol = request.instrument.symbol
    if request.instrument.kind not in snapshot.capabilities.kinds:
        raise BadInput(f"Your broker cannot trade {symbol}.")
    position = snapshot.positions.get(symbol)
    blank = TradePlan(
        request.action,
        request.instrument,
        quantity=snapshot.sellable(symbol),
        quote=snapshot.quotes.get(symbol),
        held=snapshot.held(symbol),
        average_cost=position.average_cost if position else None,
        exits_before=snapshot.exits(symbol),
    )
    if request.action is Action.BUY:
        return _entry(blank, request, snapshot, landmarks)
    if request.action is Action.CANCEL:
        return _cancel(blank, request, snapshot)
    if position is None:
        raise BadInput(f"You hold no {symbol}.")
    if blank.quantity <= 0:
        raise BadInput(f"All of your {symbol} is already being sold; see /orders.")
    if request.action is Action.SELL:
        return _sale(blank, request, snapshot, landmarks)
    return _protection(blank, request, landmarks)


def edited(terms: Terms, change: Terms, shown: TradePlan) -> Terms:
    """`terms`, which came to the plan `shown`, with the change laid over them."""
    size = change.size or terms.size
    if change.size and change.size.kind is SizeKind.MULTIPLE and change.size.amount != 1:
        # Scaled in its own unit: half of "risk 200" stays a risk when the card is repriced.
        base = terms.size or Size(SizeKind.UNITS, shown.quantity, fractional=not is_whole(shown.quantity))
        size = replace(base, amount=base.amount * change.size.amount)
    target = change.target or terms.target
    if change.stop and not target and shown.action is Action.BUY and shown.target:
        # The card showed a default target; naming a stop must not take it away unasked.
        target = Level(LevelKind.PRICE, shown.target)
    return Terms(size, change.limit or terms.limit, change.stop or terms.stop, target)


def _entry(blank: TradePlan, request: TradeRequest, snapshot: Snapshot, landmarks: Landmarks) -> TradePlan:
    rules, terms = snapshot.book.rules, request.terms
    if blank.quote is None:
        raise NoData(f"There is no price for {blank.symbol} now.")
    price = blank.quote.price
    named_limit = landmarks.price(terms.limit, price, BELOW)
    worst = named_limit or to_tick(price * (1 + rules.entry_allowance))
    entry = named_limit or price
    assumptions = []

    stop_level, target_level = terms.stop, terms.target
    if stop_level is None and blank.symbol in snapshot.no_stop:
        assumptions.append("no stop, as you chose for this position")
    elif stop_level is None:
        stop_level = Level(LevelKind.PERCENT, rules.default_stop * 100)
        if entry * (1 - rules.default_stop) >= price:
            # A limit this far over the market fills near the quote, so the exits are measured from there.
            entry = price
        assumptions.append(f"a stop {percent(rules.default_stop)} below {level(entry)}")
        if target_level is None:
            target_level = Level(LevelKind.RISK_MULTIPLE, rules.default_target_multiple)
            assumptions.append(f"a target at {plain(rules.default_target_multiple)}R")
    stop = landmarks.price(stop_level, entry, BELOW)
    _require_below(stop, min(price, worst), "your limit" if worst < price else "the price")
    target = landmarks.price(target_level, entry, ABOVE, risk=entry - stop if stop else None)
    if target is not None and target <= worst:
        raise BadInput(f"A target must be above the worst entry price of {level(worst)}; {level(target)} is not.")

    size = terms.size
    if size is None:
        size = Size(SizeKind.PERCENT, rules.default_size * 100)
        assumptions.insert(0, f"{percent(rules.default_size)} of the book")
    return replace(
        blank,
        quantity=entry_quantity(size, blank.instrument, snapshot.capabilities, snapshot.equity, worst, stop),
        limit=worst,
        limit_named=named_limit is not None,
        stop=stop,
        target=target,
        assumptions=tuple(assumptions),
    )


def _sale(blank: TradePlan, request: TradeRequest, snapshot: Snapshot, landmarks: Landmarks) -> TradePlan:
    terms = request.terms
    if terms.stop or terms.target:
        raise BadInput(f"A sale takes a size and a limit; to set a stop or target, use /stoploss {blank.symbol}.")
    price = blank.quote.price if blank.quote else None
    limit = landmarks.price(terms.limit, price, ABOVE)
    quantity = sale_quantity(terms.size, blank.instrument, snapshot.capabilities, blank.quantity, limit or price)
    remaining = blank.quantity - quantity
    return replace(
        blank,
        quantity=quantity,
        limit=limit,
        limit_named=limit is not None,
        stop=stop_kept_by_sale(blank.exits_before, remaining, limit),
        exits_after=shrunk_to(blank.exits_before, remaining),
    )


def stop_kept_by_sale(exits: tuple[Exit, ...], remaining: Decimal, limit: Decimal | None) -> Decimal | None:
    """Any limit may be left waiting, however near the last quote, so its shares keep their stop meanwhile."""
    stop = stop_released_by(exits, remaining)
    return stop if limit and stop and stop < limit else None


def moved_exits(
    exits: tuple[Exit, ...], held: Decimal, terms: Terms, stop: Decimal | None, target: Decimal | None
) -> tuple[Exit, ...]:
    """The levels that `terms` names go on every share; the others stay as they are."""
    bare = Exit(held - covered(exits), None, None)
    return merged(
        Exit(each.quantity, stop if terms.stop else each.stop, target if terms.target else each.target)
        for each in (*exits, bare)
    )


def _protection(blank: TradePlan, request: TradeRequest, landmarks: Landmarks) -> TradePlan:
    terms = request.terms
    if terms.size or terms.limit:
        raise BadInput("A stop covers the whole position, so it takes a level and no size or limit.")
    if not (terms.stop or terms.target):
        raise BadInput(f"Name the new stop, such as /stoploss {blank.symbol} 5%.")
    price = blank.quote.price if blank.quote else None
    before = blank.exits_before
    stop = landmarks.price(terms.stop, price, BELOW)
    _require_below(stop, price, "the price")
    risked_to = stop if terms.stop else next((each.stop for each in before), None)
    by_risk = terms.target is not None and terms.target.kind is LevelKind.RISK_MULTIPLE
    base = blank.average_cost if by_risk else price
    target = landmarks.price(terms.target, base, ABOVE, risk=base - risked_to if base and risked_to else None)
    if target is not None and price is not None and target <= price:
        raise BadInput(f"A target must be above the price of {level(price)}; {level(target)} is not.")

    after = moved_exits(before, blank.quantity, terms, stop, target)
    for each in after:
        _require_below(each.stop, each.target, "the target")
    if after == merged(before) and (before or terms.stop != NO_LEVEL):
        raise BadInput(f"Those are already the exits of {blank.symbol}.")
    return replace(blank, stop=stop, target=target, exits_after=after)


def _cancel(blank: TradePlan, request: TradeRequest, snapshot: Snapshot) -> TradePlan:
    order = next((each for each in snapshot.orders if each.client_id == request.client_id), None)
    if order is None:
        raise BadInput(f"That {blank.symbol} order is not open any more; see /orders.")
    tied = tuple(each for each in snapshot.orders if each.group_id == order.group_id and each is not order)
    if order.is_sale and tied:
        # Taking back an offer to sell must not take away the stop that the shares had before it.
        return replace(blank, quantity=order.unfilled, cancels=(order,), stop=tied[0].stop)
    return replace(blank, quantity=order.unfilled, cancels=(order, *tied))


def _require_below(stop: Decimal | None, ceiling: Decimal | None, name: str) -> None:
    if stop is not None and ceiling is not None and stop >= ceiling:
        raise BadInput(f"A stop must be below {name} of {level(ceiling)}; {level(stop)} is not.")
