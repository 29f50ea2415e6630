"""What a row of a history did to a position, told from the broker's word for it."""

from enum import IntEnum, auto
from functools import lru_cache

from core.patterns import LazyPattern
from core.typed_text import tidy


class Act(IntEnum):
    """Where a file gives no time of day, one day's rows are taken in this order."""

    SPLIT = auto()
    # A merger, a conversion or a new name: some shares go, and others come in their place.
    EXCHANGE = auto()
    # Shares that come or go with no trade, and so with no cost.
    TRANSFER = auto()
    BUY = auto()
    REINVEST = auto()
    SELL = auto()
    SHORT = auto()
    COVER = auto()
    # Money moved and shares did not, whatever quantity the row mentions.
    CASH = auto()


# The match that starts first wins, since the name of a security can follow: "You sold Best Buy".
_WORDS = {
    Act.SHORT: r"sell short|sold short|short s(?:ale|ell)|^short$|sell to open|卖空|做空",
    Act.COVER: r"(?:buy|bought) to (?:cover|close)|(?:bought )?short cover|^cover$|平空",
    Act.REINVEST: r"(?:div(?:idend)? )?re-?invest|^drip$|(?:红利|股息)?再投",
    Act.SPLIT: r"split|^sp[lr]$|拆股|合股",
    Act.EXCHANGE: r"merger|conversion|(?:name|symbol|ticker) change|reorg|^mrgs$|^sxch$|换股",
    Act.TRANSFER: r"transfer|journal|spin-?off|stock (?:div|dist)|^(?:acat[io]?|soff|sdiv|rec)$|转[入出]|[送红]股",
    Act.BUY: r"\bbuy\b|bought|purchase|^b$|^bot$|\bkauf|achat|买",
    Act.SELL: r"\bsell\b|\bsold\b|\bsale\b|redemption|^s$|^sld$|verkauf|vente|卖",
    Act.CASH: r"\bc?div\b|dividend|interest|\bfee|\btax|cap(?:ital)? gain|in lieu|股息|红利|利息|分红",
}
_ANY = LazyPattern("|".join(f"(?P<{act.name}>{words})" for act, words in _WORDS.items()))
_OUTWARD = LazyPattern(r"\bout(?:going)?\b|split close|^acato$|转出")


@lru_cache(maxsize=1024)
def act_in(cell: str) -> Act | None:
    found = _ANY.search(_words(cell))
    return Act[found.lastgroup] if found and found.lastgroup else None


def is_outward(cell: str) -> bool:
    """For a row whose quantity has no sign."""
    return _OUTWARD.search(_words(cell)) is not None


def _words(cell: str) -> str:
    return tidy(cell).casefold().replace("_", " ").rstrip(".")
