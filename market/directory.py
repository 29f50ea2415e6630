"""The built-in universe: large US companies, broad funds, coins and perpetuals, with the names that people use."""

from dataclasses import dataclass

from core.instruments import AssetKind, Instrument, coin, perpetual

# Each entry is "SYMBOL Name", then any other names after slashes.
_STOCKS = {
    "Technology": "AAPL Apple; MSFT Microsoft; NVDA NVIDIA; AVGO Broadcom; AMD Advanced Micro Devices; "
    "ORCL Oracle; CRM Salesforce; ADBE Adobe; CSCO Cisco; INTC Intel; QCOM Qualcomm; PLTR Palantir; IBM IBM; "
    "TXN Texas Instruments; MU Micron",
    "Communication Services": "GOOGL Alphabet/Google; META Meta Platforms/Facebook; NFLX Netflix; "
    "DIS Walt Disney/Disney; CMCSA Comcast; VZ Verizon; T AT&T",
    "Consumer Cyclical": "AMZN Amazon; TSLA Tesla; HD Home Depot; MCD McDonald's; NKE Nike; SBUX Starbucks; F Ford",
    "Consumer Defensive": "WMT Walmart; COST Costco; PG Procter & Gamble/P&G; KO Coca-Cola/Coke; "
    "PEP PepsiCo/Pepsi; TGT Target",
    "Financial Services": "BRK-B Berkshire Hathaway/Berkshire/BRKB; JPM JPMorgan Chase/JPMorgan; V Visa; "
    "MA Mastercard; BAC Bank of America; WFC Wells Fargo; GS Goldman Sachs/Goldman; AXP American Express/Amex; "
    "BLK BlackRock",
    "Healthcare": "LLY Eli Lilly/Lilly; UNH UnitedHealth; JNJ Johnson & Johnson/J&J; ABBV AbbVie; MRK Merck; "
    "TMO Thermo Fisher; AMGN Amgen; PFE Pfizer",
    "Industrials": "CAT Caterpillar; DE Deere/John Deere; BA Boeing; RTX RTX/Raytheon; UPS United Parcel Service; "
    "MMM 3M",
    "Energy": "XOM Exxon Mobil/Exxon; CVX Chevron; EOG EOG Resources",
    "Basic Materials": "LIN Linde; APD Air Products; SHW Sherwin-Williams; FCX Freeport-McMoRan/Freeport",
    "Utilities": "NEE NextEra Energy/NextEra; DUK Duke Energy; SO Southern Company",
    "Real Estate": "PLD Prologis",
}
_FUNDS = (
    "SPY SPDR S&P 500 ETF/S&P/S&P 500; VOO Vanguard S&P 500 ETF; VTI Vanguard Total Stock Market ETF; "
    "QQQ Invesco QQQ/Nasdaq 100; IWM iShares Russell 2000 ETF; GLD SPDR Gold Shares; "
    "SGOV iShares 0-3 Month Treasury Bond ETF"
)
_COINS = (
    "BTC-USD Bitcoin/XBT; ETH-USD Ethereum/Ether; SOL-USD Solana; XRP-USD XRP/Ripple; DOGE-USD Dogecoin; "
    "ADA-USD Cardano; AVAX-USD Avalanche; LTC-USD Litecoin; LINK-USD Chainlink"
)


@dataclass(frozen=True)
class Entry:
    instrument: Instrument
    sector: str | None
    names: tuple[str, ...]


def _entries(listed: str, kind: AssetKind, sector: str | None = None) -> dict[str, Entry]:
    entries = {}
    for item in listed.split("; "):
        symbol, _, rest = item.partition(" ")
        names = tuple(rest.split("/"))
        instrument = coin(symbol, names[0]) if kind is AssetKind.COIN else Instrument(symbol, names[0], kind)
        entries[symbol] = Entry(instrument, sector, names)
    return entries


def _perpetuals() -> dict[str, Entry]:
    coins = _entries(_COINS, AssetKind.COIN)
    instruments = (perpetual(symbol.removesuffix("-USD"), entry.instrument.name) for symbol, entry in coins.items())
    return {each.symbol: Entry(each, None, (each.name,)) for each in instruments}


DIRECTORY: dict[str, Entry] = {
    **{
        symbol: entry
        for sector, listed in _STOCKS.items()
        for symbol, entry in _entries(listed, AssetKind.STOCK, sector).items()
    },
    **_entries(_FUNDS, AssetKind.FUND),
    **_entries(_COINS, AssetKind.COIN),
    **_perpetuals(),
}
BLUE_CHIPS = tuple(symbol for symbol, entry in DIRECTORY.items() if entry.instrument.kind is AssetKind.STOCK)
BENCHMARK = DIRECTORY["SPY"].instrument
