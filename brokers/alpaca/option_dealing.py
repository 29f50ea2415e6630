"""Whether Alpaca would open an option, and in what steps of price."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, time
from decimal import Decimal

from brokers.alpaca.fields import Read, number
from core.broker import OPTION_DEALING, Dealing
from core.clock import NEW_YORK
from core.language import tr, tr_later
from core.money import ONE
from core.options import SHARES_A_CONTRACT, Option
from core.stakes import Stake

_CONTRACTS = "/v2/options/contracts"
_HELD_LONG = tr_later("You are long of the {name}, and Alpaca holds a contract one way only.")
_HELD_SHORT = tr_later("You are short of the {name}, and Alpaca holds a contract one way only.")
_LAST_OPENING = time(15, 30)
# The exchanges' steps for one contract, in dollars: under $3 a share, and from there up.
_PENNY_STEPS, _OTHER_STEPS, _COARSE_FROM = (ONE, Decimal(5)), (Decimal(5), Decimal(10)), Decimal(300)
_ALWAYS_IN_PENNIES = frozenset({"SPY", "QQQ", "IWM"})


@dataclass(frozen=True)
class _ContractDealing(Dealing):
    coarse_step: Decimal = ONE

    def tick(self, price: Decimal) -> Decimal:
        return self.coarse_step if price >= _COARSE_FROM else self.price_step


async def listed_dealing(read: Read, option: Option) -> Dealing:
    """What follows from its contracts alone, and so can be kept for a while."""
    dealing = replace(OPTION_DEALING, refuses_both_sides=True, moves_exits=option.short is None)
    for contract, _ in option.legs:
        listed = await read(f"{_CONTRACTS}/{contract.occ}", None) or {}
        is_usual = listed.get("status") == "active" and number(listed, "multiplier") == SHARES_A_CONTRACT
        if not (is_usual and listed.get("tradable")):
            dealing = replace(
                dealing, refusal=tr("Alpaca does not trade the {name}.", name=Option(contract).instrument.name)
            )
    # A spread's net price can be any cent, whatever the steps of its legs.
    if option.short or option.underlying in _ALWAYS_IN_PENNIES:
        return dealing
    # A contract does not say whether it is in the penny programme, but the list can be filtered by that.
    day, symbol = str(option.expiry), option.underlying.replace("-", ".")
    query = {"underlying_symbols": symbol, "expiration_date_gte": day, "expiration_date_lte": day}
    in_pennies = (await read(_CONTRACTS, query | {"ppind": "true", "limit": 1}) or {}).get("option_contracts")
    fine, coarse = _PENNY_STEPS if in_pennies else _OTHER_STEPS
    return _ContractDealing(**vars(replace(dealing, price_step=fine)), coarse_step=coarse)


def refusal_now(option: Option, held: Mapping[Option, Stake], now: datetime) -> str | None:
    if now >= datetime.combine(option.expiry, _LAST_OPENING, NEW_YORK):
        return tr(
            "Alpaca opens no option after {last_opening:%H:%M} New York time on its last day. Pick a later expiry.",
            last_opening=_LAST_OPENING,
        )
    for other, stake in held.items():
        for contract, way in other.legs:
            if (contract, -way * stake.direction) in option.legs:
                message = _HELD_LONG if way == stake.direction else _HELD_SHORT
                advice = tr("Pick another strike, or close {symbol} first.", symbol=stake.symbol)
                return f"{tr(message, name=Option(contract).instrument.name)} {advice}"
    return None
