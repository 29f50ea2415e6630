"""Glosses a Chinese sentence, word by word, into the English that the checks read. Other words are dropped.

The gloss is for code alone: 股价比50日均线高5% becomes "price 5% above 50-day average".
"""

import re
from collections.abc import Callable
from functools import lru_cache

from core.checking.chinese_figures import NUMBER, english_figures, in_digits, is_chinese
from core.han import HAN
from core.patterns import LazyPattern

_LONGEST_NAME = 8
_ABOUT = r"(?:了|达到?|有)?(?:大约|约|将近|接近|近|仅|只有|超过|逾|不到|不足)?"
_AMOUNT = rf"(?<![\d.])[+-]?\$?{NUMBER}[万亿]*(?:美元|%|倍)?"
_GAP = rf"{_ABOUT}(?<![\d.])[+-]?{NUMBER}(?:%|个百分点)"
_ANY_GAP = rf"(?:{_GAP}|{_ABOUT}(?<![\d.])(?:{NUMBER}美元|\${NUMBER}))"
_THING = r"(?:[^,;:()%.]|\.\d){1,20}?(?:\([^()]{1,20}\))?"
_THAN = r"(?:(?<![同环占对益百分])比(?![率例如较特亚重])|相?较(?![高低大小强弱为多少好差])|相对于?|距离?|离|[从自])"
_DEALS = "买入|建仓|加仓|入场|卖出|减仓|清仓|平仓|离场|做空|止损|止盈"
# English puts a gap before what it is a gap from, and a bound or a verb before its figure.
_REORDERED = tuple(
    (LazyPattern(pattern), order)
    for pattern, order in (
        (
            rf"{_THAN}({_THING})(?:已经?|仍然?|还|要)?(?:高出?|上涨|反弹|回升|溢价|上方|多)({_ANY_GAP})",
            r" \2 above \1 ",
        ),
        (
            rf"{_THAN}({_THING})(?:已经?|仍然?|还|要)?(?:低|下跌|回落|回撤|回调|折价|下方|少)({_ANY_GAP})",
            r" \2 below \1 ",
        ),
        (rf"(?:距离?|偏?离)({_THING})(?:还有|还差|仅有?|只有)?({_ANY_GAP})", r" \2 from \1 "),
        (rf"(?:高于|高出|超出|领先于?|跑赢)(?!{_GAP})({_THING})(?<![的约])({_GAP})", r" \2 ahead of \1 "),
        (rf"(?:低于|落后于?|跑输)(?!{_GAP})({_THING})(?<![的约])({_GAP})", r" \2 below \1 "),
        (rf"(?:位于|处于|在)({_THING})(?:上方|之上)({_GAP})", r" \2 above \1 "),
        (rf"(?:位于|处于|在)({_THING})(?:下方|之下)({_GAP})", r" \2 below \1 "),
        (
            rf"(?:\d{{1,4}}日)?(?:[平日]均成交量|均量|平时|平常|[平日]均(?:水平|值)?|均值|正常水平)的?({_ABOUT}{NUMBER}倍)",
            r" \1 usual ",
        ),
        (rf"占(?:你的?)?(?:账户|组合|总资产|净值|仓位)+的?(?:比例|比重)?[为是]?({_GAP})", r" \1 of your book "),
        (rf"(?:在|于|以)({_AMOUNT})(?:附近|左右|一线|上方|下方|以[上下])?(?:分批|逢低|设置?)?({_DEALS})", r"\2 at \1"),
        (rf"({_AMOUNT})(?:以上|之上|上方)", r" above \1"),
        (rf"({_AMOUNT})(?:以下|之下|下方)", r" below \1"),
        (rf"({_AMOUNT})(?:以内|之内)", r" within \1"),
        (rf"({_AMOUNT})(?:左右|上下|附近|一线)", r" about \1"),
        (r"(?=(?:跌破|突破|站上|失守|[涨跌][到至])[^,;]{0,12}\d[^,;]{0,12}?(?:, )?(?:则|就|将|即|时|的话))", " If "),
        (rf"(今[天日]|立即|立刻|马上|现在就)(?:就|应该?|全部)*({_DEALS})", r"\2 right now "),
        (r"^\W*(?:目前|当前)?(?=(?:账户|可用)?(?:净值|现金|总资产)(?:余额)?(?:为|是|约|有|: )*\$?\d)", "你的"),
    )
)
_FIGURE_NEXT = r"(?=[了约近超逾达过]* ?(?:over |about )?[+-]?\$?\d(?!\d*(?:-[a-z]| sessions)))"
# The longest word at each place wins. One of a single character counts only before a figure.
_GLOSSARY = {
    # What is measured.
    "price": "股价 价格 现价 最新价 当前价 币价 报价 收盘价 市价 价位",
    "trades at": "报 现报 报收 交投于",
    "closed at": "收于 收在 收报",
    "previous close": "前收盘 前收盘价 前收 昨收 昨日收盘价 昨天收盘价 前一日 前一交易日 上一交易日",
    "today": "今天 今日 当日 当天 日内 单日",
    "day's change": "日涨跌 日涨跌幅",
    "past week": "本周 这周 上周 周度",
    "past month": "本月 上月 上个月 月度 单月",
    "6-month": "半年 近半年",
    "past quarter": "近一季 过去一个季度 近一个季度",
    "year to date": "今年 年初至今 年初以来 年内 年初",
    "year on year": "同比 去年同期 上年同期",
    "annualised": "年化",
    "high": "高点 最高点 最高价 新高 高位 最高",
    "low": "低点 最低点 最低价 新低 低位 最低",
    "record high": "历史高点 历史新高 历史最高 年内高点 年内新高",
    "52-week low": "年内低点 年内新低",
    "moving average": "均线 移动平均线",
    "200-day average": "年线",
    "Support": "支撑 支撑位",
    "Resistance": "阻力 阻力位 压力位",
    "volume": "成交量 交易量 成交额 量能 量比",
    "average volume": "平均成交量 日均成交量 均量",
    "volatility": "波动率",
    "rsi": "相对强弱指数 相对强弱指标",
    "signal line": "信号线",
    "atr": "真实波幅 平均真实波幅 日均波幅 日均波动 日波幅",
    "upper band": "上轨 布林带上轨 布林上轨",
    "lower band": "下轨 布林带下轨 布林下轨",
    "bollinger": "布林带",
    "market cap": "市值",
    "valuation": "估值",
    "worth": "价值 持仓市值",
    "p/e": "市盈率",
    "forward p/e": "预期市盈率 远期市盈率 前瞻市盈率 动态市盈率 预测市盈率",
    "p/b": "市净率",
    "p/s": "市销率",
    "gross margin": "毛利率",
    "operating margin": "营业利润率 经营利润率 运营利润率",
    "net margin": "净利率 净利润率",
    "margin": "利润率",
    "earnings per share": "每股收益 每股盈利",
    "eps growth": "每股收益增长 每股收益同比增长",
    "revenue": "营收 收入 销售额",
    "profit": "利润 净利润 盈利",
    "earnings report": "财报 业绩公布 季报",
    "roe": "净资产收益率 股本回报率 股东权益回报率",
    "debt": "负债 债务 杠杆 负债权益比 债务权益比 产权比率",
    "cash flow": "现金流",
    "expense ratio": "费率 费用率",
    "beta": "贝塔",
    "vix": "恐慌指数 波动率指数",
    "spread": "利差 高收益债利差",
    "treasury yield": "国债收益率 美债收益率",
    "dividend yield": "股息 股息率 股息收益率 分红率",
    "the market": "大盘 标普",
    "bitcoin": "比特币",
    "short interest": "空头比例 做空比例 空头持仓",
    "market share": "市场份额 市占率",
    "buyback": "回购",
    "guidance": "指引",
    "institutional": "机构持股 内部人持股",
    "consensus score": "综合评分 综合得分 共识评分",
    "momentum score": "动量评分 动量得分 动量策略评分 动量策略得分",
    "macro score": "宏观评分 宏观得分 宏观策略评分 宏观策略得分",
    "statarb score": "统计套利评分 统计套利得分 统计套利策略评分 统计套利策略得分",
    "contrarian score": "逆向评分 逆向得分 逆向策略评分 逆向策略得分",
    "exotic score": "另类评分 另类得分 另类策略评分 另类策略得分",
    "score": "评分 得分",
    "correlation": "相关性 相关系数",
    "average cost": "成本 成本价 均价 买入价 持仓成本",
    "weight": "权重 占比",
    "equity": "净值 总资产",
    "cash": "现金",
    "quantity": "数量",
    "stop": "止损 止损价 止损位",
    "target": "止盈 止盈价 目标 目标价 目标位",
    "has a stop": "设有止损 已设止损",
    "entry": "入场 开仓 建仓 入场价 开仓价",
    "limit": "限价 上限",
    "position": "仓位 持仓 头寸",
    "size": "控制在 配置",
    "risk": "风险",
    # Which way, and how far.
    "up": "涨 升 增 赚 上涨 涨幅 上升 攀升 大涨 飙升 收涨 走高 反弹 回升 增加 提高 提升 浮盈 获利 微涨",
    "down": "跌 降 亏 下跌 跌幅 下降 下滑 大跌 暴跌 收跌 走低 回落 回调 回撤 减少 萎缩 下挫 浮亏 亏损 损失 微跌 负增长",
    "growth": "增长 增速 增幅",
    "negative": "负 为负",
    "moved": "涨跌 涨跌幅 波动 变动 盈亏",
    "return": "回报 回报率 收益 收益率",
    "above": "超 逾 高于 超过 大于 突破 站上 站稳 升破 至少 不低于 未跌破 没有跌破",
    "below": "低于 小于 跌破 失守 不到 不足 不超过 不高于 未突破",
    "about": "约 近 大约 接近 将近 大概 大致 逼近",
    "only": "仅 只有",
    "to": "至 到",
    "at": "在 于 位于 处于",
    "is": "为 是 达 达到 高达",
    # Whether it is a claim.
    "If": "如果 假如 假设 倘若 若是 一旦 除非 只要 若 等待 等到",
    "could": "可能 或将 有望 可以 也许 或许 看向 上看 下看 可考虑",
    "should": "建议 应该 应当 不妨 考虑 我会",
    "for example": "例如 比如 举例",
    "usually": "通常 一般 往往",
    "means": "意味着 表示 表明 视为 称为 代表 需要",
    "a": "一只 一家 某只 某家",
    "buy": "买入 加仓",
    "sell": "卖出 减仓 清仓 平仓 离场",
    "short": "做空",
    "card": "卡片",
    "analysts": "分析师 华尔街 券商 投行 评级机构",
    "news": "报道 新闻 消息 头条 据称 标题 宣布",
    "earlier": "此前 之前 曾经 当时 先前 一度",
    "yesterday": "昨天 昨日",
    "current": "目前 当前 现在",
    "not": "不是 并非 没有",
    "It is": "该股 这只股票 它",
    "your": "你 您",
    "you hold": "你持有 您持有 你目前持有 你现在持有",
    "you said": "你说 你提到 你问 你想 你要求",
    "you could": "你可以 你可 您可以",
    "and": "和 与 及 且 以及 并且",
    "while": "而 但 但是 不过 同时 尽管 虽然",
    "since": "因为 由于 鉴于",
    # So that no part of them is taken for another word.
    "": "若干 参与 涉及 触及 其它 迷你 温和 饱和 最近 近期",
}
_ENGLISH = {word: english for english, words in _GLOSSARY.items() for word in words.split()}
_ANYWHERE = "若它你您和与及且而但"
_WORD = LazyPattern(
    "|".join(
        word + _FIGURE_NEXT * (len(word) == 1 and word not in _ANYWHERE)
        for word in sorted(_ENGLISH, key=len, reverse=True)
    )
)


def glossed(text: str, symbol_of: Callable[[str], str | None] | None = None) -> str:
    """Any other text is returned as it is. With `symbol_of`, a company's Chinese name becomes its symbol."""
    if not is_chinese(text):
        return text
    return _glossed(re.sub(f"[{HAN}]+", lambda run: _with_symbols(run[0], symbol_of), text) if symbol_of else text)


@lru_cache(maxsize=256)
def _glossed(text: str) -> str:
    text = in_digits(text)
    for pattern, order in _REORDERED:
        text = pattern.sub(order, text)
    text = _WORD.sub(lambda word: f" {_ENGLISH[word[0]]} ", english_figures(text))
    # A phrase that is dropped still parts a figure from the topic after it.
    text = " ".join(re.sub(f"[{HAN}]+", lambda run: " · " if len(run[0]) > 3 else " ", text).split())
    text = re.sub(r"(?<=\() | (?=[,;:)]|\.(?!\d))", "", text)
    return re.sub(r"(?<=\d shares) (?=[A-Z])", " of ", text)


def _with_symbols(run: str, symbol_of: Callable[[str], str | None]) -> str:
    parts, start = [], 0
    while start < len(run):
        ends = range(min(len(run), start + _LONGEST_NAME), start + 1, -1)
        end, symbol = next(((end, found) for end in ends if (found := symbol_of(run[start:end]))), (start + 1, None))
        parts.append(f" {symbol} " if symbol else run[start])
        start = end
    return "".join(parts)
