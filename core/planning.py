"""From a request to a plan with exact figures. Raises `BadInput` for a request that makes no sense."""

from dataclasses import replace

from core.entry_planning import plan_entry
from core.errors import BadInput, Unworkable
from core.exit_planning import plan_cancel, plan_protection, plan_sale
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.levels import Landmarks
from core.money import is_whole
from core.naming import counted, name_of
from core.options import as_quoted
from core.orders import LONG, SHORT
from core.perpetuals import perpetual_instead
from core.plans import TradePlan
from core.requests import Action, Level, LevelKind, Size, SizeKind, Terms, TradeRequest
from core.snapshot import Snapshot


def require_tradable(instrument: Instrument) -> None:
    if instrument.kind is AssetKind.REFERENCE:
        raise BadInput(
            tr(
                "{symbol} ({name}) can be charted, but no broker here trades it.",
                symbol=instrument.symbol,
                name=name_of(instrument),
            )
        )
    if instrument.is_foreign:
        raise BadInput(
            tr(
                "{symbol} is a foreign listing, priced in {currency}, and your book trades only US listings and coins "
                "in dollars.",
                symbol=instrument.symbol,
                currency=instrument.currency,
            )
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
        average_cost=position.average_cost if position and position.cost_known else None,
        held_since=protection.stake.opened_at if protection.stake else None,
        exits_before=protection.exits,
    )


def make_plan(request: TradeRequest, snapshot: Snapshot, landmarks: Landmarks) -> TradePlan:
    symbol, action = request.instrument.symbol, request.action
    if request.instrument.kind not in snapshot.capabilities.kinds:
        nearest = perpetual_instead(request, snapshot) if action.is_entry else []
        raise Unworkable(
            tr("This book's broker cannot trade {symbol}; /account shows your other books.", symbol=symbol), *nearest
        )
    blank = blank_plan(action, request.instrument, snapshot)
    if action is Action.CANCEL:
        return plan_cancel(blank, request.client_id, snapshot)
    if (
        blank.held
        and action is not Action.PROTECT
        and (action in (Action.BUY, Action.SELL)) != (blank.direction == LONG)
    ):
        holding = counted(request.instrument, blank.held, by_symbol=True)
        if blank.direction == LONG:
            raise BadInput(tr("You hold {holding}; /sell {symbol} closes that.", holding=holding, symbol=symbol))
        raise BadInput(tr("You are short {holding}; /cover {symbol} closes that.", holding=holding, symbol=symbol))
    if action.is_entry:
        blank = replace(blank, direction=LONG if action is Action.BUY else SHORT)
        return plan_entry(blank, request, snapshot, landmarks)
    if not blank.held:
        raise BadInput(
            tr("You are not short {symbol}.", symbol=symbol)
            if action is Action.COVER
            else tr("You hold no {symbol}.", symbol=symbol)
        )
    if blank.quantity <= 0:
        raise BadInput(tr("All of your {symbol} is already being sold; see /orders.", symbol=symbol))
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
        target = Level(LevelKind.PRICE, as_quoted(shown.instrument, shown.target))
    return Terms(
        size, change.limit or terms.limit, change.stop or terms.stop, target, change.leverage or terms.leverage
    )
