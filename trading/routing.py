"""Whether one of the desk's own ideas goes out as shares or as a call spread."""

from core.limits import AUTO_SPREAD_CONSENSUS, AUTO_SPREAD_RSI, Routing
from core.requests import Action, TradeRequest


def can_be_a_spread(request: TradeRequest) -> bool:
    return request.action is Action.BUY and request.instrument.can_split


def calls_for_a_spread(routing: Routing, consensus: float | None, rsi: float | None) -> bool:
    if routing is not Routing.AUTO:
        return routing is Routing.OPTION
    return consensus is not None and rsi is not None and consensus >= AUTO_SPREAD_CONSENSUS and rsi > AUTO_SPREAD_RSI
