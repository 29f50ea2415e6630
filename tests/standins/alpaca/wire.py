"""How Alpaca spells symbols, numbers, times and refusals."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation

ZERO, CENT, NANO = Decimal(0), Decimal("0.01"), Decimal("0.000000001")
MULTIPLIER = Decimal(100)
OCC = re.compile(r"([A-Z]+\d?)(\d{6})([CP])(\d{8})")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Refusal(Exception):
    def __init__(self, status, code, message, **extra):
        super().__init__(message)
        self.status, self.body = status, {"code": code, "message": message, **extra}


def forbidden(message, **extra):
    return Refusal(403, 40310000, message, **extra)


def not_found(message):
    return Refusal(404, 40410000, message)


def invalid(message, **extra):
    return Refusal(422, 42210000, message, **extra)


def is_coin(symbol):
    return symbol.endswith("-USD")


def multiplier(symbol):
    return MULTIPLIER if OCC.fullmatch(symbol) else 1


def spelled(symbol, slash="/"):
    return symbol.replace("-", slash if is_coin(symbol) else ".")


def desk_symbol(wire, known):
    """None for what Alpaca would not recognise, which includes the desk's own spellings."""
    return next((each for each in known if wire in (spelled(each), spelled(each, ""))), None)


def uuid(number, kind=0):
    return f"{number:08x}-0000-4000-8000-{kind:012x}"


def text(value):
    return None if value is None else f"{value.normalize():f}"


def places(value):
    return max(0, -value.normalize().as_tuple().exponent)


def number(body, name):
    """A positive amount, or None if it was not sent."""
    if body.get(name) is None:
        return None
    try:
        value = Decimal(str(body[name]))
    except InvalidOperation:
        raise Refusal(422, 40010001, f"{name} is not a number") from None
    if not value.is_finite() or value <= 0:
        raise Refusal(422, 40010001, f"{name} must be > 0")
    return value


def stamp(moment, nanoseconds=0):
    moment = moment.astimezone(UTC) + nanoseconds // 1000 * _MICROSECOND
    return f"{moment.isoformat(timespec='microseconds')[:26]}{nanoseconds % 1000:03}Z"


def nanoseconds_of(written):
    """Python's own times stop at six digits, and paging by time needs all nine."""
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        raise invalid(f"invalid time: {written}") from None
    digits = re.search(r"\.\d{6}(\d{1,3})", written)
    beyond = int(digits[1].ljust(3, "0")) if digits else 0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MICROSECOND * 1000 + beyond
