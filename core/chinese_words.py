"""Turns the terms of an order in Chinese into the English ones, so that one reader serves both.

What it does not know stays as it is: a company's name, or a word such as 不要 that makes the message no order.
"""

import re
from decimal import Decimal

from core.chinese_numerals import LONGEST_NUMERAL, figure_of
from core.dates import MONTHS
from core.han import HAN, has_han
from core.money import plain

# A run of digits is taken whole: every way of cutting it up would be tried, which takes hours for 35 of them.
_PIECE = r"(?:\d+(?:\.\d+)?(?!\d)|[零〇一二两三四五六七八九十百千万])"
_NUMERAL = rf"{_PIECE}{{1,{LONGEST_NUMERAL + 1}}}(?:点[零〇一二三四五六七八九]+)?"
_FIGURE = r"\d(?:[\d,]*\d)?(?:\.\d+)?"
_UNITS = r"股|个|枚|张|份|美元|美金|刀|倍|%|天|日|周|星期|月"
_LEADS = r"止损|止盈|目标|限价|风险|保证金|杠杆|最多|预算|行权价|跌破|突破|涨到|跌到|低于|高于"
_AT = r"价?(?:位|格)?(?:设置?|定|放|改|移|调)?(?:在|为|到|成|至)? ?:? ?"
# As in 跌破95止损. Only at the end of a clause, since the 95 of 止损95止盈110 is the stop's.
_LEVEL = rf"{_FIGURE} ?(?:%|美元|美金|刀)?"
_LEVEL_FIRST = rf"(?:跌破|跌到|涨到)?({_LEVEL})就?(止损|止盈)(?= ?(?:{_LEVEL}止[损盈] ?)?(?:$|[,。;]))"
# Chinese has no space after a comma, so one that parts two figures looks like part of one: 止损95,100股.
_PARTING_COMMA = (
    rf"\d,(?=\d)(?!\d{{3}}(?!\d))|\.\d+,(?=\d)"
    rf"|(?:{_LEADS}){_AT}{_FIGURE},(?=[1-9]\d\d(?:\.\d+)? ?(?:[股个枚张份天]|止[损盈] ?(?:$|[,。;])))"
)

# In order: the longer phrase of any two that overlap comes first.
_TERMS = {
    rf"百分之 ?({_FIGURE})": r"\1%",
    r"(?:不设置?|不要|不带|没有?|无|去掉|取消) ?止损": "no stop",
    r"(?:不设置?|不要|不带|没有?|无|去掉|取消) ?(?:止盈|目标)": "no target",
    rf"止损{_AT}": "stop",
    rf"(?:止盈|目标){_AT}": "target",
    rf"限价{_AT}": "limit",
    rf"[以在按] ?\$?({_FIGURE}) ?(?:美元|美金|刀)?(?:的价格|的价位)?": r"at \1",
    r"[以按]?市价": "at market",
    rf"风险{_AT}": "risk",
    rf"保证金{_AT}": "margin",
    rf"({_FIGURE}) ?倍 ?杠杆|杠杆{_AT}({_FIGURE}) ?倍?": r"leverage \1\2",
    rf"({_FIGURE}) ?倍": r"\1x",
    r"保本价?|成本价": "breakeven",
    rf"({_FIGURE}) ?日均?线(?:下方|以下|之下)": r"under the \1-day",
    rf"({_FIGURE}) ?日均?线": r"the \1-day",
    r"上周最?低[点价](?:下方|以下|之下)": "under last week's low",
    r"上周最?低[点价]": "last week's low",
    rf"(?:最多|不超过|预算)(?:花|亏)? ?\$?({_FIGURE}) ?(?:美元|美金|刀)?": r"max \1",
    rf"行权价{_AT}": "strike",
    **{rf"(?<!\d){number} ?月 ?(\d\d?) ?[日号](?:到期)?": rf"{name[:3]} \1" for number, name in enumerate(MONTHS, 1)},
    r"(\d+) ?个 ?月(?:后?到期|后)?": r"\1 months",
    r"(\d+) ?(?:周|个?星期)(?:后?到期|后)?": r"\1 weeks",
    r"(\d+) ?天(?:后?到期|后)?": r"\1 days",
    rf"({_FIGURE}) ?(?:美元|美金|刀)": r"$\1",
    rf"({_FIGURE}k?) ?(?:股(?!票)|个|枚|张|份)": r"\1 units",
    r"一半|减半|半仓": "half",
    r"三分之一": "third",
    r"四分之一": "quarter",
    r"加倍|翻倍": "double",
    r"全部|所有": "all",
    r"(?:牛市)?(?:看涨|认购)(?:期权)?": "call",
    r"(?:熊市)?(?:看跌|认沽)(?:期权)?": "put",
    r"价差(?:组合)?": "spread",
    r"永续(?:合约)?": "perp",
    r"我的|的|股票|价值|[、。]": "",
}


def english_terms(text: str) -> str:
    """`text` has been tidied, so its digits and most of its punctuation are plain."""
    if not has_han(text):
        return text
    text = with_digits(re.sub(_PARTING_COMMA, r"\g<0> ", text))
    text = re.sub(r"\d+(?:\.\d+)?[千万](?![\d一二三四五六七八九])", _in_thousands, text)
    text = re.sub(_LEVEL_FIRST, r" \2\1 ", text)
    if not re.search("期权|价差|看[涨跌]|认[购沽]", text):
        # What an option can lose is its cost, which is its budget.
        text = text.replace("最多亏", "风险")
    for pattern, words in _TERMS.items():
        text = re.sub(pattern, f" {words} ", text)
    return " ".join(re.sub(f"([{HAN}]+)", r" \1 ", text).split())


def with_digits(text: str) -> str:
    # A numeral counts only beside a unit or a term, since names such as 三星 have them too.
    before_a_unit = rf"(?<![\d.])(?<!\d,)({_NUMERAL})(?= ?(?:{_UNITS}))"
    for pattern in (rf"百分之({_NUMERAL})", before_a_unit, rf"(?:{_LEADS}){_AT}({_NUMERAL})(?!分之)"):
        text = re.sub(pattern, lambda found: found[0].removesuffix(found[1]) + figure_of(found[1]), text)
    return text


def _in_thousands(found: re.Match[str]) -> str:
    """With no unit it could be shares or dollars, as `10k` could."""
    figure = figure_of(found[0])
    return figure if has_han(figure) else f"{plain(Decimal(figure) / 1000)}k "
