"""What strangers wrote, made fit for a card or a prompt."""

import html
import re
import unicodedata

TITLE_LENGTH = 240
_LONGEST_READ, _LONGEST_ADDRESS = 4000, 600
# A letter must follow the bracket, so that "P/E <10, growth >20%" stays whole.
_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<!--.*?-->", re.DOTALL)
_BREAK = re.compile(r"</?(?:br|p|div|li)\b[^<>]*>", re.IGNORECASE)
# With its semicolon only: `html.unescape` alone reads the "&not" of "S&nothing" as a sign.
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,30});")
_INVISIBLE = ("Cc", "Cf", "Cs")


def plain_text(text: str, longest: int) -> str:
    """One line with no tags, entities or invisible characters, cut to `longest` with an ellipsis."""
    text, before = text[:_LONGEST_READ], None
    # Feeds escape what was escaped already, and each layer can hide another.
    while text != before:
        before = text
        text = "".join(char for char in text if char.isspace() or unicodedata.category(char) not in _INVISIBLE)
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub("", _BREAK.sub(" ", text)))
    text = " ".join(text.split())
    return text if len(text) <= longest else f"{text[: longest - 1].rstrip()}…"


def web_address(url: str | None) -> str | None:
    """None for anything but a plain link to a web page."""
    url = (url or "").strip()
    is_plain = len(url) <= _LONGEST_ADDRESS and url.isprintable()
    return url if is_plain and re.fullmatch(r"https?://[\w.-]+(:\d+)?([/?#][^\s<>\"]*)?", url, re.IGNORECASE) else None
