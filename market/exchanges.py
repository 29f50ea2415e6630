"""Exchanges outside the US, by the suffix that their symbols carry."""

from core.instruments import AssetKind, Instrument

# suffix: (calendar, currency, time zone)
_EXCHANGES = {
    "L": ("XLON", "GBP", "Europe/London"),
    "DE": ("XETR", "EUR", "Europe/Berlin"),
    "F": ("XFRA", "EUR", "Europe/Berlin"),
    "PA": ("XPAR", "EUR", "Europe/Paris"),
    "AS": ("XAMS", "EUR", "Europe/Amsterdam"),
    "MI": ("XMIL", "EUR", "Europe/Rome"),
    "MC": ("XMAD", "EUR", "Europe/Madrid"),
    "SW": ("XSWX", "CHF", "Europe/Zurich"),
    "ST": ("XSTO", "SEK", "Europe/Stockholm"),
    "CO": ("XCSE", "DKK", "Europe/Copenhagen"),
    "TO": ("XTSE", "CAD", "America/Toronto"),
    "T": ("XTKS", "JPY", "Asia/Tokyo"),
    "AX": ("XASX", "AUD", "Australia/Sydney"),
    "HK": ("XHKG", "HKD", "Asia/Hong_Kong"),
    # The calendar library has these exchanges' holidays for a few years only.
    "SS": (None, "CNY", "Asia/Shanghai"),
    "SZ": (None, "CNY", "Asia/Shanghai"),
    "NS": (None, "INR", "Asia/Kolkata"),
    "KS": (None, "KRW", "Asia/Seoul"),
}


def listing_abroad(symbol: str, name: str) -> Instrument | None:
    """None for a symbol with no exchange suffix. An unknown suffix has no currency and no hours."""
    _, dot, suffix = symbol.rpartition(".")
    if not dot:
        return None
    calendar, currency, timezone = _EXCHANGES.get(suffix, (None, "", "UTC"))
    return Instrument(symbol, name, AssetKind.STOCK, currency, calendar, timezone)
