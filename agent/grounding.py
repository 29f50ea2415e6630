"""Only the order ledger announces orders: a model's word that one happened is not passed on."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from core.checking.chinese import glossed
from core.language import tr_later
from core.patterns import LazyPattern
from market.symbols import known_symbol

_ADVERBS = r"(?:(?:just|now|already|successfully|also|gone ahead and|went ahead and) )*"
_I = rf"(?:\b(?:I|we)(?:'ve| have)? |^\W*(?:(?:done|ok|okay|sure|alright)\W+)?){_ADVERBS}"
# The model says that it acted, which it never can.
_TRADED = LazyPattern(rf"{_I}(?:bought|sold|purchased) (?!off\b|by\b)", re.IGNORECASE)
_HANDLED = LazyPattern(
    r"\b(?:I|we)(?:'ve| have)? "
    rf"{_ADVERBS}(?:placed|executed|submitted|filled|sent|approved|cancell?ed|put|set|moved|raised|lowered|closed"
    r"|opened|halted|stopped|paused|changed|loosened|tightened)\b.*"
    r"\b(?:orders?|trades?|trading|positions?|stops?|shares?|everything|rules?|limits?)\b",
    re.IGNORECASE,
)
_HALTED = LazyPattern(
    r"\b(everything|trading) (is|has been) (now )?(stopped|halted|paused)\b(?! (for|in|on|by))", re.IGNORECASE
)
# The model says that something happened to the person's order, which the ledger can confirm.
_REPORT = LazyPattern(
    rf"\byou(?:'ve| have)? {_ADVERBS}(?:bought|sold|now own|now hold) "
    r"|(?:(?:^\W*|\bthe (?:\S+ ){0,3}?)(?:order|trade)|\byour (?:\S+ ){0,3}?(?:order|trade|purchase|sale|buy|sell))"
    r"\b.{0,60}?(?<!be )\b(?:placed|executed|submitted|filled|confirmed|went through|completed?)\b"
    r"|\byour (?:\S+ )?stop (?:is now|has been|was) ",
    re.IGNORECASE,
)
_HYPOTHETICAL = LazyPattern(
    r"\b(if|once|when|until|unless|would|will|after you|no (order|trade)|nothing|not|never|\w+n't)\b", re.IGNORECASE
)
_ABOUT_A_CARD = LazyPattern(
    r"\b(cards?|proposals?|approv(e|al)|confirm)\b|卡片|提议|[待请]你?批准|确认|提醒", re.IGNORECASE
)

# The same in Chinese, which often leaves out who acted, and marks what is done with 已, 刚 or 了.
_WHO = r"(?:我们?|^\W*(?:(?:好的?|完成|搞定|没问题)\W*)?)"
_DONE, _FOR_YOU = r"(?:已经?|刚[刚才]?|成功)", r"(?:[为帮替给][你您])"
_DEALT = r"(?:买入|买进|卖出|卖掉|购买|做空|平仓|清仓|建仓|加仓|减仓|下单|[买卖](?=了))"
_TRADED_IN_CHINESE = LazyPattern(
    rf"{_WHO}{_FOR_YOU}?{_DONE}+{_FOR_YOU}?{_DEALT}(?!的)|(?:我们?{_FOR_YOU}?|^\W*{_FOR_YOU}){_DEALT}了"
)
_ARRANGED = r"(?:提交|执行|发送|发出|批准|取消|撤|挂|下[了好达]|设|调|移|改|收紧|放宽|暂停|停止|平掉)"
_HANDLED_IN_CHINESE = LazyPattern(
    rf"(?:我们?{_FOR_YOU}?{_DONE}|{_DONE}{_FOR_YOU}|{_WHO}{_DONE}(?=[将把按以]|撤|取消|提交))[^，。；]{{0,24}}?"
    rf"(?:{_ARRANGED}|{_DEALT})|我们?{_FOR_YOU}?(?:[把将][^，。；]{{1,20}}?)?{_ARRANGED}[^，。；]{{0,12}}了"
)
_OF_TRADING = LazyPattern(r"[订买卖挂下撤]单|交易(?![日量所台])|[持平]仓|仓位|止[损盈]|\d ?股|规则|限额|买入|卖出")
_HALTED_IN_CHINESE = LazyPattern(
    r"(?:^\W*|所有|全部|你的)交易[现都均]*已经?(?:全部)?(?:暂停|停止)|^\W*已(?:暂停|停止)\w{0,2}交易"
)
_REPORT_IN_CHINESE = LazyPattern(
    rf"[你您](?:{_DONE}+{_DEALT}|{_DEALT}了|现[在已]持有)|^\W*已成交|[你您]的[^，。；]{{0,12}}止损[单价位]?现?已"
    r"|(?:[订买卖价]单|^\W*交易|[你您]的[^，。；]{0,12}交易)[^，。；]{0,24}?"
    rf"(?:{_DONE}[^，。；]{{0,16}}?(?:成交|提交|执行|发送|发出|完成|下达)|成交了)"
)
_HYPOTHETICAL_IN_CHINESE = LazyPattern(
    r"如果|假如|若|一旦|除非|(?:批准|确认|成交)之?后|[才就将不]会|没有|未|并非|不是|是否"
)
_SENTENCES = LazyPattern(r"(?<=[.!?] )|(?<=[\n。！？])")
_CAPITALISED = LazyPattern(r"(\d (?:shares? of )?)?\b([A-Z][\w&-]+)")
_UNITS = {"ET", "USD", "AM", "PM", "UTC"}

CORRECTION = tr_later(
    "I removed a claim that I had acted. Only your buttons and commands do that; see /orders and /status."
)


@dataclass(frozen=True)
class Ledger:
    """Symbols with an order on record, and those with a card in this thread that has not been sent."""

    ordered: Collection[str]
    unsent: Collection[str]
    halted: bool = False

    def confirms(self, sentence: str) -> bool:
        named = set()
        for count, word in _CAPITALISED.findall(glossed(sentence, known_symbol)):
            is_ticker = word in self.ordered or word in self.unsent or (count and word.isupper() and word not in _UNITS)
            named |= {known_symbol(word) or (word if is_ticker else None)} - {None}
        return named <= set(self.ordered) - set(self.unsent) if named else bool(self.ordered) and not self.unsent


NO_ORDERS = Ledger(ordered=(), unsent=())


def without_false_orders(text: str, ledger: Ledger) -> tuple[str, bool]:
    """The text, and whether a sentence was struck."""

    def is_false(sentence: str) -> bool:
        bare = sentence.replace("*", "").replace("’", "'")
        if _TRADED.search(bare) or _TRADED_IN_CHINESE.search(bare):
            return True
        if not ledger.halted and (_HALTED.search(bare) or _HALTED_IN_CHINESE.search(bare)):
            return True
        if _HANDLED.search(bare) or (_HANDLED_IN_CHINESE.search(bare) and _OF_TRADING.search(bare)):
            return not _ABOUT_A_CARD.search(bare)
        is_a_report = (_REPORT.search(bare) and not _HYPOTHETICAL.search(bare)) or (
            _REPORT_IN_CHINESE.search(bare) and not _HYPOTHETICAL_IN_CHINESE.search(bare)
        )
        return bool(is_a_report) and not ledger.confirms(bare)

    sentences = _SENTENCES.split(text)
    kept = [sentence for sentence in sentences if not is_false(sentence)]
    return "".join(kept).strip(), len(kept) < len(sentences)
