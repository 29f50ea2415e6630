"""The lists of symbols that a scan or a backtest can cover."""

import re
from dataclasses import dataclass
from enum import StrEnum

from core.instruments import Instrument
from core.language import tr


class Universe(StrEnum):
    """Each by the words that name it in a command."""

    BLUE_CHIPS = "blue chips"
    WATCHLIST = "watchlist"
    OWN = "my list"
    SP500 = "sp500"

    @property
    def label(self) -> str:
        return {
            Universe.BLUE_CHIPS: tr("the blue chips"),
            Universe.WATCHLIST: tr("your watchlist"),
            Universe.OWN: tr("your list"),
            Universe.SP500: tr("the S&P 500"),
        }[self]


@dataclass(frozen=True)
class UniverseChoice:
    usual: Universe = Universe.BLUE_CHIPS
    own: tuple[Instrument, ...] = ()


_NAMES = {
    r"blue[- ]?chips?|built[- ]?in(?: list)?|default|蓝筹股?": Universe.BLUE_CHIPS,
    r"watch ?list|watched|(?:我的)?自选股?": Universe.WATCHLIST,
    r"(?:own )?list|mine|我的列表": Universe.OWN,
    r"(?:whole |full |entire )?(?:s ?&? ?p[- ]?500|s&p|spx)|标普 ?500": Universe.SP500,
}


def universe_in(words: str) -> Universe | None:
    name = re.sub(r"^(?:the|my) ", "", words.strip().lower())
    return next((each for pattern, each in _NAMES.items() if re.fullmatch(pattern, name)), None)
