"""Plain Chinese, put into the English that the other readers know. Any word left over makes it no order."""

import re

from core.chinese_words import english_terms, with_digits
from core.errors import Unreadable
from core.han import has_han
from core.order_words import apart_from_reason
from market.symbols import known_symbol

_POLITE = (
    r"^(?:好的?|行|那就?|请|麻烦|帮我|给我|替我|我要|现在|马上|立刻|立即|赶紧|快|再|[, ])+|(?:吧|谢谢|一下|[,。! ])+$"
)
_SHOW = r"(?:查看|查询|查|看看|看|显示)?(?:一下)?(?:我的)?"
_STOP = r"(?:停止|暂停|停掉|停下)"
_PHRASES = {
    rf"{_STOP}(?:一切|全部|(?:一切|全部|所有)?(?:交易|买入))|(?:全部|全都|一切|紧急){_STOP}": "halt",
    r"停|停止": "stop",
    r"恢复交易": "resume trading",
    r"(?:全部|所有持仓|全都)(?:平仓|卖出|卖掉)|(?:平掉|卖出|卖掉)(?:全部|所有)(?:持仓|仓位)?|清仓": "close all",
    rf"{_SHOW}(?:持仓|仓位)|我(?:持有|有)(?:什么|哪些)(?:股票)?": "positions",
    r"导入(?:我的)?(?:持仓|组合|投资组合)": "import my portfolio",
    rf"{_SHOW}(?:余额|账户|资金|现金|净值|盈亏)|我还?有多少(?:钱|现金)": "balance",
    rf"{_SHOW}(?:订单|挂单|委托)": "orders",
    rf"{_SHOW}(?:交易|成交)(?:记录|历史)": "history",
    rf"{_SHOW}自选股?": "watchlist",
    rf"{_SHOW}风险|(?:如果)?全部止损会?亏多少": "risk",
    rf"{_SHOW}(?:交易)?规则": "rules",
    r"撤单|(?:取消|撤销)(?:订单|挂单)": "cancel orders",
    r"成交了[吗没]有?": "did it fill",
    r"我?今天为什么[亏跌]了?|为什么我?今天[亏跌]了?": "why am i down today",
    r"算了|取消|不要了?|不买了|不卖了|拒绝": "never mind",
    r"好的?|是的?|确认|批准|同意|可以": "yes",
    r"帮助|命令": "help",
    r"状态": "status",
    r"你好|您好|嗨|开始": "hi",
}
_NEVER_ASKED = ("halt", "stop", "resume trading", "close all", "never mind", "yes")
# The longer of any two that overlap comes first.
_VERBS = {
    r"卖空|做空|开空": "short",
    r"平空|回补": "cover",
    r"买入|买进|购买|加仓|做多|开多|买": "buy",
    r"卖出|卖掉|出售|卖|减仓(?= (?:half|third|quarter|\d))": "sell",
    r"平仓|平掉|清仓": "close",
}
_ANY_VERB = "|".join(_VERBS)
# As in KO 98买入10股. A figure that a term has named is that term's.
_BEFORE_THE_VERB = (
    rf"(?:\b(at|stop|target|limit|risk|margin|leverage|max|strike) )?(?<![\w.$])(\$?\d[\d,.]*) (?={_ANY_VERB})"
)
_ABOUT_ONE = {
    r"(.+?)的?(?:现在|今天)?(?:多少钱|什么价|价格|股价|报价|行情)(?:是?多少)?": "price of {0}",
    r"(.+?)(?:现在|今天)?(?:怎么样|如何)了?": "how is {0} doing",
    r"(.+?)的?(?:走势图?|[kK]线图?|图表)": "{0} chart",
    r"(.+?)的?新闻": "{0} news",
    r"(.+?)的?财报": "{0} earnings",
    r"关注(.+)|把(.+?)加入?到?自选股?": "watch {0}",
    r"(?:取消|撤销|去掉)(.+?)的?止损": "move {0} no stop",
    r"分析(?:一下)?(.+)": "analyze {0}",
    r"(?:如果|当)?(.+?)(?:跌破|跌到|低于)(.+?)时?就?,? ?(?:提醒|通知|告诉)我": "tell me if {0} drops below {1}",
    r"(?:如果|当)?(.+?)(?:突破|涨破|涨到|高于)(.+?)时?就?,? ?(?:提醒|通知|告诉)我": "tell me if {0} rises above {1}",
    r"(?:提醒|通知)我,? ?(.+?)(?:跌破|跌到|低于)(.+)": "tell me if {0} drops below {1}",
    r"(?:提醒|通知)我,? ?(.+?)(?:突破|涨破|涨到|高于)(.+)": "tell me if {0} rises above {1}",
}


def from_chinese(text: str) -> str | None:
    """None unless every word of it is known."""
    asked, bare = "?" * ("?" in text), text.rstrip("?。!. ")
    short = re.sub(_POLITE, "", bare)
    for pattern, phrase in _PHRASES.items():
        if re.fullmatch(pattern, bare) or re.fullmatch(pattern, short):
            return None if asked and phrase in _NEVER_ASKED else phrase + asked
    about = re.sub(r"^(?:查看|查询|查|看看|看)(?:一下)?", "", with_digits(short))
    for pattern, template in _ABOUT_ONE.items():
        if found := re.fullmatch(pattern, about):
            words = _with_symbols(template.format(*(english_terms(each).strip() for each in found.groups() if each)))
            return words and words + asked
    try:
        order, reason = apart_from_reason(short)
    except Unreadable:
        return None
    priced = None if _has_another_sense(order) else _with_its_price(order)
    words = priced and _with_symbols(_verb_first(priced))
    return words and words + (f" because {reason}" if reason else "") + asked


def _has_another_sense(order: str) -> bool:
    """加仓一倍 is no leverage, and 3天后 is an expiry only for an option."""
    of_an_option = re.search(r"\d (?:days|weeks|months)\b|\bmax \d", order)
    is_an_option = re.search(r"(?i)\b(?:call|put|spread)", order)
    return bool(re.search(r"加仓 .*\dx\b", order) or (of_an_option and not is_an_option))


def _with_its_price(order: str) -> str | None:
    """A figure just before the verb is a price if there is a size as well. Alone it could be either."""
    if spent := re.fullmatch(rf"[用花拿] (\$[\d,.]+ (?:{_ANY_VERB}).*)", order):
        return spent[1]
    found = re.search(_BEFORE_THE_VERB, order)
    if not found or found[1]:
        return order
    has_a_size = re.search(r"\b(?:units|half|third|quarter|all)\b", order)
    return f"{order[: found.start()]}at {order[found.start() :]}" if has_a_size else None


def _verb_first(order: str) -> str:
    """Chinese puts it after the object as often as before: 把KO卖掉一半."""
    order = re.sub(r"^[把将]|[它这]个?(?= |$)", " ", order)
    for pattern, verb in _VERBS.items():
        if re.search(pattern, order):
            return f"{verb} {re.sub(pattern, ' ', order, count=1)}"
    if change := re.search(r"(?:数量)?改[成为到]", order):
        return f"make it {order[: change.start()]} {order[change.end() :]}"
    return f"move {order}" if re.search(r"\S (?:stop|target) ", order) else order


def _with_symbols(words: str) -> str | None:
    named = [known_symbol(each) if has_han(each) else each for each in words.split()]
    return " ".join(filter(None, named)) if all(named) else None
