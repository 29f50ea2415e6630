"""The plan of an entry: its worst price, its exits and its size."""

from dataclasses import replace

from core.errors import BadInput, Choice, NoData, Unworkable
from core.exits import reaches
from core.instruments import AssetKind
from core.language import tr
from core.levels import Landmarks, by_side
from core.limits import Rules
from core.money import ONE, ZERO, dollars, is_whole, percent, plain, units
from core.naming import trade_title
from core.option_planning import require_openable, rules_for_options, with_option_terms, worst_debit
from core.orders import SHORT
from core.perpetuals import leverage_for, perpetual_instead, with_liquidation
from core.plans import TradePlan
from core.requests import Level, LevelKind, Size, SizeKind, TradeRequest
from core.sizing import TooSmall, entry_quantity
from core.snapshot import Snapshot
from core.wording import instead


def plan_entry(blank: TradePlan, request: TradeRequest, snapshot: Snapshot, landmarks: Landmarks) -> TradePlan:
    rules, dealing, kind = snapshot.book.rules, landmarks.dealing, blank.instrument.kind
    if kind is AssetKind.OPTION:
        require_openable(request, snapshot)
        rules = rules_for_options(rules)
    if dealing.refusal:
        raise BadInput(dealing.refusal)
    if blank.direction == SHORT and not dealing.shortable:
        raise Unworkable(
            tr("Your broker cannot sell {symbol} short.", symbol=blank.symbol), *perpetual_instead(request, snapshot)
        )
    plan = _with_levels(blank, request, rules, snapshot, landmarks)
    plan = _sized(replace(plan, leverage=leverage_for(request, snapshot)), request, rules, snapshot)
    if kind is AssetKind.PERPETUAL:
        return with_liquidation(plan, request, snapshot)
    return with_option_terms(plan, request) if kind is AssetKind.OPTION else plan


def usual_stop_instead(request: TradeRequest, rules: Rules) -> Choice:
    usual = Level(LevelKind.PERCENT, rules.default_stop * 100)
    return instead(tr("With a {away}% stop", away=units(usual.amount)), request, stop=usual)


def _with_levels(
    blank: TradePlan, request: TradeRequest, rules: Rules, snapshot: Snapshot, landmarks: Landmarks
) -> TradePlan:
    terms, dealing, gain, loss = request.terms, landmarks.dealing, blank.direction, -blank.direction
    if blank.quote is None:
        raise NoData(tr("There is no price for {symbol} now.", symbol=blank.symbol))
    price = likely = blank.quote.price
    worst = dealing.rounded(price * (1 + gain * rules.entry_allowance))
    if blank.instrument.kind is AssetKind.OPTION and (ask := blank.quote.ask):
        likely, worst = ask, worst_debit(blank.instrument, ask, rules, dealing)
    named_limit = landmarks.price(terms.limit, price, loss)
    worst, entry = named_limit or worst, named_limit or likely
    assumptions = []

    stop_level, target_level = terms.stop, terms.target
    if stop_level is None and snapshot.chose_no_stop(blank.symbol) and blank.instrument.kind is not AssetKind.PERPETUAL:
        assumptions.append(tr("no stop, as you chose for this position"))
    elif stop_level is None:
        stop_level = Level(LevelKind.PERCENT, rules.default_stop * 100)
        if reaches(entry * (1 + loss * rules.default_stop), price, gain):
            # A limit this far through the market fills near the quote, so the exits are measured from there.
            entry = price
        away, start = percent(rules.default_stop), landmarks.shown(entry)
        assumptions.append(
            by_side(
                loss,
                tr("a stop {away} below {start}", away=away, start=start),
                tr("a stop {away} above {start}", away=away, start=start),
            )
        )
        usual = entry * (1 + gain * rules.default_stop * rules.default_target_multiple)
        if target_level is None and dealing.exit_gap and reaches(price + 2 * gain * dealing.exit_gap, usual, gain):
            below = tr("no target, since the broker takes none below today's price")
            assumptions.append(by_side(loss, below, tr("no target, since the broker takes none above today's price")))
        elif target_level is None:
            target_level = Level(LevelKind.RISK_MULTIPLE, rules.default_target_multiple)
            assumptions.append(tr("a target at {multiple}R", multiple=plain(rules.default_target_multiple)))
    stop = landmarks.price(stop_level, entry, loss)
    nearest = (tr("the price"), price) if reaches(worst, price, gain) else (tr("your limit"), worst)
    try:
        landmarks.require_beyond("stop", stop, loss, *nearest)
    except BadInput as error:
        if not (stop and terms.stop and terms.stop.needs_history):
            raise
        # The person has not seen that price, and named none of their own.
        worked_out = tr("Your stop works out at {price}.", price=landmarks.shown(stop))
        raise Unworkable(f"{worked_out} {error}", usual_stop_instead(request, rules)) from None
    target = landmarks.price(target_level, entry, gain, risk=abs(entry - stop) if stop else None)
    landmarks.require_beyond("target", target, gain, tr("the worst entry price"), worst)
    if dealing.exit_gap:
        # Such a broker measures from the market too, however far off the limit is.
        landmarks.require_beyond("target", target, gain, tr("the price"), price)
    named = named_limit is not None
    return replace(blank, limit=worst, limit_named=named, stop=stop, target=target, assumptions=tuple(assumptions))


def _sized(plan: TradePlan, request: TradeRequest, rules: Rules, snapshot: Snapshot) -> TradePlan:
    assert plan.limit is not None
    size, assumptions, dealing = request.terms.size, plan.assumptions, snapshot.dealings[plan.symbol]
    if size is None:
        size = Size(SizeKind.PERCENT, rules.default_size * 100)
        assumptions = (tr("{share} of the book", share=percent(rules.default_size)), *assumptions)
    risked_to = ZERO if plan.instrument.kind is AssetKind.OPTION else plan.stop
    by_margin = size.kind in (SizeKind.MARGIN_DOLLARS, SizeKind.MARGIN_PERCENT)
    price = plan.costliest_price if by_margin else plan.limit
    try:
        quantity = entry_quantity(
            size, plan.instrument, dealing, snapshot.sure_equity, price, risked_to, plan.leverage or ONE
        )
    except TooSmall as error:
        least = Size(SizeKind.UNITS, error.least, fractional=not is_whole(error.least))
        trade, cost = trade_title(plan.action, units(error.least)), dollars(error.least * plan.unit_cost)
        label = tr("{trade} instead, for {cost}", trade=trade, cost=cost)
        raise Unworkable(str(error), instead(label, request, size=least)) from None
    if plan.direction == SHORT and plan.instrument.can_split and not is_whole(quantity):
        raise BadInput(tr("A short sale is in whole shares, and that comes to {quantity}.", quantity=units(quantity)))
    return replace(plan, quantity=quantity, day_only=not dealing.keeps(quantity), assumptions=assumptions)
