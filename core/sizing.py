"""From a size as it was said to a quantity that the broker accepts."""

from decimal import ROUND_UP, Decimal

from core.broker import Dealing
from core.errors import BadInput
from core.instruments import Instrument
from core.language import tr
from core.limits import MAX_ORDER_DOLLARS
from core.money import ONE, dollars, is_whole, round_down, units
from core.naming import counted
from core.requests import Size, SizeKind


class TooSmall(BadInput):
    def __init__(self, price: Decimal, dealing: Dealing) -> None:
        super().__init__(tr("That size is too small: an order must be {least}.", least=_least(price, dealing)))
        by_value = (dealing.least_dollars / price / dealing.step).to_integral_value(ROUND_UP) * dealing.step
        self.least = max(dealing.least_quantity, by_value)


def entry_quantity(
    size: Size,
    instrument: Instrument,
    dealing: Dealing,
    equity: Decimal,
    worst_price: Decimal,
    stop: Decimal | None,
    leverage: Decimal = ONE,
) -> Decimal:
    match size.kind:
        case SizeKind.UNITS:
            exact = size.amount
        case SizeKind.DOLLARS:
            exact = size.amount / worst_price
        case SizeKind.PERCENT:
            exact = equity * size.amount / 100 / worst_price
        case SizeKind.MARGIN_DOLLARS:
            exact = size.amount * leverage / worst_price
        case SizeKind.MARGIN_PERCENT:
            exact = equity * size.amount / 100 * leverage / worst_price
        case SizeKind.RISK_DOLLARS | SizeKind.RISK_PERCENT:
            if stop is None:
                raise BadInput(tr("Sizing by risk needs a stop: name one, or give a number of shares."))
            risk = size.amount if size.kind is SizeKind.RISK_DOLLARS else equity * size.amount / 100
            exact = risk / abs(worst_price - stop)
        case SizeKind.MULTIPLE:
            raise BadInput(tr("Say how much to buy, such as 10, $2k, 5% or risk 200."))
    if exact * worst_price > MAX_ORDER_DOLLARS:
        raise BadInput(
            tr("That size is beyond any book: one order can be {most} at most.", most=dollars(MAX_ORDER_DOLLARS))
        )
    quantity = fitted(exact, instrument, dealing, size.fractional)
    if not is_large_enough(quantity, worst_price, dealing):
        raise TooSmall(worst_price, dealing)
    return quantity


def sale_quantity(
    size: Size | None, instrument: Instrument, dealing: Dealing, held: Decimal, price: Decimal | None
) -> Decimal:
    """All of `held` when no size is named, and never more."""
    if size is None:
        return held
    match size.kind:
        case SizeKind.UNITS:
            exact = size.amount
        case SizeKind.PERCENT:
            exact = held * size.amount / 100
        case SizeKind.MULTIPLE:
            exact = held * size.amount
        case SizeKind.DOLLARS if price is not None:
            exact = size.amount / price
        case SizeKind.DOLLARS:
            raise BadInput(
                tr("There is no price for {symbol} now, so name a number of shares.", symbol=instrument.symbol)
            )
        case _:
            raise BadInput(tr("Say how much to sell, such as 10, half, 25% or $500."))
    if exact == held:
        return held
    quantity = fitted(exact, instrument, dealing, size.fractional or not is_whole(held))
    if quantity > held:
        raise BadInput(
            tr(
                "You have {holding} to sell, and a sale cannot be larger.",
                holding=counted(instrument, held, by_symbol=True),
            )
        )
    if quantity <= 0:
        raise BadInput(tr("That size is too small to sell."))
    if price and not is_large_enough(quantity, price, dealing):
        raise BadInput(
            tr(
                "That size is too small: unless it closes the position, an order must be {least}.",
                least=_least(price, dealing),
            )
        )
    return quantity


def is_large_enough(quantity: Decimal, price: Decimal, dealing: Dealing) -> bool:
    return quantity >= dealing.least_quantity and quantity * price >= dealing.least_dollars


def fitted(exact: Decimal, instrument: Instrument, dealing: Dealing, fractional: bool) -> Decimal:
    """Rounded down: to whole shares, which a broker can protect overnight, unless that leaves none."""
    whole = not instrument.is_crypto and not fractional and exact >= 1
    return round_down(exact, ONE if whole else dealing.step)


def _least(price: Decimal, dealing: Dealing) -> str:
    quantity = max(dealing.least_quantity, dealing.step)
    if quantity * price > dealing.least_dollars:
        return tr("for {quantity} or more at this broker", quantity=units(quantity))
    return tr("worth {amount} or more", amount=dollars(dealing.least_dollars))
