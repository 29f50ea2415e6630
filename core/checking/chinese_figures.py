"""Chinese figures, dates and periods, put as English writes them: 4.2万亿美元, 百分之六十二, 3月9日, 50日."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from core.chinese_numerals import figure_of
from core.dates import MONTHS
from core.han import HAN
from core.patterns import LazyPattern

_CHINESE = LazyPattern(f"[{HAN}。、\uff01-\uff5e]")
_MARKS = str.maketrans({"。": ". ", "，": ", ", "、": ", ", "；": "; ", "：": ": ", "−": "-"})
_POWERS = {"十": 1, "百": 2, "千": 3, "万": 4, "亿": 8}
_SCALES = {3: " thousand", 6: " million", 9: " billion", 12: " trillion"}

_WORDS = "[一二两三四五六七八九十][零一二两三四五六七八九十百千]{0,8}(?:点[零一二三四五六七八九]{1,4})?"
# Only before a unit, and not in 周一, 数十亿, 一成不变 or 翻了一倍.
_SPELLED = LazyPattern(
    rf"(?<![周期数几第每同这那上下前统唯〇零\d])(?!一[倍股]|一成不){_WORDS}"
    r"(?=[多余]?(?:[万亿倍天日号周年月成]|美元|股(?![价票])|个(?:月|百分点|基点|交易日)))"
)
_PERCENT = LazyPattern(rf"百分之({_WORDS}|零点[零一二三四五六七八九]{{1,4}}|\d+(?:\.\d+)?)")
NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,6}|\d{1,18})(?:\.\d{1,12})?"
_UNITS = {"%": "%", "个百分点": " points", "个基点": " bps", "倍": "x", "股": " shares", "天": " days"}
_MONEY = "美元|美金|港元|港币|欧元|日元|元|块"
_DATE = r"(?:(?:19|20)\d\d年)?(?P<month>1[0-2]|0?[1-9])月份?(?:(?P<day>[0-3]?\d)[日号])?"
_FIGURE = LazyPattern(
    rf"(?<![A-Za-z\d.])(?:{_DATE}|(?P<sign>(?<![%)])[+-])?(?P<dollar>\$)?(?P<number>{NUMBER})(?P<over>[多余])?"
    rf"(?P<scale>[十百千]?万?亿|[十百千]?万|千)?(?P<more>[多余])?"
    rf"(?:(?P<money>{_MONEY})|(?P<cents>美分)|(?P<unit>%|个百分点|个基点|倍|股(?![价票息东])|天)|(?P<tenths>成(?![交本长为])))?)"
)
# Numbers that name or count, and measure nothing.
_PERIODS = tuple(
    (LazyPattern(pattern), english)
    for pattern, english in (
        (r"^\W*\d{1,2}[,.)](?!\d)|第\d+|\d季度|\d{4}财年|\d{1,2}点(?:\d{1,2}分|半)", " "),
        (r"标普500|纳斯达克100|纳指100", "大盘"),
        (r"(?<![\d.])((?:19|20)\d\d)年(?!\d{1,2}月)", r" in \1 "),
        (
            r"(?<![\d.])(\d{1,3})(?:日|天)?(?:, |/|[和与及])(?=(?:\d{1,3}[日天]?(?:, |/|[和与及]))?\d{1,3}[日天]均线)",
            r"\1日均线和",
        ),
        (r"(?<![\d.月])(\d{1,3})[日天](?:简单)?(?:移动)?(?:平均线|均线|均价|线)", r" \1-day average "),
        (r"(?:过去|最近|近)(\d{1,3})[日天]|(?<![\d.])(\d{1,3})个交易日", r" \1\2 sessions "),
        (r"(?<![\d.月])(\d{1,3})(?:日|天(?=[平均]|RSI|ATR|波动|[高低]点))", r" \1-day "),
        (r"(?:过去|最近|近)?(?<![\d.])(\d{1,3})个?(?:周|星期)", r" \1-week "),
        (r"(?:过去|最近|近)?(?<![\d.])(\d{1,3})个月|近(\d{1,2})月", r" \1\2-month "),
        (r"(?:过去|最近|近)?(?<![\d.])(\d{1,2})年期?", r" \1-year "),
        (r"(?<![\d.])\d{1,2}(?:个(?!百分点|基点)|[只条项次家笔位名种张]|小时|分钟)", " "),
    )
)


def is_chinese(text: str) -> bool:
    return bool(_CHINESE.search(text))


def in_digits(text: str) -> str:
    """With plain digits and marks, and no space beside a character."""
    text = re.sub(r"(?<=[０-９])，(?=[０-９]{3}(?![０-９]))", ",", text)
    text = unicodedata.normalize("NFKC", text.translate(_MARKS))
    text = re.sub(rf"(?<=[{HAN}]) +|(?<![,;:. ]) +(?=[{HAN}])", "", text)
    text = _PERCENT.sub(lambda found: f"{_digits(found[1])}%", text)
    return _SPELLED.sub(lambda found: _digits(found[0]), text)


def english_figures(text: str) -> str:
    """`text` is `in_digits`. The words between its figures stay Chinese."""
    for pattern, english in _PERIODS:
        text = pattern.sub(english, text)
    return _FIGURE.sub(_english, text)


def as_written(figure: str, text: str) -> str:
    """The words of `text` that became this English figure."""
    return _writings(text).get(figure, figure)


@lru_cache(maxsize=16)
def _writings(text: str) -> dict[str, str]:
    """Worked out once for all the figures of a text. The first of two that are equal holds."""
    written = list(_FIGURE.finditer(in_digits(text))) if is_chinese(text) else []
    return {re.sub(r"^ (?:over |about )?|(?: shares)? +$", "", _english(each)): each[0] for each in reversed(written)}


def _digits(words: str) -> str:
    """两三倍 is "two or three times", and is checked as the last of them."""
    whole, point, decimals = words.partition("点")
    return figure_of(re.sub("[一二两三四五六七八九](?=[零一二两三四五六七八九])", "", whole) + point + decimals)


def _english(found: re.Match[str]) -> str:
    if found["month"]:
        return f" {MONTHS[int(found['month']) - 1][:3].title()} {found['day'] or ''} "
    number, unit = found["number"], _UNITS.get(found["unit"], "")
    if found["tenths"]:
        return f" about {Decimal(number.replace(',', '')) * 10}% "
    if found["cents"]:
        number = f"{Decimal(number.replace(',', '')).scaleb(-2):f}"
    if found["scale"]:
        number = _scaled(number, sum(_POWERS[each] for each in found["scale"]))
    is_money = found["dollar"] or found["money"] or found["cents"]
    if found[0] == f"{found['sign'] or ''}{found['dollar'] or ''}{found['number']}":
        # What follows it may be English: $4.2T, 50-day.
        return found[0]
    over = "over " if found["over"] or found["more"] else ""
    return f" {over}{found['sign'] or ''}{'$' if is_money else ''}{number}{unit} "


def _scaled(number: str, power: int) -> str:
    """As exact as it was written: 5亿 is 0.5 billion, and not 500 million."""
    value = Decimal(number.replace(",", "")).scaleb(power)
    scale = next((each for each in _SCALES if each >= int(value.as_tuple().exponent)), max(_SCALES))
    digits = f"{value.scaleb(-scale):f}"
    # The last zero of 400亿 says no more than "40 billion" does.
    return (digits.rstrip("0").rstrip(".") if "." in digits and "." not in number else digits) + _SCALES[scale]
