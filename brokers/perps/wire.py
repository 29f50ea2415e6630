"""Between Bybit's JSON and the desk's tickets, positions and balances."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from brokers.perps.client import Json
from core.broker import COIN_STEP, Balance, Dealing, Position
from core.errors import Unavailable
from core.instruments import Instrument, perpetual
from core.language import tr
from core.money import ONE, ZERO, plain
from core.orders import OrderType, Role, Side, Ticket

SETTLED_IN = "USDT"
LINEAR = {"category": "linear"}
EVERY_SYMBOL = {"settleCoin": SETTLED_IN}
_ONE_WAY = 0
_RISING, _FALLING = 1, 2
_EPOCH, _MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)
# Bybit liquidates on the mark price. A stop on the last price can come too late.
_STOP_TRIGGER = "MarkPrice"


def symbol_of(instrument: Instrument) -> str:
    return instrument.symbol.removesuffix("-PERP") + SETTLED_IN


def instrument_of(row: Json) -> Instrument:
    base = row["symbol"].removesuffix(SETTLED_IN)
    return perpetual(base, base)


def is_ours(row: Json) -> bool:
    """One-way USDT perpetuals. Dated futures and hedge mode are left to Bybit's own app."""
    return bool(row["symbol"].endswith(SETTLED_IN)) and int(row["positionIdx"]) == _ONE_WAY


def request_for(ticket: Ticket) -> dict[str, object]:
    """The ticket's own order, with an entry's exits attached. Nothing can be attached to an exit."""
    body: dict[str, object] = {
        "symbol": symbol_of(ticket.instrument),
        "orderLinkId": ticket.client_id,
        "side": ticket.side.capitalize(),
        "qty": plain(ticket.quantity),
        "orderType": "Limit" if ticket.type is OrderType.LIMIT else "Market",
        "positionIdx": _ONE_WAY,
        "reduceOnly": ticket.role is not Role.ENTRY,
    }
    if ticket.price and ticket.type is OrderType.LIMIT:
        body |= {"price": plain(ticket.price), "timeInForce": "GTC"}
    elif ticket.price and ticket.type is OrderType.STOP:
        body |= {
            "triggerPrice": plain(ticket.price),
            "triggerDirection": _RISING if ticket.side is Side.BUY else _FALLING,
            "triggerBy": _STOP_TRIGGER,
            "closeOnTrigger": ticket.role is not Role.ENTRY,
        }
    if ticket.role is Role.ENTRY and (ticket.stop_loss or ticket.take_profit):
        # The other mode, Full, would put this entry's exits in place of those of the whole position.
        body["tpslMode"] = "Partial"
        if ticket.stop_loss:
            body |= {"stopLoss": plain(ticket.stop_loss), "slTriggerBy": _STOP_TRIGGER, "slOrderType": "Market"}
        if ticket.take_profit:
            # A limit could rest unfilled, after its trigger had cancelled the stop.
            body |= {"takeProfit": plain(ticket.take_profit), "tpTriggerBy": "LastPrice", "tpOrderType": "Market"}
    return body


def position_from(row: Json) -> Position:
    cost = Decimal(row["avgPrice"])
    return Position(
        instrument_of(row),
        Decimal(row["size"]) * Side(row["side"].lower()).sign,
        cost,
        number(row, "markPrice") or cost,
        margin=number(row, "positionIM"),
        leverage=number(row, "leverage"),
        # Empty where no price could bring it about.
        liquidation=number(row, "liqPrice") or None,
    )


def balance_from(wallets: Sequence[Json], blocked: bool) -> Balance:
    if not wallets:
        raise Unavailable(tr("Bybit shows no unified trading account for these keys."))
    coin = next((each for each in wallets[0]["coin"] if each["coin"] == SETTLED_IN), None)
    if coin is None:
        # Bybit leaves out a coin of which the account has none.
        return Balance(ZERO, None, ZERO, ZERO, ZERO, blocked=blocked)
    held, in_positions, in_orders = (number(coin, n) for n in ("walletBalance", "totalPositionIM", "totalOrderIM"))
    if held is None or in_positions is None or in_orders is None:
        raise Unavailable(
            tr("Bybit shows no margin figures for this account. Set its margin mode to Isolated at Bybit.")
        )
    borrowed, locked, bonus = (number(coin, name) or ZERO for name in ("spotBorrow", "locked", "bonus"))
    cash = held - borrowed - in_positions
    free = cash - in_orders - locked - bonus
    return Balance(cash, None, free, free, number(coin, "equity"), blocked=blocked)


def not_traded(instrument: Instrument) -> Dealing:
    return Dealing(COIN_STEP, tr("Bybit has no USDT perpetual that trades as {symbol}.", symbol=instrument.symbol))


def dealing_from(instrument: Instrument, contract: Json, tiers: Sequence[Json]) -> Dealing:
    if not tiers:
        raise Unavailable(
            tr("Bybit shows no margin rates for {symbol}. Try again in a minute.", symbol=instrument.symbol)
        )
    sizes, lowest = contract["lotSizeFilter"], min(tiers, key=lambda tier: Decimal(tier["riskLimitValue"]))
    # Bybit has given these both as fractions and in percent. The initial rate is 1 / leverage, which tells them apart.
    in_percent = Decimal(lowest["initialMargin"]) * Decimal(lowest["maxLeverage"]) > 10
    trades = contract["status"] == "Trading" and contract["contractType"] == "LinearPerpetual"
    return Dealing(
        step=_tidy(sizes["qtyStep"]),
        refusal=None if trades else not_traded(instrument).refusal,
        shortable=True,
        least_quantity=_tidy(sizes["minOrderQty"]),
        least_dollars=number(sizes, "minNotionalValue") or ONE,
        price_step=_tidy(contract["priceFilter"]["tickSize"]),
        most_leverage=_tidy(contract["leverageFilter"]["maxLeverage"]),
        maintenance_rate=Decimal(lowest["maintenanceMargin"]) / (100 if in_percent else 1),
    )


def number(row: Json, name: str) -> Decimal | None:
    return None if row.get(name) in (None, "") else _tidy(row[name])


def time_of(row: Json, name: str) -> datetime:
    return _EPOCH + int(row[name]) * _MILLISECOND


def milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def _tidy(figure: object) -> Decimal:
    return Decimal(plain(Decimal(str(figure))))
