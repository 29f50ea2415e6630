"""How a Bybit account must be set up. Its modes reach beyond the desk's own positions, so the person sets them."""

from brokers.perps import wire
from brokers.perps.client import Call, Json
from brokers.perps.listing import Read
from core.errors import Refused, Unavailable
from core.instruments import Instrument
from core.language import tr, tr_later

_SHARED_MARGIN = tr_later(
    "This Bybit account shares its margin between positions, so one of them could lose all of it. Set "
    "its margin mode to Isolated at Bybit."
)


def may_trade(key: Json) -> bool:
    return str(key["readOnly"]) == "0" and {"Order", "Position"} <= set(key["permissions"].get("ContractTrade") or ())


def margin_fault(account: Json) -> str | None:
    return None if account["marginMode"] == "ISOLATED_MARGIN" else tr(_SHARED_MARGIN)


async def setting_of(read: Read, instrument: Instrument) -> tuple[Json, str | None]:
    """The symbol's position, even if flat, and why it cannot be opened."""
    account = await read("/v5/account/info", {})
    sides = (await read("/v5/position/list", {**wire.LINEAR, "symbol": wire.symbol_of(instrument)}))["list"]
    if not sides:
        raise Unavailable(
            tr("Bybit does not show how {symbol} is set up. Try again in a minute.", symbol=instrument.symbol)
        )
    hedged = tr("{symbol} is in hedge mode. Set its position mode to One-Way at Bybit.", symbol=instrument.symbol)
    return sides[0], margin_fault(account) or (None if all(map(wire.is_ours, sides)) else hedged)


async def require_ready(call: Call) -> None:
    """Raises `Refused`, saying what to change."""
    if not may_trade(await call("GET", "/v5/user/query-api", {})):
        raise Refused(
            tr("These Bybit keys cannot trade. Make them read-write, with Orders and Positions for contracts.")
        )
    if fault := margin_fault(await call("GET", "/v5/account/info", {})):
        raise Refused(fault)
