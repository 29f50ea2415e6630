"""Between Robinhood's JSON and the desk's types. Its figures come as numbers or as text."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from core.broker import COIN_STEP, Dealing
from core.instruments import Instrument, coin
from core.language import tr
from core.limits import MIN_ORDER_DOLLARS
from core.money import ZERO, plain, round_down
from core.orders import EXIT_ROLES, Fill, Order, OrderClass, OrderStatus, OrderType, Role, Side, Ticket

# The API gives no date on which a good-till-cancelled order lapses, so the desk assumes the usual term.
ORDER_LIFE = timedelta(days=90)
_ENDED = {"filled": OrderStatus.FILLED, "canceled": OrderStatus.CANCELLED, "failed": OrderStatus.REFUSED}
_TYPES = {OrderType.MARKET: "market", OrderType.LIMIT: "limit", OrderType.STOP: "stop_loss"}

# They come padded to 18 places.
Figure = Annotated[Decimal, AfterValidator(lambda figure: Decimal(plain(figure)))]
Moment = Annotated[AwareDatetime, AfterValidator(lambda moment: moment.astimezone(UTC))]


class FeeTier(BaseModel):
    fee_ratio: Figure | None = None


class AccountRow(BaseModel):
    account_number: str
    status: str
    buying_power: Figure
    is_api_tradable: bool = True
    fee_tier_status: FeeTier | None = None

    @property
    def can_trade(self) -> bool:
        return self.status == "active" and self.is_api_tradable


class PairRow(BaseModel):
    symbol: str
    status: str
    asset_increment: Figure
    quote_increment: Figure
    min_order_size: Figure | None = None
    min_order_amount: Figure | None = None
    max_order_size: Figure | None = None
    is_api_tradable: bool = True

    @property
    def step(self) -> Decimal:
        return max(COIN_STEP, self.asset_increment)


class HoldingRow(BaseModel):
    asset_code: str
    total_quantity: Figure


class PriceRow(BaseModel):
    symbol: str
    bid: Figure | None = None
    ask: Figure | None = None


class Execution(BaseModel):
    effective_price: Figure
    quantity: Figure
    timestamp: Moment


class Terms(BaseModel):
    asset_quantity: Figure | None = None
    quote_amount: Figure | None = None
    limit_price: Figure | None = None
    stop_price: Figure | None = None


class OrderRow(BaseModel):
    id: str = Field(pattern=r"^[\w-]+$")
    client_order_id: str | None = None
    symbol: str
    side: Side
    state: str
    created_at: Moment
    updated_at: Moment
    filled_asset_quantity: Figure | None = None
    average_price: Figure | None = None
    fee_charged: Figure | None = None
    executions: list[Execution] | None = None
    market_order_config: Terms | None = None
    limit_order_config: Terms | None = None
    stop_loss_order_config: Terms | None = None
    stop_limit_order_config: Terms | None = None

    @property
    def terms(self) -> Terms:
        stop = self.stop_limit_order_config or self.stop_loss_order_config
        return stop or self.limit_order_config or self.market_order_config or Terms()

    @property
    def fill(self) -> Fill | None:
        parts = self.executions or []
        in_parts = sum((each.quantity for each in parts), ZERO)
        quantity, price = self.filled_asset_quantity or in_parts, self.average_price
        if not price and quantity and quantity == in_parts:
            price = sum(each.quantity * each.effective_price for each in parts) / quantity
        at = max((each.timestamp for each in parts), default=self.updated_at)
        return Fill(quantity, price, at, self.fee_charged) if quantity and price else None

    @property
    def status(self) -> OrderStatus:
        """Any state that is not an ending can still fill, and one whose fill has no price yet must be read again."""
        lacks_its_fill = (self.state == "filled" or self.filled_asset_quantity) and not self.fill
        return OrderStatus.WORKING if lacks_its_fill else _ENDED.get(self.state, OrderStatus.WORKING)


def instrument_of(symbol: str) -> Instrument:
    return coin(symbol, symbol.removesuffix("-USD"))


def time_text(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def request_for(ticket: Ticket) -> dict[str, object]:
    kind, terms = _TYPES[ticket.type], {"asset_quantity": plain(ticket.quantity)}
    if ticket.price:
        terms["stop_price" if ticket.type is OrderType.STOP else "limit_price"] = plain(ticket.price)
        # Robinhood's day is not the desk's, which cancels an unfilled entry itself.
        terms["time_in_force"] = "gtc"
    return {
        "client_order_id": ticket.client_id,
        "symbol": ticket.instrument.symbol,
        "side": ticket.side,
        "type": kind,
        f"{kind}_order_config": terms,
    }


def order_from(row: OrderRow, client_id: str) -> Order:
    terms, fill, status = row.terms, row.fill, row.status
    kind = OrderType.STOP if terms.stop_price else OrderType.LIMIT if terms.limit_price else OrderType.MARKET
    price, quantity = terms.stop_price or terms.limit_price, terms.asset_quantity or (fill.quantity if fill else ZERO)
    if terms.quote_amount and not terms.asset_quantity and price and status is not OrderStatus.FILLED:
        # An order for so many dollars, placed elsewhere, still speaks for coins.
        quantity = max(quantity, round_down(terms.quote_amount / price, COIN_STEP))
    return Order(
        client_id=client_id,
        group_id=client_id,
        instrument=instrument_of(row.symbol),
        side=row.side,
        type=kind,
        order_class=OrderClass.SIMPLE,
        quantity=quantity,
        price=price,
        status=status,
        placed_at=row.created_at,
        role=Role.ENTRY if row.side is Side.BUY else EXIT_ROLES[kind],
        fill=fill,
        note=tr("Robinhood marked it as failed and gave no reason") if status is OrderStatus.REFUSED else None,
        lapses_at=row.created_at + ORDER_LIFE if price else None,
        stop_limit=terms.limit_price if kind is OrderType.STOP else None,
        notional=None if terms.asset_quantity else terms.quote_amount,
    )


def dealing_from(symbol: str, pair: PairRow | None) -> Dealing:
    if pair is None:
        return Dealing(
            COIN_STEP, tr("Robinhood does not trade {symbol}.", symbol=symbol), links_orders=False, moves_exits=False
        )
    refusal = None
    if not pair.is_api_tradable:
        refusal = tr("Robinhood does not trade {symbol} through its API; use its own app.", symbol=symbol)
    elif pair.status != "tradable":
        refusal = tr("Robinhood takes no purchases of {symbol} at present.", symbol=symbol)
    return Dealing(
        step=pair.step,
        refusal=refusal,
        least_quantity=max(pair.step, pair.min_order_size or ZERO),
        least_dollars=max(MIN_ORDER_DOLLARS, pair.min_order_amount or ZERO),
        most_quantity=pair.max_order_size,
        price_step=pair.quote_increment,
        links_orders=False,
        moves_exits=False,
    )
