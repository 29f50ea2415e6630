"""How a Bybit account must be set up. Its modes reach beyond the desk's own positions, so the person sets them."""

from brokers.perps.client import Call, Json
from core.errors import Refused

_SHARED_MARGIN = (
    "This Bybit account shares its margin between positions, so one of them could lose all of it. "
    "Set its margin mode to Isolated at Bybit."
)


def may_trade(key: Json) -> bool:
    return str(key["readOnly"]) == "0" and {"Order", "Position"} <= set(key["permissions"].get("ContractTrade") or ())


def margin_fault(account: Json) -> str | None:
    return None if account["marginMode"] == "ISOLATED_MARGIN" else _SHARED_MARGIN


async def require_ready(call: Call) -> None:
    """Raises `Refused`, saying what to change."""
    if not may_trade(await call("GET", "/v5/user/query-api", {})):
        raise Refused("These Bybit keys cannot trade. Make them read-write, with Orders and Positions for contracts.")
    if fault := margin_fault(await call("GET", "/v5/account/info", {})):
        raise Refused(fault)
