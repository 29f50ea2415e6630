"""From what a transcriber writes to what the person would have typed. Whatever has two readings is left as it is."""

import re
from collections.abc import Collection

from bot.plain_words.meaning import POLITE
from bot.plain_words.spoken_numbers import in_figures
from core.han import has_han
from core.typed_text import tidy
from market.symbols import known_symbol, leading_name

_HESITATION = r"(?i)\b(?:u+[mh]+|erm?|hmm+)\b[,.]+ ?|^(?:u+[mh]+|so,|well,) |[嗯呃]+[,。]?"
# A pause after one of these is not the end of anything.
_LEADS_ON = r"(?i)\b(buy|sell|short|cover|close|stop|loss|target|limit|risk|at)[,:] "
_SOUNDS_LIKE = {"by": "buy", "bye": "buy", "bi": "buy", "cell": "sell", "sel": "sell"}
_SIZE = r"(?:\$?\d[\d,.]*(?: dollars)?|one|half|all)(?: (?:shares?|worth|of|my))*"
# Whisper drifts into traditional characters. These are the ones in the words of an order.
_SIMPLIFIED = str.maketrans(
    "買賣損價倉單險標設為進購開補幫給請現馬緊暫復訂額餘賬帳戶錢萬兩點個張漲槓桿證約續認確准銷線週聞報財關註訴嗎麼們這將於選樂蘋軟達偉亞遜幣",
    "买卖损价仓单险标设为进购开补帮给请现马紧暂复订额余账账户钱万两点个张涨杠杆证约续认确准销线周闻报财关注诉吗么们这将于选乐苹软达伟亚逊币",
)
# They sound the same as the terms, and are not words.
_HOMOPHONES = {r"[只指纸]损": "止损", r"[只指纸][盈赢营]|止[赢营]": "止盈"}


def as_typed(heard: str, familiar: Collection[str] = ()) -> str:
    order, *reason = re.split(r"(?i)(\bbecause\b|因为|因為)", tidy(heard), maxsplit=1)
    order = _with_tickers(re.sub(_HESITATION, "", order), familiar)
    if has_han(order):
        order = order.translate(_SIMPLIFIED)
        for sound, term in _HOMOPHONES.items():
            order = re.sub(sound, term, order)
    order = in_figures(re.sub(r"(?i)\bper cent\b", "percent", order))
    # A pause is written as a full stop, and the readers take one sentence.
    order = re.sub(_LEADS_ON, r"\1 ", re.sub(r"(?<![.!])[.!]+ (?=\S)", ", ", order))
    order = _with_verb(order, familiar)
    return (f"{order.rstrip(',. ')} {''.join(reason)}" if reason else order).strip()


def reads_the_same(heard: str, typed: str) -> bool:
    return re.sub(r"\W", "", tidy(heard)) == re.sub(r"\W", "", tidy(typed))


def _is_symbol(word: str, familiar: Collection[str]) -> bool:
    return word.upper() in familiar or known_symbol(word) is not None


def _with_tickers(text: str, familiar: Collection[str]) -> str:
    """`K.O.`, `N-V-D-A`, `A M D` and `10KO`."""

    def joined(found: re.Match[str]) -> str:
        letters = re.sub(r"\W", "", found[0]).upper()
        return (
            letters if _is_symbol(letters, familiar) or re.fullmatch(r"([A-Z][.-]){2,}[A-Z]\.?", found[0]) else found[0]
        )

    def parted(found: re.Match[str]) -> str:
        return f"{found[1]} {found[2]}" if _is_symbol(found[2], familiar) else found[0]

    alone = r"(?<![A-Za-z'&.-])"
    text = re.sub(rf"{alone}(?:[A-Za-z](?:[.-][A-Za-z])+|[A-Z](?:[.,]? [A-Z])+)(?![A-Za-z'&])\.?", joined, text)
    return re.sub(r"(\d)-?([A-Z]{2,5})(?![A-Za-z])", parted, text)


def _with_verb(text: str, familiar: Collection[str]) -> str:
    """“By” is “buy” only where a known company and its size follow: “by 10 percent” is no order."""
    found = re.match(rf"(?i){POLITE}({'|'.join(_SOUNDS_LIKE)}),? ({_SIZE} |(?=[\w &-]+,? risk \$?\d))(.+)", text)
    if found and (leading_name(found[3]) or re.split(r"[ ,]", found[3])[0].rstrip(".") in familiar):
        return f"{text[: found.start(1)]}{_SOUNDS_LIKE[found[1].lower()]} {text[found.start(2) :]}"
    return text
