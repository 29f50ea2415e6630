"""What a person reads as the name of an instrument or a trade. The names that are stored stay English."""

from decimal import Decimal

from core.dates import date_text
from core.instruments import AssetKind, Instrument
from core.language import tr, tr_context, tr_later
from core.money import plain, units
from core.options import Contract, Option, Right

_OPTIONS = {
    (Right.CALL, False): tr_later("{underlying} {day} {strikes} call"),
    (Right.PUT, False): tr_later("{underlying} {day} {strikes} put"),
    (Right.CALL, True): tr_later("{underlying} {day} {strikes} call spread"),
    (Right.PUT, True): tr_later("{underlying} {day} {strikes} put spread"),
}
_TITLES = {
    "buy": tr_later("Buy {what}"),
    "sell": tr_later("Sell {what}"),
    "short": tr_later("Short {what}"),
    "cover": tr_later("Cover {what}"),
}


def name_of(instrument: Instrument) -> str:
    if instrument.kind is AssetKind.PERPETUAL and instrument.name.endswith(" perpetual"):
        return tr("{coin} perpetual", coin=instrument.name.removesuffix(" perpetual"))
    if instrument.kind is not AssetKind.OPTION or not (option := Option.named(instrument.symbol)):
        return instrument.name
    form = _OPTIONS[option.right, option.short is not None]
    return tr(form, underlying=option.underlying, day=date_text(option.expiry), strikes=option.strikes)


def label_of(instrument: Instrument) -> str:
    """For a title. An option's symbol is hard to read."""
    return name_of(instrument) if instrument.kind is AssetKind.OPTION else instrument.symbol


def label_for(symbol: str) -> str:
    return name_of(option.instrument) if (option := Option.named(symbol)) else symbol


def right_name(right: Right) -> str:
    return tr_context("an option", "call") if right is Right.CALL else tr_context("an option", "put")


def leg_name(contract: Contract) -> str:
    """Such as `310 call`."""
    return f"{plain(contract.strike)} {right_name(contract.right)}"


def counted(instrument: Instrument, quantity: Decimal, by_symbol: bool = False) -> str:
    """Such as `10 KO`. Chinese has a word between them, which depends on what is counted."""
    count, name = units(quantity), instrument.symbol if by_symbol else label_of(instrument)
    if instrument.can_split:
        return tr_context("shares", "{count} {name}", count=count, name=name)
    if not (option := Option.named(instrument.symbol)):
        return f"{count} {name}"
    if option.short:
        return tr_context("spreads", "{count} {name}", count=count, name=name)
    return tr_context("contracts", "{count} {name}", count=count, name=name)


def term_name(term: str) -> str:
    """Of a term of an order, within a sentence."""
    return {
        "size": tr_context("a term of an order", "size"),
        "limit": tr_context("a term of an order", "limit"),
        "stop": tr_context("a term of an order", "stop"),
        "target": tr_context("a term of an order", "target"),
        "level": tr_context("a term of an order", "level"),
        "risk": tr_context("a term of an order", "risk"),
        "margin": tr_context("a term of an order", "margin"),
        "leverage": tr_context("a term of an order", "leverage"),
        "reason": tr_context("a term of an order", "reason"),
    }.get(term, term)


def trade_title(verb: str, what: str) -> str:
    """Such as `Buy 10 KO`. The verb is buy, sell, short or cover."""
    return tr(_TITLES[verb], what=what)
