"""Spaces and punctuation beside Chinese characters. Text that has none of those is left as it is."""

import re

from core.patterns import LazyPattern

# For use inside a character class.
HAN = "\u3400-\u9fff"
_HAN = f"[{HAN}]"

_WIDE = {",": "，", ";": "；", ":": "：", "?": "？", "!": "！", ".": "。"}
_NARROW_MARK = LazyPattern(rf"(?:(?<={_HAN})|(?<={_HAN}[)”]))([,;:?!]|\.(?= |$)) ?|([,;:?!]|\.(?= )) ?(?={_HAN})")


def has_han(text: str) -> bool:
    return bool(re.search(_HAN, text))


def closed_up(text: str) -> str:
    """For a message that leaves a space by a place, which may be filled by `RSI` or by a Chinese word."""
    return re.sub(rf"(?<={_HAN}|）) (?={_HAN})", "", text)


def apart_from_latin(typed: str) -> str:
    """A symbol that starts the words needs no space after it, as in `KO定价权强`."""
    return re.sub(rf"^(\$?[A-Za-z][A-Za-z.-]*)(?={_HAN})", r"\1 ", typed)


def narrowed(typed: str) -> str:
    """A full-width mark has its own space, which a parser needs to see. A comma that separates thousands gets none."""
    typed = re.sub(r"(?<=\d)，(?=\d{3}(?!\d))", ",", typed)
    return typed.translate({ord(wide): f"{narrow} " for narrow, wide in _WIDE.items()})


def widened(words: str) -> str:
    """A person's own words, with the marks that they had before they were parsed."""
    words = _NARROW_MARK.sub(lambda found: _WIDE[found[1] or found[2]], words)
    return re.sub(r"\(([^()]*)\)", lambda found: f"（{found[1]}）" if has_han(found[1]) else found[0], words)
