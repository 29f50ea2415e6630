"""The names of the sectors."""

from core.language import tr, tr_later

COINS, UNKNOWN_SECTOR = tr_later("Coins"), tr_later("Unknown sector")
# By the name that the directory and Yahoo use: a pattern for what else people call it.
SECTORS = {
    tr_later("Technology"): "tech",
    tr_later("Communication Services"): "communications?|comms|telecoms?|media",
    tr_later("Consumer Cyclical"): "(?:consumer )?(?:cyclicals?|discretionary)",
    tr_later("Consumer Defensive"): "(?:consumer )?(?:defensives?|staples)",
    tr_later("Financial Services"): "financials?|finance|banks?|banking",
    tr_later("Healthcare"): "health(?: care)?|pharma",
    tr_later("Industrials"): "industrial",
    tr_later("Energy"): "oil & gas",
    tr_later("Basic Materials"): "materials",
    tr_later("Utilities"): "utility",
    tr_later("Real Estate"): "reits?|property",
    COINS: "cryptos?|cryptocurrenc(?:y|ies)",
}


def sector_name(sector: str) -> str:
    """As the person reads it. One that the desk does not know stays as its source gave it."""
    return tr(sector) if sector in SECTORS or sector == UNKNOWN_SECTOR else sector
