"""The commonest conditions as a Chinese card reads them back, rewritten into the forms that are parsed."""

import re

from core.han import has_han

_WORDS = {
    r"连续 ?(\d+) ?(?:个交易日|[日天次])收盘价?": r"\1 closes",
    r"(\d+) ?[日天]均线": r"sma\1",
    "收盘价?": "closes",
    "股价|价格": "price",
    "跌破|低于|小于": "below",
    "突破|涨破|高于|大于|超过": "above",
    "毛利率": "gross margin",
    "营业利润率": "operating margin",
    "净利润?率": "net margin",
    "营收增[速长]率?": "revenue growth",
    "盈利增[速长]率?": "earnings growth",
    "市盈率": "p/e",
    "美元": "usd",
}


def in_known_words(text: str) -> str:
    """Wholly or not at all, so that no word which qualifies it is passed over."""
    if not has_han(text):
        return text
    rewritten = text
    for pattern, words in _WORDS.items():
        rewritten = re.sub(pattern, f" {words} ", rewritten)
    return text if has_han(rewritten) else " ".join(rewritten.split())
