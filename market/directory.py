"""The built-in universe: large US companies, broad funds, coins and perpetuals, with the names that people use."""

from dataclasses import dataclass

from core.instruments import BENCHMARK, AssetKind, Instrument, coin, perpetual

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
_IN_CHINESE = (
    "AAPL 苹果; MSFT 微软; NVDA 英伟达/辉达; AVGO 博通; AMD 超威半导体/超威; ORCL 甲骨文; CRM 赛富时; "
    "ADBE 奥多比; CSCO 思科; INTC 英特尔; QCOM 高通; PLTR 帕兰提尔; IBM 国际商业机器; TXN 德州仪器; "
    "MU 美光/美光科技; GOOGL 谷歌; META 脸书; NFLX 奈飞/网飞; DIS 迪士尼; CMCSA 康卡斯特; VZ 威瑞森; "
    "T 美国电话电报; AMZN 亚马逊; TSLA 特斯拉; HD 家得宝; MCD 麦当劳; NKE 耐克; SBUX 星巴克; "
    "F 福特/福特汽车; WMT 沃尔玛; COST 开市客/好市多; PG 宝洁; KO 可口可乐; PEP 百事/百事可乐; "
    "TGT 塔吉特; BRK-B 伯克希尔/伯克希尔哈撒韦; JPM 摩根大通; V 维萨; MA 万事达/万事达卡; "
    "BAC 美国银行; WFC 富国银行; GS 高盛; AXP 美国运通; BLK 贝莱德; LLY 礼来; UNH 联合健康; "
    "JNJ 强生; ABBV 艾伯维; MRK 默沙东; TMO 赛默飞; AMGN 安进; PFE 辉瑞; CAT 卡特彼勒; "
    "DE 迪尔/约翰迪尔; BA 波音; RTX 雷神; UPS 联合包裹; XOM 埃克森美孚; CVX 雪佛龙; LIN 林德; "
    "APD 空气化工; SHW 宣伟; FCX 自由港; NEE 新纪元能源; DUK 杜克能源; SO 南方电力; PLD 安博; "
    "SPY 标普/标普500; QQQ 纳指100/纳斯达克100; IWM 罗素2000; BTC-USD 比特币; ETH-USD 以太坊/以太币; "
    "SOL-USD 索拉纳; XRP-USD 瑞波币; DOGE-USD 狗狗币; ADA-USD 艾达币; AVAX-USD 雪崩币; LTC-USD 莱特币"
)
# Apart from an entry's names, which searches for news use.
CHINESE_NAMES = {symbol: tuple(names.split("/")) for symbol, names in map(str.split, _IN_CHINESE.split("; "))}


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
SPY = DIRECTORY[BENCHMARK].instrument
