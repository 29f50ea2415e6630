"""From a request to a plan with exact figures. Raises `BadInput` for a request that makes no sense."""

from dataclasses import replace

from core.errors import BadInput, NoData
from core.exit_planning import plan_cancel, plan_protection, plan_sale
from core.exits import reaches
from core.instruments import AssetKind, Instrument
from core.levels import Landmarks, require_beyond, side_of
from core.money import is_whole, level, percent, plain, units
from core.orders import LONG, SHORT
from core.plans import TradePlan
from core.requests import Action, Level, LevelKind, Size, SizeKind, Terms, TradeRequest
from core.sizing import entry_quantity
from core.snapshot import Snapshot


def require_tradable(instrument: Instrument) -> None:
    if instrument.kind is AssetKind.REFERENCE:
        raise BadInput(f"{instrument.symbol} ({instrument.name}) can be charted, but no broker here trades it.")
    if instrument.is_foreign:
        raise BadInput(
            f"{instrument.symbol} is a foreign listing, priced in {instrument.currency}, and your book trades "
            "only US listings and coins in dollars."
        )


def blank_plan(action: Action, instrument: Instrument, snapshot: Snapshot) -> TradePlan:
    """Over all that can be sold, with no levels yet."""
    position, protection = snapshot.positions.get(instrument.symbol), snapshot.protection(instrument.symbol)
    return TradePlan(
        action,
        instrument,
        quantity=protection.sellable,
        quote=snapshot.quotes.get(instrument.symbol),
        direction=protection.direction,
        held=protection.size,
        average_cost=position.average_cost if position else None,
        held_since=protection.stake.opened_at if protection.stake else None,
        exits_before=protection.exits,
    )


def make_plan(request: TradeRequest, snapshot: Snapshot, landmarks: Landmarks) -> TradePlan:
    symbol, action = request.instrument.symbol, request.action
    if request.instrument.kind not in snapshot.capabilities.kinds:
        raise BadInput(f"Your broker cannot trade {symbol}.")
    blank = blank_plan(action, request.instrument, snapshot)
    if action is Action.CANCEL:
        return plan_cancel(blank, request.client_id, snapshot)
    if (
        blank.held
        and action is not Action.PROTECT
        and (action in (Action.BUY, Action.SELL)) != (blank.direction == LONG)
    ):
        holding, command = ("hold", "sell") if blank.direction == LONG else ("are short", "cover")
        raise BadInput(f"You {holding} {units(blank.held)} {symbol}; /{command} {symbol} closes that.")
    if action.is_entry:
        return _entry(replace(blank, direction=LONG if action is Action.BUY else SHORT), request, snapshot, landmarks)
    if not blank.held:
        raise BadInput(f"You are not short {symbol}." if action is Action.COVER else f"You hold no {symbol}.")
    if blank.quantity <= 0:
        raise BadInput(f"All of your {symbol} is already being sold; see /orders.")
    if action.is_sale:
        return plan_sale(blank, request.terms, snapshot, landmarks)
    return plan_protection(blank, request.terms, snapshot, landmarks)


def edited(terms: Terms, change: Terms, shown: TradePlan) -> Terms:
    """`terms`, which came to the plan `shown`, with the change laid over them."""
    size = change.size or terms.size
    if change.size and change.size.kind is SizeKind.MULTIPLE and change.size.amount != 1:
        # Scaled in its own unit: half of "risk 200" stays a risk when the card is repriced.
        base = terms.size or Size(SizeKind.UNITS, shown.quantity, fractional=not is_whole(shown.quantity))
        size = replace(base, amount=base.amount * change.size.amount)
    target = change.target or terms.target
    if change.stop and not target and shown.action.is_entry and shown.target:
        # The card showed a default target; naming a stop must not take it away unasked.
        target = Level(LevelKind.PRICE, shown.target)
    return Terms(size, change.limit or terms.limit, change.stop or terms.stop, target)


def _entry(blank: TradePlan, request: TradeRequest, snapshot: Snapshot, landmarks: Landmarks) -> TradePlan:
    rules, terms, dealing = snapshot.book.rules, request.terms, landmarks.dealing
    gain, loss = blank.direction, -blank.direction
    if dealing.refusal:
        raise BadInput(dealing.refusal)
    if gain == SHORT and not dealing.shortable:
        raise BadInput(f"Your broker cannot sell {blank.symbol} short.")
    if blank.quote is None:
        raise NoData(f"There is no price for {blank.symbol} now.")
    price = blank.quote.price
    named_limit = landmarks.price(terms.limit, price, loss)
    worst = named_limit or dealing.rounded(price * (1 + gain * rules.entry_allowance))
    entry = named_limit or price
    assumptions = []

    stop_level, target_level = terms.stop, terms.target
    if stop_level is None and snapshot.chose_no_stop(blank.symbol):
        assumptions.append("no stop, as you chose for this position")
    elif stop_level is None:
        stop_level = Level(LevelKind.PERCENT, rules.default_stop * 100)
        if reaches(entry * (1 + loss * rules.default_stop), price, gain):
            # A limit this far through the market fills near the quote, so the exits are measured from there.
            entry = price
        assumptions.append(f"a stop {percent(rules.default_stop)} {side_of(loss)} {level(entry)}")
        usual = entry * (1 + gain * rules.default_stop * rules.default_target_multiple)
        if target_level is None and dealing.exit_gap and reaches(price + 2 * gain * dealing.exit_gap, usual, gain):
            assumptions.append(f"no target, since the broker takes none {side_of(loss)} today's price")
        elif target_level is None:
            target_level = Level(LevelKind.RISK_MULTIPLE, rules.default_target_multiple)
            assumptions.append(f"a target at {plain(rules.default_target_multiple)}R")
    stop = landmarks.price(stop_level, entry, loss)
    nearest = ("the price", price) if reaches(worst, price, gain) else ("your limit", worst)
    require_beyond("stop", stop, loss, *nearest, dealing.exit_gap)
    target = landmarks.price(target_level, entry, gain, risk=abs(entry - stop) if stop else None)
    require_beyond("target", target, gain, "the worst entry price", worst, dealing.exit_gap)
    if dealing.exit_gap:
        # Such a broker measures from the market too, however far off the limit is.
        require_beyond("target", target, gain, "the price", price, dealing.exit_gap)

    size = terms.size
    if size is None:
        size = Size(SizeKind.PERCENT, rules.default_size * 100)
        assumptions.insert(0, f"{percent(rules.default_size)} of the book")
    quantity = entry_quantity(size, blank.instrument, dealing, snapshot.sure_equity, worst, stop)
    if gain == SHORT and not is_whole(quantity):
        raise BadInput(f"A short sale is in whole shares, and that comes to {units(quantity)}.")
    return replace(
        blank,
        quantity=quantity,
        limit=worst,
        limit_named=named_limit is not None,
        day_only=not dealing.keeps(quantity),
        stop=stop,
        target=target,
        assumptions=tuple(assumptions),
    )
