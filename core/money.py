"""Rounding and writing of money, prices and quantities."""

from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal

ZERO = Decimal(0)
ONE = Decimal(1)
CENT = Decimal("0.01")
# Of a quantity, at any broker.
FINEST_STEP = Decimal("0.000000001")

_SIGNS = {"USD": "$", "GBP": "£", "EUR": "€", "JPY": "¥"}


def to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(CENT, ROUND_HALF_UP)


def exactly(number: float) -> Decimal:
    """The figure that the float was read from, which it holds whole up to 15 digits."""
    return Decimal(repr(number))


def tick(price: Decimal) -> Decimal:
    """The price step: a cent from $1, four decimals below, and four digits for coins under a cent."""
    if price >= 1 or price <= 0:
        return CENT
    return ONE.scaleb(-4 if price >= CENT else price.adjusted() - 3)


def to_tick(price: Decimal) -> Decimal:
    return price.quantize(tick(price), ROUND_HALF_UP)


def round_down(quantity: Decimal, step: Decimal) -> Decimal:
    return Decimal(plain((quantity / step).to_integral_value(ROUND_DOWN) * step))


def is_whole(quantity: Decimal) -> bool:
    return quantity == quantity.to_integral_value()


def plain(number: Decimal) -> str:
    """No exponent and no trailing zeros."""
    return f"{number.normalize():f}"


def units(quantity: Decimal) -> str:
    return f"{quantity.normalize():,f}"


def level(price: Decimal) -> str:
    return f"{to_tick(price):,f}"


def priced(price: Decimal, currency: str = "USD") -> str:
    return _in_currency(level(price), currency)


def dollars(amount: Decimal) -> str:
    rounded = to_cents(amount)
    return f"{'-' if rounded < 0 else ''}${abs(rounded):,f}"


def signed_dollars(amount: Decimal) -> str:
    return ("+" if to_cents(amount) > 0 else "") + dollars(amount)


def percent(fraction: Decimal) -> str:
    """One decimal, or two under 1%, with no trailing zero."""
    value = fraction * 100
    return f"{units(round(value, 2 if abs(value) < 1 else 1) + 0)}%"


def signed_percent(fraction: Decimal) -> str:
    """A loss too small to show keeps its sign; the noise of a division does not."""
    return f"{round(fraction * 100, 9) + 0:+,.2f}%"


def compact(amount: Decimal, currency: str) -> str:
    """Such as `$4.51T`."""
    minus, size = "-" * (round(amount) < 0), abs(amount)
    for power, suffix in ((12, "T"), (9, "B"), (6, "M")):
        if size >= 10**power:
            return minus + _in_currency(f"{size.scaleb(-power):.2f}{suffix}", currency)
    return minus + _in_currency(f"{size:,.0f}", currency)


def _in_currency(figure: str, currency: str) -> str:
    sign = _SIGNS.get(currency)
    return f"{sign}{figure}" if sign else f"{figure} {currency}".rstrip()


def cost_text(amount: Decimal) -> str:
    """A model call can cost less than a cent, which must not read as free."""
    if amount >= Decimal("0.1") or amount == to_cents(amount):
        return dollars(amount)
    return f"${amount:.3f}" if amount >= CENT else f"${max(amount, CENT * CENT):.4f}"
