"""Orders for options. Alpaca prices them by the share, and signs a spread's price: a credit is negative."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from brokers.alpaca.fields import Json, last_change, number
from core.errors import Refused
from core.instruments import AssetKind, Instrument
from core.language import tr
from core.money import ONE, ZERO, plain
from core.options import SHARES_A_CONTRACT, Contract, Option, as_quoted, paired
from core.orders import Fill, Order, OrderClass, OrderType, Role, Side, Ticket

# An OCC symbol ends with its date, right and strike. What comes before is the root.
_TERMS = 15


@dataclass(frozen=True)
class _Leg:
    symbol: str
    # Contracts for each one of the order, negative when sold.
    ratio: Decimal
    opens: bool
    fill_price: Decimal | None

    @classmethod
    def of(cls, raw: Json) -> "_Leg":
        side, intent = Side(raw["side"]), raw.get("position_intent")
        opens = intent.endswith("_open") if intent else side is Side.BUY
        return cls(raw["symbol"], (number(raw, "ratio_qty") or ONE) * side.sign, opens, number(raw, "filled_avg_price"))

    @property
    def terms(self) -> Contract | None:
        """Under any root, so that an adjusted contract has a strike too."""
        return Contract.from_occ(f"X{self.symbol[-_TERMS:]}")


def is_multi_leg(order: Json) -> bool:
    """The parent only. Its legs are of the same class, and have a symbol."""
    return order.get("order_class") == "mleg" and not order.get("symbol")


def is_option_order(order: Json) -> bool:
    return is_multi_leg(order) or (order.get("asset_class") == "us_option" and order.get("order_class") != "mleg")


def standard(symbol: str) -> Contract | None:
    """None for a contract that the desk has no name for."""
    contract = Contract.from_occ(symbol)
    return contract if contract and Option.named(Option(contract).instrument.symbol) else None


def request_for(ticket: Ticket) -> dict[str, object]:
    """Raises `Refused` for a ticket that could only go out as some other trade."""
    option, opens = Option.of(ticket.instrument), ticket.role is Role.ENTRY
    if ticket.type is not OrderType.LIMIT or ticket.price is None or ticket.order_class is not OrderClass.SIMPLE:
        raise Refused(tr("an option goes out as a limit order with no exits tied to it"))
    if (opens and ticket.side is Side.SELL) or (option.short and not opens and ticket.side is Side.BUY):
        raise Refused(tr("the desk does not write options"))
    price = as_quoted(ticket.instrument, ticket.price)
    body: dict[str, object] = {
        "client_order_id": ticket.client_id,
        "qty": plain(ticket.quantity),
        "type": "limit",
        "time_in_force": "day",
        # Unsigned, the limit of a closing spread would be an offer to pay that much.
        "limit_price": plain(-price if option.short and ticket.side is Side.SELL else price),
    }
    legs = [_side_of(contract, Side.towards(way * ticket.side.sign), opens) for contract, way in option.legs]
    if option.short is None:
        return body | legs[0]
    return body | {"order_class": "mleg", "legs": [each | {"ratio_qty": "1"} for each in legs]}


def in_desk_terms(order: Order, raw: Json) -> Order:
    """Gives an order, read as a stock's would be, its option, side, role and prices in dollars."""
    legs = [_Leg.of(each) for each in (raw["legs"] if is_multi_leg(raw) else [raw])]
    option, opens = _option(legs), any(each.opens for each in legs)
    role = Role.ENTRY if opens else Role.STOP if order.type is OrderType.STOP else Role.SALE
    order = replace(order, role=role)
    if option is None:
        return _unnamed(order, raw, legs)
    side = order.side if option.short is None else Side.BUY if opens else Side.SELL
    scale = SHARES_A_CONTRACT * (side.sign if option.short else 1)
    filled, price = number(raw, "filled_qty"), number(raw, "filled_avg_price")
    if option.short and all(each.fill_price is not None for each in legs):
        # Alpaca does not document the sign of the parent's figure, and the legs leave no doubt.
        price = sum((each.ratio * (each.fill_price or ZERO) for each in legs), ZERO)
    return replace(
        order,
        instrument=option.instrument,
        side=side,
        price=None if order.price is None else _scaled(order.price, scale),
        stop_limit=order.stop_limit and _scaled(order.stop_limit, scale),
        fill=Fill(filled, _scaled(price, scale), last_change(raw)) if filled and price is not None else None,
    )


def _side_of(contract: Contract, side: Side, opens: bool) -> dict[str, object]:
    return {"symbol": contract.occ, "side": side, "position_intent": f"{side}_to_{'open' if opens else 'close'}"}


def _scaled(price: Decimal, scale: Decimal) -> Decimal:
    return Decimal(plain(price * scale + 0))


def _option(legs: Sequence[_Leg]) -> Option | None:
    """One standard contract, or a debit spread that is being opened or closed whole."""
    owned = {
        contract: each.ratio if each.opens else -each.ratio for each in legs if (contract := standard(each.symbol))
    }
    if len(owned) < len(legs) or len({each.opens for each in legs}) > 1:
        return None
    if len(legs) == 1:
        return Option(next(iter(owned)))
    (option, count), *others = paired(owned, ()).items()
    return option if count == 1 and not others else None


def _unnamed(order: Order, raw: Json, legs: Sequence[_Leg]) -> Order:
    """Listed, and counted at the most that it can lose, while it is open.

    It carries no fill, since no position would ever match one: its legs are adopted from the positions.
    """
    symbol = legs[0].symbol if len(legs) == 1 else f"{legs[0].symbol[:-_TERMS]}-{len(legs)}LEGS"
    limit = number(raw, "limit_price")
    debit = limit * legs[0].ratio if limit and len(legs) == 1 else limit
    left = order.quantity - (number(raw, "filled_qty") or ZERO) * order.is_open
    return replace(
        order,
        instrument=Instrument(symbol, " ".join(each.symbol for each in legs), AssetKind.REFERENCE),
        side=order.side if debit is None else Side.SELL if debit < 0 else Side.BUY,
        quantity=left,
        price=order.price and _scaled(abs(order.price), SHARES_A_CONTRACT),
        stop_limit=None,
        # With no figure here, the desk would look for a quote that no source has.
        notional=max(ONE, left * _most_loss(legs, debit) * SHARES_A_CONTRACT) if order.is_entry else None,
        fill=None,
    )


def _most_loss(legs: Sequence[_Leg], debit: Decimal | None) -> Decimal:
    """Per share. Alpaca allows no uncovered call, so nothing more is lost beyond the highest strike."""
    terms = [(contract, each) for each in legs if (contract := each.terms)]
    if debit is None:
        # A market order names no price, so what it buys counts at its strike until it has filled.
        debit = sum((contract.strike * each.ratio for contract, each in terms if each.ratio > 0), ZERO)
    return debit - min(
        sum((contract.payoff(price) * each.ratio for contract, each in terms if each.opens), ZERO)
        for price in (ZERO, *(contract.strike for contract, _ in terms))
    )
