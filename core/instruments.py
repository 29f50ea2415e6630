"""What can be quoted and traded."""

from dataclasses import dataclass
from enum import StrEnum

US_CALENDAR = "XNYS"
ALWAYS_OPEN = "24/7"

INDEX_FUNDS = frozenset({"SPY", "VOO", "IVV", "VTI", "ITOT", "VT", "QQQ", "DIA", "IWM"})
SWEEP_FUND = "SGOV"
BENCHMARK = "SPY"


class AssetKind(StrEnum):
    STOCK = "stock"
    FUND = "fund"
    COIN = "coin"
    # One call or put, or a spread of two, priced in dollars for the whole of it: see `core.options`.
    OPTION = "option"
    PERPETUAL = "perpetual"
    # Indexes, futures, currencies and mutual funds: for looking at only.
    REFERENCE = "reference"


@dataclass(frozen=True)
class Instrument:
    symbol: str
    name: str
    kind: AssetKind = AssetKind.STOCK
    currency: str = "USD"
    # An exchange-calendars name; None where the trading hours are unknown.
    calendar: str | None = US_CALENDAR
    timezone: str = "America/New_York"

    @property
    def is_foreign(self) -> bool:
        return self.currency != "USD" or self.calendar not in (US_CALENDAR, ALWAYS_OPEN)

    @property
    def is_tradable(self) -> bool:
        return self.kind is not AssetKind.REFERENCE and not self.is_foreign

    @property
    def is_crypto(self) -> bool:
        return self.kind in (AssetKind.COIN, AssetKind.PERPETUAL)

    @property
    def can_split(self) -> bool:
        return self.kind in (AssetKind.STOCK, AssetKind.FUND)

    @property
    def exchange_symbol(self) -> str:
        """As exchanges write it: BRK.B and BTC/USD, where the desk has BRK-B and BTC-USD."""
        return self.symbol.replace("-", "/" if self.kind is AssetKind.COIN else ".")


def coin(symbol: str, name: str) -> Instrument:
    return Instrument(symbol, name, AssetKind.COIN, "USD", ALWAYS_OPEN, "UTC")


def perpetual(base: str, name: str) -> Instrument:
    """The linear future on a coin such as BTC. Its dollar stablecoin counts as dollars."""
    return Instrument(f"{base}-PERP", f"{name} perpetual", AssetKind.PERPETUAL, "USD", ALWAYS_OPEN, "UTC")


# The subject of a plan that is about every position.
WHOLE_BOOK = Instrument("*", "the whole book", AssetKind.REFERENCE)
