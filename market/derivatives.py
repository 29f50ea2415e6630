"""What options and perpetuals take from the thing that they are written on."""

from core.instruments import AssetKind, Instrument, coin, perpetual
from core.options import underlying_symbol
from market.directory import DIRECTORY

PERPETUAL_SUFFIX = "-PERP"


def base_of(instrument: Instrument) -> str:
    """The BTC of BTC-PERP."""
    return instrument.symbol.removesuffix(PERPETUAL_SUFFIX)


def perpetual_named(symbol: str) -> Instrument | None:
    """By its symbol alone, whether or not any venue lists it."""
    if (base := symbol.removesuffix(PERPETUAL_SUFFIX)) == symbol:
        return None
    return DIRECTORY[symbol].instrument if symbol in DIRECTORY else perpetual(base, base)


def subject_of(instrument: Instrument) -> Instrument:
    """Whose news, sector, earnings and fundamentals it has: an option's underlying, a perpetual's coin, or its own."""
    if instrument.kind is AssetKind.PERPETUAL:
        subject = coin(f"{base_of(instrument)}-USD", base_of(instrument))
    elif instrument.kind is AssetKind.OPTION:
        subject = Instrument(underlying_symbol(instrument), underlying_symbol(instrument))
    else:
        return instrument
    return DIRECTORY[subject.symbol].instrument if subject.symbol in DIRECTORY else subject
