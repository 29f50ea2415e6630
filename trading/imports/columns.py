"""What a column means, told from the words of its heading."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from core.patterns import LazyPattern


class Meaning(Enum):
    SYMBOL = auto()
    NAME = auto()
    QUANTITY = auto()
    COST_EACH = auto()
    COST_TOTAL = auto()
    # A total by convention, such as "Cost basis".
    BASIS = auto()
    # Either, such as "Cost".
    COST = auto()
    # The market's in a table of positions, and the trade's in a history.
    PRICE = auto()
    MARKET_PRICE = auto()
    VALUE = auto()
    GAIN = auto()
    AMOUNT = auto()
    # What happened, or the kind of asset, or whether a row sums others up: only its cells can tell.
    LABEL = auto()
    DATE = auto()
    CURRENCY = auto()


COSTS = (Meaning.COST_TOTAL, Meaning.COST_EACH, Meaning.BASIS, Meaning.COST)

CURRENCIES = "usd|eur|gbp|gbx|cad|aud|chf|jpy|cny|cnh|rmb|hkd|sgd|inr|sek|nok|dkk|pln|nzd|krw|twd|brl|mxn|zar"
_CURRENCY = LazyPattern(rf"\b(?:in )?({CURRENCIES})\b|([€£¥₹]|美元|港币|港元|人民币)")

# Headings without their spaces and marks. Of two columns with one meaning, that of the earlier line is used.
_HEADINGS = (
    (Meaning.SYMBOL, r"(stock|security|trading|instrument|fund)?(symbol|ticker)s?(symbol|ticker|cusip|code)?"),
    (Meaning.SYMBOL, r"(证券|股票|基金|标的)?代码|(股票|證券)?代[號碼]|(stock|security)code|symbole|símbolo|kürzel"),
    (Meaning.SYMBOL, r"(financial)?instrument|code|sym|stock|coin|股票|标的"),
    (Meaning.NAME, r"(security|investment|company|stock|fund|asset|instrument)?(name|description)|(证券|股票)?名称"),
    (Meaning.SYMBOL, r"security|asset|holding|investment|company|fund"),
    (
        Meaning.QUANTITY,
        r"(total|current|open|share)?(quantity|qty)(held|owned)?|(持仓|持有|证券|股票|股份)(数量|余额|股数)",
    ),
    (Meaning.QUANTITY, r"(noof|numberof|num|nr|no|of|total)?(shares|units)(held|owned)?|sharecount|(成交)?(数量|股数)"),
    (Meaning.QUANTITY, r"(filled|executed)(quantity|qty)|stück(zahl)?|anzahl|quantité|cantidad|aantal|份额|數量|股數"),
    (Meaning.QUANTITY, r"position(size)?|pos|holdings|持仓|持股"),
    (
        Meaning.PRICE,
        r"(t|trade|transaction|execution|fill|filled|share|unit)?price(per)?(share|unit)?|成交(价格?|均价)",
    ),
    (Meaning.PRICE, r"价格|单价|kurs|preis|prix|precio"),
    (
        Meaning.MARKET_PRICE,
        r"(last|current|market|close|closing|mark|latest)(share)?price|last|mark|现价|最新价|市价|当前价",
    ),
    (
        Meaning.COST_EACH,
        r"(持仓|摊薄|参考|平均|买入|每股|单位)*(成本价|成本单价|均价)|(平均|每股|单位|摊薄)成本|买入价格?",
    ),
    (Meaning.COST_EACH, r"(einstands|kauf)(kurs|preis)|pru|prixderevient"),
    (Meaning.COST_TOTAL, r"(持仓)?总成本|成本(金额|总额|合计)|买入金额|einstandswert|kaufwert"),
    (Meaning.COST, r"(持仓|买入)?成本"),
    (Meaning.VALUE, r"(current|market|total|mkt|position)*val(ue)?|(最新|参考|持仓|证券)?市值|wert"),
    (Meaning.GAIN, r"(total|unreali[sz]ed)*(gain(loss)?|pl|pnl)(dollar)?|(浮动|持仓)?盈亏(金额)?"),
    (Meaning.AMOUNT, r"(principal|net|total)?amount|total|proceeds|(成交|发生)?金额"),
    (
        Meaning.LABEL,
        r"action|side|buysell|trans(action)?(code|type)?|(activity|trade)(type)?|(买卖|交易)?(方向|标志)|操作",
    ),
    (Meaning.LABEL, r"(asset|security|instrument|order)?(type|class|category)|datadiscriminator|levelofdetail|status"),
    (Meaning.LABEL, r"业务名称|(交易|证券|资产)?(类型|类别)|买卖|typ|direction|longshort"),
    (Meaning.DATE, r"(trade|activity|transaction|run|execution)(date|time)(time)?|(成交|交易|发生)(日期|时间)"),
    (Meaning.DATE, r"date(time)?|日期|datum"),
    (Meaning.DATE, r"time(stamp)?|时间"),
    (Meaning.CURRENCY, r"currencyprice(share)?|(price|trade|cost)currency"),
    (Meaning.CURRENCY, r"currency|ccy|币种|货币|währung|devise"),
)
_PATTERNS = [(meaning, LazyPattern(pattern)) for meaning, pattern in _HEADINGS]

# There are too many ways to name a cost to list them.
_OF_COST = LazyPattern(
    r"cost|basis|paid|invested|book(val|price)|(purchase|buy|bought|entry|acquisition)(price|value|amount|at)"
)
_AVERAGE_PRICE = LazyPattern(r"(avg|average)(open|fill|share|unit)?price(per)?(share)?|entry")
_NOT_A_COST = LazyPattern(
    r"gain|loss|return|percent|date|method|type|currency|fee|commission|transaction|tax|dividend|interest|yield|adj$"
)
_OF_EACH = LazyPattern(r"share|unit|each|avg|average|persh")
_OF_TOTAL = LazyPattern(r"total|amount|val|invested|money")
_LONGEST_HEADING = 60


@dataclass(frozen=True)
class Heading:
    meaning: Meaning
    rank: int
    # The one that it names, as "Cost (EUR)" does.
    currency: str | None


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    heading: Heading

    def of(self, cells: Sequence[str]) -> str:
        return cells[self.index] if self.index < len(cells) else ""


def columns_in(cells: Sequence[str]) -> list[Column]:
    """Those that mean something, the best first."""
    found = (Column(index, cell, heading) for index, cell in enumerate(cells) if cell and (heading := _heading(cell)))
    return sorted(found, key=lambda each: each.heading.rank)


def is_header(cells: Sequence[str]) -> bool:
    """Of a table that can hold holdings."""
    return {Meaning.SYMBOL, Meaning.QUANTITY} <= {each.heading.meaning for each in columns_in(cells)}


@lru_cache(maxsize=4096)
def _heading(cell: str) -> Heading | None:
    if len(cell) > _LONGEST_HEADING or "%" in cell or cell[-1].isdigit():
        return None
    words = unicodedata.normalize("NFKC", cell).casefold().replace("_", " ")
    named = _CURRENCY.search(words)
    currency, words = named and (named[1] or named[2]).upper(), _CURRENCY.sub("", words)
    # "Qty (Quantity)" is known without its brackets, and "Currency (Total)" must not be.
    for spelling in (words,) if "currency" in words else (words, re.sub(r"\(.*\)", "", words)):
        key = re.sub(r"\W", "", spelling)
        for rank, (meaning, pattern) in enumerate(_PATTERNS):
            if pattern.fullmatch(key):
                return Heading(meaning, rank, currency)
        if cost := _cost(key):
            return Heading(cost, len(_PATTERNS) + COSTS.index(cost), currency)
    return None


def _cost(key: str) -> Meaning | None:
    if _AVERAGE_PRICE.fullmatch(key):
        return Meaning.COST_EACH
    if not _OF_COST.search(key) or _NOT_A_COST.search(key):
        return None
    each, total = _OF_EACH.search(key), _OF_TOTAL.search(key)
    if each and total:
        return Meaning.COST_EACH if re.search("per(sh|unit)", key) else Meaning.COST
    if total:
        return Meaning.COST_TOTAL
    if each or re.search("price|at$", key):
        return Meaning.COST_EACH
    return Meaning.BASIS if "basis" in key or "book" in key else Meaning.COST
