"""What is particular to the entry of an option."""

from dataclasses import replace
from decimal import Decimal

from core.broker import Dealing
from core.dates import day_text
from core.errors import BadInput, Choice, Unworkable
from core.instruments import AssetKind, Instrument
from core.limits import OPTION_DAYS, OPTION_EXITS, OPTION_SIZE, UNDERLYING_STOP, Rules
from core.money import ONE, plain, to_tick
from core.naming import leg_name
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
        return Choice(f"Buy {underlying} shares instead", f"/buy ${underlying}")
    return Choice(f"Short {underlying} shares instead", f"/short ${underlying}")


def may_spread(snapshot: Snapshot) -> bool:
    return snapshot.balance.options_level is None or snapshot.balance.options_level >= _LEVEL_FOR_SPREADS


def require_level(underlying: str, right: Right, is_spread: bool, snapshot: Snapshot) -> None:
    level, needed = snapshot.balance.options_level, _LEVEL_FOR_SPREADS if is_spread else _LEVEL_FOR_SINGLES
    if AssetKind.OPTION not in snapshot.capabilities.kinds:
        raise BadInput("This book's broker trades no options; /account shows your other books.")
    if level is None or level >= needed:
        return
    single = Choice(f"Buy a single {right_name(right)} instead", f"/buy ${underlying} {right}")
    kind = tr_context("an option", "spread") if is_spread else right_name(right)
    raise Unworkable(
        f"A {kind} needs options level {needed}, and your account has level {level}. "
        "You can ask the broker for a higher one.",
        single if level >= _LEVEL_FOR_SINGLES else shares_instead(underlying, right),
    )


def require_openable(request: TradeRequest, snapshot: Snapshot) -> None:
    option = Option.of(request.instrument)
    underlying, right, is_spread = option.underlying, option.right, option.short is not None
    if request.action is Action.SHORT:
        other = Right.PUT if right is Right.CALL else Right.CALL
        nearest = Choice(f"Buy a {right_name(other)} spread instead", f"/spread ${underlying} {other}")
        raise Unworkable("The desk buys options, and sells one short only as a spread's second leg.", nearest)
    require_level(underlying, right, is_spread, snapshot)
    if is_expiring(option.expiry, snapshot.now):
        command = f"/spread ${underlying} {right}" if is_spread else f"/buy ${underlying} {right}"
        raise Unworkable(
            f"That expires on {day_text(option.expiry)}, so the expiry guard would close it at once.",
            Choice(f"About {(days := OPTION_DAYS)} days instead", command),
        )
    held = [(each.instrument, each.direction) for each in snapshot.positions.values()]
    for instrument, direction in (*held, *((each.instrument, each.direction) for each in snapshot.commitments)):
        legs = Option.of(instrument).legs if instrument.kind is AssetKind.OPTION else ()
        if netted := next((leg for leg, side in legs if (leg, -side * direction) in option.legs), None):
            raise BadInput(
                f"The {(leg := leg_name(netted))} is a leg of your {name_of(instrument)}, the other way round, and a "
                "broker would net the two. Name other strikes or another expiry."
            )


def require_payable(instrument: Instrument, price: Decimal | None, what: str) -> None:
    """No spread is ever worth its whole width, so such a price is a slip: dollars a contract, or the underlying's."""
    option = Option.named(instrument.symbol)
    if option and option.width and price and price >= option.width:
        raise BadInput(f"The spread can pay {(most := quoted(instrument, option.width))} at most, so {what} must be less.")


def with_option_terms(plan: TradePlan, request: TradeRequest) -> TradePlan:
    option = Option.of(plan.instrument)
    assert plan.quote is not None
    require_payable(plan.instrument, plan.limit, "your limit")
    if request.terms.target:
        require_payable(plan.instrument, plan.target, "a target")
    if option.width and plan.target and plan.target >= option.width:
        plan = replace(
            plan, target=None, assumptions=(*plan.assumptions[:-1], "no target, as it cannot gain that much")
        )
    if plan.stop and plan.quote and (underlying := plan.quote.underlying):
        return replace(plan, underlying_stop=to_tick(underlying * (1 - option.right.sign * UNDERLYING_STOP)))
    return plan
