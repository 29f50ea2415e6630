"""What is particular to the entry of an option."""

from dataclasses import replace
from decimal import Decimal

from core.broker import Dealing
from core.dates import day_text
from core.errors import BadInput, Choice, Unworkable
from core.instruments import AssetKind, Instrument
from core.language import tr, tr_context
from core.limits import OPTION_DAYS, OPTION_EXITS, OPTION_SIZE, UNDERLYING_STOP, Rules
from core.money import ONE, to_tick
from core.naming import leg_name, name_of, right_name
from core.options import Option, Right, is_expiring, quoted
from core.plans import TradePlan
from core.requests import Action, TradeRequest
from core.snapshot import Snapshot

_LEVEL_FOR_SINGLES, _LEVEL_FOR_SPREADS = 2, 3


def rules_for_options(rules: Rules) -> Rules:
    return replace(rules, default_size=OPTION_SIZE, default_stop=OPTION_EXITS, default_target_multiple=ONE)


def worst_debit(instrument: Instrument, ask: Decimal, rules: Rules, dealing: Dealing) -> Decimal:
    width, worst = Option.of(instrument).width, max(ask, dealing.rounded(ask * (1 + rules.entry_allowance)))
    return min(worst, width - dealing.price_step) if width else worst


def shares_instead(underlying: str, right: Right) -> Choice:
    if right is Right.CALL:
        return Choice(tr("Buy {underlying} shares instead", underlying=underlying), f"/buy ${underlying}")
    return Choice(tr("Short {underlying} shares instead", underlying=underlying), f"/short ${underlying}")


def may_spread(snapshot: Snapshot) -> bool:
    return snapshot.balance.options_level is None or snapshot.balance.options_level >= _LEVEL_FOR_SPREADS


def require_level(underlying: str, right: Right, is_spread: bool, snapshot: Snapshot) -> None:
    level, needed = snapshot.balance.options_level, _LEVEL_FOR_SPREADS if is_spread else _LEVEL_FOR_SINGLES
    if AssetKind.OPTION not in snapshot.capabilities.kinds:
        raise BadInput(tr("This book's broker trades no options; /account shows your other books."))
    if level is None or level >= needed:
        return
    single = Choice(tr("Buy a single {right} instead", right=right_name(right)), f"/buy ${underlying} {right}")
    kind = tr_context("an option", "spread") if is_spread else right_name(right)
    raise Unworkable(
        tr(
            "A {kind} needs options level {needed}, and your account has level {level}. You can ask the broker for a "
            "higher one.",
            kind=kind,
            needed=needed,
            level=level,
        ),
        single if level >= _LEVEL_FOR_SINGLES else shares_instead(underlying, right),
    )


def require_openable(request: TradeRequest, snapshot: Snapshot) -> None:
    option = Option.of(request.instrument)
    underlying, right, is_spread = option.underlying, option.right, option.short is not None
    if request.action is Action.SHORT:
        other = Right.PUT if right is Right.CALL else Right.CALL
        nearest = Choice(tr("Buy a {right} spread instead", right=right_name(other)), f"/spread ${underlying} {other}")
        raise Unworkable(tr("The desk buys options, and sells one short only as a spread's second leg."), nearest)
    require_level(underlying, right, is_spread, snapshot)
    if is_expiring(option.expiry, snapshot.now):
        command = f"/spread ${underlying} {right}" if is_spread else f"/buy ${underlying} {right}"
        raise Unworkable(
            tr("That expires on {day}, so the expiry guard would close it at once.", day=day_text(option.expiry)),
            Choice(tr("About {days} days instead", days=OPTION_DAYS), command),
        )
    held = [(each.instrument, each.direction) for each in snapshot.positions.values()]
    for instrument, direction in (*held, *((each.instrument, each.direction) for each in snapshot.commitments)):
        legs = Option.of(instrument).legs if instrument.kind is AssetKind.OPTION else ()
        if netted := next((leg for leg, side in legs if (leg, -side * direction) in option.legs), None):
            raise BadInput(
                tr(
                    "The {leg} is a leg of your {name}, the other way round, and a broker would net the two. Name "
                    "other strikes or another expiry.",
                    leg=leg_name(netted),
                    name=name_of(instrument),
                )
            )


def require_payable(instrument: Instrument, price: Decimal | None, what: str) -> None:
    """No spread is ever worth its whole width, so such a price is a slip: dollars a contract, or the underlying's."""
    option = Option.named(instrument.symbol)
    if option and option.width and price and price >= option.width:
        raise BadInput(
            tr(
                "The spread can pay {most} at most, so {what} must be less.",
                most=quoted(instrument, option.width),
                what=what,
            )
        )


def with_option_terms(plan: TradePlan, request: TradeRequest) -> TradePlan:
    option = Option.of(plan.instrument)
    assert plan.quote is not None
    require_payable(plan.instrument, plan.limit, tr("your limit"))
    if request.terms.target:
        require_payable(plan.instrument, plan.target, tr("a target"))
    if option.width and plan.target and plan.target >= option.width:
        plan = replace(
            plan, target=None, assumptions=(*plan.assumptions[:-1], tr("no target, as it cannot gain that much"))
        )
    if plan.stop and plan.quote and (underlying := plan.quote.underlying):
        return replace(plan, underlying_stop=to_tick(underlying * (1 - option.right.sign * UNDERLYING_STOP)))
    return plan
