"""Numbers in Chinese characters, for orders and for the check of a model's figures."""

import re
from decimal import Decimal

from core.money import plain

_DIGITS = {word: value for value, word in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_SCALES = {"十": 10, "百": 100, "千": 1000}
LONGEST_NUMERAL = 16


def figure_of(numeral: str) -> str:
    """Such as 两千五百, 1万5 or 九十八点五, with its decimals as written. What is no number stays as it is."""
    whole, point, decimals = numeral.partition("点")
    if re.fullmatch(r"[\d.]+", numeral):
        return numeral
    value = _value(re.findall(r"\d+(?:\.\d+)?|.", whole)) if len(numeral) <= LONGEST_NUMERAL else None
    if value is None or (point and value != int(value)):
        return numeral
    return plain(value) + "." * bool(point) + "".join(str(_DIGITS[each]) for each in decimals)


def _value(tokens: list[str]) -> Decimal | None:
    total, group, digit, scale = Decimal(0), Decimal(0), None, 1
    for token in tokens:
        if token == "万" and (group or digit) and not total:
            total, group, digit, scale = (group + (digit or 0)) * 10_000, Decimal(0), None, 10_000
        elif token in _SCALES and (digit or token == "十") and (scale == 1 or _SCALES[token] < scale):
            group, digit, scale = group + (digit or 1) * _SCALES[token], None, _SCALES[token]
        elif digit or token == "万" or token in _SCALES:
            # 两三 is "two or three".
            return None
        else:
            digit = Decimal(_DIGITS.get(token, token))
    # 一百五 is 150, and 一百零五 is 105.
    is_short = digit and digit < 10 and scale > 10 and not {"零", "〇"} & set(tokens[-2:])
    return total + group + (digit or 0) * (scale // 10 if is_short else 1)
