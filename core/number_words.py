"""Numbers as people type them in English: spelled out, or in digits with either decimal mark."""

import re

_UP_TO_TEN = "zero one two three four five six seven eight nine ten"
_TEENS = "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = dict(zip(f"{_UP_TO_TEN} {_TEENS} {_TENS}".split(), [*range(20), *range(20, 100, 10)], strict=True))


def spelled_numbers(least: int, most: int) -> dict[str, int]:
    """Those that are one word."""
    return {word: value for word, value in _SPELLED.items() if least <= value <= most}


def plain_digits(typed: str) -> str | None:
    """1,500.25 and 1500,25 are both 1500.25. None for what is neither, such as 1500,250."""
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", typed):
        return typed.replace(",", "")
    if re.fullmatch(r"\d*[.,]?\d+", typed) and not re.fullmatch(r"[1-9]\d*,\d{3,}", typed):
        return typed.replace(",", ".")
    return None
