"""Alpaca lists each leg by itself. This makes the desk's positions of them, and tells how expired ones ended."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time
from decimal import Decimal

from brokers.alpaca.fields import Json, Read, number
from brokers.alpaca.option_orders import standard
from core.broker import Position
from core.clock import NEW_YORK
from core.instruments import AssetKind
from core.money import ZERO, plain
from core.options import Contract, Option, paired
from core.orders import Fill, Order, OrderStatus, OrderType, Role, Side, Ticket
from core.stakes import Stake

ACTIVITIES_PAGE = 100
_EXPIRED, _EXERCISED, _ASSIGNED = "OPEXP", "OPEXC", "OPASN"


def option_stakes(stakes: Mapping[str, Stake]) -> dict[Option, Stake]:
    """Oldest first, which is the order in which they claim a leg that they share."""
    found = (each for each in stakes.values() if each.instrument.kind is AssetKind.OPTION and each.quantity)
    return {Option.of(each.instrument): each for each in sorted(found, key=lambda each: each.opened_at)}


def with_spreads(legs: Sequence[Position], meant: Mapping[Option, Stake]) -> list[Position]:
    """`legs` go by their OCC symbols. One that the desk cannot name stays as it is."""
    # A root does not always spell its underlying, and a stake does.
    known = {contract.occ: contract for option in meant for contract, _ in option.legs}
    read = [(known.get(each.instrument.symbol) or standard(each.instrument.symbol), each) for each in legs]
    held = {contract: each for contract, each in read if contract}
    counts = paired(
        {contract: each.quantity for contract, each in held.items()},
        [(option, stake.quantity) for option, stake in meant.items()],
    )
    named = [_position(option, count, held, meant.get(option)) for option, count in counts.items()]
    return named + [each for contract, each in read if contract is None]


def _position(option: Option, count: Decimal, held: Mapping[Contract, Position], stake: Stake | None) -> Position:
    cost = sum((held[contract].average_cost * way for contract, way in option.legs), ZERO)
    # Each leg's last trade is from its own moment, so their difference can be one that no spread is worth.
    last = max(ZERO, sum((held[contract].last_price * way for contract, way in option.legs), ZERO))
    if stake and stake.quantity == count and stake.cost_known:
        # Alpaca averages a leg over every spread that has had it, which would move each one's stop.
        cost = stake.average_cost
    return Position(option.instrument, count, Decimal(plain(cost)), min(last, option.width or last))


async def expiries(read: Read, meant: Mapping[Option, Stake], now: datetime) -> list[Order]:
    """Those that left nothing but cash. One that left shares has no price, and is for reconciliation to find."""
    due = {option: stake for option, stake in meant.items() if _at(option, time(16)) <= now}
    if not due:
        return []
    since = min(_at(option, time()) for option in due)
    query = {"activity_types": f"{_EXPIRED},{_EXERCISED},{_ASSIGNED}", "after": since.isoformat()}
    activities: list[Json] = []
    while True:
        cursor = {"page_token": activities[-1]["id"]} if activities else {}
        page = await read("/v2/account/activities", query | cursor | {"page_size": ACTIVITIES_PAGE}) or []
        activities += page
        if len(page) < ACTIVITIES_PAGE:
            standing = [each for each in activities if each.get("status") != "canceled"]
            return [order for option, stake in due.items() for order in _ending(option, stake, standing)]


def _ending(option: Option, stake: Stake, activities: Sequence[Json]) -> Iterator[Order]:
    for kinds, price in (((_EXPIRED, _EXPIRED), ZERO), ((_EXERCISED, _ASSIGNED), option.width)):
        by_leg = [
            [each for each in activities if (each["activity_type"], each.get("symbol")) == (kind, contract.occ)]
            for (contract, _), kind in zip(option.legs, kinds, strict=False)
        ]
        ended = min(sum((abs(number(each, "qty") or ZERO) for each in found), ZERO) for found in by_leg)
        if price is not None and ended >= stake.size:
            client_id, at = f"{min(each['id'] for each in by_leg[0])}:{stake.symbol}", _at(option, time(16))
            side = Side.towards(-stake.direction)
            ticket = Ticket(client_id, stake.instrument, side, stake.size, OrderType.MARKET, role=Role.EXPIRY)
            yield replace(ticket.as_order(OrderStatus.FILLED, at), fill=Fill(stake.size, price, at))


def _at(option: Option, hour: time) -> datetime:
    return datetime.combine(option.expiry, hour, NEW_YORK).astimezone(UTC)
