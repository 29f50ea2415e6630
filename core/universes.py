"""The lists of symbols that a scan or a backtest can cover."""

import re
from dataclasses import dataclass
from enum import StrEnum

from core.instruments import Instrument


class Universe(StrEnum):
    """Each by the words that name it in a command."""

    BLUE_CHIPS = "blue chips"
    WATCHLIST = "watchlist"
    OWN = "my list"
    SP500 = "sp500"

    @property
    def label(self) -> str:
        return {"watchlist": "your watchlist", "my list": "your list", "sp500": "the S&P 500"}.get(self, f"the {self}")


@dataclass(frozen=True)
class Choice:
    usual: Universe = Universe.BLUE_CHIPS
    own: tuple[Instrument, ...] = ()


_NAMES = {
    r"blue[- ]?chips?|built[- ]?in(?: list)?|default": Universe.BLUE_CHIPS,
    r"watch ?list|watched": Universe.WATCHLIST,
    r"(?:own )?list|mine": Universe.OWN,
    r"(?:whole |full |entire )?(?:s ?&? ?p[- ]?500|s&p|spx)": Universe.SP500,
}


def universe_in(words: str) -> Universe | None:
    name = re.sub(r"^(?:the|my) ", "", words.strip().lower())
    return next((each for pattern, each in _NAMES.items() if re.fullmatch(pattern, name)), None)
